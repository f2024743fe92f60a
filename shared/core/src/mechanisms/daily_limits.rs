//! How much one key may give in a day. The database counts it in the transaction that gives.

use postgres_from_row::FromRow;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::db::{Sql, sql};
use crate::values::Budget;
use crate::{Call, Db, Result, limits};

/// An absent limit is none.
#[serde_with::skip_serializing_none]
#[derive(Clone, Copy, Debug, Default, PartialEq, FromRow, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct DailyLimits {
    pub points_per_day: Option<Budget>,
    /// Of free time. A month counts as 30 days.
    pub days_per_day: Option<Budget>,
}

impl DailyLimits {
    pub(crate) fn apply_to(self, worth: Worth) -> bool {
        worth.points > 0 && self.points_per_day.is_some()
            || worth.days > 0 && self.days_per_day.is_some()
    }
}

/// What something gives, as limits and approvals count it.
#[derive(Clone, Copy, Debug, Default, PartialEq, FromRow)]
pub struct Worth {
    pub points: i64,
    pub days: i64,
}

/// More than any limit.
const UNBOUNDED: i64 = 2 * limits::BALANCE;

impl Worth {
    /// For a call that gives access or points in a way that cannot be counted.
    pub(crate) const ANY_TIME: Self = Self { points: 0, days: UNBOUNDED };
    pub(crate) const ANY_POINTS: Self = Self { points: UNBOUNDED, days: 0 };

    pub fn of_points(points: i64) -> Self {
        Self { points, days: 0 }
    }

    pub fn times(self, count: i64) -> Self {
        let times = |amount: i64| amount.saturating_mul(count).clamp(0, UNBOUNDED);
        Self { points: times(self.points), days: times(self.days) }
    }

    pub(crate) fn beyond(self, other: Self) -> Self {
        Self { points: (self.points - other.points).max(0), days: (self.days - other.days).max(0) }
    }
}

/// Counts this against the caller's limits. If it does not fit, the statement fails as `over_limit`.
pub(crate) fn charge(call: &Call, Worth { points, days }: Worth) -> Option<Sql> {
    (call.may_have_limits && points.max(days) > 0)
        .then(|| sql!(include_str!("charge.sql"), call.actor.clone(), points.max(0), days))
}

/// What this key has given today, of the units that it has a limit for.
pub async fn given_today(db: &Db, key_name: &str) -> Result<Worth> {
    let usage = sql!(
        "SELECT points, days FROM perks.key_usage
        WHERE key_id = (SELECT id FROM perks.api_keys WHERE name = $1) AND day = (SELECT (now AT TIME ZONE time_zone)::date FROM perks.clock)",
        key_name.to_owned(),
    );
    Ok(db.query(usage).await?.optional()?.unwrap_or_default())
}
