//! Keeping a number of workers alive.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::try_join_all;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout};
use triwire_core::Result;
use triwire_server::AgentError;

use super::connection::{Connection, Launched, Launcher};
use super::frames::Hello;
use super::reload;

const FIRST_PAUSE: Duration = Duration::from_millis(100);
/// A worker that has lived this long is also replaced after the first pause again.
const LONGEST_PAUSE: Duration = Duration::from_secs(15);

/// Each has a place, and the one that replaces it gets the same.
#[derive(Debug)]
pub(super) struct Pool {
    places: Vec<watch::Receiver<Arc<Connection>>>,
    patience: Duration,
    _supervisors: JoinSet<()>,
}

impl Pool {
    /// Also gives what one of the workers said of its agent.
    pub(super) async fn start(launcher: Launcher, size: usize, watched: Option<PathBuf>) -> Result<(Self, Hello)> {
        let mut supervisors = JoinSet::new();
        let (changed, changes) = watch::channel(());
        if let Some(directory) = watched {
            supervisors.spawn(reload::watch(directory, changed).await);
        }
        let mut places = Vec::new();
        let mut greeting = None;
        for Launched { connection, hello, ended } in try_join_all((0..size).map(|_| launcher.launch())).await? {
            let (place, worker) = watch::channel(connection);
            let supervisor = Supervisor { launcher: launcher.clone(), place, changes: changes.clone() };
            supervisors.spawn(supervisor.run(ended));
            places.push(worker);
            greeting = Some(hello);
        }
        let pool = Self { places, patience: launcher.timeout, _supervisors: supervisors };
        Ok((pool, greeting.expect("there is at least one worker")))
    }

    pub(super) fn has_worker(&self) -> bool {
        self.places.iter().any(|place| place.borrow().is_alive())
    }

    /// The worker of this context, once it is alive.
    pub(super) async fn worker_of(&self, context_id: &str) -> Result<Arc<Connection>, AgentError> {
        let mut hasher = DefaultHasher::new();
        context_id.hash(&mut hasher);
        let mut place = self.places[hasher.finish() as usize % self.places.len()].clone();
        let alive = timeout(self.patience, place.wait_for(|worker| worker.is_alive())).await;
        let absent = |_| AgentError::public(format!("The agent has had no worker for {:?}.", self.patience));
        Ok(alive.map_err(absent)??.clone())
    }
}

struct Supervisor {
    launcher: Launcher,
    place: watch::Sender<Arc<Connection>>,
    /// Says that a source file has changed.
    changes: watch::Receiver<()>,
}

impl Supervisor {
    async fn run(mut self, mut ended: tokio::task::JoinHandle<String>) {
        let mut pause = FIRST_PAUSE;
        loop {
            let began = Instant::now();
            let successor = tokio::select! {
                fate = &mut ended => {
                    tracing::error!("a worker {}, and is replaced", fate.unwrap_or_else(|error| error.to_string()));
                    if began.elapsed() > LONGEST_PAUSE {
                        pause = FIRST_PAUSE;
                    }
                    self.launch_after(&mut pause).await
                }
                Ok(()) = self.changes.changed() => match self.launcher.launch().await {
                    Ok(launched) => {
                        tracing::warn!("a source file has changed, and a new worker has loaded it");
                        launched
                    }
                    Err(error) => {
                        tracing::error!(%error, "the worker from before the change stays");
                        continue;
                    }
                },
            };
            ended = successor.ended;
            self.place.send_replace(successor.connection);
        }
    }

    /// Tries until a worker starts, with a pause before each try that doubles.
    async fn launch_after(&mut self, pause: &mut Duration) -> Launched {
        loop {
            tokio::select! {
                () = sleep(*pause) => *pause = LONGEST_PAUSE.min(*pause * 2),
                Ok(()) = self.changes.changed() => {}
            }
            match self.launcher.launch().await {
                Ok(launched) => return launched,
                Err(error) => tracing::error!(%error, ?pause, "a worker cannot start"),
            }
        }
    }
}
