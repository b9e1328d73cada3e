use tokio::process::Command;
use triwire::prelude::*;
use triwire::{Admin, Signaled};
use triwire_tests::{eventually, steady_port};

#[tokio::test]
async fn a_claim_is_paid_to_its_corrected_account_although_its_server_is_killed() {
    let folder = tempfile::tempdir().unwrap();
    let port = steady_port().to_string();
    let address = format!("127.0.0.1:{port}");
    let start = async || {
        let factory = ClientFactory::new().credential(Credential::bearer("holder-token"));
        let mut command = Command::new(env!("CARGO_BIN_EXE_claims"));
        command.current_dir(&folder).env("PORT", &port).env("TRIWIRE_ADMIN_KEY", "olga=secret");
        let server = command.kill_on_drop(true).spawn().unwrap();
        (server, eventually("it listens", async || factory.connect(&address).await.ok()).await)
    };
    let (mut server, agent) = start().await;
    let rejected = agent.send(r#"file {"damage": "by a dragon"}"#).await.unwrap().into_task().unwrap();
    assert_eq!(rejected.text(), "We cannot cover this.");
    let about = json!({ "claim": rejected.id });
    assert_eq!(agent.call_skill::<String>("status", &about).await.unwrap(), "REJECTED: We cannot cover this.");
    let asked = agent.send(agent.skill_message("appeal", &about).await.unwrap()).await.unwrap();
    let appeal = json!({ "grounds": "It was small.", "euros": 5 });
    assert_eq!(agent.send(asked.answer(appeal.clone())).await.unwrap().data::<Value>().unwrap(), appeal);

    let window = json!({ "damage": "a window" });
    let stranger = triwire::connect(&address).await.unwrap();
    assert_eq!(stranger.call_skill::<Value>("quote", &window).await.unwrap(), json!({ "euros": 320 }));
    let reader = stranger.with_parameter("authorization", "Bearer reader-token").unwrap();
    assert_eq!(reader.call_skill::<Value>("file", &window).await.unwrap_err().kind(), ErrorKind::Forbidden);

    let claim = agent.send(agent.skill_message("file", &window).await.unwrap()).await.unwrap().into_task().unwrap();
    assert_eq!(claim.text(), "Where shall we pay?");
    agent.submit(claim.answer("PT50-0001")).await.unwrap();
    server.kill().await.unwrap();

    let (_server, agent) = start().await;
    agent.submit(claim.answer("PT50-0002")).await.unwrap();
    let admin = Admin::new(ClientFactory::new().credential(Credential::bearer("secret")), &address).unwrap();
    assert_eq!(admin.signal_task("nothing", "approval", true).await.unwrap(), Signaled::NoSuchTask);
    admin.signal_task(&claim.id, "approval", json!({ "approved": true })).await.unwrap();
    let paid: Value = agent.wait(&claim.id).await.unwrap().data().unwrap();
    assert_eq!((&paid["account"], &paid["euros"]), (&json!("PT50-0002"), &json!(320)));
}
