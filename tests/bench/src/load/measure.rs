//! The closed loop, and what `/proc` says about the server.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tokio::task::JoinSet;

use super::client::Client;
use super::endpoint::Endpoint;
use super::{Options, TIMEOUT};
use crate::Result;

/// A run stops early after this many failed operations.
const MAX_ERRORS: u64 = 100;

/// User plus system CPU seconds of all the threads of a process, and of its children, such as workers.
pub fn cpu_seconds(pid: Option<u32>) -> Option<f64> {
    const TICKS_PER_SECOND: f64 = 100.0;
    let stat = std::fs::read_to_string(format!("/proc/{}/stat", pid?)).ok()?;
    let times = stat.rsplit_once(')')?.1.split_whitespace().skip(11).take(2);
    let own = times.map(|ticks| ticks.parse::<f64>().ok()).sum::<Option<f64>>()? / TICKS_PER_SECOND;
    let threads = std::fs::read_dir(format!("/proc/{}/task", pid?)).ok()?.flatten();
    let children: String =
        threads.filter_map(|thread| std::fs::read_to_string(thread.path().join("children")).ok()).collect();
    Some(own + children.split_whitespace().filter_map(|child| cpu_seconds(child.parse().ok())).sum::<f64>())
}

pub fn rss_mib(pid: Option<u32>) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{}/status", pid?)).ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:"))?;
    Some(round(line.split_whitespace().next()?.parse::<f64>().ok()? / 1024.0))
}

pub fn round(value: f64) -> f64 {
    (value * 1000.0).round() / 1000.0
}

/// One checked operation; yields its latency.
pub trait Operation: AsyncFn(&mut Client) -> Result<Duration> + Clone + 'static {}
impl<F: AsyncFn(&mut Client) -> Result<Duration> + Clone + 'static> Operation for F {}

#[derive(Default)]
pub struct Run {
    latencies: Vec<Duration>,
    errors: u64,
    first_error: Option<String>,
    timed_out: bool,
    seconds: f64,
    server_cpu: Option<f64>,
}

impl Run {
    pub fn succeeded(&self) -> u64 {
        self.latencies.len() as u64
    }

    fn percentile_ms(&self, share: f64) -> f64 {
        self.latencies[((self.latencies.len() - 1) as f64 * share).round() as usize].as_secs_f64() * 1e3
    }

    /// CPU spent on failed operations cannot be told apart, so such a run has no figure.
    fn micros_per_op(&self, cpu: Option<f64>) -> Option<f64> {
        cpu.filter(|_| self.errors == 0).map(|cpu| cpu * 1e6 / self.succeeded() as f64)
    }
}

/// Keeps `connections` operations in flight until `count` have started or `seconds` have passed.
pub async fn run(
    options: &Options,
    endpoint: &Endpoint,
    (connections, count, seconds): (usize, u64, f64),
    operation: impl Operation,
) -> Result<Run> {
    let mut clients = Vec::new();
    for _ in 0..connections {
        clients.push(Client::connect(endpoint).await?);
    }
    let shared = Rc::new((Cell::new(count), RefCell::new(Run::default())));
    let (before, started) = (cpu_seconds(options.pid), Instant::now());
    let mut workers = JoinSet::new();
    for mut client in clients {
        let (shared, operation, endpoint) = (shared.clone(), operation.clone(), endpoint.clone());
        workers.spawn_local(async move {
            let (left, run) = &*shared;
            while left.get() > 0 && started.elapsed().as_secs_f64() < seconds && run.borrow().errors < MAX_ERRORS {
                left.set(left.get() - 1);
                let error = match tokio::time::timeout(TIMEOUT, operation(&mut client)).await {
                    Ok(Ok(latency)) => {
                        run.borrow_mut().latencies.push(latency);
                        continue;
                    }
                    Ok(Err(error)) => error.to_string(),
                    Err(_) => {
                        run.borrow_mut().timed_out = true;
                        left.set(0);
                        format!("timed out after {TIMEOUT:?}")
                    }
                };
                run.borrow_mut().errors += 1;
                run.borrow_mut().first_error.get_or_insert(error);
                match tokio::time::timeout(TIMEOUT, Client::connect(&endpoint)).await {
                    Ok(Ok(fresh)) => client = fresh,
                    _ => break,
                }
            }
        });
    }
    workers.join_all().await;
    let (after, mut run) = (cpu_seconds(options.pid), shared.1.take());
    run.seconds = started.elapsed().as_secs_f64();
    run.server_cpu = after.zip(before).map(|(after, before)| after - before);
    run.latencies.sort();
    Ok(run)
}

/// Totals and medians of `runs`. Errors of `untimed` runs are counted too.
pub fn summary(runs: &[Run], untimed: &[Run]) -> Value {
    let figures = |figure: &dyn Fn(&Run) -> Option<f64>| {
        let mut values: Vec<f64> =
            runs.iter().filter(|run| run.succeeded() > 0).filter_map(figure).map(round).collect();
        values.sort_by(f64::total_cmp);
        values
    };
    let median = |figure: &dyn Fn(&Run) -> Option<f64>| {
        let values = figures(figure);
        values.get(values.len() / 2).copied()
    };
    json!({
        "ok": runs.iter().map(Run::succeeded).sum::<u64>(),
        "errors": untimed.iter().chain(runs).map(|run| run.errors).sum::<u64>(),
        "first_error": untimed.iter().chain(runs).find_map(|run| run.first_error.as_ref()),
        "ops_per_s": median(&|run| Some(run.succeeded() as f64 / run.seconds)),
        "p50_ms": median(&|run| Some(run.percentile_ms(0.5))),
        "p99_ms": median(&|run| Some(run.percentile_ms(0.99))),
        "cpu_us_per_op": median(&|run| run.micros_per_op(run.server_cpu)),
        "cpu_us_per_op_runs": figures(&|run| run.micros_per_op(run.server_cpu)),
    })
}

/// A warm-up, then the timed runs; stops at the first timeout.
pub async fn repeat(
    options: &Options,
    endpoint: &Endpoint,
    connections: usize,
    count: u64,
    operation: impl Operation,
) -> Result<Value> {
    let mut runs: Vec<Run> = Vec::new();
    while runs.len() <= options.runs && !runs.iter().any(|run| run.timed_out) {
        runs.push(run(options, endpoint, (connections, count, options.seconds), operation.clone()).await?);
    }
    Ok(summary(&runs[1..], &runs[..1]))
}
