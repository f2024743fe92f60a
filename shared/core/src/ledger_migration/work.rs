//! The migration's two jobs: converting wallets, and reconciling them.

use crate::Result;
use crate::db::{Session, Sql, column, sql};
use crate::job::Exception;
use crate::points::load::{self, Lots};
use crate::points::store;
use crate::settings::Clock;
use crate::user::User;

/// Weighed by their rows, so that a huge wallet gets a chunk to itself and holds up nobody else.
pub fn legacy_wallets() -> Sql {
    sql!(
        "SELECT key, 1 + unconverted_rows / 4 AS weight, NULL::text AS unknown_id
         FROM perks.users WHERE unconverted_rows > 0"
    )
}

pub async fn convert(
    tx: &mut Session,
    clock: &Clock,
    mut users: Vec<User>,
) -> Result<Vec<Exception>> {
    users.retain(|user| user.purse.unconverted_rows > 0);
    let wallets = load::open(tx, clock, users, Lots::None).await?;
    store::save(tx, &wallets).await?;
    Ok(Vec::new())
}

pub fn all_wallets() -> Sql {
    sql!(
        "SELECT user_key AS key, 1 + count(*) / 8 AS weight, NULL::text AS unknown_id
         FROM perks.ledger GROUP BY user_key"
    )
}

/// Converts what has arrived since, then holds each wallet's lots against its ledger.
pub async fn reconcile(
    tx: &mut Session,
    clock: &Clock,
    users: Vec<User>,
) -> Result<Vec<Exception>> {
    let keys = column(&users, |user| user.key);
    convert(tx, clock, users).await?;
    let mismatched = sql!(
        "SELECT key, format('the ledger sums to %s, but the lots less debt come to %s', booked, held - debt)
         FROM perks.users,
         LATERAL (SELECT coalesce(sum(amount), 0) AS booked FROM perks.ledger WHERE user_key = key) AS ledger,
         LATERAL (SELECT coalesce(sum(remaining), 0) AS held FROM perks.lots WHERE user_key = key) AS lots
         WHERE key = ANY($1) AND booked <> held - debt",
        keys,
    );
    let rows = tx.query(mismatched).await?;
    Ok(rows.0.iter().map(|row| Exception::skipped(row.get(0), row.get::<_, String>(1))).collect())
}
