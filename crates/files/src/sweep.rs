//! Removing files: at once when their task is deleted, and in time whenever nothing holds them.
//!
//! The second needs no record of the first, so it also finds what a crash left behind. Every replica does both.

use std::collections::{HashMap, HashSet};
use std::pin::pin;
use std::time::Instant;

use futures_util::TryStreamExt;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::sleep;
use triwire_core::Result;
use triwire_server::store::{Scope, TaskKey};

use crate::Files;
use crate::layout::{ABOUT, CONTENT, FileKey, Listing, Owner, REMOVING, SEALED, hold};

/// A sweep rests for at least this many times as long as it worked, so that a large store is not listed all the time.
const REST_FACTOR: u32 = 10;

/// The ids of the tasks that have been deleted since their files were last looked for.
#[derive(Default)]
pub(crate) struct Released {
    tasks: Mutex<HashMap<Scope, HashSet<String>>>,
    added: Notify,
}

impl Released {
    pub(crate) fn add(&self, tasks: &[TaskKey]) {
        let mut released = self.tasks.lock();
        for task in tasks {
            released.entry(task.scope.clone()).or_default().insert(task.id.to_string());
        }
        self.added.notify_one();
    }
}

impl Files {
    pub(crate) async fn sweep_released(&self) {
        loop {
            self.released.added.notified().await;
            let began = Instant::now();
            let released = std::mem::take(&mut *self.released.tasks.lock());
            for (scope, deleted) in released {
                if let Err(cause) = self.release_files(&Owner::of(&scope), &deleted).await {
                    tracing::warn!(%cause, "the files of deleted tasks stay until a later sweep");
                }
            }
            sleep(began.elapsed()).await;
        }
    }

    pub(crate) async fn remove_all(&self, owner: &Owner) -> Result<()> {
        let mut files = pin!(self.bucket.files(Some(owner)));
        while let Some((file, listing)) = files.try_next().await? {
            self.remove(&file, &listing).await?;
        }
        Ok(())
    }

    pub(crate) async fn release_files(&self, owner: &Owner, deleted: &HashSet<String>) -> Result<()> {
        let mut files = pin!(self.bucket.files(Some(owner)));
        while let Some((file, listing)) = files.try_next().await? {
            let gone: Vec<_> = listing.tasks.iter().filter(|task| deleted.contains(*task)).collect();
            if !gone.is_empty() && gone.len() == listing.tasks.len() {
                self.remove(&file, &listing).await?;
                continue;
            }
            for task in gone {
                self.bucket.delete(&file, &hold(task)).await?;
            }
        }
        Ok(())
    }

    pub(crate) async fn sweep_unused(&self) {
        loop {
            let began = Instant::now();
            if let Err(cause) = self.remove_unused().await {
                tracing::warn!(%cause, "unused files stay until the next sweep");
            }
            sleep(self.policy.period().max(began.elapsed() * REST_FACTOR)).await;
        }
    }

    async fn remove_unused(&self) -> Result<()> {
        // An owner's files come together, and their scope is read from the first that needs it.
        let mut known: Option<(Owner, Scope)> = None;
        let mut files = pin!(self.bucket.files(None));
        while let Some((file, listing)) = files.try_next().await? {
            // A file is stored before its task is, so a young one may have a holder that cannot be found yet.
            let mut stays = !listing.is_older_than(self.policy.keep_unused);
            if !stays && listing.content.is_some() && !listing.tasks.is_empty() {
                if known.as_ref().is_none_or(|(owner, _)| *owner != file.owner) {
                    known = self.bucket.about(&file).await?.map(|about| (file.owner.clone(), about.scope()));
                }
                let Some((_, scope)) = &known else { continue };
                stays = self.is_held(scope, &listing).await?;
                if stays && listing.is_being_removed {
                    self.bucket.delete(&file, REMOVING).await?;
                }
            }
            if !stays {
                self.remove(&file, &listing).await?;
            }
        }
        Ok(())
    }

    /// Removes a file, unless somebody has used it since it was listed so.
    async fn remove(&self, file: &FileKey, judged: &Listing) -> Result<()> {
        // Whoever attaches a file marks it and then looks, as we do. So at least one of the two sees the other.
        self.bucket.mark(file, REMOVING).await?;
        let listing = self.bucket.list(file).await?;
        let is_untouched =
            listing.changed <= judged.changed && listing.tasks.iter().all(|id| judged.tasks.contains(id));
        if is_untouched {
            // The bytes go first: the other objects are how a sweep would find them after a crash.
            self.bucket.delete(file, CONTENT).await?;
            self.bucket.delete(file, SEALED).await?;
            self.bucket.tidy(file).await;
            for task in &listing.tasks {
                self.bucket.delete(file, &hold(task)).await?;
            }
            self.bucket.delete(file, ABOUT).await?;
        }
        self.bucket.delete(file, REMOVING).await?;
        if is_untouched {
            self.bucket.tidy(file).await;
            self.quotas.recount(&file.owner);
        }
        Ok(())
    }
}
