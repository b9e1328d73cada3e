//! Calls with one answer.

use std::cell::Cell;
use std::rc::Rc;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::streams::{Sleeper, stream_chunks};
use crate::Result;
use crate::load::client::Client;
use crate::load::endpoint::Endpoint;
use crate::load::measure::repeat;
use crate::load::wire::*;
use crate::load::{Options, TEXT, ensure};

fn expect_echo(task: &Task, sent: &Part) -> Result<()> {
    ensure(task.state() == COMPLETED, "the task is not completed")?;
    let echoed = matches!(&task.artifacts[..], [only] if only.parts == std::slice::from_ref(sent));
    ensure(echoed, "the artifact does not echo the message")
}

async fn echo_part(client: &mut Client, part: &Part) -> Result<Task> {
    let task = client.send(part.clone(), "").await?;
    expect_echo(&task, part).map(|()| task)
}

pub async fn echo(client: &mut Client) -> Result<Duration> {
    echo_part(client, &Part::of_text(TEXT)).await?;
    Ok(client.latency)
}

pub async fn send(options: &Options, endpoint: &Endpoint) -> Result<Value> {
    repeat(options, endpoint, options.connections, u64::MAX, echo).await
}

/// A call that could not start in time, because every connection was busy, is charged for the wait.
pub async fn paced(options: &Options, endpoint: &Endpoint) -> Result<Value> {
    let (next, gap) = (Rc::new(Cell::new(Instant::now())), Duration::from_secs_f64(1.0 / options.rate));
    let operation = async move |client: &mut Client| {
        let due = next.replace(next.get() + gap);
        let late = due.elapsed();
        if late.is_zero() {
            tokio::time::sleep_until(due.into()).await;
        }
        Ok(late + echo(client).await?)
    };
    repeat(options, endpoint, options.connections, u64::MAX, operation).await
}

pub async fn get(options: &Options, endpoint: &Endpoint) -> Result<Value> {
    let mut client = Client::connect(endpoint).await?;
    let (part, mut ids) = (Part::of_text(TEXT), Vec::new());
    for _ in 0..100 {
        ids.push(echo_part(&mut client, &part).await?.id);
    }
    let turn = Rc::new(Cell::new(0));
    let operation = async move |client: &mut Client| {
        let id = &ids[turn.replace((turn.get() + 1) % ids.len())];
        let task = client.get(id).await?;
        ensure(task.id == *id, "got another task")?;
        expect_echo(&task, &part).map(|()| client.latency)
    };
    repeat(options, endpoint, options.connections, u64::MAX, operation).await
}

pub async fn big(options: &Options, endpoint: &Endpoint) -> Result<Value> {
    let bytes = (0..1u32 << 20).map(|i| (i.wrapping_mul(2_654_435_761) >> 24) as u8);
    let part = Part { text: None, raw: Some(bytes.collect()) };
    repeat(options, endpoint, 1, 200, async move |client: &mut Client| {
        echo_part(client, &part).await.map(|_| client.latency)
    })
    .await
}

pub async fn converse(client: &mut Client) -> Result<()> {
    let (asked, answer) = (client.send(Part::of_text("ask"), "").await?, Part::of_text(TEXT));
    ensure(asked.state() == INPUT_REQUIRED, "ask did not require input")?;
    expect_echo(&client.send(answer.clone(), &asked.id).await?, &answer)?;
    expect_echo(&client.get(&asked.id).await?, &answer)
}

pub async fn check(endpoint: &Endpoint) -> Result<Value> {
    let client = &mut Client::connect(endpoint).await?;
    echo(client).await?;
    stream_chunks(client, 3).await?;
    ensure(client.send(Part::of_text("sleep 20"), "").await?.state() == COMPLETED, "sleep did not complete")?;
    Sleeper::open(endpoint).await?.cancel(client).await?;
    converse(client).await?;
    Ok(json!({ "errors": 0 }))
}
