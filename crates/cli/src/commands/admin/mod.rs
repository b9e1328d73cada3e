//! `triwire admin`.

mod act;
mod data;
mod filter;
mod text;

use std::time::Duration;

use act::{Target, json};
use clap::{Args, Subcommand};
use filter::FilterOptions;
use triwire::admin::Action;
use triwire::{Admin, Value};

use crate::agent::AgentOptions;
use crate::failure::Failure;
use crate::output::OutputOptions;

#[derive(Subcommand)]
pub(crate) enum AdminCommand {
    /// Find and count the tasks of all callers, the newest status first
    Tasks {
        #[command(flatten)]
        filter: FilterOptions,
        /// The most tasks to show, up to 1000
        #[arg(long, value_name = "N", default_value_t = 50)]
        limit: usize,
        /// Go on where an earlier page ended
        #[arg(long, value_name = "TOKEN")]
        page_token: Option<String>,
        #[command(flatten)]
        options: Options,
    },
    /// Show a task's steps, its private cause, and what it waits for
    Show {
        /// The task's id
        id: String,
        #[command(flatten)]
        options: Options,
    },
    /// Show rates, failures by cause, the oldest waits, replicas and model tokens
    Overview {
        /// How far back to look
        #[arg(long, value_name = "TIME", default_value = "1h", value_parser = humantime::parse_duration)]
        window: Duration,
        #[command(flatten)]
        options: Options,
    },
    /// Cancel a task
    Cancel(Target),
    /// Give a value to a task's wait, and say what became of it
    Signal {
        #[command(flatten)]
        target: Target,
        /// The name of the wait
        #[arg(help_heading = None::<&str>)]
        name: String,
        /// The value, such as true, '"yes"' or '{"by": "ann"}'
        #[arg(value_parser = json, allow_hyphen_values = true, help_heading = None::<&str>)]
        json: Value,
    },
    /// Let a parked step try again
    Resume {
        #[command(flatten)]
        target: Target,
        /// The name of the step (default: each that is parked and not in doubt)
        #[arg(help_heading = None::<&str>)]
        step: Option<String>,
    },
    /// End a parked step, such as one in doubt, with a result of your own
    Settle {
        #[command(flatten)]
        target: Target,
        /// The name of the step
        #[arg(help_heading = None::<&str>)]
        step: String,
        /// The result
        #[arg(value_parser = json, allow_hyphen_values = true, help_heading = None::<&str>)]
        json: Value,
    },
    /// Begin a new task that has the finished steps of one that failed or was canceled
    Retry {
        /// Run this step or group again although it finished, with a new idempotency key; repeatable
        #[arg(long, value_name = "STEP")]
        redo: Vec<String>,
        #[command(flatten)]
        target: Target,
    },
    /// Send a task's webhooks the events that were given up
    Redeliver(Target),
    /// Erase a caller, a context or a task, with its files, signals and message keys
    Erase(data::Erase),
    /// Print all of one caller's tasks as JSON, one to a line
    Export(data::Export),
    /// Encrypt all that is stored under the first --encryption-key, so that the others can go
    Rekey(Options),
}

#[derive(Args)]
pub(crate) struct Options {
    #[command(flatten)]
    agent: AgentOptions,

    #[command(flatten)]
    output: OutputOptions,
}

impl Options {
    /// Does some work with a client of the server, within `--timeout`.
    async fn with_admin(&self, work: impl AsyncFnOnce(Admin) -> Result<(), Failure>) -> Result<(), Failure> {
        let agent = &self.agent;
        let work = async { work(Admin::new(agent.calling.factory(&agent.agent_card)?, &agent.agent_card)?).await };
        agent.with_timeout(work).await.map_err(Failure::of_operator)
    }
}

impl AdminCommand {
    pub(crate) async fn run(self) -> Result<(), Failure> {
        match self {
            Self::Tasks { filter, limit, page_token, options } => {
                let mut filter = filter.filter()?;
                filter.limit = Some(limit);
                filter.page_token = page_token;
                options.with_admin(async |admin| Ok(options.output.print(&admin.tasks(&filter).await?)?)).await
            }
            Self::Show { id, options } => {
                options.with_admin(async |admin| Ok(options.output.print(&admin.task(&id).await?)?)).await
            }
            Self::Overview { window, options } => {
                options.with_admin(async |admin| Ok(options.output.print(&admin.overview(window).await?)?)).await
            }
            Self::Cancel(target) => target.act(Action::cancel()).await,
            Self::Signal { target, name, json } => target.act(Action::signal(name, json)).await,
            Self::Resume { target, step } => target.act(Action::resume(step.as_deref())).await,
            Self::Settle { target, step, json } => target.act(Action::settle(step, json)).await,
            Self::Retry { target, redo } => target.act(Action::retry_redoing(redo)).await,
            Self::Redeliver(target) => target.act(Action::redeliver()).await,
            Self::Erase(erase) => erase.run().await,
            Self::Export(export) => export.run().await,
            Self::Rekey(options) => data::rekey(&options).await,
        }
    }
}
