//! All the tasks in memory, and the accounting that keeps them within the limit.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use triwire_core::TaskPushNotificationConfig;

use super::index::Index;
use super::record::{BATCH_BYTES, Log, RECORD_BYTES, Record, webhook_size};
use crate::store::{Admission, Append, Appended, Delivery, Head, Query, Scope, StoreError, StoreResult, TaskKey, Work};

#[derive(Debug, Default)]
pub(super) struct Tasks {
    records: HashMap<Arc<str>, Box<Record>>,
    indexes: HashMap<Scope, Index>,
    /// The tasks that may leave, in the order that they finished.
    finished: VecDeque<Arc<str>>,
    due: Vec<Work>,
    last_webhook: u64,
    used: usize,
    /// The part of `used` that belongs to finished tasks.
    spare: usize,
    limit: usize,
}

impl Tasks {
    pub(super) fn new(limit: usize) -> Self {
        Self { limit, ..Self::default() }
    }

    pub(super) fn used(&self) -> usize {
        self.used
    }

    pub(super) fn has_work(&self) -> bool {
        !self.due.is_empty()
    }

    pub(super) fn take_work(&mut self) -> Vec<Work> {
        std::mem::take(&mut self.due)
    }

    pub(super) fn get(&self, key: &TaskKey) -> StoreResult<&Record> {
        self.records
            .get(&key.id)
            .map(|record| &**record)
            .filter(|record| record.scope == key.scope)
            .ok_or(StoreError::NotFound)
    }

    pub(super) fn list(&self, scope: &Scope, query: &Query) -> (Vec<Log>, bool, usize) {
        let Some(index) = self.indexes.get(scope) else { return (Vec::new(), false, 0) };
        let (places, total) = index.find(query, |id| &self.records[id]);
        let logs = places.iter().take(query.limit).map(|place| self.records[&place.id].log()).collect();
        (logs, places.len() > query.limit, total)
    }

    pub(super) fn append(&mut self, append: Append) -> StoreResult<Appended> {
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
        if let Some((config, limit)) = &append.webhook {
            record.map_or(Ok(()), |record| record.check_room_for_webhook(&config.id, *limit))?;
            size += webhook_size(config);
        }
        if !append.only_ends() {
            self.check_room(size)?;
        }
        self.write(append, head);
        self.evict();
        Ok(Appended::Stored(head))
    }

    fn write(&mut self, append: Append, head: Head) {
        let (key, status_time) = (&append.key, append.status_time());
        let index = self.indexes.entry(key.scope.clone()).or_default();
        let record = self.records.entry(key.id.clone()).or_insert_with(|| {
            let record = Record::new(key.scope.clone(), key.id.clone(), append.context_id().unwrap_or_default());
            index.join_context(&record);
            self.used += record.size();
            Box::new(record)
        });
        let size = record.size();
        if let Some(message) = append.message {
            index.by_message.insert(message, record.place.id.clone());
            record.messages.push(message);
        }
        if let Some((config, _)) = append.webhook {
            self.last_webhook += 1;
            record.put_webhook(config, self.last_webhook);
        }
        if let Some(time) = status_time {
            index.unplace(record);
            record.place.time = time;
        }
        record.push(append.entries, head);
        if status_time.is_some() {
            index.place(record);
        }
        for webhook in record.webhooks.iter_mut().filter(|webhook| !webhook.held) {
            webhook.held = true;
            let delivery = Delivery::new(key.clone(), record.context_id.to_string(), webhook.number, webhook.cursor);
            self.due.push(Work::Deliver(delivery));
        }
        self.used = self.used + record.size() - size;
        if record.is_finished() {
            self.spare += record.size();
            self.finished.push_back(record.place.id.clone());
        }
    }

    pub(super) fn put_webhook(
        &mut self,
        key: &TaskKey,
        config: TaskPushNotificationConfig,
        limit: usize,
    ) -> StoreResult<()> {
        self.get(key)?.check_room_for_webhook(&config.id, limit)?;
        self.check_room(webhook_size(&config))?;
        self.last_webhook += 1;
        let number = self.last_webhook;
        self.change(key, |record| record.put_webhook(config, number))
    }

    /// Changes a task's webhooks, and keeps the accounts.
    pub(super) fn change<T>(&mut self, key: &TaskKey, change: impl FnOnce(&mut Record) -> T) -> StoreResult<T> {
        let record =
            self.records.get_mut(&key.id).filter(|record| record.scope == key.scope).ok_or(StoreError::NotFound)?;
        let (size, was_finished) = (record.size(), record.is_finished());
        let result = change(record);
        self.used = self.used + record.size() - size;
        if was_finished {
            self.spare = self.spare + record.size() - size;
        } else if record.is_finished() {
            self.spare += record.size();
            self.finished.push_back(record.place.id.clone());
        }
        self.evict();
        Ok(result)
    }

    /// Checked before anything leaves, so that a write that cannot fit costs no finished task its place.
    fn check_room(&self, size: usize) -> StoreResult<()> {
        if self.used - self.spare + size <= self.limit { Ok(()) } else { Err(StoreError::Full(self.limit)) }
    }

    fn evict(&mut self) {
        // The task that finished last stays, since its caller has yet to read it.
        while self.used > self.limit
            && self.finished.len() > 1
            && let Some(record) = self.finished.pop_front().and_then(|id| self.records.remove(&id))
        {
            self.used -= record.size();
            self.spare -= record.size();
            if let Some(index) = self.indexes.get_mut(&record.scope) {
                index.remove(&record);
                if index.is_empty() {
                    self.indexes.remove(&record.scope);
                }
            }
        }
    }
}
