//! Brings a database up to this build's schema.

use std::time::{Duration, Instant};

use chrono_tz::Tz;
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::db::{LockSpace, Session, Sql, sql};
use crate::error::Refuses;
use crate::{Call, Db, Error, Result, admin_log, indexes};

/// Forward only. A file's position here is its version.
const MIGRATIONS: &[&str] = &[
    include_str!("../../../../migrations/0001_foundation.sql"),
    include_str!("../../../../migrations/0002_users.sql"),
    include_str!("../../../../migrations/0003_jobs.sql"),
    include_str!("../../../../migrations/0004_campaigns.sql"),
    include_str!("../../../../migrations/0005_gifts.sql"),
    include_str!("../../../../migrations/0006_points.sql"),
    include_str!("../../../../migrations/0007_coupons.sql"),
    include_str!("../../../../migrations/0008_ledger_migration.sql"),
    include_str!("../../../../migrations/0009_titles_currencies_and_undoing.sql"),
    include_str!("../../../../migrations/0010_one_write_path.sql"),
    include_str!("../../../../migrations/0011_subscriptions.sql"),
    include_str!("../../../../migrations/0012_events.sql"),
    include_str!("../../../../migrations/0013_holds_books_and_merges.sql"),
    include_str!("../../../../migrations/0014_erasure.sql"),
    include_str!("../../../../migrations/0015_repeats_offers_and_holdouts.sql"),
    include_str!("../../../../migrations/0016_staff.sql"),
    include_str!("../../../../migrations/0017_checkups.sql"),
];

/// How long a migration goes on trying while other transactions hold its tables.
const PATIENCE: Duration = Duration::from_mins(5);

const APP_ROLE_EXISTS: &str = "SELECT FROM pg_roles WHERE rolname = 'perks_app'";

#[derive(Debug, serde::Serialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum Refusal {
    #[error("the database has schema {version}, which is newer than this build; use a newer Perks")]
    SchemaNewer { version: usize },
    #[error("the database has schema {version}, which is older than this build; migrate it first")]
    SchemaOlder { version: usize },
    #[error(
        "migration {version} in the database differs from this build's; use the Perks that made it"
    )]
    SchemaDiffers { version: usize },
    #[error("the database's business time zone is {stored}, not {asked}")]
    TimeZoneDiffers { stored: String, asked: Tz },
}

impl Refuses for Refusal {}

/// What a migration does about the business time zone.
#[derive(Clone, Copy)]
pub enum Zone {
    /// The stored zone stays. A new database gets UTC.
    Stored,
    /// A new database gets this zone, and any other must have it already.
    Expect(Tz),
    /// This zone replaces the stored one.
    Change(Tz),
}

/// Applies what is missing, and returns the schema's version. A newer schema is left as it is, since a
/// deployment that is rolled back runs the older build on it.
pub async fn migrate(db: &Db, call: &Call, zone: Zone) -> Result<usize> {
    let give_up_at = Instant::now() + PATIENCE;
    loop {
        if let Some(version) = patiently(give_up_at, || apply_next(db, call, zone)).await? {
            if version == MIGRATIONS.len() {
                patiently(give_up_at, || indexes::build_missing(db)).await?;
            }
            return Ok(version);
        }
    }
}

/// Tries a step again while others hold its locks. The requests that queued behind one try are served before the next.
async fn patiently<T, F>(give_up_at: Instant, step: impl Fn() -> F) -> Result<T>
where
    F: Future<Output = Result<T>>,
{
    loop {
        match step().await {
            Err(Error::Contended(_)) if Instant::now() < give_up_at => {
                tokio::time::sleep(Duration::from_secs(2)).await;
            }
            outcome => return outcome,
        }
    }
}

/// Returns the version once nothing is left to apply. Each migration has a transaction of its own:
/// one that held two busy tables at once would deadlock with the requests that use both.
async fn apply_next(db: &Db, call: &Call, zone: Zone) -> Result<Option<usize>> {
    let mut tx = db.begin_scan();
    tx.query(LockSpace::Schema.exclusive(0)).await?;
    // While a migration waits for a table, every request for that table waits behind it.
    tx.query(Sql::script(
        "SET LOCAL lock_timeout = '1s';
         SET LOCAL client_min_messages = warning;
         CREATE SCHEMA IF NOT EXISTS perks;
         CREATE TABLE IF NOT EXISTS perks.migrations (
             version integer PRIMARY KEY,
             applied_at timestamptz NOT NULL DEFAULT now()
         )",
    ))
    .await?;
    let applied = count_applied(&mut tx).await?;
    if applied > MIGRATIONS.len() {
        return Ok(Some(applied));
    } else if let Some(migration) = MIGRATIONS.get(applied) {
        tx.defer(Sql::script(*migration));
        tx.query(sql!("INSERT INTO perks.migrations (version) VALUES ($1)", applied as i32 + 1))
            .await?;
        return tx.commit().await.map(|()| None);
    }
    tx.defer(sql!(
        "UPDATE perks.migrations SET checksum = ($1::bytea[])[version] WHERE checksum IS NULL",
        MIGRATIONS.iter().map(|migration| checksum(migration)).collect::<Vec<_>>(),
    ));
    set_zone(&mut tx, call, zone).await?;
    if !tx.query(sql!(APP_ROLE_EXISTS)).await?.is_empty() {
        tx.defer(Sql::script(include_str!("privileges.sql")));
    }
    tx.commit().await.map(|()| Some(applied))
}

/// Refuses a database whose schema is not exactly this build's.
pub async fn check(db: &Db) -> Result<()> {
    match count_applied(&mut db.session()).await? {
        version if version < MIGRATIONS.len() => Err(Refusal::SchemaOlder { version }.into()),
        version if version > MIGRATIONS.len() => Err(Refusal::SchemaNewer { version }.into()),
        _ => Ok(()),
    }
}

/// How many migrations the database has, provided that none differs from this build's.
async fn count_applied(tx: &mut Session) -> Result<usize> {
    // Through JSON, since the column itself comes with a migration.
    let checksums = sql!(
        "SELECT (to_jsonb(migrations) ->> 'checksum')::bytea FROM perks.migrations ORDER BY version"
    );
    let applied: Vec<Option<Vec<u8>>> = tx.query(checksums).await?.values()?;
    for ((version, migration), stored) in (1..).zip(MIGRATIONS).zip(&applied) {
        if stored.as_ref().is_some_and(|stored| *stored != checksum(migration)) {
            return Err(Refusal::SchemaDiffers { version }.into());
        }
    }
    Ok(applied.len())
}

/// By lines, so that a checkout's line endings make no difference.
fn checksum(migration: &str) -> Vec<u8> {
    migration.lines().fold(Sha256::new(), Sha256::chain_update).finalize().to_vec()
}

async fn set_zone(tx: &mut Session, call: &Call, zone: Zone) -> Result<()> {
    let asked = match zone {
        Zone::Stored => Tz::UTC,
        Zone::Expect(asked) | Zone::Change(asked) => asked,
    };
    tx.defer(sql!(
        "INSERT INTO perks.settings (time_zone) VALUES ($1) ON CONFLICT DO NOTHING",
        asked.name(),
    ));
    let stored: String = tx.query(sql!("SELECT time_zone FROM perks.settings")).await?.value()?;
    match zone {
        Zone::Expect(_) if stored != asked.name() => {
            return Err(Refusal::TimeZoneDiffers { stored, asked }.into());
        }
        Zone::Change(_) if stored != asked.name() => {
            tx.defer(sql!("UPDATE perks.settings SET time_zone = $1", asked.name()));
            let change = json!({ "from": stored, "to": asked });
            tx.defer(admin_log::entry(call, "settings.time_zone", "", &change));
        }
        _ => {}
    }
    Ok(())
}

/// Creates the functions' role, for IAM login on RDS, unless it exists.
pub async fn create_iam_role(db: &Db) -> Result<()> {
    let mut tx = db.begin_scan();
    if tx.query(sql!(APP_ROLE_EXISTS)).await?.is_empty() {
        // A frozen function cannot close its connection, and any open one keeps Aurora awake.
        tx.defer(Sql::script(
            "CREATE ROLE perks_app LOGIN CONNECTION LIMIT 300 IN ROLE rds_iam;
             ALTER ROLE perks_app SET idle_session_timeout = '60s'",
        ));
    }
    tx.commit().await
}
