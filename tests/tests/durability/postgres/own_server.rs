//! Tests that restart a database, configure it, or stand between it and a replica.

use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{UnixListener, UnixStream};
use tokio_util::task::AbortOnDropHandle;
use triwire::{AgentError, Binding, ErrorKind, ListTasksRequest, Message, PostgresStore, Turn};
use triwire_tests::{Authority, Gate, Postgres, Raw, Replica, Schema, eventually, soon};

use super::{LONG_LEASE, said, submitted};
use crate::support::{counted, demo, serving};

const QUICK: &str = "fsync = off";

#[tokio::test]
async fn when_the_database_restarts_calls_fail_retryably_and_then_all_carries_on() {
    let (database, gate) = (Postgres::with(QUICK), Gate::new());
    // It cannot resume, so a takeover would fail its task.
    let server = || {
        let gate = gate.clone();
        serving(move |_: Turn| {
            let opened = gate.clone().cancelled_owned();
            async move {
                opened.await;
                Ok::<_, AgentError>("done")
            }
        })
    };
    let a = Replica::start(server(), &database.url(), &["--lease=5s"]).await;
    let b = Replica::start(server(), &database.url(), &["--lease=5s"]).await;
    let id = submitted(&a, "work").await.id;
    let stream = b.subscribe(&id).await.unwrap();

    database.crash();
    gate.cancel();
    for error in [b.send("hello").await.unwrap_err(), b.get_task(&id).await.unwrap_err()] {
        assert!(error.kind() == ErrorKind::Unavailable && error.retry_after().is_some(), "{error:?}");
    }
    // Every lease runs out, and one replica is back before the other.
    tokio::time::sleep(Duration::from_secs(5)).await;
    let frozen = a.freeze().await;
    database.start();
    let (client, renewed) = (database.connect().await, "SELECT FROM triwire.replicas WHERE expires > now()");
    eventually("one lease is renewed", async || client.query(renewed, &[]).await.unwrap().pop()).await;
    drop(frozen);
    assert_eq!(soon("it ends", stream.finish()).await.unwrap().text(), "done");
    assert_eq!(b.send("hello").await.unwrap().text(), "done");
}

#[tokio::test]
async fn a_replica_is_not_ready_while_its_database_is_read_only() {
    let database = Postgres::with(QUICK);
    let (replica, client) = (Replica::start(demo(), &database.url(), &["--lease=1s"]).await, database.connect().await);
    let readyz = replica.running().url() + "/readyz";
    client.batch_execute("SET default_transaction_read_only = off").await.unwrap();
    for (read_only, status) in [("on", 503), ("off", 200)] {
        client.batch_execute(&format!("ALTER SYSTEM SET default_transaction_read_only = {read_only}")).await.unwrap();
        client.batch_execute("SELECT pg_reload_conf()").await.unwrap();
        eventually("it says so", async || (reqwest::get(&readyz).await.unwrap().status() == status).then_some(()))
            .await;
    }
}

/// A trigger stands in for the disk. Leases are still renewed, as they would be in pages that have room.
#[tokio::test]
async fn a_replica_is_not_ready_once_its_database_has_no_room() {
    let schema = Schema::new();
    let replica = Replica::start(demo(), &schema.url(), LONG_LEASE).await;
    let stored = replica.send("before").await.unwrap().into_task().unwrap();
    let probes = Raw::new(replica.running().url(), Binding::Rest);
    assert_eq!(probes.get("/readyz").await.status, 200);

    let fill = "CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';
                CREATE TRIGGER no_room BEFORE INSERT ON entries EXECUTE FUNCTION no_room()";
    schema.connect().await.batch_execute(fill).await.unwrap();
    assert_eq!(replica.send("refused").await.unwrap_err().kind(), ErrorKind::Unavailable);
    eventually("it is unready", async || (probes.get("/readyz").await.status == 503).then_some(())).await;
    assert_eq!(replica.get_task(&stored.id).await.unwrap(), stored);

    schema.connect().await.batch_execute("DROP TRIGGER no_room ON entries").await.unwrap();
    assert_eq!(replica.send("after").await.unwrap().text(), "after");
    assert_eq!(replica.list_tasks(ListTasksRequest::new()).await.unwrap().total_size, 2);
}

/// Passes bytes on, but once `loses` is set, hangs up in place of the answer to the next append.
async fn relay(mut replica: UnixStream, mut database: UnixStream, loses: Arc<AtomicBool>) -> std::io::Result<()> {
    let (mut asked, mut answered, mut is_lost) = (vec![0; 65_536], vec![0; 65_536], false);
    loop {
        tokio::select! {
            read = replica.read(&mut asked) => match &asked[..read?] {
                [] => return Ok(()),
                bytes => {
                    is_lost |= bytes.windows(8).any(|word| word == b".append(") && loses.swap(false, SeqCst);
                    database.write_all(bytes).await?;
                }
            },
            read = database.read(&mut answered) => match &answered[..read?] {
                bytes if bytes.is_empty() || is_lost => return Ok(()),
                bytes => replica.write_all(bytes).await?,
            },
        }
    }
}

#[tokio::test]
async fn a_task_that_was_stored_without_its_replica_hearing_so_still_gets_its_run() {
    let (database, loses) = (Postgres::with(QUICK), Arc::new(AtomicBool::new(true)));
    let socket = |port: u16| database.home.join(format!(".s.PGSQL.{port}"));
    let (listener, target, armed) = (UnixListener::bind(socket(1)).unwrap(), socket(database.port), loses.clone());
    let _relaying = AbortOnDropHandle::new(tokio::spawn(async move {
        while let Ok((replica, _)) = listener.accept().await {
            tokio::spawn(relay(replica, UnixStream::connect(&target).await.unwrap(), armed.clone()));
        }
    }));
    let url = format!("postgres://postgres@{}/postgres", database.socket(1));
    let (replica, message) = (Replica::start(demo(), &url, LONG_LEASE).await, Message::user("hello"));
    assert_eq!(replica.send(message.clone()).await.unwrap_err().kind(), ErrorKind::Unavailable);
    let id = replica.list_tasks(ListTasksRequest::new()).await.unwrap().tasks.remove(0).id;
    let task = said(&replica, &id, "hello").await;
    assert_eq!(replica.send(message).await.unwrap().task(), Some(&task));

    // A run sends its write again, and it is stored once.
    let id = submitted(&replica, "stream 50 10").await.id;
    loses.store(true, SeqCst);
    said(&replica, &id, &counted(50)).await;
}

#[tokio::test]
async fn tls_a_password_and_one_empty_schema_are_enough() {
    let (database, authority) = (Postgres::create(), Authority::new("Ours"));
    let certified = authority.issue("database", None);
    database.write("data/server.crt", &certified.certificate);
    database.write("data/server.key", &certified.key);
    database.write("data/pg_hba.conf", "local all all trust\nhostssl all all 127.0.0.1/32 scram-sha-256");
    database.write("ours.pem", &authority.pem());
    database.write("other.pem", &Authority::new("Other").pem());
    database.configure("fsync = off\nssl = on\nlisten_addresses = '127.0.0.1'");
    database.start();
    let sql = "CREATE USER ann PASSWORD 'p@ss'; CREATE SCHEMA triwire AUTHORIZATION ann";
    database.connect().await.batch_execute(sql).await.unwrap();

    let url = |query: &str| format!("postgres://ann:p%40ss@127.0.0.1:{}/postgres?{query}", database.port);
    let trusting = |file: &str| url(&format!("sslmode=verify-full&sslrootcert={}", database.home.join(file).display()));
    for url in [trusting("ours.pem"), url("sslmode=require"), url("")] {
        assert_eq!(Replica::start(demo(), &url, LONG_LEASE).await.send("hello").await.unwrap().text(), "hello");
    }
    for (url, words) in [
        (trusting("other.pem"), "UnknownIssuer"),
        (trusting("ours.pem").replace("@127.0.0.1", "@localhost") + "&hostaddr=127.0.0.1", "not valid for name"),
        (format!("{}&sslrootcert=system&sslmode=prefer", database.url()), "TLS"),
        (url("sslmode=disable"), "pg_hba.conf"),
        (url("").replace("p%40ss", "wrong"), "password"),
        (url("schema=another"), "permission denied"),
    ] {
        let error = PostgresStore::open(&url).await.unwrap_err();
        assert!(error.message().contains(words), "{url}: {error}");
    }
}

#[tokio::test]
async fn replicas_work_through_pgbouncer_in_transaction_mode() {
    let database = Postgres::with(QUICK);
    let (home, port) = (database.home.display(), database.port);
    let settings = format!(
        "[databases]\npostgres = host={home} port={port} user=postgres\n[pgbouncer]\n\
         unix_socket_dir = {home}\nlisten_port = 1\nauth_type = any\npool_mode = transaction\ndefault_pool_size = 2\n"
    );
    database.write("pgbouncer.ini", &settings);
    let _pooler = database.beside("pgbouncer", &["pgbouncer.ini"]);
    let pooled = format!("postgres://postgres@{}/postgres", database.socket(1));
    eventually("the pooler listens", async || PostgresStore::open(&pooled).await.ok()).await;

    let listening = format!("{pooled}?listen={}", database.socket(port));
    let a = Replica::start(demo(), &listening, LONG_LEASE).await;
    // Without `listen`, a replica finds the news when it misses its own heartbeat.
    for url in [listening, pooled] {
        let b = Replica::start(demo(), &url, &["--lease=1s"]).await;
        let stream = b.subscribe_after(&submitted(&a, "stream 50 2").await.id, 0).await.unwrap();
        assert_eq!(soon("it ends", stream.finish()).await.unwrap().text(), counted(50));
    }
}

/// The short form of `cargo xtask bench-replicas`, for its counts and not its times.
#[test]
fn an_echo_takes_two_transactions_or_fewer_and_idle_subscribers_none() {
    let options = ["--events=100", "--echoes=300", "--subscribers=200", "--idle-seconds=1"];
    let output = Command::new(env!("CARGO_BIN_EXE_replicas")).args(options).output().unwrap();
    let table = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    let number_before = |row: &str, unit: &str| -> Option<f64> {
        table.lines().find(|line| line.contains(row))?.split_once(unit)?.0.rsplit(' ').next()?.parse().ok()
    };
    assert!(output.status.success(), "{table}");
    assert_eq!(number_before("Echoes, 1 at", " transactions"), Some(2.0), "{table}");
    assert!(number_before("Echoes, 64 at", " transactions").is_some_and(|each| each < 2.0), "{table}");
    assert_eq!(number_before("200 idle", " statements"), Some(0.0), "{table}");
}
