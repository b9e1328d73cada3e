//! The credentials that a visitor types, on their way to the agent.
//!
//! No header's value comes from a request's body. The page sends each as a real header, so it has passed whatever
//! stands before us, such as an ingress that lets no caller write the header in which it names them.

use std::collections::BTreeMap;

use http::{HeaderMap, HeaderName, HeaderValue, header};
use serde::Deserialize;
use triwire_client::{ClientFactory, Credential};
use triwire_core::security_scheme::Scheme;
use triwire_core::{AgentCard, Error, Result, SecurityRequirement, StringList};

use crate::guard;

/// Headers that describe the page's own request, and say nothing about who made it.
const TRANSPORT_HEADERS: &str = "accept accept-encoding connection content-encoding content-length content-type expect \
    keep-alive origin referer te transfer-encoding upgrade";

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct TypedCredentials {
    /// The names of the request's headers that are meant for the agent.
    headers: Vec<String>,
    /// API keys for a query or a cookie, which a page cannot write, by the name of their scheme.
    keys: BTreeMap<String, String>,
}

impl TypedCredentials {
    pub(crate) fn add_headers(&self, factory: ClientFactory, visit: &HeaderMap) -> Result<ClientFactory> {
        Ok(factory.parameters(self.headers(visit)?.into()))
    }

    /// The typed headers. Those that may be credentials are marked as sensitive.
    pub(crate) fn headers(&self, visit: &HeaderMap) -> Result<HeaderMap> {
        let mut headers = HeaderMap::new();
        for name in &self.headers {
            // The browser's own cookies are those of the inspector's host, and a card must not ask for them.
            let allowed =
                |name: &HeaderName| !is_transport_header(name) && name != header::COOKIE && name != header::HOST;
            let found = HeaderName::try_from(name).ok().filter(allowed).zip(visit.get(name).cloned());
            let (name, mut value) =
                found.ok_or_else(|| Error::setup(format!("a page cannot send the header {name:?}")))?;
            value.set_sensitive(may_be_credential(name.as_str()));
            headers.insert(name, value);
        }
        Ok(headers)
    }

    /// Each value that may be a credential, with the name of its header or scheme.
    pub(crate) fn secrets<'a>(&'a self, visit: &'a HeaderMap) -> Vec<(&'a str, &'a [u8])> {
        let names = self.headers.iter().filter(|name| may_be_credential(name));
        let headers = names.filter_map(|name| Some((name.as_str(), visit.get(name)?.as_bytes())));
        headers.chain(self.keys.iter().map(|(scheme, key)| (scheme.as_str(), key.as_bytes()))).collect()
    }

    /// Makes the card require just these keys, so that the client places each where its scheme says.
    pub(crate) fn add_keys(&self, mut factory: ClientFactory, card: &mut AgentCard) -> Result<ClientFactory> {
        let mut requirement = SecurityRequirement::new();
        for (name, key) in &self.keys {
            let scheme = card.security_schemes.get(name).and_then(|scheme| scheme.scheme.as_ref());
            let is_outside_headers = |location: &str| matches!(&*location.to_lowercase(), "query" | "cookie");
            if !matches!(scheme, Some(Scheme::ApiKeySecurityScheme(wanted)) if is_outside_headers(&wanted.location)) {
                return Err(Error::setup(format!("the card has no key {name:?} for a query or a cookie")));
            }
            requirement.schemes.insert(name.clone(), StringList::new());
            factory = factory.credential(Credential::api_key(&**key).for_scheme(name));
        }
        if !self.keys.is_empty() {
            card.security_requirements = vec![requirement];
        }
        Ok(factory)
    }
}

/// Adds the headers from the visitor's browser and proxies to a call that stays in this process.
pub(crate) fn add_visitor_headers(call: &mut HeaderMap, visit: &HeaderMap) {
    let typed_cookie = call.remove(header::COOKIE);
    for name in visit.keys().filter(|name| !is_transport_header(name)) {
        call.remove(name);
        call.extend(visit.get_all(name).iter().map(|value| (name.clone(), value.clone())));
    }
    let cookies = typed_cookie.iter().chain(visit.get_all(header::COOKIE)).map(HeaderValue::as_bytes);
    let cookies = HeaderValue::from_bytes(&cookies.collect::<Vec<_>>().join(&b"; "[..])).ok();
    if let Some(cookies) = cookies
        && !cookies.is_empty()
    {
        call.insert(header::COOKIE, cookies);
    }
}

fn may_be_credential(header: &str) -> bool {
    !header.starts_with("a2a-")
}

fn is_transport_header(name: &HeaderName) -> bool {
    name == guard::KEY || TRANSPORT_HEADERS.split(' ').any(|each| name == each)
}
