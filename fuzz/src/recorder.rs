//! A service that shows what a binding made of a request.

use std::sync::Arc;

use bytes::Bytes;
use http_body_util::BodyExt;
use parking_lot::Mutex;
use serde_json::Value;
use triwire_core::{BoxFuture, CallContext, Error, Reply, Request, Result, Service};
use triwire_http::server::Body;

/// Keeps the last request, and refuses each.
#[derive(Clone, Default)]
pub(crate) struct Recorder(Arc<Mutex<Option<Request>>>);

impl Recorder {
    pub(crate) fn take(&self) -> Option<Request> {
        self.0.lock().take()
    }
}

impl Service for Recorder {
    fn call(&self, _: CallContext, request: Request) -> BoxFuture<'_, Result<Reply>> {
        *self.0.lock() = Some(request);
        Box::pin(async { Err(Error::task_not_found("any")) })
    }
}

pub(crate) fn request(method: &str, target: &[u8], body: &[u8]) -> http::Result<http::Request<Body>> {
    let head = http::Request::builder().method(method).uri(target).header("content-type", "application/json");
    head.body(Body::whole(Bytes::copy_from_slice(body)))
}

pub(crate) async fn text(response: http::Response<Body>) -> String {
    String::from_utf8(response.into_body().collect().await.unwrap().to_bytes().into()).unwrap()
}

pub(crate) fn json(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_else(|error| panic!("{error} in {text}"))
}
