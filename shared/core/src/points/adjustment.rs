//! Corrections by staff, and revoking one that was a mistake.

use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use super::writes::{Desk, NewUser, Totals};
use super::{EntryKind, LedgerEntry, Memo, entries, load};
use crate::db::{Session, column, retrying, sql};
use crate::ids::EntryId;
use crate::time::Moment;
use crate::values::{Note, Reason, SignedAmount, UserId};
use crate::{Call, Db, Error, Result, admin_log};

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct AdjustmentIn {
    /// Up or down, but not below a balance of zero.
    pub amount: SignedAmount,
    pub reason: Note,
    /// Of points that are added.
    pub expires_at: Option<Moment>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Adjusted {
    /// The ledger entry that this call made. An adjustment is revoked by this id.
    pub id: EntryId,
    /// How much the call changed the points by.
    pub amount: i64,
    #[serde(flatten)]
    pub totals: Totals,
}

/// For a user whom Perks knows.
pub async fn adjust(db: &Db, call: &Call, user: &UserId, input: &AdjustmentIn) -> Result<Adjusted> {
    retrying(|| async {
        let mut desk = Desk::open(db, call, user, None, NewUser::Refuse).await?;
        let (amount, memo) = (input.amount.get(), Memo::of(call, None, Some(&input.reason)));
        match amount {
            0 => return Err(Error::invalid("amount", "must not be zero")),
            1.. => desk.earn(amount, input.expires_at, memo)?,
            _ if input.expires_at.is_some() => {
                return Err(Error::invalid("expires_at", "applies only to points that are added"));
            }
            _ => drop(desk.wallet.withdraw(EntryKind::Clawback, -amount, memo)?),
        }
        let (mut tx, adjusted) = store(desk, amount).await?;
        tx.defer(admin_log::entry(call, "points.adjust", user, input));
        tx.finish(adjusted).await
    })
    .await
}

/// Revoking it again changes nothing, and is answered with the entry that revoked it.
pub async fn revoke(
    db: &Db,
    call: &Call,
    user: &UserId,
    id: EntryId,
    input: &Reason,
) -> Result<Adjusted> {
    retrying(|| async {
        let mut desk = Desk::open(db, call, user, None, NewUser::Refuse).await?;
        let key = desk.wallet.user.key;
        let entry = LedgerEntry::all(
            &desk.tx.query(entries!("WHERE user_key = $1 AND id = $2", key, id)).await?,
        )?
        .pop()
        .filter(LedgerEntry::is_adjustment)
        .ok_or(Error::NotFound("adjustment"))?;
        if let Some(id) = entry.revoked_by {
            let totals = desk.totals();
            return desk.tx.finish(Adjusted { id, amount: 0, totals }).await;
        }

        let lots = column(&entry.moves, |moved| (key, moved.lot));
        load::load_lots(&mut desk.tx, std::slice::from_mut(&mut desk.wallet), &lots).await?;
        let amount = desk.wallet.undo(&entry, Memo::of(call, None, Some(&input.reason)));
        let (mut tx, revoked) = store(desk, amount).await?;
        tx.defer(sql!("INSERT INTO perks.revoked_adjustments VALUES ($1, $2)", id, revoked.id));
        let detail = json!({ "adjustment": id, "reason": input.reason });
        tx.defer(admin_log::entry(call, "points.revoke_adjustment", user, &detail));
        tx.finish(revoked).await
    })
    .await
}

/// Stores a wallet that has one new entry, and finds out that entry's id.
async fn store(desk: Desk, amount: i64) -> Result<(Session, Adjusted)> {
    let totals = desk.totals();
    let mut tx = desk.store().await?;
    let id = tx.query(sql!("SELECT currval('perks.ledger_id_seq')")).await?.value()?;
    Ok((tx, Adjusted { id, amount, totals }))
}
