//! Moves a run's entries from its outbox into the store.

use triwire_core::log::Entry;

use super::Run;
use crate::store::{Append, Appended, Head, StoreError, StoreResult, Watch, Writer};

impl Run<'_> {
    /// Stores entries until the run ends. If the task is taken from the run first, cancels the run. Gives the last head
    /// that it saw, and leaves in `head` the last epoch that was the run's.
    pub(super) async fn flush(&self, head: &mut Head, watch: Watch) -> Head {
        let last = loop {
            let taken = tokio::select! {
                biased;
                entries = self.context.outbox.take() => Ok(entries),
                latest = watch.until(|latest| latest.epoch > head.epoch) => Err(latest),
            };
            let entries = match taken {
                Ok(Some(entries)) => entries,
                Ok(None) => return *head,
                #[cfg(feature = "steps")]
                Err(latest) if Box::pin(self.read_mail(head, latest)).await.is_some() => continue,
                Err(latest) => break latest,
            };
            let count = entries.len();
            match self.append(head, entries, &watch).await {
                Ok(Appended::Stored(stored)) => {
                    *head = stored;
                    self.context.outbox.confirm(count);
                }
                Err(full @ StoreError::Full(_)) => {
                    tracing::warn!(task_id = &*self.context.key.id, "{full}");
                    let failure = self.context.failure(&format!("The task could not be kept: {full}."));
                    if let Ok(Appended::Stored(failed)) = Box::pin(self.append(head, vec![failure], &watch)).await {
                        *head = failed;
                    }
                    break *head;
                }
                Ok(Appended::Refused(latest)) => break latest,
                _ => break *head,
            }
        };
        self.context.outbox.abandon();
        #[cfg(feature = "steps")]
        let last = Box::pin(self.outlast_steps(head, last)).await;
        self.context.cancel.cancel();
        last
    }

    #[cfg(not(feature = "steps"))]
    async fn append(&self, head: &Head, entries: Vec<Entry>, watch: &Watch) -> StoreResult<Appended> {
        self.store(&self.append_at(*head, entries, false), watch).await
    }

    /// Mail may have come between, and the entries then follow that.
    #[cfg(feature = "steps")]
    async fn append(&self, head: &mut Head, mut entries: Vec<Entry>, watch: &Watch) -> StoreResult<Appended> {
        loop {
            self.context.steps.amend_suspension(&mut entries, &self.context.key.id);
            let append = self.append_at(*head, entries, self.context.steps.has_deferred());
            let latest = match self.store(&append, watch).await? {
                Appended::Refused(latest) => latest,
                appended => return Ok(appended),
            };
            entries = match Box::pin(self.read_mail(head, latest)).await {
                Some(arrived) if arrived.begins_otherwise => return Ok(Appended::Stored(latest)),
                Some(_) => append.entries.to_vec(),
                None => return Ok(Appended::Refused(latest)),
            };
        }
    }

    fn append_at(&self, head: Head, entries: Vec<Entry>, has_deferred: bool) -> Append {
        let append = Append::new(self.context.key.clone(), Writer::Run(head), entries);
        if has_deferred || self.has_timed_out() { self.storage().owing_clean_up(append) } else { append }
    }

    async fn store(&self, append: &Append, watch: &Watch) -> StoreResult<Appended> {
        let storage = self.storage();
        storage.retry(&self.context.key.id, || storage.store.append(append.clone()), || watch.report_stall()).await
    }
}
