use http::{Method, StatusCode, header};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;
use triwire_core::{
    BoxFuture, CallContext, Error, ErrorKind, Reply, Request, Result, Service, StreamResponse, from_json,
};
use triwire_http::client::{HttpClient, HttpReply, HttpRequest, Url, parse_url};
use triwire_http::{EVENT_STREAM, ErrorDetails, JSON, kind_for_status, write_json};

/// Calls an agent over JSON-RPC. [`ServiceExt`](triwire_core::ServiceExt) gives it a method for each operation.
#[derive(Clone, Debug)]
pub struct JsonRpcClient {
    url: Url,
    http: HttpClient,
}

#[derive(Serialize)]
struct Call<'a> {
    jsonrpc: &'static str,
    /// Each call has an HTTP exchange to itself, so ids need not differ.
    id: u8,
    method: &'static str,
    params: &'a Request,
}

#[derive(Deserialize)]
struct Envelope<T> {
    jsonrpc: Option<serde::de::IgnoredAny>,
    result: Option<T>,
    error: Option<Value>,
}

impl JsonRpcClient {
    /// A client of the JSON-RPC endpoint at this URL. It connects on first use.
    pub fn new(url: &str) -> Result<Self> {
        Ok(Self { url: parse_url(url)?, http: HttpClient::new() })
    }

    /// Uses this pool of connections, and its limits.
    #[must_use]
    pub fn with_http(mut self, http: HttpClient) -> Self {
        self.http = http;
        self
    }

    async fn exchange(&self, context: CallContext, request: Request) -> Result<Reply> {
        let operation = request.operation();
        let mut body = Vec::with_capacity(512);
        write_json(&mut body, &Call { jsonrpc: "2.0", id: 1, method: operation.name(), params: &request });
        let outgoing = HttpRequest::new(Method::POST, self.url.clone(), context.parameters)
            .with_header(header::ACCEPT, if operation.is_streaming() { EVENT_STREAM } else { JSON })
            .with_body(JSON, body);

        let mut reply = self.http.send(outgoing).await?;
        if operation.is_streaming() && reply.is_event_stream() {
            let parameters = reply.take_parameters();
            return Ok(Reply::new(reply.into_events(read_event), parameters));
        }
        let body = reply.read().await?;
        match serde_json::from_slice::<Envelope<&RawValue>>(&body) {
            Ok(Envelope { error: Some(error), .. }) if error.is_object() => Err(read_error(&error, reply.status())),
            Ok(Envelope { jsonrpc: Some(_), result, .. }) if reply.status().is_success() => {
                let response = operation.response_from_json(result.map_or("null", RawValue::get).as_bytes());
                Ok(Reply::new(response.map_err(|error| HttpReply::unreadable(&error))?, reply.take_parameters()))
            }
            _ => Err(reply.unexpected(&body)),
        }
    }
}

impl Service for JsonRpcClient {
    fn call(&self, context: CallContext, request: Request) -> BoxFuture<'_, Result<Reply>> {
        Box::pin(self.exchange(context, request))
    }
}

fn read_event(data: &[u8]) -> Result<StreamResponse> {
    match from_json::<Envelope<StreamResponse>>(data).map_err(|error| HttpReply::unreadable(&error))? {
        Envelope { error: Some(error), .. } => Err(read_error(&error, StatusCode::INTERNAL_SERVER_ERROR)),
        Envelope { result, .. } => Ok(result.unwrap_or_default()),
    }
}

fn read_error(error: &Value, status: StatusCode) -> Error {
    // Servers give -32000 whatever meaning they like.
    let by_code = ErrorKind::all().find(|kind| error["code"] == kind.jsonrpc_code() && error["code"] != -32000);
    let by_status = if status.is_success() { ErrorKind::Internal } else { kind_for_status(status) };
    let message = error["message"].as_str().map_or_else(|| error.to_string(), str::to_owned);
    ErrorDetails::read(&error["data"]).into_error(by_code.unwrap_or(by_status), message)
}
