//! Durable steps. Most of these run in one process on a paused clock; `stores` has those that need a real store.

mod calls;
mod cancels;
mod messages;
mod replay;
mod retries;
mod stores;
mod waits;

use std::sync::Arc;

use parking_lot::Mutex;
use triwire::{
    Agent, AgentCard, AgentError, Client, Handler, HandlerBuilder, IntoOutcome, SendMessageRequest, Task, Turn,
};

/// What an agent has done outside its task.
#[derive(Clone, Default)]
pub(crate) struct Effects(Arc<Mutex<Vec<String>>>);

impl Effects {
    pub(crate) fn note(&self, effect: impl Into<String>) {
        self.0.lock().push(effect.into());
    }

    /// The same, as the body of a step.
    pub(crate) fn done(&self, effect: &str) -> Result<(), AgentError> {
        self.note(effect);
        Ok(())
    }

    pub(crate) fn all(&self) -> Vec<String> {
        self.0.lock().clone()
    }

    pub(crate) fn count(&self, effect: &str) -> usize {
        self.0.lock().iter().filter(|each| *each == effect).count()
    }

    /// An agent that is given these effects.
    pub(crate) fn agent<T: IntoOutcome, Run: Future<Output = Result<T, AgentError>> + Send>(
        &self,
        run: impl Fn(Turn, Self) -> Run + Send + Sync + 'static,
    ) -> impl Agent {
        let effects = self.clone();
        move |turn: Turn| run(turn, effects.clone())
    }
}

pub(crate) fn resumable(agent: impl Agent) -> HandlerBuilder {
    Handler::builder(AgentCard::new("Test", "An agent under test"), agent).resumable()
}

/// A handler, and a client of it in this process.
pub(crate) struct Local {
    pub(crate) handler: Handler,
    pub(crate) client: Client,
}

impl Local {
    pub(crate) fn new(agent: impl Agent) -> Self {
        Self::of(resumable(agent))
    }

    pub(crate) fn of(builder: HandlerBuilder) -> Self {
        let handler = builder.build();
        Self { client: Client::new(handler.clone()), handler }
    }

    /// The task, once it has ended or paused.
    pub(crate) async fn task(&self, message: impl Into<SendMessageRequest>) -> Task {
        self.client.send(message).await.unwrap().into_task().unwrap()
    }

    pub(crate) async fn submit(&self, message: impl Into<SendMessageRequest>) -> Task {
        self.client.submit(message).await.unwrap().into_task().unwrap()
    }

    /// The task, once it has no run.
    pub(crate) async fn waiting(&self, message: impl Into<SendMessageRequest>) -> Task {
        self.handler.until_waiting(&self.submit(message).await.id).await.unwrap()
    }

    pub(crate) async fn settled(&self, task: &Task) -> Task {
        self.client.wait(&task.id).await.unwrap()
    }

    pub(crate) async fn events(&self, task: &Task) -> Vec<String> {
        events(&self.client, &task.id).await
    }
}

/// What the callers of an ended task were told after it began, one line for each event.
pub(crate) async fn events(client: &Client, id: &str) -> Vec<String> {
    let events = triwire_tests::events_of(&mut client.subscribe_after(id, 2).await.unwrap()).await;
    let line = |event: &triwire::StreamResponse| match (event.status(), event.artifact()) {
        (Some(status), _) => format!("{} {}", status.state(), status.message.clone().unwrap_or_default().text()),
        (_, artifact) => format!("+ {}", artifact.unwrap().text()),
    };
    events.iter().map(|event| line(event).trim().into()).collect()
}

/// The text of an error, as a task's result.
pub(crate) fn said<T>(result: Result<T, AgentError>) -> Result<String, AgentError> {
    Ok(result.err().ok_or("it was to fail")?.to_string())
}
