//! All the tasks in memory, and the accounting that keeps them within the limit.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
use tokio::time::Instant;
use triwire_core::TaskState;
use triwire_core::log::Entry;

use super::index::Index;
use super::log::BATCH_BYTES;
use super::record::{RECORD_BYTES, Record, View, webhook_size};
use super::waits::{Waits, signal_size};
use crate::{
    Activity, Admission, Append, Appended, Head, NewWebhook, Query, Scope, StoreError, StoreResult, TaskKey, Watchers,
    Webhook, Work,
};

/// A run that has begun is not failed for want of room until the store holds this many times its limit.
const OVERDRAFT: usize = 2;
/// Finished tasks keep this fraction of the limit even then, so that their callers can still fetch them.
const FINISHED_SHARE: usize = 8;
/// Bounds the work of one eviction.
const MOST_SPARED: usize = 256;

#[derive(Debug, Default)]
pub(super) struct Tasks {
    // The server names tasks and owners, so these two need no hash that resists attack.
    pub(super) records: HashMap<Arc<str>, Box<Record>>,
    indexes: HashMap<Scope, Index>,
    /// The tasks that may be evicted, in the order that they finished.
    finished: VecDeque<Arc<str>>,
    pub(super) due: Vec<Work>,
    pub(super) waits: Waits,
    #[cfg(feature = "operator")]
    pub(super) listings: Option<Box<super::operator::Listings>>,
    /// Told of a signal at once. The store tells them of other appends, outside its lock.
    watchers: Watchers,
    last_webhook: u64,
    used: usize,
    /// The part of `used` that belongs to finished tasks.
    evictable: usize,
    limit: usize,
}

impl Tasks {
    pub(super) fn new(limit: usize, watchers: Watchers) -> Self {
        Self { limit, watchers, ..Self::default() }
    }

    pub(super) fn used(&self) -> usize {
        self.used + self.waits.kept_bytes
    }

    pub(super) fn has_work(&self) -> bool {
        !self.due.is_empty()
    }

    /// The work that is due, and when more will be.
    pub(super) fn take_work(&mut self) -> (Vec<Work>, Option<Instant>) {
        while let Some(id) = self.waits.take_overdue() {
            self.due.push(Work::Resume(self.records[&id].key(), self.records[&id].head));
        }
        (std::mem::take(&mut self.due), self.waits.next_deadline())
    }

    pub(super) fn offer_all_again(&mut self) {
        self.waits.rearm();
        self.due.clear();
        let mut records: Vec<&Record> = self.records.values().map(|record| &**record).collect();
        records.sort_unstable_by_key(|record| &record.place.id);
        for record in records {
            self.due.extend(record.deliveries(true));
            if matches!(record.head.activity, Activity::Running | Activity::Due) {
                self.due.push(Work::Resume(record.key(), record.head));
            }
        }
    }

    pub(super) fn idle(&self, states: &[TaskState], before: i64, limit: usize) -> Vec<(TaskKey, Head)> {
        let sets = self.indexes.values().flat_map(|index| states.iter().map(|state| index.in_state(*state)));
        let old = sets.flat_map(|places| places.take_while(|place| place.time < before));
        let old = old.map(|place| &self.records[&place.id]);
        let idle = old.filter(|record| record.head.activity == Activity::Idle && record.has_told_webhooks());
        idle.take(limit).map(|record| (record.key(), record.head)).collect()
    }

    pub(super) fn count(&self) -> Vec<(TaskState, u64)> {
        let mut counts = BTreeMap::new();
        for (state, tasks) in self.indexes.values().flat_map(Index::count) {
            *counts.entry(state).or_default() += tasks;
        }
        counts.into_iter().collect()
    }

    pub(super) fn signal(&mut self, key: &str, signal: &Entry, keep: Duration) -> StoreResult<usize> {
        self.waits.forget_expired();
        let waiting = self.waits.on(key);
        self.check_room(signal_size(key, signal) * waiting.len().max(1), self.limit)?;
        if waiting.is_empty() {
            self.waits.keep(key, signal.clone(), keep);
        }
        for id in &waiting {
            self.wake(id, signal.clone());
        }
        self.evict();
        Ok(waiting.len())
    }

    fn wake(&mut self, id: &Arc<str>, signal: Entry) {
        let key = self.records[id].key();
        let head = self.records[id].head;
        let append = Append::signal(key, signal);
        if let Ok(Admission::Write(head)) = append.admit(Some(head)) {
            self.write(&append, head);
            self.watchers.publish(id, head, Arc::default());
        }
    }

    pub(super) fn delete(&mut self, keys: &[TaskKey]) -> usize {
        let mut deleted = 0;
        for key in keys {
            if self.get(key).is_ok() {
                self.remove(&key.id);
                self.watchers.publish_deletion(&key.id);
                deleted += 1;
            }
        }
        // The ids of deleted tasks are dropped from the queue once they are most of it.
        if self.finished.len() > 2 * self.records.len() {
            self.finished.retain(|id| self.records.contains_key(id));
        }
        deleted
    }

    pub(super) fn find(&self, id: &str) -> Option<TaskKey> {
        self.records.get(id).map(|record| record.key())
    }

    pub(super) fn get(&self, key: &TaskKey) -> StoreResult<&Record> {
        self.records
            .get(&key.id)
            .map(|record| &**record)
            .filter(|record| record.scope == key.scope)
            .ok_or(StoreError::NotFound)
    }

    /// The tasks of a page, how many were found with the one after it, and the total.
    pub(super) fn list(&self, scope: &Scope, query: &Query) -> (Vec<View>, usize, usize) {
        let Some(index) = self.indexes.get(scope) else { return (Vec::new(), 0, 0) };
        let (places, total) = index.find(query);
        let views = places.iter().take(query.limit).map(|place| self.records[&place.id].view()).collect();
        (views, places.len(), total)
    }

    pub(super) fn append(&mut self, append: &Append) -> StoreResult<Appended> {
        let earlier = append.message.and_then(|message| self.indexes.get(&append.key.scope)?.by_message.get(&message));
        if let Some(id) = earlier {
            return Ok(Appended::Repeat(id.clone()));
        }
        let record = self.get(&append.key).ok();
        let head = match append.admit(record.map(|record| record.head))? {
            Admission::Write(head) => head,
            Admission::Answer(appended) => return Ok(appended),
        };
        let mut size = append.size + BATCH_BYTES + if record.is_none() { RECORD_BYTES } else { 0 };
        if let Some(NewWebhook { webhook, limit }) = append.webhook.as_deref() {
            record.map_or(Ok(()), |record| record.check_room_for_webhook(&webhook.config.id, *limit))?;
            size += webhook_size(webhook);
        }
        if append.begins_turn() {
            self.check_room(size, self.limit)?;
        } else if !append.is_essential() {
            self.check_room(size, self.limit.saturating_mul(OVERDRAFT))?;
        }
        self.write(append, head);
        self.evict();
        Ok(Appended::Stored(head))
    }

    fn write(&mut self, append: &Append, head: Head) {
        let key = &append.key;
        let status_time = append.status_time();
        let index = self.indexes.entry(key.scope.clone()).or_default();
        let record = self.records.entry(key.id.clone()).or_insert_with(|| {
            let record = Record::new(key.scope.clone(), key.id.clone(), append.context_id().unwrap_or_default());
            self.used += record.size();
            Box::new(record)
        });
        let size = record.size();
        if record.head.activity == Activity::Waiting {
            self.waits.end(&key.id);
        }
        let kept_signal = append.wait().and_then(|wait| self.waits.begin(&key.id, wait));
        if let Some(message) = append.message {
            index.by_message.insert(message, record.place.id.clone());
            record.messages.reserve_exact(1);
            record.messages.push(message);
        }
        if let Some(new) = &append.webhook {
            self.last_webhook += 1;
            record.put_webhook(new.webhook.clone(), self.last_webhook);
        }
        let before = record.head;
        record.push(append, head);
        if let Some(time) = status_time {
            let old_place = record.place.clone();
            record.place.time = time;
            index.place(record, (before.position > 0).then_some((before.state, &old_place)));
        }
        #[cfg(feature = "operator")]
        if let Some(listings) = &mut self.listings
            && (status_time.is_some() || before.activity != head.activity)
        {
            listings.note_change(record);
        }
        self.due.extend(record.deliveries(false));
        for hook in &mut record.webhooks {
            hook.held = true;
        }
        if head.activity == Activity::Due {
            self.due.push(Work::Resume(key.clone(), head));
        }
        self.used = self.used + record.size() - size;
        if record.is_finished() {
            self.evictable += record.size();
            self.finished.push_back(record.place.id.clone());
        }
        if let Some(signal) = kept_signal {
            self.wake(&key.id, signal);
        }
    }

    pub(super) fn put_webhook(&mut self, key: &TaskKey, webhook: Webhook, limit: usize) -> StoreResult<()> {
        self.get(key)?.check_room_for_webhook(&webhook.config.id, limit)?;
        self.check_room(webhook_size(&webhook), self.limit)?;
        self.last_webhook += 1;
        let number = self.last_webhook;
        self.change(key, |record| record.put_webhook(webhook, number))
    }

    /// Changes a task's webhooks or its snapshot, and updates the counts of bytes.
    pub(super) fn change<T>(&mut self, key: &TaskKey, change: impl FnOnce(&mut Record) -> T) -> StoreResult<T> {
        let record =
            self.records.get_mut(&key.id).filter(|record| record.scope == key.scope).ok_or(StoreError::NotFound)?;
        let size = record.size();
        let was_finished = record.is_finished();
        let result = change(record);
        self.used = self.used + record.size() - size;
        if was_finished {
            self.evictable -= size;
        }
        if record.is_finished() {
            self.evictable += record.size();
            if !was_finished {
                self.finished.push_back(record.place.id.clone());
            }
        }
        self.evict();
        Ok(result)
    }

    /// Called before any eviction, so that no finished task is evicted for a write that cannot fit anyway.
    fn check_room(&self, size: usize, most: usize) -> StoreResult<()> {
        if self.used() - self.evictable + size <= most { Ok(()) } else { Err(StoreError::Full(self.limit)) }
    }

    fn evict(&mut self) {
        let mut spared = Vec::new();
        // The task that finished last stays, since its caller has yet to read it.
        while self.used() > self.limit
            && self.evictable > self.limit / FINISHED_SHARE
            && self.finished.len() > 1
            && let Some(id) = self.finished.pop_front()
        {
            // So does one that a call or a stream is still reading, but readers that stall must not fill the store.
            let has_room = self.used() <= self.limit.saturating_mul(OVERDRAFT) && spared.len() < MOST_SPARED;
            if has_room && self.watchers.is_watched(&id) {
                spared.push(id);
            } else {
                self.remove(&id);
            }
        }
        for id in spared.into_iter().rev() {
            self.finished.push_front(id);
        }
    }

    fn remove(&mut self, id: &Arc<str>) {
        let Some(record) = self.records.remove(id) else { return };
        #[cfg(feature = "operator")]
        if let Some(listings) = &mut self.listings {
            listings.forget(id);
        }
        self.used -= record.size();
        if record.is_finished() {
            self.evictable -= record.size();
        } else {
            self.waits.end(id);
        }
        if let Some(index) = self.indexes.get_mut(&record.scope) {
            index.remove(&record);
            if index.is_empty() {
                self.indexes.remove(&record.scope);
            }
        }
    }
}
