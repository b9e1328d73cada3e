//! What work costs the database, as `pg_stat_statements` counts it. Each of the store's statements is a transaction.

use std::cell::Cell;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures_util::future::try_join_all;
use futures_util::{FutureExt, StreamExt, TryStreamExt, stream};
use triwire::{Binding, TaskState};
use triwire_tests::{Postgres, Replica, client_of, soon};

pub(crate) struct Statements(tokio_postgres::Client);

struct Cost {
    seconds: f64,
    /// The renewals of leases and the looks for work, which come by the clock.
    upkeep: i64,
    /// All other statements.
    work: i64,
    work_millis: f64,
}

impl Statements {
    pub(crate) async fn of(database: &Postgres) -> Result<Self> {
        let client = database.connect().await;
        client.batch_execute("CREATE EXTENSION pg_stat_statements").await?;
        Ok(Self(client))
    }

    pub(crate) async fn of_echoes(&self, replicas: &[Replica; 2], callers: usize, echoes: u32) -> Result<()> {
        let (left, each) = (Cell::new(echoes), |total: f64| total / f64::from(echoes));
        let caller = async |number: usize| {
            while let Some(rest) = left.get().checked_sub(1) {
                left.set(rest);
                ensure!(replicas[number % 2].send("hello").await?.text() == "hello", "a wrong echo");
            }
            Ok(())
        };
        self.quiet().await?;
        let Cost { seconds, upkeep, work, work_millis } = self.cost(try_join_all((0..callers).map(caller))).await?;
        println!(
            "| Echoes, {callers} at a time | {:.0} a second; each {:.2} transactions and {:.2} ms in statements \
             ({upkeep} more for upkeep in {seconds:.1} s) |",
            1.0 / each(seconds),
            each(work as f64),
            each(work_millis),
        );
        Ok(())
    }

    pub(crate) async fn of_disk(&self) -> Result<()> {
        let sql = "SELECT sum(pg_total_relation_size(oid))::float8 / (SELECT count(*) FROM triwire.tasks)
                   FROM pg_class WHERE relnamespace = 'triwire'::regnamespace AND relkind = 'r'";
        let bytes: f64 = self.0.query_one(sql, &[]).await?.get(0);
        println!("| Tables and indexes, for each echo | {:.1} kB |", bytes / 1000.0);
        Ok(())
    }

    /// Each stream is made on one replica, as fast as it can be, and read on the other.
    pub(crate) async fn of_streams(&self, replicas: &[Replica; 2], streams: usize, chunks: u32) -> Result<()> {
        let stream = async |number: usize| {
            let task = replicas[number % 2].submit(format!("stream {chunks}")).await?.into_task().context("no task")?;
            let text = replicas[(number + 1) % 2].subscribe_after(&task.id, 0).await?.finish().await?.text();
            ensure!(text.len() == 16 * chunks as usize, "a wrong stream");
            Ok(())
        };
        let Cost { seconds, .. } = self.cost(try_join_all((0..streams).map(stream))).await?;
        let rate = streams as f64 * f64::from(chunks) / seconds;
        println!("| Chunks of {streams} streams, read on another replica | {rate:.0} a second |");
        Ok(())
    }

    pub(crate) async fn of_idling(&self, [near, far]: &[Replica; 2], subscribers: usize, seconds: u64) -> Result<()> {
        let idle = async |subscribers: usize| {
            let Cost { upkeep, work, .. } = self.cost_of_waiting(Duration::from_secs(seconds)).await?;
            println!(
                "| {subscribers} idle subscribers, for {seconds} s | {work} statements ({upkeep} more for upkeep) |"
            );
            anyhow::Ok(())
        };
        idle(0).await?;
        // gRPC, so that they need few files.
        let clients = Vec::from_iter((0..subscribers.div_ceil(100)).map(|_| client_of(far.running(), Binding::Grpc)));
        let subscribe = async |number: usize| {
            let task = near.send("ask").await?.into_task().context("no task")?;
            anyhow::Ok((clients[number / 100].subscribe(&task.id).await?, task.id))
        };
        let streams: Vec<_> = stream::iter(0..subscribers).map(subscribe).buffer_unordered(64).try_collect().await?;
        self.quiet().await?;
        idle(subscribers).await?;

        let still_listens = async |(stream, id): (triwire::TaskStream, String)| {
            near.cancel_task(&id).await?;
            let last = soon("the subscriber hears", stream.finish()).await?;
            ensure!(last.task().is_some_and(|task| task.state() == TaskState::Canceled), "a subscriber went deaf");
            Ok(())
        };
        stream::iter(streams).map(Ok).try_for_each_concurrent(64, still_listens).await
    }

    /// The news of earlier work may still be on its way to the replicas.
    async fn quiet(&self) -> Result<()> {
        for _ in 0..10 {
            if self.cost_of_waiting(Duration::from_millis(500)).await?.work == 0 {
                break;
            }
        }
        Ok(())
    }

    async fn cost_of_waiting(&self, time: Duration) -> Result<Cost> {
        self.cost(tokio::time::sleep(time).map(Ok)).await
    }

    async fn cost<T>(&self, work: impl Future<Output = Result<T>>) -> Result<Cost> {
        self.0.batch_execute("SELECT pg_stat_statements_reset()").await?;
        let began = Instant::now();
        work.await?;
        let seconds = began.elapsed().as_secs_f64();
        let sql = r#"SELECT coalesce(sum(calls) FILTER (WHERE upkeep), 0)::bigint,
                         coalesce(sum(calls) FILTER (WHERE NOT upkeep), 0)::bigint,
                         coalesce(sum(total_exec_time) FILTER (WHERE NOT upkeep), 0)
                     FROM (SELECT *, query ~ '"\.(renew|claim)\(' AS upkeep FROM pg_stat_statements) counted
                     WHERE query !~ 'pg_stat_statements'"#;
        let row = self.0.query_one(sql, &[]).await?;
        Ok(Cost { seconds, upkeep: row.get(0), work: row.get(1), work_millis: row.get(2) })
    }
}
