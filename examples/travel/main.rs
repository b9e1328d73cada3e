//! A travel assistant that works with an airline's agent and a hotel's. This file plays the traveller.

mod assistant;
mod manager;
mod suppliers;

use std::time::Duration;

use anyhow::Context;
use assistant::Assistant;
use tracing::{Instrument, info_span};
use triwire::prelude::*;
use triwire::{ListTasksRequest, Running, Telemetry};

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    if let [url, task_id] = &Vec::from_iter(std::env::args().skip(1))[..] {
        return manager::approve(url, task_id).await;
    }
    // With OTEL_EXPORTER_OTLP_ENDPOINT set, all that follows is exported as one trace.
    let telemetry = Telemetry::install(&ServerOptions::from_env()?)?;
    let [airline, hotel] = suppliers::start().await?;
    let assistant = Assistant::discover(&[airline.url(), hotel.url()]).await?;
    let key = triwire::new_id();
    let server = Server::new(AgentCard::new("Assistant", "Books trips"), assistant);
    let server = server.admin(Auth::bearer([("manager", &*key)])).bind("127.0.0.1:0").await?;
    travel(&server, &key, &airline, &hotel).instrument(info_span!("travel")).await?;
    tokio::join!(server.shutdown(), airline.shutdown(), hotel.shutdown());
    telemetry.finish().await;
    Ok(())
}

async fn travel(server: &Running, key: &str, airline: &Running, hotel: &Running) -> anyhow::Result<()> {
    let agent = triwire::connect(&server.url()).await?;

    println!("\nA trip to Lisbon, with each message sent twice, as after a lost reply");
    let request = Message::user("Lisbon");
    agent.submit(request.clone()).await?;
    let trip = agent.submit(request).await?.into_task().context("no task")?;
    println!("  assistant: {}", server.handler().until_waiting(&trip.id).await?.text());

    manager::ask_to_approve(&server.url(), &trip, key).await?;
    let trip = agent.wait(&trip.id).await?;
    println!("  assistant: {}", trip.text());

    let answer = trip.answer("sea view");
    agent.send(answer.clone()).await?;
    println!("  assistant: {}", agent.send(answer).await?.completed()?.text());

    println!("\nA trip to Atlantis, canceled half way");
    let trip = agent.submit("Atlantis").await?.into_task().context("no task")?;
    manager::ask_to_approve(&server.url(), &trip, key).await?;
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
