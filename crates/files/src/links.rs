//! A file's id, its reference in the log, and its links.
//!
//! An id begins with a mark of its store. So a link is known as ours whichever replica's address it has, and another
//! server's link, which has the same shape, is not.

use std::time::{Duration, SystemTime};

use aws_lc_rs::{constant_time, digest, hmac};
use triwire_server::store::Scope;

use crate::layout::{FileKey, Owner};

const REFERENCE: &str = "triwire-file:";
const MARK_DIGITS: usize = 12;
const ID_DIGITS: usize = MARK_DIGITS + 32;

pub(crate) struct Links {
    key: hmac::Key,
    mark: String,
}

/// What the query of a link proves.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Signature {
    Absent,
    Valid(Owner),
    Expired,
    Forged,
}

impl Links {
    pub(crate) fn new(secret: &[u8]) -> Self {
        let key = hmac::Key::new(hmac::HMAC_SHA256, secret);
        let mark = hex::encode(hmac::sign(&key, b"mark"))[..MARK_DIGITS].to_owned();
        Self { key, mark }
    }

    pub(crate) fn random_id(&self) -> String {
        self.id(&random_bytes())
    }

    /// The id that these fields always get.
    pub(crate) fn derived_id(&self, fields: &[&[u8]]) -> String {
        let mut hash = hmac::Context::with_key(&self.key);
        hash.update(b"id");
        for field in fields {
            hash.update(&(field.len() as u64).to_be_bytes());
            hash.update(field);
        }
        self.id(hash.sign().as_ref())
    }

    fn id(&self, unguessable: &[u8]) -> String {
        format!("{}{}", self.mark, &hex::encode(unguessable)[..ID_DIGITS - MARK_DIGITS])
    }

    /// The id and the query in a reference, or in a link to this store.
    pub(crate) fn parse<'a>(&self, url: &'a str) -> Option<(&'a str, &'a str)> {
        if let Some(id) = referenced(url) {
            return Some((id, ""));
        }
        let (path, query) = url.split_once('?').unwrap_or((url, ""));
        let (_, id) = path.rsplit_once("/files/")?;
        (is_id(id) && id.starts_with(&self.mark)).then_some((id, query))
    }

    /// The link to a file. With a lifetime it is signed.
    pub(crate) fn link(&self, base: &str, scope: &Scope, id: &str, lifetime: Option<Duration>) -> String {
        let mut query = form_urlencoded::Serializer::new(String::new());
        if !scope.tenant.is_empty() {
            query.append_pair("tenant", &scope.tenant);
        }
        if let Some(lifetime) = lifetime {
            let file = FileKey::new(scope, id);
            let expires = expiry(unix_seconds(), lifetime.as_secs());
            query.append_pair("owner", &file.owner.0);
            query.append_pair("expires", &expires.to_string());
            query.append_pair("signature", &self.sign(&file, expires));
        }
        match query.finish() {
            query if query.is_empty() => format!("{base}/{id}"),
            query => format!("{base}/{id}?{query}"),
        }
    }

    pub(crate) fn verify(&self, id: &str, query: &str) -> Signature {
        let Some(signature) = parameter(query, "signature") else { return Signature::Absent };
        let expires = parameter(query, "expires").and_then(|expires| expires.parse().ok());
        let Some((owner, expires)) = parameter(query, "owner").zip(expires) else { return Signature::Forged };
        let file = FileKey { owner: Owner(owner), id: id.into() };
        match constant_time::verify_slices_are_equal(self.sign(&file, expires).as_bytes(), signature.as_bytes()) {
            Ok(()) if unix_seconds() <= expires => Signature::Valid(file.owner),
            Ok(()) => Signature::Expired,
            Err(_) => Signature::Forged,
        }
    }

    fn sign(&self, file: &FileKey, expires: u64) -> String {
        hex::encode(hmac::sign(&self.key, format!("link/{expires}/{}/{}", file.id, file.owner.0).as_bytes()))
    }
}

/// What the log holds in a link's place. It has no address, so a server can move.
pub(crate) fn reference(id: &str) -> String {
    format!("{REFERENCE}{id}")
}

/// The id in a reference.
pub(crate) fn referenced(url: &str) -> Option<&str> {
    url.strip_prefix(REFERENCE).filter(|id| is_id(id))
}

pub(crate) fn is_id(text: &str) -> bool {
    text.len() == ID_DIGITS && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

pub(crate) fn parameter(query: &str, name: &str) -> Option<String> {
    form_urlencoded::parse(query.as_bytes()).find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
}

pub(crate) fn random_bytes() -> [u8; 32] {
    let mut bytes = [0; 32];
    aws_lc_rs::rand::fill(&mut bytes).expect("the system has random numbers");
    bytes
}

pub(crate) fn hash(content: &[u8]) -> digest::Digest {
    digest::digest(&digest::SHA256, content)
}

/// Rounded down by up to a quarter of the lifetime, so that a client which polls does not see a new link each time.
fn expiry(now: u64, lifetime: u64) -> u64 {
    let step = (lifetime / 4).max(1);
    now.saturating_add(lifetime) / step * step
}

fn unix_seconds() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}
