//! Asking the model for one completion, and trying again where that is safe.

use std::fmt;
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use http::{Method, StatusCode};
use http_body_util::{BodyExt, Limited};
use serde_json::Value;
use sse_stream::{Sse, SseStream};
use tokio::time::{sleep, timeout};
use triwire_core::{Limits, Result, ServiceParameters};
use triwire_http::client::{HttpClient, HttpReply, HttpRequest, Url, parse_url};
use triwire_http::{JSON, retry_after};
use triwire_server::{AgentError, Turn};

use super::completion::Completion;
use crate::text::Output;

const RETRIES: usize = 3;
const LONGEST_WAIT: Duration = Duration::from_secs(60);
/// A model on a small machine reads a long prompt for minutes before its first token.
const LONGEST_SILENCE: Duration = Duration::from_secs(600);
const STREAM_BYTES: usize = 64 << 20;

#[derive(Clone)]
pub(super) struct Model {
    pub(super) parameters: ServiceParameters,
    http: HttpClient,
    url: Url,
}

enum Fault {
    /// Another try may do better: what the caller is told, and how long the server asked us to wait.
    Passing(String, Option<Duration>),
    Lasting(AgentError),
}

impl From<AgentError> for Fault {
    fn from(error: AgentError) -> Self {
        Self::Lasting(error)
    }
}

impl Fault {
    /// The server's own words can quote a key or a prompt, so they go only to the log.
    fn passing(what: &str, detail: impl fmt::Display) -> Self {
        tracing::warn!(detail = ?detail.to_string(), "{what}");
        Self::Passing(what.into(), None)
    }
}

impl Model {
    pub(super) fn new(base_url: &str) -> Result<Self> {
        let mut url = parse_url(base_url)?;
        let base = url.path().trim_end_matches('/').trim_end_matches("/chat/completions");
        url.set_path(&format!("{base}/chat/completions"));
        let mut limits = Limits::default();
        // Only an error is read whole.
        limits.reply_bytes = 1 << 20;
        Ok(Self { parameters: ServiceParameters::default(), http: HttpClient::new().with_limits(limits), url })
    }

    pub(super) async fn complete(
        &self,
        body: &Value,
        turn: &Turn,
        answer: &mut Output,
    ) -> Result<Completion, AgentError> {
        let backoff = ExponentialBuilder::new().with_min_delay(Duration::from_millis(500)).with_max_times(RETRIES);
        let mut pauses = backoff.with_jitter().build();
        let written = answer.written;
        loop {
            let (what, asked) = match self.attempt(body, answer).await {
                Ok(completion) => return Ok(completion),
                Err(Fault::Lasting(error)) => return Err(error),
                Err(Fault::Passing(what, asked)) => (what, asked),
            };
            // The API cannot go on where a stream stopped, and a new answer would not fit the words already shown.
            let pause = pauses.next().filter(|_| answer.written == written).map(|own| asked.unwrap_or(own));
            let Some(pause) = pause.filter(|pause| *pause <= LONGEST_WAIT) else {
                let advice = asked.map(|wait| format!(" Try again in {} s.", wait.as_secs())).unwrap_or_default();
                return Err(AgentError::public(format!("{what}.{advice}")));
            };
            turn.progress(format!("{what}; trying again in {:.1} s", pause.as_secs_f64())).await?;
            sleep(pause).await;
        }
    }

    async fn attempt(&self, body: &Value, answer: &mut Output) -> Result<Completion, Fault> {
        let request = HttpRequest::new(Method::POST, self.url.clone(), self.parameters.clone());
        let reply = in_time(self.http.send(request.with_body(JSON, body.to_string().into()))).await?;
        let reply = reply.map_err(|error| Fault::passing("The model cannot be reached", error))?;
        if !reply.is_event_stream() {
            return Err(in_time(refusal(reply)).await?);
        }

        const CUT: &str = "The model's answer broke off";
        let mut events = events(reply);
        let mut completion = Completion::default();
        while completion.finish_reason.is_none() {
            let event = in_time(events.next()).await?.ok_or_else(|| Fault::passing(CUT, "the stream ended"))?;
            let chunk: Value = match event.map_err(|error| Fault::passing(CUT, error))?.data.as_deref().map(str::trim) {
                None | Some("") => continue,
                Some("[DONE]") => break,
                Some(data) => serde_json::from_str(data).map_err(|error| Fault::passing(CUT, error))?,
            };
            if !chunk["error"].is_null() {
                return Err(Fault::passing(CUT, &chunk["error"]));
            }
            let follows_a_tool = completion.text.is_empty() && answer.written > 0;
            let text = completion.add(&chunk["choices"][0])?;
            answer.write(if follows_a_tool && !text.is_empty() { format!("\n\n{text}") } else { text.into() }).await?;
        }
        Ok(completion)
    }
}

/// The address may hold a key.
impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Model").field("host", &self.url.host_str()).finish_non_exhaustive()
    }
}

fn events(reply: HttpReply) -> BoxStream<'static, Result<Sse, sse_stream::Error>> {
    SseStream::new(Limited::new(reply.into_body(), STREAM_BYTES).map_err(std::io::Error::other)).boxed()
}

async fn in_time<T>(work: impl Future<Output = T>) -> Result<T, AgentError> {
    let silent = |_| AgentError::public(format!("The model was silent for the limit of {LONGEST_SILENCE:?}."));
    timeout(LONGEST_SILENCE, work).await.map_err(silent)
}

async fn refusal(mut reply: HttpReply) -> Fault {
    let (status, body) = (reply.status(), reply.read().await.unwrap_or_default());
    tracing::warn!("{}", reply.unexpected(&body));
    let what =
        format!("The model's server answered {status}{}", if status.is_success() { ", not a stream" } else { "" });
    // An account without credit gets 429 too, and waiting does not mend that.
    let is_unpaid =
        serde_json::from_slice(&body).is_ok_and(|body: Value| body["error"]["code"] == "insufficient_quota");
    let is_busy = matches!(status, StatusCode::REQUEST_TIMEOUT | StatusCode::CONFLICT | StatusCode::TOO_MANY_REQUESTS);
    if (is_busy || status.is_server_error()) && !is_unpaid {
        Fault::Passing(what, retry_after(reply.headers()))
    } else {
        AgentError::public(format!("{what}.")).into()
    }
}
