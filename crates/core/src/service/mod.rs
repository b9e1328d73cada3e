//! The one seam. A request handler implements [`Service`], and so does the client half of each binding; the server
//! half of each binding serves any `Service`.

mod context;
mod interceptor;
mod operation;

use std::borrow::Cow;
use std::pin::Pin;
use std::sync::Arc;

pub use context::{CallContext, ServiceParameters};
pub use interceptor::{Call, Interceptor, Interceptors};
pub use operation::{Event, EventStream, Operation, Request, Response, ServiceExt};

use crate::{AgentCard, Result};

/// A future on the heap, as [`Service::call`] returns.
pub type BoxFuture<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

/// Anything that answers A2A requests, near or far. [`ServiceExt`] adds a typed method for each operation.
///
/// A wrapper written once works around a handler and around a client:
///
/// ```
/// use triwire_core::{BoxFuture, CallContext, Reply, Request, Result, Service};
///
/// struct Logged<S>(S);
///
/// impl<S: Service> Service for Logged<S> {
///     fn call(&self, context: CallContext, request: Request) -> BoxFuture<'_, Result<Reply>> {
///         println!("{}", request.operation().name());
///         self.0.call(context, request)
///     }
/// }
/// ```
pub trait Service: Send + Sync + 'static {
    /// Performs one operation.
    fn call(&self, context: CallContext, request: Request) -> BoxFuture<'_, Result<Reply>>;

    /// The card of this tenant's agent, if that is in this process. A client of it finds its typed skills there.
    fn local_card(&self, tenant: &str) -> Option<Cow<'_, AgentCard>> {
        let _ = tenant;
        None
    }
}

impl<S: Service + ?Sized> Service for Arc<S> {
    fn call(&self, context: CallContext, request: Request) -> BoxFuture<'_, Result<Reply>> {
        S::call(self, context, request)
    }

    fn local_card(&self, tenant: &str) -> Option<Cow<'_, AgentCard>> {
        S::local_card(self, tenant)
    }
}

impl std::fmt::Debug for dyn Service {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("Service")
    }
}

/// A response, with the service parameters that come back beside it.
#[derive(Debug)]
#[non_exhaustive]
pub struct Reply {
    /// The operation's result.
    pub response: Response,
    /// Response headers, or gRPC's initial metadata.
    pub parameters: ServiceParameters,
}

impl Reply {
    /// A response with these parameters.
    pub fn new(response: impl Into<Response>, parameters: ServiceParameters) -> Self {
        Self { response: response.into(), parameters }
    }
}

impl From<Response> for Reply {
    fn from(response: Response) -> Self {
        Self::new(response, ServiceParameters::default())
    }
}
