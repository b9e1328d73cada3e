//! An error is the same whichever binding carries it.

use triwire::ErrorKind::*;
use triwire::{
    Binding, CallContext, CancelTaskRequest, Client, Error, GetExtendedAgentCardRequest,
    GetTaskPushNotificationConfigRequest, GetTaskRequest, ListTasksRequest, Message, Operation, Part, Request, Service,
    SubscribeToTaskRequest, TaskPushNotificationConfig, json,
};
use triwire_agents::Demo;
use triwire_tests::{Setup, behaviours, json_behaviours};

/// Makes a call over the wire and in the server's own process, and gives the error that both must get.
async fn same_error(remote: &Client, local: &Client, request: Request) -> Error {
    let direct = local.call(CallContext::default(), request.clone()).await.unwrap_err();
    assert_eq!(remote.call(CallContext::default(), request.clone()).await.unwrap_err(), direct, "{request:?}");
    direct
}

behaviours!(
    async fn an_error_arrives_as_the_handler_made_it(setup: Setup) {
        let card = Demo::card().with_default_input_modes(["text/plain"]);
        let agent = setup.start(triwire::Server::new(card, Demo), |server| server).await;
        let local = Client::new(agent.running.handler().clone());
        let done = agent.task("hello").await;
        let send = |message: Message| Request::SendMessage(message.into());
        let webhook = TaskPushNotificationConfig::new("ftp://nowhere.test").with_task_id(&done.id);
        for (request, kind) in [
            (Request::CancelTask(CancelTaskRequest::new(&done.id)), TaskNotCancelable),
            (Request::SubscribeToTask(SubscribeToTaskRequest::new(&done.id)), UnsupportedOperation),
            (Request::SendStreamingMessage(done.answer("more").into()), UnsupportedOperation),
            (send(Part::file("x", "image/é%41", vec![1]).into()), ContentTypeNotSupported),
            (send(Part::file("x", "é".repeat(100_000), vec![1]).into()), ContentTypeNotSupported),
            (send(Part::new().into()), InvalidParams),
            (Request::ListTasks(ListTasksRequest::new().with_page_size(0)), InvalidParams),
            (Request::GetTask(GetTaskRequest::new(&done.id).with_tenant("other")), InvalidParams),
            (Request::CreateTaskPushNotificationConfig(webhook), InvalidParams),
            (
                Request::GetTaskPushNotificationConfig(GetTaskPushNotificationConfigRequest::new(&done.id, "x")),
                TaskNotFound,
            ),
            (Request::GetExtendedAgentCard(GetExtendedAgentCardRequest::new()), UnsupportedOperation),
        ] {
            assert_eq!(same_error(&agent, &local, request).await.kind(), kind);
        }
        agent.store.set_failing(true);
        assert_eq!(same_error(&agent, &local, send("hello".into())).await.kind(), Unavailable);
    }

    async fn an_id_stays_an_id_whatever_it_holds(setup: Setup) {
        let agent = setup.demo().await;
        let local = Client::new(agent.running.handler().clone());
        let longest = "é".repeat(512);
        for id in ["a/b", "a:cancel", "a?b=c#d", "%2F", "a b+c", "\r\nx: y", "\u{0}", "../tasks", "tasks", &longest] {
            for request in
                [Request::GetTask(id.into()), Request::CancelTask(id.into()), Request::SubscribeToTask(id.into())]
            {
                assert_eq!(same_error(&agent, &local, request).await, Error::task_not_found(id));
            }
        }
        assert_eq!(same_error(&agent, &local, Request::GetTask("".into())).await, Error::required("id"));
    }
);

json_behaviours!(
    async fn an_error_carries_its_error_info(setup: Setup) {
        let agent = setup.demo().await;
        let reply = agent.raw.call(Operation::GetTask, json!({ "id": "nowhere" })).await;
        reply.refused(-32001, 404);
        let info = json!([{
            "@type": "type.googleapis.com/google.rpc.ErrorInfo",
            "reason": "TASK_NOT_FOUND",
            "domain": "a2a-protocol.org",
            "metadata": { "taskId": "nowhere" },
        }]);
        let error = &reply.json()["error"];
        if setup.binding == Binding::Rest {
            assert_eq!((&error["status"], &error["details"]), (&json!("NOT_FOUND"), &info));
        } else {
            assert_eq!((reply.status, &error["data"]), (200, &info));
        }
    }

    async fn an_error_before_a_stream_starts_is_a_plain_reply(setup: Setup) {
        let agent = setup.demo().await;
        for (operation, code, status) in
            [(Operation::SubscribeToTask, -32001, 404), (Operation::SendStreamingMessage, -32602, 400)]
        {
            let reply = agent.raw.call(operation, json!({ "id": "nowhere" })).await;
            reply.refused(code, status);
            assert_eq!(reply.header("content-type"), "application/json");
        }
    }
);
