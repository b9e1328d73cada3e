//! What `--debug` shows. It is an interceptor, so it never sees the credentials that are added below it.

use std::time::Instant;

use serde::Serialize;
use serde_json::{Value, json};
use triwire::{Call, CallContext, Client, Error, Event, Interceptor, Reply, Request, Response, Result};

use crate::output::escape;

pub(super) struct Debugging;

impl Debugging {
    pub(super) fn chose(client: &Client) {
        client.interface().iter().for_each(|interface| show("interface", interface));
    }
}

impl Interceptor for Debugging {
    async fn before(&self, context: &mut CallContext, request: &mut Request) -> Result<Option<Response>> {
        context.locals.insert(Instant::now());
        show(&format!("> {} {:?}", request.operation().name(), context.parameters), request);
        Ok(None)
    }

    async fn after(&self, call: &Call, result: &mut Result<Reply>) {
        match result {
            Ok(Reply { response: Response::Stream(_), .. }) => show(&answered(call), &"a stream"),
            Ok(reply) => show(&answered(call), &reply.response),
            Err(error) => show_error(call, error),
        }
    }

    fn event(&self, call: &Call, event: &mut Result<Event>) {
        match event {
            Ok(event) => show(&answered(call), &event.response),
            Err(error) => show_error(call, error),
        }
    }
}

fn answered(call: &Call) -> String {
    let elapsed = call.context.locals.get().map(Instant::elapsed).unwrap_or_default();
    format!("< {} after {elapsed:.1?}", call.operation.name())
}

fn show_error(call: &Call, error: &Error) {
    show(&answered(call), &json!({ "error": error.kind().name(), "message": error.message() }));
}

fn show(label: &str, value: &impl Serialize) {
    let mut json = json!(value);
    redact(&mut json);
    eprintln!("debug: {label} {}", escape::json(&json.to_string()));
}

/// A webhook's secrets are the only ones that the protocol's messages carry.
fn redact(json: &mut Value) {
    match json {
        Value::Array(list) => list.iter_mut().for_each(redact),
        Value::Object(fields) => fields.iter_mut().for_each(|(name, value)| match name.as_str() {
            "token" | "credentials" => *value = "(secret)".into(),
            _ => redact(value),
        }),
        _ => {}
    }
}
