//! The checks of streaming.

use futures_util::StreamExt;
use tokio::time::Instant;
use triwire_core::stream_response::Payload;
use triwire_core::{ErrorKind, EventStream, Request, StreamResponse, TaskState};

use crate::Check;
use crate::errors::refused;
use crate::order::Order;
use crate::probe::{Probe, with_timeout};
use crate::report::{CheckResult, NotPassed, require};

pub(crate) async fn check(probe: &mut Probe) {
    let request = Request::SendStreamingMessage(probe.message().into());
    if probe.card.can_stream() {
        probe.check(Check::StreamOrder, async |probe| order(probe, request).await).await;
        if let Some(paused) = probe.paused_task() {
            probe.check(Check::Subscribe, async |probe| snapshot(probe, &paused.id).await).await;
        }
    } else {
        probe
            .check(Check::Streaming, async |probe| refused(probe, request, ErrorKind::UnsupportedOperation).await)
            .await;
    }
}

async fn order(probe: &mut Probe, request: Request) -> CheckResult {
    let mut events = probe.call::<EventStream>(request).await?;
    let end = Instant::now() + probe.call_timeout;
    let mut next = async |probe: &mut Probe| -> Result<Option<StreamResponse>, NotPassed> {
        let left = end.saturating_duration_since(Instant::now());
        require(!left.is_zero(), "the stream does not end")?;
        let event = with_timeout(left, async { events.next().await.transpose() }).await?.map(|event| event.response);
        if let Some(event) = &event {
            probe.record_decoded(&serde_json::json!(event).to_string());
        }
        Ok(event)
    };
    let mut order = Order::default();
    // A stream may stay open while its task is paused.
    while !order.state().is_some_and(TaskState::is_paused)
        && let Some(event) = next(probe).await?
    {
        if let (Order::Empty, Some(Payload::Task(task))) = (&order, &event.payload) {
            probe.unfinished.push(task.id.clone());
        }
        order.next(&event)?;
    }
    if order.state().is_some_and(TaskState::is_terminal) {
        probe.unfinished.pop();
    }
    order.end()
}

async fn snapshot(probe: &mut Probe, id: &str) -> CheckResult {
    let mut events: EventStream = probe.call(Request::SubscribeToTask(id.into())).await?;
    let first = with_timeout(probe.call_timeout, async { events.next().await.transpose() }).await?;
    let first = first.and_then(|event| event.response.payload);
    require(matches!(first, Some(Payload::Task(task)) if task.id == id), "it begins with something else")
}
