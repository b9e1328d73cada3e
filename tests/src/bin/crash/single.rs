//! One server on SQLite.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use fastrand::Rng;
use triwire::{PostgresStore, SqliteStore, Store, admin};
use triwire_tests::Schema;

use crate::server::Victim;
use crate::{Target, pause};

const LEASE_MS: u64 = 1000;

/// Leaves a file that has not been upgraded as format 1 has it, so that it is migrated again at the next start.
const UNDO_MIGRATION: &str = "
    SELECT coalesce(group_concat('DROP ' || type || ' IF EXISTS ' || name, ';'), '') FROM sqlite_schema
    WHERE type = 'trigger' OR name IN ('format', 'snapshots', 'contexts', 'context_counts', 'context_places', 'probe',
        'losses', 'encryption_keys', 'copied_messages')";

pub(crate) struct Single {
    server: Victim,
    file: PathBuf,
    cuts_power: bool,
    /// Where its store was copied to.
    schema: Option<Schema>,
    copied_tasks: u64,
    kills: u32,
    migrations: u32,
}

impl Single {
    pub(crate) fn start(file: PathBuf, earlier: Option<&Path>, role: &[String], cuts_power: bool) -> Result<Self> {
        let server = Victim::start(earlier, role, &[format!("--store=sqlite:{}", file.display())])?;
        Ok(Self { server, file, cuts_power, schema: None, copied_tasks: 0, kills: 0, migrations: 0 })
    }

    fn undo_migration(&mut self) -> Result<()> {
        let db = rusqlite::Connection::open(&self.file)?;
        let drops: String = db.query_row(UNDO_MIGRATION, [], |row| row.get(0))?;
        self.migrations += u32::from(!drops.is_empty());
        Ok(db.execute_batch(&drops)?)
    }
}

impl Target for Single {
    fn port(&self) -> u16 {
        self.server.port
    }

    async fn strike(&mut self, random: &mut Rng) -> Result<()> {
        // Some kills land while the server starts, migrates, and recovers from the one before.
        pause(if random.u8(..10) == 0 { random.u64(..30) } else { random.u64(100..900) }).await;
        self.server.kill().await?;
        self.kills += 1;
        if self.cuts_power {
            triwire_tests_disk::cut_power(&self.file)?;
        }
        if self.server.earlier.is_some() && random.bool() {
            self.undo_migration()?;
        }
        self.server.restart(random)
    }

    async fn replace(&mut self) -> Result<()> {
        self.server.earlier = None;
        Ok(())
    }

    async fn upgrade(&mut self) -> Result<()> {
        self.server.arguments.push("--upgrade-store".into());
        Ok(())
    }

    async fn move_store(&mut self, random: &mut Rng) -> Result<()> {
        self.server.kill().await?;
        let (from, to, option): (Box<dyn Store>, Box<dyn Store>, _) = match &self.schema {
            None => {
                let url = self.schema.insert(Schema::new()).url();
                (Box::new(SqliteStore::open(&self.file).await?), Box::new(PostgresStore::open(&url).await?), url)
            }
            Some(schema) => {
                pause(LEASE_MS + 100).await;
                self.file.set_extension("copy.db");
                let from = Box::new(PostgresStore::open(&schema.url()).await?);
                (from, Box::new(SqliteStore::open(&self.file).await?), format!("sqlite:{}", self.file.display()))
            }
        };
        let copied = admin::copy(&*from, &*to, |_| {}).await?;
        let checked = admin::check(&*to, |_| {}).await?;
        ensure!(copied.copied == copied.total && checked.damaged.is_empty(), "{copied:?} {checked:?}");
        self.copied_tasks += copied.copied;
        tokio::join!(from.end(), to.end());
        drop((from, to));
        self.server.arguments.retain(|argument| !argument.starts_with("--store=") && !argument.starts_with("--lease="));
        self.server.arguments.extend([format!("--store={option}"), format!("--lease={LEASE_MS}ms")]);
        self.server.restart(random)
    }

    async fn store(&mut self) -> Result<Box<dyn Store>> {
        self.server.stop().await?;
        Ok(Box::new(SqliteStore::open(&self.file).await?))
    }

    async fn conclude(&mut self, _: &mut Vec<String>) -> Result<String> {
        let Self { kills, migrations, copied_tasks, .. } = self;
        Ok(format!(
            "one server on SQLite, {kills} kills, {migrations} migrations undone, {copied_tasks} copies of tasks"
        ))
    }
}
