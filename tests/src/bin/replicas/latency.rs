//! The time from an agent on one replica to a subscriber on another, beside the least that PostgreSQL allows.

use std::future::poll_fn;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use tokio::sync::Notify;
use tokio::time::sleep;
use tokio_postgres::NoTls;
use triwire::stream_response::Payload;
use triwire::{AgentCard, AgentError, Server, Turn};
use triwire_tests::{Postgres, Replica};

/// Lets the last round's work die down.
const REST: Duration = Duration::from_millis(2);

static ZERO: LazyLock<Instant> = LazyLock::new(Instant::now);

/// Says the time whenever it is asked.
async fn clock(turn: Turn, asked: Arc<Notify>) -> Result<(), AgentError> {
    let mut chunks = turn.chunks("times");
    loop {
        asked.notified().await;
        chunks.send(ZERO.elapsed().as_nanos().to_string()).await?;
    }
}

/// The two kinds take turns, so that both meet the same disk and the same noise.
pub(crate) async fn measure(database: &Postgres, rounds: u32) -> Result<()> {
    let (asked, url) = (Arc::new(Notify::new()), format!("{}&schema=latency", database.url()));
    let replica = || {
        let asked = asked.clone();
        Replica::start(Server::new(AgentCard::new("Clock", "Ticks"), move |turn| clock(turn, asked.clone())), &url, &[])
    };
    let (near, far) = (replica().await, replica().await);
    let task = near.submit("tick").await?.into_task().context("no task")?;
    let mut stream = far.subscribe(&task.id).await?;
    stream.next().await.context("no snapshot")??;

    let writer = database.connect().await;
    writer.batch_execute("CREATE TABLE bare (round bigint)").await?;
    let commit = writer.prepare("WITH stored AS (INSERT INTO bare VALUES ($1)) SELECT pg_notify('bare', '')").await?;
    let (listener, mut connection) = tokio_postgres::connect(&database.url(), NoTls).await?;
    tokio::select! {
        listening = listener.batch_execute("LISTEN bare") => listening?,
        _ = poll_fn(|context| connection.poll_message(context)) => anyhow::bail!("cannot listen"),
    }

    let (mut bare, mut ours) = (Vec::new(), Vec::new());
    for round in 0..i64::from(rounds) {
        sleep(REST).await;
        let began = Instant::now();
        let heard = async { poll_fn(|context| connection.poll_message(context)).await.map(|_| began.elapsed()) };
        let (committed, heard) = tokio::join!(async { writer.execute(&commit, &[&round]).await }, heard);
        bare.push(committed.map(|_| heard)?.context("no notification")?);

        sleep(REST).await;
        asked.notify_one();
        let (event, now) = (stream.next().await.context("no event")??, ZERO.elapsed());
        let Some(Payload::ArtifactUpdate(update)) = event.payload else { anyhow::bail!("not a chunk") };
        ours.push(now - Duration::from_nanos(update.artifact.context("no artifact")?.text().parse()?));
    }
    let (bare, ours) = (percentiles(bare), percentiles(ours));
    println!("| A bare commit and NOTIFY, to another connection | {:.2} ms; p99 {:.2} ms |", bare[0], bare[1]);
    println!("| An event, to a subscriber on another replica | {:.2} ms; p99 {:.2} ms |", ours[0], ours[1]);
    println!("| The ratio of those medians | {:.1} |", ours[0] / bare[0]);
    Ok(())
}

/// The median and the 99th, in milliseconds.
fn percentiles(mut times: Vec<Duration>) -> [f64; 2] {
    times.sort_unstable();
    [50, 99].map(|percent| times[times.len() * percent / 100].as_secs_f64() * 1000.0)
}
