//! The tasks that wait, and the signals that came before their wait.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;
use triwire_core::Timestamp;
use triwire_core::log::{Entry, Wait};

/// An `Instant` overflows somewhere past this.
const LONGEST: Duration = Duration::from_secs(30 * 365 * 86_400);

#[derive(Debug, Default)]
pub(super) struct Waits {
    by_task: HashMap<Arc<str>, (String, Instant)>,
    by_key: HashMap<String, HashSet<Arc<str>>>,
    /// Without those whose deadline has been announced.
    by_deadline: BTreeSet<(Instant, Arc<str>)>,
    kept: HashMap<String, (Entry, Instant)>,
    kept_by_expiry: BTreeSet<(Instant, String)>,
    pub(super) kept_bytes: usize,
}

fn after(time: Duration) -> Instant {
    Instant::now() + time.min(LONGEST)
}

pub(super) fn signal_size(key: &str, signal: &Entry) -> usize {
    signal.size() + 2 * (key.len() + size_of::<(Instant, String)>())
}

impl Waits {
    /// Gives the signal that was kept for this wait, if there is one.
    pub(super) fn begin(&mut self, id: &Arc<str>, wait: &Wait) -> Option<Entry> {
        let left = wait.deadline.unix_millis().saturating_sub(Timestamp::now().unix_millis());
        let deadline = after(Duration::from_millis(left.try_into().unwrap_or_default()));
        self.by_task.insert(id.clone(), (wait.key.clone(), deadline));
        self.by_key.entry(wait.key.clone()).or_default().insert(id.clone());
        self.by_deadline.insert((deadline, id.clone()));
        self.forget_expired();
        self.take_kept(&wait.key)
    }

    pub(super) fn end(&mut self, id: &Arc<str>) {
        let Some((key, deadline)) = self.by_task.remove(id) else { return };
        self.by_deadline.remove(&(deadline, id.clone()));
        if self.by_key.get_mut(&key).is_some_and(|ids| ids.remove(id) && ids.is_empty()) {
            self.by_key.remove(&key);
        }
    }

    pub(super) fn on(&self, key: &str) -> Vec<Arc<str>> {
        self.by_key.get(key).into_iter().flatten().cloned().collect()
    }

    pub(super) fn next_deadline(&self) -> Option<Instant> {
        self.by_deadline.first().map(|(deadline, _)| *deadline)
    }

    pub(super) fn take_overdue(&mut self) -> Option<Arc<str>> {
        self.next_deadline().filter(|deadline| *deadline <= Instant::now())?;
        self.by_deadline.pop_first().map(|(_, id)| id)
    }

    /// Lets every deadline be announced again.
    pub(super) fn rearm(&mut self) {
        self.by_deadline = self.by_task.iter().map(|(id, (_, deadline))| (*deadline, id.clone())).collect();
    }

    pub(super) fn keep(&mut self, key: &str, signal: Entry, time: Duration) {
        if !self.kept.contains_key(key) {
            let expiry = after(time);
            self.kept_bytes += signal_size(key, &signal);
            self.kept.insert(key.into(), (signal, expiry));
            self.kept_by_expiry.insert((expiry, key.into()));
        }
    }

    pub(super) fn forget_expired(&mut self) {
        while let Some((_, key)) = self.kept_by_expiry.first().filter(|(expiry, _)| *expiry <= Instant::now()).cloned()
        {
            self.take_kept(&key);
        }
    }

    pub(super) fn take_kept(&mut self, key: &str) -> Option<Entry> {
        let (signal, expiry) = self.kept.remove(key)?;
        self.kept_by_expiry.remove(&(expiry, key.into()));
        self.kept_bytes -= signal_size(key, &signal);
        Some(signal)
    }
}
