//! The samples of format 2, which are never written again: `format-2.db`, `format-2.sql`, and the files of each under
//! `format-2.files`. The demo server made them. Ann has a task of each kind, in a context named for that kind, from
//! before the server had a key and again from after.

use std::process::Command;

use triwire::TaskState::*;
use triwire::admin::{Filter, Status};
use triwire::prelude::*;
use triwire::{Admin, Signaled};
use triwire_agents::Demo;
use triwire_tests::files::{downloaded, first_result, pattern};

use crate::database::{Database, on_databases};

const KEY: &str = "the-key-of-the-samples-of-format-2";

on_databases!(
    async fn a_store_of_format_2_opens_and_everything_in_it_carries_on(database: Database) {
        database.restore(2, include_bytes!("format-2.db"), include_str!("format-2.sql")).await;
        let home = tempfile::tempdir().unwrap();
        let kind = if matches!(database, Database::Sqlite(_)) { "sqlite" } else { "postgres" };
        let files = format!("{}/tests/durability/format-2.files/{kind}", env!("CARGO_MANIFEST_DIR"));
        assert!(Command::new("cp").args(["-R", &files]).arg(home.path().join("files")).status().unwrap().success());
        std::fs::write(home.path().join("key"), KEY).unwrap();
        let options = ServerOptions::parse([
            format!("--store={}", database.option()),
            format!("--files={}/files", home.path().display()),
            format!("--encryption-key={}/key", home.path().display()),
            "--accept-bearer=ann=ann-key".into(),
            "--admin-key=olga=olga-key".into(),
        ]);
        let running = Server::new(Demo::card(), Demo).options(options.unwrap()).bind("127.0.0.1:0").await.unwrap();
        let showing = |key| ClientFactory::new().credential(Credential::bearer(key));
        let ann = showing("ann-key").connect(&running.url()).await.unwrap();
        let admin = Admin::new(showing("olga-key"), &running.url()).unwrap();

        assert_eq!(admin.tasks(&Filter::in_states([Status::Waiting])).await.unwrap().tasks.len(), 4);
        for age in ["plain", "sealed"] {
            carries_on(&ann, &admin, age).await;
        }
    }
);

async fn carries_on(ann: &Client, admin: &Admin, age: &str) {
    let task = async |kind: &str| {
        let listed = ann.list_tasks(ListTasksRequest::new().with_context_id(format!("{age}-{kind}"))).await.unwrap();
        ann.get_task(&listed.tasks[0].id).await.unwrap()
    };

    let streamed = task("stream").await;
    assert_eq!(streamed.text(), String::from_iter((0..100).map(|chunk| format!("{chunk:016}"))));
    let events = triwire_tests::events_of(&mut ann.subscribe_after(&*streamed.id, 0).await.unwrap()).await;
    assert_eq!(events.iter().filter(|event| event.artifact().is_some()).count(), 100);
    let repeat = streamed.history[0].clone().with_task_id("");
    assert_eq!(ann.send(repeat).await.unwrap().task().unwrap().id, streamed.id);

    let steps = task("steps").await;
    assert_eq!((steps.text(), admin.task(&steps.id).await.unwrap().steps.len()), ("3".into(), 3));
    assert!(downloaded(ann, first_result(&task("file").await)).await.unwrap() == pattern(300));

    let waiting = task("approve").await;
    assert_eq!(admin.signal_task(&waiting.id, "approval", json!({ "by": "bo" })).await.unwrap(), Signaled::Delivered);
    assert_eq!(ann.wait(&waiting.id).await.unwrap().data::<Value>().unwrap(), json!({ "by": "bo" }));

    let stay = json!({ "name": "Ann", "nights": 2 });
    assert_eq!(ann.send(task("form").await.answer(stay.clone())).await.unwrap().data::<Value>().unwrap(), stay);

    let heard = ann.send(task("listen").await.answer("done")).await.unwrap().into_task().unwrap();
    assert_eq!((heard.state(), heard.text().trim()), (Completed, "early"));
}
