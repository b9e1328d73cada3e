//! The client of the official Rust SDK, behind a relay.

use std::sync::Arc;

use a2a::{A2AError, StreamResponse};
use a2a_client::A2AClientFactory;
use a2a_client::agent_card::AgentCardResolver;
use a2a_client::auth::AuthInterceptor;
use futures::stream::{BoxStream, StreamExt};
use peers::relay::{self, Call, Outcome, Target, one};

fn events(events: BoxStream<'static, Result<StreamResponse, A2AError>>) -> Outcome {
    Outcome::Events(events.map(|event| Ok(serde_json::to_value(event?)?)).boxed())
}

async fn call(target: Target, call: Call) -> anyhow::Result<Outcome> {
    let mut card = AgentCardResolver::new(None).resolve(&target.agent).await?;
    card.supported_interfaces.retain(|interface| interface.protocol_binding == target.binding);
    let mut factory = A2AClientFactory::builder().register(Arc::new(a2a_grpc::GrpcTransportFactory::new()));
    if let Some(token) = target.token {
        factory = factory.with_interceptor(Arc::new(AuthInterceptor::bearer(token)));
    }
    let client = factory.build().create_from_card(&card).await?;
    Ok(match call.method.as_str() {
        "SendMessage" => one(client.send_message(&call.params()?).await?),
        "SendStreamingMessage" => events(client.send_streaming_message(&call.params()?).await?),
        "GetTask" => one(client.get_task(&call.params()?).await?),
        "ListTasks" => one(client.list_tasks(&call.params()?).await?),
        "CancelTask" => one(client.cancel_task(&call.params()?).await?),
        "SubscribeToTask" => events(client.subscribe_to_task(&call.params()?).await?),
        "CreateTaskPushNotificationConfig" => one(client.create_push_config(&call.params()?).await?),
        "GetTaskPushNotificationConfig" => one(client.get_push_config(&call.params()?).await?),
        "ListTaskPushNotificationConfigs" => one(client.list_push_configs(&call.params()?).await?),
        "DeleteTaskPushNotificationConfig" => one(client.delete_push_config(&call.params()?).await?),
        "GetExtendedAgentCard" => one(client.get_extended_agent_card(&call.params()?).await?),
        other => anyhow::bail!("no method {other}"),
    })
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    relay::serve(call, |error| Some(error.downcast_ref::<A2AError>()?.code).filter(|code| *code != -32603)).await
}
