//! What a server costs as its store fills.

use serde_json::{Value, json};

use super::calls::{echo, send};
use crate::Result;
use crate::load::client::Client;
use crate::load::endpoint::Endpoint;
use crate::load::measure::{repeat, rss_mib, run};
use crate::load::wire::COMPLETED;
use crate::load::{Options, ensure};

const PAGE_SIZE: i32 = 50;

pub async fn fill(options: &Options, endpoint: &Endpoint, count: u64) -> Result<()> {
    let filled = run(options, endpoint, (options.connections, count, 900.0), echo).await?;
    ensure(filled.succeeded() == count, "the store could not be filled")
}

pub async fn full_send(options: &Options, endpoint: &Endpoint) -> Result<Value> {
    fill(options, endpoint, options.count).await?;
    send(options, endpoint).await
}

pub async fn list(options: &Options, endpoint: &Endpoint) -> Result<Value> {
    fill(options, endpoint, options.count).await?;
    let operation = async |client: &mut Client| {
        let page = client.list(PAGE_SIZE).await?;
        ensure(page.tasks.len() == PAGE_SIZE as usize, "the page is not full")?;
        ensure(page.tasks.iter().all(|task| task.state() == COMPLETED), "a listed task is not completed")?;
        Ok(client.latency)
    };
    let mut report = repeat(options, endpoint, 1, u64::MAX, operation).await?;
    report["stored"] = json!(Client::connect(endpoint).await?.list(PAGE_SIZE).await?.total_size);
    Ok(report)
}

pub async fn memory(options: &Options, endpoint: &Endpoint) -> Result<Value> {
    let bytes = || rss_mib(options.pid).map(|mib| mib * 1_048_576.0).ok_or("measuring memory needs --pid");
    let start = bytes()?;
    fill(options, endpoint, options.count / 2).await?;
    let half_way = bytes()?;
    fill(options, endpoint, options.count / 2).await?;
    let end = bytes()?;
    let kept = Client::connect(endpoint).await?.list(1).await?.total_size;
    Ok(json!({
        "errors": 0,
        "filled_mib": end / 1_048_576.0,
        "late_bytes_per_task": (end - half_way) / (options.count / 2) as f64,
        "kept": kept,
        "bytes_per_kept_task": (end - start) / f64::from(kept),
    }))
}
