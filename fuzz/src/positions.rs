//! Page tokens, and the ids of events.

use std::sync::LazyLock;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt};
use triwire_core::{
    AgentCard, CallContext, ErrorKind, EventStream, ListTaskPushNotificationConfigsRequest, ListTasksRequest, Request,
    Result, Service, ServiceExt, ServiceParameters, resume,
};
use triwire_http::server::{Body, respond};
use triwire_rest::{HttpClient, RestClient};
use triwire_server::{Handler, Turn};

use crate::block_on;

/// A handler with three finished tasks, newest first.
static AGENT: LazyLock<(Handler, Vec<String>)> = LazyLock::new(|| {
    block_on(async {
        let handler = Handler::new(AgentCard::new("Echo", "Echoes"), |turn: Turn| async move { Ok(turn.text()) });
        for text in ["a", "b", "c"] {
            handler.send_message(text).await.unwrap();
        }
        let tasks = handler.list_tasks(ListTasksRequest::new()).await.unwrap().tasks;
        (handler, tasks.into_iter().map(|task| task.id).collect())
    })
});

/// A token gives the rest of the list, and an id the rest of the log, or else the caller is blamed. A client survives
/// the same bytes as a stream.
pub fn check(input: &[u8]) {
    let ((handler, tasks), text) = (&*AGENT, String::from_utf8_lossy(input));
    block_on(async {
        for token in [text.to_string(), BASE64_URL_SAFE_NO_PAD.encode(input)] {
            if let Some(page) =
                unless_invalid(handler.list_tasks(ListTasksRequest::new().with_page_token(&token)).await)
            {
                assert!(tasks.ends_with(&page.tasks.into_iter().map(|task| task.id).collect::<Vec<_>>()));
            }
            let webhooks = ListTaskPushNotificationConfigsRequest::new(&tasks[0]).with_page_token(token);
            unless_invalid(handler.list_push_configs(webhooks).await);
        }
        replay(handler, &tasks[0], &text).await;
        read_stream(Bytes::copy_from_slice(input)).await;
    });
}

async fn replay(handler: &Handler, task: &str, id: &str) {
    let mut context = CallContext::default();
    if id.trim().is_empty() || context.parameters.insert(ServiceParameters::LAST_EVENT_ID, id).is_err() {
        return;
    }
    context.parameters.add_extension(resume::URI).unwrap();
    let Some(reply) = unless_invalid(handler.call(context, Request::SubscribeToTask(task.into())).await) else {
        return;
    };
    let events: Vec<_> = EventStream::try_from(reply.response).unwrap().try_collect().await.unwrap();
    let after: u64 = id.trim().parse().unwrap();
    assert!(events.iter().all(|event| event.position > Some(after)));
}

async fn read_stream(stream: Bytes) {
    let http = HttpClient::in_process(move |_| {
        let mut parameters = ServiceParameters::default();
        parameters.add_extension(resume::URI).unwrap();
        std::future::ready(Ok(respond(parameters, triwire_http::EVENT_STREAM, Body::whole(stream.clone()))))
    });
    let client = RestClient::new("http://agent.test").unwrap().with_http(http);
    client.subscribe_to_task("t").await.unwrap().count().await;
}

fn unless_invalid<T>(result: Result<T>) -> Option<T> {
    result.inspect_err(|error| assert_eq!(error.kind(), ErrorKind::InvalidParams, "{error}")).ok()
}
