//! Asking the model for one completion, and trying again where that is safe.

use std::fmt;
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use http::Method;
use http_body_util::{BodyExt, Limited};
use serde_json::Value;
use sse_stream::{Sse, SseStream};
use tokio::time::{sleep, timeout};
use triwire_core::{Limits, Result, ServiceParameters};
use triwire_http::JSON;
use triwire_http::client::{HttpClient, HttpReply, HttpRequest, Url, parse_url};
use triwire_server::{AgentError, Turn};

use super::answer::Answer;
use super::completion::Completion;
use super::finish::Finish;
use super::refusal::{Cause, Refusal};
use super::workaround::STREAM_OPTIONS;

const RETRIES: usize = 3;
const LONGEST_WAIT: Duration = Duration::from_secs(60);
/// The count of tokens follows the last chunk, from the servers that send it.
const USAGE_WAIT: Duration = Duration::from_secs(1);
/// A model on a small machine reads a long prompt for minutes before its first token.
const LONGEST_SILENCE: Duration = Duration::from_secs(600);
const STREAM_BYTES: usize = 64 << 20;
const BROKE_OFF: &str = "The model's answer broke off";

#[derive(Clone)]
pub(super) struct Model {
    pub(super) parameters: ServiceParameters,
    http: HttpClient,
    url: Url,
}

enum AttemptError {
    /// Another try may do better: what the caller is told, and how long the server asked us to wait.
    Transient(String, Option<Duration>),
    /// The server will not take this request, and might take another.
    Refused(Refusal),
    Fatal(AgentError),
}

impl From<AgentError> for AttemptError {
    fn from(error: AgentError) -> Self {
        Self::Fatal(error)
    }
}

impl AttemptError {
    /// Logs the detail and keeps it from the caller, since a server's message can quote a key or a prompt.
    fn transient(what: &str, detail: impl fmt::Display) -> Self {
        tracing::warn!(detail = ?detail.to_string(), "{what}");
        Self::Transient(what.into(), None)
    }
}

impl Model {
    pub(super) fn new(base_url: &str) -> Result<Self> {
        let mut url = parse_url(base_url)?;
        let base = url.path().trim_end_matches('/').trim_end_matches("/chat/completions");
        url.set_path(&format!("{base}/chat/completions"));
        let mut limits = Limits::default();
        // For what is read whole: an error, or the answer of a server that does not stream.
        limits.reply_bytes = 1 << 20;
        Ok(Self { parameters: ServiceParameters::default(), http: HttpClient::new().with_limits(limits), url })
    }

    /// Gives the completion, or a refusal that came before any of its text.
    pub(super) async fn complete(
        &self,
        body: &Value,
        turn: &Turn,
        answer: &mut Answer,
    ) -> Result<Result<Completion, Refusal>, AgentError> {
        let backoff = ExponentialBuilder::new().with_min_delay(Duration::from_millis(500)).with_max_times(RETRIES);
        let mut pauses = backoff.with_jitter().build();
        let written = answer.written;
        loop {
            let (what, retry_after) = match self.attempt(body, answer).await {
                Ok(completion) => return Ok(Ok(completion)),
                Err(AttemptError::Refused(refusal)) => return Ok(Err(refusal)),
                Err(AttemptError::Fatal(error)) => return Err(error),
                Err(AttemptError::Transient(what, retry_after)) => (what, retry_after),
            };
            // No retry once text was shown: the API cannot resume a stream, and a new answer would not continue it.
            let pause = if answer.written == written {
                pauses.next().map(|backoff| retry_after.unwrap_or(backoff))
            } else {
                None
            };
            let Some(pause) = pause.filter(|pause| *pause <= LONGEST_WAIT) else {
                let advice = retry_after.map(|wait| format!(" Try again in {} s.", wait.as_secs())).unwrap_or_default();
                return Err(AgentError::public(format!("{what}.{advice}")));
            };
            turn.progress(format!("{what}; trying again in {:.1} s", pause.as_secs_f64())).await?;
            sleep(pause).await;
        }
    }

    async fn attempt(&self, body: &Value, answer: &mut Answer) -> Result<Completion, AttemptError> {
        let request = HttpRequest::new(Method::POST, self.url.clone(), self.parameters.clone());
        let reply = with_silence_timeout(self.http.send(request.with_body(JSON, body.to_string().into()))).await?;
        let reply = reply.map_err(|error| AttemptError::transient("The model cannot be reached", error))?;
        let wants_usage = body.get(STREAM_OPTIONS).is_some();
        if reply.is_event_stream() {
            read_stream(reply, wants_usage, answer).await
        } else {
            read_whole(reply, answer).await
        }
    }
}

/// Shows only the host, since the URL may hold a key.
impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Model").field("host", &self.url.host_str()).finish_non_exhaustive()
    }
}

fn events(reply: HttpReply) -> BoxStream<'static, Result<Sse, sse_stream::Error>> {
    SseStream::new(Limited::new(reply.into_body(), STREAM_BYTES).map_err(std::io::Error::other)).boxed()
}

async fn with_silence_timeout<T>(work: impl Future<Output = T>) -> Result<T, AgentError> {
    let silent = |_| AgentError::public(format!("The model was silent for the limit of {LONGEST_SILENCE:?}."));
    timeout(LONGEST_SILENCE, work).await.map_err(silent)
}

async fn read_stream(reply: HttpReply, wants_usage: bool, answer: &mut Answer) -> Result<Completion, AttemptError> {
    let mut events = events(reply);
    let mut completion = Completion::default();
    while completion.finish.is_none() {
        let event = with_silence_timeout(events.next())
            .await?
            .ok_or_else(|| AttemptError::transient(BROKE_OFF, "the stream ended"))?;
        let chunk: Value =
            match event.map_err(|error| AttemptError::transient(BROKE_OFF, error))?.data.as_deref().map(str::trim) {
                None | Some("") => continue,
                Some("[DONE]") => break,
                Some(data) => serde_json::from_str(data).map_err(|error| AttemptError::transient(BROKE_OFF, error))?,
            };
        if let Some(error) = error_in(&chunk) {
            let refusal = Refusal::in_stream(error);
            return match refusal.cause() {
                Cause::Filtered => refused(refusal),
                Cause::TooLong | Cause::Invalid if completion.text.is_empty() => refused(refusal),
                _ => {
                    refusal.log(BROKE_OFF);
                    Err(AttemptError::Transient(BROKE_OFF.into(), refusal.wait))
                }
            };
        }
        let choice = &chunk["choices"][0];
        completion.read_usage(&chunk);
        apply_delta(&mut completion, &choice["delta"], &choice["finish_reason"], answer).await?;
    }
    // The count comes in a chunk of its own after the last. The answer is whole, so nothing here may fail it.
    while wants_usage
        && completion.finish.is_some()
        && completion.tokens == 0
        && let Ok(Some(Ok(event))) = timeout(USAGE_WAIT, events.next()).await
        && let Some(Ok(chunk)) = event.data.as_deref().map(serde_json::from_str)
    {
        completion.read_usage(&chunk);
    }
    Ok(completion)
}

/// Reads an error, or the answer of a server that ignores `stream`.
async fn read_whole(mut reply: HttpReply, answer: &mut Answer) -> Result<Completion, AttemptError> {
    let body = match with_silence_timeout(reply.read()).await? {
        Err(error) if reply.status().is_success() => return Err(AttemptError::transient(BROKE_OFF, error)),
        body => body.unwrap_or_default(),
    };
    let json: Value = serde_json::from_slice(&body).unwrap_or_default();
    let choice = &json["choices"][0];
    if reply.status().is_success() && choice.is_object() && error_in(&json).is_none() {
        let mut completion = Completion::default();
        completion.read_usage(&json);
        apply_delta(&mut completion, &choice["message"], &choice["finish_reason"], answer).await?;
        return Ok(completion);
    }
    if reply.status().is_redirection() {
        tracing::warn!("{}", reply.unexpected(&body));
    }
    refused(Refusal::new(reply.status(), reply.headers(), &body))
}

fn error_in(chunk: &Value) -> Option<&Value> {
    let whole = (chunk["object"] == "error").then_some(chunk);
    [&chunk["error"], &chunk["choices"][0]["error"]].into_iter().find(|error| !error.is_null()).or(whole)
}

/// Adds a delta to the completion, and streams its text to the caller.
async fn apply_delta(
    completion: &mut Completion,
    delta: &Value,
    reason: &Value,
    answer: &mut Answer,
) -> Result<(), AttemptError> {
    let follows_a_tool = completion.text.is_empty() && answer.written > 0;
    let text = completion.add(delta)?;
    answer.write(if follows_a_tool && !text.is_empty() { format!("\n\n{text}") } else { text.into() }).await?;
    if let Some(reason) = reason.as_str().filter(|reason| !reason.is_empty()) {
        let early = || {
            AttemptError::transient(
                &format!("The model stopped early ({:.64})", reason.escape_debug().to_string()),
                reason,
            )
        };
        completion.finish = Some(Finish::read(reason).ok_or_else(early)?);
    }
    Ok(())
}

fn refused(refusal: Refusal) -> Result<Completion, AttemptError> {
    match refusal.cause() {
        Cause::Busy => {
            refusal.log(&refusal.summary());
            Err(AttemptError::Transient(refusal.summary(), refusal.wait))
        }
        Cause::Filtered => {
            refusal.log("The model's content filter stopped a request");
            let mut completion = Completion::default();
            completion.finish = Some(Finish::Filtered);
            Ok(completion)
        }
        Cause::TooLong | Cause::Invalid | Cause::Other => Err(AttemptError::Refused(refusal)),
    }
}
