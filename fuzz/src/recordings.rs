//! A tap's recording, and the fake that is made of it.

use serde::Deserialize;
use triwire_core::send_message_response::Payload;
use triwire_core::{ErrorKind, Message, ServiceExt};
use triwire_server::Handler;
use triwire_tap::Replay;

use crate::{block_on, lines, promptly};

#[derive(Deserialize)]
struct RecordedSend {
    request: SendRequest,
}

#[derive(Deserialize)]
struct SendRequest {
    message: Message,
}

/// A recording is refused as a mistake of its user, or else its fake answers each of its messages without hanging.
pub fn check(input: &[u8]) {
    let replay = match Replay::read(input) {
        Ok(replay) => replay,
        Err(error) => return assert_eq!(error.kind(), ErrorKind::Setup, "{error}"),
    };
    let sends = lines(input).filter_map(|line| serde_json::from_slice::<RecordedSend>(line).ok());
    block_on(async {
        let handler = Handler::builder(replay.card(), replay.clone()).interceptor(replay).build();
        let mut latest_task = String::new();
        for RecordedSend { request: SendRequest { mut message } } in sends {
            // The fake has ids of its own.
            message.context_id.clear();
            if !message.task_id.is_empty() {
                message.task_id.clone_from(&latest_task);
            }
            if let Ok(sent) = promptly(handler.send_message(message)).await
                && let Some(Payload::Task(task)) = sent.payload
            {
                latest_task = task.id;
            }
        }
    });
}
