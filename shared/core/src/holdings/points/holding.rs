//! Holding points for an order while its card is charged, and then capturing or releasing them.

use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::checkout::{Spent, check_unpaid};
use super::load::Loaded;
use super::set_aside::{Hold, past_holds};
use super::write::WalletWrite;
use super::{EntryDetails, Refusal, WalletTotals};
use crate::call::Outcome;
use crate::values::{Amount, HoldMinutes, Reference, UserId};
use crate::{Call, Db, Error, Result, message};

const USUAL_MINUTES: i64 = 30;

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct HoldIn {
    pub amount: Amount,
    pub order_id: Reference,
    /// How long it lasts; 30 unless given.
    pub minutes: Option<HoldMinutes>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CaptureIn {
    pub order_id: Reference,
    /// Without it, all that is held. The rest is released.
    pub amount: Option<Amount>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ReleaseIn {
    pub order_id: Reference,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Held {
    #[serde(flatten)]
    pub totals: WalletTotals,
    /// When this hold runs out.
    pub expires_at: DateTime<Utc>,
}

/// A repeat is refused once its points have gone back, since the caller would then charge a card for nothing.
pub async fn hold(db: &Db, call: &Call, user: &UserId, input: &HoldIn) -> Result<Outcome<Held>> {
    let hold = WalletWrite::of(call, user, "points.hold", input, Some(&input.order_id));
    let outcome = hold.by_rule(db, |Loaded { wallet, order, clock }| {
        check_unpaid(wallet, order, &input.order_id)?;
        let expires_at =
            clock.now + TimeDelta::minutes(input.minutes.map_or(USUAL_MINUTES, HoldMinutes::get));
        wallet.hold(input.amount.get(), &input.order_id, expires_at, &call.actor)?;
        Ok(Held { totals: wallet.totals(), expires_at })
    });
    let first = match outcome.await? {
        fresh @ Outcome::Fresh(_) => return Ok(fresh),
        repeat => repeat.reply()?,
    };
    let Loaded { wallet, order, .. } = hold.look(db).await?.ok_or(Refusal::HoldEnded)?;
    let is_it =
        |hold: &Hold| (hold.expires_at, hold.amount) == (first.expires_at, input.amount.get());
    let paid = |hold: &Hold| hold.captured > 0 && hold.ended_at == Some(order.placed_at);
    let stands = match wallet.hold_of(&input.order_id) {
        Some(position) => is_it(&wallet.holds[position]),
        None if order.refundable() == 0 => false,
        None => past_holds(db, user, &input.order_id)
            .await?
            .iter()
            .any(|hold| is_it(hold) && paid(hold)),
    };
    if !stands {
        return Err(Refusal::HoldEnded.into());
    }
    Ok(Outcome::Replayed(serde_json::to_string(&first)?))
}

pub async fn capture(
    db: &Db,
    call: &Call,
    user: &UserId,
    input: &CaptureIn,
) -> Result<Outcome<Spent>> {
    let capture = WalletWrite::of(call, user, "points.capture", input, Some(&input.order_id));
    let outcome = capture.spend_by(db, |Loaded { wallet, order, .. }| {
        let refusal =
            if order.refundable() > 0 { Refusal::OrderAlreadySpent } else { Refusal::HoldEnded };
        let hold = wallet.hold_of(&input.order_id).ok_or(refusal)?;
        Ok(wallet.capture(
            hold,
            input.amount.map(Amount::get),
            EntryDetails::of(call, Some(&input.order_id), None),
        )?)
    });
    explained(db, user, &input.order_id, outcome.await).await
}

/// Releasing a hold that has gone back already changes nothing. One that was captured needs a refund.
pub async fn release(
    db: &Db,
    call: &Call,
    user: &UserId,
    input: &ReleaseIn,
) -> Result<Outcome<WalletTotals>> {
    let release = WalletWrite::of(call, user, "points.release", input, Some(&input.order_id));
    let outcome = release.by_rule(db, |Loaded { wallet, .. }| {
        wallet.end_hold(wallet.hold_of(&input.order_id).ok_or(Refusal::HoldEnded)?, 0);
        Ok(wallet.totals())
    });
    match explained(db, user, &input.order_id, outcome.await).await {
        // This is a write too, so that a repeat of the call cannot release a later hold.
        Err(error) if error.is(Refusal::HoldEnded) => {
            let unless_captured = |Loaded { wallet, order, .. }: &mut Loaded| {
                if order.refundable() > 0 {
                    Err(Refusal::HoldEnded.into())
                } else {
                    Ok(wallet.totals())
                }
            };
            release.by_rule(db, unless_captured).await
        }
        outcome => outcome,
    }
}

/// Tells a hold that has ended from one that never was.
async fn explained<T>(
    db: &Db,
    user: &UserId,
    order_id: &Reference,
    outcome: Result<T>,
) -> Result<T> {
    let has_ended = outcome.as_ref().is_err_and(|error| error.is(Refusal::HoldEnded));
    if has_ended && past_holds(db, user, order_id).await?.is_empty() {
        return Err(Error::invalid(
            "order_id",
            message!("nothing_held", "this user has held no points for this order"),
        ));
    }
    outcome
}
