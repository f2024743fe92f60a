//! Who asks for a write, and how a repeat of it is recognised.

use postgres_from_row::FromRow;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::Result;
use crate::db::{Session, Sql, sql};
use crate::error::{RefusalKind, Refuses};
use crate::role::Role;

#[derive(Clone, Debug)]
pub struct Call {
    /// The name of the key, as history and the admin log will show it.
    pub actor: String,
    /// Whether a person's key made it. Such a call is logged even on the backend's routes.
    pub by_staff: bool,
    /// False if the API key is known to have no daily limit, so the statement that counts its usage can be skipped.
    pub may_have_limits: bool,
    pub idempotency: Option<Idempotency>,
}

/// What came of a write.
#[derive(Debug)]
pub enum Outcome<T> {
    Fresh(T),
    /// This very call had already succeeded, with this reply, as JSON.
    Replayed(String),
}

impl<T> Outcome<T> {
    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> Outcome<U> {
        match self {
            Self::Fresh(reply) => Outcome::Fresh(convert(reply)),
            Self::Replayed(json) => Outcome::Replayed(json),
        }
    }

    /// For a caller to whom a repeat is the same as the first time.
    pub fn reply(self) -> Result<T>
    where
        T: DeserializeOwned,
    {
        match self {
            Self::Fresh(reply) => Ok(reply),
            Self::Replayed(json) => Ok(serde_json::from_str(&json)?),
        }
    }
}

#[derive(Debug, Serialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum Refusal {
    #[error("this idempotency key was used for a different request")]
    IdempotencyKeyReused,
}

impl Refuses for Refusal {
    fn kind(&self) -> RefusalKind {
        RefusalKind::Mistaken
    }
}

impl Call {
    pub fn by(actor: impl Into<String>) -> Self {
        Self { actor: actor.into(), by_staff: false, may_have_limits: true, idempotency: None }
    }

    /// For what Perks does by itself. An API key may have the same name, and its limits must not apply.
    pub(crate) fn by_schedule() -> Self {
        Self { may_have_limits: false, ..Self::by("schedule") }
    }

    /// Does the work and commits it together with its reply, unless this call has been made before.
    pub(crate) async fn once<T: Serialize>(
        &self,
        mut tx: Session,
        work: impl AsyncFnOnce(&mut Session) -> Result<T>,
    ) -> Result<Outcome<T>> {
        let mut idempotency = self.idempotency;
        if let Some(key) = &mut idempotency
            && let Some(reply) = key.earlier_reply(&mut tx).await?
        {
            return Ok(Outcome::Replayed(reply));
        }
        let reply = work(&mut tx).await?;
        tx.defer(idempotency.map(|key| key.record(&reply)).transpose()?);
        tx.commit().await?;
        Ok(Outcome::Fresh(reply))
    }
}

/// Whose idempotency keys a call shares.
#[derive(Clone, Copy)]
pub enum KeyScope<'a> {
    /// Those of every API key with this role, so that a retry survives a rotation. Operators and
    /// owners count as one role.
    Role(Role),
    /// Only its own: those of one app user, or of one person in the console.
    Private(&'a str),
}

#[derive(Clone, Copy, Debug)]
pub struct Idempotency {
    key_hash: [u8; 16],
    /// Where the record goes if another role has already used the key for something else.
    spare_hash: [u8; 16],
    request_hash: [u8; 16],
    holder: Option<Role>,
}

/// The first success under a key.
#[derive(FromRow)]
struct Recorded {
    request_hash: Vec<u8>,
    holder: Option<Role>,
    reply: String,
}

impl Idempotency {
    /// `target` is the method and path.
    pub fn new(scope: KeyScope, key: &[u8], target: &str, mut body: Value) -> Self {
        let (label, holder) = match scope {
            KeyScope::Role(Role::Owner) => ("", Some(Role::Operator)),
            KeyScope::Role(role) => ("", Some(role)),
            KeyScope::Private(label) => (label, None),
        };
        let key_hash = hash(label, key);
        body.sort_all_objects();
        Self {
            key_hash,
            // The line break keeps this label apart from every private scope, since none starts with one.
            spare_hash: holder.map_or(key_hash, |role| hash(&format!("\n{role}"), key)),
            request_hash: hash(target, body.to_string().as_bytes()),
            holder,
        }
    }

    /// The reply to this same request, whoever sent it first.
    async fn earlier_reply(&mut self, tx: &mut Session) -> Result<Option<String>> {
        // Calls with the same idempotency key run one at a time. Otherwise a repeat could miss the first call's record,
        // then see its effects, and be refused instead of replayed.
        tx.defer(sql!(
            "SELECT pg_advisory_xact_lock($1)",
            u128::from_be_bytes(self.key_hash) as i64
        ));
        let earlier = sql!(
            "SELECT request_hash, holder, reply FROM perks.idempotency WHERE key_hash IN ($1, $2)",
            self.key_hash,
            self.spare_hash,
        );
        let earlier: Vec<Recorded> = tx.query(earlier).await?.all()?;
        if let Some(same) = earlier.iter().find(|first| first.request_hash == self.request_hash) {
            return Ok(Some(same.reply.clone()));
        }
        if earlier.iter().any(|first| first.holder.is_none() || first.holder == self.holder) {
            return Err(Refusal::IdempotencyKeyReused.into());
        }
        if !earlier.is_empty() {
            self.key_hash = self.spare_hash;
        }
        Ok(None)
    }

    /// If the key has been used, this fails the write as a lost race.
    pub(crate) fn record(&self, reply: &impl Serialize) -> Result<Sql> {
        Ok(sql!(
            "INSERT INTO perks.idempotency (key_hash, request_hash, holder, reply) VALUES ($1, $2, $3, $4)",
            self.key_hash,
            self.request_hash,
            self.holder,
            serde_json::to_string(reply)?,
        ))
    }
}

fn hash(label: &str, content: &[u8]) -> [u8; 16] {
    let digest = Sha256::new().chain_update(label).chain_update([0]).chain_update(content);
    *digest.finalize().first_chunk().expect("SHA-256 has 32 bytes")
}
