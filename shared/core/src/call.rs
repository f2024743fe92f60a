//! Who asks for a write, and how a repeat of it is recognised.

use postgres_from_row::FromRow;
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::db::{Sql, sql};
use crate::keys::Role;
use crate::{Error, Result};

#[derive(Clone, Debug)]
pub struct Call {
    /// The name of the key, as history and the admin log will show it.
    pub actor: String,
    /// Whether a person's key made it. Such a call is logged even on the backend's routes.
    pub by_staff: bool,
    pub idempotency: Option<Idempotency>,
}

impl Call {
    pub fn by(actor: impl Into<String>) -> Self {
        Self { actor: actor.into(), by_staff: false, idempotency: None }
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
    pub(crate) key_hash: [u8; 16],
    /// Where the record goes if another role has already used the key for something else.
    spare_hash: [u8; 16],
    pub(crate) request_hash: [u8; 16],
    pub(crate) holder: Option<Role>,
}

/// The first success under a key.
#[derive(FromRow)]
pub(crate) struct Recorded {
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
            // No private scope starts with a line break.
            spare_hash: holder.map_or(key_hash, |role| hash(&format!("\n{role}"), key)),
            request_hash: hash(target, body.to_string().as_bytes()),
            holder,
        }
    }

    /// Makes calls with one key take turns, so that a repeat sees the first and not its effects alone.
    pub(crate) fn lock(&self) -> Sql {
        sql!("SELECT pg_advisory_xact_lock($1)", self.lock_id())
    }

    pub(crate) fn lock_id(&self) -> i64 {
        u128::from_be_bytes(self.key_hash) as i64
    }

    pub(crate) fn look_up(&self) -> Sql {
        sql!(
            "SELECT request_hash, holder, reply FROM perks.idempotency WHERE key_hash IN ($1, $2)",
            self.key_hash,
            self.spare_hash,
        )
    }

    /// Stops a call that has been made before. The same request is a repeat whoever sent it first.
    pub(crate) fn check(&mut self, earlier: Vec<Recorded>) -> Result<()> {
        if let Some(same) = earlier.iter().find(|first| first.request_hash == self.request_hash) {
            return Err(Error::Replayed(same.reply.clone()));
        }
        if earlier.iter().any(|first| first.holder.is_none() || first.holder == self.holder) {
            return Err(Error::IdempotencyKeyReused);
        }
        if !earlier.is_empty() {
            self.key_hash = self.spare_hash;
        }
        Ok(())
    }

    pub(crate) fn record(&self, reply: String) -> Sql {
        sql!(
            "INSERT INTO perks.idempotency (key_hash, request_hash, holder, reply) VALUES ($1, $2, $3, $4)",
            self.key_hash,
            self.request_hash,
            self.holder,
            reply,
        )
    }
}

fn hash(label: &str, content: &[u8]) -> [u8; 16] {
    let digest = Sha256::new().chain_update(label).chain_update([0]).chain_update(content);
    *digest.finalize().first_chunk().expect("SHA-256 has 32 bytes")
}
