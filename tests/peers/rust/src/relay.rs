//! The HTTP side of a relay.

use std::convert::Infallible;

use axum::extract::Query;
use axum::http::HeaderMap;
use axum::response::sse::{Event, Sse};
use axum::response::{IntoResponse, Json};
use futures::stream::{BoxStream, StreamExt};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

#[derive(Deserialize)]
pub struct Target {
    pub agent: String,
    pub binding: String,
    pub token: Option<String>,
}

#[derive(Deserialize)]
pub struct Call {
    pub method: String,
    params: Value,
}

impl Call {
    pub fn params<T: DeserializeOwned>(&self) -> serde_json::Result<T> {
        T::deserialize(&self.params)
    }

    pub fn field(&self, name: &str) -> &str {
        self.params[name].as_str().unwrap_or_default()
    }
}

pub enum Outcome {
    One(Value),
    Events(BoxStream<'static, anyhow::Result<Value>>),
}

pub fn one(result: impl Serialize) -> Outcome {
    Outcome::One(json!(result))
}

pub async fn serve<F: Future<Output = anyhow::Result<Outcome>> + Send + 'static>(
    call: fn(Target, Call) -> F,
    code_of: fn(&anyhow::Error) -> Option<i32>,
) -> anyhow::Result<()> {
    let envelope = move |result: anyhow::Result<Value>| match result {
        Ok(result) => json!({ "jsonrpc": "2.0", "id": 1, "result": result }),
        Err(error) => {
            let error = json!({ "code": code_of(&error).unwrap_or(-32000), "message": format!("{error:#}") });
            json!({ "jsonrpc": "2.0", "id": 1, "error": error })
        }
    };
    let answer = async move |Query(target): Query<Target>, headers: HeaderMap, Json(body)| {
        let token = headers.get("authorization").and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
        match call(Target { token: token.map(String::from), ..target }, body).await {
            Ok(Outcome::Events(events)) => {
                let frame = move |event| Ok::<_, Infallible>(Event::default().data(envelope(event).to_string()));
                Sse::new(events.map(frame)).into_response()
            }
            Ok(Outcome::One(result)) => Json(envelope(Ok(result))).into_response(),
            Err(error) => Json(envelope(Err(error))).into_response(),
        }
    };
    let listener = crate::listen("--port").await?;
    println!("http://{}", listener.local_addr()?);
    Ok(axum::serve(listener, axum::Router::new().route("/", axum::routing::post(answer))).await?)
}
