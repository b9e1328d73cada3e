//! Serving the two cards, each with the addresses by which its reader can reach us.

use std::sync::Arc;
use std::time::SystemTime;

use http::uri::Authority;
use http::{HeaderValue, Method, StatusCode, header};
use parking_lot::Mutex;
use triwire_auth::CardSigner;
use triwire_core::{
    AgentCard, BoxFuture, CallContext, Error, ErrorKind, Reply, Request, Response, Result, SecurityRequirement,
    Service, ServiceParameters,
};
use triwire_http::server::{self, Body};
use triwire_http::{CARD_PATHS, JSON, write_json};
use triwire_rest::RestServer;
use triwire_server::Handler;

use super::address::{Addresses, Base, ConnectionInfo};
use super::guards::Guards;
use super::security::Gate;
use super::v03;

/// The public card of one agent, and what completes it and the extended card.
#[derive(Debug)]
pub(super) struct Cards {
    /// Empty for the agent at the root.
    tenant: String,
    /// The cards of each tenant. Only the agent at the root has any.
    tenants: Vec<Self>,
    edition: Mutex<Arc<Edition>>,
    handler: Handler,
    addresses: Arc<Addresses>,
    gate: Option<Gate>,
    signer: Option<CardSigner>,
}

/// The public card, from one change of it to the next.
#[derive(Debug)]
struct Edition {
    public: AgentCard,
    /// The same with its address, where that is fixed. It is then signed only once.
    fixed: Option<AgentCard>,
    modified: HeaderValue,
}

impl Edition {
    fn new(public: AgentCard, fixed: Option<AgentCard>) -> Arc<Self> {
        let modified = httpdate::fmt_http_date(SystemTime::now()).try_into().expect("a date is a valid header");
        Arc::new(Self { public, fixed, modified })
    }
}

impl Cards {
    pub(super) fn new(handler: &Handler, addresses: &Arc<Addresses>, guards: &Guards) -> Result<Self> {
        let of = |tenant: &str| Self::for_tenant(tenant, handler, addresses.clone(), guards);
        Ok(Self { tenants: handler.tenants().iter().map(|tenant| of(tenant)).collect::<Result<_>>()?, ..of("")? })
    }

    fn for_tenant(tenant: &str, handler: &Handler, addresses: Arc<Addresses>, guards: &Guards) -> Result<Self> {
        let cards = Self {
            tenant: tenant.into(),
            tenants: Vec::new(),
            edition: Mutex::new(Edition::new(AgentCard::default(), None)),
            handler: handler.clone(),
            addresses,
            gate: guards.gates.of(tenant).cloned(),
            signer: guards.signer.clone(),
        };
        *cards.edition.lock() = cards.publish(handler.card_of(tenant).clone())?;
        Ok(cards)
    }

    fn publish(&self, public: AgentCard) -> Result<Arc<Edition>> {
        let fixed = self.addresses.fixed().map(|base| self.signed(self.completed(public.clone(), base))).transpose()?;
        Ok(Edition::new(public, fixed))
    }

    fn edition(&self) -> Arc<Edition> {
        let latest = self.handler.latest_card_of(&self.tenant);
        let mut edition = self.edition.lock();
        match latest.filter(|latest| *latest != edition.public).map(|latest| self.publish(latest)) {
            Some(Ok(next)) => *edition = next,
            Some(Err(error)) => tracing::warn!(%error, "a changed card cannot be signed, so the one before it stays"),
            None => {}
        }
        edition.clone()
    }

    fn of(&self, tenant: &str) -> Option<&Self> {
        if tenant.is_empty() { Some(self) } else { self.tenants.iter().find(|cards| cards.tenant == tenant) }
    }

    /// The cards that are served at this path, which has no prefix.
    pub(super) fn at(&self, path: &str) -> Option<&Self> {
        let before = CARD_PATHS.into_iter().find_map(|card| path.strip_suffix(card))?;
        if before.is_empty() { Some(self) } else { self.of(before.strip_prefix('/')?) }
    }

    pub(super) fn public_at(&self, base: &Base) -> AgentCard {
        let edition = self.edition();
        edition.fixed.clone().unwrap_or_else(|| self.completed(edition.public.clone(), base))
    }

    /// Adds what only the server knows: where it is, and whom it lets in.
    fn completed(&self, mut card: AgentCard, base: &Base) -> AgentCard {
        card.supported_interfaces = self.addresses.interfaces(base, &self.tenant, &card.supported_interfaces);
        #[cfg(feature = "files")]
        super::files::complete(&mut card, base);
        if let Some(gate) = &self.gate {
            gate.describe(&mut card);
        }
        // With no gate, a skill's callers can only come from the program's own middleware, which no card describes.
        for skill in &mut card.skills {
            skill.security_requirements.retain(|each| !each.schemes.contains_key(SecurityRequirement::ANY_SCHEME));
        }
        card
    }

    fn signed(&self, mut card: AgentCard) -> Result<AgentCard> {
        let Some(signer) = &self.signer else { return Ok(card) };
        signer.sign(&mut card)?;
        if self.addresses.serves_v03()
            && let Some(old_layout) = v03::old_layout(&card)
        {
            card.signatures.extend(signer.sign_v03(old_layout)?);
        }
        Ok(card)
    }

    pub(super) fn respond(&self, head: &http::request::Parts, connection: &ConnectionInfo) -> http::Response<Body> {
        if head.method != Method::GET && head.method != Method::HEAD {
            let error = Error::new(ErrorKind::MethodNotFound, "the card is fetched by GET");
            return server::method_not_allowed(RestServer::refuse(&error), "GET, HEAD");
        }
        let modified = self.edition().modified.clone();
        let card = self.public_at(&self.addresses.base(&head.headers, head.uri.authority(), connection));
        let version = head.headers.get(ServiceParameters::VERSION).and_then(|version| version.to_str().ok());
        let mut json = Vec::new();
        if self.addresses.serves_v03()
            && let Some(both) = v03::both_layouts(&card, version.unwrap_or_default())
        {
            write_json(&mut json, &both);
        } else {
            write_json(&mut json, &card);
        }
        let tag = format!("\"{:016x}\"", xxhash_rust::xxh3::xxh3_64(&json));
        let unchanged = match head.headers.get(header::IF_NONE_MATCH) {
            Some(tags) => tags.to_str().is_ok_and(|tags| tags == "*" || tags.contains(&tag)),
            None => head.headers.get(header::IF_MODIFIED_SINCE) == Some(&modified),
        };

        let mut parameters = ServiceParameters::default();
        let headers = parameters.headers_mut();
        headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("public, max-age=300"));
        headers.insert(header::ETAG, tag.try_into().expect("hex digits are a valid header"));
        headers.insert(header::LAST_MODIFIED, modified);
        if self.addresses.depends_on_proxy() {
            let forwarded = "forwarded, x-forwarded-host, x-forwarded-port, x-forwarded-prefix, x-forwarded-proto";
            headers.insert(header::VARY, HeaderValue::from_static(forwarded));
        }
        if self.addresses.serves_v03() {
            headers.append(header::VARY, HeaderValue::from_static(ServiceParameters::VERSION));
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
pub(super) struct RequestTarget {
    pub(super) authority: Option<Authority>,
    pub(super) connection: ConnectionInfo,
}

/// The handler, with its extended card completed and signed.
pub(super) struct WithExtendedCard {
    pub(super) handler: Handler,
    pub(super) cards: Arc<Cards>,
}

impl Service for WithExtendedCard {
    fn call(&self, context: CallContext, request: Request) -> BoxFuture<'_, Result<Reply>> {
        if !matches!(request, Request::GetExtendedAgentCard(_)) {
            return self.handler.call(context, request);
        }
        let Some(RequestTarget { authority, connection }) = context.locals.get() else {
            return self.handler.call(context, request);
        };
        let base = self.cards.addresses.base(context.parameters.headers(), authority.as_ref(), connection);
        let cards = self.cards.of(request.tenant()).unwrap_or(&self.cards);
        Box::pin(async move {
            let mut reply = self.handler.call(context, request).await?;
            if let Response::Card(card) = &mut reply.response {
                *card = cards.signed(cards.completed(std::mem::take(card), &base))?;
            }
            Ok(reply)
        })
    }
}
