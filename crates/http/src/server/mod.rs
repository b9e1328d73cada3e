//! The serving side: from an HTTP request to a call, and from its result to a response.

mod body;
mod budget;
mod decoded_size;
mod read;
mod reply;
mod request;
mod sse;
mod versions;

pub use body::{Body, BoxError, RequestBody};
pub use budget::BodyBudget;
use bytes::Bytes;
pub use decoded_size::check_decoded_size;
use http::{HeaderValue, Response, StatusCode, header};
pub use read::read_json_body;
pub use request::{call_context, discard, within_body_timeout};
pub use sse::{Framing, event_stream};
/// The trait that [`tower_service!`](crate::tower_service) implements, so that its user need not depend on tower.
#[doc(no_inline)]
pub use tower::Service as TowerService;
use triwire_core::{Error, ServiceParameters};
pub use versions::VersionTable;

/// A 200 response with these service parameters as its headers.
pub fn respond(parameters: ServiceParameters, media_type: &'static str, body: Body) -> Response<Body> {
    let mut response = Response::new(body);
    *response.headers_mut() = parameters.into();
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(media_type));
    response
}

/// A 200 response whose body is all there.
pub fn respond_whole(
    parameters: ServiceParameters,
    media_type: &'static str,
    body: impl Into<Bytes>,
) -> Response<Body> {
    respond(parameters, media_type, Body::whole(body))
}

/// A response that reports an error in `body`, with the headers that the error calls for. Its extensions hold the
/// error's kind, for a layer that counts outcomes.
pub fn respond_error(error: &Error, status: StatusCode, media_type: &'static str, body: Vec<u8>) -> Response<Body> {
    let mut response = respond_whole(ServiceParameters::default(), media_type, body);
    *response.status_mut() = status;
    response.extensions_mut().insert(error.kind());
    if let Some(delay) = error.retry_after() {
        response.headers_mut().insert(header::RETRY_AFTER, (delay.as_secs_f64().ceil() as u64).into());
    }
    response
}

/// The HTTP status that the error table gives this error.
pub fn status_of(error: &Error) -> StatusCode {
    StatusCode::from_u16(error.kind().http_status()).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR)
}

/// Turns a response into a 405 that says which methods would work.
pub fn method_not_allowed(mut response: Response<Body>, allowed: &'static str) -> Response<Body> {
    *response.status_mut() = StatusCode::METHOD_NOT_ALLOWED;
    response.headers_mut().insert(header::ALLOW, HeaderValue::from_static(allowed));
    response
}

/// Makes a tower service of a cheaply cloned type with `async fn handle(&self, Request<B>) -> Response<Body>`.
#[macro_export]
macro_rules! tower_service {
    ($server:ty) => {
        impl<B: $crate::server::RequestBody> $crate::server::TowerService<::http::Request<B>> for $server {
            type Response = ::http::Response<$crate::server::Body>;
            type Error = ::std::convert::Infallible;
            type Future = ::std::pin::Pin<Box<dyn Future<Output = Result<Self::Response, Self::Error>> + Send>>;

            fn poll_ready(&mut self, _: &mut ::std::task::Context<'_>) -> ::std::task::Poll<Result<(), Self::Error>> {
                ::std::task::Poll::Ready(Ok(()))
            }

            fn call(&mut self, request: ::http::Request<B>) -> Self::Future {
                let server = self.clone();
                Box::pin(async move { Ok(server.handle(request).await) })
            }
        }
    };
}
