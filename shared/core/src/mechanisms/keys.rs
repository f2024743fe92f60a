//! Named API keys.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use chrono::{DateTime, Utc};
use postgres_from_row::FromRow;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use utoipa::ToSchema;

use crate::call::Outcome;
use crate::daily_limits::DailyLimits;
use crate::db::{LockSpace, Session, Sql, sql};
use crate::error::Refuses;
use crate::ids::KeyId;
use crate::page::{Page, Paging};
pub use crate::role::{Permission, Role};
use crate::values::{Budget, Name};
use crate::{Call, Db, Error, Result, admin_log, message};

const PREFIX: &str = "perks_";
const CHECKSUM_DIGITS: usize = 8;
/// Also how long a revoked key may go on working, or a changed one keep its role.
const CACHED_FOR: Duration = Duration::from_secs(5);

#[derive(Debug, serde::Serialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum Refusal {
    #[error("a key of this name exists or has existed")]
    KeyNameTaken,
    #[error("this is the last owner key; create another first")]
    LastOwnerKey,
}

impl Refuses for Refusal {}

#[derive(Clone, Debug, FromRow, Serialize, Deserialize, ToSchema)]
pub struct Key {
    pub id: KeyId,
    pub name: String,
    #[from_row(rename = "key_role")]
    pub role: Role,
    #[from_row(flatten)]
    #[serde(default)]
    pub limits: DailyLimits,
    pub created_at: DateTime<Utc>,
    pub revoked_at: Option<DateTime<Utc>>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct KeyIn {
    pub name: Name,
    pub role: Role,
    /// The most that it may give in a day, by any route. An owner's key can have none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limits: Option<DailyLimits>,
}

/// An absent field is unchanged. `limits` replaces both limits, and null removes them.
#[serde_with::skip_serializing_none]
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct KeyEdit {
    pub role: Option<Role>,
    #[serde(default, with = "serde_with::rust::double_option")]
    #[schema(value_type = Option<DailyLimits>)]
    pub limits: Option<Option<DailyLimits>>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct NewKey {
    #[serde(flatten)]
    pub record: Key,
    /// The secret. It is shown once: a replayed reply leaves it out.
    #[schema(required = false)]
    pub key: String,
}

pub async fn create(db: &Db, call: &Call, input: KeyIn) -> Result<Outcome<NewKey>> {
    let (key, limits) = (new_secret(PREFIX), input.limits.unwrap_or_default());
    check_limits(input.role, limits)?;

    call.once(db.begin(), async |tx| {
        let insert = sql!(
            "INSERT INTO perks.api_keys (name, key_role, secret_hash, points_per_day, days_per_day) VALUES ($1, $2, $3, $4, $5)
         ON CONFLICT (name) DO NOTHING RETURNING *",
            input.name.clone(),
            input.role,
            hash(&key),
            limits.points_per_day.map(Budget::get),
            limits.days_per_day.map(Budget::get),
        );
        let record: Key = tx.query(insert).await?.optional()?.ok_or(Refusal::KeyNameTaken)?;
        tx.defer(admin_log::entry(call, "key.create", record.id, &input));
        Ok(record)
    })
    .await
    .map(|created| created.map(|record| NewKey { record, key }))
}

/// Refuses limits on an owner's key. An owner could remove them, so they would give no protection.
fn check_limits(role: Role, limits: DailyLimits) -> Result<()> {
    if role == Role::Owner && limits != DailyLimits::default() {
        return Err(Error::invalid(
            "limits",
            message!("owner_has_no_limits", "cannot be set for an owner, who could lift them"),
        ));
    }
    Ok(())
}

pub async fn edit(db: &Db, call: &Call, id: KeyId, edit: &KeyEdit) -> Result<Outcome<Key>> {
    let limits = edit.limits.flatten().unwrap_or_default();
    call.once(db.begin(), async |tx| {
        let update = sql!(
            "UPDATE perks.api_keys
            SET key_role = coalesce($2, key_role), points_per_day = CASE WHEN $3 THEN $4 ELSE points_per_day END,
                days_per_day = CASE WHEN $3 THEN $5 ELSE days_per_day END
            WHERE id = $1 RETURNING *",
            id,
            edit.role,
            edit.limits.is_some(),
            limits.points_per_day.map(Budget::get),
            limits.days_per_day.map(Budget::get),
        );
        let key = change_keeping_an_owner(tx, update).await?;
        check_limits(key.role, key.limits)?;
        tx.defer(admin_log::entry(call, "key.edit", id, edit));
        Ok(key)
    })
    .await
}

pub async fn revoke(db: &Db, call: &Call, id: KeyId) -> Result<Outcome<Key>> {
    call.once(db.begin(), async |tx| {
        let update = sql!("UPDATE perks.api_keys SET revoked_at = coalesce(revoked_at, perks.now()) WHERE id = $1 RETURNING *", id);
        let key = change_keeping_an_owner(tx, update).await?;
        tx.defer(admin_log::entry(call, "key.revoke", id, &key));
        Ok(key)
    })
    .await
}

async fn change_keeping_an_owner(tx: &mut Session, update: Sql) -> Result<Key> {
    tx.defer(LockSpace::Keys.exclusive(0));
    let [changed, owners] = tx
        .pipeline([
            update,
            sql!("SELECT FROM perks.api_keys WHERE key_role = 'owner' AND revoked_at IS NULL"),
        ])
        .await?;
    let key = changed.optional()?.ok_or(Error::NotFound("key"))?;
    if owners.is_empty() { Err(Refusal::LastOwnerKey.into()) } else { Ok(key) }
}

/// Newest first.
pub async fn list(db: &Db, paging: &Paging) -> Result<Page<Key>> {
    paging.newest_first(db, "api_keys", |key: &Key| key.id.0).await
}

/// Checks secrets, and remembers the good ones briefly.
#[derive(Clone)]
pub struct KeyVerifier {
    db: Db,
    verified: Arc<Mutex<Verified>>,
}

/// Verified keys by the hash of their secret, with when each was checked. It uses `SystemTime` because the wall clock
/// keeps running while Lambda freezes the function.
type Verified = HashMap<[u8; 32], (Key, SystemTime)>;

impl KeyVerifier {
    pub fn new(db: Db) -> Self {
        Self { db, verified: Arc::default() }
    }

    /// The live key with this secret. A malformed one is refused without waking the database.
    pub async fn verify(&self, secret: &str) -> Result<Option<Key>> {
        let secret_hash = hash(secret);
        if let Some((key, since)) = self.verified().get(&secret_hash)
            && since.elapsed().is_ok_and(|age| age < CACHED_FOR)
        {
            return Ok(Some(key.clone()));
        }
        if !is_well_formed(PREFIX, secret) {
            return Ok(None);
        }
        let asked_at = SystemTime::now();
        let live = sql!(
            "SELECT * FROM perks.api_keys WHERE secret_hash = $1 AND revoked_at IS NULL",
            secret_hash,
        );
        let key: Option<Key> = self.db.query(live).await?.optional()?;
        self.verified().extend(key.clone().map(|key| (secret_hash, (key, asked_at))));
        Ok(key)
    }

    fn verified(&self) -> MutexGuard<'_, Verified> {
        self.verified.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(crate) fn new_secret(prefix: &str) -> String {
    let body = format!("{prefix}{}", hex::encode(rand::random::<[u8; 24]>()));
    format!("{body}{}", checksum(&body))
}

/// Secrets are 192 random bits, so a fast hash is enough.
pub(crate) fn hash(secret: &str) -> [u8; 32] {
    Sha256::digest(secret).into()
}

fn checksum(body: &str) -> String {
    hex::encode(&hash(body)[..CHECKSUM_DIGITS / 2])
}

pub(crate) fn is_well_formed(prefix: &str, secret: &str) -> bool {
    let parts = secret.split_at_checked(secret.len().saturating_sub(CHECKSUM_DIGITS));
    parts.is_some_and(|(body, sum)| body.starts_with(prefix) && checksum(body) == sum)
}
