use triwire::{
    AgentExtension, CancelTaskRequest, ErrorKind, GetTaskPushNotificationConfigRequest, GetTaskRequest,
    ListTaskPushNotificationConfigsRequest, ListTasksRequest, Message, Part, PushReceiver, SendMessageConfiguration,
    SendMessageRequest, ServiceExt, StreamResponse, Struct, TaskState, TaskStream, Turn, json,
};
use triwire_tests::{Setup, Webhook, behaviours, events_of, eventually, soon};

use crate::old_client;

behaviours!(
    async fn a_task_begun_in_one_version_goes_on_in_the_other(setup: Setup) {
        let agent = setup.demo().await;
        let old = old_client(&agent, setup).await;
        for (first, second) in [(&old, &agent.client), (&agent.client, &old)] {
            let asked = first.send("ask").await.unwrap();
            let done = second.send(asked.answer("this")).await.unwrap().into_task().unwrap();
            assert_eq!((done.state(), done.text()), (TaskState::Completed, "this".into()));
            assert_eq!(first.get_task(&asked.task().unwrap().id).await.unwrap(), done);
        }
    }

    async fn what_0_3_lacks_reaches_the_agent_and_comes_back(setup: Setup) {
        let agent = setup.demo().await;
        let parts = [
            Part::text("# Title").with_media_type("text/markdown").with_filename("a.md"),
            Part::data(json!([1, "two"])),
            Part::data(json!(null)).with_metadata(Struct::from([("n", 1)])),
            Part::file("dot.png", "image/png", &b"\x89\0\xff"[..]),
        ];
        let message = Message::user(parts.clone()).with_reference_task_ids([agent.task("earlier").await.id]);
        let task = old_client(&agent, setup).await.send(message.clone()).await.unwrap().into_task().unwrap();
        assert_eq!(task.artifacts[0].parts, parts);
        assert_eq!(task.history[0].reference_task_ids, message.reference_task_ids);
        assert_eq!(agent.get_task(&task.id).await.unwrap(), task);
    }

    async fn what_0_3_cannot_carry_is_refused(setup: Setup) {
        let agent = setup.demo().await;
        let (old, id) = (old_client(&agent, setup).await, agent.task("ask").await.id);
        let mut errors = vec![
            old.list_tasks(ListTasksRequest::new()).await.unwrap_err(),
            old.with_tenant("acme").get_task(&id).await.unwrap_err(),
        ];
        let with_reason = CancelTaskRequest::new(&id).with_metadata(Struct::from([("reason", "late")]));
        errors.extend(old.cancel_task(with_reason).await.err());
        assert_eq!(errors.len(), if setup.binding == triwire::Binding::JsonRpc { 2 } else { 3 });
        for error in errors {
            assert!(error.kind() == ErrorKind::UnsupportedOperation && error.message().contains("0.3"), "{error:?}");
        }
    }

    async fn an_error_is_equal_in_both_versions(setup: Setup) {
        let agent = setup.demo().await;
        let (old, done) = (old_client(&agent, setup).await, agent.task("hello").await);
        assert_eq!(old.get_task("none").await.unwrap_err(), agent.get_task("none").await.unwrap_err());
        assert_eq!(old.cancel_task(&done.id).await.unwrap_err(), agent.cancel_task(&done.id).await.unwrap_err());
        for message in [done.answer("again"), Message::user(Vec::new())] {
            assert_eq!(old.send(message.clone()).await.unwrap_err(), agent.refusal(message).await);
        }
    }

    async fn the_length_of_the_history_is_as_asked(setup: Setup) {
        let agent = setup.demo().await;
        let (old, asked) = (old_client(&agent, setup).await, agent.task("ask").await);
        let id = agent.task(asked.answer("this")).await.id;
        for (length, expected) in [(None, 3), (Some(0), 0), (Some(1), 1)] {
            let mut request = GetTaskRequest::new(&id);
            request.history_length = length;
            assert_eq!(old.get_task(request).await.unwrap().history.len(), expected);
        }
    }

    async fn a_subscription_ends_when_its_task_pauses(setup: Setup) {
        let agent = setup.serve(async |_: Turn| Ok(triwire::Outcome::input_required("More?"))).await;
        let asked = agent.task("one").await;
        let mut stream = TaskStream::new(old_client(&agent, setup).await.subscribe_to_task(&asked.id).await.unwrap());
        agent.task(asked.answer("two")).await;
        let states: Vec<TaskState> = events_of(&mut stream).await.iter().filter_map(StreamResponse::state).collect();
        assert_eq!(states, [TaskState::InputRequired, TaskState::Working, TaskState::InputRequired]);
    }

    async fn an_extension_is_asked_for_and_echoed_under_its_old_header(setup: Setup) {
        const URI: &str = "urn:test:extension";
        let required = AgentExtension::new().with_uri(URI).with_required(true);
        let agent = setup.demo_with(|server| server.extension(required)).await;
        let old = old_client(&agent, setup).await;
        assert_eq!(old.send("hello").await.unwrap_err().kind(), ErrorKind::ExtensionSupportRequired);
        let asking = old.with_parameter("X-A2A-Extensions", URI).unwrap();
        let request = triwire::Request::SendStreamingMessage("hello".into());
        let reply = triwire::Service::call(&asking, Default::default(), request).await.unwrap();
        assert_eq!(reply.parameters.get("x-a2a-extensions"), Some(URI));
    }

    async fn a_webhook_without_an_id_is_the_one_of_its_task(setup: Setup) {
        let (agent, webhook) = (setup.demo().await, Webhook::start().await);
        let (old, id) = (old_client(&agent, setup).await, agent.task("ask").await.id);
        for token in ["first", "second"] {
            old.create_push_config(webhook.config().with_task_id(&id).with_token(token)).await.unwrap();
        }
        let listed = old.list_push_configs(ListTaskPushNotificationConfigsRequest::new(&id)).await.unwrap().configs;
        assert_eq!(listed, [webhook.config().with_task_id(&id).with_id(&id).with_token("second")]);
        let name = if setup.binding == triwire::Binding::Rest { &id } else { "" };
        assert_eq!(old.get_push_config(GetTaskPushNotificationConfigRequest::new(&id, name)).await.unwrap(), listed[0]);
    }

    async fn a_webhook_gets_the_version_that_registered_it(setup: Setup) {
        let (agent, old_hook, new_hook) = (setup.demo().await, Webhook::start().await, Webhook::start().await);
        let (old, asked) = (old_client(&agent, setup).await, agent.task("ask").await);
        old.create_push_config(old_hook.config().with_task_id(&asked.id)).await.unwrap();
        agent.create_push_config(new_hook.config().with_task_id(&asked.id)).await.unwrap();
        old.send(asked.answer("this")).await.unwrap();

        assert!(new_hook.events_until(TaskState::Completed).await.iter().any(|event| event.artifact().is_some()));
        let completed = async || old_hook.received().pop().filter(|last| last.body.contains(r#""state":"completed""#));
        let last = eventually("the end is announced", completed).await;
        assert_eq!(last.headers["content-type"], "application/json");
        assert_eq!(last.body.into_bytes(), triwire_v03::notification(&agent.get_task(&asked.id).await.unwrap()));
        assert!(old_hook.received().iter().all(|each| each.body.contains(r#""kind":"task""#)));
    }

    async fn our_receiver_reads_the_notifications_of_0_3(setup: Setup) {
        let (agent, mut receiver) = (setup.demo().await, PushReceiver::bind("127.0.0.1:0").await.unwrap());
        let configuration = SendMessageConfiguration::new().with_task_push_notification_config(receiver.config());
        let request = SendMessageRequest::new("hello").with_configuration(configuration);
        let done = StreamResponse::from(old_client(&agent, setup).await.send(request).await.unwrap());
        while soon("the whole task comes", receiver.next()).await.unwrap() != done {}
    }
);
