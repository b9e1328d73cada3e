//! A reader's place in a task's log. Streams and blocking calls both follow one, so a slow reader delays nobody and
//! misses nothing.

use std::sync::Arc;

use triwire_core::log::Position;
use triwire_core::{Error, ErrorKind, Event, EventStream, Result, StreamResponse, Task, TaskState};

use super::quota::Permit;
use super::{Shared, try_later};
use crate::store::{Detail, Head, Scope, Snapshot, TaskKey, Watch};

pub(super) struct Cursor {
    pub(super) key: TaskKey,
    pub(super) watch: Watch,
    /// The task at `position`.
    pub(super) task: Arc<Task>,
    pub(super) position: Position,
    /// How far the log is known to reach. The watch tells of the rest.
    pub(super) known: Position,
}

/// What an open stream holds.
struct Reader {
    key: TaskKey,
    context_id: String,
    watch: Watch,
    position: Position,
    known: Position,
    ends: fn(TaskState) -> bool,
    _permit: Permit,
}

impl Shared {
    /// A cursor at the present end of a log.
    pub(super) async fn attach(&self, key: TaskKey) -> Result<Cursor> {
        // Watching comes first, so that nothing can fall between the two.
        let watch = self.store.watch(&key);
        let snapshot = self.load(&key, Detail::Whole).await?;
        let position = snapshot.head.position;
        Ok(Cursor { key, watch, task: Arc::new(snapshot.task), position, known: position })
    }

    /// The task, once it has ended or paused.
    pub(super) async fn settled(&self, mut cursor: Cursor) -> Result<Task> {
        if cursor.task.state().is_settled() {
            return Ok(Arc::unwrap_or_clone(cursor.task));
        }
        loop {
            let seen = cursor.known;
            self.wait(&mut cursor.watch, &cursor.key, |head| head.position > seen && head.state.is_settled()).await?;
            let snapshot = self.load(&cursor.key, Detail::Whole).await?;
            // Somebody else may have answered its question already.
            if snapshot.head.state.is_settled() {
                return Ok(snapshot.task);
            }
            cursor.known = snapshot.head.position;
        }
    }

    pub(super) fn stream_permit(&self, scope: &Scope) -> Result<Permit> {
        if !self.card.can_stream() {
            return Err(Error::new(ErrorKind::UnsupportedOperation, "this agent does not stream"));
        }
        self.quotas.streams.take(scope)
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
        let watch = self.store.watch(&key);
        let Snapshot { task, head } = self.load(&key, Detail::WithoutArtifacts).await?;
        if after > head.position {
            return Err(Error::invalid("Last-Event-ID", "is past the task's last event"));
        }
        if after == head.position && head.state.is_terminal() {
            return Ok(EventStream::new(futures_util::stream::empty()));
        }
        let (context_id, known, ends) = (task.context_id, head.position, TaskState::is_terminal);
        Ok(self.follow(Reader { key, context_id, watch, position: after, known, ends, _permit: permit }, None))
    }

    fn follow(self: &Arc<Self>, reader: Reader, snapshot: Option<Box<Task>>) -> EventStream {
        let shared = self.clone();
        EventStream::new(async_stream::try_stream! {
            let Reader { key, context_id, mut watch, mut position, mut known, ends, _permit } = reader;
            let mut ended = snapshot.as_ref().is_some_and(|task| ends(task.state()));
            if let Some(task) = snapshot {
                yield Event::new(StreamResponse::new().with_task(*task), Some(position));
            }
            while !ended {
                if position >= known {
                    known = shared.wait(&mut watch, &key, |head| head.position > position).await?.position;
                }
                for entry in shared.store.read(&key, position).await.map_err(|error| error.for_caller(&key.id))? {
                    position += 1;
                    ended = entry.new_status().is_some_and(|status| ends(status.state()));
                    if let Some(event) = entry.into_event(&key.id, &context_id) {
                        yield Event::new(event, Some(position));
                    }
                    if ended {
                        break;
                    }
                }
            }
        })
    }

    async fn wait(&self, watch: &mut Watch, key: &TaskKey, wanted: impl Fn(&Head) -> bool) -> Result<Head> {
        let reason = tokio::select! {
            biased;
            head = watch.until_unless_stalled(wanted) => match head {
                Some(head) => return Ok(head),
                None => "the task store is not working; the task goes on when it is",
            },
            () = self.closed.cancelled() => "the server is shutting down",
        };
        Err(try_later(reason).with_metadata("taskId", &*key.id))
    }
}
