//! `triwire store`.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use clap::{Args, Subcommand};
use triwire::admin::{self, Checked, Copied, Damage};
use triwire::{Error, Store, StoreOption};

use crate::failure::Failure;
use crate::output::{OutputOptions, Progress, Show, Text};

#[derive(Subcommand)]
pub(crate) enum StoreCommand {
    /// Copy everything from one store into another while no server uses either; after an interruption, run it again
    Copy {
        /// The source: sqlite:PATH or postgres://…
        from: StoreOption,
        /// The destination, which is made if need be
        to: StoreOption,
        #[command(flatten)]
        options: Options,
    },
    /// Read a whole store, and say what is damaged
    Check {
        /// The store: sqlite:PATH or postgres://…
        store: StoreOption,
        #[command(flatten)]
        options: Options,
    },
}

#[derive(Args)]
pub(crate) struct Options {
    /// A key that the store needs; repeatable, and a copy is encrypted with the first
    #[arg(long, env = "TRIWIRE_ENCRYPTION_KEY", value_name = "FILE", value_delimiter = ',')]
    encryption_key: Vec<PathBuf>,

    #[command(flatten)]
    output: OutputOptions,
}

impl Options {
    async fn open_to_read(&self, store: &StoreOption) -> triwire::Result<Arc<dyn Store>> {
        if let StoreOption::Sqlite(path) = store
            && !path.metadata().is_ok_and(|file| file.len() > 0)
        {
            return Err(Error::setup(format!("there is no store at {}", path.display())));
        }
        store.open_as_it_is(&self.encryption_key).await
    }
}

impl StoreCommand {
    pub(crate) async fn run(self) -> Result<(), Failure> {
        let progress = Progress::new();
        let damaged = match self {
            Self::Copy { from, to, options } => {
                let from = options.open_to_read(&from).await?;
                let to = to.open(&options.encryption_key).await?;
                let copying = admin::copy(&*from, &*to, |done| {
                    progress.count_tasks(done.copied + done.already_there, Some(done.total));
                });
                let copied = copying.await;
                drop(progress);
                tokio::join!(from.end(), to.end());
                let copied = copied.map_err(|error| Failure::from(error).of_operator())?;
                options.output.print(&copied)?;
                copied.damaged
            }
            Self::Check { store, options } => {
                let store = options.open_to_read(&store).await?;
                let checked = admin::check(&*store, |done| progress.count_tasks(done.tasks, None)).await;
                drop(progress);
                store.end().await;
                let checked = checked.map_err(|error| Failure::from(error).of_operator())?;
                options.output.print(&checked)?;
                checked.damaged
            }
        };
        if damaged.is_empty() { Ok(()) } else { Err(Failure::Reported) }
    }
}

impl Show for Copied {
    fn show(&self, out: &mut Text) -> io::Result<()> {
        out.field("Copied", self.copied)?;
        out.field("Already there", self.already_there)?;
        out.field("Early signals", self.signals)?;
        show_damage(out, &self.damaged)
    }
}

impl Show for Checked {
    fn show(&self, out: &mut Text) -> io::Result<()> {
        out.field("Tasks", self.tasks)?;
        show_damage(out, &self.damaged)
    }
}

fn show_damage(out: &mut Text, damaged: &[Damage]) -> io::Result<()> {
    out.field("Damaged", damaged.len())?;
    out.table("", ["TASK", "DAMAGE"], damaged.iter().cloned().map(|it| [it.task_id.unwrap_or_default(), it.cause]))
}
