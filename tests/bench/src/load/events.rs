//! Reading answers and streams.

use bytes::{Buf, Bytes, BytesMut};
use http_body_util::BodyExt;
use hyper::HeaderMap;
use hyper::body::Incoming;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::endpoint::Binding;
use super::wire::Event;
use crate::Result;

pub fn excerpt(bytes: &[u8]) -> String {
    String::from_utf8_lossy(&bytes[..bytes.len().min(240)]).into_owned()
}

pub fn grpc_status(headers: &HeaderMap) -> Result<()> {
    match headers.get("grpc-status") {
        Some(status) if status == "0" => Ok(()),
        status => Err(format!("grpc-status {status:?}: {:?}", headers.get("grpc-message")).into()),
    }
}

/// Decodes one answer; for gRPC, `bytes` includes the five-byte frame header.
pub fn decode<T: prost::Message + Default + DeserializeOwned>(binding: Binding, bytes: &Bytes) -> Result<T> {
    #[derive(Deserialize)]
    struct Envelope<T> {
        id: u8,
        result: T,
    }
    let parsed = match binding {
        Binding::Grpc if bytes.len() < 5 => return Err("short gRPC frame".into()),
        Binding::Grpc => return Ok(T::decode(bytes.slice(5..))?),
        Binding::Rest => serde_json::from_slice(bytes).ok(),
        Binding::JsonRpc => serde_json::from_slice::<Envelope<T>>(bytes).ok().filter(|e| e.id == 1).map(|e| e.result),
    };
    parsed.ok_or_else(|| format!("unexpected answer: {}", excerpt(bytes)).into())
}

/// The events of one SSE or gRPC response stream.
pub struct Events {
    binding: Binding,
    body: Incoming,
    buffer: BytesMut,
    /// The `data` lines of the SSE event being read.
    data: BytesMut,
}

impl Events {
    pub fn new(binding: Binding, body: Incoming) -> Self {
        Self { binding, body, buffer: BytesMut::new(), data: BytesMut::new() }
    }

    fn buffered(&mut self) -> Option<Bytes> {
        if self.binding == Binding::Grpc {
            let length = 5 + self.buffer.get(1..5)?.get_u32() as usize;
            return (self.buffer.len() >= length).then(|| self.buffer.split_to(length).freeze());
        }
        loop {
            let end = self.buffer.iter().position(|&byte| byte == b'\n')?;
            let line = self.buffer.split_to(end + 1);
            if let Some(data) = line.strip_prefix(b"data:") {
                self.data.extend_from_slice(data);
            } else if line.trim_ascii().is_empty() && !self.data.is_empty() {
                return Some(self.data.split().freeze());
            }
        }
    }

    pub async fn next(&mut self) -> Result<Option<Event>> {
        loop {
            if let Some(bytes) = self.buffered() {
                let event: Event = decode(self.binding, &bytes)?;
                if event.state().is_none() && event.artifact_update.is_none() {
                    return Err(format!("unexpected event: {}", excerpt(&bytes)).into());
                }
                return Ok(Some(event));
            }
            let Some(frame) = self.body.frame().await.transpose()? else {
                if self.buffer.is_empty() {
                    return Ok(None);
                }
                return Err(format!("stream ended with: {}", excerpt(&self.buffer)).into());
            };
            if let Some(data) = frame.data_ref() {
                self.buffer.extend_from_slice(data);
            } else if let (Some(trailers), Binding::Grpc) = (frame.trailers_ref(), self.binding) {
                grpc_status(trailers)?;
            }
        }
    }
}
