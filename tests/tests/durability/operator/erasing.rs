//! Erasing and exporting.

use triwire::admin::{Erasure, Owner, Status};
use triwire::prelude::*;
use triwire::{FileStore, SendMessageConfiguration};
use triwire_tests::files::{files_in, pattern};
use triwire_tests::{Desk, Operated, RawReply, Setup, Webhook, store_behaviours};

use super::{assert_says, holds};

fn erasure(fields: Value) -> Erasure {
    serde_json::from_value(fields).unwrap()
}

store_behaviours!(
    async fn a_realm_with_a_space_is_shown_and_named_as_its_caller_has_it(setup: Setup) {
        const REALM: &str = "Our CA, 100%20";
        let on = Operated::start(setup).await;
        let caller = on.served.running.handler().as_caller(Caller::new("cy").with_realm(REALM));
        let id = Client::new(caller).send("one").await.unwrap().into_task().unwrap().id;
        assert_eq!(on.until(&id, Status::Completed).await.task.realm, REALM);
        let erased = on.admin.erase(&erasure(json!({ "caller": "cy", "realm": REALM }))).await.unwrap();
        assert_eq!((erased.tasks, &*erased.realm), (1, REALM));
    }

    async fn a_task_a_context_or_a_caller_is_erased_and_nothing_else(setup: Setup) {
        let on = Operated::start(setup).await;
        let in_talk = |text| Message::user(text).with_context_id("talk");
        let first = Message::user("one");
        let one = on.task(first.clone(), Status::Completed).await;
        on.task(in_talk("two"), Status::Completed).await;
        on.task(in_talk("approve"), Status::Waiting).await;
        on.task("park", Status::Parked).await;
        let of_bob = on.bob.send(in_talk("three")).await.unwrap().into_task().unwrap().id;

        for (named, why) in [
            (json!({}), "must name"),
            (json!({ "caller": "" }), "must name"),
            (json!({ "realm": "bearer" }), "must name"),
            (json!({ "caller": "nobody" }), "no task matches"),
            (json!({ "caller": "bob", "task": one }), "no task matches"),
            (json!({ "context": "talk" }), "several owners"),
        ] {
            assert_says(on.admin.erase(&erasure(named)).await, why);
        }
        for (named, erased, left) in [
            (json!({ "caller": "ann", "dryRun": true }), 4, 5),
            (json!({ "task": one }), 1, 4),
            (json!({ "caller": "ann", "context": "talk" }), 2, 2),
            (json!({ "caller": "ann" }), 1, 1),
        ] {
            assert_eq!(
                (on.admin.erase(&erasure(named)).await.unwrap().tasks, on.found("").await.len()),
                (erased, left)
            );
        }
        assert_eq!(on.found("").await, [&*of_bob]);
        for mut named in [Erasure::of_caller("bob"), Erasure::of_context("talk"), Erasure::of_task(of_bob)] {
            named.dry_run = true;
            assert_eq!(on.admin.erase(&named).await.unwrap().caller, "bob");
        }
        assert_ne!(on.task(first, Status::Completed).await, one, "its message key went with it");
    }

    async fn an_export_has_all_of_one_callers_tasks_with_links_to_their_files_and_nothing_private(setup: Setup) {
        let folder = tempfile::tempdir().unwrap();
        let on = Operated::start_with(setup, |server| server.files(FileStore::folder(folder.path()))).await;
        let upload = on.ann.upload("a.txt", "text/plain", "the file").await.unwrap();
        on.task(Message::user(upload), Status::Completed).await;
        on.task("pay", Status::Failed).await;
        on.bob.send("of bob").await.unwrap();
        futures_util::future::try_join_all((0..110).map(|_| on.ann.send("more"))).await.unwrap();

        let mut owner = Owner::default();
        assert_says(on.admin.export(&owner).await, "caller");
        owner.caller = "ann".into();
        let first = on.admin.export(&owner).await.unwrap();
        (owner.realm, owner.page_token) = (Some(first.realm), first.next_page_token);
        let second = on.admin.export(&owner).await.unwrap();
        assert_eq!((first.tasks.len() + second.tasks.len(), second.next_page_token), (112, None));
        let all = json!([first.tasks, second.tasks]).to_string();
        assert!(!all.contains("of bob") && !all.contains(Desk::PRIVATE));
        let link = first.tasks[0].task.history[0].parts[0].as_url().unwrap();
        let fetched: RawReply = on.served.raw.get(link.strip_prefix(&on.served.url()).unwrap()).await;
        assert_eq!(fetched.text, "the file");
    }
);

#[tokio::test]
async fn what_is_erased_is_in_none_of_sqlites_files_while_the_server_runs() {
    const WORDS: [&str; 5] = ["said-by-ann", "ann-context", "ann-webhook-token", "ann-late-signal", "ann-upload"];
    let home = tempfile::tempdir().unwrap();
    let place = home.path().display();
    let flags = [format!("--store=sqlite:{place}/tasks.db"), format!("--files={place}/files")];
    let on =
        Operated::start_with(Setup::default(), |server| server.options(ServerOptions::parse(flags).unwrap())).await;
    let webhook = Webhook::start().await;
    let configuration =
        SendMessageConfiguration::new().with_task_push_notification_config(webhook.config().with_token(WORDS[2]));
    for index in 0..40 {
        let message = Message::user(WORDS[0].repeat(1 + 50 * index)).with_context_id(WORDS[1]);
        on.ann.send(SendMessageRequest::new(message).with_configuration(configuration.clone())).await.unwrap();
        on.bob.send("said-by-bob").await.unwrap();
    }
    let waiting = on.task("wait order-1", Status::Waiting).await;
    on.ann.cancel_task(&waiting).await.unwrap();
    on.served.running.handler().signal("order-1", WORDS[3]).await.unwrap();
    on.ann.upload("unused", "text/plain", WORDS[4]).await.unwrap();
    let held = on.ann.upload("held", "application/octet-stream", pattern(100)).await.unwrap();
    on.task(Message::user(held), Status::Completed).await;
    on.bob.upload("of bob", "text/plain", "b").await.unwrap();
    assert_eq!(WORDS.map(|word| holds(home.path(), word)), [true; 5]);

    assert_eq!(on.admin.erase(&erasure(json!({ "caller": "ann" }))).await.unwrap().tasks, 42);
    assert_eq!(WORDS.map(|word| holds(home.path(), word)), [false; 5]);
    assert!(!holds(home.path(), "bearer ann") && holds(home.path(), "said-by-bob"));
    assert_eq!((on.found("").await.len(), files_in(&home.path().join("files"))), (40, 1));
}

#[tokio::test]
async fn an_export_names_a_damaged_task_and_has_the_others() {
    let database = crate::database::Database::Sqlite(tempfile::tempdir().unwrap());
    let options = ServerOptions::parse(["--store", &database.option()]).unwrap();
    let on = Operated::start_with(Setup::default(), |server| server.options(options)).await;
    let damaged = on.task("one", Status::Completed).await;
    database.execute("UPDATE entries SET json = $junk WHERE $position = 1").await;
    on.task("two", Status::Completed).await;
    let export = on.admin.export(&serde_json::from_value(json!({ "caller": "ann" })).unwrap()).await.unwrap();
    assert_eq!((export.tasks.len(), export.damaged), (1, vec![damaged]));
}

#[tokio::test]
async fn a_name_that_two_realms_have_is_erased_only_with_its_realm() {
    let on =
        Operated::start_with(Setup::default(), |server| server.accept(Auth::api_key([("ann", "another ann")]))).await;
    let kept = on.task("one", Status::Completed).await;
    on.served.with_parameter("x-api-key", "another ann").unwrap().send("two").await.unwrap();
    assert_says(on.admin.erase(&erasure(json!({ "caller": "ann" }))).await, "several owners");
    let realm = on.admin.tasks(&Operated::filter("")).await.unwrap().tasks.remove(0).realm;
    assert_eq!(on.admin.erase(&erasure(json!({ "caller": "ann", "realm": realm }))).await.unwrap().tasks, 1);
    assert_eq!(on.found("").await, [kept]);
}

#[tokio::test]
async fn a_caller_who_has_only_uploads_is_erased_with_the_realm() {
    let folder = tempfile::tempdir().unwrap();
    let on = Operated::start_with(Setup::default(), |server| server.files(FileStore::folder(folder.path()))).await;
    on.ann.upload("a", "text/plain", "a").await.unwrap();
    assert_says(on.admin.erase(&erasure(json!({ "caller": "ann" }))).await, "no task matches");
    on.admin.erase(&erasure(json!({ "caller": "ann", "realm": "bearer" }))).await.unwrap();
    assert_eq!(files_in(folder.path()), 0);
}
