//! Giving a run to a task that has none: after a wait, a handover or a crash.

use std::sync::Arc;

use triwire_core::log::{Entry, Resumption};
use triwire_core::{Message, TaskState};

use super::{Run, Start};
use crate::agent::Circumstances;
use crate::handler::Shared;
use crate::store::{Activity, Append, Appended, Detail, Head, Snapshot, StoreResult, TaskKey, Writer};

/// Runs the task at this head again, or fails it. During a shutdown it is left for the next server.
pub(crate) async fn resume(shared: Arc<Shared>, key: TaskKey, head: Head) {
    let Some(_permit) = shared.closed.run_until_cancelled(shared.quotas.runs.wait()).await else { return };
    let _tracked = shared.runs.token();
    if shared.runs.is_closed() {
        return;
    }
    if let Ok(Some(start)) = Box::pin(take_over(&shared, key, head)).await {
        Run::start(shared, start).await;
    }
}

async fn take_over(shared: &Shared, key: TaskKey, seen: Head) -> StoreResult<Option<Start>> {
    let watch = shared.store.watch(&key);
    let mut snapshot = shared.insist(&key.id, || shared.store.load(&key, Detail::Whole), || ()).await?;
    if snapshot.head != seen {
        return Ok(None);
    }
    let profile = shared.profile(&key.scope.tenant);
    let circumstances = Circumstances::restored(&key, snapshot.notes.origin.as_deref(), &profile.extensions);
    let entries = decide(shared, &key, &snapshot).into_iter().map(|entry| circumstances.extensions.mark(entry));
    let append = Append::new(key.clone(), Writer::Successor(seen), Vec::from_iter(entries));
    match shared.insist(&key.id, || shared.store.append(append.clone()), || ()).await? {
        Appended::Stored(head) if head.activity == Activity::Running => {
            snapshot = snapshot.extend(head, append.entries.iter())?;
            let Snapshot { task, notes, .. } = snapshot;
            Ok(Some(Start { key, task: Arc::new(task), notes, circumstances, head, watch }))
        }
        _ => Ok(None),
    }
}

fn decide(shared: &Shared, key: &TaskKey, Snapshot { task, head, notes }: &Snapshot) -> Vec<Entry> {
    let fail = |reason: &str| {
        tracing::warn!(task_id = task.id, reason, "a task cannot be resumed");
        vec![Entry::status(TaskState::Failed, Some(task.answer(Message::agent(reason))))]
    };
    let woken = |why: Resumption| vec![Entry::Resumed(why), Entry::status(TaskState::Working, None)];
    let resumable = shared.profile(&key.scope.tenant).resumable;
    match head.activity {
        _ if !shared.serves(&key.scope.tenant) => fail("The server no longer has an agent for this tenant."),
        Activity::Waiting => woken(Resumption::Deadline),
        Activity::Due if !notes.handed_over => woken(Resumption::Signal),
        _ if !resumable => fail("The server stopped while the task was running, and the agent cannot resume it."),
        Activity::Due => vec![Entry::Resumed(Resumption::Handover)],
        _ if notes.crashes < shared.lifetimes.resume_attempts => vec![Entry::Resumed(Resumption::Crash)],
        _ => fail(&format!("The server stopped {} times while the task was running.", notes.crashes + 1)),
    }
}
