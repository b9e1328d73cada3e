//! The official Python client and JS agent: directly, through the tap, and with a fake in the agent's place.

use anyhow::{Context, Result, ensure};
use triwire::tap::{Recorder, Replay, RunningTap, Tap};
use triwire::{Binding, Server, ServerOptions};

use crate::checks::Cell;
use crate::peers::{Listening, node, python};

pub(crate) async fn run() -> Result<()> {
    let relay = Listening::start(&mut python("python", "relay")).await?;
    for &binding in Binding::ALL {
        let agent = Listening::start(&mut node("js", "agent")).await?;
        let checks = check(&relay, &agent.url, binding).await.context("directly")?;

        let folder = tempfile::tempdir()?;
        let file = folder.path().join("agent.jsonl");
        let recorder = Recorder::open(&file)?;
        let tap = Tap::new(&agent.url)?.watch(move |record| recorder.write(record).unwrap());
        let tap = RunningTap::bind(tap, "127.0.0.1:0").await?;
        check(&relay, &tap.url(), binding).await.context("through the tap")?;
        tap.shutdown().await;
        drop(agent);
        let calls = std::fs::read_to_string(&file)?.matches(&format!(r#""call","binding":"{binding}""#)).count();
        ensure!(calls > checks, "only {calls} calls over {binding} came by the tap");

        let options = ServerOptions::parse(["--push-allow", "127.0.0.1"])?;
        let fake = Server::replaying(Replay::open(&file)?).options(options).bind("127.0.0.1:0").await?;
        check(&relay, &fake.url(), binding).await.context("against the fake")?;
        println!("Python's client passes {checks} checks over {binding} with the JS agent, its tap and its fake.");
    }
    Ok(())
}

/// Gives the number of checks, if all pass.
async fn check(relay: &Listening, agent: &str, binding: Binding) -> Result<usize> {
    let client = relay.client(agent, binding, false)?;
    let witness = Some(client.clone());
    let cell = Cell { admitted: client.clone(), stranger: client.clone(), client, witness, is_old: false };
    let mut outcomes = cell.run().await;
    // The agent is open to all, since Python's client cannot read the security schemes in the JS SDK's card.
    outcomes.retain(|(name, _)| name != "bearer");
    let checks = outcomes.len();
    for (name, outcome) in outcomes {
        outcome.with_context(|| format!("{name} over {binding}"))?;
    }
    Ok(checks)
}
