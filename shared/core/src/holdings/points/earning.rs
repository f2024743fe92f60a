//! Earning points now or later, confirming an order, and clawing its points back.

use serde::{Deserialize, Serialize};
use serde_with::{DeserializeFromStr, SerializeDisplay};
use utoipa::ToSchema;

use super::load::Loaded;
use super::set_aside::{Pending, past_pending};
use super::write::WalletWrite;
use super::{EntryDetails, PointsSource, Refusal, WalletTotals, old_ledger};
use crate::call::Outcome;
use crate::clock::Clock;
use crate::message::Message;
use crate::time::{Moment, Time};
use crate::values::{Amount, Note, Reference, UserId};
use crate::{Call, Db, Error, Result, message};

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct EarnIn {
    pub amount: Amount,
    /// An order earns once, unless it was clawed back in full.
    pub order_id: Option<Reference>,
    /// With it, each line of the order earns once.
    pub line_id: Option<Reference>,
    /// A time, or `"on_confirm"`. Until then the points are pending, and their lifetime has not begun.
    #[schema(value_type = Option<String>)]
    pub available_at: Option<Availability>,
    /// Without it, the `default_expiry_days` setting applies. A bare date includes that day.
    pub expires_at: Option<Moment>,
    pub reason: Option<Note>,
}

#[derive(Clone, Copy, Debug, SerializeDisplay, DeserializeFromStr, strum::Display)]
pub enum Availability {
    #[strum(to_string = "on_confirm")]
    OnConfirm,
    #[strum(transparent)]
    At(Moment),
}

impl std::str::FromStr for Availability {
    type Err = Message;

    fn from_str(text: &str) -> Result<Self, Message> {
        if text == "on_confirm" {
            return Ok(Self::OnConfirm);
        }
        text.parse()
            .map(Self::At)
            .map_err(|_| message!("not_an_availability", "must be on_confirm, or a date or time"))
    }
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ConfirmIn {
    pub order_id: Reference,
    /// Without it, every line.
    pub line_id: Option<Reference>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ClawbackIn {
    pub order_id: Reference,
    /// Without it, from the whole order.
    pub line_id: Option<Reference>,
    /// Without it, all that is left.
    pub amount: Option<Amount>,
    pub reason: Option<Note>,
}

/// The expiry of points that a caller adds, whose life begins at `start`.
pub(super) fn expiry(stated: Option<Moment>, start: Time, clock: &Clock) -> Result<Option<Time>> {
    let stated = stated.map(|expiry| expiry.end(clock.zone()));
    let problem = match stated {
        Some(expiry) if expiry <= clock.now => {
            message!("must_be_in_the_future", "must be in the future")
        }
        Some(expiry) if expiry <= start => {
            message!("must_be_after_available_at", "must be after available_at")
        }
        _ => return Ok(old_ledger::expiry(clock, start, stated)?),
    };
    Err(Error::invalid("expires_at", problem))
}

pub async fn earn(
    db: &Db,
    call: &Call,
    user: &UserId,
    input: &EarnIn,
) -> Result<Outcome<WalletTotals>> {
    let EarnIn { amount, order_id, line_id, reason, .. } = input;
    if order_id.is_none()
        && (line_id.is_some() || matches!(input.available_at, Some(Availability::OnConfirm)))
    {
        return Err(Error::invalid("order_id", "is required with line_id, and with on_confirm"));
    }
    let earn = WalletWrite::of(call, user, "points.earn", input, order_id.as_ref())
        .giving(|input, _| input.amount.get());
    earn.by_rule(db, |Loaded { wallet, order, clock }| {
        let has_earned = order.earns.iter().any(|earn| earn.line_id == *line_id && earn.left() > 0);
        if has_earned
            || wallet.pending_of(order_id.as_ref(), None).any(|(_, earn)| earn.line_id == *line_id)
        {
            return Err(Refusal::OrderAlreadyEarned.into());
        }
        let available_at = match input.available_at {
            Some(Availability::OnConfirm) => None,
            Some(Availability::At(time)) => Some(time.start(clock.zone()).max(clock.now)),
            None => Some(clock.now),
        };
        let expires_at = expiry(input.expires_at, available_at.unwrap_or(clock.now), clock)?;
        if available_at == Some(clock.now) {
            let details = EntryDetails {
                line_id: line_id.clone(),
                ..EntryDetails::of(call, order_id.as_ref(), reason.as_ref())
            };
            wallet.earn(amount.get(), expires_at, PointsSource::Orders, details)?;
        } else {
            wallet.earn_later(Pending {
                user_key: wallet.user.key,
                id: None,
                order_id: order_id.clone(),
                line_id: line_id.clone(),
                amount: amount.get(),
                available_at,
                ended_at: None,
                actor: call.actor.clone(),
                reason: reason.clone(),
                expires_at,
                is_expiry_stated: input.expires_at.is_some(),
            })?;
        }
        Ok(wallet.totals())
    })
    .await
}

/// Points that were waiting for a date become spendable too. Confirming again changes nothing.
pub async fn confirm(
    db: &Db,
    call: &Call,
    user: &UserId,
    input: &ConfirmIn,
) -> Result<Outcome<WalletTotals>> {
    let confirm = WalletWrite::of(call, user, "points.confirm", input, Some(&input.order_id));
    let outcome = confirm
        .by_rule(db, |loaded| {
            check_has_earned(loaded, &input.order_id, input.line_id.as_ref())?;
            let Loaded { wallet, clock, .. } = loaded;
            for (position, earn) in
                Vec::from_iter(wallet.pending_of(Some(&input.order_id), input.line_id.as_ref()))
            {
                let usual = old_ledger::expiry(clock, clock.now, None)?;
                wallet
                    .mature(position, if earn.is_expiry_stated { earn.expires_at } else { usual });
            }
            Ok(wallet.totals())
        })
        .await;
    if was_all_taken_back(db, user, &input.order_id, input.line_id.as_ref(), &outcome).await? {
        return confirm.by_rule(db, |loaded| Ok(loaded.wallet.totals())).await;
    }
    outcome
}

pub async fn claw_back(
    db: &Db,
    call: &Call,
    user: &UserId,
    input: &ClawbackIn,
) -> Result<Outcome<WalletTotals>> {
    let ClawbackIn { order_id, line_id, amount, reason } = input;
    let clawback =
        WalletWrite::of(call, user, "points.clawback", input, Some(order_id)).with_order_lots();
    let outcome = clawback
        .by_rule(db, |loaded| {
            check_has_earned(loaded, order_id, line_id.as_ref())?;
            let details = EntryDetails {
                line_id: line_id.clone(),
                ..EntryDetails::of(call, Some(order_id), reason.as_ref())
            };
            loaded.wallet.claw_back(&loaded.order, amount.map(Amount::get), details)?;
            Ok(loaded.wallet.totals())
        })
        .await;
    if was_all_taken_back(db, user, order_id, line_id.as_ref(), &outcome).await? {
        return Err(Refusal::ClawbackExceedsEarn { left: 0 }.into());
    }
    outcome
}

/// Whether the call failed with "earned no points" only because the order's pending points were all clawed back.
/// Pending points never reach the ledger, so such an order has no entries.
async fn was_all_taken_back(
    db: &Db,
    user: &UserId,
    order_id: &Reference,
    line_id: Option<&Reference>,
    outcome: &Result<Outcome<WalletTotals>>,
) -> Result<bool> {
    let was_taken =
        |row: &Pending| row.amount < 0 && (line_id.is_none() || row.line_id.as_ref() == line_id);
    Ok(matches!(outcome, Err(Error::Invalid { .. }))
        && past_pending(db, user, order_id).await?.iter().any(was_taken))
}

fn check_has_earned(
    Loaded { wallet, order, .. }: &Loaded,
    order_id: &Reference,
    line_id: Option<&Reference>,
) -> Result<()> {
    match line_id {
        _ if order.earns_of(line_id).next().is_some()
            || wallet.pending_of(Some(order_id), line_id).next().is_some() =>
        {
            Ok(())
        }
        Some(_) => Err(Error::invalid(
            "line_id",
            "this user has earned no points on this line of the order",
        )),
        None => Err(Error::invalid("order_id", "this user has earned no points on this order")),
    }
}
