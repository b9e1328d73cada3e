//! A server that gets killed: this program again, serving the demo agent, the claims example or one of its peers.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use tokio::process::{Child, Command};
use triwire::{AgentCard, Auth, Server, ServerOptions, Skill, Skills, SqliteStore, StoreOption};
use triwire_agents::Demo;
use triwire_tests::{FaultyStore, steady_port};

use crate::claims::ADMIN_KEY;
use crate::{Options, claim, services};

/// Serves until its input closes, so that it never outlives the check.
pub(crate) async fn serve(role: Options) -> Result<()> {
    let mut options = ServerOptions::parse(role.serve.iter().map(String::as_str))?;
    if let Some(StoreOption::Sqlite(file)) = options.store.as_ref().filter(|_| role.power_cut) {
        triwire_tests_disk::watch(file, !role.lying_disk);
    }
    let card = AgentCard::new("Victim", "Gets killed");
    let server = if role.assess {
        Server::new(card, services::assess).resumable()
    } else if role.claims.is_empty() {
        Server::new(Demo::card(), Demo)
    } else {
        services::PORTS.get_or_init(|| role.claims);
        let server = Server::new(card, Skills::new().skill(Skill::new("file", "Files a claim.", claim::file).inbox()))
            .resumable()
            .cancel_grace(Duration::from_millis(500));
        server.admin(Auth::bearer([("operator", ADMIN_KEY)]))
    };
    let mut server = server.lifetimes(|lifetimes| lifetimes.resume_attempts = u32::MAX).push(|push| {
        push.allow_private.extend("127.0.0.1".parse());
        push.first_retry = Duration::from_millis(5);
    });
    if let Some(StoreOption::Sqlite(file)) = options.store.take_if(|_| role.show_early || !role.forget.is_empty()) {
        let store = FaultyStore::new(Arc::new(SqliteStore::open(file).await?));
        let store = store.forgetting(move |saved| role.forget.iter().any(|each| each.covers(saved)));
        server = server.store(if role.show_early { store.showing_early() } else { store });
    }
    let running = server.options(options).start().await?;
    tokio::io::copy(&mut tokio::io::stdin(), &mut tokio::io::sink()).await?;
    running.shutdown().await;
    Ok(())
}

pub(crate) struct Victim {
    pub(crate) port: u16,
    pub(crate) arguments: Vec<String>,
    /// An earlier release's build of this program, while that still takes turns with this one.
    pub(crate) earlier: Option<PathBuf>,
    child: Child,
}

impl Victim {
    pub(crate) fn start(earlier: Option<&Path>, role: &[String], options: &[String]) -> Result<Self> {
        let port = steady_port();
        let mut arguments = role.to_vec();
        arguments.extend(
            ["--serve", "--host=127.0.0.1", &format!("--port={port}"), "--shutdown-grace=100ms"].map(String::from),
        );
        arguments.extend_from_slice(options);
        let child = spawn(earlier, &arguments)?;
        Ok(Self { port, arguments, earlier: earlier.map(Path::to_owned), child })
    }

    pub(crate) async fn kill(&mut self) -> Result<()> {
        self.ensure_alive()?;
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

    pub(crate) fn restart(&mut self, random: &mut Rng) -> Result<()> {
        self.child = spawn(self.earlier.as_deref().filter(|_| random.bool()), &self.arguments)?;
        Ok(())
    }

    fn ensure_alive(&mut self) -> Result<()> {
        ensure!(self.child.try_wait()?.is_none(), "the server ended by itself");
        Ok(())
    }
}

/// Starts this program, unless another is named.
fn spawn(program: Option<&Path>, arguments: &[String]) -> Result<Child> {
    let mut command = Command::new(program.unwrap_or(&std::env::current_exe()?));
    command.args(arguments).stdin(Stdio::piped()).kill_on_drop(true).spawn().context("cannot start the server")
}
