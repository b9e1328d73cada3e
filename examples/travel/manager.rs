//! The manager, who approves trips from a program of their own: this one, started again as `travel URL TASK`.

use anyhow::{Context, ensure};
use triwire::Admin;
use triwire::prelude::*;

const KEY_VARIABLE: &str = "MANAGER_KEY";

/// Runs the manager's program, and waits for it.
pub(crate) async fn ask_to_approve(url: &str, task: &Task, key: &str) -> anyhow::Result<()> {
    let mut program = tokio::process::Command::new(std::env::current_exe()?);
    ensure!(program.args([url, &task.id]).env(KEY_VARIABLE, key).status().await?.success(), "the manager failed");
    Ok(())
}

pub(crate) async fn approve(url: &str, task_id: &str) -> anyhow::Result<()> {
    let key = std::env::var(KEY_VARIABLE).context(KEY_VARIABLE)?;
    let admin = Admin::new(ClientFactory::new().credential(Credential::bearer(key)), url)?;
    println!("  manager: approved ({:?})", admin.signal_task(task_id, "approval", true).await?);
    Ok(())
}
