//! Who is let in: the server's own gate, and those of the agents that have permissions of their own.

mod throttle;

use std::net::IpAddr;
use std::sync::Arc;

use http::request::Parts;
use http::{HeaderValue, header};
use ipnet::IpNet;
use throttle::Throttle;
use triwire_core::{BoxFuture, CallContext, Caller, Error, ErrorKind, Reply, Request, Result, Service};
use triwire_http::server::Body;

use super::address::{ConnectionInfo, client_address};
use super::audit;
use super::security::{Gate, Security};

/// Why a request was not let in.
#[derive(Debug)]
pub(super) struct Refusal {
    pub(super) error: Error,
    /// The values for `WWW-Authenticate`.
    pub(super) challenges: Vec<HeaderValue>,
}

impl Refusal {
    /// The response that `refuse` makes of the error, with the challenges.
    pub(super) fn respond(self, refuse: impl FnOnce(&Error) -> http::Response<Body>) -> http::Response<Body> {
        let mut response = refuse(&self.error);
        response.headers_mut().extend(self.challenges.into_iter().map(|value| (header::WWW_AUTHENTICATE, value)));
        response
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self { error, challenges: Vec::new() }
    }
}

#[derive(Debug)]
pub(super) struct Gates {
    /// For every agent that has none of its own. `None` lets everybody in.
    shared: Option<Gate>,
    by_tenant: Vec<(String, Gate)>,
    throttle: Throttle,
    trusted_proxies: Vec<IpNet>,
}

/// A request as it came, and the gate that let it in. It travels in the call's locals, since only the decoded call says
/// for certain which agent it is for.
#[derive(Clone)]
struct Visit(Arc<(Parts, ConnectionInfo, Option<usize>)>);

impl Gates {
    pub(super) fn new(security: &Security, failed_login_rate: Option<u32>, trusted_proxies: &[IpNet]) -> Result<Self> {
        Ok(Self {
            shared: security.gate()?,
            by_tenant: security.tenant_gates()?,
            throttle: Throttle::new(failed_login_rate),
            trusted_proxies: trusted_proxies.into(),
        })
    }

    pub(super) fn are_open(&self) -> bool {
        self.shared.is_none() && self.by_tenant.is_empty()
    }

    /// The tenants that have a gate of their own.
    pub(super) fn tenants(&self) -> impl Iterator<Item = &String> {
        self.by_tenant.iter().map(|(tenant, _)| tenant)
    }

    /// `None` if this tenant's agent lets everybody in.
    pub(super) fn of(&self, tenant: &str) -> Option<&Gate> {
        self.own_gate(tenant).map(|index| &self.by_tenant[index].1).or(self.shared.as_ref())
    }

    fn own_gate(&self, tenant: &str) -> Option<usize> {
        self.tenants().position(|name| name == tenant)
    }

    /// Lets in a request for this tenant, and puts its caller in its extensions.
    pub(super) async fn admit(
        &self,
        tenant: &str,
        head: &mut Parts,
        connection: &ConnectionInfo,
    ) -> Result<(), Refusal> {
        self.admit_at_any(self.of(tenant).as_slice(), head, connection).await.map(drop)
    }

    /// The same for a call of a binding. If its path names no tenant, its body may, so any agent's caller gets this far.
    pub(super) async fn admit_call(
        &self,
        tenant_in_path: Option<&str>,
        head: &mut Parts,
        connection: &ConnectionInfo,
    ) -> Result<(), Refusal> {
        if self.by_tenant.is_empty() {
            return self.admit("", head, connection).await;
        }
        let tenants: Vec<&str> = match tenant_in_path {
            Some(tenant) => vec![tenant],
            None if self.shared.is_none() => vec![""],
            None => [""].into_iter().chain(self.tenants().map(String::as_str)).collect(),
        };
        let gates: Vec<&Gate> = tenants.iter().filter_map(|tenant| self.of(tenant)).collect();
        let as_it_came = head.clone();
        let passed = self.admit_at_any(&gates, head, connection).await?;
        head.extensions.insert(Visit(Arc::new((as_it_came, connection.clone(), self.own_gate(tenants[passed])))));
        Ok(())
    }

    /// Gives the index of the first of these gates that lets the request in, or else the refusal of the first.
    pub(super) async fn admit_at_any(
        &self,
        gates: &[&Gate],
        head: &mut Parts,
        connection: &ConnectionInfo,
    ) -> Result<usize, Refusal> {
        let mut first_refusal = None;
        for (index, gate) in gates.iter().enumerate() {
            match gate.admit(head, connection).await {
                Ok(()) => {
                    let caller = head.extensions.get::<Caller>();
                    self.throttle.succeeded(self.address(head, connection), caller).await?;
                    audit::note_caller(&head.extensions, caller);
                    return Ok(index);
                }
                Err(refusal) => first_refusal = first_refusal.or(Some(refusal)),
            }
        }
        let Some(refusal) = first_refusal else { return Ok(0) };
        let address = self.address(head, connection);
        tracing::info!(address = address.map(tracing::field::display), reason = %refusal.error, "a call was not let in");
        if refusal.error.kind() == ErrorKind::Unauthenticated {
            self.throttle.failed(address).await?;
        }
        Err(refusal)
    }

    pub(super) fn address(&self, head: &Parts, connection: &ConnectionInfo) -> Option<IpAddr> {
        client_address(&head.headers, connection, &self.trusted_proxies)
    }
}

/// A service whose calls must have passed the gate of the agent that they turn out to be for.
pub(super) struct BehindOwnGate<S>(pub(super) Arc<Gates>, pub(super) S);

impl<S: Service> Service for BehindOwnGate<S> {
    fn call(&self, mut context: CallContext, request: Request) -> BoxFuture<'_, Result<Reply>> {
        let Self(gates, agent) = self;
        if gates.by_tenant.is_empty() {
            return agent.call(context, request);
        }
        Box::pin(async move {
            let unknown = || Error::new(ErrorKind::Internal, "the call has passed no gate");
            let Visit(visit) = context.locals.remove().ok_or_else(unknown)?;
            let (head, connection, passed) = &*visit;
            if gates.own_gate(request.tenant()) != *passed {
                let mut head = head.clone();
                gates.admit(request.tenant(), &mut head, connection).await.map_err(|refusal| refusal.error)?;
                context.caller = head.extensions.remove();
            }
            agent.call(context, request).await
        })
    }
}
