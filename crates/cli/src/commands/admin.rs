//! `triwire admin`.

use clap::{Args, Subcommand};
use triwire::{Admin, Error, ErrorKind, Signaled, Value};

use crate::agent::AgentOptions;
use crate::failure::Failure;
use crate::output::{Fields, OutputOptions};

#[derive(Subcommand)]
pub(crate) enum AdminCommand {
    /// Give a value to a task's wait, and say what became of it
    Signal {
        /// The task's id
        id: String,
        /// The name of the wait
        name: String,
        /// The value, such as true, '"yes"' or '{"by": "ann"}'
        #[arg(value_parser = json, allow_hyphen_values = true)]
        json: Value,
        #[command(flatten)]
        options: Options,
    },
    /// Let a parked step try again
    Resume {
        /// The task's id
        id: String,
        /// The name of the step
        step: String,
        #[command(flatten)]
        options: Options,
    },
    /// End a parked step with a result of your own
    Settle {
        /// The task's id
        id: String,
        /// The name of the step
        step: String,
        /// The result
        #[arg(value_parser = json, allow_hyphen_values = true)]
        json: Value,
        #[command(flatten)]
        options: Options,
    },
}

#[derive(Args)]
pub(crate) struct Options {
    #[command(flatten)]
    agent: AgentOptions,

    #[command(flatten)]
    output: OutputOptions,
}

fn json(text: &str) -> Result<Value, String> {
    serde_json::from_str(text).map_err(|error| format!("not JSON ({error}); a string needs its double quotes"))
}

impl AdminCommand {
    pub(crate) async fn run(self) -> Result<(), Failure> {
        let (Self::Signal { options, .. } | Self::Resume { options, .. } | Self::Settle { options, .. }) = &self;
        let Options { agent, output } = options;
        let act = async {
            let admin = Admin::new(agent.calling.factory(&agent.agent_card)?, &agent.agent_card)?;
            let outcome = self.act(&admin).await.map_err(|error| match error.kind() {
                ErrorKind::MethodNotFound => Error::new(error.kind(), "the server was started without --admin-key"),
                _ => error,
            })?;
            output.print(&Fields(vec![("Outcome", outcome.into())]))?;
            if outcome == TOO_LATE { Err(Failure::Reported) } else { Ok(()) }
        };
        agent.with_timeout(act).await
    }

    async fn act(&self, admin: &Admin) -> triwire::Result<&'static str> {
        match self {
            Self::Signal { id, name, json, .. } => match admin.signal(id, name, json.clone()).await? {
                Signaled::Delivered => Ok("delivered"),
                Signaled::Kept => Ok("kept"),
                Signaled::AlreadyGiven => Ok("alreadyGiven"),
                Signaled::NoSuchTask => Err(Error::task_not_found(id)),
                _ => Ok(TOO_LATE),
            },
            Self::Resume { id, step, .. } => admin.resume_step(id, step).await.map(|()| "resumed"),
            Self::Settle { id, step, json, .. } => admin.settle_step(id, step, json.clone()).await.map(|()| "settled"),
        }
    }
}

const TOO_LATE: &str = "tooLate";
