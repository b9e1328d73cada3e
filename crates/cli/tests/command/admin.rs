//! `triwire admin`, and the API behind it.

use serde_json::json;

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
