//! One connection to one binding of a server.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant, SystemTime};

use bytes::{BufMut, Bytes};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::client::conn::{http1, http2};
use hyper::{Method, Request};
use hyper_util::rt::{TokioExecutor, TokioIo};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncWrite};

use super::endpoint::{Binding, Endpoint};
use super::events::{Events, decode, excerpt, grpc_status};
use super::wire::*;
use crate::Result;

type Outgoing = Request<Full<Bytes>>;

enum Sender {
    Http1(http1::SendRequest<Full<Bytes>>),
    Http2(http2::SendRequest<Full<Bytes>>),
}

pub struct Client {
    endpoint: Endpoint,
    sender: Sender,
    /// Time from sending the last unary request to the end of its body; excludes encoding and checks.
    pub latency: Duration,
    /// The present context, and how many messages it has had.
    context: (String, u64),
}

fn message_id() -> String {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    static RUN: LazyLock<u32> =
        LazyLock::new(|| SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as u32);
    let (pid, n) = (std::process::id() as u16, NEXT.fetch_add(1, Ordering::Relaxed));
    format!("{:08x}-{pid:04x}-4000-8000-{n:012x}", *RUN)
}

async fn handshake(binding: Binding, socket: impl AsyncRead + AsyncWrite + Unpin + Send + 'static) -> Result<Sender> {
    Ok(if binding == Binding::Grpc {
        let (sender, connection) = http2::handshake(TokioExecutor::new(), TokioIo::new(socket)).await?;
        tokio::spawn(connection);
        Sender::Http2(sender)
    } else {
        let (sender, connection) = http1::handshake(TokioIo::new(socket)).await?;
        tokio::spawn(connection);
        Sender::Http1(sender)
    })
}

impl Client {
    pub async fn connect(endpoint: &Endpoint) -> Result<Self> {
        let socket = tokio::net::TcpStream::connect(endpoint.address).await?;
        socket.set_nodelay(true)?;
        let sender = match &endpoint.tls {
            Some(tls) => handshake(endpoint.binding, tls.connect(endpoint.address.ip().into(), socket).await?).await?,
            None => handshake(endpoint.binding, socket).await?,
        };
        Ok(Self { endpoint: endpoint.clone(), sender, latency: Duration::ZERO, context: Default::default() })
    }

    pub async fn card(&mut self) -> Result<Value> {
        let request = self.request("", Method::GET, "/.well-known/agent-card.json", &IdRequest::default())?;
        Ok(serde_json::from_slice(&self.start(request).await?.collect().await?.to_bytes())?)
    }

    /// A blocking send; an empty `task_id` starts a new task.
    pub async fn send(&mut self, part: Part, task_id: &str) -> Result<Task> {
        let message = self.message(part, task_id);
        let request = self.request("SendMessage", Method::POST, "/message:send", &message)?;
        Ok(self.unary::<Event>(request).await?.task.ok_or("the answer is not a task")?)
    }

    pub async fn get(&mut self, id: &str) -> Result<Task> {
        self.unary(self.about_task("GetTask", Method::GET, id, "")?).await
    }

    pub async fn cancel(&mut self, id: &str) -> Result<Task> {
        self.unary(self.about_task("CancelTask", Method::POST, id, ":cancel")?).await
    }

    pub async fn list(&mut self, page_size: i32) -> Result<Page> {
        let path = format!("/tasks?pageSize={page_size}");
        self.unary(self.request("ListTasks", Method::GET, &path, &ListRequest { page_size })?).await
    }

    pub async fn stream(&mut self, text: String) -> Result<Events> {
        let message = self.message(Part::of_text(text), "");
        self.events(self.request("SendStreamingMessage", Method::POST, "/message:stream", &message)?).await
    }

    pub async fn subscribe(&mut self, id: &str) -> Result<Events> {
        self.events(self.about_task("SubscribeToTask", Method::POST, id, ":subscribe")?).await
    }

    fn message(&mut self, part: Part, task_id: &str) -> SendRequest {
        if self.endpoint.turns.is_some_and(|turns| self.context.1.is_multiple_of(turns)) {
            self.context.0 = message_id();
        }
        self.context.1 += 1;
        let (message_id, context_id, task_id) = (message_id(), self.context.0.clone(), task_id.into());
        SendRequest { message: Some(Message { message_id, context_id, task_id, role: ROLE_USER, parts: vec![part] }) }
    }

    fn about_task(&self, name: &str, verb: Method, id: &str, suffix: &str) -> Result<Outgoing> {
        self.request(name, verb, &format!("/tasks/{id}{suffix}"), &IdRequest { id: id.into() })
    }

    fn request(
        &self,
        name: &str,
        verb: Method,
        path: &str,
        params: &(impl prost::Message + Serialize),
    ) -> Result<Outgoing> {
        let Endpoint { binding, host, path: base, authorization, .. } = &self.endpoint;
        let mut body = Vec::with_capacity(params.encoded_len() * 4 / 3 + 192);
        let request = match binding {
            Binding::Rest if verb == Method::POST => {
                serde_json::to_writer(&mut body, params)?;
                Request::post(format!("{base}{path}"))
                    .header("host", host)
                    .header("content-type", "application/a2a+json")
            }
            Binding::Rest => Request::get(format!("{base}{path}")).header("host", host),
            Binding::JsonRpc => {
                for piece in [r#"{"jsonrpc":"2.0","id":1,"method":""#, name, r#"","params":"#] {
                    body.put_slice(piece.as_bytes());
                }
                serde_json::to_writer(&mut body, params)?;
                body.push(b'}');
                Request::post(base).header("host", host).header("content-type", "application/json")
            }
            Binding::Grpc => {
                body.put_u8(0);
                body.put_u32(params.encoded_len() as u32);
                params.encode(&mut body)?;
                Request::post(format!("http://{host}/lf.a2a.v1.A2AService/{name}"))
                    .header("content-type", "application/grpc")
                    .header("te", "trailers")
            }
        };
        let request = authorization.iter().fold(request, |request, value| request.header("authorization", value));
        Ok(request.header("a2a-version", "1.0").body(body.into())?)
    }

    async fn events(&mut self, mut request: Outgoing) -> Result<Events> {
        if self.endpoint.binding != Binding::Grpc {
            request.headers_mut().insert("accept", "text/event-stream".try_into()?);
        }
        Ok(Events::new(self.endpoint.binding, self.start(request).await?))
    }

    async fn start(&mut self, request: Outgoing) -> Result<Incoming> {
        let response = match &mut self.sender {
            Sender::Http1(sender) => {
                sender.ready().await?;
                sender.send_request(request).await?
            }
            Sender::Http2(sender) => {
                sender.ready().await?;
                sender.send_request(request).await?
            }
        };
        let (head, body) = response.into_parts();
        if head.headers.contains_key("grpc-status") {
            grpc_status(&head.headers)?;
        }
        if !head.status.is_success() {
            return Err(format!("HTTP {}: {}", head.status, excerpt(&body.collect().await?.to_bytes())).into());
        }
        Ok(body)
    }

    async fn unary<T: prost::Message + Default + DeserializeOwned>(&mut self, request: Outgoing) -> Result<T> {
        let sent = Instant::now();
        let body = self.start(request).await?.collect().await?;
        self.latency = sent.elapsed();
        if self.endpoint.binding == Binding::Grpc {
            grpc_status(body.trailers().ok_or("no gRPC trailers")?)?;
        }
        decode(self.endpoint.binding, &body.to_bytes())
    }
}
