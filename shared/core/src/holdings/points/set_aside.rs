//! Points that a user has but cannot spend: those held for an order, and those that are pending.

use chrono::{DateTime, Utc};
use postgres_from_row::FromRow;
use postgres_types::Json;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Move;
use crate::db::{Sql, from_record, sql};
use crate::ids::UserKey;
use crate::time::Time;
use crate::values::{Note, Reference, UserId};
use crate::{Db, Result};

/// Points that were set aside for an order.
#[derive(Clone, Debug, FromRow, Serialize, Deserialize, ToSchema)]
pub struct Hold {
    #[serde(skip)]
    pub(crate) user_key: UserKey,
    /// None until it is stored.
    #[serde(skip)]
    pub(crate) id: Option<i64>,
    pub order_id: Reference,
    pub amount: i64,
    /// The part that became a spend.
    pub captured: i64,
    pub expires_at: DateTime<Utc>,
    /// Null while it is open, or has run out and is not yet booked.
    pub ended_at: Option<DateTime<Utc>>,
    pub actor: String,
    /// What it took from each lot.
    #[serde(skip)]
    pub(super) parts: Json<Vec<Move>>,
}

from_record!(Hold: user_key, id, order_id, amount, captured, expires_at, ended_at, actor, parts);

impl Hold {
    pub(super) fn is_open(&self) -> bool {
        self.ended_at.is_none()
    }
}

/// Points that were earned and could not be spent yet, or a clawback of such points.
#[derive(Clone, Debug, FromRow, Serialize, Deserialize, ToSchema)]
pub struct Pending {
    #[serde(skip)]
    pub(crate) user_key: UserKey,
    #[serde(skip)]
    pub(crate) id: Option<i64>,
    pub order_id: Option<Reference>,
    pub line_id: Option<Reference>,
    /// Negative for a clawback.
    pub amount: i64,
    /// Null if they wait for the order to be confirmed.
    pub available_at: Option<DateTime<Utc>>,
    /// When they became spendable, or the last of them was taken back.
    pub ended_at: Option<DateTime<Utc>>,
    pub actor: String,
    pub reason: Option<Note>,
    #[serde(skip)]
    pub(super) expires_at: Option<Time>,
    /// Otherwise a confirmation starts their lifetime afresh.
    #[serde(skip)]
    pub(super) is_expiry_stated: bool,
}

from_record!(Pending: user_key, id, order_id, line_id, amount, available_at, ended_at, actor, reason, expires_at, is_expiry_stated);

impl Pending {
    pub(super) fn is_open(&self) -> bool {
        self.ended_at.is_none()
    }

    /// Whether both are about the same earn.
    pub(super) fn goes_with(&self, other: &Self) -> bool {
        self.order_id.is_some()
            && (&self.order_id, &self.line_id) == (&other.order_id, &other.line_id)
    }
}

/// Every hold that an order has had, including those that ended. It costs an extra query, so it is used only after a
/// refusal or a replay.
pub(super) async fn past_holds(db: &Db, user: &UserId, order_id: &Reference) -> Result<Vec<Hold>> {
    db.query(of_order("holds", user, order_id)).await?.all()
}

/// Likewise, all that it has had pending.
pub(super) async fn past_pending(
    db: &Db,
    user: &UserId,
    order_id: &Reference,
) -> Result<Vec<Pending>> {
    db.query(of_order("pending_points", user, order_id)).await?.all()
}

fn of_order(table: &str, user: &UserId, order_id: &Reference) -> Sql {
    let text = format!(
        "SELECT past.* FROM (SELECT key FROM perks.users WHERE id = perks.current_id($1)) AS users, LATERAL (
             SELECT * FROM perks.{table}
             WHERE user_key = ANY(key || ARRAY(SELECT user_key FROM perks.merges WHERE current_key = key)) AND order_id = $2 OFFSET 0
         ) AS past"
    );
    sql!(text, user.clone(), order_id.clone())
}
