//! The SQLite file: its format, and the files that are not it.

use std::path::{Path, PathBuf};

use triwire::TaskState::*;
use triwire::push::NOTIFICATION_ID;
use triwire::{
    AgentCard, AgentError, AgentExtension, CallContext, Caller, Client, ErrorKind, Handler, Interceptor,
    ListTasksRequest, Message, Outcome, Request, Response, SqliteStore, Task, Turn, Wake, json,
};
use triwire_tests::{FakeNetwork, Webhook, eventually};

fn files_in(home: &Path) -> Vec<(PathBuf, Vec<u8>)> {
    let paths = std::fs::read_dir(home).unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> = paths.map(|path| (path.clone(), std::fs::read(path).unwrap())).collect();
    files.sort();
    files
}

async fn assert_refused_untouched(path: &Path, words: &str) {
    let before = files_in(path.parent().unwrap());
    let error = SqliteStore::open(path).await.unwrap_err();
    assert!(error.kind() == ErrorKind::Setup && error.message().contains(words), "{error:?}");
    assert!(error.message().contains(path.to_str().unwrap()) && before == files_in(path.parent().unwrap()));
}

#[tokio::test]
async fn a_file_that_is_not_ours_is_refused_untouched() {
    let home = tempfile::tempdir().unwrap();
    let (notes, other) = (home.path().join("notes.txt"), home.path().join("other.db"));
    std::fs::write(&notes, "my notes").unwrap();
    let db = rusqlite::Connection::open(&other).unwrap();
    db.execute_batch("PRAGMA journal_mode = WAL; PRAGMA user_version = 1; CREATE TABLE tasks (id)").unwrap();
    for path in [notes, other] {
        assert_refused_untouched(&path, "not a Triwire task store").await;
    }
    assert!(
        SqliteStore::open(home.path().join("missing/tasks.db")).await.unwrap_err().message().contains("No such file")
    );
}

#[tokio::test]
async fn a_file_of_a_newer_format_is_refused_untouched() {
    let home = tempfile::tempdir().unwrap();
    let path = home.path().join("tasks.db");
    drop(SqliteStore::open(&path).await.unwrap());
    let newer = rusqlite::Connection::open(&path).unwrap();
    newer.pragma_update(None, "user_version", SqliteStore::FORMAT + 1).unwrap();
    // So far only the write-ahead log says so.
    assert!(SqliteStore::open(&path).await.unwrap_err().message().contains("newer Triwire"));
    drop(newer);
    assert_refused_untouched(&path, "newer Triwire").await;
}

#[tokio::test]
async fn one_server_has_the_file_at_a_time_and_only_its_user_can_read_it() {
    let home = tempfile::tempdir().unwrap();
    let path = home.path().join("tasks.db");
    let first = SqliteStore::open(&path).await.unwrap();
    assert_refused_untouched(&path, "another server").await;
    #[cfg(unix)]
    for (file, _) in files_in(home.path()) {
        assert_eq!(std::os::unix::fs::MetadataExt::mode(&file.metadata().unwrap()) & 0o077, 0, "{file:?}");
    }
    drop(first);
    SqliteStore::open(&path).await.unwrap();
}

#[tokio::test]
async fn a_backup_of_a_store_in_use_opens_whole() {
    let home = tempfile::tempdir().unwrap();
    let store = std::sync::Arc::new(SqliteStore::open(home.path().join("tasks.db")).await.unwrap());
    let builder = || Handler::builder(triwire_agents::Demo::card(), triwire_agents::Demo);
    let task =
        Client::new(builder().shared_store(store.clone()).build()).send("ask").await.unwrap().into_task().unwrap();
    let copy = home.path().join("copy.db");
    store.back_up(&copy).await.unwrap();
    assert!(store.back_up(&copy).await.unwrap_err().message().contains("exists"));
    let restored = Client::new(builder().store(SqliteStore::open(&copy).await.unwrap()).build());
    assert_eq!(restored.send(task.answer("blue")).await.unwrap().text(), "blue");
}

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

/// `format-1.db` was written by the first build of format 1, and is never written again. Ann has a task of each kind
/// in it, in a context named for that kind, and `format-1.json` is what she could list then.
#[tokio::test]
async fn a_file_of_format_1_opens_and_everything_in_it_carries_on() {
    let (home, webhook) = (tempfile::tempdir().unwrap(), Webhook::start().await);
    std::fs::write(home.path().join("tasks.db"), include_bytes!("format-1.db")).unwrap();
    let store = std::sync::Arc::new(SqliteStore::open(home.path().join("tasks.db")).await.unwrap());
    let then: Vec<Task> = triwire::from_json(include_bytes!("format-1.json")).unwrap();
    let scope = triwire::store::Scope::new("", "jwt:https://login.example.com ann");
    let everything = triwire::store::Query::new(100, triwire::store::Detail::Whole);
    assert_eq!(triwire::Store::list(&*store, &scope, &everything).await.unwrap().tasks, then);

    let network = FakeNetwork::leading_to(webhook.address);
    network.name("hooks.example.com", &["93.184.216.34"]);
    let handler = Handler::builder(AgentCard::new("Witness", "Tells"), witness).resumable().interceptor(AsAnn);
    let handler = handler
        .extension(AgentExtension::new().with_uri(EXTENSION))
        .push(|push| push.network = std::sync::Arc::new(network));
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
