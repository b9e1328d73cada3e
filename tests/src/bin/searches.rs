//! Times an operator's searches over HTTP in a store of a thousand tasks, and again once it has a million.
//!
//! The thousand are real. The rest are older copies of their rows and listings, made in SQL.

use std::time::{Duration, Instant};

use anyhow::Result;
use futures_util::future::try_join_all;
use triwire::ServerOptions;
use triwire_tests::{Operated, Schema, Setup, eventually};

const QUERIES: [&str; 6] = [
    "",
    "state=failed",
    "state=parked&step=charge",
    "caller=bob",
    "caller=ann&state=waiting&olderThan=0s",
    "skill=none",
];

/// `n` counts the copies. The first thousand rows have the numbers 1 to 1000.
const MULTIPLY: &str = "
    BEGIN;
    CREATE TEMPORARY TABLE copies AS
        WITH RECURSIVE counted(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counted WHERE n < 999) SELECT n FROM counted;
    $copy_tasks;
    INSERT INTO listings
        SELECT task + 1000 * n, version, status, time - 60000 * n, tokens, step, caller, skill, agent, context, skill_name, step_name
        FROM copies CROSS JOIN listings WHERE task <= 1000;
    DELETE FROM unlisted;
    COMMIT";
const IN_SQLITE: &str = "
    INSERT INTO tasks SELECT number + 1000 * n, n || id, tenant, owner, context, position, state, epoch, size, 0, time - 60000 * n, NULL, NULL
    FROM copies CROSS JOIN tasks WHERE number <= 1000";
const IN_POSTGRES: &str = "
    SET session_replication_role = replica;
    INSERT INTO tasks OVERRIDING SYSTEM VALUE
    SELECT number + 1000 * n, int4send(n) || id, tenant, owner, context, scope_key, context_key, length, state, epoch, size, 0,
        time - 60000 * n, NULL, NULL, NULL, NULL, false
    FROM copies CROSS JOIN tasks WHERE number <= 1000";

#[tokio::main]
async fn main() -> Result<()> {
    let home = tempfile::tempdir()?;
    let file = home.path().join("tasks.db");
    let in_sqlite =
        async || Ok(rusqlite::Connection::open(&file)?.execute_batch(&MULTIPLY.replace("$copy_tasks", IN_SQLITE))?);
    measure("SQLite", &format!("sqlite:{}", file.display()), in_sqlite).await?;

    let schema = Schema::new();
    let in_postgres = async || {
        let db = schema.connect().await;
        db.batch_execute(&MULTIPLY.replace("$copy_tasks", IN_POSTGRES)).await?;
        // As autovacuum would have done while such a store grew.
        Ok(db.batch_execute("VACUUM ANALYZE tasks, listings, unlisted").await?)
    };
    measure("PostgreSQL", &schema.url(), in_postgres).await
}

async fn measure(name: &str, store: &str, multiply: impl AsyncFnOnce() -> Result<()>) -> Result<()> {
    let options = ServerOptions::parse(["--store", store])?;
    let on = Operated::start_with(Setup::default(), |server| server.options(options)).await;
    for round in 0..100 {
        let caller = if round % 10 == 0 { &on.bob } else { &on.ann };
        let texts = ["pay", "park", "approve"].into_iter().chain(["hello"; 7]);
        try_join_all(texts.map(|text| caller.submit(text))).await?;
    }
    eventually("no task runs", async || on.found("state=running").await.is_empty().then_some(())).await;
    let small = times(&on).await?;
    multiply().await?;
    println!("\n| {name} | ms at a thousand | ms at a million | Ratio |\n|---|--:|--:|--:|");
    for ((query, small), large) in QUERIES.into_iter().zip(small).zip(times(&on).await?) {
        let [small, large] = [small, large].map(|time| time.as_secs_f64() * 1000.0);
        println!("| `{query}` | {small:.1} | {large:.1} | {:.2} |", large / small);
    }
    Ok(())
}

/// The median of each query's times.
async fn times(on: &Operated) -> Result<Vec<Duration>> {
    let mut medians = Vec::new();
    for query in QUERIES {
        let mut times = Vec::new();
        for _ in 0..21 {
            let began = Instant::now();
            on.admin.tasks(&Operated::filter(query)).await?;
            times.push(began.elapsed());
        }
        times.sort();
        medians.push(times[times.len() / 2]);
    }
    Ok(medians)
}
