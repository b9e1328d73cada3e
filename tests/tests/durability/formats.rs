//! Stores that the first build of a format wrote. `format-1.db` and `format-1.sql` are never written again. Ann has a
//! task of each kind in both, in a context named for that kind, and `format-1.json` is what she could list then.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use triwire::TaskState::*;
use triwire::push::NOTIFICATION_ID;
use triwire::{
    AgentCard, AgentError, AgentExtension, CallContext, Caller, Client, Handler, Interceptor, ListTasksRequest,
    Message, Outcome, PostgresStore, Request, Response, Store, Task, Turn, Wake, json,
};
use triwire_tests::{FakeNetwork, Schema, Webhook, eventually};

use crate::database::{Database, on_databases};
use crate::snapshots::{demo_on, task};

const EXTENSION: &str = "https://example.com/ext";

struct AsAnn;

impl Interceptor for AsAnn {
    async fn before(&self, context: &mut CallContext, _: &mut Request) -> triwire::Result<Option<Response>> {
        context.caller =
            Some(Caller::new("ann").with_realm("jwt:https://login.example.com").with_claims([("plan", "gold")]));
        Ok(None)
    }
}

/// Says all that a run is given.
async fn witness(turn: Turn) -> Result<Outcome, AgentError> {
    if turn.text() == "wait" && turn.wake().is_none() {
        return Ok(Outcome::waiting("early", crate::support::DAY));
    }
    let signal = if let Some(Wake::Signal(value)) = turn.wake() {
        value.clone()
    } else {
        json!(turn.wake().map(|_| "deadline"))
    };
    let (plan, saved) = (turn.caller().and_then(|caller| caller.claim("plan")), turn.restore::<u8>("step")?);
    Ok(Outcome::completed()
        .with_message(json!([plan, turn.has_extension(EXTENSION), turn.metadata(), saved, signal]).to_string()))
}

pub(crate) async fn restore_format_1(database: &Database) {
    database.restore(1, include_bytes!("format-1.db"), include_str!("format-1.sql")).await;
}

on_databases!(
    async fn a_store_of_format_1_opens_and_everything_in_it_carries_on(database: Database) {
        restore_format_1(&database).await;
        carries_on(database.open().await).await;
    }

    async fn a_store_of_format_1_stays_fit_for_its_release_until_it_is_upgraded(database: Database) {
        restore_format_1(&database).await;
        let (handler, agent) = demo_on(database.open().await);
        let before = task(&agent, "stream 500").await;
        database.until_rows("snapshots JOIN tasks ON number = task WHERE tasks.size > 100000", |rows| rows == 1).await;
        assert!(database.oldest_format().await == 1 && database.rows("entries").await > 500);
        handler.shutdown(Duration::ZERO).await;
        drop((handler, agent));

        let (_, agent) = demo_on(database.open_with(true).await);
        let after = task(&agent, "stream 500").await;
        assert!(database.oldest_format().await == 2 && database.rows("entries").await < 700);
        assert_eq!(agent.get_task(&before.id).await.unwrap().text(), after.text());
    }
);

#[tokio::test]
async fn a_postgres_schema_is_not_upgraded_under_an_old_replica_and_then_lets_none_in() {
    let database = Database::Postgres(Schema::new());
    restore_format_1(&database).await;
    let Database::Postgres(schema) = &database else { unreachable!() };
    let old = schema.connect().await;
    old.batch_execute("DELETE FROM replicas; SELECT begin_lease(7, 3600000)").await.unwrap();
    let store = PostgresStore::open(&schema.url()).await.unwrap();
    assert!(store.upgrade().await.unwrap_err().message().contains("older release"));
    old.batch_execute("SELECT claim(7, 1, true); UPDATE replicas SET expires = now() WHERE id = 7").await.unwrap();

    store.upgrade().await.unwrap();
    for (call, words) in [("renew(7, 2, 1000)", "lease is lost"), ("begin_lease(8, 1000)", "newer format")] {
        let error = old.batch_execute(&format!("SELECT {call}")).await.unwrap_err();
        assert!(error.as_db_error().unwrap().message().contains(words), "{error:?}");
    }
}

#[tokio::test]
async fn a_postgres_schema_that_replicas_migrate_together_is_like_a_new_one() {
    let definitions = async |database: Database| {
        futures_util::future::join_all((0..4).map(|_| database.open())).await;
        let Database::Postgres(schema) = &database else { unreachable!() };
        let sql = "SELECT pg_get_functiondef(oid) FROM pg_proc WHERE pronamespace = current_schema::regnamespace
                   UNION SELECT indexdef FROM pg_indexes WHERE schemaname = current_schema
                   UNION SELECT concat_ws(' ', table_name, ordinal_position, column_name, data_type, is_nullable)
                   FROM information_schema.columns WHERE table_schema = current_schema";
        let rows = schema.connect().await.query(sql, &[]).await.unwrap();
        BTreeSet::from_iter(rows.iter().map(|row| row.get::<_, &str>(0).replace(&schema.name, "")))
    };
    let old = Database::Postgres(Schema::new());
    restore_format_1(&old).await;
    let migrated = definitions(old).await;
    let new = definitions(Database::Postgres(Schema::new())).await;
    assert!(new.len() > 50 && migrated == new, "{:#?}", migrated.symmetric_difference(&new));
}

on_databases!(
    async fn a_store_that_a_later_build_only_added_to_still_opens(database: Database) {
        let before = task(&demo_on(database.open().await).1, "hello").await;
        database
            .execute(match database {
                Database::Sqlite(_) => "UPDATE format SET version = 99",
                Database::Postgres(_) => "UPDATE triwire_format SET format = 99, functions = 99",
            })
            .await;
        assert_eq!(demo_on(database.open().await).1.get_task(&before.id).await.unwrap(), before);
    }
);

pub(crate) async fn carries_on(store: Arc<dyn Store>) {
    let webhook = Webhook::start().await;
    let then: Vec<Task> = triwire::from_json(include_bytes!("format-1.json")).unwrap();
    let scope = triwire::store::Scope::new("", "jwt:https://login.example.com ann");
    let everything = triwire::store::Query::new(100, triwire::store::Detail::Whole);
    assert_eq!(store.list(&scope, &everything).await.unwrap().tasks, then);

    let network = FakeNetwork::leading_to(webhook.address);
    network.name("hooks.example.com", &["93.184.216.34"]);
    let handler = Handler::builder(AgentCard::new("Witness", "Tells"), witness).resumable().interceptor(AsAnn);
    let handler =
        handler.extension(AgentExtension::new().with_uri(EXTENSION)).push(|push| push.network = Arc::new(network));
    let handler = handler.shared_store(store).build();
    let (agent, task) =
        (Client::new(handler.clone()), |kind: &str| then.iter().find(|task| task.context_id == kind).unwrap());
    assert_eq!(handler.signal("approval", "yes").await.unwrap(), 1);
    for (kind, signal) in [
        ("running", "null"),
        ("handed over", "null"),
        ("waiting", "\"yes\""),
        ("overdue", "\"deadline\""),
        ("signaled", "1"),
    ] {
        let done = async || agent.get_task(&task(kind).id).await.ok().filter(|task| task.state() == Completed);
        let said = eventually(kind, done).await.status_message().unwrap().text();
        assert_eq!(said, format!(r#"["gold",true,{{"trace":1}},7,{signal}]"#), "{kind}");
    }
    let answered = agent.send(task("paused").answer("blue")).await.unwrap().into_task().unwrap();
    assert_eq!(answered.status_message().unwrap().text(), r#"["gold",false,null,7,null]"#);
    assert_eq!(agent.send("wait").await.unwrap().text(), r#"["gold",false,null,null,"kept"]"#);
    let again = Message::user("finished").with_message_id("finished").with_context_id("finished");
    assert_eq!(agent.send(again).await.unwrap().task(), Some(task("finished")));
    assert_eq!(agent.list_tasks(ListTasksRequest::new()).await.unwrap().total_size as usize, then.len() + 1);

    webhook.events_until(Completed).await;
    let first = &webhook.received()[0].headers;
    assert_eq!(first[NOTIFICATION_ID], format!("{}.1.1", task("finished").id));
    assert_eq!(first["x-a2a-notification-token"], "token");
}
