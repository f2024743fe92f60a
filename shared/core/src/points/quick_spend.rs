//! A checkout's usual spend, with no transaction held open: one read, then one write that counts
//! only if the user's row has not changed since. Anything unusual is left to the locked path, so a
//! busy wallet needs at most two tries.

use postgres_types::Json;

use super::lot::Lot;
use super::order::Order;
use super::writes::{RecordedSpend, SpendIn};
use super::{Refusal, Wallet, store};
use crate::db::{column, sql};
use crate::user::User;
use crate::values::UserId;
use crate::{Call, Db, Error, Result};

/// One less than `quick_read.sql` returns, so a full read is known to have been cut short.
const MOST_LOTS: usize = 100;

pub(super) async fn attempt(
    db: &Db,
    call: &Call,
    user: &UserId,
    input: &SpendIn,
    decide: impl Fn(&mut Wallet, &Order) -> Result<RecordedSpend, Refusal>,
) -> Result<Option<RecordedSpend>> {
    let Some(idempotency) = call.idempotency else { return Ok(None) };
    let mut session = db.session();
    let read = sql!(include_str!("quick_read.sql"), user.clone(), input.order_id.clone());
    let rows = session.query(read).await?.0;
    let Some(first) = rows.first().filter(|_| rows.len() <= MOST_LOTS) else { return Ok(None) };

    let mut wallet =
        Wallet::new(User { key: first.get("key"), ..User::default() }, first.get("now"));
    wallet.stored_lots = i32::MAX;
    wallet.lots = column(&rows, |row| Lot {
        number: row.get("number"),
        remaining: row.get("remaining"),
        created_at: row.get("created_at"),
        expires_at: row.get("expires_at"),
        ..Lot::default()
    });
    wallet.lots.sort_unstable_by_key(|lot| lot.number);
    // Even a refusal is left to the locked path, which first looks for a repeat of the call.
    let Ok(spent) = decide(&mut wallet, &Order::default()) else { return Ok(None) };

    let (numbers, remainders): (Vec<_>, Vec<_>) =
        store::changed_lots(&wallet).map(|lot| (lot.number, lot.remaining)).unzip();
    let entry = wallet.entries.remove(0);
    let write = sql!(
        include_str!("quick_write.sql"),
        wallet.user.key,
        first.get::<_, i64>("version"),
        idempotency.lock_id(),
        numbers,
        remainders,
        wallet.now,
        entry.amount,
        Json(entry.moves),
        entry.memo.order_id,
        entry.memo.actor,
        idempotency.key_hash,
        idempotency.request_hash,
        serde_json::to_string(&spent)?,
        idempotency.holder,
        call.by_staff.then(|| serde_json::json!(input)),
    );
    match session.query(write).await {
        Ok(written) => Ok(Some(spent).filter(|_| !written.is_empty())),
        // Among these, the idempotency key having been used before.
        Err(Error::Contended(_)) => Ok(None),
        Err(error) => Err(error),
    }
}
