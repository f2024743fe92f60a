//! For finance, and for notices of expiry.

use chrono::{DateTime, Utc};
use postgres_from_row::FromRow;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::db::sql;
use crate::ids::UserKey;
use crate::page::{Page, Paging};
use crate::time::add_days;
use crate::values::{Days, UserId};
use crate::{Db, Result, settings};

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Outstanding {
    pub total: i64,
    pub debt: i64,
    /// The part of the total that is still rows of the old ledger, and so in no month.
    pub unconverted: i64,
    /// Soonest first.
    pub months: Vec<ExpiryMonth>,
}

#[derive(Debug, FromRow, Serialize, Deserialize, ToSchema)]
pub struct ExpiryMonth {
    /// The month of their last valid moment, in the business time zone. Null if they never expire.
    #[schema(example = "2027-03")]
    pub month: Option<String>,
    pub points: i64,
}

/// All live points, by month of expiry.
pub async fn outstanding(db: &Db) -> Result<Outstanding> {
    let by_month = sql!(include_str!("outstanding.sql"), settings::clock(db).await?.now);
    let on_users = sql!(
        "SELECT coalesce(sum(debt), 0)::bigint, coalesce(sum(unconverted_sum), 0)::bigint
         FROM perks.users WHERE debt > 0 OR unconverted_rows > 0"
    );
    let [months, on_users] = db.begin_scan().flight([by_month, on_users]).await?;
    let months: Vec<ExpiryMonth> = months.all()?;
    let (debt, unconverted) = (on_users.0[0].try_get(0)?, on_users.0[0].try_get(1)?);
    let total = months.iter().map(|month| month.points).sum::<i64>() + unconverted;
    Ok(Outstanding { total, debt, unconverted, months })
}

#[derive(Debug, FromRow, Serialize, Deserialize, ToSchema)]
pub struct Expiring {
    #[serde(skip)]
    user_key: UserKey,
    pub user_id: UserId,
    pub label: Option<String>,
    pub points: i64,
    pub first_expiry: DateTime<Utc>,
}

/// The users who have points that expire within `days`.
pub async fn expiring(db: &Db, days: Days, paging: &Paging) -> Result<Page<Expiring>> {
    let clock = settings::clock(db).await?;
    let page = sql!(
        "SELECT due.*, id AS user_id, label FROM (
             SELECT user_key, sum(remaining)::bigint AS points, min(expires_at) AS first_expiry
             FROM perks.dated_lots
             WHERE live AND user_key > $1 AND expires_at > $2 AND expires_at <= $3
             GROUP BY user_key ORDER BY user_key LIMIT $4
         ) AS due JOIN perks.users ON key = user_key ORDER BY user_key",
        paging.after()?.unwrap_or(0_i64),
        clock.now,
        add_days(clock.now, days.get(), clock.zone()),
        paging.fetch(),
    );
    Ok(paging.page(db.begin().query(page).await?.all()?, |user: &Expiring| user.user_key))
}
