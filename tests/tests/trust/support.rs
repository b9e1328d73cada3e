//! Small things that several topics use.

use std::fmt::Debug;
use std::path::PathBuf;
use std::time::Duration;

use triwire::{Auth, Client, ClientFactory, Credential, ErrorKind, Result};
use triwire_tests::{Served, Setup};

/// Ann and Bob, by bearer token.
pub(crate) fn ann_and_bob() -> Auth {
    Auth::bearer([("ann", "ann's token"), ("bob", "bob's token")])
}

pub(crate) fn factory(setup: Setup) -> ClientFactory {
    ClientFactory::new().prefer([setup.binding]).patience(Duration::ZERO)
}

pub(crate) async fn showing(setup: Setup, agent: &Served, credentials: impl Into<Vec<Credential>>) -> Client {
    credentials.into().into_iter().fold(factory(setup), ClientFactory::credential).connect(&agent.url()).await.unwrap()
}

/// One of [`ann_and_bob`].
pub(crate) async fn as_caller(setup: Setup, agent: &Served, name: &str) -> Client {
    showing(setup, agent, [Credential::bearer(format!("{name}'s token"))]).await
}

/// The caller's name as the demo agent sees it, or why it was not let in.
pub(crate) async fn whoami(client: &Client) -> Result<String, ErrorKind> {
    client.send("whoami").await.map(|response| response.text()).map_err(|error| error.kind())
}

#[track_caller]
pub(crate) fn assert_refused<T: Debug>(result: Result<T>, kind: ErrorKind, words: &str) {
    let error = result.unwrap_err();
    assert!(error.kind() == kind && error.message().contains(words), "{error:?}");
}

/// A path under the workspace's root.
pub(crate) fn in_workspace(path: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}
