//! Streams: long, shared and idle.

use std::time::{Duration, Instant};

use futures::{StreamExt, TryStreamExt};
use serde_json::{Value, json};
use tokio::time::timeout;

use crate::Result;
use crate::load::client::Client;
use crate::load::endpoint::Endpoint;
use crate::load::events::Events;
use crate::load::measure::{cpu_seconds, repeat, rss_mib};
use crate::load::wire::*;
use crate::load::{Options, TIMEOUT, ensure};

pub async fn snapshot(events: &mut Events) -> Result<Task> {
    Ok(events.next().await?.and_then(|event| event.task).ok_or("the first event is not a task")?)
}

/// Reads what follows a snapshot, checks that each chunk comes once, and gives the number of events.
async fn read_chunks(mut events: Events, snapshot: Task, chunks: u64) -> Result<u64> {
    let (mut seen, mut state, mut count) = (snapshot.chunks(), snapshot.state(), 0);
    while let Some(event) = events.next().await? {
        (state, count) = (event.state().unwrap_or(state), count + 1);
        let Some(update) = event.artifact_update else { continue };
        ensure(update.append == (seen > 0), "wrong append flag")?;
        for part in update.artifact.unwrap_or_default().parts {
            ensure(part.text.is_some_and(|text| text.len() == CHUNK_BYTES), "wrong chunk text")?;
            seen += 1;
        }
        ensure(update.last_chunk == (seen == chunks), "chunks were lost or repeated")?;
    }
    ensure(seen == chunks && state == COMPLETED, "the stream ended early").map(|()| count)
}

pub async fn stream_chunks(client: &mut Client, chunks: u64) -> Result<Duration> {
    let began = Instant::now();
    let mut events = client.stream(format!("stream {chunks}")).await?;
    let task = snapshot(&mut events).await?;
    read_chunks(events, task, chunks).await.map(|_| began.elapsed())
}

pub async fn stream(options: &Options, endpoint: &Endpoint) -> Result<Value> {
    let chunks = options.count;
    let mut report =
        repeat(options, endpoint, 1, 1000, async move |client: &mut Client| stream_chunks(client, chunks).await)
            .await?;
    report["cpu_us_per_event"] = json!(report["cpu_us_per_op"].as_f64().map(|us| us / chunks as f64));
    Ok(report)
}

/// A server that held the chunk back for the next would show the agent's pause.
pub async fn first_chunk(options: &Options, endpoint: &Endpoint) -> Result<Value> {
    let operation = async |client: &mut Client| {
        let (began, mut delay) = (Instant::now(), None);
        let mut events = client.stream("stream 2 5".into()).await?;
        while let Some(event) = events.next().await? {
            if event.artifact_update.is_some() || event.task.is_some_and(|task| task.chunks() > 0) {
                delay.get_or_insert(began.elapsed());
            }
        }
        Ok(delay.ok_or("no chunk came")?)
    };
    repeat(options, endpoint, 1, u64::MAX, operation).await
}

pub async fn fanout(options: &Options, endpoint: &Endpoint) -> Result<Value> {
    const CHUNKS: u64 = 200;
    let (mut sender, before) = (Client::connect(endpoint).await?, cpu_seconds(options.pid));
    let mut first = sender.stream(format!("stream {CHUNKS} 25")).await?;
    let task = snapshot(&mut first).await?;
    let (id, turns) = (task.id.clone(), tokio::sync::Semaphore::new(options.connections));
    let subscriber = async |_| {
        let turn = turns.acquire().await?;
        let mut client = Client::connect(endpoint).await?;
        let mut events = client.subscribe(&id).await?;
        let task = snapshot(&mut events).await?;
        drop(turn);
        read_chunks(events, task, CHUNKS).await
    };
    let subscribers = futures::future::try_join_all((0..options.count).map(subscriber));
    let (counts, _) =
        timeout(3 * TIMEOUT, async { tokio::try_join!(subscribers, read_chunks(first, task, CHUNKS)) }).await??;
    let cpu = cpu_seconds(options.pid).zip(before).map(|(after, before)| after - before);
    Ok(json!({ "errors": 0, "cpu_us_per_event": cpu.map(|cpu| cpu * 1e6 / counts.iter().sum::<u64>() as f64) }))
}

/// An open stream on a sleeping task, on a connection of its own.
pub struct Sleeper {
    id: String,
    events: Events,
    _connection: Client,
}

impl Sleeper {
    pub async fn open(endpoint: &Endpoint) -> Result<Self> {
        let mut client = Client::connect(endpoint).await?;
        let mut events = client.stream("sleep 300000".into()).await?;
        let task = snapshot(&mut events).await?;
        let mut state = Some(task.state());
        while state != Some(WORKING) {
            state = events.next().await?.ok_or("the stream ended early")?.state();
        }
        Ok(Self { id: task.id, events, _connection: client })
    }

    /// Cancels the task; seeing that on the stream proves that it was still open.
    pub async fn cancel(mut self, client: &mut Client) -> Result<()> {
        ensure(client.cancel(&self.id).await?.state() == CANCELED, "the task was not canceled")?;
        while self.events.next().await?.ok_or("the stream ended without the cancel")?.state() != Some(CANCELED) {}
        Ok(())
    }
}

pub async fn idle(options: &Options, endpoint: &Endpoint) -> Result<Value> {
    let mut control = Client::connect(endpoint).await?;
    for _ in 0..20 {
        Sleeper::open(endpoint).await?.cancel(&mut control).await?;
    }
    let before = rss_mib(options.pid);
    let opening =
        futures::stream::iter(0..options.count).map(async |_| timeout(TIMEOUT, Sleeper::open(endpoint)).await?);
    let sleepers: Vec<Sleeper> = opening.buffer_unordered(options.connections).try_collect().await?;
    tokio::time::sleep(Duration::from_secs(1)).await;
    let (after, mut control) = (rss_mib(options.pid), Client::connect(endpoint).await?);
    for sleeper in sleepers {
        timeout(TIMEOUT, sleeper.cancel(&mut control)).await??;
    }
    let each = after.zip(before).map(|(after, before)| (after - before) * 1024.0 / options.count as f64);
    Ok(json!({ "errors": 0, "kib_per_stream": each }))
}
