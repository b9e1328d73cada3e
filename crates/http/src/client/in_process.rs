//! Requests that a server in this process answers, with no connection between.

use std::fmt;
use std::pin::Pin;
use std::sync::{Arc, Mutex, PoisonError};
use std::task::{Context, Poll};

use bytes::Bytes;
use futures_util::TryFutureExt;
use http_body::{Body, Frame, SizeHint};
use triwire_core::{BoxFuture, Error, ErrorKind, Result};

type Answer = dyn Fn(http::Request<Bytes>) -> BoxFuture<'static, Result<reqwest::Response>> + Send + Sync;

#[derive(Clone)]
pub(super) struct InProcess(Arc<Answer>);

impl InProcess {
    pub(super) fn new<F, B>(answer: impl Fn(http::Request<Bytes>) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<http::Response<B>>> + Send + 'static,
        B: Body<Data = Bytes, Error: Into<Box<dyn std::error::Error + Send + Sync>>> + Send + Unpin + 'static,
    {
        Self(Arc::new(move |request| Box::pin(answer(request).map_ok(|response| response.map(shareable).into()))))
    }

    pub(super) async fn answer(&self, request: reqwest::Request) -> Result<reqwest::Response> {
        let request = http::Request::<reqwest::Body>::try_from(request)
            .map_err(|cause| Error::caused_by(ErrorKind::Setup, "not an address to call", &cause.without_url()))?;
        self.0(request.map(|body| Bytes::copy_from_slice(body.as_bytes().unwrap_or_default()))).await
    }
}

impl fmt::Debug for InProcess {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("InProcess")
    }
}

pub(super) fn shareable<B>(body: B) -> reqwest::Body
where
    B: Body<Data = Bytes, Error: Into<Box<dyn std::error::Error + Send + Sync>>> + Send + Unpin + 'static,
{
    reqwest::Body::wrap(Shareable(Mutex::new(body)))
}

/// reqwest wants a body that is `Sync`, and a server's is not. Nobody ever waits for the lock.
struct Shareable<B>(Mutex<B>);

impl<B: Body + Unpin> Body for Shareable<B> {
    type Data = B::Data;
    type Error = B::Error;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Result<Frame<B::Data>, B::Error>>> {
        Pin::new(self.0.get_mut().unwrap_or_else(PoisonError::into_inner)).poll_frame(cx)
    }

    fn is_end_stream(&self) -> bool {
        self.0.lock().is_ok_and(|body| body.is_end_stream())
    }

    fn size_hint(&self) -> SizeHint {
        self.0.lock().map(|body| body.size_hint()).unwrap_or_default()
    }
}
