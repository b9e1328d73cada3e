//! What travels beside a request.

use std::fmt;
use std::time::Instant;

use http::{Extensions, HeaderMap, HeaderName, HeaderValue};

use crate::{Caller, Error, ErrorKind, Result};

/// Everything about a call but the request itself.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CallContext {
    /// Request headers, or gRPC metadata.
    pub parameters: ServiceParameters,
    /// Who is calling, where the server knows. A client sends nothing of it.
    pub caller: Option<Caller>,
    /// When the caller stops waiting. For a stream, this covers only its opening.
    pub deadline: Option<Instant>,
    /// Typed values that stay in this process, such as those that tower middleware put on the HTTP request.
    pub locals: Extensions,
}

/// The service parameters of §3.2.6: text values under names of any letter case.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct ServiceParameters(HeaderMap);

impl ServiceParameters {
    /// The protocol version that the caller speaks.
    pub const VERSION: &str = "a2a-version";
    /// In a request, the extensions that the caller asks for; in a reply, those that are active.
    pub const EXTENSIONS: &str = "a2a-extensions";
    /// The position of the last event that a subscriber already has.
    pub const LAST_EVENT_ID: &str = "last-event-id";

    /// The first value under this name, if it is text.
    pub fn get(&self, name: &str) -> Option<&str> {
        std::str::from_utf8(self.0.get(name)?.as_bytes()).ok()
    }

    /// Sets a parameter. Refuses a name or a value that no header can carry, such as one with a line break.
    pub fn insert(&mut self, name: &str, value: &str) -> Result<()> {
        let refuse = |part: &str| Error::new(ErrorKind::InvalidParams, format!("{name:?}: not a valid header {part}"));
        let key = HeaderName::try_from(name).map_err(|_| refuse("name"))?;
        self.0.insert(key, HeaderValue::try_from(value).map_err(|_| refuse("value"))?);
        Ok(())
    }

    /// The URIs under [`Self::EXTENSIONS`].
    pub fn extensions(&self) -> impl Iterator<Item = &str> {
        // Every call asks, and a name given as text would be checked each time.
        static NAME: HeaderName = HeaderName::from_static(ServiceParameters::EXTENSIONS);
        let lists = self.0.get_all(&NAME).into_iter().filter_map(|list| list.to_str().ok());
        lists.flat_map(|list| list.split(',')).map(str::trim).filter(|uri| !uri.is_empty())
    }

    /// Whether this URI is under [`Self::EXTENSIONS`].
    pub fn has_extension(&self, uri: &str) -> bool {
        self.extensions().any(|listed| listed == uri)
    }

    /// Adds a URI under [`Self::EXTENSIONS`].
    pub fn add_extension(&mut self, uri: &str) -> Result<()> {
        let uris: Vec<&str> = self.extensions().filter(|listed| *listed != uri).chain([uri]).collect();
        self.insert(Self::EXTENSIONS, &uris.join(","))
    }

    /// The parameters as HTTP headers.
    pub fn headers(&self) -> &HeaderMap {
        &self.0
    }

    /// The parameters as HTTP headers.
    pub fn headers_mut(&mut self) -> &mut HeaderMap {
        &mut self.0
    }
}

impl From<HeaderMap> for ServiceParameters {
    fn from(headers: HeaderMap) -> Self {
        Self(headers)
    }
}

impl From<ServiceParameters> for HeaderMap {
    fn from(parameters: ServiceParameters) -> Self {
        parameters.0
    }
}

/// Shows only the names, since any value may be a credential.
impl fmt::Debug for ServiceParameters {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}
