//! Holding the claims against the bank's books, the peers' tasks and their own logs.

use std::collections::HashSet;
use std::fmt;
use std::time::{Duration, Instant};

use anyhow::Result;
use triwire::log::{Entry, Resumption};
use triwire::store::{Scope, TaskKey};
use triwire::{Client, ListTasksRequest, Store, Task, TaskState, Value};
use triwire_tests::{PATIENCE, events_of, eventually};

use super::Books;
use super::customers::{Filed, IN_DOUBT};
use crate::pause;

/// What the customer of a paid claim is told, in all.
const TOLD: [&str; 3] = ["Assessing your claim", "Where shall we pay?", "Awaiting approval"];

#[derive(Default)]
pub(super) struct Report {
    pub(super) faults: Vec<String>,
    paid: usize,
    in_doubt: usize,
    withdrawn: usize,
    remote_canceled: usize,
    steps: usize,
    resumed: usize,
}

impl Report {
    /// Gives the claims' ids.
    pub(super) async fn check_claims(
        &mut self,
        client: &Client,
        filed: Vec<Vec<Result<Filed>>>,
        books: &Books,
    ) -> Result<Vec<String>> {
        eventually("the server is back", async || client.list_tasks(ListTasksRequest::new()).await.ok()).await;
        let mut ids = Vec::new();
        for filed in filed.into_iter().flatten() {
            match filed {
                Ok(Filed { task, account: Some(account) }) if task.state() == TaskState::Completed => {
                    self.check_payment(&task, &account, books)?;
                    self.check_events(client, &task).await?;
                    ids.push(task.id);
                }
                Ok(Filed { task, account: None }) if task.state() == TaskState::Canceled => {
                    self.withdrawn += 1;
                    ids.push(task.id);
                }
                Ok(Filed { task, .. }) => self.faults.push(format!("{}: it is {}", task.id, task.state())),
                Err(error) => self.faults.push(format!("a call failed: {error:#}")),
            }
        }
        Ok(ids)
    }

    fn check_payment(&mut self, task: &Task, account: &str, books: &Books) -> Result<()> {
        let is_in_doubt = task.data::<Value>()?["receipt"] == IN_DOUBT;
        self.paid += usize::from(!is_in_doubt);
        self.in_doubt += usize::from(is_in_doubt);
        let books = books.lock();
        let fault = match books.get(account).copied().unwrap_or_default() {
            _ if books.contains_key(&task.id) => "its correction was lost",
            0 if !is_in_doubt => "it has a receipt and no payment",
            0 | 1 => return Ok(()),
            _ => "it was paid twice",
        };
        self.faults.push(format!("{}: {fault}", task.id));
        Ok(())
    }

    async fn check_events(&mut self, client: &Client, task: &Task) -> Result<()> {
        let events = events_of(&mut client.subscribe_after(&task.id, 1).await?).await;
        let told: Vec<String> =
            events.iter().filter_map(|event| Some(event.status()?.message.as_ref()?.text())).collect();
        let results = events.iter().filter(|event| event.artifact().is_some()).count();
        if told != TOLD || results != 1 {
            self.faults.push(format!("{}: an event was shown twice or never: {told:?}, {results} results", task.id));
        }
        Ok(())
    }

    /// Cancels come after our own tasks have ended, so a check that should pass `is_patient`.
    pub(super) async fn check_peer(&mut self, peer: &Client, is_patient: bool) -> Result<()> {
        let deadline = Instant::now() + if is_patient { 2 * PATIENCE } else { Duration::from_secs(2) };
        let mut tasks = all_tasks(peer).await?;
        while tasks.iter().any(|task| !task.state().is_terminal()) && Instant::now() < deadline {
            pause(1000).await;
            tasks = all_tasks(peer).await?;
        }
        let mut claims = HashSet::new();
        for task in tasks {
            self.remote_canceled += usize::from(task.state() == TaskState::Canceled);
            if !task.state().is_terminal() {
                self.faults.push(format!("{}: a remote task was left running", task.id));
            }
            if !claims.insert(task.history[0].data::<Value>()?.to_string()) {
                self.faults.push(format!("{}: a peer has two tasks for one claim", task.id));
            }
        }
        Ok(())
    }

    /// A finished step that ran again would have finished again.
    pub(super) async fn check_logs(&mut self, store: &dyn Store, ids: &[String]) -> Result<()> {
        for id in ids {
            let key = TaskKey::new(Scope::default(), id);
            let mut log = Vec::new();
            while let more @ [_, ..] = &store.read(&key, log.len() as u64).await?[..] {
                log.extend_from_slice(more);
            }
            let mut finished = HashSet::new();
            for entry in &log {
                match entry {
                    Entry::Checkpoint(saved) if saved.value["stage"] == "done" && !finished.insert(&saved.key) => {
                        self.faults.push(format!("{id}: a finished step ran again"));
                    }
                    Entry::Resumed(Resumption::Crash | Resumption::Handover) => self.resumed += 1,
                    _ => {}
                }
            }
            self.steps += finished.len();
        }
        Ok(())
    }
}

async fn all_tasks(peer: &Client) -> Result<Vec<Task>> {
    let mut tasks = Vec::new();
    let mut request = ListTasksRequest::new().with_page_size(100);
    loop {
        let page = peer.list_tasks(request.clone()).await?;
        tasks.extend(page.tasks);
        if page.next_page_token.is_empty() {
            return Ok(tasks);
        }
        request.page_token = page.next_page_token;
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { faults, paid, in_doubt, withdrawn, remote_canceled, steps, resumed } = self;
        write!(f, "{paid} claims paid, {in_doubt} in doubt, {withdrawn} withdrawn, ")?;
        write!(
            f,
            "{remote_canceled} remote tasks canceled, {steps} steps, {resumed} runs resumed, {} faults",
            faults.len()
        )
    }
}
