//! Stores that the first build of a format wrote. `format-1.db` and `format-1.sql` are never written again. Ann has a
//! task of each kind in both, in a context named for that kind, and `format-1.json` is what she could list then.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use triwire::TaskState::*;
use triwire::push::NOTIFICATION_ID;
use triwire::{
    AgentCard, AgentError, AgentExtension, CallContext, Caller, Client, Handler, Interceptor, ListTasksRequest,
    Message, Outcome, PostgresStore, Request, Response, SqliteStore, Store, Task, Turn, Wake, json,
};
use triwire_tests::{FakeNetwork, Schema, Webhook, eventually};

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

#[tokio::test]
async fn a_file_of_format_1_opens_and_everything_in_it_carries_on() {
    let home = tempfile::tempdir().unwrap();
    std::fs::write(home.path().join("tasks.db"), include_bytes!("format-1.db")).unwrap();
    carries_on(Arc::new(SqliteStore::open(home.path().join("tasks.db")).await.unwrap())).await;
}

async fn restored_dump() -> Schema {
    let schema = Schema::new();
    schema
        .connect()
        .await
        .batch_execute(&include_str!("format-1.sql").replace("format_1", &schema.name))
        .await
        .unwrap();
    schema
}

#[tokio::test]
async fn a_postgres_dump_of_format_1_opens_and_everything_in_it_carries_on() {
    let schema = restored_dump().await;
    carries_on(Arc::new(PostgresStore::with_lease(&schema.url(), Duration::from_secs(2)).await.unwrap())).await;
}

/// Functions are part of the format, since a schema keeps those that it was made with.
#[tokio::test]
async fn a_new_postgres_schema_is_still_of_format_1() {
    let definitions = async |schema: Schema| {
        PostgresStore::open(&schema.url()).await.unwrap();
        let sql = "SELECT pg_get_functiondef(oid) FROM pg_proc WHERE pronamespace = current_schema::regnamespace
                   UNION SELECT indexdef FROM pg_indexes WHERE schemaname = current_schema
                   UNION SELECT concat_ws(' ', table_name, ordinal_position, column_name, data_type, is_nullable)
                   FROM information_schema.columns WHERE table_schema = current_schema";
        let rows = schema.connect().await.query(sql, &[]).await.unwrap();
        BTreeSet::from_iter(rows.iter().map(|row| row.get::<_, &str>(0).replace(&schema.name, "")))
    };
    let (then, now) = (definitions(restored_dump().await).await, definitions(Schema::new()).await);
    assert!(then.len() > 50 && then == now, "{:#?}", then.symmetric_difference(&now));
}

async fn carries_on(store: Arc<dyn Store>) {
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
