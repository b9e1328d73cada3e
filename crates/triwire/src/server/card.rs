//! Serving the two cards, each with the addresses by which its reader can reach us.

use std::sync::Arc;
use std::time::SystemTime;

use futures_util::TryFutureExt;
use http::uri::Authority;
use http::{HeaderValue, Method, StatusCode, header};
use triwire_core::{
    AgentCard, BoxFuture, CallContext, Error, ErrorKind, Reply, Request, Response, Result, Service, ServiceParameters,
};
use triwire_http::server::{self, Body};
use triwire_http::{JSON, write_json};
use triwire_rest::RestServer;
use triwire_server::Handler;

use super::address::{Addresses, Base, Ends};

#[derive(Debug)]
pub(super) struct PublicCard {
    card: AgentCard,
    addresses: Arc<Addresses>,
    modified: HeaderValue,
}

impl PublicCard {
    pub(super) fn new(card: AgentCard, addresses: Arc<Addresses>) -> Self {
        let modified = httpdate::fmt_http_date(SystemTime::now()).try_into().expect("a date is a valid header");
        Self { card, addresses, modified }
    }

    pub(super) fn at(&self, base: &Base) -> AgentCard {
        self.card.clone().with_supported_interfaces(self.addresses.interfaces(base, &self.card.supported_interfaces))
    }

    pub(super) fn respond(&self, head: &http::request::Parts, ends: &Ends) -> http::Response<Body> {
        if head.method != Method::GET && head.method != Method::HEAD {
            let error = Error::new(ErrorKind::MethodNotFound, "the card is fetched by GET");
            return server::method_not_allowed(RestServer::refuse(&error), "GET, HEAD");
        }
        let mut json = Vec::new();
        write_json(&mut json, &self.at(&self.addresses.base(&head.headers, head.uri.authority(), ends)));
        let tag = format!("\"{:016x}\"", xxhash_rust::xxh3::xxh3_64(&json));
        let unchanged = match head.headers.get(header::IF_NONE_MATCH) {
            Some(tags) => tags.to_str().is_ok_and(|tags| tags == "*" || tags.contains(&tag)),
            None => head.headers.get(header::IF_MODIFIED_SINCE) == Some(&self.modified),
        };

        let mut parameters = ServiceParameters::default();
        let headers = parameters.headers_mut();
        headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("public, max-age=300"));
        headers.insert(header::ETAG, tag.try_into().expect("hex digits are a valid header"));
        headers.insert(header::LAST_MODIFIED, self.modified.clone());
        if self.addresses.depends_on_proxy() {
            let forwarded = "forwarded, x-forwarded-host, x-forwarded-port, x-forwarded-prefix, x-forwarded-proto";
            headers.insert(header::VARY, HeaderValue::from_static(forwarded));
        }
        if unchanged || head.method == Method::HEAD {
            json.clear();
        }
        let mut response = server::respond_whole(parameters, JSON, json);
        if unchanged {
            *response.status_mut() = StatusCode::NOT_MODIFIED;
        }
        response
    }
}

/// What a request's headers do not say about where it was sent. It travels in the call's locals.
#[derive(Clone, Debug, Default)]
pub(super) struct Arrival {
    pub(super) target: Option<Authority>,
    pub(super) ends: Ends,
}

/// The handler, with our interfaces added to its extended card.
pub(super) struct Advertised {
    pub(super) handler: Handler,
    pub(super) addresses: Arc<Addresses>,
}

impl Service for Advertised {
    fn call(&self, context: CallContext, request: Request) -> BoxFuture<'_, Result<Reply>> {
        let (Request::GetExtendedAgentCard(_), Some(Arrival { target, ends })) = (&request, context.locals.get())
        else {
            return self.handler.call(context, request);
        };
        let base = self.addresses.base(context.parameters.headers(), target.as_ref(), ends);
        Box::pin(self.handler.call(context, request).map_ok(move |mut reply| {
            if let Response::Card(card) = &mut reply.response {
                card.supported_interfaces = self.addresses.interfaces(&base, &card.supported_interfaces);
            }
            reply
        }))
    }
}
