//! A server on a port of its own, with a client.

use std::any::Any;
use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use triwire::{
    Agent, AgentCard, Binding, Client, ClientFactory, Error, ListTasksRequest, Running, SendMessageRequest, Server,
    ServerOptions, Task, TaskState,
};
use triwire_agents::Demo;

use crate::{FaultyStore, LoopbackNetwork, Raw, Setup, eventually};

/// A running server. It dereferences to its client.
#[derive(Debug)]
pub struct Served {
    /// The server.
    pub running: Running,
    /// A client on the setup's binding.
    pub client: Client,
    /// Plain HTTP to the server.
    pub raw: Raw,
    /// The server's store, which works until it is told to fail.
    pub store: Arc<FaultyStore>,
    /// Whatever must live as long as the store.
    pub store_home: Box<dyn Any + Send + Sync>,
}

impl Setup {
    /// Serves the demo agent.
    pub async fn demo(self) -> Served {
        self.demo_with(|server| server).await
    }

    /// Serves the demo agent, with changed settings.
    pub async fn demo_with(self, change: impl FnOnce(Server) -> Server) -> Served {
        self.start(Server::new(Demo::card(), Demo), change).await
    }

    /// Serves the demo agent, with these flags of [`ServerOptions`].
    pub async fn demo_with_flags(self, flags: &[&str]) -> Served {
        self.demo_with(|server| server.options(ServerOptions::parse(flags.iter().copied()).unwrap())).await
    }

    /// Serves an agent under a plain card.
    pub async fn serve(self, agent: impl Agent) -> Served {
        self.serve_with(agent, |server| server).await
    }

    /// Serves an agent under a plain card, with changed settings.
    pub async fn serve_with(self, agent: impl Agent, change: impl FnOnce(Server) -> Server) -> Served {
        self.start(Server::new(AgentCard::new("Test", "An agent under test"), agent), change).await
    }

    /// Starts any server on this setup's store. Before `change`, its webhooks may reach 127.0.0.1 and nothing else,
    /// and are retried quickly.
    pub async fn start(self, server: Server, change: impl FnOnce(Server) -> Server) -> Served {
        let (store, store_home) = self.store.open().await;
        let store = Arc::new(FaultyStore::new(store));
        let server = server.shared_store(store.clone()).push(|push| {
            push.allow_private = vec!["127.0.0.1".parse().unwrap()];
            push.network = Arc::new(LoopbackNetwork);
            push.first_retry = Duration::from_millis(20);
        });
        let running = change(server).bind("127.0.0.1:0").await.unwrap();
        let (client, raw) = (client_of(&running, self.binding), Raw::new(running.url(), self.binding));
        Served { running, client, raw, store, store_home }
    }
}

/// A client of this server that prefers this binding, with connections of its own. It tries nothing again, so a test
/// sees what the server said.
pub fn client_of(running: &Running, binding: Binding) -> Client {
    ClientFactory::new().prefer([binding]).patience(Duration::ZERO).client(running.card()).unwrap()
}

impl Served {
    /// The server's base URL.
    pub fn url(&self) -> String {
        self.running.url()
    }

    /// Another client, with connections of its own.
    pub fn client_on(&self, binding: Binding) -> Client {
        client_of(&self.running, binding)
    }

    /// Sends a message, and gives its task once that has ended or paused.
    pub async fn task(&self, message: impl Into<SendMessageRequest>) -> Task {
        self.send(message).await.unwrap().into_task().expect("a task")
    }

    /// Sends a message, and gives its task at once.
    pub async fn submitted(&self, message: impl Into<SendMessageRequest>) -> Task {
        self.submit(message).await.unwrap().into_task().expect("a task")
    }

    /// Sends a message that must be refused, and gives the reason.
    pub async fn refusal(&self, message: impl Into<SendMessageRequest>) -> Error {
        self.send(message).await.expect_err("a refusal")
    }

    /// Waits until a task is in this state.
    pub async fn task_in(&self, id: &str, state: TaskState) -> Task {
        self.task_when(id, |task| task.state() == state).await
    }

    /// Waits until a task is as wanted.
    pub async fn task_when(&self, id: &str, wanted: impl Fn(&Task) -> bool) -> Task {
        eventually("the task is as wanted", async || Some(self.get_task(id).await.unwrap()).filter(&wanted)).await
    }

    /// How many tasks are stored.
    pub async fn task_count(&self) -> i32 {
        self.list_tasks(ListTasksRequest::new()).await.unwrap().total_size
    }
}

impl Deref for Served {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}
