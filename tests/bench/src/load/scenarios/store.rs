//! What a server costs as its store fills.

use serde_json::{Value, json};

use super::calls::echo;
use crate::Result;
use crate::load::client::Client;
use crate::load::endpoint::Endpoint;
use crate::load::measure::{repeat, rss_mib, run};
use crate::load::wire::COMPLETED;
use crate::load::{Options, ensure};

const PAGE_SIZE: i32 = 50;

async fn fill(options: &Options, endpoint: &Endpoint, count: u64) -> Result<()> {
    let filled = run(options, endpoint, (options.connections, count, 900.0), echo).await?;
    ensure(filled.succeeded() == count, "the store could not be filled")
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
    fill(options, endpoint, options.count / 2).await?;
    let half_way = rss_mib(options.pid);
    fill(options, endpoint, options.count / 2).await?;
    let growth = rss_mib(options.pid).zip(half_way).map(|(end, half_way)| (end - half_way) * 1_048_576.0);
    Ok(json!({ "errors": 0, "late_bytes_per_task": growth.map(|bytes| bytes / (options.count / 2) as f64) }))
}
