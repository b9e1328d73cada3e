use std::pin::Pin;
use std::task::{Context, Poll};

use futures_util::{Stream, StreamExt};
use triwire_core::{Artifact, Message, Result, SendMessageResponse, Task};

use crate::{Change, TaskStream};

/// A turn as a series of [`Change`]s, for showing it or passing it on as it comes. They are the same whether the agent
/// streams, must be polled, or repeats itself after a broken connection.
///
/// ```
/// use triwire_client::{Change, Client};
///
/// async fn recite(agent: &Client) -> triwire_core::Result<()> {
///     let mut changes = agent.stream("Write a poem").await?.changes();
///     while let Some(change) = changes.next().await {
///         match change? {
///             Change::Artifact { artifact, .. } => print!("{}", artifact.text()),
///             Change::Message { message, .. } => print!("{}", message.text()),
///             Change::Status(status) => println!("{}", status.message.unwrap_or_default().text()),
///             _ => {}
///         }
///     }
///     Ok(())
/// }
/// ```
///
/// In its [`task`](Changes::task), each text and each file that came in chunks is one part.
#[derive(Debug)]
pub struct Changes(TaskStream);

impl Changes {
    pub(crate) fn new(mut stream: TaskStream) -> Self {
        stream.follower.answer.keep_changes();
        Self(stream)
    }

    /// Leaves out of the changes what these artifacts already hold.
    #[must_use]
    pub fn knowing(mut self, artifacts: impl IntoIterator<Item = Artifact>) -> Self {
        self.0.follower.answer.know(artifacts);
        self
    }

    /// The next change, or `None` after the last. It may be dropped and called again.
    pub async fn next(&mut self) -> Option<Result<Change>> {
        StreamExt::next(self).await
    }

    /// The task, as far as it is known.
    pub fn task(&self) -> Option<&Task> {
        self.0.task()
    }

    /// After the last change: the agent's whole answer, if it gave one without a task.
    pub fn reply(&self) -> Option<&Message> {
        self.0.follower.answer.reply()
    }

    /// What has come so far. After the last change, that is what a blocking send would have given.
    pub fn into_response(self) -> SendMessageResponse {
        self.0.follower.answer.into_response()
    }

    /// Reads the remaining changes, and gives what a blocking send would have.
    pub async fn finish(mut self) -> Result<SendMessageResponse> {
        while self.next().await.is_some() {}
        self.0.finish().await
    }
}

impl Stream for Changes {
    type Item = Result<Change>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.0.poll_item(cx, |follower| {
            follower.events.clear();
            follower.answer.next_change()
        })
    }
}
