//! Making the schema, making sure that it is ours, and bringing an older one up to date.
//!
//! The one row of `triwire_format` has three numbers. `format` counts the migrations of the tables. `functions` is the
//! edition of the functions, which a later build replaces as a whole. `version` is the oldest format whose builds can
//! still use the schema, and rises only when the user asks.

use tokio_postgres::error::SqlState;
use tokio_postgres::types::Type;
use triwire_store::{StoreError, rows};

use crate::Cause;
use crate::database::Database;
use crate::row;

/// The format that this build writes.
pub(crate) const FORMAT: i32 = MIGRATIONS.len() as i32;
/// The first format whose builds can read packs and sealed values.
pub(crate) const PACKS: i32 = 2;

/// None of them may take longer for a larger schema, or hinder the builds of the format before.
const MIGRATIONS: [&str; 2] = [include_str!("sql/format-1.sql"), include_str!("sql/format-2.sql")];

/// Rises with each change to [`FUNCTIONS`]. Older replicas call the new ones, so each keeps its arguments and meaning.
const EDITION: i32 = 4;
const FUNCTIONS: &str = concat!(
    include_str!("sql/logs.sql"),
    include_str!("sql/contexts.sql"),
    include_str!("sql/reads.sql"),
    include_str!("sql/webhooks.sql"),
    include_str!("sql/leases.sql"),
    include_str!("sql/operator.sql"),
    include_str!("sql/settings.sql"),
);

/// The writes of other replicas queue up behind a migration that waits for a lock.
const LOCK_TIMEOUT: &str = "2s";
const LOCK_TRIES: u32 = 5;

/// What a schema has. All numbers are 0 until it has tables.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Found {
    exists: bool,
    oldest: i32,
    format: i32,
    edition: i32,
}

/// Gives the oldest format whose builds can use the schema.
pub(crate) async fn prepare(db: &Database) -> Result<i32, Cause> {
    let mut found = look(db).await?;
    let mut timeouts = 0;
    while found.format < FORMAT || found.edition < EDITION {
        let migrated = db.connection().await?.batch_execute(&db.qualify(&script(db, found))).await;
        // Of replicas that start together, all but the first fail, and then find the work done.
        let before = std::mem::replace(&mut found, look(db).await?);
        if found == before {
            let error = migrated.err().ok_or("a migration changed nothing")?;
            timeouts += 1;
            if error.code() != Some(&SqlState::LOCK_NOT_AVAILABLE) {
                return Err(error.into());
            } else if timeouts == LOCK_TRIES {
                return Err(
                    "its migration cannot lock the tables; is a backup or a long transaction using them?".into()
                );
            }
        }
    }
    Ok(found.oldest)
}

/// Shuts out the builds of older formats. Gives the number of their replicas that prevent it.
pub(crate) async fn upgrade(db: &Database) -> Result<i64, Cause> {
    Ok(row::get(&db.one("SELECT $schema.upgrade($1)", &[&Some(FORMAT)]).await?, 0)?)
}

/// Checks that the database's keys read all of the schema, and notes that the first will write to it.
pub(crate) async fn adopt_keys(db: &Database, oldest: i32) -> Result<(), Cause> {
    let needed = db.one("SELECT ARRAY(SELECT id FROM $schema.encryption_keys)", &[]).await?;
    db.keys.check(row::get::<Vec<String>>(&needed, 0)?)?;
    let Some(writer) = db.keys.writer_id() else { return Ok(()) };
    if oldest < PACKS {
        return Err(rows::NEEDS_UPGRADE.into());
    }
    if !db
        .rows("SELECT FROM $schema.replicas WHERE key_id = '' AND expires >= now()", &[])
        .await
        .map_err(StoreError::from)?
        .is_empty()
    {
        return Err(
            "a replica without a key is using it, and could not read what this one would write; stop all of them first"
                .into(),
        );
    }
    let added = db.rows("INSERT INTO $schema.encryption_keys VALUES ($1) ON CONFLICT DO NOTHING", &[&writer]).await;
    Ok(added.map(drop).map_err(StoreError::from)?)
}

/// Adds the operator's tables, unless they are there.
pub(crate) async fn add_listings(db: &Database) -> Result<(), Cause> {
    let script = format!(
        "SELECT pg_advisory_xact_lock({}); SET LOCAL search_path = $schema; SET LOCAL lock_timeout = '{LOCK_TIMEOUT}';
         DO $$ BEGIN IF to_regclass('listings') IS NULL THEN {} END IF; END $$",
        row::lock(&row::digest([&*db.schema])),
        include_str!("sql/listings.sql"),
    );
    Ok(db.connection().await?.batch_execute(&db.qualify(&script)).await?)
}

/// One message, and so one transaction.
fn script(db: &Database, found: Found) -> String {
    let lock = row::lock(&row::digest([&*db.schema]));
    // A user who was given a schema may have no right to make one.
    let create = if found.exists { "" } else { "CREATE SCHEMA $schema;" };
    let migrations = MIGRATIONS.get(found.format as usize..).unwrap_or_default().concat();
    let oldest = if found.format == 0 { FORMAT } else { found.oldest };
    format!(
        "SELECT pg_advisory_xact_lock({lock}); {create}
         SET LOCAL search_path = $schema; SET LOCAL lock_timeout = '{LOCK_TIMEOUT}';
         {migrations}
         DO $$ BEGIN
             UPDATE triwire_format SET version = greatest(version, {oldest}), format = greatest(format, {FORMAT}),
                 functions = {EDITION} WHERE functions < {EDITION};
             IF NOT FOUND THEN RAISE 'another replica was first'; END IF;
         END $$;
         {FUNCTIONS}"
    )
}

async fn look(db: &Database) -> Result<Found, Cause> {
    let connection = db.connection().await?;
    let sql = "SELECT current_setting('default_transaction_isolation'), (SELECT ARRAY(
                   SELECT relname::text FROM pg_class WHERE relnamespace = n.oid
                   UNION ALL SELECT proname::text FROM pg_proc WHERE pronamespace = n.oid
               ) FROM pg_namespace n WHERE nspname = $1)";
    let found = connection.query_typed_one(sql, &[(&&*db.schema, Type::TEXT)]).await?;
    if found.try_get::<_, &str>(0)? != "read committed" {
        return Err("default_transaction_isolation must be `read committed` for this user".into());
    }
    match found.try_get::<_, Option<Vec<&str>>>(1)? {
        None => return Ok(Found::default()),
        Some(names) if names.is_empty() => return Ok(Found { exists: true, ..Found::default() }),
        Some(names) if names.contains(&"triwire_format") => {}
        Some(_) => return Err("the schema is not a Triwire task store; name another with `?schema=`".into()),
    }
    // Through JSON, since format 1 has only the first column.
    let sql = "SELECT version, coalesce((to_jsonb(f)->>'format')::integer, 1),
               coalesce((to_jsonb(f)->>'functions')::integer, 1) FROM $schema.triwire_format f";
    let numbers = connection.query_typed_one(&db.qualify(sql), &[]).await?;
    let oldest = numbers.try_get(0)?;
    if oldest > FORMAT {
        return Err(format!("a newer Triwire wrote it in format {oldest}, and this one reads format {FORMAT}").into());
    }
    Ok(Found { exists: true, oldest, format: numbers.try_get(1)?, edition: numbers.try_get(2)? })
}
