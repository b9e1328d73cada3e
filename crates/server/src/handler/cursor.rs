//! A reader's place in a task's log. Streams and blocking calls both follow one, so a slow reader delays nobody and
//! misses nothing.

use std::sync::Arc;

use triwire_core::log::{Entry, Position};
use triwire_core::{Error, ErrorKind, Event, EventStream, Result, StreamResponse, Task, TaskState, split};

use super::Operations;
use super::quota::Permit;
use crate::errors::ForCaller;
use crate::store::{Head, Scope, Selection, Snapshot, Tail, TaskKey, Watch};

pub(super) struct Cursor {
    pub(super) key: TaskKey,
    pub(super) watch: Watch,
    /// The task at `position`.
    pub(super) task: Arc<Task>,
    pub(super) position: Position,
    /// How far the log is known to reach, and perhaps the entries up to there. The watch tells of the rest.
    pub(super) known: Tail,
}

impl Cursor {
    pub(super) fn at_end(key: TaskKey, watch: Watch, task: Arc<Task>, position: Position) -> Self {
        Self { key, watch, task, position, known: Tail::new(position, Arc::default()) }
    }

    /// Whether every entry from the cursor to this head is in `known` or in `latest`.
    fn reaches(&self, head: Head, latest: &Tail) -> bool {
        let has_older = self.position == self.known.end || self.known.after(self.position).is_some();
        has_older && latest.end == head.position && latest.after(self.known.end).is_some()
    }

    /// The task at a head that the cursor [reaches](Cursor::reaches).
    fn into_task(self, head: Head, latest: &Tail) -> Result<Task> {
        let Self { key, task, position, known, .. } = self;
        let older = known.after(position).unwrap_or_default().to_vec();
        let newer = latest.after(known.end).unwrap_or_default();
        // Its first entry may be the last other holder of the task, which then need not be copied.
        drop(known);
        let snapshot = Snapshot::of(Arc::unwrap_or_clone(task)).extend(head, older.iter().chain(newer));
        snapshot.map(|snapshot| snapshot.task).map_err(|error| error.for_caller(&key.id))
    }
}

/// What an open stream holds.
struct Reader {
    key: TaskKey,
    context_id: String,
    watch: Watch,
    position: Position,
    known: Tail,
    ends: fn(TaskState) -> bool,
    _permit: Permit,
}

impl Operations {
    /// A place among the open streams, if the agent streams at all.
    pub(super) fn stream_permit(&self, scope: &Scope) -> Result<Permit> {
        if !self.host().profile(&scope.tenant).card.can_stream() {
            return Err(Error::new(ErrorKind::UnsupportedOperation, "this agent does not stream"));
        }
        self.quotas.streams.take(scope)
    }

    /// A cursor at the present end of a log.
    pub(super) async fn attach(&self, key: TaskKey) -> Result<Cursor> {
        // Watching comes first, so that nothing can fall between the two.
        let watch = self.storage.store.watch(&key);
        let snapshot = self.storage.load(&key, Selection::TASK).await?;
        Ok(Cursor::at_end(key, watch, Arc::new(snapshot.task), snapshot.head.position))
    }

    /// The task, once it has ended or paused.
    pub(super) async fn settled(&self, cursor: Cursor) -> Result<Task> {
        if cursor.task.state().is_settled() {
            return Ok(Arc::unwrap_or_clone(cursor.task));
        }
        let mut seen = cursor.known.end;
        loop {
            let is_settled = |head: &Head| head.position > seen && head.state.is_settled();
            let head = self.wait(&cursor.watch, &cursor.key, is_settled).await?;
            let latest = cursor.watch.tail();
            if cursor.reaches(head, &latest) {
                return cursor.into_task(head, &latest);
            }
            let snapshot = self.storage.load(&cursor.key, Selection::TASK).await?;
            // Somebody else may have answered its question already.
            if snapshot.head.state.is_settled() {
                return Ok(snapshot.task);
            }
            seen = snapshot.head.position;
        }
    }

    /// The cursor's task, and then each event until a state that `ends` the stream.
    pub(super) fn stream(
        self: &Arc<Self>,
        Cursor { key, watch, task, position, known }: Cursor,
        history_length: usize,
        ends: fn(TaskState) -> bool,
        permit: Permit,
    ) -> EventStream {
        let mut task = Box::new(Arc::unwrap_or_clone(task));
        task.limit_history(history_length);
        let context_id = task.context_id.clone();
        self.follow(Reader { key, context_id, watch, position, known, ends, _permit: permit }, Some(task))
    }

    /// Exactly the events after a position, also of a task that has ended since.
    pub(super) async fn replay(self: &Arc<Self>, key: TaskKey, after: Position, permit: Permit) -> Result<EventStream> {
        let watch = self.storage.store.watch(&key);
        let Snapshot { task, head, .. } = self.storage.load(&key, Selection::STATUS).await?;
        if after > head.position {
            return Err(Error::invalid("Last-Event-ID", "is past the task's last event"));
        }
        if head.state.is_terminal() && !self.has_events(&key, after, head).await? {
            return Ok(EventStream::new(futures_util::stream::empty()));
        }
        let context_id = task.context_id;
        let ends = TaskState::is_terminal;
        let known = Tail::new(head.position, Arc::default());
        Ok(self.follow(Reader { key, context_id, watch, position: after, known, ends, _permit: permit }, None))
    }

    /// Whether an ended task has an event after this position. The records of steps can follow its last.
    async fn has_events(&self, key: &TaskKey, mut after: Position, head: Head) -> Result<bool> {
        while after < head.position {
            let entries = self.storage.store.read(key, after).await.map_err(|error| error.for_caller(&key.id))?;
            if entries.is_empty() || entries.iter().any(|entry| !matches!(entry, Entry::Checkpoint(_))) {
                return Ok(true);
            }
            after += entries.len() as Position;
        }
        Ok(false)
    }

    fn follow(self: &Arc<Self>, reader: Reader, snapshot: Option<Box<Task>>) -> EventStream {
        let operations = self.clone();
        let event_bytes = self.limits.event_bytes;
        EventStream::new(async_stream::try_stream! {
            let Reader { key, context_id, watch, mut position, mut known, ends, _permit } = reader;
            let mut ended = snapshot.as_ref().is_some_and(|task| ends(task.state()));
            if let Some(task) = snapshot {
                yield Event::new(StreamResponse::new().with_task(*task), Some(position));
            }
            while !ended {
                if position >= known.end {
                    // An idle stream should not keep entries alive.
                    drop(known);
                    operations.wait(&watch, &key, |head| head.position > position).await?;
                    known = watch.tail();
                }
                let (at_hand, stored) = match known.after(position) {
                    Some(entries) => (entries, Vec::new()),
                    None => (&[][..], operations.storage.store.read(&key, position).await.map_err(|error| error.for_caller(&key.id))?),
                };
                for entry in at_hand.iter().cloned().chain(stored) {
                    position += 1;
                    ended = entry.new_status().is_some_and(|status| ends(status.state()));
                    match entry.into_event(&key.id, &context_id).map(|event| Event::new(event, Some(position))) {
                        Some(event) if split::is_too_large(&event.response, event_bytes) => {
                            for chunk in split::into_chunks(event, event_bytes) {
                                yield chunk;
                            }
                        }
                        Some(event) => yield event,
                        None => {}
                    }
                    if ended {
                        break;
                    }
                }
            }
        })
    }

    async fn wait(&self, watch: &Watch, key: &TaskKey, wanted: impl Fn(&Head) -> bool) -> Result<Head> {
        let reason = tokio::select! {
            biased;
            head = watch.until_unless_stalled(wanted) => match head {
                Some(head) => return Ok(head),
                None => "the task store is not working; the task goes on when it is",
            },
            () = self.storage.closed.cancelled() => "the server is shutting down",
        };
        Err(Error::try_later(reason).with_metadata("taskId", &*key.id))
    }
}
