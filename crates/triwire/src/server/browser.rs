//! What a web page may do to an agent: nothing, unless its origin is named.

use http::uri::Authority;
use http::{HeaderName, HeaderValue, Method, header};
use tower_http::cors::{AllowHeaders, AllowOrigin, CorsLayer};
use triwire_core::{Error, ErrorKind, Result, ServiceParameters};
use triwire_http::client::parse_url;

use super::v03;

/// The names that a server on loopback answers to. A page that rebinds its own name to 127.0.0.1 has none of them.
#[derive(Debug)]
pub(crate) struct AllowedHosts(pub(crate) Vec<String>);

impl AllowedHosts {
    pub(crate) fn check<B>(&self, request: &http::Request<B>) -> Result<()> {
        let in_header = request.headers().get(header::HOST).map(HeaderValue::as_bytes);
        let Some(named) = request.uri().authority().map(|target| target.as_str().as_bytes()).or(in_header) else {
            return Ok(());
        };
        if named.starts_with(b"127.0.0.1:") || Authority::try_from(named).is_ok_and(|named| self.has(named.host())) {
            return Ok(());
        }
        let host = String::from_utf8_lossy(named);
        let message = format!("this agent is not served as {host:?}; --public-url or --allow-host would allow that");
        Err(Error::new(ErrorKind::Forbidden, message))
    }

    fn has(&self, host: &str) -> bool {
        let host = host.trim_end_matches('.');
        triwire_http::HostKind::of(host).names_loopback()
            || self.0.iter().any(|allowed| allowed == "*" || allowed.eq_ignore_ascii_case(host))
    }
}

/// The CORS layer for these origins, if there are any. `*` lets any page call, but never with the visitor's cookies.
pub(super) fn cors(origins: &[String], has_files: bool) -> Result<Option<CorsLayer>> {
    let mut exposed = vec![header::ETAG, header::RETRY_AFTER, header::WWW_AUTHENTICATE];
    exposed.push(HeaderName::from_static(ServiceParameters::EXTENSIONS));
    exposed.extend(v03::EXTENSION_HEADERS.iter().copied().map(HeaderName::from_static));
    let mut methods = vec![Method::GET, Method::POST, Method::DELETE];
    if has_files {
        methods.push(Method::PUT);
        exposed.extend([header::ACCEPT_RANGES, header::CONTENT_DISPOSITION, header::CONTENT_RANGE]);
    }
    let layer = CorsLayer::new()
        .allow_methods(methods)
        .allow_headers(AllowHeaders::mirror_request())
        .expose_headers(exposed)
        .max_age(std::time::Duration::from_secs(600));
    if origins.iter().any(|origin| origin == "*") {
        return Ok(Some(layer.allow_origin(AllowOrigin::any())));
    }
    let origins = origins.iter().map(|origin| {
        let url = parse_url(origin).map_err(|cause| Error::caused_by(ErrorKind::Setup, "--cors-origin", &cause))?;
        Ok(HeaderValue::try_from(url.origin().ascii_serialization()).expect("an origin is ASCII"))
    });
    let origins = origins.collect::<Result<Vec<_>>>()?;
    Ok((!origins.is_empty()).then(|| layer.allow_credentials(true).allow_origin(origins)))
}
