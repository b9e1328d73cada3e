//! Reaching a bucket.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Key};
use object_store::path::Path;
use object_store::prefix::PrefixStore;
use object_store::{ClientOptions, ObjectStore, RetryConfig};
use triwire_core::{Error, Result};

/// How long the server may be silent. A whole request has no limit, since a download goes at its reader's pace.
const SILENCE: Duration = Duration::from_secs(30);
/// A caller is waiting, so a failing server is given up on soon.
const RETRIES: usize = 4;
const RETRY_TIME: Duration = Duration::from_secs(40);

/// The sets of settings that each say where credentials come from. Without one, the client would ask whatever answers
/// at EC2's metadata address.
const CREDENTIALS: [&[Key]; 5] = [
    &[Key::AccessKeyId, Key::SecretAccessKey],
    &[Key::WebIdentityTokenFile, Key::RoleArn],
    &[Key::ContainerCredentialsRelativeUri],
    &[Key::ContainerCredentialsFullUri, Key::ContainerAuthorizationTokenFile],
    &[Key::MetadataEndpoint],
];

#[derive(Clone)]
pub(crate) struct S3 {
    bucket: String,
    prefix: Path,
    client: Box<AmazonS3Builder>,
}

impl S3 {
    pub(crate) fn new(
        url: &str,
        settings: impl IntoIterator<Item = (impl AsRef<str>, impl Into<String>)>,
    ) -> Result<Self> {
        // The URL is not quoted, in case somebody has put a key in it.
        let malformed = || Error::setup("expected s3://BUCKET/PREFIX");
        let place = url.strip_prefix("s3://").ok_or_else(malformed)?;
        let (bucket, prefix) = place.split_once('/').unwrap_or((place, ""));
        if bucket.is_empty() || !bucket.chars().all(|each| each.is_ascii_alphanumeric() || "-._".contains(each)) {
            return Err(malformed());
        }
        let prefix = Path::parse(prefix).map_err(|_| malformed())?;

        let mut client = AmazonS3Builder::new()
            .with_client_options(ClientOptions::new().with_timeout_disabled().with_read_timeout(SILENCE))
            .with_retry(RetryConfig { max_retries: RETRIES, retry_timeout: RETRY_TIME, ..RetryConfig::default() });
        for (name, value) in settings {
            let name = name.as_ref().to_ascii_lowercase();
            let value = value.into();
            if let Ok(key) = name.parse()
                && name.starts_with("aws_")
                && !value.is_empty()
            {
                client = client.with_config(key, value);
            }
        }
        if !CREDENTIALS.iter().any(|keys| keys.iter().all(|key| client.get_config_value(key).is_some())) {
            return Err(Error::setup(
                "S3 needs credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or for an EC2 instance's role \
                 AWS_METADATA_ENDPOINT",
            ));
        }
        if let Some(endpoint) = client.get_config_value(&Key::S3Endpoint).or(client.get_config_value(&Key::Endpoint)) {
            let endpoint = url::Url::parse(&endpoint).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
            let endpoint = endpoint.ok_or_else(|| Error::setup("AWS_ENDPOINT_URL is not an http or https URL"))?;
            client = client.with_allow_http(endpoint.scheme() == "http");
        }
        Ok(Self { bucket: bucket.into(), prefix, client: Box::new(client.with_bucket_name(bucket)) })
    }

    pub(crate) fn open(&self) -> object_store::Result<Arc<dyn ObjectStore>> {
        Ok(Arc::new(PrefixStore::new(self.client.clone().build()?, self.prefix.clone())))
    }
}

impl fmt::Display for S3 {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "s3://{}/{}", self.bucket, self.prefix)
    }
}

/// Shows none of the settings, which hold keys.
impl fmt::Debug for S3 {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
