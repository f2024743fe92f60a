//! Brings a database up to this build's schema.

use chrono_tz::Tz;

use crate::db::{Sql, sql};
use crate::{Db, Result};

/// Forward only. A file's position here is its version.
const MIGRATIONS: &[&str] = &[
    include_str!("../../../migrations/0001_foundation.sql"),
    include_str!("../../../migrations/0002_users.sql"),
    include_str!("../../../migrations/0003_jobs.sql"),
    include_str!("../../../migrations/0004_campaigns.sql"),
    include_str!("../../../migrations/0005_gifts.sql"),
    include_str!("../../../migrations/0006_points.sql"),
    include_str!("../../../migrations/0007_coupons.sql"),
    include_str!("../../../migrations/0008_ledger_migration.sql"),
];

const APP_ROLE_EXISTS: &str = "SELECT FROM pg_roles WHERE rolname = 'perks_app'";

/// The first half of an advisory lock's key, so that ours stay apart from the host's and each other's.
#[derive(Clone, Copy)]
pub(crate) enum LockSpace {
    Schema = 0x7065_7200,
    Job,
    Freeze,
    Keys,
    Batch,
    Prefix,
}

impl LockSpace {
    pub fn exclusive(self, id: i64) -> Sql {
        sql!("SELECT pg_advisory_xact_lock($1, $2)", self as i32, id as i32)
    }

    pub fn shared(self, id: i64) -> Sql {
        sql!("SELECT pg_advisory_xact_lock_shared($1, $2)", self as i32, id as i32)
    }

    /// Returns whether the lock was free.
    pub fn try_exclusive(self, id: i64) -> Sql {
        sql!("SELECT pg_try_advisory_xact_lock($1, $2)", self as i32, id as i32)
    }
}

/// Applies what is missing, all or nothing, and returns the schema's version.
///
/// `zone` becomes the business time zone. Without one the stored zone stays, or UTC in a new database.
pub async fn migrate(db: &Db, zone: Option<Tz>) -> Result<i32> {
    let mut tx = db.begin_scan();
    // Waiting longer for a table would make every request queue behind the migration.
    tx.defer(Sql::script("SET LOCAL lock_timeout = '20s'"));
    tx.query(LockSpace::Schema.exclusive(0)).await?;
    tx.query(Sql::script(
        "SET LOCAL client_min_messages = warning;
         CREATE SCHEMA IF NOT EXISTS perks;
         CREATE TABLE IF NOT EXISTS perks.migrations (
             version integer PRIMARY KEY,
             applied_at timestamptz NOT NULL DEFAULT now()
         )",
    ))
    .await?;
    let applied: i32 =
        tx.query(sql!("SELECT coalesce(max(version), 0) FROM perks.migrations")).await?.value()?;
    for (version, migration) in (1..).zip(MIGRATIONS).skip(applied as usize) {
        tx.defer(Sql::script(*migration));
        tx.query(sql!("INSERT INTO perks.migrations (version) VALUES ($1)", version)).await?;
    }
    tx.defer(sql!(
        "INSERT INTO perks.settings (time_zone) VALUES (coalesce($1, 'UTC'))
         ON CONFLICT (only_row) DO UPDATE SET time_zone = coalesce($1, settings.time_zone)",
        zone.map(Tz::name),
    ));
    if !tx.query(sql!(APP_ROLE_EXISTS)).await?.is_empty() {
        tx.defer(Sql::script(include_str!("privileges.sql")));
    }
    tx.commit().await?;
    Ok(applied.max(MIGRATIONS.len() as i32))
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
