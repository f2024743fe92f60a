//! One user's balance, lots and ledger. All are computed from timestamps: none waits for a sweep.

use chrono::{DateTime, Utc};
use postgres_from_row::FromRow;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{LedgerEntry, entries};
use crate::db::sql;
use crate::ids::LotId;
use crate::page::{Page, Paging};
use crate::time::Time;
use crate::values::UserId;
use crate::{Db, Result};

#[derive(Debug, Default, FromRow, Serialize, Deserialize, ToSchema)]
pub struct Balance {
    pub balance: i64,
    /// Clawed back after being spent. Any credit repays it first.
    pub debt: i64,
    /// When points next expire, and how many then do.
    pub next_expiry: Option<DateTime<Utc>>,
    pub next_expiry_amount: i64,
}

#[derive(Debug, FromRow, Serialize, Deserialize, ToSchema)]
pub struct LiveLot {
    #[from_row(rename = "number")]
    pub id: LotId,
    pub original: i64,
    pub remaining: i64,
    pub expires_at: Option<DateTime<Utc>>,
    pub created_at: DateTime<Utc>,
}

/// A user that Perks has never seen has nothing.
pub async fn balance(db: &Db, user: &UserId) -> Result<Balance> {
    let balance = db.query(sql!(include_str!("balance.sql"), user.clone())).await?;
    Ok(balance.optional()?.unwrap_or_default())
}

/// In spending order.
pub async fn lots(db: &Db, user: &UserId, paging: &Paging) -> Result<Page<LiveLot>> {
    let after: Option<(Option<Time>, Time, LotId)> = paging.after()?;
    let lots = sql!(
        "SELECT * FROM perks.dated_lots
         WHERE user_key = (SELECT key FROM perks.users WHERE id = $1) AND live
           AND coalesce(expires_at, 'infinity') > (SELECT perks.now())
           AND ($4::integer IS NULL OR (coalesce(expires_at, 'infinity'), created_at, number)
                                     > (coalesce($2::timestamptz, 'infinity'), $3::timestamptz, $4))
         ORDER BY expires_at, created_at, number LIMIT $5",
        user.clone(),
        after.and_then(|after| after.0),
        after.map(|after| after.1),
        after.map(|after| after.2),
        paging.fetch(),
    );
    Ok(paging.page(db.query(lots).await?.all()?, |lot: &LiveLot| {
        (lot.expires_at, lot.created_at, lot.id)
    }))
}

/// Newest first.
pub async fn ledger(db: &Db, user: &UserId, paging: &Paging) -> Result<Page<LedgerEntry>> {
    let (time, id) = paging.after()?.unwrap_or((crate::access::FOREVER, i64::MAX));
    let page = entries!(
        "WHERE user_key = (SELECT key FROM perks.users WHERE id = $1) AND (created_at, id) < ($2, $3)
         ORDER BY created_at DESC, id DESC LIMIT $4",
        user.clone(),
        time,
        id,
        paging.fetch(),
    );
    Ok(paging
        .page(LedgerEntry::all(&db.query(page).await?)?, |entry| (entry.created_at, entry.id.0)))
}
