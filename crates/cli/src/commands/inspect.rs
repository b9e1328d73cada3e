//! `triwire inspect`.

use std::io::Write;

use clap::Args;
use triwire::{Error, ErrorKind, Inspector, RunningInspector, agent_url};

use crate::agent::{AgentOptions, card_file};
use crate::failure::Failure;

#[derive(Args)]
pub(crate) struct Inspect {
    /// The agent, as for -a
    url: Option<String>,

    /// The port of 127.0.0.1 to serve the page at; 0 is any that is free
    #[arg(long, default_value_t = 0)]
    port: u16,

    #[command(flatten)]
    agent: AgentOptions,
}

impl Inspect {
    pub(crate) async fn run(mut self) -> Result<(), Failure> {
        self.agent.agent_card = self.url.take().unwrap_or(self.agent.agent_card);
        let running = RunningInspector::bind(self.inspector()?, self.port).await?;
        notice!("Open this address. Whoever has it calls the agent as you. Ctrl-C stops the inspector.");
        writeln!(std::io::stdout(), "{}", running.url())?;
        Ok(tokio::signal::ctrl_c().await?)
    }

    /// Fetches no card. An agent that is down, slow or broken is what the page is for.
    fn inspector(&self) -> Result<Inspector, Failure> {
        let AgentOptions { agent_card: reference, calling, timeout, .. } = &self.agent;
        let factory = calling.factory(reference)?;
        let keys = calling.trusted_keys(&factory)?;
        let mut inspector = match card_file(reference) {
            Some(path) => {
                path.metadata().map_err(|cause| Error::caused_by(ErrorKind::CardNotFound, path.display(), &cause))?;
                Inspector::of_card_file(factory, path)
            }
            None => {
                agent_url(reference)?;
                Inspector::new(factory, reference)
            }
        };
        if let Some(keys) = keys {
            inspector = inspector.trust(keys);
        }
        if let Some(timeout) = timeout {
            inspector = inspector.timeout(*timeout);
        }
        Ok(inspector)
    }
}
