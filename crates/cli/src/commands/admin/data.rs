//! Erasing, exporting and encrypting what a server has stored.

use clap::{ArgGroup, Args};
use triwire::admin::{Erasure, Owner, Rekeyed};

use super::Options;
use crate::failure::Failure;
use crate::output::{self, Progress};

#[derive(Args)]
#[command(group = ArgGroup::new("whom").required(true).multiple(true))]
pub(crate) struct Erase {
    /// This caller's tasks, and if it stands alone their uploads too
    #[arg(long, value_name = "NAME", group = "whom")]
    caller: Option<String>,

    /// The tasks of this context
    #[arg(long, value_name = "ID", group = "whom")]
    context: Option<String>,

    /// This task
    #[arg(long, value_name = "ID", group = "whom")]
    task: Option<String>,

    /// Who vouches for the caller's name, where several do
    #[arg(long)]
    realm: Option<String>,

    /// Only count the tasks
    #[arg(long, conflicts_with = "yes")]
    dry_run: bool,

    /// Do it; this cannot be undone
    #[arg(long)]
    yes: bool,

    #[command(flatten)]
    options: Options,
}

impl Erase {
    pub(super) async fn run(self) -> Result<(), Failure> {
        let Self { caller, context, task, realm, dry_run, yes, options } = self;
        let mut erasure = Erasure::default();
        erasure.caller = caller;
        erasure.context = context;
        erasure.task = task;
        erasure.realm = realm;
        erasure.dry_run = !yes;
        let erasing = async |admin: triwire::Admin| {
            let erased = admin.erase(&erasure).await?;
            if !yes && !dry_run {
                let (tasks, caller) = (erased.tasks, erased.caller);
                return Err(Failure::Usage(format!(
                    "this would erase {tasks} of the tasks of {caller:?} for good; add --yes"
                )));
            }
            options.output.print(&erased)?;
            if dry_run {
                notice!("This was a dry run, which erased nothing.");
            }
            Ok(())
        };
        options.with_admin(erasing).await
    }
}

#[derive(Args)]
pub(crate) struct Export {
    /// The caller
    #[arg(long, value_name = "NAME")]
    caller: String,

    /// Who vouches for that name, where several do
    #[arg(long)]
    realm: Option<String>,

    #[command(flatten)]
    options: Options,
}

impl Export {
    pub(super) async fn run(self) -> Result<(), Failure> {
        let mut owner = Owner::new(self.caller);
        owner.realm = self.realm;
        let mut is_whole = true;
        let exporting = async |admin: triwire::Admin| loop {
            let page = admin.export(&owner).await?;
            page.tasks.iter().try_for_each(output::json_line)?;
            for id in &page.damaged {
                notice!("error: the task {} is damaged, and is left out", output::escape::line(id));
                is_whole = false;
            }
            owner.realm = Some(page.realm);
            owner.page_token = page.next_page_token;
            if owner.page_token.is_none() {
                return if is_whole { Ok(()) } else { Err(Failure::Reported) };
            }
        };
        self.options.with_admin(exporting).await
    }
}

pub(super) async fn rekey(options: &Options) -> Result<(), Failure> {
    let rekeying = async |admin: triwire::Admin| {
        let progress = Progress::new();
        let mut all = Rekeyed::default();
        loop {
            let done = admin.rekey(all.next.as_deref()).await?;
            all.values += done.values;
            all.files += done.files;
            all.next = done.next;
            progress.say(&format!("{} values", all.values));
            if all.next.is_none() {
                drop(progress);
                return Ok(options.output.print(&all)?);
            }
        }
    };
    options.with_admin(rekeying).await
}
