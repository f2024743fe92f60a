//! What is left of one credit.

use postgres_from_row::FromRow;

use crate::ids::UserKey;
use crate::time::Time;

#[derive(Clone, Debug, Default, FromRow)]
pub(crate) struct Lot {
    pub user_key: UserKey,
    pub number: i32,
    pub original: i64,
    pub remaining: i64,
    pub expired: i64,
    pub created_at: Time,
    pub expires_at: Option<Time>,
    pub revoked: bool,
}

impl Lot {
    pub fn has_expired(&self, now: Time) -> bool {
        self.expires_at.is_some_and(|expiry| expiry <= now)
    }

    pub fn spendable(&self, now: Time) -> i64 {
        if self.has_expired(now) { 0 } else { self.remaining }
    }

    /// Soonest expiry first, never-expiring last, oldest first on a tie.
    pub fn spending_order(&self) -> impl Ord + use<> {
        (self.expires_at.is_none(), self.expires_at, self.created_at, self.number)
    }
}
