//! Who asks for a write, and how a repeat of it is recognised.

use postgres_from_row::FromRow;
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::db::{Sql, sql};
use crate::{Error, Result};

#[derive(Clone, Debug)]
pub struct Call {
    /// The name of the key, as history and the admin log will show it.
    pub actor: String,
    pub idempotency: Option<Idempotency>,
}

impl Call {
    pub fn by(actor: impl Into<String>) -> Self {
        Self { actor: actor.into(), idempotency: None }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Idempotency {
    pub(crate) key_hash: [u8; 16],
    pub(crate) request_hash: [u8; 16],
}

/// The first success under a key.
#[derive(FromRow)]
pub(crate) struct Recorded {
    pub request_hash: Option<Vec<u8>>,
    pub reply: Option<String>,
}

impl Idempotency {
    /// `scope` is empty for an installation-wide key. `target` is the method and path.
    pub fn new(scope: &str, key: &[u8], target: &str, mut body: Value) -> Self {
        body.sort_all_objects();
        Self { key_hash: hash(scope, key), request_hash: hash(target, body.to_string().as_bytes()) }
    }

    /// Makes calls with one key take turns, so that a repeat sees the first and not its effects alone.
    pub(crate) fn lock(&self) -> Sql {
        sql!("SELECT pg_advisory_xact_lock($1)", self.lock_id())
    }

    pub(crate) fn lock_id(&self) -> i64 {
        u128::from_be_bytes(self.key_hash) as i64
    }

    pub(crate) fn look_up(&self) -> Sql {
        sql!("SELECT request_hash, reply FROM perks.idempotency WHERE key_hash = $1", self.key_hash)
    }

    /// Stops a call that has been made before.
    pub(crate) fn check(&self, recorded: Recorded) -> Result<()> {
        match recorded.request_hash.zip(recorded.reply) {
            None => Ok(()),
            Some((request, reply)) if request == self.request_hash => Err(Error::Replayed(reply)),
            Some(_) => Err(Error::IdempotencyKeyReused),
        }
    }

    pub(crate) fn record(&self, reply: String) -> Sql {
        sql!(
            "INSERT INTO perks.idempotency (key_hash, request_hash, reply) VALUES ($1, $2, $3)",
            self.key_hash,
            self.request_hash,
            reply,
        )
    }
}

fn hash(label: &str, content: &[u8]) -> [u8; 16] {
    let digest = Sha256::new().chain_update(label).chain_update([0]).chain_update(content);
    *digest.finalize().first_chunk().expect("SHA-256 has 32 bytes")
}
