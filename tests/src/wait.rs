//! Waiting for conditions, so that no test depends on the machine's speed.

use std::time::Duration;

use tokio::time::{sleep, timeout};
use triwire::{StreamResponse, TaskState, TaskStream};

/// A gate that an agent waits at (`cancelled().await`) until its test opens it (`cancel()`).
pub use tokio_util::sync::CancellationToken as Gate;

/// Longer than anything should take on a loaded machine.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// Waits for something that must happen.
pub async fn soon<T>(what: &str, future: impl Future<Output = T>) -> T {
    timeout(PATIENCE, future).await.unwrap_or_else(|_| panic!("waited in vain until {what}"))
}

/// Asks again and again, until there is an answer.
pub async fn eventually<T>(what: &str, mut look: impl AsyncFnMut() -> Option<T>) -> T {
    let polling = async {
        loop {
            match look().await {
                Some(found) => return found,
                None => sleep(Duration::from_millis(10)).await,
            }
        }
    };
    soon(what, polling).await
}

/// The remaining events of a stream, which must end without an error.
pub async fn events_of(stream: &mut TaskStream) -> Vec<StreamResponse> {
    let mut events = Vec::new();
    while let Some(event) = soon("the stream goes on", stream.next()).await {
        events.push(event.unwrap());
    }
    events
}

/// A stream's next events, up to and including one that announces this state.
pub async fn events_until(stream: &mut TaskStream, state: TaskState) -> Vec<StreamResponse> {
    let mut events: Vec<StreamResponse> = Vec::new();
    while events.last().and_then(StreamResponse::state) != Some(state) {
        events.push(soon("the stream goes on", stream.next()).await.expect("another event").unwrap());
    }
    events
}
