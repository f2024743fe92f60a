//! The id of a user who was merged into another leads to that other.
//!
//! A statement about one user asks `perks.current_id`. Work on many users asks here first.

use std::collections::HashMap;

use crate::Result;
use crate::db::{LockSpace, Rows, Session, Sql, sql};
use crate::values::UserId;

pub(crate) struct Aliases(HashMap<UserId, UserId>);

impl Aliases {
    /// It holds off merges and erasures until the transaction ends, so it must be that transaction's first lock.
    pub async fn among(tx: &mut Session, ids: Vec<UserId>) -> Result<Self> {
        tx.defer(hold_identities());
        Ok(Self::of(&tx.query(Self::read(ids)).await?))
    }

    /// For a caller that has taken [`hold_identities`], and sends this with other statements.
    pub fn read(ids: Vec<UserId>) -> Sql {
        sql!("SELECT merged_id, current_id FROM perks.merges WHERE merged_id = ANY($1)", ids)
    }

    pub fn of(rows: &Rows) -> Self {
        Self(rows.0.iter().map(|row| (row.get(0), row.get(1))).collect())
    }

    pub fn current<'a>(&'a self, id: &'a UserId) -> &'a UserId {
        self.0.get(id).unwrap_or(id)
    }
}

pub(crate) fn hold_identities() -> Sql {
    LockSpace::Identities.shared(0)
}

pub(crate) async fn current_id(tx: &mut Session, id: &UserId) -> Result<UserId> {
    Ok(Aliases::among(tx, vec![id.clone()]).await?.current(id).clone())
}
