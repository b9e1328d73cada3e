//! The client of the `a2a-protocol` crates, behind a relay.

use std::sync::Arc;

use a2a_protocol_client::{
    BearerAuthInterceptor, ClientBuilder, ClientError, EventStream, StaticTokenProvider, resolve_agent_card,
};
use futures::stream::{self, StreamExt};
use peers::relay::{self, Call, Outcome, Target, one};

fn events(events: EventStream) -> Outcome {
    let events = stream::unfold(events, async |mut events| Some((events.next().await?, events)));
    Outcome::Events(events.map(|event| Ok(serde_json::to_value(event?)?)).boxed())
}

async fn call(target: Target, call: Call) -> anyhow::Result<Outcome> {
    let card = resolve_agent_card(&target.agent).await?;
    let mut builder = ClientBuilder::from_card_preferring(&card, std::slice::from_ref(&target.binding))?;
    if let Some(token) = target.token {
        builder = builder.with_interceptor(BearerAuthInterceptor::new(Arc::new(StaticTokenProvider::new(token))));
    }
    let client = if target.binding == "GRPC" { builder.build_grpc().await? } else { builder.build()? };
    let (id, task_id) = (call.field("id"), call.field("taskId"));
    Ok(match call.method.as_str() {
        "SendMessage" => one(client.send_message(call.params()?).await?),
        "SendStreamingMessage" => events(client.stream_message(call.params()?).await?),
        "GetTask" => one(client.get_task(call.params()?).await?),
        "ListTasks" => one(client.list_tasks(call.params()?).await?),
        "CancelTask" => one(client.cancel_task(id).await?),
        "SubscribeToTask" => events(client.subscribe_to_task(id).await?),
        "CreateTaskPushNotificationConfig" => one(client.set_push_config(call.params()?).await?),
        "GetTaskPushNotificationConfig" => one(client.get_push_config(task_id, id).await?),
        "ListTaskPushNotificationConfigs" => one(client.list_push_configs(call.params()?).await?),
        "DeleteTaskPushNotificationConfig" => one(client.delete_push_config(task_id, id).await?),
        "GetExtendedAgentCard" => one(client.get_extended_agent_card().await?),
        other => anyhow::bail!("no method {other}"),
    })
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    relay::serve(call, |error| match error.downcast_ref()? {
        ClientError::Protocol(error) => Some(error.code.as_i32()),
        _ => None,
    })
    .await
}
