//! Advisory locks. All but one kind last until their transaction ends.

use super::{Sql, sql};

/// The first half of an advisory lock's key, so that ours stay apart from the host's and each other's.
#[derive(Clone, Copy)]
pub(crate) enum LockSpace {
    Schema = 0x7065_7200,
    Job,
    Freeze,
    Keys,
    Batch,
    Prefix,
    Transfers,
    ProviderObject,
    /// Exclusive for a merge or an erasure, and shared by work that must know whose an id is until it commits.
    Identities,
    Budget,
    Indexes,
}

impl LockSpace {
    pub fn exclusive(self, id: i64) -> Sql {
        sql!("SELECT pg_advisory_xact_lock($1, $2)", self as i32, id as i32)
    }

    pub fn shared(self, id: i64) -> Sql {
        sql!("SELECT pg_advisory_xact_lock_shared($1, $2)", self as i32, id as i32)
    }

    /// For something whose id is text. Two ids that share a hash only take turns.
    pub fn exclusive_by_name(self, name: &str) -> Sql {
        sql!("SELECT pg_advisory_xact_lock($1, hashtext($2))", self as i32, name.to_owned())
    }

    /// For work that cannot run in a transaction. Returns whether the lock was free.
    pub fn try_for_the_session(self) -> Sql {
        sql!("SELECT pg_try_advisory_lock($1, 0)", self as i32)
    }

    /// Returns whether the lock was free.
    pub fn try_exclusive(self, id: i64) -> Sql {
        sql!("SELECT pg_try_advisory_xact_lock($1, $2)", self as i32, id as i32)
    }
}
