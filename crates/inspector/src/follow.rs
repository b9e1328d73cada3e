//! A turn as the client reads it, so that the page shows the answer that any other caller would get.

use std::time::Duration;

use futures_util::StreamExt;
use serde_json::json;
use triwire_client::{Change, Changes, Client};
use triwire_core::{Error, ErrorKind, Request, Result, Role, Task};

use crate::lines::{Line, Lines};

const POLL_INTERVAL: Duration = Duration::from_millis(300);

pub(crate) async fn changes(client: &Client, request: Request, timeout: Option<Duration>) -> Result<Lines> {
    let stream = match request {
        Request::SendStreamingMessage(message) => client.stream(message).await?,
        Request::SendMessage(message) => client.with_polling(POLL_INTERVAL).stream(message).await?,
        Request::SubscribeToTask(task) => client.subscribe(task).await?,
        _ => return Err(Error::invalid("follow", "only a send or a subscription can be followed")),
    };
    let lines = async_stream::try_stream! {
        let mut changes = stream.changes();
        let mut has_file_chunks = false;
        while let Some(change) = next(&mut changes, timeout).await {
            yield Line::Change(match change? {
                Change::Begun => json!({ "task": changes.task().map(beginning) }),
                Change::Status(status) => json!({ "statusUpdate": { "status": status } }),
                Change::Artifact { artifact, append, .. } => {
                    has_file_chunks |= append && artifact.parts.iter().any(|part| part.as_raw().is_some());
                    json!({ "artifactUpdate": { "artifact": artifact, "append": append } })
                }
                Change::Message { message, append, .. } => json!({ "message": message, "append": append }),
                _ => continue,
            });
        }
        // The page can join the chunks of text but not of a file, so it gets the artifacts whole.
        if has_file_chunks && let Some(task) = changes.task() {
            yield Line::Change(json!({ "task": { "artifacts": task.artifacts } }));
        }
    };
    Ok(lines.boxed())
}

/// The next change, or an error once the agent has been silent for too long. A task that has paused may be silent.
async fn next(changes: &mut Changes, timeout: Option<Duration>) -> Option<Result<Change>> {
    let is_paused = changes.task().is_some_and(|task| task.state().is_paused());
    let Some(timeout) = timeout.filter(|_| !is_paused) else { return changes.next().await };
    let silent = || Error::new(ErrorKind::Timeout, format!("the agent has said nothing new for {timeout:?}"));
    tokio::time::timeout(timeout, changes.next()).await.unwrap_or_else(|_| Some(Err(silent())))
}

/// A task's ids, and its history up to the caller's last message. The changes bring the rest.
fn beginning(task: &Task) -> Task {
    let asked = task.history.iter().rposition(|message| message.role() == Role::User).map_or(0, |place| place + 1);
    Task::default().with_id(&task.id).with_context_id(&task.context_id).with_history(task.history[..asked].to_vec())
}
