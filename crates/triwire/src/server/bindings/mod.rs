//! The bindings of one server, standard and custom: which one a request is for, and how each refuses one.

mod custom;
mod routes;

use std::sync::Arc;

pub(super) use custom::CustomBinding;
use custom::CustomServer;
#[cfg(feature = "admin")]
pub(super) use custom::path_below;
use http::Method;
#[cfg(feature = "mount")]
pub(super) use routes::Routes;
use triwire_core::{Binding, Error, Result};
use triwire_grpc::GrpcServer;
use triwire_http::server::{self, Body, BodyBudget, RequestBody};
use triwire_jsonrpc::JsonRpcServer;
use triwire_rest::RestServer;
use triwire_server::Handler;

use super::address::{Addresses, tenant_segments};
use super::audit::Noted;
use super::callers::{ForAdk, InVersion, TenantFromPath};
use super::card::{Cards, WithExtendedCard};
use super::gates::BehindOwnGate;
use super::guards::Guards;
use super::monitor::{Observed, Probe};

/// One of a server's bindings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum BindingId {
    Standard(Binding),
    /// With its place in [`Bindings::custom`].
    Custom(usize),
}

impl BindingId {
    /// Its place in [`Bindings::names`], by which the metrics know it.
    pub(super) fn index(self) -> usize {
        match self {
            Self::Standard(binding) => binding as usize,
            Self::Custom(index) => Binding::ALL.len() + index,
        }
    }
}

/// The server half of each binding. The standard ones keep their own types, so that a call of theirs boxes neither its
/// body nor a second future.
#[derive(Debug)]
pub(super) struct Bindings {
    pub(super) jsonrpc: JsonRpcServer,
    pub(super) rest: RestServer,
    pub(super) grpc: GrpcServer,
    pub(super) custom: Vec<CustomServer>,
    /// What all of them read requests and write replies within. The inspector and the operator's API read within it too.
    #[cfg_attr(not(any(feature = "inspector", feature = "admin")), expect(dead_code))]
    pub(super) budget: BodyBudget,
    addresses: Arc<Addresses>,
    tenants: Vec<String>,
}

impl Bindings {
    pub(super) fn new(
        handler: &Handler,
        addresses: &Arc<Addresses>,
        cards: &Arc<Cards>,
        guards: &Guards,
        custom: Vec<CustomBinding>,
    ) -> Result<Self> {
        let paths = &addresses.paths;
        let limits = handler.limits();
        let budget = BodyBudget::default();
        let tenants = handler.tenants().to_vec();
        if addresses.admin.is_some() && tenants.iter().any(|tenant| tenant == "admin") {
            return Err(Error::setup("a tenant cannot be called admin while the operator's API is on"));
        }
        if addresses.files.is_some() && tenants.iter().any(|tenant| tenant == "files") {
            return Err(Error::setup("a tenant cannot be called files while the server keeps files"));
        }
        routes::check(&custom, addresses, &tenants)?;
        let agent = || {
            let agent = ForAdk(WithExtendedCard { handler: handler.clone(), cards: cards.clone() });
            Noted(guards.audit.is_some(), BehindOwnGate(guards.gates.clone(), agent))
        };

        let observed = |name| Observed(name, agent());
        let mut jsonrpc = JsonRpcServer::new(TenantFromPath(observed(Binding::JsonRpc.name())))
            .with_limits(limits)
            .with_budget(budget.clone());
        let mut rest = RestServer::new(observed(Binding::Rest.name()))
            .with_limits(limits)
            .with_budget(budget.clone())
            .with_prefix(&paths.rest);
        let mut grpc = GrpcServer::new(observed(Binding::Grpc.name())).with_limits(limits).with_budget(budget.clone());
        if addresses.bindings.contains(&Binding::JsonRpc) {
            rest = rest.with_jsonrpc_path(&paths.jsonrpc);
        }
        for &version in addresses.other_versions {
            let observed = |name| Observed(name, version.served(InVersion(version.name(), agent())));
            jsonrpc = jsonrpc.with_version(version, TenantFromPath(observed(Binding::JsonRpc.name())));
            rest = rest.with_version(version, observed(Binding::Rest.name()));
            grpc = grpc.with_version(version, observed(Binding::Grpc.name()));
        }

        let serve = |custom: CustomBinding| {
            let base = |segment: String| {
                (format!("{}{segment}{}", paths.card, custom.path), segment.trim_start_matches('/').to_owned())
            };
            let bases = tenant_segments(&tenants).map(base).collect();
            CustomServer { bases, service: Arc::new(observed(custom.name)), limits, budget: budget.clone(), custom }
        };
        let custom = custom.into_iter().map(serve).collect();
        Ok(Self { jsonrpc, rest, grpc, custom, budget, addresses: addresses.clone(), tenants })
    }

    /// The name of each, in the order of [`BindingId::index`].
    pub(super) fn names(&self) -> Vec<&'static str> {
        let standard = Binding::ALL.iter().map(|binding| binding.name());
        standard.chain(self.custom.iter().map(|server| server.custom.name)).collect()
    }

    pub(super) fn name(&self, binding: BindingId) -> &'static str {
        match binding {
            BindingId::Standard(binding) => binding.name(),
            BindingId::Custom(index) => self.custom[index].custom.name,
        }
    }

    /// The binding that a request is for, unless that is switched off.
    pub(super) fn find<B>(&self, request: &http::Request<B>) -> Option<BindingId> {
        let path = request.uri().path();
        let binding = if GrpcServer::is_grpc(request.headers()) {
            if path.starts_with(Probe::GRPC_HEALTH) {
                return None;
            }
            Binding::Grpc
        } else if path.trim_end_matches('/') == self.addresses.paths.jsonrpc || self.jsonrpc_tenant(request).is_some() {
            Binding::JsonRpc
        } else if let Some(index) = self.custom.iter().position(|server| server.split(path).is_some()) {
            return Some(BindingId::Custom(index));
        } else if self.rest.serves(path) && !self.is_v03_while_off(path) {
            Binding::Rest
        } else {
            return None;
        };
        self.addresses.bindings.contains(&binding).then_some(BindingId::Standard(binding))
    }

    /// Whether this is a REST route of 0.3, which is not served. REST would take its `/v1` for a tenant.
    pub(super) fn is_v03_while_off(&self, path: &str) -> bool {
        !self.addresses.serves_v03()
            && path.strip_prefix(&self.addresses.paths.rest).is_some_and(|rest| rest.starts_with("/v1/"))
    }

    /// The tenant whose own JSON-RPC endpoint a request is for. Only a POST is, as a tenant may be called `metrics`.
    pub(super) fn jsonrpc_tenant<B>(&self, request: &http::Request<B>) -> Option<&String> {
        if self.tenants.is_empty() || request.method() != Method::POST {
            return None;
        }
        let named = request.uri().path().strip_prefix(&self.addresses.paths.jsonrpc)?.strip_prefix('/')?;
        self.tenants.iter().find(|tenant| named.trim_end_matches('/') == *tenant)
    }

    /// The tenant that the path of a call names, if it names one.
    pub(super) fn tenant_in_path(&self, binding: BindingId, path: &str) -> Option<&str> {
        let paths = &self.addresses.paths;
        let prefix = match binding {
            BindingId::Standard(Binding::JsonRpc) => &paths.jsonrpc,
            BindingId::Standard(Binding::Rest) => &paths.rest,
            BindingId::Standard(_) => return None,
            BindingId::Custom(_) => &paths.card,
        };
        let segment = path.strip_prefix(prefix)?.split('/').nth(1)?;
        self.tenants.iter().map(String::as_str).find(|tenant| *tenant == segment)
    }

    /// Refuses a request unread, in the format of its binding. One that is for none gets gRPC's format or REST's.
    pub(super) fn refuse(
        &self,
        binding: Option<BindingId>,
        request: http::Request<impl RequestBody>,
        error: &Error,
    ) -> http::Response<Body> {
        let is_grpc = GrpcServer::is_grpc(request.headers());
        server::discard(request.into_body());
        match binding {
            Some(BindingId::Custom(index)) => self.custom[index].refuse(error),
            Some(BindingId::Standard(Binding::JsonRpc)) => JsonRpcServer::refuse(error),
            _ if is_grpc => GrpcServer::refuse(error),
            _ => RestServer::refuse(error),
        }
    }
}
