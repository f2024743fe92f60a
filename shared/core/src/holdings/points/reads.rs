//! One user's balance, lots and ledger. All are computed from timestamps: none waits for a sweep.

use chrono::{DateTime, Utc};
use postgres_from_row::FromRow;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::load::{self, Loaded};
use super::lot::Lot;
use super::set_aside::{Hold, Pending};
use super::{LedgerEntry, WalletTotals, entries};
use crate::db::sql;
use crate::ids::LotId;
use crate::page::{Page, Paging};
use crate::time::{FOREVER, Time};
use crate::values::UserId;
use crate::{Db, Result};

#[derive(Debug, Default, FromRow, Serialize, Deserialize, ToSchema)]
pub struct Balance {
    /// What can be spent now.
    pub balance: i64,
    /// Set aside for orders.
    pub held: i64,
    /// Earned, but not yet spendable.
    pub pending: i64,
    /// Clawed back after being spent. Any credit repays it first.
    pub debt: i64,
    /// When points next expire, and how many then do.
    pub next_expiry: Option<DateTime<Utc>>,
    pub next_expiry_amount: i64,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct LiveLot {
    pub id: LotId,
    pub original: i64,
    pub remaining: i64,
    pub expires_at: Option<DateTime<Utc>>,
    pub created_at: DateTime<Utc>,
}

/// A user that Perks has never seen has nothing.
pub async fn balance(db: &Db, user: &UserId) -> Result<Balance> {
    let rows = db.query(sql!(include_str!("balance.sql"), user.clone())).await?;
    if rows.0.first().is_none_or(|row| !row.get::<_, bool>("needs_replay")) {
        return Ok(rows.optional()?.unwrap_or_default());
    }
    let (lots, WalletTotals { balance, held, pending, debt }) = spendable_lots(db, user).await?;
    let next_expiry = lots.first().and_then(|lot| lot.expires_at);
    let expiring = lots.iter().filter(|lot| next_expiry.is_some() && lot.expires_at == next_expiry);
    let next_expiry_amount = expiring.map(|lot| lot.remaining).sum();
    Ok(Balance { balance, held, pending, debt, next_expiry, next_expiry_amount })
}

/// In spending order.
pub async fn lots(db: &Db, user: &UserId, paging: &Paging) -> Result<Page<LiveLot>> {
    let after: Option<(Option<Time>, Time, LotId)> = paging.after()?;
    let after = after.map(|(expires_at, created_at, LotId(number))| {
        Lot { expires_at, created_at, number, ..Lot::default() }.spending_order()
    });
    let lots = spendable_lots(db, user).await?.0.into_iter();
    let lots = lots.filter(|lot| after.as_ref().is_none_or(|after| lot.spending_order() > *after));
    let lots = lots.take(paging.fetch() as usize).map(
        |Lot { number, original, remaining, expires_at, created_at, .. }| LiveLot {
            id: LotId(number),
            original,
            remaining,
            expires_at,
            created_at,
        },
    );
    Ok(paging.page(lots.collect(), |lot| (lot.expires_at, lot.created_at, lot.id)))
}

/// The lots in spending order, and the totals. Old rows count as the lots that they will become, though
/// a read neither locks the wallet nor stores anything.
async fn spendable_lots(db: &Db, user: &UserId) -> Result<(Vec<Lot>, WalletTotals)> {
    let Some(Loaded { mut wallet, .. }) = load::snapshot(db, user, None).await? else {
        return Ok(Default::default());
    };
    let totals = wallet.totals();
    wallet.lots.retain(|lot| lot.spendable(wallet.now) > 0);
    wallet.lots.sort_unstable_by_key(Lot::spending_order);
    Ok((wallet.lots, totals))
}

/// Newest first.
pub async fn ledger(db: &Db, user: &UserId, paging: &Paging) -> Result<Page<LedgerEntry>> {
    let (time, id) = paging.after()?.unwrap_or((FOREVER, i64::MAX));
    let page = entries!(
        "WHERE user_key = (SELECT key FROM perks.users WHERE id = perks.current_id($1)) AND (created_at, id) < ($2, $3)
         ORDER BY created_at DESC, id DESC LIMIT $4",
        user.clone(),
        time,
        id,
        paging.fetch(),
    );
    Ok(paging
        .page(LedgerEntry::all(&db.query(page).await?)?, |entry| (entry.created_at, entry.id.0)))
}

/// What is held or pending now.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct SetAside {
    pub holds: Vec<Hold>,
    /// Each with what clawbacks have left of it.
    pub pending: Vec<Pending>,
}

pub async fn set_aside(db: &Db, user: &UserId) -> Result<SetAside> {
    let wallet = load::snapshot(db, user, None).await?.map(|loaded| loaded.wallet);
    Ok(wallet.map_or_default(|wallet| SetAside {
        holds: wallet.holds.iter().filter(|hold| hold.is_open()).cloned().collect(),
        pending: wallet.pending_earns().map(|(_, earn)| earn).collect(),
    }))
}
