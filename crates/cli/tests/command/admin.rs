//! `triwire admin` and `triwire store`.

use serde_json::json;
use triwire::admin::Status;
use triwire_tests::{Desk, Operated, Schema, Setup};

use crate::support::{Process, run, triwire};

async fn started(flags: &[&str]) -> (Process, String) {
    Process::server(triwire(&["demo-server", "--port=0"]).args(flags)).await
}

#[tokio::test]
async fn an_operator_signals_a_callers_task_and_learns_what_became_of_it() {
    let (_server, url) = started(&["--admin-key=olga=key-o", "--accept-api-key=ann=key-a"]).await;
    let ann = triwire::ClientFactory::new().credential(triwire::Credential::api_key("key-a"));
    let ann = ann.connect(&url).await.unwrap();
    let id = ann.submit("approve 60000").await.unwrap().into_task().unwrap().id;
    let signal = async |id: &str, name: &str, credential: &str| {
        run(&["admin", "signal", id, name, r#"{"by":"olga"}"#, "-a", &url, credential, "-ojson"]).await
    };

    for (refused, code) in [
        ("--api-key=key-a", "A2ACLI_ERR_AUTH_FAILED"),
        ("--bearer=wrong", "A2ACLI_ERR_AUTH_FAILED"),
        ("--verbose", "A2ACLI_ERR_CREDENTIALS_MISSING"),
    ] {
        assert_eq!(signal(&id, "approval", refused).await.exited(4).json()["error"]["code"], code, "{refused}");
    }
    assert!(run(&["send", "hi", "-a", &url, "--api-key=key-o"]).await.status != Some(0), "an operator is no caller");
    assert_eq!(signal(&id, "other", "--api-key=key-o").await.json(), json!({ "outcome": "kept" }));
    signal(&id, "approval", "--bearer=key-o").await.exited(0);
    assert_eq!(ann.wait(&id).await.unwrap().data::<serde_json::Value>().unwrap(), json!({ "by": "olga" }));
    assert_eq!(signal(&id, "approval", "--bearer=key-o").await.json(), json!({ "outcome": "alreadyGiven" }));
    assert_eq!(signal(&id, "third", "--bearer=key-o").await.exited(1).json(), json!({ "outcome": "tooLate" }));
    assert!(signal("a/b?c", "approval", "--bearer=key-o").await.exited(1).stdout.contains("TaskNotFoundError"));

    let not_parked = run(&["admin", "resume", &id, "pay", "-a", &url, "--bearer=key-o"]).await.exited(1);
    assert!(not_parked.stderr.contains("the step \"pay\" is not parked"), "{not_parked:?}");
    let not_json = run(&["admin", "settle", &id, "pay", "yes", "-a", &url]).await.exited(2);
    assert!(not_json.stderr.contains("a string needs its double quotes"), "{not_json:?}");
}

#[tokio::test]
async fn the_api_is_off_without_a_key() {
    let (_server, url) = started(&[]).await;
    let refused = run(&["admin", "signal", "id", "approval", "true", "-a", &url]).await.exited(1);
    assert!(refused.stderr.contains("without --admin-key"), "{refused:?}");
}

#[tokio::test]
async fn the_runbook_leads_from_a_stuck_task_to_a_mended_one() {
    let on = Operated::start(Setup::default()).await;
    let url = on.served.url();
    let admin = async |words: &[&str]| run(&[&["admin"], words, &["-a", &url, "--bearer=olga-key"]].concat()).await;
    let parked = on.task("park", Status::Parked).await;
    let failed = on.task("pay", Status::Failed).await;

    let found = admin(&["tasks", "--caller=ann", "--state=failed,waiting", "--older-than=0s", "-ojson"]).await.json();
    assert_eq!(
        (&found["tasks"][0]["id"], &found["tasks"][0]["caller"], &found["count"]),
        (&json!(failed), &json!("ann"), &json!(1))
    );
    let shown = admin(&["show", &parked]).await.text();
    assert!(
        ["State: parked", Desk::PRIVATE, "Waits for: operator \"charge\"", "█"].iter().all(|it| shown.contains(it)),
        "{shown}"
    );
    assert!(admin(&["overview"]).await.text().contains(Desk::PRIVATE));

    on.desk.mend();
    for (words, why) in [
        (&["resume", "all", "--yes"][..], "needs a filter"),
        (&["resume", "all", "--state=parked"], "--dry-run"),
        (&["resume", &parked, "--dry-run"], "go with `all`"),
        (&["tasks", "--state=stuck"], "none of working"),
        (&["erase", "--yes"], "--caller"),
        (&["erase", "--caller=ann"], "would erase 2"),
    ] {
        let refused = admin(words).await.exited(2);
        assert!(refused.stderr.contains(why), "{refused:?}");
    }
    assert!(admin(&["resume", "all", "--step=charge", "--dry-run"]).await.text().contains("Would act on: 2"));
    let partly = admin(&["resume", "all", "--step=charge", "--yes"]).await.exited(1).stdout;
    assert!(partly.contains("resumed") && partly.contains("error: the task has no parked step"), "{partly}");
    let retry = admin(&["retry", &failed, "-ojson"]).await.json();
    for id in [&parked, retry["task"]["id"].as_str().unwrap()] {
        assert_eq!(on.ann.wait(id).await.unwrap().text(), "receipt");
    }
    assert_eq!(admin(&["export", "--caller=ann"]).await.exited(0).json_lines().len(), 3);
    assert!(admin(&["erase", "--caller=ann", "--yes"]).await.text().contains("Tasks: 3"));
}

#[tokio::test]
async fn a_callers_text_stays_text_in_the_terminal() {
    const HOSTILE: &str = "x\u{1b}[2J\u{9b}1m\r\nCause: forged\u{202e}";
    let eve = triwire::Auth::api_key([(HOSTILE, "eve")]);
    let on = Operated::start_with(Setup::default(), |server| server.accept(eve)).await;
    let message = triwire::Message::user(format!("wait {HOSTILE}")).with_context_id(HOSTILE);
    let id =
        on.served.with_parameter("x-api-key", "eve").unwrap().submit(message).await.unwrap().into_task().unwrap().id;
    on.until(&id, Status::Waiting).await;
    let url = on.served.url();
    let commands: [&[&str]; 6] = [
        &["tasks"],
        &["show", &id],
        &["overview"],
        &["cancel", "all", "--state=waiting", "--dry-run"],
        &["export", "--caller", HOSTILE],
        &["erase", "--task", &id, "--dry-run"],
    ];
    for (words, format) in commands.iter().flat_map(|words| [(words, "-otext"), (words, "-ojson")]) {
        let shown = run(&[&["admin"], *words, &["-a", &url, "--bearer=olga-key", format]].concat()).await.text();
        let is_raw = |each: char| each.is_control() && each != '\n' || each == '\u{202e}';
        assert!(
            shown.contains("forged") && !shown.contains(is_raw) && !shown.contains("\nCause"),
            "{words:?}: {shown:?}"
        );
    }
}

#[tokio::test]
async fn a_store_is_copied_into_an_encrypted_one_on_postgres_and_checked() {
    let home = tempfile::tempdir().unwrap();
    let [file, key] = ["tasks.db", "key"].map(|name| home.path().join(name).display().to_string());
    let (from, schema) = (format!("sqlite:{file}"), Schema::new());
    std::fs::write(&key, "k".repeat(32)).unwrap();
    let missing = run(&["store", "check", &from]).await.exited(2);
    assert!(missing.stderr.contains("there is no store at") && !std::fs::exists(&file).unwrap(), "{missing:?}");
    let (server, url) = started(&["--store", &from]).await;
    run(&["send", "hello", "-a", &url]).await.exited(0);
    assert_ne!(run(&["store", "copy", &from, &schema.url()]).await.status, Some(0), "its server is running");
    server.signal("TERM").await;
    server.finish().await;

    for wanted in ["Copied: 1\nAlready there: 0", "Copied: 0\nAlready there: 1"] {
        assert!(run(&["store", "copy", &from, &schema.url(), "--encryption-key", &key]).await.text().contains(wanted));
    }
    assert_eq!(run(&["store", "check", &from]).await.text(), "Tasks: 1\nDamaged: 0\n");
    assert!(run(&["store", "check", &schema.url()]).await.exited(2).stderr.contains("no key was given"));
    let checked = run(&["store", "check", &schema.url(), "--encryption-key", &key, "-ojson"]).await.exited(0);
    assert_eq!(checked.json(), json!({ "tasks": 1, "damaged": [] }));

    let mut bytes = std::fs::read(&file).unwrap();
    let place = bytes.windows(7).position(|window| window == b"\"hello\"").unwrap();
    bytes[place] = b'!';
    std::fs::write(&file, bytes).unwrap();
    assert!(run(&["store", "check", &from]).await.exited(1).stdout.contains("Damaged: 1"));
}
