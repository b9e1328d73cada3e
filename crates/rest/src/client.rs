use std::fmt::Write;

use http::{Method, StatusCode, header};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;
use triwire_core::{
    BoxFuture, CallContext, Error, ErrorKind, Operation, Reply, Request, Result, Service, StreamResponse, from_json,
};
use triwire_http::client::{HttpClient, HttpReply, HttpRequest, Url, parse_url};
use triwire_http::{EVENT_STREAM, ErrorDetails, JSON, kind_for_status, write_json};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// Calls an agent over HTTP+JSON. [`ServiceExt`](triwire_core::ServiceExt) gives it a method for each operation.
#[derive(Clone, Debug)]
pub struct RestClient {
    base: Url,
    http: HttpClient,
}

impl RestClient {
    /// A client of the routes under this URL. It connects on first use.
    pub fn new(url: &str) -> Result<Self> {
        Ok(Self { base: parse_url(url)?, http: HttpClient::new() })
    }

    /// Uses this pool of connections, and its limits.
    #[must_use]
    pub fn with_http(mut self, http: HttpClient) -> Self {
        self.http = http;
        self
    }

    async fn exchange(&self, context: CallContext, request: Request) -> Result<Reply> {
        let operation = request.operation();
        let outgoing = self.outgoing(context, request)?;
        let accept = if operation.is_streaming() { EVENT_STREAM } else { JSON };
        let mut reply = self.http.send(outgoing.with_header(header::ACCEPT, accept)).await?;
        if operation.is_streaming() && reply.is_event_stream() {
            let parameters = reply.take_parameters();
            return Ok(Reply::new(reply.into_events(read_event), parameters));
        }
        let body = reply.read().await?;
        if !reply.status().is_success() {
            return Err(read_error(&body, reply.status()).unwrap_or_else(|| reply.unexpected(&body)));
        }
        match operation.response_from_json(&body) {
            Ok(response) => Ok(Reply::new(response, reply.take_parameters())),
            Err(error) if error.field().is_some() => Err(HttpReply::unreadable(&error)),
            Err(_) => Err(reply.unexpected(&body)),
        }
    }

    fn outgoing(&self, context: CallContext, mut request: Request) -> Result<HttpRequest> {
        let (method, path) = self.take_path(&mut request)?;
        let mut url = self.base.clone();
        url.set_path(&path);
        if method == Method::POST {
            let mut body = Vec::with_capacity(512);
            write_json(&mut body, &request);
            // Every server takes this type, and not all take `application/a2a+json`.
            return Ok(HttpRequest::new(method, url, context.parameters).with_body(JSON, body));
        }
        let mut fields = serde_json::to_value(&request).unwrap_or_default();
        for (name, value) in fields.as_object_mut().into_iter().flatten().filter(|(_, value)| **value != "") {
            url.query_pairs_mut().append_pair(name, &value.as_str().map_or_else(|| value.to_string(), str::to_owned));
        }
        Ok(HttpRequest::new(method, url, context.parameters))
    }

    /// The method and path of a request. What goes into the path is taken out of a request that has no body.
    fn take_path(&self, request: &mut Request) -> Result<(Method, String)> {
        let (method, collection, task_field, suffix) = match request.operation() {
            Operation::SendMessage => (Method::POST, "/message:send", "", ""),
            Operation::SendStreamingMessage => (Method::POST, "/message:stream", "", ""),
            Operation::GetTask => (Method::GET, "/tasks", "id", ""),
            Operation::ListTasks => (Method::GET, "/tasks", "", ""),
            Operation::CancelTask => (Method::POST, "/tasks", "id", ":cancel"),
            Operation::SubscribeToTask => (Method::POST, "/tasks", "id", ":subscribe"),
            Operation::CreateTaskPushNotificationConfig => (Method::POST, "/tasks", "taskId", WEBHOOKS),
            Operation::GetTaskPushNotificationConfig | Operation::ListTaskPushNotificationConfigs => {
                (Method::GET, "/tasks", "taskId", WEBHOOKS)
            }
            Operation::DeleteTaskPushNotificationConfig => (Method::DELETE, "/tasks", "taskId", WEBHOOKS),
            Operation::GetExtendedAgentCard => (Method::GET, "/extendedAgentCard", "", ""),
            other => return Err(Error::new(ErrorKind::MethodNotFound, format!("REST has no {}", other.name()))),
        };
        let mut path = self.base.path().trim_end_matches('/').to_owned();
        if !request.tenant().is_empty() {
            push_segment(&mut path, "tenant", request.tenant())?;
            request.set_tenant("");
        }
        let (task, webhook) = crate::path::fields(request);
        for (before, name, id) in [(collection, task_field, task), (suffix, "id", webhook)] {
            path.push_str(before);
            if let Some(id) = id {
                push_segment(&mut path, name, id)?;
                if method != Method::POST {
                    id.clear();
                }
            }
        }
        Ok((method, path))
    }
}

const WEBHOOKS: &str = "/pushNotificationConfigs";

impl Service for RestClient {
    fn call(&self, context: CallContext, request: Request) -> BoxFuture<'_, Result<Reply>> {
        Box::pin(self.exchange(context, request))
    }
}

fn push_segment(path: &mut String, field: &str, value: &str) -> Result<()> {
    // Each of these would name another resource, however it was escaped.
    match value {
        "" => Err(Error::required(field)),
        "." | ".." => Err(Error::invalid(field, "cannot be part of a path")),
        _ => {
            let _infallible = write!(path, "/{}", utf8_percent_encode(value, RESERVED));
            Ok(())
        }
    }
}

fn read_event(data: &[u8]) -> Result<StreamResponse> {
    let event: StreamResponse = from_json(data).map_err(|error| HttpReply::unreadable(&error))?;
    match event.payload {
        Some(_) => Ok(event),
        None => read_error(data, StatusCode::INTERNAL_SERVER_ERROR).map_or(Ok(event), Err),
    }
}

fn read_error(body: &[u8], status: StatusCode) -> Option<Error> {
    let body: Value = from_json(body).ok()?;
    let error = body.get("error")?;
    let status =
        error["code"].as_u64().and_then(|code| StatusCode::from_u16(code.try_into().ok()?).ok()).unwrap_or(status);
    let kind = if status == StatusCode::NOT_FOUND { ErrorKind::TaskNotFound } else { kind_for_status(status) };
    Some(ErrorDetails::read(&error["details"]).into_error(kind, error["message"].as_str().or(error.as_str())?))
}
