//! What every [`Store`] must do. [`store_contract!`](crate::store_contract) makes a test of each function here.

mod logs;
mod long_logs;
mod queries;
mod runs;
mod webhooks;

use std::time::Duration;

pub use logs::*;
pub use long_logs::*;
pub use queries::*;
pub use runs::*;
use triwire_core::log::Entry;
use triwire_core::{Artifact, Message, Task, TaskState, TaskStatus, Timestamp, new_id};
pub use webhooks::*;

use super::{Append, Appended, Detail, Head, Scope, Store, TaskKey, Work, Writer};

const HUNG: &str = "the store hung: most likely a `claim` or a `watch` was never told of a write";

/// Makes a test of each rule that a store must keep. The argument is evaluated in each, and gives an empty store and
/// whatever must live as long as that does.
///
/// ```
/// triwire_store::store_contract!(async { (triwire_store::MemoryStore::new(), ()) });
/// ```
#[macro_export]
macro_rules! store_contract {
    ($open:expr) => {
        $crate::store_contract! {
            $open;
            a_log_reads_back_from_any_position,
            any_text_and_number_comes_back_unchanged,
            a_long_log_is_read_in_pieces,
            a_long_log_folds_and_replays_as_it_was_written,
            a_large_context_is_listed_as_its_tasks_come_move_and_go,
            a_task_is_visible_only_in_its_scope,
            a_refused_append_stores_nothing,
            a_write_that_is_sent_again_is_stored_once,
            of_racing_writers_one_wins,
            a_message_is_claimed_once_in_a_scope,
            watchers_hear_of_each_append,
            a_deleted_task_leaves_nothing_behind,
            tasks_are_listed_newest_first_in_stable_pages,
            lists_are_filtered_and_counted,
            tasks_are_counted_by_state,
            idle_tasks_are_found_by_state_and_age,
            a_new_handler_is_offered_what_the_last_one_held,
            a_clean_up_is_offered_until_a_handler_takes_it_on,
            mail_leaves_a_run_or_its_offer_standing,
            the_record_of_a_step_follows_the_end_only_while_a_clean_up_is_owed,
            a_claim_that_is_waiting_hears_of_new_work,
            a_wait_is_offered_at_its_deadline,
            a_signal_wakes_every_task_that_waits_on_its_key,
            an_early_signal_is_kept_for_one_wait,
            a_signal_does_not_reach_a_wait_that_has_ended,
            webhooks_are_kept_by_id_up_to_a_limit,
            a_webhook_is_offered_once_until_it_has_caught_up,
            a_webhook_goes_on_from_its_cursor_under_a_new_handler
        }
    };
    ($open:expr; $($rule:ident),*) => {$(
        #[test]
        fn $rule() {
            $crate::contract::run(async {
                let (store, _home) = $open.await;
                $crate::Store::begin(&store);
                $crate::contract::$rule(&store).await;
            });
        }
    )*};
}

#[doc(hidden)]
pub fn run(test: impl Future<Output = ()>) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async { tokio::time::timeout(Duration::from_secs(120), test).await.expect(HUNG) });
}

fn ann() -> Scope {
    Scope::new("", "ann")
}

fn status_at(state: TaskState, millis: i64) -> Entry {
    let mut entry = Entry::status(state, None);
    if let Entry::Status(change) = &mut entry {
        change.status.timestamp = Some(Timestamp::from_unix_millis(millis));
    }
    entry
}

fn chunk(text: &str) -> Entry {
    Entry::artifact(Artifact::named("result", text), true, false)
}

/// The first append of a new task, which leaves it working at position 2.
fn creation(scope: Scope, context: &str) -> Append {
    let key = TaskKey::new(scope, &new_id());
    let task = Task::new(&*key.id, TaskStatus::new(TaskState::Submitted)).with_context_id(context);
    let created = Entry::Created(task.with_history([Message::user("hello")]).into());
    Append::new(key, Writer::Creator, [created, status_at(TaskState::Working, 1)])
}

/// A task, as its run knows it.
struct Subject<'a> {
    store: &'a dyn Store,
    key: TaskKey,
    head: Head,
}

impl<'a> Subject<'a> {
    async fn new(store: &'a dyn Store) -> Self {
        Self::created(store, creation(ann(), "context")).await
    }

    async fn created(store: &'a dyn Store, append: Append) -> Self {
        let key = append.key.clone();
        Self { store, key, head: stored(store.append(append).await.unwrap()) }
    }

    async fn try_write(&self, writer: Writer, entries: impl Into<Vec<Entry>>) -> Appended {
        self.store.append(Append::new(self.key.clone(), writer, entries.into())).await.unwrap()
    }

    async fn write(mut self, entries: impl Into<Vec<Entry>>) -> Self {
        self.head = stored(self.try_write(Writer::Run(self.head), entries).await);
        self
    }

    async fn stored_head(&self) -> Head {
        self.store.load(&self.key, Detail::WithoutArtifacts).await.unwrap().head
    }

    async fn needs_a_run(&self) -> Work {
        Work::Resume(self.key.clone(), self.stored_head().await)
    }
}

#[track_caller]
fn stored(appended: Appended) -> Head {
    let Appended::Stored(head) = appended else { panic!("expected the append to be stored: {appended:?}") };
    head
}

/// Everything that the store offers. A task of our own is handed over last, so the end is known without a wait.
async fn offered(store: &dyn Store) -> Vec<Work> {
    let marker = Subject::created(store, creation(Scope::new("", "marker"), "")).await.write([Entry::HandedOver]).await;
    let (mut work, last) = (Vec::new(), marker.needs_a_run().await);
    while !work.contains(&last) {
        work.extend(store.claim().await.unwrap());
    }
    store.delete(&[marker.key]).await.unwrap();
    work.retain(|each| *each != last);
    work
}
