//! Sending a message, and getting its task.

use triwire::TaskState::*;
use triwire::{
    Binding, ErrorKind, GetTaskRequest, Message, Operation, Part, Role, SendMessageConfiguration, SendMessageRequest,
    json,
};
use triwire_tests::{Setup, behaviours, json_behaviours};

use crate::support::{assert_fails, assert_invalid, gated, said};

behaviours!(
    async fn a_blocking_send_gives_the_finished_task_as_it_is_stored(setup: Setup) {
        let agent = setup.demo().await;
        let message = Message::user("hello");
        let task = agent.task(message.clone()).await;
        assert_eq!((task.state(), task.text()), (Completed, "hello".into()));
        assert!(!task.id.is_empty() && !task.context_id.is_empty());
        assert!(task.status.as_ref().unwrap().timestamp.is_some());
        assert_eq!(task.history, [task.answer(message)]);
        assert_eq!(agent.get_task(&task.id).await.unwrap(), task);
    }

    async fn every_kind_of_part_comes_back_as_it_was_sent(setup: Setup) {
        let agent = setup.demo().await;
        let parts = [
            Part::text("Café \u{0} \u{1f980}\r\n\ndata: x").with_metadata([("lang", "fr")]),
            Part::file("all.bin", "application/octet-stream", (0..=255).collect::<Vec<u8>>()),
            Part::url("https://example.com/a%20b.png").with_media_type("image/png"),
            Part::data(json!({ "list": [1, -2.5, "\u{0}", true, null, {}, []] })),
            Part::data(json!(null)),
            Part::text(""),
            Part::file("empty", "text/plain", Vec::new()),
        ];
        let task = agent.task(parts.clone()).await;
        assert_eq!(task.artifacts[0].parts, parts);
        let streamed = agent.stream(parts.clone()).await.unwrap().finish().await.unwrap();
        assert_eq!(streamed.task().unwrap().artifacts[0].parts, parts);
    }

    async fn each_outcome_has_its_state_and_its_reason(setup: Setup) {
        let agent = setup.demo().await;
        for (text, state) in [("fail", Failed), ("reject", Rejected), ("auth", AuthRequired), ("ask", InputRequired)] {
            let response = agent.send(text).await.unwrap();
            let task = response.task().unwrap();
            let reason = task.status_message().unwrap().clone();
            assert_eq!((task.state(), reason.role()), (state, Role::Agent));
            assert_eq!((&reason.task_id, &reason.context_id), (&task.id, &task.context_id));
            assert_fails(response.completed(), ErrorKind::TaskNotCompleted, &reason.text());
        }
    }

    async fn a_direct_reply_makes_no_task(setup: Setup) {
        let agent = setup.demo().await;
        let response = agent.send(Message::user("reply hi").with_context_id("talk")).await.unwrap();
        let reply = response.message().unwrap();
        assert_eq!((reply.role(), reply.text()), (Role::Agent, "hi".into()));
        assert_eq!((reply.context_id.as_str(), reply.task_id.as_str()), ("talk", ""));
        assert_ne!(agent.submit("reply hi").await.unwrap().message().unwrap().context_id, "");
        assert_eq!(agent.task_count().await, 0);
    }

    async fn returning_immediately_gives_a_stored_task_while_the_agent_waits(setup: Setup) {
        let (gate, waiting) = gated();
        let agent = setup.serve(waiting).await;
        let task = agent.submitted("work").await;
        assert!(!task.state().is_settled());
        assert_eq!(agent.get_task(&task.id).await.unwrap().history, task.history);
        gate.cancel();
        assert_eq!(agent.task_in(&task.id, Completed).await.text(), "done");
    }

    async fn a_question_and_its_answer_are_in_the_history_once_each(setup: Setup) {
        let agent = setup.demo().await;
        let asked = agent.task("ask").await;
        let done = agent.task(asked.answer("blue")).await;
        assert_eq!((&done.id, done.state(), done.text()), (&asked.id, Completed, "blue".into()));
        assert_eq!(said(&done), [(Role::User, "ask".into()), (Role::Agent, asked.text()), (Role::User, "blue".into())]);
    }

    async fn a_task_that_needs_authorization_goes_on_over_any_binding(setup: Setup) {
        let agent = setup.demo().await;
        for &binding in Binding::ALL {
            let paused = agent.task("auth").await;
            let done = agent.client_on(binding).send(paused.answer("granted")).await.unwrap().into_task().unwrap();
            assert_eq!((&done.id, done.state()), (&paused.id, Completed));
            assert_eq!(agent.get_task(&done.id).await.unwrap(), done);
        }
    }

    async fn only_a_paused_task_takes_another_message(setup: Setup) {
        let agent = setup.demo().await;
        for (task, state) in
            [(agent.task("hello").await, "COMPLETED"), (agent.submitted("sleep 600000").await, "WORKING")]
        {
            assert_fails(agent.send(task.answer("more")).await, ErrorKind::UnsupportedOperation, state);
            assert_fails(agent.stream(task.answer("more")).await, ErrorKind::UnsupportedOperation, state);
            assert_eq!(agent.get_task(&task.id).await.unwrap().history, task.history);
        }
    }

    async fn a_message_to_an_unknown_task_makes_none(setup: Setup) {
        let agent = setup.demo().await;
        let error = agent.refusal(Message::user("hello").with_task_id("nowhere")).await;
        assert_eq!((error.kind(), error.metadata()["taskId"].as_str()), (ErrorKind::TaskNotFound, "nowhere"));
        assert_eq!(agent.task_count().await, 0);
    }

    async fn the_context_of_another_task_is_refused_and_nothing_is_stored(setup: Setup) {
        let agent = setup.demo().await;
        let (asked, other) = (agent.task("ask").await, agent.task("hello").await);
        assert_invalid(agent.send(asked.answer("blue").with_context_id(other.context_id)).await, "message.contextId");
        assert_eq!(agent.get_task(&asked.id).await.unwrap(), asked);
    }

    async fn a_task_id_alone_implies_its_context(setup: Setup) {
        let agent = setup.demo().await;
        let asked = agent.task(Message::user("ask").with_context_id("mine")).await;
        let done = agent.task(Message::user("blue").with_task_id(&asked.id)).await;
        assert_eq!((done.context_id.as_str(), done.history[2].context_id.as_str()), ("mine", "mine"));
    }

    async fn a_faulty_message_is_refused_by_its_field_and_nothing_is_stored(setup: Setup) {
        let agent = setup.demo().await;
        for (request, field) in [
            (SendMessageRequest::default(), "message"),
            (Message::user("hi").with_message_id("").into(), "message.messageId"),
            (Message::user("hi").with_role(Role::Unspecified).into(), "message.role"),
            (Vec::<Part>::new().into(), "message.parts"),
            ([Part::text("hi"), Part::new()].into(), "message.parts[1]"),
            (SendMessageRequest::new("hi").with_tenant("elsewhere"), "tenant"),
        ] {
            assert_invalid(agent.send(request.clone()).await, field);
            assert_invalid(agent.stream(request).await, field);
        }
        assert_eq!(agent.task_count().await, 0);
    }

    async fn history_length_keeps_the_newest_messages(setup: Setup) {
        let agent = setup.demo().await;
        let keeping = |length: i32, message: Message| {
            SendMessageRequest::new(message)
                .with_configuration(SendMessageConfiguration::new().with_history_length(length))
        };
        let asked = agent.task(keeping(0, "ask".into())).await;
        assert_eq!(asked.history, []);
        assert_invalid(agent.send(keeping(-1, asked.answer("blue"))).await, "configuration.historyLength");
        assert_eq!(said(&agent.task(keeping(1, asked.answer("blue"))).await), [(Role::User, "blue".into())]);

        let get = |length| agent.get_task(GetTaskRequest::new(&asked.id).with_history_length(length));
        assert_eq!(get(0).await.unwrap().history, []);
        assert_eq!(said(&get(1).await.unwrap()), [(Role::User, "blue".into())]);
        assert_eq!(get(i32::MAX).await.unwrap().history.len(), 3);
        assert_invalid(get(-1).await, "historyLength");
    }
);

json_behaviours!(
    async fn a_misdirected_message_gets_the_specified_code(setup: Setup) {
        let agent = setup.demo().await;
        let (done, asked) = (agent.task("hello").await, agent.task("ask").await);
        for (message, code, status) in [
            (done.answer("more"), -32004, 400),
            (done.answer("more").with_task_id("nowhere"), -32001, 404),
            (done.answer("more").with_task_id(asked.id), -32602, 400),
        ] {
            agent.raw.call(Operation::SendMessage, json!({ "message": message })).await.refused(code, status);
        }
    }

    async fn a_history_of_length_zero_is_left_out(setup: Setup) {
        let agent = setup.demo().await;
        let task = agent.task("hello").await;
        let got = agent.raw.call(Operation::GetTask, json!({ "id": task.id, "historyLength": 0 })).await.result();
        assert_eq!((got.get("history"), &got["id"]), (None, &json!(task.id)));
    }
);
