//! The options that say which tasks an operator means.

use std::time::Duration;

use clap::Args;
use triwire::admin::Filter;

use crate::failure::Failure;

#[derive(Args)]
pub(crate) struct FilterOptions {
    /// Any of: running, waiting, parked, working (those three), input-required, auth-required, completed, failed,
    /// canceled, rejected
    #[arg(long, value_name = "STATES", help_heading = FILTER)]
    state: Vec<String>,

    /// Of this tenant's agent; '' for the one at the root
    #[arg(long = "agent", value_name = "NAME", help_heading = FILTER)]
    of_agent: Option<String>,

    /// Of this typed skill
    #[arg(long, value_name = "ID", help_heading = FILTER)]
    skill: Option<String>,

    /// Of this caller; '' for anonymous ones
    #[arg(long, value_name = "NAME", help_heading = FILTER)]
    caller: Option<String>,

    /// In this context
    #[arg(long, value_name = "ID", help_heading = FILTER)]
    context: Option<String>,

    /// Whose step of this name is parked, is being retried or has failed
    #[arg(long = "step", value_name = "NAME", help_heading = FILTER)]
    failing_step: Option<String>,

    /// Whose status began at least this long ago, such as 1h
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration, help_heading = FILTER)]
    older_than: Option<Duration>,

    /// Whose status began at most this long ago
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration, help_heading = FILTER)]
    newer_than: Option<Duration>,
}

const FILTER: &str = "Filter";

impl FilterOptions {
    pub(super) fn filter(&self) -> Result<Filter, Failure> {
        let mut filter = Filter::default();
        filter.states =
            Filter::parse_states(&self.state.join(",")).map_err(|error| Failure::Usage(error.message().into()))?;
        filter.agent.clone_from(&self.of_agent);
        filter.skill.clone_from(&self.skill);
        filter.caller.clone_from(&self.caller);
        filter.context.clone_from(&self.context);
        filter.step.clone_from(&self.failing_step);
        filter.older_than = self.older_than;
        filter.newer_than = self.newer_than;
        Ok(filter)
    }
}
