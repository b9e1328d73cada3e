//! The audit log.

use std::path::PathBuf;

use http::Method;
use triwire::admin::{Action, Status};
use triwire::prelude::*;
use triwire_tests::{Operated, RawReply, Setup, behaviours, events_of, eventually};

use crate::support::assert_refused;

struct Audited {
    on: Operated,
    path: PathBuf,
    _home: tempfile::TempDir,
}

impl Audited {
    async fn start(setup: Setup, change: impl FnOnce(Server) -> Server) -> Self {
        let home = tempfile::tempdir().unwrap();
        let path = home.path().join("logs/audit.jsonl");
        std::fs::create_dir(path.parent().unwrap()).unwrap();
        Self { on: Operated::start_with(setup, |server| change(server.audit(&path))).await, path, _home: home }
    }

    fn text(&self) -> String {
        std::fs::read_to_string(&self.path).unwrap_or_default()
    }

    /// These fields of each line.
    fn lines(&self, fields: &[&str]) -> Vec<Value> {
        let pick = |line: Value| Value::from_iter(fields.iter().map(|field| line[field].clone()));
        self.text().lines().map(|line| pick(serde_json::from_str(line).unwrap())).collect()
    }
}

behaviours!(
    async fn each_call_and_refusal_is_a_line_with_no_content_or_secret(setup: Setup) {
        let log = Audited::start(setup, |server| server).await;
        let Operated { ann, bob, served, .. } = &log.on;
        let sent = ann.send("my diagnosis").await.unwrap().into_task().unwrap().id;
        let streamed = events_of(&mut ann.stream("my diagnosis").await.unwrap()).await[0].task_id().unwrap().to_owned();
        bob.get_task(&sent).await.unwrap_err();
        served.with_parameter("authorization", "Bearer a-guessed-key").unwrap().get_task(&sent).await.unwrap_err();
        served.raw.get("/healthz").await;

        let wanted = [
            json!(["ann", "SendMessage", "OK", sent]),
            json!(["ann", "SendStreamingMessage", "OK", streamed]),
            json!(["bob", "GetTask", "TASK_NOT_FOUND", sent]),
            json!([null, null, "UNAUTHENTICATED", null]),
        ];
        assert_eq!(log.lines(&["caller", "operation", "outcome", "taskId"]), wanted);
        assert_eq!(log.lines(&["address", "binding"]), vec![json!(["127.0.0.1", setup.binding.name()]); 4]);
        assert!(!log.text().contains("diagnosis") && !log.text().contains("-key"), "{}", log.text());
    }
);

#[tokio::test]
async fn each_act_of_an_operator_is_a_line_that_names_its_tasks() {
    let log = Audited::start(Setup::default(), |server| server.signalers(Auth::bearer([("shop", "shop-key")]))).await;
    let on = &log.on;
    let id = on.task("approve", Status::Waiting).await;
    let before = log.lines(&[]).len();
    on.admin.signal_task(&id, "other", "a private value").await.unwrap();
    for dry_run in [true, false] {
        on.admin.act_on_all(&Operated::filter("caller=ann"), &Action::cancel(), dry_run).await.unwrap();
    }
    for key in ["ann-key", "shop-key", "olga-key"] {
        let erase = on.served.raw.request(Method::POST, "/admin/erase").json(&json!({ "caller": "ann" }));
        RawReply::to(erase.bearer_auth(key)).await;
    }
    let wanted = [
        json!(["olga", "admin.signal", "OK", id, null, null, null]),
        json!(["olga", "admin.cancel", "OK", null, null, true, null]),
        json!(["olga", "admin.cancel", "OK", null, [id], null, null]),
        json!([null, "admin.erase", "UNAUTHENTICATED", null, null, null, null]),
        json!(["shop", "admin.erase", "FORBIDDEN", null, null, null, null]),
        json!(["olga", "admin.erase", "OK", null, null, null, "ann"]),
    ];
    assert_eq!(
        log.lines(&["caller", "operation", "outcome", "taskId", "taskIds", "dryRun", "owner"])[before..],
        wanted
    );
    assert!(!log.text().contains("private value"));
}

#[tokio::test]
async fn a_callers_text_stays_one_short_line_of_text() {
    const NAME: &str = "eve\"}\n{\"caller\":\"olga\u{1b}[2J\u{9b}\u{202e}\u{2028}😈";
    let log = Audited::start(Setup::default(), |server| server.accept(Auth::api_key([(NAME, "eve")]))).await;
    let eve = log.on.served.with_parameter("x-api-key", "eve").unwrap();
    eve.get_task(&"é".repeat(100_000)).await.unwrap_err();
    assert_eq!(log.lines(&["caller", "taskId"]), [json!([NAME, "é".repeat(128)])]);
    assert!(log.text().trim_end().bytes().all(|byte| (b' '..=b'~').contains(&byte)), "{}", log.text());
}

#[tokio::test]
async fn calls_are_refused_while_the_log_cannot_be_written_and_no_line_is_lost() {
    let log = Audited::start(Setup::default(), |server| server).await;
    let on = &log.on;
    let folder = log.path.parent().unwrap();
    let rotated = folder.with_extension("old");
    std::fs::rename(folder, &rotated).unwrap();
    let mut answered = 0;
    let refused =
        eventually("the log is missed", async || on.ann.send("hi").await.inspect(|_| answered += 1).err()).await;
    assert_eq!((refused.kind(), refused.message()), (ErrorKind::Unavailable, "the audit log cannot be written"));
    assert_refused(on.admin.task("any").await, ErrorKind::Unavailable, "audit log");
    assert_eq!(on.served.raw.get("/readyz").await.status, 503);

    std::fs::create_dir(folder).unwrap();
    assert_eq!(on.served.raw.get("/readyz").await.status, 200);
    let in_rotated = std::fs::read_to_string(rotated.join("audit.jsonl")).unwrap().lines().count();
    assert_eq!((log.lines(&[]).len(), in_rotated + 1), (1, answered));
    assert_eq!(on.found("").await.len(), answered.min(50));
}

#[tokio::test]
async fn a_server_does_not_start_without_its_log() {
    let home = tempfile::tempdir().unwrap();
    let server = Operated::server(&Default::default()).audit(home.path().join("absent/audit.jsonl"));
    assert_refused(server.bind("127.0.0.1:0").await, ErrorKind::Setup, "cannot open the audit log");
}
