//! Acting on one task, or on all that meet a filter.

use clap::Args;
use serde::Serialize;
use triwire::admin::{Action, BatchItem, Filter};
use triwire::{Admin, Value};

use super::Options;
use super::filter::FilterOptions;
use crate::failure::Failure;
use crate::output::Progress;

const EVERY_MATCH: &str = "all";

#[derive(Args)]
pub(crate) struct Target {
    /// The task's id, or `all` for each that meets the filter
    #[arg(help_heading = None::<&str>)]
    id: String,

    /// With `all`: only show which tasks those are
    #[arg(long, conflicts_with = "yes", help_heading = None::<&str>)]
    dry_run: bool,

    /// With `all`: do it
    #[arg(long, help_heading = None::<&str>)]
    yes: bool,

    #[command(flatten)]
    filter: FilterOptions,

    #[command(flatten)]
    options: Options,
}

/// All pages of a batch.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Results {
    pub(super) dry_run: bool,
    pub(super) results: Vec<BatchItem>,
}

pub(super) fn json(text: &str) -> Result<Value, String> {
    serde_json::from_str(text).map_err(|error| format!("not JSON ({error}); a string needs its double quotes"))
}

impl Target {
    pub(super) async fn act(&self, action: Action) -> Result<(), Failure> {
        let filter = self.filter.filter()?;
        let refusal = match self.id == EVERY_MATCH {
            true if !filter.has_condition() => Some("`all` needs a filter, such as --state failed"),
            true if !self.dry_run && !self.yes => Some("`all` needs --dry-run, to see the tasks, or --yes"),
            false if filter.has_condition() || self.dry_run => {
                Some("a filter and --dry-run go with `all`, not with an id")
            }
            _ => None,
        };
        if let Some(refusal) = refusal {
            return Err(Failure::Usage(refusal.into()));
        }
        let acting = async |admin: Admin| {
            if self.id == EVERY_MATCH {
                return self.act_on_all(&admin, filter, &action).await;
            }
            let acted = admin.act(&self.id, &action).await?;
            self.options.output.print(&acted)?;
            if acted.outcome == "tooLate" { Err(Failure::Reported) } else { Ok(()) }
        };
        self.options.with_admin(acting).await
    }

    async fn act_on_all(&self, admin: &Admin, mut filter: Filter, action: &Action) -> Result<(), Failure> {
        let mut all = Results { dry_run: self.dry_run, results: Vec::new() };
        let progress = Progress::new();
        filter.limit = Some(200);
        let ended = loop {
            let batch = match admin.act_on_all(&filter, action, self.dry_run).await {
                Ok(batch) => batch,
                Err(error) => break Err(error),
            };
            all.results.extend(batch.results);
            progress.say(&format!("{} tasks", all.results.len()));
            filter.page_token = batch.next_page_token;
            if filter.page_token.is_none() {
                break Ok(());
            }
        };
        drop(progress);
        // What was done before an error is shown too.
        if ended.is_ok() || !all.results.is_empty() {
            self.options.output.print(&all)?;
        }
        ended?;
        if all.results.iter().any(|item| item.error.is_some()) { Err(Failure::Reported) } else { Ok(()) }
    }
}
