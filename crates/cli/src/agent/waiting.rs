//! Waiting for a task to end or pause, with progress to look at.

use std::time::Duration;

use triwire::{Client, GetTaskRequest, SendMessageResponse, Task, TaskStream};

use super::AgentOptions;
use crate::failure::Failure;
use crate::output::Progress;

const SHORTEST_PAUSE: Duration = Duration::from_millis(10);

impl AgentOptions {
    /// Notes the task in hand, so that an error can say how to get back to it.
    pub(crate) fn is_following(&self, task_id: &str) {
        self.followed.get_or_init(|| task_id.into());
    }

    /// Asks for a task again and again until it ends or pauses.
    pub(crate) async fn poll(
        &self,
        client: &Client,
        request: GetTaskRequest,
        pause: Duration,
    ) -> Result<Task, Failure> {
        let progress = Progress::new();
        loop {
            let task = client.get_task(request.clone()).await?;
            if task.state().is_settled() {
                return Ok(task);
            }
            self.is_following(&task.id);
            progress.show(&task.id, task.status.as_ref());
            tokio::time::sleep(pause.max(SHORTEST_PAUSE)).await;
        }
    }

    /// Reads a stream to its end, and gives its result.
    pub(crate) async fn finish(&self, mut events: TaskStream) -> Result<SendMessageResponse, Failure> {
        let progress = Progress::new();
        while let Some(Ok(event)) = events.next().await {
            if let Some(id) = event.task_id() {
                self.is_following(id);
                progress.show(id, event.status());
            }
        }
        Ok(events.finish().await?)
    }
}
