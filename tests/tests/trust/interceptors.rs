//! One kind of wrapper, around a client and around a server.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use triwire::{
    Call, CallContext, ErrorKind, Event, Interceptor, Message, Reply, Request, Response, Result, SendMessageResponse,
    Turn,
};
use triwire_tests::{Setup, behaviours};

use crate::support::assert_refused;

#[derive(Clone, Default)]
struct Steps(Arc<Mutex<Vec<String>>>);

/// Records its steps, names itself in a parameter, and answers a message that is its name.
struct Named(&'static str, Steps);

impl Interceptor for Named {
    async fn before(&self, context: &mut CallContext, request: &mut Request) -> Result<Option<Response>> {
        self.1.0.lock().push(format!("{} before {}", self.0, request.operation().name()));
        let path = format!("{}{}", context.parameters.get("x-path").unwrap_or_default(), self.0);
        context.parameters.insert("x-path", &path)?;
        let is_mine = matches!(request, Request::SendMessage(send) if send.message.as_ref().unwrap().text() == self.0);
        Ok(is_mine.then(|| SendMessageResponse::new().with_message(Message::agent("early")).into()))
    }

    async fn after(&self, call: &Call, result: &mut Result<Reply>) {
        let (path, reply) = (call.context.parameters.get("x-path").unwrap(), &mut result.as_mut().unwrap().parameters);
        self.1.0.lock().push(format!("{path} after {}", reply.get("x-last").unwrap_or("-")));
        reply.insert("x-last", self.0).unwrap();
    }

    fn event(&self, _: &Call, event: &mut Result<Event>) {
        if event.as_ref().unwrap().response.artifact().is_some() {
            self.1.0.lock().push(format!("{} event", self.0));
        }
    }
}

struct Hurry;

impl Interceptor for Hurry {
    async fn before(&self, context: &mut CallContext, _: &mut Request) -> Result<Option<Response>> {
        context.deadline = Some(Instant::now() + Duration::from_millis(20));
        Ok(None)
    }
}

behaviours!(
    async fn before_runs_in_order_and_the_rest_in_reverse_on_both_sides(setup: Setup) {
        let steps = Steps::default();
        let named = |name| Named(name, steps.clone());
        let tell = |turn: Turn| async move { Ok(turn.parameters().get("x-path").unwrap().to_owned()) };
        let agent = setup.serve_with(tell, |server| server.interceptor(named("c")).interceptor(named("d"))).await;
        let client = agent.with_interceptor(named("a")).with_interceptor(named("b"));
        let stream = client.stream("hi").await.unwrap();
        assert_eq!(stream.finish().await.unwrap().text(), "abcd");
        let (events, calls): (Vec<_>, Vec<_>) = steps.0.lock().drain(..).partition(|step| step.ends_with("event"));
        assert_eq!(calls[..4], ["a", "b", "c", "d"].map(|name| format!("{name} before SendStreamingMessage")));
        assert_eq!(calls[4..], ["abcd after -", "abc after d", "ab after c", "a after b"]);
        assert_eq!(events, ["d event", "c event", "b event", "a event"]);

        assert_eq!(client.send("c").await.unwrap().text(), "early");
        assert_eq!(steps.0.lock()[2..], ["c before SendMessage", "abc after -", "ab after c", "a after b"]);
        assert_eq!(agent.task_count().await, 1);
    }

    async fn a_deadline_that_an_interceptor_sets_is_kept(setup: Setup) {
        let hurried = setup.demo_with(|server| server.interceptor(Hurry)).await;
        assert_refused(hurried.send("sleep 600000").await, ErrorKind::Timeout, "deadline");
        assert_refused(setup.demo().await.with_interceptor(Hurry).send("sleep 600000").await, ErrorKind::Timeout, "");
    }
);
