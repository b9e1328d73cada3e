//! A webhook that records what it gets, and answers as it is told.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Instant;

use axum::response::{IntoResponse, Response};
use http::{HeaderMap, StatusCode, Uri};
use parking_lot::Mutex;
use tokio_util::task::AbortOnDropHandle;
use triwire::{StreamResponse, TaskPushNotificationConfig, TaskState};

use crate::{Gate, eventually};

/// How a [`Webhook`] answers one request.
#[derive(Clone, Debug)]
pub enum Answer {
    /// With this status.
    Status(u16),
    /// With this status and one header.
    Header(u16, &'static str, String),
    /// With 200, once the gate opens.
    After(Gate),
    /// Not at all.
    Never,
}

/// One request that a [`Webhook`] got.
#[derive(Clone, Debug)]
pub struct Notification {
    /// Its path and query.
    pub uri: Uri,
    /// Its headers.
    pub headers: HeaderMap,
    /// Its body.
    pub body: String,
    /// When it came.
    pub time: Instant,
}

impl Notification {
    /// The event in its body.
    pub fn event(&self) -> StreamResponse {
        triwire::from_json(self.body.as_bytes()).unwrap()
    }
}

/// A webhook on loopback, which listens until it is dropped.
#[derive(Debug)]
pub struct Webhook {
    /// Where it listens.
    pub address: SocketAddr,
    received: Arc<Mutex<Vec<Notification>>>,
    _serving: AbortOnDropHandle<()>,
}

impl Webhook {
    /// One that answers 200.
    pub async fn start() -> Self {
        Self::scripted([]).await
    }

    /// One that gives these answers, and then 200.
    pub async fn scripted(answers: impl Into<Vec<Answer>>) -> Self {
        let answers = answers.into();
        Self::answering(move |index| answers.get(index).cloned().unwrap_or(Answer::Status(200))).await
    }

    /// One whose answer depends on how many requests came before.
    pub async fn answering(answer: impl Fn(usize) -> Answer + Clone + Send + Sync + 'static) -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (address, received) = (listener.local_addr().unwrap(), Arc::<Mutex<Vec<_>>>::default());
        let record = received.clone();
        let app = axum::Router::new().fallback(move |uri: Uri, headers: HeaderMap, body: String| {
            let mut record = record.lock();
            record.push(Notification { uri, headers, body, time: Instant::now() });
            answer(record.len() - 1).give()
        });
        let serving = tokio::spawn(async { axum::serve(listener, app).await.unwrap() });
        Self { address, received, _serving: AbortOnDropHandle::new(serving) }
    }

    /// Its URL.
    pub fn url(&self) -> String {
        format!("http://{}/hook", self.address)
    }

    /// The webhook to give an agent.
    pub fn config(&self) -> TaskPushNotificationConfig {
        TaskPushNotificationConfig::new(self.url())
    }

    /// Every request so far, whatever the answer was.
    pub fn received(&self) -> Vec<Notification> {
        self.received.lock().clone()
    }

    /// Waits until it has got at least this many requests.
    pub async fn at_least(&self, count: usize) -> Vec<Notification> {
        eventually("the webhook is called", async || Some(self.received()).filter(|all| all.len() >= count)).await
    }

    /// Waits until it has heard of this state, and gives every event.
    pub async fn events_until(&self, state: TaskState) -> Vec<StreamResponse> {
        let heard = async || {
            let events: Vec<_> = self.received().iter().map(Notification::event).collect();
            events.iter().any(|event| event.state() == Some(state)).then_some(events)
        };
        eventually(&format!("the webhook hears of {state}"), heard).await
    }
}

impl Answer {
    async fn give(self) -> Response {
        let status = |code| StatusCode::from_u16(code).unwrap();
        match self {
            Self::Status(code) => status(code).into_response(),
            Self::Header(code, name, value) => (status(code), [(name, value)]).into_response(),
            Self::After(gate) => {
                gate.cancelled().await;
                StatusCode::OK.into_response()
            }
            Self::Never => std::future::pending().await,
        }
    }
}
