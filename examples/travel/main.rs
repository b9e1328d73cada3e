//! A travel assistant that works with an airline's agent and a hotel's. This file plays the traveller and the manager.

mod assistant;
mod suppliers;

use std::time::Duration;

use anyhow::Context;
use assistant::{Assistant, approval};
use tracing::{Instrument, info_span};
use triwire::prelude::*;
use triwire::{ListTasksRequest, Running, Telemetry};

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    // With OTEL_EXPORTER_OTLP_ENDPOINT set, all that follows is exported as one trace.
    let telemetry = Telemetry::install(&ServerOptions::from_env()?)?;
    let [airline, hotel] = suppliers::start().await?;
    let assistant = Assistant::discover(&[airline.url(), hotel.url()]).await?;
    let server = Server::new(AgentCard::new("Assistant", "Books trips"), assistant).bind("127.0.0.1:0").await?;
    travel(&server, &airline, &hotel).instrument(info_span!("travel")).await?;
    tokio::join!(server.shutdown(), airline.shutdown(), hotel.shutdown());
    telemetry.finish().await;
    Ok(())
}

async fn travel(server: &Running, airline: &Running, hotel: &Running) -> anyhow::Result<()> {
    let agent = triwire::connect(&server.url()).await?;

    println!("\nA trip to Lisbon, with each message sent twice, as after a lost reply");
    let request = Message::user("Lisbon");
    agent.submit(request.clone()).await?;
    let trip = agent.submit(request).await?.into_task().context("no task")?;
    tokio::time::sleep(Duration::from_millis(500)).await;
    println!("  assistant: {}", agent.get_task(&trip.id).await?.text());

    println!("  manager: approved");
    server.handler().signal(&approval(&trip), true).await?;
    let trip = agent.wait(&trip.id).await?;
    println!("  assistant: {}", trip.text());

    let answer = trip.answer("sea view");
    agent.send(answer.clone()).await?;
    println!("  assistant: {}", agent.send(answer).await?.completed()?.text().replace('\n', "; "));

    println!("\nA trip to Atlantis, canceled half way");
    let trip = agent.submit("Atlantis").await?.into_task().context("no task")?;
    server.handler().signal(&approval(&trip), true).await?;
    until(airline, TaskState::Working).await?;
    until(hotel, TaskState::InputRequired).await?;
    println!("  assistant: {}", agent.cancel_task(&trip.id).await?.state());
    until(airline, TaskState::Canceled).await?;
    until(hotel, TaskState::Canceled).await
}

/// Looks into a supplier's own tasks until one is in this state.
async fn until(supplier: &Running, state: TaskState) -> anyhow::Result<()> {
    let books = Client::new(supplier.handler().clone());
    while books.list_tasks(ListTasksRequest::new().with_status(state)).await?.tasks.is_empty() {
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    println!("  {}: {state}", supplier.card().name);
    Ok(())
}
