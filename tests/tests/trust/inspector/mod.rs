//! The inspector's back end, asked as its page asks it.

mod callers;
mod markdown;
mod origins;
mod reach;
mod serving;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use http::Method;
use serde_json::{Value, json};
use triwire::{Binding, Inspector, RunningInspector, Server};
use triwire_tests::{Raw, RawReply, Served, Setup, Site};

/// The places of JSON-RPC, REST and gRPC in our cards, in 1.0 and then in 0.3.
const INTERFACES: std::ops::Range<usize> = 0..6;

async fn inspected(change: impl FnOnce(Server) -> Server) -> (Served, Page) {
    let agent = Setup::default().demo_with(|server| change(server.inspector())).await;
    let page = Page::at(&format!("{}/inspector", agent.url()));
    (agent, page)
}

async fn alone(inspector: Inspector) -> (RunningInspector, Page) {
    let running = RunningInspector::bind(inspector, 0).await.unwrap();
    let page = Page::at(running.url());
    (running, page)
}

#[derive(Clone)]
struct Page {
    raw: Raw,
    headers: http::HeaderMap,
    credentials: Value,
}

impl Page {
    fn at(url: &str) -> Self {
        let (url, key) = url.split_once('#').unwrap_or((url, "none"));
        let credentials = json!({ "headers": [] });
        Self { raw: Raw::new(url, Binding::Rest), headers: Default::default(), credentials }.with("inspector-key", key)
    }

    /// With a header that the browser or a proxy adds.
    fn with(&self, name: &'static str, value: &str) -> Self {
        let mut page = self.clone();
        page.headers.insert(name, value.parse().unwrap());
        page
    }

    /// With a header that the visitor typed.
    fn typing(&self, name: &'static str, value: &str) -> Self {
        self.with(name, value).naming(name)
    }

    fn naming(mut self, header: &str) -> Self {
        self.credentials["headers"].as_array_mut().unwrap().push(header.into());
        self
    }

    fn with_key(&self, scheme: &str, key: &str) -> Self {
        let mut page = self.clone();
        page.credentials["keys"][scheme] = key.into();
        page
    }

    async fn post(&self, path: &str, mut ask: Value) -> RawReply {
        ask["credentials"] = self.credentials.clone();
        RawReply::to(self.raw.request(Method::POST, path).headers(self.headers.clone()).json(&ask)).await
    }

    async fn call(&self, interface: usize, method: &str, params: Value) -> RawReply {
        self.post("/api/call", json!({ "interface": interface, "method": method, "params": params })).await
    }

    async fn send(&self, interface: usize, text: &str) -> RawReply {
        self.call(interface, "SendMessage", message(text)).await
    }

    /// The caller's name as the demo agent sees it, or the name of the error.
    async fn whoami(&self, interface: usize) -> String {
        let line = last(&self.send(interface, "whoami").await);
        let name = line["result"]["task"]["artifacts"][0]["parts"][0]["text"].as_str();
        name.or(line["error"]["name"].as_str()).unwrap_or_else(|| panic!("{line}")).into()
    }
}

fn message(text: &str) -> Value {
    json!({ "message": triwire::Message::user(text) })
}

fn lines(reply: &RawReply) -> Vec<Value> {
    reply.text.lines().filter(|line| !line.is_empty()).map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The last line that is not wire traffic.
fn last(reply: &RawReply) -> Value {
    lines(reply).into_iter().rfind(|line| line.get("wire").is_none()).unwrap_or_else(|| panic!("{reply:?}"))
}

/// A server that nobody should call.
struct Bystander {
    site: Site,
    requests: Arc<AtomicUsize>,
}

impl Bystander {
    async fn start() -> Self {
        let requests = Arc::new(AtomicUsize::new(0));
        let counted = requests.clone();
        let count = async move || counted.fetch_add(1, Ordering::SeqCst).to_string();
        Self { site: Site::start(|_| axum::Router::new().fallback(count)).await, requests }
    }

    fn requests(&self) -> usize {
        self.requests.load(Ordering::SeqCst)
    }
}
