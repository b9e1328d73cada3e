//! Bodies that are read and still passed on.

use bytes::{Bytes, BytesMut};
use futures_util::{StreamExt, stream};
use http::{HeaderMap, header};
use http_body::Frame;
use http_body_util::{BodyExt, BodyStream, StreamBody};
use triwire_core::Error;
use triwire_http::server::{Body, BoxError};

use crate::Ending;
use crate::exchange::Copier;

/// A body that has been read as far as a limit allows.
pub(super) enum Buffered {
    Whole {
        data: Bytes,
        trailers: Option<HeaderMap>,
    },
    /// One that is longer, or that broke off. It begins with what was read of it.
    Partial(Body),
}

impl Buffered {
    pub(super) async fn read(mut body: Body, limit: usize) -> Self {
        let mut data = BytesMut::new();
        let rest = loop {
            if data.len() > limit {
                break BodyStream::new(body).left_stream();
            }
            match body.frame().await.map(|frame| frame.map(Frame::into_data)) {
                None => return Self::Whole { data: data.freeze(), trailers: None },
                Some(Ok(Ok(chunk))) => data.extend_from_slice(&chunk),
                Some(Ok(Err(last))) => return Self::Whole { data: data.freeze(), trailers: last.into_trailers().ok() },
                Some(Err(error)) => break stream::iter([Err(error)]).right_stream(),
            }
        };
        Self::Partial(Body::new(StreamBody::new(stream::iter([Ok(Frame::data(data.freeze()))]).chain(rest))))
    }

    pub(super) fn whole(&self) -> Option<&Bytes> {
        if let Self::Whole { data, .. } = self { Some(data) } else { None }
    }

    pub(super) fn into_body(self) -> Body {
        match self {
            Self::Whole { data, trailers: None } => Body::whole(data),
            Self::Whole { data, trailers: Some(trailers) } => {
                let frames = [Frame::data(data), Frame::trailers(trailers)].map(Ok::<_, BoxError>);
                Body::new(StreamBody::new(stream::iter(frames)))
            }
            Self::Partial(body) => body,
        }
    }
}

/// The same body, of which the copier gets each frame before the caller does.
pub(super) async fn copied(
    headers: &HeaderMap,
    mut body: impl http_body::Body<Data = Bytes, Error = Error> + Send + Unpin + 'static,
    copier: Copier,
) -> Body {
    // gRPC's status may come in the headers, which must then end the stream.
    if body.is_end_stream() || headers.contains_key("grpc-status") {
        copier.complete().await;
        return Body::default();
    }
    let mut bytes_left =
        headers.get(header::CONTENT_LENGTH).and_then(|length| length.to_str().ok()?.parse::<usize>().ok());
    let is_grpc = triwire_grpc::GrpcServer::is_grpc(headers);
    Body::new(StreamBody::new(async_stream::stream! {
        while let Some(frame) = body.frame().await {
            let frame = match frame {
                Ok(frame) => frame,
                Err(error) => {
                    copier.fail(Ending::BrokeOff, error.clone()).await;
                    // On an error, hyper drops what it has not flushed yet.
                    tokio::task::yield_now().await;
                    yield Err(error);
                    return;
                }
            };
            copier.frame(&frame).await;
            bytes_left = bytes_left.map(|left| left.saturating_sub(frame.data_ref().map_or(0, Bytes::len)));
            // hyper asks for nothing more after what it knows to be the last frame.
            if frame.is_trailers() || bytes_left == Some(0) && !is_grpc {
                copier.complete().await;
                yield Ok(frame);
                return;
            }
            yield Ok(frame);
        }
        copier.complete().await;
    }))
}
