//! The file's format, and bringing an older file up to it.
//!
//! A file records two numbers. The table `format` says how many migrations it has had. SQLite's `user_version` is the
//! oldest format whose builds can still use it, and rises only when the user asks.

use rusqlite::Connection;
use triwire_store::{Keyring, rows};

/// The format that this build writes.
pub(crate) const FORMAT: u32 = MIGRATIONS.len() as u32;
/// The first format whose builds can read packs, sealed values and copied tasks.
pub(crate) const PACKS: u32 = 2;
/// SQLite's `application_id`.
pub(crate) const OURS: &[u8; 4] = b"Triw";

/// None of them may take longer for a larger file.
const MIGRATIONS: [&str; 2] = [include_str!("sql/format-1.sql"), include_str!("sql/format-2.sql")];

/// The oldest format whose builds can use the file; 0 for a new file.
pub(crate) fn oldest(db: &Connection) -> rusqlite::Result<u32> {
    db.pragma_query_value(None, "user_version", |row| row.get(0))
}

/// Applies the migrations that the file has not had, in one transaction.
pub(crate) fn migrate(db: &Connection) -> rusqlite::Result<()> {
    let oldest = oldest(db)?;
    // Format 1 has no such table.
    let has_table = db.table_exists(None, "format")?;
    let format = if has_table { db.query_row("SELECT version FROM format", [], |row| row.get(0))? } else { oldest };
    if format >= FORMAT {
        return Ok(());
    }
    let transaction = db.unchecked_transaction()?;
    if oldest == 0 {
        db.pragma_update(None, "application_id", u32::from_be_bytes(*OURS))?;
        upgrade(db)?;
    }
    for migration in &MIGRATIONS[format as usize..] {
        db.execute_batch(migration)?;
    }
    db.execute("UPDATE format SET version = ?", [FORMAT])?;
    transaction.commit()
}

/// Shuts out the builds of older formats.
pub(crate) fn upgrade(db: &Connection) -> rusqlite::Result<()> {
    db.pragma_update(None, "user_version", FORMAT)
}

/// Checks that these keys read all of the file, and notes that the first will write to it.
pub(crate) fn adopt_keys(db: &Connection, keys: &Keyring) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
    let mut needed = db.prepare("SELECT id FROM encryption_keys")?;
    keys.check(needed.query_map([], |row| row.get(0))?.collect::<rusqlite::Result<Vec<String>>>()?)?;
    let Some(writer) = keys.writer_id() else { return Ok(()) };
    if oldest(db)? < PACKS {
        return Err(rows::NEEDS_UPGRADE.into());
    }
    db.execute("INSERT OR IGNORE INTO encryption_keys VALUES (?)", [writer])?;
    Ok(())
}
