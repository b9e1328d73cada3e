//! Giving a run to a task that has none: after a wait, a handover or a crash.

use std::sync::Arc;

use triwire_core::log::{Entry, Resumption};
use triwire_core::{Message, TaskState};

use super::clean_up::owes_clean_up;
use super::{Run, Runner, Start};
use crate::agent::RequestDetails;
#[cfg(feature = "steps")]
use crate::agent::steps;
use crate::store::{
    Activity, Append, Appended, Detail, Head, Snapshot, StoreError, StoreResult, TaskKey, Watch, Writer,
};

/// What follows a look at a task that was offered.
enum Recovery {
    Run(Box<Start>),
    /// Another look, as if it were offered at this head.
    Again(Head),
    Done,
}

impl Runner {
    /// Runs the task at this head again, fails it, or cleans up after it. A shutdown leaves it for the next server.
    pub(crate) async fn resume(&self, key: TaskKey, mut head: Head) {
        let _tracked = self.tracker.token();
        while !self.tracker.is_closed() {
            match Box::pin(self.recover(key.clone(), head)).await {
                Recovery::Run(start) => return self.run(*start).await,
                Recovery::Again(from) => head = from,
                Recovery::Done => return,
            }
        }
    }

    async fn recover(&self, key: TaskKey, offered: Head) -> Recovery {
        let storage = &self.host.storage;
        let watch = storage.store.watch(&key);
        let snapshot = match storage.retry(&key.id, || storage.store.load(&key, Detail::Whole), || ()).await {
            Ok(snapshot) => snapshot,
            Err(damage @ StoreError::Damaged(_)) => {
                self.give_up(key, offered, &damage).await;
                return Recovery::Done;
            }
            Err(_) => return Recovery::Done,
        };
        let head = snapshot.head;
        let still_stands = head == offered;
        #[cfg(feature = "steps")]
        let still_stands = still_stands || steps::mail::Arrived::is_only_mail(storage, &key, offered, head).await;
        if !still_stands {
            return Recovery::Done;
        }
        let extensions = &self.host.profile(&key.scope.tenant).extensions();
        let details = RequestDetails::restored(&key, snapshot.run_state.origin.as_deref(), extensions);
        if owes_clean_up(head) {
            // Called at most once, since the clean-up itself may be what crashed the server.
            Run::ended(self, key, snapshot, details).clean_up_once(head).await;
            return Recovery::Done;
        }
        self.take_over(key, snapshot, details, watch).await.unwrap_or(Recovery::Done)
    }

    /// Fails a task that cannot be read, or forgoes its clean-up, so that the store stops offering it.
    pub(crate) async fn give_up(&self, key: TaskKey, head: Head, cause: &StoreError) {
        tracing::error!(task_id = &*key.id, %cause, "a task is given up");
        let reason = Message::agent("The stored task is damaged.").with_task_id(&*key.id);
        let failure = (!head.state.is_terminal()).then(|| Entry::status(TaskState::Failed, Some(reason)));
        if failure.is_some() || owes_clean_up(head) {
            let append = Append::new(key, Writer::Successor(head), Vec::from_iter(failure));
            let storage = &self.host.storage;
            let _another_may_be_first =
                storage.retry(&append.key.id, || storage.store.append(append.clone()), || ()).await;
        }
    }

    async fn take_over(
        &self,
        key: TaskKey,
        mut snapshot: Snapshot,
        details: RequestDetails,
        watch: Watch,
    ) -> StoreResult<Recovery> {
        let storage = &self.host.storage;
        let entries = self.decide(&key, &snapshot).into_iter().map(|entry| details.extensions.annotate(entry));
        let append = Append::new(key.clone(), Writer::Successor(snapshot.head), Vec::from_iter(entries));
        #[cfg(feature = "steps")]
        let append = match steps::names_at(steps::Stage::Deferred, &snapshot.run_state.checkpoints).next() {
            Some(_) => storage.owing_clean_up(append),
            None => append,
        };
        match storage.retry(&key.id, || storage.store.append(append.clone()), || ()).await? {
            Appended::Stored(head) if owes_clean_up(head) => Ok(Recovery::Again(head)),
            Appended::Stored(head) if head.activity == Activity::Running => {
                snapshot = snapshot.extend(head, append.entries.iter())?;
                let Snapshot { task, run_state, .. } = snapshot;
                Ok(Recovery::Run(Box::new(Start { key, task: Arc::new(task), run_state, details, head, watch })))
            }
            // Mail leaves the offer standing.
            Appended::Refused(head) if head != snapshot.head && snapshot.head.activity == Activity::Running => {
                Ok(Recovery::Again(snapshot.head))
            }
            _ => Ok(Recovery::Done),
        }
    }

    /// The entries that resume the task, or else fail it.
    fn decide(&self, key: &TaskKey, Snapshot { task, head, run_state, .. }: &Snapshot) -> Vec<Entry> {
        let fail = |reason: &str| {
            tracing::warn!(task_id = task.id, reason, "a task cannot be resumed");
            vec![Entry::status(TaskState::Failed, Some(task.answer(Message::agent(reason))))]
        };
        // Steps wake often and unseen, and may leave their question open meanwhile.
        let shown = (!run_state.waits_for_steps()).then(|| Entry::status(TaskState::Working, None));
        let woken = |why: Resumption| [Entry::Resumed(why)].into_iter().chain(shown).collect();
        let resumable = self.host.profile(&key.scope.tenant).resumable || run_state.queued;
        match head.activity {
            _ if !self.host.serves(&key.scope.tenant) => fail("The server no longer has an agent for this tenant."),
            Activity::Waiting => woken(Resumption::Deadline),
            Activity::Due if !run_state.handed_over => woken(Resumption::Signal),
            _ if !resumable => fail("The server stopped while the task was running, and the agent cannot resume it."),
            Activity::Due => vec![Entry::Resumed(Resumption::Handover)],
            _ if run_state.crashes < self.resume_attempts => vec![Entry::Resumed(Resumption::Crash)],
            _ if run_state.queued => {
                fail(&format!("The server stopped {} times while the task was queued.", run_state.crashes + 1))
            }
            _ => fail(&format!("The server stopped {} times while the task was running.", run_state.crashes + 1)),
        }
    }
}
