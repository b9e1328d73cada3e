use serde_json::json;
use triwire::{PushReceiver, TaskState};

#[tokio::test]
async fn a_receiver_takes_the_token_under_either_header_and_the_task_in_either_version() {
    let mut receiver = PushReceiver::bind("127.0.0.1:0").await.unwrap();
    let webhook = receiver.config();
    for (header, body) in [
        ("A2A-Notification-Token", json!({ "task": { "id": "t", "status": { "state": "TASK_STATE_COMPLETED" } } })),
        ("X-A2A-Notification-Token", json!({ "id": "t", "contextId": "c", "status": { "state": "completed" } })),
    ] {
        let reply = reqwest::Client::new().post(&webhook.url).header(header, &webhook.token).json(&body).send().await;
        assert_eq!(reply.unwrap().status(), 204);
        assert_eq!(receiver.next().await.unwrap().state(), Some(TaskState::Completed));
    }
}
