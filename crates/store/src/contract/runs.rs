//! Tasks that need a run: after a crash, a handover, a deadline or a signal.

use std::time::Duration;

use serde_json::json;
use triwire_core::TaskState::{Canceled, Completed, InputRequired};
use triwire_core::log::{Checkpoint, Entry, Resumption, Wait};
use triwire_core::{ProtoValue, Timestamp};

use super::{Subject, chunk, creation, offered, status_at, stored};
use crate::{Activity, Append, Appended, Scope, Store, TaskKey, Work, Writer};

const DAY: Duration = Duration::from_secs(86_400);

pub(super) fn wait(key: &str, seconds: f64) -> Entry {
    Entry::Waiting(Wait::new(key, Timestamp::now() + Duration::from_secs_f64(seconds)).into())
}

fn signal(value: &str) -> Entry {
    Entry::Signal(ProtoValue(json!(value)).into())
}

async fn waiting<'a>(store: &'a dyn Store, key: &str) -> Subject<'a> {
    Subject::new(store).await.write([wait(key, 3600.0)]).await
}

async fn news(task: &Subject<'_>) -> Vec<Entry> {
    task.store.read(&task.key, 3).await.unwrap()
}

/// Running and due tasks, once each. Whoever takes one over shuts the old run out.
pub async fn a_new_handler_is_offered_what_the_last_one_held(store: &dyn Store) {
    let (running, handed_over) =
        (Subject::new(store).await, Subject::new(store).await.write([Entry::HandedOver]).await);
    for entry in [status_at(Completed, 2), status_at(InputRequired, 2), wait("key", 3600.0)] {
        Subject::new(store).await.write([entry]).await;
    }
    assert_eq!(offered(store).await, [handed_over.needs_a_run().await]);

    store.begin();
    let (work, expected) = (offered(store).await, [running.needs_a_run().await, handed_over.needs_a_run().await]);
    assert!(work.len() == 2 && expected.iter().all(|each| work.contains(each)), "{work:?}");
    let taken = stored(running.try_write(Writer::Successor(running.head), [Entry::Resumed(Resumption::Crash)]).await);
    assert_eq!(running.try_write(Writer::Run(running.head), [chunk("stale")]).await, Appended::Refused(taken));
    assert_eq!(offered(store).await, []);
}

/// In a store that keeps clean-ups. The task is not idle meanwhile, and its log does not grow.
pub async fn a_clean_up_is_offered_until_a_handler_takes_it_on(store: &dyn Store) {
    if !store.keeps_clean_ups() {
        return;
    }
    let task = waiting(store, "key").await;
    let mut cancel = Append::new(task.key.clone(), Writer::Outsider(Activity::Waiting), [status_at(Canceled, 2)]);
    cancel.owes_clean_up = true;
    let canceled = stored(store.append(cancel).await.unwrap());
    assert_eq!(offered(store).await, []);
    assert_eq!(store.idle_tasks(&[Canceled], 10, 10).await.unwrap(), []);

    store.begin();
    assert_eq!(offered(store).await, [Work::Resume(task.key.clone(), canceled)]);
    let idle = stored(task.try_write(Writer::Successor(canceled), []).await);
    assert_eq!(task.try_write(Writer::Successor(canceled), []).await, Appended::Refused(idle));
    assert_eq!(store.read(&task.key, canceled.position).await.unwrap(), []);
    assert_eq!(store.idle_tasks(&[Canceled], 10, 10).await.unwrap(), [(task.key.clone(), idle)]);
    store.begin();
    assert_eq!(offered(store).await, []);
}

/// A handover, a deadline that is nearer than any so far, a signal, and an entry that a webhook has yet to get.
pub async fn a_claim_that_is_waiting_hears_of_new_work(store: &dyn Store) {
    let (signaled, hooked) = (waiting(store, "key").await, Subject::new(store).await);
    store.put_webhook(&hooked.key, super::webhooks::webhook("hook"), 1).await.unwrap();
    for entry in [Entry::HandedOver, wait("near", 0.3)] {
        let task = Subject::new(store).await;
        let (work, task) = claimed_during(store, task.write([entry])).await;
        assert_eq!(work, [task.needs_a_run().await]);
    }
    let (work, _) = claimed_during(store, store.signal("key", signal("yes"), DAY)).await;
    assert_eq!(work, [signaled.needs_a_run().await]);
    let (work, hooked) = claimed_during(store, hooked.write([chunk("a")])).await;
    assert!(matches!(&*work, [Work::Deliver(delivery)] if delivery.key == hooked.key), "{work:?}");
}

async fn claimed_during<T>(store: &dyn Store, write: impl Future<Output = T>) -> (Vec<Work>, T) {
    let once_it_waits = async {
        tokio::time::sleep(Duration::from_millis(50)).await;
        write.await
    };
    tokio::join!(async { store.claim().await.unwrap() }, once_it_waits)
}

/// Not before it, once, and again to a new handler if nothing came of it.
pub async fn a_wait_is_offered_at_its_deadline(store: &dyn Store) {
    let (_far, began) = (waiting(store, "far").await, std::time::Instant::now());
    let near = Subject::new(store).await.write([wait("near", 0.2)]).await;
    assert_eq!(store.claim().await.unwrap(), [near.needs_a_run().await]);
    assert!(began.elapsed() >= Duration::from_millis(190));
    assert_eq!(offered(store).await, []);
    store.begin();
    assert_eq!(store.claim().await.unwrap(), [near.needs_a_run().await]);
}

/// In any scope. It is in their logs, so a deadline that saw the head before it loses.
pub async fn a_signal_wakes_every_task_that_waits_on_its_key(store: &dyn Store) {
    let (first, other) = (waiting(store, "key").await, waiting(store, "other").await);
    let second = Subject::created(store, creation(Scope::new("t", "bob"), "")).await.write([wait("key", 3600.0)]).await;
    let watch = store.watch(&first.key);
    assert_eq!(store.signal("key", signal("yes"), DAY).await.unwrap(), 2);
    assert_eq!(watch.until(|head| head.position == 4).await.activity, Activity::Due);
    assert_eq!(
        [news(&first).await, news(&second).await, news(&other).await],
        [vec![signal("yes")], vec![signal("yes")], vec![]]
    );
    let work = offered(store).await;
    assert!(work.len() == 2 && work.contains(&first.needs_a_run().await) && work.contains(&second.needs_a_run().await));
    let late = first.try_write(Writer::Successor(first.head), [Entry::Resumed(Resumption::Deadline)]).await;
    assert!(matches!(late, Appended::Refused(_)));
    assert_eq!(news(&waiting(store, "key").await).await, []);
}

/// The first value counts, and only for as long as it was to be kept.
pub async fn an_early_signal_is_kept_for_one_wait(store: &dyn Store) {
    for (key, value, keep) in [("key", "first", DAY), ("key", "second", DAY), ("stale", "old", Duration::ZERO)] {
        assert_eq!(store.signal(key, signal(value), keep).await.unwrap(), 0);
    }
    let task = waiting(store, "key").await;
    assert_eq!(news(&task).await, [signal("first")]);
    assert_eq!(offered(store).await, [task.needs_a_run().await]);
    assert_eq!([news(&waiting(store, "key").await).await, news(&waiting(store, "stale").await).await], [[], []]);
}

/// By a cancel, a deletion, its deadline or an earlier signal.
pub async fn a_signal_does_not_reach_a_wait_that_has_ended(store: &dyn Store) {
    let (canceled, deleted, late) = (waiting(store, "a").await, waiting(store, "a").await, waiting(store, "a").await);
    stored(canceled.try_write(Writer::Outsider(Activity::Waiting), [status_at(Canceled, 2)]).await);
    store.delete(&[deleted.key]).await.unwrap();
    stored(late.try_write(Writer::Successor(late.head), [Entry::Resumed(Resumption::Deadline)]).await);
    assert_eq!(store.signal("a", signal("yes"), DAY).await.unwrap(), 0);
    assert_eq!(offered(store).await, []);

    let task = waiting(store, "b").await;
    assert_eq!(store.signal("b", signal("first"), DAY).await.unwrap(), 1);
    assert_eq!(store.signal("b", signal("second"), DAY).await.unwrap(), 0);
    assert_eq!(news(&task).await, [signal("first")]);
}

/// For a store that [takes mail](Store::takes_mail).
pub async fn mail_leaves_a_run_or_its_offer_standing(store: &dyn Store) {
    if !store.takes_mail() {
        return;
    }
    let post = async |key: &TaskKey| {
        let mail = Entry::Checkpoint(Checkpoint::new(Checkpoint::MAIL, 1).into());
        let mut append = Append::new(key.clone(), Writer::Outsider(Activity::Running), [mail]);
        append.keeps_run = true;
        stored(store.append(append).await.unwrap())
    };
    let mut task = Subject::created(store, creation(Scope::new("t", "bob"), "")).await;
    assert_eq!(store.find(&task.key.id).await.unwrap().as_ref(), Some(&task.key));
    assert_eq!(store.find("nothing").await.unwrap(), None);
    task.head = post(&task.key).await;
    let task = task.write([chunk("the run goes on")]).await;
    assert_eq!(offered(store).await, []);

    store.begin();
    post(&task.key).await;
    assert!(matches!(&offered(store).await[..], [Work::Resume(key, _)] if *key == task.key));
}

/// An uninterruptible step may end after its task.
pub async fn the_record_of_a_step_follows_the_end_only_while_a_clean_up_is_owed(store: &dyn Store) {
    if !store.keeps_clean_ups() {
        return;
    }
    let task = Subject::new(store).await;
    let record = Entry::Checkpoint(Checkpoint::new(Checkpoint::STEP, 1).into());
    let mut head = task.head;
    for entry in [status_at(Canceled, 2), record.clone()] {
        let mut append = Append::new(task.key.clone(), Writer::Successor(head), [entry]);
        append.owes_clean_up = true;
        head = stored(store.append(append).await.unwrap());
    }
    let head = stored(task.try_write(Writer::Successor(head), []).await);
    assert_eq!(task.try_write(Writer::Successor(head), [record.clone()]).await, Appended::Refused(head));
    assert_eq!((news(&task).await, task.stored_head().await), (vec![record], head));
}
