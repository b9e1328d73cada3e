//! The tap, its recordings, and the fakes that play them.

mod findings;
mod passing;
mod recording;
mod replay;

use std::path::PathBuf;

use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;
use tempfile::TempDir;
use triwire::tap::{Recorder, Replay, RunningTap, Tap};
use triwire::{AgentCapabilities, Binding, Client, ClientFactory, Running, Server, Value, json};
use triwire_agents::Demo;
use triwire_tests::{Site, eventually};

const VERSIONS: [&str; 2] = ["1.0", "0.3"];

/// A tap that records to a file.
struct Tapped {
    url: String,
    file: PathBuf,
    running: RunningTap,
    folder: TempDir,
}

impl Tapped {
    async fn start(agent: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("agent.jsonl");
        let recorder = Recorder::open(&file).unwrap();
        let tap = Tap::new(agent).unwrap().watch(move |record| recorder.write(record).unwrap());
        let running = RunningTap::bind(tap, "127.0.0.1:0").await.unwrap();
        Self { url: running.url(), file, running, folder }
    }

    fn text(&self) -> String {
        std::fs::read_to_string(&self.file).unwrap()
    }

    /// The lines of one kind, once each exchange so far has ended.
    async fn lines(&self, kind: &str) -> Vec<Value> {
        eventually("every exchange has ended", async || {
            let lines: Vec<Value> =
                self.text().lines().map(|line| serde_json::from_str(line).ok()).collect::<Option<_>>()?;
            let of_kind = |kind: &str| lines.iter().filter(|line| line["kind"] == kind).cloned().collect::<Vec<_>>();
            (!of_kind("end").is_empty() && of_kind("request").len() == of_kind("end").len()).then(|| of_kind(kind))
        })
        .await
    }

    async fn into_replay(self) -> Replay {
        self.running.shutdown().await;
        let replay = Replay::open(&self.file).unwrap();
        drop(self.folder);
        replay
    }

    async fn into_fake(self) -> Running {
        serve(Server::replaying(self.into_replay().await)).await
    }
}

async fn serve(server: Server) -> Running {
    server.bind("127.0.0.1:0").await.unwrap()
}

async fn demo() -> Running {
    serve(Server::new(Demo::card(), Demo)).await
}

/// A client that uses this interface of the card at `url`, and no other.
async fn client(url: &str, binding: Binding, version: &str) -> Client {
    let factory = ClientFactory::new();
    let mut found = factory.card(url).await.unwrap();
    let interfaces = &mut found.card.supported_interfaces;
    interfaces.retain(|each| each.protocol_binding == binding.name() && each.protocol_version.starts_with(version));
    assert!(interfaces[0].url.starts_with(url), "{interfaces:?}");
    factory.client(found).unwrap()
}

/// An agent with these routes, whose card has JSON-RPC at `/rpc` and REST at the root.
async fn scripted(routes: Router) -> Site {
    Site::start(|url| {
        let interfaces = [Binding::JsonRpc.at(format!("{url}/rpc")), Binding::Rest.at(url)];
        let card = Demo::card().with_supported_interfaces(interfaces);
        let card = json!(card.with_capabilities(AgentCapabilities::new().with_streaming(true))).to_string();
        routes.route("/.well-known/agent-card.json", get(async || ([(CONTENT_TYPE, "application/json")], card)))
    })
    .await
}

fn task(state: &str) -> Value {
    json!({ "id": "t", "contextId": "c", "status": { "state": state } })
}

fn message(text: &str) -> Value {
    json!({ "message": { "messageId": "m", "role": "ROLE_USER", "parts": [{ "text": text }] } })
}
