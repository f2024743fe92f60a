//! One user's balance, lots and ledger. All are computed from timestamps: none waits for a sweep.

use chrono::{DateTime, Utc};
use postgres_from_row::FromRow;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{LedgerEntry, entries, load, store};
use crate::db::{Rows, Sql, sql};
use crate::ids::LotId;
use crate::page::{Page, Paging};
use crate::time::Time;
use crate::values::UserId;
use crate::{Db, Result, user};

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
    let read = || sql!(include_str!("balance.sql"), user.clone());
    let mut balance = db.query(read()).await?;
    if balance.0.first().is_some_and(|row| row.get("needs_replay")) {
        balance = as_if_converted(db, user, read()).await?;
    }
    Ok(balance.optional()?.unwrap_or_default())
}

/// In spending order.
pub async fn lots(db: &Db, user: &UserId, paging: &Paging) -> Result<Page<LiveLot>> {
    let after: Option<(Option<Time>, Time, LotId)> = paging.after()?;
    let read = || {
        sql!(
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
        )
    };
    let legacy =
        sql!("SELECT FROM perks.users WHERE id = $1 AND unconverted_rows > 0", user.clone());
    let [mut lots, legacy] = db.session().flight([read(), legacy]).await?;
    if !legacy.is_empty() {
        lots = as_if_converted(db, user, read()).await?;
    }
    Ok(paging.page(lots.all()?, |lot: &LiveLot| (lot.expires_at, lot.created_at, lot.id)))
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

/// Converts the wallet, reads, and rolls back: a read changes nothing, in any phase.
async fn as_if_converted(db: &Db, id: &UserId, read: Sql) -> Result<Rows> {
    let mut tx = db.begin();
    let (user, clock) = user::lock_known(&mut tx, id).await?;
    let wallets = load::open_converted(&mut tx, &clock, vec![user]).await?;
    store::save(&mut tx, &wallets).await?;
    tx.query(read).await
}
