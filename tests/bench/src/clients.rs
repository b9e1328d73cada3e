//! What a client library costs its own process: ours, and the official Rust SDK's, against the same server.

use std::sync::Arc;
use std::time::Instant;

use futures::StreamExt;
use futures::future::try_join_all;
use serde_json::{Value, json};

use crate::Result;
use crate::load::{Options, TEXT, cpu_seconds, ensure};

/// Sends a text, and gives the number of replies or events.
trait Caller {
    async fn call(&self, text: &str, streams: bool) -> Result<u64>;
}

impl Caller for triwire_client::Client {
    async fn call(&self, text: &str, streams: bool) -> Result<u64> {
        if !streams {
            return Ok(self.send(text).await?.completed().map(|_| 1)?);
        }
        Ok(self.stream(text).await?.fold(0, async |count, event| count + u64::from(event.is_ok())).await)
    }
}

impl<T: a2a_client::Transport> Caller for a2a_client::A2AClient<T> {
    async fn call(&self, text: &str, streams: bool) -> Result<u64> {
        let message = a2a::Message::new(a2a::Role::User, vec![a2a::Part::text(text)]);
        let request = a2a::SendMessageRequest { message, configuration: None, metadata: None, tenant: None };
        if !streams {
            return Ok(self.send_message(&request).await.map(|_| 1)?);
        }
        Ok(self
            .send_streaming_message(&request)
            .await?
            .fold(0, async |count, event| count + u64::from(event.is_ok()))
            .await)
    }
}

pub async fn ours(options: &Options) -> Result<Value> {
    let factory = triwire_client::ClientFactory::new().prefer([options.binding.name()]);
    measure(options, factory.connect(&options.url).await?).await
}

pub async fn official(options: &Options) -> Result<Value> {
    let mut card = a2a_client::agent_card::AgentCardResolver::new(None).resolve(&options.url).await?;
    card.supported_interfaces.retain(|interface| interface.protocol_binding == options.binding.name());
    let factory = a2a_client::A2AClientFactory::builder().register(Arc::new(a2a_grpc::GrpcTransportFactory::new()));
    measure(options, factory.build().create_from_card(&card).await?).await
}

async fn measure(options: &Options, client: impl Caller) -> Result<Value> {
    let cost = async |text: &str, callers: usize, expected: u64| {
        let (began, before) = (Instant::now(), cpu_seconds(Some(std::process::id())).unwrap_or_default());
        let counts = try_join_all((0..callers).map(async |_| {
            let mut count = 0;
            while began.elapsed().as_secs_f64() < 2.0 * options.seconds {
                ensure(client.call(text, expected > 1).await? == expected, "events were lost")?;
                count += expected;
            }
            Result::Ok(count)
        }));
        let count: u64 = counts.await?.iter().sum();
        Result::Ok((cpu_seconds(Some(std::process::id())).unwrap_or_default() - before) * 1e6 / count as f64)
    };
    let (call, event) = (cost(TEXT, options.connections, 1).await?, cost("stream 10000", 1, 10_003).await?);
    Ok(json!({ "errors": 0, "cpu_us_per_op": call, "cpu_us_per_event": event }))
}
