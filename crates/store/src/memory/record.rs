//! One task in memory.

use std::sync::Arc;

use triwire_core::log::{Entry, Position, binary};

use super::log::{self, Compacted, Log};
use super::sealed::{self, Sealed};
use crate::{
    Activity, Append, Delivery, Head, MessageKey, Place, Scope, Selection, Snapshot, StoreError, StoreResult, TaskKey,
    Webhook, Work,
};

/// What a task costs beside its entries: this record, its ids, and its rows in the indexes.
pub(super) const RECORD_BYTES: usize = size_of::<Record>() + 480;

#[derive(Debug)]
pub(super) struct Record {
    pub(super) scope: Scope,
    pub(super) context_id: Arc<str>,
    pub(super) place: Place,
    pub(super) head: Head,
    pub(super) messages: Vec<MessageKey>,
    pub(super) webhooks: Vec<Hook>,
    log: Form,
}

/// How a task's log is kept.
#[derive(Debug)]
enum Form {
    Open(Box<Log>),
    Sealed(Arc<[u8]>),
}

/// What a reader takes under the store's lock, to make a task of outside it.
pub(super) enum View {
    Open(log::View),
    Sealed(Sealed),
}

/// The same for a reader of the entries after a position.
pub(super) enum Excerpt {
    Open(log::Excerpt),
    Sealed(Sealed, Position),
}

#[derive(Debug)]
pub(super) struct Hook {
    pub(super) webhook: Webhook,
    pub(super) number: u64,
    pub(super) cursor: Position,
    pub(super) held: bool,
    #[cfg(feature = "operator")]
    pub(super) loss: Option<Box<crate::operator::Loss>>,
}

impl Record {
    pub(super) fn new(scope: Scope, id: Arc<str>, context_id: &str) -> Self {
        Self {
            scope,
            context_id: context_id.into(),
            place: Place { time: 0, id },
            head: Head::default(),
            messages: Vec::new(),
            webhooks: Vec::new(),
            log: Form::Open(Box::new(Log::new())),
        }
    }

    pub(super) fn size(&self) -> usize {
        let webhooks: usize = self.webhooks.iter().map(|hook| webhook_size(&hook.webhook)).sum();
        let log = match &self.log {
            Form::Open(log) => size_of::<Log>() + log.bytes(),
            Form::Sealed(buffer) => sealed::BUFFER_BYTES + buffer.len(),
        };
        RECORD_BYTES + log + webhooks
    }

    /// Adds the entries of an append that was admitted with this head.
    pub(super) fn push(&mut self, append: &Append, head: Head) {
        let before = std::mem::replace(&mut self.head, head);
        // A task that has ended and is idle admits no more entries.
        let Form::Open(log) = &mut self.log else { return };
        let earlier = if sealed::is_due(head) { log.unpacked() } else { None };
        let ids = [&*self.place.id, &*self.context_id];
        let buffer = earlier.and_then(|earlier| binary::encode(earlier.chain(&*append.entries), ids));
        match buffer {
            Some(buffer) => self.log = Form::Sealed(buffer.into()),
            None => log.push(before.position, append.entries.clone(), append.size),
        }
    }

    /// Whether nothing more will happen to the task, so that it may leave.
    pub(super) fn is_finished(&self) -> bool {
        self.head.state.is_terminal() && self.head.activity == Activity::Idle && self.has_told_webhooks()
    }

    pub(super) fn has_told_webhooks(&self) -> bool {
        self.webhooks.iter().all(|hook| !hook.held)
    }

    pub(super) fn key(&self) -> TaskKey {
        TaskKey { scope: self.scope.clone(), id: self.place.id.clone() }
    }

    /// Work for each webhook that is held, or each that is not.
    pub(super) fn deliveries(&self, held: bool) -> impl Iterator<Item = Work> {
        let hooks = self.webhooks.iter().filter(move |hook| hook.held == held);
        hooks
            .map(|hook| Work::Deliver(Delivery::new(self.key(), self.context_id.to_string(), hook.number, hook.cursor)))
    }

    pub(super) fn view(&self) -> View {
        match &self.log {
            Form::Open(log) => View::Open(log.view(self.head)),
            Form::Sealed(buffer) => View::Sealed(self.sealed(buffer)),
        }
    }

    pub(super) fn excerpt(&self, after: Position) -> Excerpt {
        match &self.log {
            Form::Open(log) => Excerpt::Open(log.excerpt(after)),
            Form::Sealed(buffer) => Excerpt::Sealed(self.sealed(buffer), after),
        }
    }

    fn sealed(&self, buffer: &Arc<[u8]>) -> Sealed {
        Sealed {
            id: self.place.id.clone(),
            context_id: self.context_id.clone(),
            head: self.head,
            buffer: buffer.clone(),
        }
    }

    /// What to make a new snapshot from, if one is due.
    pub(super) fn view_if_stale(&self) -> Option<log::View> {
        match &self.log {
            Form::Open(log) if log.is_stale(self.head) => Some(log.view(self.head)),
            _ => None,
        }
    }

    /// Takes a new snapshot. Gives back the old entries, to be freed outside the lock.
    pub(super) fn replace(&mut self, compacted: Compacted) -> Option<log::View> {
        if let Form::Open(log) = &mut self.log { Some(log.replace(compacted)) } else { None }
    }

    pub(super) fn check_room_for_webhook(&self, id: &str, limit: usize) -> StoreResult<()> {
        let others = self.webhooks.iter().filter(|hook| hook.webhook.config.id != id).count();
        if others < limit { Ok(()) } else { Err(StoreError::TooManyWebhooks(limit)) }
    }

    pub(super) fn put_webhook(&mut self, webhook: Webhook, number: u64) {
        match self.webhooks.iter_mut().find(|hook| hook.webhook.config.id == webhook.config.id) {
            Some(hook) => hook.webhook = webhook,
            None => self.webhooks.push(Hook {
                webhook,
                number,
                cursor: self.head.position,
                held: false,
                #[cfg(feature = "operator")]
                loss: None,
            }),
        }
    }

    pub(super) fn advance(&mut self, delivery: &Delivery) -> Option<Webhook> {
        let hook = self.webhooks.iter_mut().find(|hook| hook.number == delivery.webhook)?;
        hook.cursor = delivery.cursor;
        hook.held = hook.cursor < self.head.position;
        hook.held.then(|| hook.webhook.clone())
    }
}

impl View {
    /// About how much memory a fold of it takes.
    pub(super) fn bytes(&self) -> usize {
        match self {
            Self::Open(view) => view.bytes,
            Self::Sealed(sealed) => sealed.head.size,
        }
    }

    pub(super) fn fold(&self, selection: Selection) -> StoreResult<Snapshot> {
        match self {
            Self::Open(view) => view.fold(selection),
            Self::Sealed(sealed) => sealed.fold(selection),
        }
    }
}

impl Excerpt {
    pub(super) fn entries(&self) -> Vec<Entry> {
        match self {
            Self::Open(excerpt) => excerpt.entries(),
            Self::Sealed(sealed, after) => sealed.entries_after(*after),
        }
    }
}

pub(super) fn webhook_size(Webhook { config, .. }: &Webhook) -> usize {
    let credentials = config.authentication.as_ref().map_or(0, |info| info.scheme.len() + info.credentials.len());
    2 * size_of::<Hook>() + config.id.len() + config.url.len() + config.token.len() + credentials
}
