//! The movie agent, between a scripted model and a server that replies in TMDB's shapes.

use std::collections::HashMap;

use axum::extract::{Path, Query};
use axum::http::{HeaderMap, StatusCode};
use axum::response::IntoResponse;
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::Value;
use tokio::process::Command;
use triwire::prelude::*;

use crate::program::Serving;

async fn tmdb(
    Path(kind): Path<String>,
    Query(query): Query<HashMap<String, String>>,
    headers: HeaderMap,
) -> impl IntoResponse {
    if headers["authorization"] != "Bearer tmdb-token" {
        return (
            StatusCode::UNAUTHORIZED,
            Json(json!({ "success": false, "status_code": 7, "status_message": "Invalid API key" })),
        );
    }
    let dune = |date: &str| json!({ "id": 1, "title": "Dune", "release_date": date, "overview": "Sand." });
    let series = json!({ "id": 2, "media_type": "tv", "name": "Twin Peaks", "first_air_date": "1990-04-08" });
    let results = match (kind.as_str(), query["query"].as_str()) {
        ("movie", "Dune & co") => json!([dune("2021-09-15"), dune("1984-12-14")]),
        ("person", "Lynch") => json!([{ "id": 3, "name": "David Lynch", "known_for": [dune("1984-12-14"), series] }]),
        _ => json!([]),
    };
    (StatusCode::OK, Json(json!({ "page": 1, "results": results, "total_pages": 1, "total_results": 2 })))
}

/// Picks its move by the last message, as a model that follows the prompt would.
async fn model(Json(request): Json<Value>) -> impl IntoResponse {
    let messages = request["messages"].as_array().unwrap();
    let last = messages.last().unwrap()["content"].as_str().unwrap();
    let call = |name: &str, arguments: Value| {
        let function = json!({ "name": name, "arguments": arguments.to_string() });
        json!({ "tool_calls": [{ "index": 0, "id": "call", "function": function }] })
    };
    let delta = match last {
        "When did Dune come out?" => call("search_movies", json!({ "query": "Dune & co" })),
        "Who made it?" => call("search_people", json!({ "query": "Lynch" })),
        "Think for ever" => std::future::pending().await,
        found if found.contains("2021-09-15") => call("ask_user", json!({ "question": "2021 or 1984?" })),
        _ => json!({ "content": request["messages"].to_string() }),
    };
    let chunk = json!({ "choices": [{ "index": 0, "delta": delta }] });
    ([("content-type", "text/event-stream")], format!("data: {chunk}\n\ndata: [DONE]\n\n"))
}

async fn command() -> Command {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let base = format!("http://{}", listener.local_addr().unwrap());
    let both = Router::new().route("/3/search/{kind}", get(tmdb)).route("/v1/chat/completions", post(model));
    tokio::spawn(axum::serve(listener, both).into_future());

    let mut command = Command::new(env!("CARGO_BIN_EXE_movie-agent"));
    command.env("TMDB_BASE_URL", format!("{base}/3")).env("OPENAI_BASE_URL", format!("{base}/v1"));
    command.envs([("TMDB_API_TOKEN", "tmdb-token"), ("OPENAI_MODEL", "small"), ("OPENAI_API_KEY", "key")]);
    command
}

#[tokio::test]
async fn asks_about_an_ambiguous_title_and_remembers_its_context() {
    let server = Serving::start(&mut command().await).await;
    let agent = triwire::connect(&server.url).await.unwrap();
    let question = agent.send("When did Dune come out?").await.unwrap();
    assert_eq!(
        (question.task().unwrap().state(), question.text().as_str()),
        (TaskState::InputRequired, "2021 or 1984?")
    );
    let answered = agent.send(question.answer("The older one")).await.unwrap().completed().unwrap();

    let seen: Vec<Value> =
        serde_json::from_str(&agent.send(answered.answer("Who made it?")).await.unwrap().text()).unwrap();
    assert_eq!(
        (&seen[1]["content"], &seen[3]["content"]),
        (&json!("When did Dune come out?"), &json!("The older one"))
    );
    let found: Value = serde_json::from_str(seen.last().unwrap()["content"].as_str().unwrap()).unwrap();
    assert_eq!(found[0]["name"], "David Lynch");
    assert_eq!(found[0]["known_for"][1], json!({ "name": "Twin Peaks", "release_date": "1990-04-08" }));
}

#[tokio::test]
async fn can_be_canceled() {
    let server = Serving::start(&mut command().await).await;
    let agent = triwire::connect(&server.url).await.unwrap();
    let task = agent.submit("Think for ever").await.unwrap().into_task().unwrap();
    assert_eq!(agent.cancel_task(&task.id).await.unwrap().state(), TaskState::Canceled);
}

#[tokio::test]
async fn a_missing_variable_is_named() {
    for name in ["TMDB_API_TOKEN", "OPENAI_BASE_URL", "OPENAI_MODEL", "OPENAI_API_KEY"] {
        let output = command().await.env_remove(name).output().await.unwrap();
        assert!(!output.status.success() && String::from_utf8_lossy(&output.stderr).contains(name), "{output:?}");
    }
}
