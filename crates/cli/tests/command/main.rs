//! The `triwire` command, run as a person or a script runs it: with signals, terminals and file modes.
#![cfg(unix)]

mod admin;
mod answers;
mod card;
mod chat;
mod conformance;
mod demo_server;
mod download;
mod durability;
mod failures;
mod files;
mod inspect;
mod login;
mod monitoring;
mod pty;
mod reference;
mod release;
mod resources;
mod s3;
mod send;
mod settings;
mod sign_on;
mod signing;
#[path = "../support/mod.rs"]
mod support;
mod tap;
mod task;
mod terminal;
mod trust;
mod typed;
mod waiting;
mod webhooks;

use support::Ran;
use triwire_tests::{Served, Setup};

async fn demo() -> Served {
    Setup::default().demo().await
}

/// Runs a client command against this agent.
async fn call(agent: &Served, arguments: &[&str]) -> Ran {
    support::run(&[arguments, &["-a", &agent.url()]].concat()).await
}

/// The same with `-o json`, which must succeed.
async fn call_json(agent: &Served, arguments: &[&str]) -> serde_json::Value {
    call(agent, &[arguments, &["-o", "json"]].concat()).await.exited(0).json()
}

/// The value of the last line with this label, in the text format.
#[track_caller]
fn field<'a>(text: &'a str, label: &str) -> &'a str {
    let value = text.lines().rev().find_map(|line| line.strip_prefix(label)?.strip_prefix(": "));
    value.unwrap_or_else(|| panic!("no {label} in {text}"))
}
