//! Three replicas on PostgreSQL, behind nginx.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use fastrand::Rng;
use triwire::{PostgresStore, Store};
use triwire_tests::{Companion, Postgres, eventually, steady_port};

use crate::server::Victim;
use crate::{Target, load, pause};

const LEASE_MS: u64 = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Fault {
    Kill,
    Freeze,
    Stop,
    DatabaseCrash,
}

/// Dealt in a new order each time, so that a short run has every kind.
const DECK: [Fault; 6] = [Fault::Kill, Fault::Kill, Fault::Freeze, Fault::Freeze, Fault::Stop, Fault::DatabaseCrash];

/// The database itself notes which replica wrote each row, in a table that packing leaves alone.
const WITNESS: &str = r#"
    CREATE TABLE written (task bigint, place bigint, is_artifact boolean, beginning text, writer text);
    CREATE FUNCTION witness() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        INSERT INTO public.written VALUES (new.task, new.place, new.is_artifact,
            substring(encode(new.json, 'escape') FROM '^\{"(created|received|resumed)"'), current_setting('application_name'));
        RETURN NULL;
    END $$;
    CREATE TRIGGER witness AFTER INSERT ON triwire.entries FOR EACH ROW EXECUTE FUNCTION witness()"#;

/// Each run, with the replicas that began it or wrote its artifacts, and whether it came from another replica.
const RUNS: &str = "
    WITH numbered AS (
        SELECT *, count(beginning) OVER log AS run, beginning = 'resumed' AND writer <> lag(writer) OVER log AS moved
        FROM written WHERE beginning IS NOT NULL OR is_artifact WINDOW log AS (PARTITION BY task ORDER BY place)
    )
    SELECT encode(id, 'escape'), count(DISTINCT writer), bool_or(moved IS TRUE)
    FROM numbered JOIN triwire.tasks ON number = task GROUP BY id, run";

pub(crate) struct Cluster {
    port: u16,
    deck: Vec<Fault>,
    dealt: BTreeMap<Fault, u32>,
    _nginx: Companion,
    replicas: Vec<Victim>,
    database: Postgres,
}

impl Cluster {
    pub(crate) async fn start(earlier: Option<&Path>, role: &[String]) -> Result<Self> {
        let (database, port, grpc_port) = (Postgres::with(""), steady_port(), steady_port());
        let replica = |name: &str| {
            let options = [
                format!("--store={}&application_name={name}", database.url()),
                format!("--lease={LEASE_MS}ms"),
                format!("--public-url=http://127.0.0.1:{port}"),
                format!("--public-grpc-url=http://127.0.0.1:{grpc_port}"),
            ];
            Victim::start(earlier, role, &options)
        };
        let (replicas, mut servers) = (vec![replica("a")?, replica("b")?, replica("c")?], String::new());
        for replica in &replicas {
            load::clients(replica.port).await?;
            servers += &format!("server 127.0.0.1:{} max_fails=0; ", replica.port);
        }
        database.connect().await.batch_execute(WITNESS).await?;

        let config = include_str!("nginx.conf").replace("SERVERS", &servers);
        let config = config.replace("GRPC_PORT", &grpc_port.to_string()).replace("HTTP_PORT", &port.to_string());
        database.write("nginx.conf", &config);
        let _nginx = database.beside("nginx", &["-p", ".", "-c", "nginx.conf", "-e", "stderr"]);
        Ok(Self { port, deck: Vec::new(), dealt: BTreeMap::new(), _nginx, replicas, database })
    }
}

impl Target for Cluster {
    fn port(&self) -> u16 {
        self.port
    }

    async fn strike(&mut self, random: &mut Rng) -> Result<()> {
        if self.deck.is_empty() {
            self.deck = DECK.into();
            random.shuffle(&mut self.deck);
        }
        let (fault, replica) = (self.deck.pop().context("no faults")?, &mut self.replicas[random.usize(..3)]);
        *self.dealt.entry(fault).or_default() += 1;
        pause(random.u64(300..1500)).await;
        match fault {
            Fault::Kill | Fault::Stop => {
                if fault == Fault::Kill {
                    replica.kill().await?
                } else {
                    replica.stop().await?
                }
                pause(random.u64(..LEASE_MS)).await;
                replica.restart(random)?;
                // A replica does not start without its database, which may be next.
                load::clients(replica.port).await?;
            }
            Fault::Freeze => {
                // It wakes around the moment of the takeover, or well after.
                replica.signal("STOP").await?;
                pause(random.u64(LEASE_MS..5 * LEASE_MS / 2)).await;
                replica.signal("CONT").await?;
            }
            Fault::DatabaseCrash => {
                tokio::task::block_in_place(|| self.database.crash());
                pause(random.u64(..2 * LEASE_MS)).await;
                tokio::task::block_in_place(|| self.database.start());
            }
        }
        Ok(())
    }

    async fn replace(&mut self) -> Result<()> {
        for replica in &mut self.replicas {
            replica.earlier = None;
            replica.stop().await?;
            replica.restart(&mut Rng::new())?;
            load::clients(replica.port).await?;
        }
        Ok(())
    }

    async fn upgrade(&mut self) -> Result<()> {
        let store = PostgresStore::open(&self.database.url()).await?;
        eventually("the last old lease has run out", async || store.upgrade().await.ok()).await;
        Ok(())
    }

    async fn store(&mut self) -> Result<Box<dyn Store>> {
        Ok(Box::new(PostgresStore::open(&self.database.url()).await?))
    }

    async fn conclude(&mut self, faults: &mut Vec<String>) -> Result<String> {
        let runs = self.database.connect().await.query(RUNS, &[]).await?;
        for run in runs.iter().filter(|run| run.get::<_, i64>(1) != 1) {
            faults.push(format!("{}: one of its runs has two writers", run.get::<_, &str>(0)));
        }
        let moved = runs.iter().filter(|run| run.get(2)).count();
        Ok(format!("three replicas on PostgreSQL, {:?}, {moved} runs moved to another replica", self.dealt))
    }
}
