//! The operator's view of the tasks in memory. A search goes through all listings, of which there are as few as fit.

use std::sync::Arc;

use async_trait::async_trait;
use foldhash::HashMap;

use super::MemoryStore;
use super::record::Record;
use crate::operator::{Listing, Loss, Operable, Search, Status, WebhookState};
use crate::{Delivery, StoreResult, TaskKey, Work};

#[derive(Debug, Default)]
pub(super) struct Listings {
    listed: HashMap<Arc<str>, Listing>,
    /// The tasks that have changed, each with the version that its listing must reach.
    unlisted: HashMap<Arc<str>, u64>,
    last_number: i64,
}

impl Listings {
    pub(super) fn note_change(&mut self, record: &Record) {
        self.unlisted.insert(record.place.id.clone(), record.head.version());
    }

    pub(super) fn forget(&mut self, id: &str) {
        self.listed.remove(id);
        self.unlisted.remove(id);
    }

    fn store(&mut self, mut listing: Listing) {
        let id = listing.key.id.clone();
        if self.unlisted.get(&id).is_some_and(|version| *version <= listing.version) {
            self.unlisted.remove(&id);
        }
        match self.listed.get(&id) {
            Some(earlier) if earlier.version > listing.version => return,
            Some(earlier) => listing.number = earlier.number,
            None => {
                self.last_number += 1;
                listing.number = self.last_number;
            }
        }
        self.listed.insert(id, listing);
    }

    fn matching<'a>(&'a self, status: Status, search: &'a Search) -> impl Iterator<Item = &'a Listing> {
        self.listed.values().filter(move |listing| listing.status == status && search.matches(listing))
    }
}

#[async_trait]
impl Operable for MemoryStore {
    async fn start_listing(&self) -> StoreResult<()> {
        let tasks = &mut *self.tasks.lock();
        tasks.listings.get_or_insert_with(|| {
            let mut listings = Box::<Listings>::default();
            tasks.records.values().for_each(|record| listings.note_change(record));
            listings
        });
        Ok(())
    }

    async fn unlisted(&self, limit: usize) -> StoreResult<Vec<Listing>> {
        let tasks = self.tasks.lock();
        let changed = tasks.listings.iter().flat_map(|listings| listings.unlisted.keys()).map(|id| &tasks.records[id]);
        let bare = changed.map(|it| Listing::of_head(it.key(), 0, it.context_id.to_string(), it.head, it.place.time));
        Ok(bare.take(limit).collect())
    }

    async fn relist(&self, new: Vec<Listing>) -> StoreResult<()> {
        let tasks = &mut *self.tasks.lock();
        if let Some(listings) = &mut tasks.listings {
            new.into_iter().filter(|it| tasks.records.contains_key(&it.key.id)).for_each(|it| listings.store(it));
        }
        Ok(())
    }

    async fn search(&self, status: Status, search: &Search, limit: usize) -> StoreResult<Vec<Listing>> {
        let tasks = self.tasks.lock();
        let mut found = Vec::from_iter(tasks.listings.iter().flat_map(|listings| listings.matching(status, search)));
        if found.len() > limit {
            let sign = if search.oldest_first { 1 } else { -1 };
            found.select_nth_unstable_by_key(limit, |listing| (sign * listing.time, sign * listing.number));
        }
        let mut page = Vec::from_iter(found.into_iter().take(limit).cloned());
        search.sort(&mut page);
        Ok(page)
    }

    async fn count_matches(&self, status: Status, search: &Search, limit: usize) -> StoreResult<usize> {
        Ok(self.tasks.lock().listings.iter().flat_map(|listings| listings.matching(status, search)).take(limit).count())
    }

    async fn webhook_states(&self, key: &TaskKey) -> StoreResult<Vec<WebhookState>> {
        let tasks = self.tasks.lock();
        let states = tasks.get(key)?.webhooks.iter().map(|hook| WebhookState {
            webhook: hook.webhook.clone(),
            number: hook.number,
            cursor: hook.cursor,
            loss: hook.loss.as_deref().cloned(),
        });
        Ok(states.collect())
    }

    async fn record_loss(&self, delivery: &Delivery, mut loss: Loss) -> StoreResult<()> {
        self.tasks.lock().change(&delivery.key, |record| {
            if let Some(hook) = record.webhooks.iter_mut().find(|hook| hook.number == delivery.webhook) {
                loss.after = hook.loss.as_ref().map_or(loss.after, |earlier| earlier.after);
                hook.loss = Some(Box::new(loss));
            }
        })
    }

    async fn redeliver(&self, key: &TaskKey, webhook: u64) -> StoreResult<bool> {
        let mut tasks = self.tasks.lock();
        let delivery = tasks.change(key, |record| {
            let hook = record.webhooks.iter_mut().find(|hook| hook.number == webhook && !hook.held)?;
            hook.cursor = hook.loss.take()?.after;
            hook.held = true;
            Some(Delivery::new(key.clone(), record.context_id.to_string(), webhook, hook.cursor))
        })?;
        let Some(delivery) = delivery else { return Ok(false) };
        tasks.due.push(Work::Deliver(delivery));
        self.work_is_due.notify_one();
        Ok(true)
    }

    async fn purge(&self, signal_keys: Vec<String>) -> StoreResult<()> {
        let mut tasks = self.tasks.lock();
        for key in &signal_keys {
            tasks.waits.take_kept(key);
        }
        Ok(())
    }
}
