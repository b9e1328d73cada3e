use clap::Subcommand;
use triwire::{Error, ErrorKind};

use crate::agent::AgentOptions;
use crate::failure::Failure;
use crate::output::OutputOptions;

#[derive(Subcommand)]
pub(crate) enum Card {
    /// Fetch a card and show it
    Get {
        /// Fail if a required field is missing or empty
        #[arg(long)]
        validate: bool,

        /// Get the card that authenticated callers see
        #[arg(long)]
        extended: bool,

        #[command(flatten)]
        agent: AgentOptions,

        #[command(flatten)]
        output: OutputOptions,
    },
}

impl Card {
    pub(crate) async fn run(self) -> Result<(), Failure> {
        let Self::Get { validate, extended, agent, output } = self;
        let fetch = async {
            if !extended {
                return Ok(agent.card().await?.card);
            }
            let found = agent.connect().await?.extended_card().await?.into();
            agent.calling.factory()?.verify(&found).await?;
            Ok(found.card)
        };
        let card = agent.in_time(fetch).await?;
        let missing = card.missing_fields();
        if validate && !missing.is_empty() {
            return Err(Error::new(ErrorKind::InvalidCard, format!("the card lacks {}", missing.join(", "))).into());
        }
        Ok(output.print(&card)?)
    }
}
