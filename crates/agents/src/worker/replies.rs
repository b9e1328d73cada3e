//! An executor may answer with a message in place of a task. By then we have stored a task, which the caller need not see.

use triwire_core::send_message_response::Payload;
use triwire_core::{Call, Interceptor, Message, Reply, Response, Result, TaskState};

/// The key in the metadata of a final message that was an executor's only event.
const PLAIN_REPLY: &str = "triwire/plainReply";

pub(super) fn mark(message: &mut Message) {
    message.metadata.get_or_insert_default().insert(PLAIN_REPLY.into(), true.into());
}

/// Answers a blocking send with a message where an executor of [`Workers`](super::Workers) did, as its own SDK would.
/// Without this, and to a stream, that message comes as the last status of a completed task.
#[derive(Clone, Copy, Debug)]
#[expect(clippy::exhaustive_structs, reason = "it has no settings")]
pub struct PlainReplies;

impl Interceptor for PlainReplies {
    async fn after(&self, _: &Call, result: &mut Result<Reply>) {
        if let Ok(Reply { response: Response::Sent(sent), .. }) = result
            && let Some(Payload::Task(task)) = &sent.payload
            && task.state() == TaskState::Completed
            && let Some(mut message) = task.status_message().filter(|message| is_marked(message)).cloned()
        {
            message.task_id.clear();
            message.metadata = message.metadata.and_then(|mut metadata| {
                metadata.remove(PLAIN_REPLY);
                (!metadata.is_empty()).then_some(metadata)
            });
            sent.payload = Some(Payload::Message(message));
        }
    }
}

fn is_marked(message: &Message) -> bool {
    message.metadata.as_ref().is_some_and(|metadata| metadata.contains_key(PLAIN_REPLY))
}
