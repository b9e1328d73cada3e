//! The checks that need no call of their own, for an exchange that somebody else makes.

use serde_json::Value;
use triwire_client::Wire;
use triwire_core::{
    Binding, Error, ErrorKind, Request, Response, StreamResponse, TaskState, TaskStatus, is_protocol_version,
};

use crate::order::Order;
use crate::report::{CheckResult, NotPassed, require};
use crate::{Check, Finding};

/// Watches one call and its reply, and finds the rules that they break.
///
/// Tell it each [`Wire`] step, and what a client made of them: a response, or events and their end, or an error. Each
/// method gives the rules that are newly broken, so an exchange has at most one finding for a check.
#[derive(Debug)]
pub struct Observer {
    binding: Binding,
    /// Whether the version is 1.0. Older ones get only the checks that they share with it.
    is_current: bool,
    is_blocking_send: bool,
    /// The id of a JSON-RPC request.
    id: Option<Value>,
    status: u16,
    /// Whether the agent has said that the call failed.
    reports_failure: bool,
    /// `None` for a resumed stream, which begins anywhere.
    order: Option<Order>,
    broken: Vec<Check>,
}

impl Observer {
    /// One for this request, which goes over this binding in this version of the protocol.
    pub fn new(binding: Binding, version: &str, request: &Request) -> Self {
        let is_blocking_send = matches!(request, Request::SendMessage(send)
            if !send.configuration.as_ref().is_some_and(|configuration| configuration.return_immediately));
        Self {
            binding,
            is_current: is_protocol_version(version),
            is_blocking_send,
            id: None,
            status: 0,
            reports_failure: false,
            order: Some(Order::default()),
            broken: Vec::new(),
        }
    }

    /// The finding for a call that a server of this binding cannot read, for this reason.
    pub fn unreadable_call(binding: Binding, reason: &str) -> Finding {
        Finding::new(Check::ReadableCall, Some(binding), Err(NotPassed::Failed(reason.into())))
    }

    /// Checks a step of the traffic.
    pub fn wire(&mut self, step: &Wire) -> Vec<Finding> {
        match step {
            Wire::Request { headers, body, .. } => {
                if self.binding == Binding::JsonRpc {
                    self.id = serde_json::from_str::<Value>(body).ok().and_then(|call| call.get("id").cloned());
                }
                let is_resumed = headers.iter().any(|(name, _)| name == "last-event-id");
                self.order = (!is_resumed).then(Order::default);
            }
            Wire::Reply { status, headers, .. } => {
                self.status = *status;
                self.reports_failure = !(200..300).contains(status) || has_grpc_failure(headers);
            }
            Wire::Trailers { headers, .. } => self.reports_failure |= has_grpc_failure(headers),
            Wire::Body { text, .. } if self.binding != Binding::Grpc && !self.reports_failure => {
                let data = text.strip_prefix("data:");
                if let Ok(json) = serde_json::from_str(data.unwrap_or(text)) {
                    return self.document(&json, data.is_some());
                }
            }
            _ => {}
        }
        Vec::new()
    }

    fn document(&mut self, json: &Value, is_event: bool) -> Vec<Finding> {
        let is_error = json.get("error").is_some_and(|error| !error.is_null());
        self.reports_failure = is_error;
        let mut outcomes = Vec::new();
        // A server that could not read the request does not know its id.
        if let Some(id) = self.id.as_ref().filter(|_| !(is_error && json["id"].is_null())) {
            outcomes.push((Check::Envelope, crate::json::envelope(json, id)));
        }
        if self.binding == Binding::Rest && !is_event {
            let detail = format!("the status is {}, and the body is an error: {}", self.status, json["error"]);
            outcomes.push((Check::ErrorStatus, require(!is_error, detail)));
        }
        if self.is_current && !is_error {
            outcomes.push((Check::ReplyJson, crate::json::check(json)));
        }
        self.findings(outcomes)
    }

    /// Checks a response that is not a stream.
    pub fn response(&mut self, response: &Response) -> Vec<Finding> {
        let tasks = match response {
            Response::Sent(sent) => sent.task().into_iter().collect(),
            Response::Task(task) => vec![task],
            Response::Tasks(page) => page.tasks.iter().collect(),
            _ => Vec::new(),
        };
        if tasks.iter().any(|task| has_unknown_state(task.status.as_ref())) {
            return self.unknown_state();
        }
        let Response::Sent(sent) = response else { return Vec::new() };
        let mut outcomes = vec![(Check::Send, crate::calls::is_complete(sent))];
        if let Some(state) = sent.state().filter(|_| self.is_blocking_send && self.is_current) {
            outcomes.push((Check::Blocking, require(state.is_settled(), format!("it is {state}"))));
        }
        self.findings(outcomes)
    }

    /// Checks the next event of a stream.
    pub fn event(&mut self, event: &StreamResponse) -> Vec<Finding> {
        if !self.is_current || has_unknown_state(event.status()) {
            self.order = None;
        }
        if has_unknown_state(event.status()) {
            return self.unknown_state();
        }
        let outcome = self.order.as_mut().map(|order| (Check::StreamOrder, order.next(event)));
        self.findings(outcome)
    }

    /// Checks that the agent may end its stream here. A stream that the caller left, or that broke, has no such end.
    pub fn end_of_stream(&mut self) -> Vec<Finding> {
        let outcome = self.order.as_ref().map(|order| (Check::StreamOrder, order.end()));
        self.findings(outcome)
    }

    /// Checks the error that the call or its stream ended in.
    pub fn error(&mut self, error: &Error) -> Vec<Finding> {
        // The client gives this kind for a reply that it cannot read, but an agent may report it too.
        if error.kind() != ErrorKind::InvalidAgentResponse || self.reports_failure {
            return Vec::new();
        }
        self.findings([(Check::ReadableReply, Err(NotPassed::Failed(error.to_string())))])
    }

    fn unknown_state(&mut self) -> Vec<Finding> {
        self.findings([(Check::KnownState, Err(NotPassed::Failed("it is missing or unknown".into())))])
    }

    fn findings(&mut self, outcomes: impl IntoIterator<Item = (Check, CheckResult)>) -> Vec<Finding> {
        let mut findings = Vec::new();
        for (check, outcome) in outcomes {
            if outcome.is_err() && !self.broken.contains(&check) {
                self.broken.push(check);
                findings.push(Finding::new(check, Some(self.binding), outcome));
            }
        }
        findings
    }
}

/// A number that names no state reads as unspecified.
fn has_unknown_state(status: Option<&TaskStatus>) -> bool {
    status.is_some_and(|status| status.state() == TaskState::Unspecified)
}

fn has_grpc_failure(headers: &[(String, String)]) -> bool {
    headers.iter().any(|(name, value)| name == "grpc-status" && value != "0")
}
