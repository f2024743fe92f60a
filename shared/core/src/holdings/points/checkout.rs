//! Spending and refunding.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::load::Loaded;
use super::order::Order;
use super::write::WalletWrite;
use super::{EntryDetails, EntryKind, Refusal, Usage, Wallet, WalletTotals, Whole};
use crate::call::Outcome;
use crate::values::{Amount, Note, Reference, UserId};
use crate::{Call, Db, Error, Result};

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SpendIn {
    pub amount: Amount,
    /// An order spends once, unless it was refunded in full.
    pub order_id: Reference,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = ReversalIn)]
pub struct RefundIn {
    pub order_id: Reference,
    /// Without it, all that is left.
    pub amount: Option<Amount>,
    pub reason: Option<Note>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Spent {
    pub balance: i64,
    pub usages: Vec<Usage>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Refund {
    #[serde(flatten)]
    pub totals: WalletTotals,
    pub refunded: i64,
    /// The part that went back to lots that had expired meanwhile, and so left again.
    pub expired: i64,
    /// Likewise, to gifts that had been revoked.
    pub revoked: i64,
}

pub async fn spend(db: &Db, call: &Call, user: &UserId, input: &SpendIn) -> Result<Outcome<Spent>> {
    let spend = WalletWrite::of(call, user, "points.spend", input, Some(&input.order_id));
    spend
        .spend_by(db, |Loaded { wallet, order, .. }| {
            check_unpaid(wallet, order, &input.order_id)?;
            Ok(wallet.withdraw(
                EntryKind::Use,
                input.amount.get(),
                EntryDetails::of(call, Some(&input.order_id), None),
            )?)
        })
        .await
}

/// An order is paid with points once, by a spend or by a hold.
pub(super) fn check_unpaid(
    wallet: &Wallet<Whole>,
    order: &Order,
    order_id: &Reference,
) -> Result<(), Refusal> {
    match wallet.hold_of(order_id) {
        Some(_) => Err(Refusal::OrderIsHeld),
        None if order.refundable() > 0 => Err(Refusal::OrderAlreadySpent),
        None => Ok(()),
    }
}

pub async fn refund(
    db: &Db,
    call: &Call,
    user: &UserId,
    input: &RefundIn,
) -> Result<Outcome<Refund>> {
    let refund = WalletWrite::of(call, user, "points.refund", input, Some(&input.order_id))
        .with_order_lots()
        .giving(|input, order| input.amount.map_or(order.refundable(), Amount::get));
    refund
        .by_rule(db, |Loaded { wallet, order, clock }| {
            if order.usages.is_empty() {
                return Err(Error::invalid(
                    "order_id",
                    "this user has spent no points on this order",
                ));
            }
            let back = wallet.refund(
                order,
                input.amount.map(Amount::get),
                EntryDetails::of(call, Some(&input.order_id), input.reason.as_ref()),
                &clock.settings,
            )?;
            Ok(Refund {
                totals: wallet.totals(),
                refunded: back.refunded,
                expired: back.expired,
                revoked: back.revoked,
            })
        })
        .await
}
