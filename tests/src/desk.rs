//! An agent whose tasks get stuck in each way that an operator must mend, and a server of it.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use parking_lot::Mutex;
use triwire::admin::{Filter, Status, TaskDetail};
use triwire::prelude::*;
use triwire::{Admin, Running};

use crate::{Served, Setup, eventually};

const DAY: Duration = Duration::from_secs(86_400);

/// The first word of a task says what it does:
///
/// - `pay` reserves and then charges, which fails while the bank is down. `park` parks there instead.
/// - `doubt` has a charge that may run only once, and runs out of time while the bank is down.
/// - `undo` is `pay` with a release of the reservation deferred. `call` gives another agent the rest of the text, or `pay`.
/// - `approve` waits for the signal `approval`, and `wait` for the key that is its second word. `order` waits so, and then pays.
/// - `ask` asks, and pays once it is answered. Any other text is echoed.
#[derive(Clone, Debug, Default)]
pub struct Desk {
    is_mended: Arc<AtomicBool>,
    effects: Arc<Mutex<Vec<(&'static str, String)>>>,
    colleague: Option<Client>,
}

impl Desk {
    /// What no caller may see: it is in the cause of each failed charge, in a step's result and in a checkpoint.
    pub const PRIVATE: &str = "db-7.internal";

    /// Brings the bank back.
    pub fn mend(&self) {
        self.is_mended.store(true, SeqCst);
    }

    /// The idempotency key of each attempt of this step, in any task.
    pub fn keys_of(&self, step: &str) -> Vec<String> {
        self.effects.lock().iter().filter(|(name, _)| *name == step).map(|(_, key)| key.clone()).collect()
    }

    async fn charge(&self, key: String, hangs: bool) -> Result<String, AgentError> {
        self.effects.lock().push(("charge", key));
        match self.is_mended.load(SeqCst) {
            true => Ok("receipt".into()),
            false if hangs => std::future::pending().await,
            false => Err(format!("{} refused attempt {}", Self::PRIVATE, self.keys_of("charge").len()).into()),
        }
    }

    async fn pay(&self, turn: &Turn, way: &str) -> Result<Outcome, AgentError> {
        turn.checkpoint("ledger", &Self::PRIVATE).await?;
        let release = match way {
            "undo" => Some(turn.defer("booking/cancel", async |_| Ok(())).await?),
            _ => None,
        };
        let reserve = async |key| {
            self.effects.lock().push(("reserve", key));
            turn.count_tokens(7).await.map(|()| Self::PRIVATE.to_owned())
        };
        turn.step("reserve", reserve).await?;
        let pause = Duration::from_millis(5);
        let charge = turn.step("charge", |key| self.charge(key, way == "doubt")).attempts(2).backoff(pause, pause);
        let receipt: String = match way {
            "park" => charge.or_park().await?,
            "doubt" => charge.at_most_once().timeout(20 * pause).or_park().await?,
            _ => charge.await?,
        };
        release.into_iter().for_each(triwire::Deferred::dismiss);
        Ok(receipt.into())
    }
}

impl Agent for Desk {
    fn is_resumable(&self) -> bool {
        true
    }

    async fn run(&self, turn: Turn) -> Result<Outcome, AgentError> {
        let text = turn.task().history[0].text();
        let (way, rest) = text.split_once(' ').unwrap_or((&text, ""));
        Ok(match (way, &self.colleague) {
            ("ask", _) if turn.is_first() => Outcome::input_required("Really?"),
            ("wait" | "order", _) if turn.wake().is_none() => Outcome::waiting(rest, DAY),
            ("pay" | "park" | "doubt" | "undo" | "ask" | "order", _) => self.pay(&turn, way).await?,
            ("call", Some(colleague)) => {
                turn.call::<String>("payment", colleague, if rest.is_empty() { "pay" } else { rest }).await?.into()
            }
            ("approve", _) => turn.wait_for::<Value>("approval", DAY).await?.into(),
            _ => turn.message().parts.clone().into(),
        })
    }
}

/// A server of the [`Desk`], with the callers `ann` and `bob` and the operator `olga`. Each one's token is `NAME-key`.
#[derive(Debug)]
pub struct Operated {
    /// The agent.
    pub desk: Desk,
    /// The server.
    pub served: Served,
    /// One caller.
    pub ann: Client,
    /// The other.
    pub bob: Client,
    /// The operator.
    pub admin: Admin,
}

impl Operated {
    /// A server of the desk with those credentials.
    pub fn server(desk: &Desk) -> Server {
        let colleague = Client::new(Handler::new(AgentCard::new("Colleague", "Pays"), desk.clone()));
        let desk = Desk { colleague: Some(colleague), ..desk.clone() };
        let callers = Auth::bearer([("ann", "ann-key"), ("bob", "bob-key")]);
        Server::new(AgentCard::new("Desk", "Pays"), desk).accept(callers).admin(Auth::bearer([("olga", "olga-key")]))
    }

    /// The operator of such a server.
    pub fn admin_of(running: &Running) -> Admin {
        Admin::new(ClientFactory::new().credential(Credential::bearer("olga-key")), &running.url()).unwrap()
    }

    /// Starts one.
    pub async fn start(setup: Setup) -> Self {
        Self::start_with(setup, |server| server).await
    }

    /// Starts one with changed settings.
    pub async fn start_with(setup: Setup, change: impl FnOnce(Server) -> Server) -> Self {
        let desk = Desk::default();
        let served = setup.start(Self::server(&desk), change).await;
        let caller = |name| served.with_parameter("authorization", &format!("Bearer {name}-key")).unwrap();
        Self { ann: caller("ann"), bob: caller("bob"), admin: Self::admin_of(&served.running), desk, served }
    }

    /// Begins a task of Ann's, and gives its id once it stands so.
    pub async fn task(&self, message: impl Into<SendMessageRequest>, status: Status) -> String {
        let id = self.ann.submit(message).await.unwrap().into_task().unwrap().id;
        self.until(&id, status).await;
        id
    }

    /// Waits until a task stands so.
    pub async fn until(&self, id: &str, status: Status) -> TaskDetail {
        let look = async || Some(self.admin.task(id).await.unwrap()).filter(|shown| shown.task.state == status);
        eventually(&format!("the task is {status:?}"), look).await
    }

    /// The ids of the tasks that a query such as `state=failed` finds.
    pub async fn found(&self, query: &str) -> Vec<String> {
        let page = self.admin.tasks(&Self::filter(query)).await.unwrap();
        page.tasks.into_iter().map(|task| task.id).collect()
    }

    /// The filter of such a query.
    pub fn filter(query: &str) -> Filter {
        serde_urlencoded::from_str(query).unwrap()
    }
}
