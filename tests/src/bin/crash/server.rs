//! The server that gets killed: this program again, serving the demo agent.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tokio::io::AsyncReadExt;
use tokio::process::{Child, Command};
use triwire::{Binding, Client, ClientFactory, Server, SqliteStore};
use triwire_agents::Demo;
use triwire_tests::{FaultyStore, eventually, steady_port};

/// Serves until its input closes, so that it never outlives the check.
pub(crate) async fn serve(file: &Path, port: u16, show_early: bool) -> Result<()> {
    let store = SqliteStore::open(file).await?;
    let server =
        Server::new(Demo::card(), Demo).lifetimes(|lifetimes| lifetimes.resume_attempts = u32::MAX).push(|push| {
            push.allow_private.extend("127.0.0.1".parse());
            push.first_retry = Duration::from_millis(5);
        });
    let server =
        if show_early { server.store(FaultyStore::new(Arc::new(store)).showing_early()) } else { server.store(store) };
    let _running = server.bind(("127.0.0.1", port)).await?;
    tokio::io::stdin().read_to_end(&mut Vec::new()).await?;
    Ok(())
}

pub(crate) struct Victim {
    command: Command,
    child: Child,
    port: u16,
}

impl Victim {
    pub(crate) fn start(file: PathBuf, show_early: bool) -> Result<Self> {
        let (mut command, port) = (Command::new(std::env::current_exe()?), steady_port());
        command.arg("--serve").arg(file).arg(format!("--port={port}")).args(show_early.then_some("--show-early"));
        let child = command.stdin(Stdio::piped()).kill_on_drop(true).spawn()?;
        Ok(Self { command, child, port })
    }

    /// One for each binding.
    pub(crate) async fn clients(&self) -> Result<Vec<Client>> {
        let (factory, address) = (ClientFactory::new(), format!("127.0.0.1:{}", self.port));
        let card = eventually("the server listens", async || factory.card(&address).await.ok()).await;
        Binding::ALL.iter().map(|&binding| Ok(factory.clone().prefer([binding]).client(card.clone())?)).collect()
    }

    pub(crate) async fn kill_and_restart(&mut self) -> Result<()> {
        ensure!(self.child.try_wait()?.is_none(), "the server ended by itself");
        self.child.kill().await?;
        self.child = self.command.spawn().context("cannot start the server again")?;
        Ok(())
    }
}
