//! What the claims example calls, when this program serves it: two agents that get killed too, and the check's bank.

use std::sync::LazyLock;
use std::time::Duration;

use triwire::prelude::*;

use crate::claim::Claim;

pub(crate) static FRAUD: LazyLock<Client> = LazyLock::new(|| ClientFactory::new().connect_lazy(&address(0)));
pub(crate) static COST: LazyLock<Client> = LazyLock::new(|| ClientFactory::new().connect_lazy(&address(1)));
/// Those of the two agents, and of the bank.
pub(crate) static PORTS: std::sync::OnceLock<Vec<u16>> = std::sync::OnceLock::new();

/// A claim whose damage has one of these words keeps both agents' tasks open until it is canceled.
pub(crate) const ENDLESS: [&str; 2] = ["slow", "unclear"];

fn address(index: usize) -> String {
    format!("http://127.0.0.1:{}", PORTS.wait()[index])
}

pub(crate) async fn pay(_key: String, account: &str, _euros: u32) -> Result<String, AgentError> {
    static HTTP: LazyLock<reqwest::Client> = LazyLock::new(reqwest::Client::new);
    Ok(HTTP.post(address(2)).body(account.to_owned()).send().await?.error_for_status()?.text().await?)
}

/// Either of the two agents. Its 0 is no risk, and no cost.
pub(crate) async fn assess(turn: Turn) -> Result<Value, AgentError> {
    let Claim { damage } = turn.data()?;
    if damage.contains(ENDLESS[1]) {
        turn.ask_message("details", "What happened?").await?;
    }
    let millis = if damage.contains(ENDLESS[0]) { u64::MAX } else { fastrand::u64(..300) };
    turn.sleep("think", Duration::from_millis(millis)).await?;
    Ok(json!(0))
}
