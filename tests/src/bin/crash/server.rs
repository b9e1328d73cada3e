//! A server that gets killed: this program again, serving the demo agent.

use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use tokio::process::{Child, Command};
use triwire::{Server, ServerOptions, SqliteStore, StoreOption};
use triwire_agents::Demo;
use triwire_tests::{FaultyStore, steady_port};

use crate::{Target, pause};

/// Serves until its input closes, so that it never outlives the check.
pub(crate) async fn serve(mut options: ServerOptions, show_early: bool) -> Result<()> {
    let mut server =
        Server::new(Demo::card(), Demo).lifetimes(|lifetimes| lifetimes.resume_attempts = u32::MAX).push(|push| {
            push.allow_private.extend("127.0.0.1".parse());
            push.first_retry = Duration::from_millis(5);
        });
    if let Some(StoreOption::Sqlite(file)) = options.store.take_if(|_| show_early) {
        server = server.store(FaultyStore::new(Arc::new(SqliteStore::open(file).await?)).showing_early());
    }
    let running = server.options(options).start().await?;
    tokio::io::copy(&mut tokio::io::stdin(), &mut tokio::io::sink()).await?;
    running.shutdown().await;
    Ok(())
}

pub(crate) struct Victim {
    command: Command,
    child: Child,
    port: u16,
    kills: u32,
}

impl Victim {
    pub(crate) fn on_file(file: &Path, show_early: bool) -> Result<Self> {
        Self::start(show_early, &[format!("--store=sqlite:{}", file.display())])
    }

    pub(crate) fn start(show_early: bool, options: &[String]) -> Result<Self> {
        let (mut command, port) = (Command::new(std::env::current_exe()?), steady_port());
        command.args(show_early.then_some("--show-early"));
        command
            .args(["--serve", "--host=127.0.0.1", &format!("--port={port}"), "--shutdown-grace=100ms"])
            .args(options);
        let child = command.stdin(Stdio::piped()).kill_on_drop(true).spawn()?;
        Ok(Self { command, child, port, kills: 0 })
    }

    pub(crate) async fn kill(&mut self) -> Result<()> {
        self.ensure_alive()?;
        self.kills += 1;
        Ok(self.child.kill().await?)
    }

    /// Shuts it down in order.
    pub(crate) async fn stop(&mut self) -> Result<()> {
        self.ensure_alive()?;
        // Waiting closes its input.
        ensure!(self.child.wait().await?.success(), "the server failed as it stopped");
        Ok(())
    }

    pub(crate) async fn signal(&mut self, name: &str) -> Result<()> {
        self.ensure_alive()?;
        let script = format!("kill -s {name} {}", self.child.id().context("the server is gone")?);
        ensure!(Command::new("sh").args(["-c", &script]).status().await?.success(), "{script} failed");
        Ok(())
    }

    pub(crate) fn restart(&mut self) -> Result<()> {
        self.child = self.command.spawn().context("cannot start the server again")?;
        Ok(())
    }

    fn ensure_alive(&mut self) -> Result<()> {
        ensure!(self.child.try_wait()?.is_none(), "the server ended by itself");
        Ok(())
    }
}

impl Target for Victim {
    fn port(&self) -> u16 {
        self.port
    }

    async fn strike(&mut self, random: &mut Rng) -> Result<()> {
        // Some kills land while the server starts, and recovers from the one before.
        pause(if random.u8(..10) == 0 { random.u64(..30) } else { random.u64(100..900) }).await;
        self.kill().await?;
        self.restart()
    }

    async fn conclude(&mut self, _: &mut Vec<String>) -> Result<String> {
        Ok(format!("one server on SQLite, {} kills", self.kills))
    }
}
