//! Reading and deleting large tasks holds up nobody else.

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use triwire::store::{Scope, Selection, Store, TaskKey};
use triwire::{Part, Turn};
use triwire_tests::{Setup, soon, store_behaviours};

use crate::database::{Database, on_databases};
use crate::snapshots::{demo_on, task};

/// A read of this much is heavy, and so is a deletion.
const HEAVY: usize = 5 << 20;

store_behaviours!(
    async fn small_reads_and_probes_pass_a_queue_of_heavy_reads(setup: Setup) {
        let agent = setup.serve(|_: Turn| async { Ok(()) }).await;
        let heavy = TaskKey::new(Scope::new("", ""), &agent.task("x".repeat(HEAVY)).await.id);
        let small = agent.task("hello").await;
        let mut reads = FuturesUnordered::from_iter((0..40).map(|_| agent.store.select(&heavy, Selection::TASK)));
        for _ in 0..8 {
            reads.next().await.unwrap().unwrap();
        }
        // Nothing polls the others now, so those whose turn has come keep it, and the rest wait behind them.
        assert_eq!(soon("a small read", agent.get_task(&small.id)).await.unwrap(), small);
        assert_eq!(agent.raw.get("/readyz").await.status, 200);
        assert_eq!(agent.task("again").await.history[0].text(), "again");
    }
);

on_databases!(
    async fn each_large_task_is_deleted_in_a_commit_of_its_own(database: Database) {
        let store = database.open().await;
        let (handler, agent) = demo_on(store.clone());
        for _ in 0..3 {
            task(&agent, [Part::text("reject"), Part::text("x".repeat(HEAVY))]).await;
        }
        database.until_rows("snapshots", |rows| rows == 3).await;
        let commits = async || match database {
            Database::Sqlite(_) => store.commit_times().unwrap().buckets().last().unwrap().1 as i64,
            Database::Postgres(_) => database.number("SELECT count(DISTINCT xmin::text) FROM deletions").await,
        };
        let before = commits().await;
        assert_eq!(handler.delete_tasks_of(None).await.unwrap(), 3);
        assert!(commits().await >= before + 3);
        assert_eq!(database.rows("entries").await, 0);
    }
);
