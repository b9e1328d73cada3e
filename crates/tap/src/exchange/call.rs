//! What a request asks for. The bindings' own servers read it, and their own clients read its reply.

use std::sync::Arc;

use bytes::Bytes;
use http::{Method, header, request};
use http_body_util::{BodyExt, Full};
use parking_lot::Mutex;
use triwire_client::{HttpClient, Url};
use triwire_core::{
    Binding, BoxFuture, CallContext, Error, ErrorKind, Reply, Request, Result, Service, Value, from_json,
};
use triwire_grpc::{GrpcClient, GrpcServer};
use triwire_http::server::Body;
use triwire_http::{V1_0, Version};
use triwire_jsonrpc::{JsonRpcClient, JsonRpcServer};
use triwire_rest::{RestClient, RestServer};
use triwire_v03::V0_3;

pub(crate) enum Purpose {
    Card,
    Call(Box<Call>),
    /// A call that a server of this binding would refuse unread, for this reason.
    Unreadable(Binding, String),
    /// A JSON-RPC method that the protocol does not have, which an extension may add.
    Extension(Binding),
    /// Not A2A, or too large to read. It may be a login, so its bodies are never shown.
    Other,
}

pub(crate) struct Call {
    pub(crate) binding: Binding,
    pub(crate) version: &'static Version,
    pub(crate) request: Request,
}

pub(crate) struct CallReader {
    jsonrpc: JsonRpcServer,
    rest: RestServer,
    grpc: GrpcServer,
}

/// A service that only notes what it was asked, in the [`Captured`] among the call's locals.
struct Capture(&'static Version);

#[derive(Clone, Default)]
struct Captured(Arc<Mutex<Option<(&'static Version, Request)>>>);

impl Service for Capture {
    fn call(&self, context: CallContext, request: Request) -> BoxFuture<'_, Result<Reply>> {
        if let Some(Captured(slot)) = context.locals.get() {
            *slot.lock() = Some((self.0, request));
        }
        Box::pin(std::future::ready(Err(Error::new(ErrorKind::Unavailable, "the call was only read"))))
    }
}

impl CallReader {
    pub(crate) fn new() -> Self {
        Self {
            jsonrpc: JsonRpcServer::new(Capture(&V1_0)).with_version(&V0_3, Capture(&V0_3)),
            rest: RestServer::new(Capture(&V1_0)).with_version(&V0_3, Capture(&V0_3)),
            grpc: GrpcServer::new(Capture(&V1_0)).with_version(&V0_3, Capture(&V0_3)),
        }
    }

    /// Reads a request that goes to `url`, whose origin has these interfaces, each with its path.
    pub(crate) async fn read(
        &self,
        head: &request::Parts,
        url: &Url,
        body: &Bytes,
        interfaces: &[(Binding, String)],
    ) -> Purpose {
        let target = url.query().map_or_else(|| url.path().into(), |query| format!("{}?{query}", url.path()));
        let Ok(target) = target.parse() else { return Purpose::Other };
        let captured = Captured::default();
        let mut request = http::Request::from_parts(head.clone(), Full::new(body.clone()));
        *request.uri_mut() = target;
        request.extensions_mut().insert(captured.clone());

        let (binding, refusal) = if GrpcServer::is_grpc(&head.headers) {
            (Binding::Grpc, self.grpc.handle(request).await)
        } else if head.method == Method::POST && is_jsonrpc(url.path(), body, interfaces) {
            (Binding::JsonRpc, self.jsonrpc.handle(request).await)
        } else if let Some(rest) = self.rest_for(url.path(), interfaces)
            && !matches!(head.method, Method::OPTIONS | Method::HEAD)
        {
            (Binding::Rest, rest.handle(request).await)
        } else {
            return Purpose::Other;
        };
        let call = captured.0.lock().take();
        match call {
            Some((version, request)) => Purpose::Call(Box::new(Call { binding, version, request })),
            // The tap passes on what it cannot inflate, and blames nobody for it.
            None if head.headers.contains_key(header::CONTENT_ENCODING) => Purpose::Other,
            None if binding == Binding::JsonRpc && refusal.extensions().get() == Some(&ErrorKind::MethodNotFound) => {
                Purpose::Extension(binding)
            }
            None => Purpose::Unreadable(binding, reason(refusal).await),
        }
    }

    /// The server that has this path among its routes, under the longest prefix that the card gives.
    fn rest_for(&self, path: &str, interfaces: &[(Binding, String)]) -> Option<RestServer> {
        let listed = interfaces.iter().filter(|(binding, _)| *binding == Binding::Rest).map(|(_, prefix)| &**prefix);
        let under = |prefix: &str| self.rest.clone().with_prefix(prefix);
        listed.chain([""]).filter(|prefix| under(prefix).serves(path)).max_by_key(|prefix| prefix.len()).map(under)
    }
}

/// Whether a gRPC request with this path is for the protocol's service.
pub(crate) fn is_grpc_call(path: &str) -> bool {
    let service = path.split('/').nth(1).unwrap_or_default();
    [triwire_grpc::SERVICE_NAME, triwire_v03::SERVICE_NAME].contains(&service)
}

/// By the card too, since another service of the same host, such as MCP, may speak JSON-RPC. By the body too, since a
/// login may be posted to the same path.
fn is_jsonrpc(path: &str, body: &[u8], interfaces: &[(Binding, String)]) -> bool {
    let is_here = |(binding, at): &(Binding, String)| *binding == Binding::JsonRpc && at == path.trim_end_matches('/');
    let text = String::from_utf8_lossy(body);
    (interfaces.is_empty() || interfaces.iter().any(is_here))
        && (text.contains("\"jsonrpc\"") || text.contains("\"method\""))
}

/// The message of the error in one of our servers' responses.
async fn reason(refusal: http::Response<Body>) -> String {
    if let Some(status) = refusal.headers().get("grpc-message") {
        return percent_encoding::percent_decode(status.as_bytes()).decode_utf8_lossy().into();
    }
    let body = refusal.into_body().collect().await.map(|body| body.to_bytes()).unwrap_or_default();
    let json: Value = from_json(&body).unwrap_or_default();
    json["error"]["message"].as_str().or(json["message"].as_str()).unwrap_or_default().into()
}

impl Call {
    /// A client in this call's binding and version, which gets its replies from `http`.
    pub(super) fn client(&self, url: &str, http: HttpClient) -> Result<Arc<dyn Service>> {
        let unspoken = || Error::new(ErrorKind::VersionNotSupported, "the binding lacks this version");
        Ok(match self.binding {
            Binding::Grpc => {
                let dialect = triwire_grpc::Dialect::of(self.version).ok_or_else(unspoken)?;
                Arc::new(GrpcClient::new(url)?.with_http(http).with_dialect(dialect))
            }
            Binding::JsonRpc => {
                let dialect = triwire_jsonrpc::Dialect::of(self.version).ok_or_else(unspoken)?;
                Arc::new(JsonRpcClient::new(url)?.with_http(http).with_dialect(dialect))
            }
            _ => {
                let dialect = triwire_rest::Dialect::of(self.version).ok_or_else(unspoken)?;
                Arc::new(RestClient::new(url)?.with_http(http).with_dialect(dialect))
            }
        })
    }
}
