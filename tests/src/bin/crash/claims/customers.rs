//! Those who file claims, correct them and withdraw them, and the operator who approves them.

use anyhow::{Result, ensure};
use fastrand::Rng;
use tokio::task::JoinSet;
use tokio::time::Instant;
use triwire::admin::Action;
use triwire::{Admin, Client, ClientFactory, Credential, Message, Signaled, Task, TaskState, json};
use triwire_tests::{Gate, PATIENCE};

use super::ADMIN_KEY;
use crate::load::patiently;
use crate::pause;
use crate::services::ENDLESS;

/// The receipt of a payment that the operator found in doubt.
pub(super) const IN_DOUBT: &str = "in doubt";

/// A claim that has ended, with the account that it was to be paid to unless it was withdrawn.
pub(super) struct Filed {
    pub(super) task: Task,
    pub(super) account: Option<String>,
}

pub(super) fn start(
    clients: &[Client],
    port: u16,
    random: &mut Rng,
    stop: &Gate,
) -> Result<JoinSet<Vec<Result<Filed>>>> {
    let admin =
        Admin::new(ClientFactory::new().credential(Credential::bearer(ADMIN_KEY)), &format!("127.0.0.1:{port}"))?;
    let mut customers = JoinSet::new();
    for (client, kind) in clients.iter().flat_map(|client| (0..3).map(move |kind| (client, kind))) {
        let mut customer = Customer { agent: client.clone(), admin: admin.clone(), random: random.fork() };
        let stop = stop.clone();
        customers.spawn(async move {
            let mut filed = Vec::new();
            while !stop.is_cancelled() {
                filed.push(if kind == 0 { customer.withdraw().await } else { customer.see_through().await });
            }
            if kind == 0 {
                filed.push(customer.withdraw_when_asked().await);
            }
            filed
        });
    }
    Ok(customers)
}

struct Customer {
    agent: Client,
    admin: Admin,
    random: Rng,
}

impl Customer {
    async fn submit(&mut self, message: Message) -> Result<Task> {
        pause(self.random.u64(..100)).await;
        Ok(patiently(|| self.agent.submit(message.clone())).await?.into_task().unwrap_or_default())
    }

    async fn file(&mut self, word: &str) -> Result<Task> {
        let damage = format!("{word} {}", self.random.u64(..));
        self.submit(Message::user(json!({ "damage": damage }))).await
    }

    async fn withdraw(&mut self) -> Result<Filed> {
        let word = ENDLESS[self.random.usize(..2)];
        let task = self.file(word).await?;
        // While the calls are being sent, are followed by a stream, or have no run.
        let longest = self.random.choice([20, 500, 4000]).unwrap_or_default();
        pause(self.random.u64(..longest)).await;
        Ok(Filed { task: patiently(|| self.agent.cancel_task(&task.id)).await?, account: None })
    }

    /// A claim that waits for its customer has no run, and no draw of the other withdrawals is sure to find one so.
    async fn withdraw_when_asked(&mut self) -> Result<Filed> {
        let task = self.file(ENDLESS[1]).await?;
        patiently(|| self.agent.wait(&task.id)).await?;
        pause(1500).await;
        Ok(Filed { task: patiently(|| self.agent.cancel_task(&task.id)).await?, account: None })
    }

    async fn see_through(&mut self) -> Result<Filed> {
        let task = self.file("plain").await?;
        let task = patiently(|| self.agent.wait(&task.id)).await?;
        ensure!(task.state() == TaskState::InputRequired, "a claim is {} where it should ask", task.state());
        let account = format!("{} corrected", task.id);
        self.submit(task.answer(&task.id)).await?;
        self.submit(task.answer(&account)).await?;
        pause(self.random.u64(..300)).await;
        let told = patiently(|| self.admin.signal_task(&task.id, "approval", json!({ "approved": true }))).await?;
        ensure!(!matches!(told, Signaled::TooLate | Signaled::NoSuchTask), "an approval was told {told:?}");

        let began = Instant::now();
        loop {
            pause(200).await;
            let task = patiently(|| self.agent.get_task(&task.id)).await?;
            if task.state().is_terminal() || began.elapsed() > PATIENCE {
                return Ok(Filed { task, account: Some(account) });
            }
            let settle = Action::settle("pay", IN_DOUBT);
            let _refused_unless_parked = self.admin.act(&task.id, &settle).await;
        }
    }
}
