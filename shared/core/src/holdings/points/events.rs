//! The events that a wallet makes.

use chrono::{DateTime, Utc};
use itertools::Itertools;
use serde::Serialize;
use utoipa::ToSchema;

use super::{EntryKind, Wallet};
use crate::clock::Clock;
use crate::db::Sql;
use crate::event::{self, EventData, EventType};
use crate::values::Reference;

/// An entry was added to the user's ledger. The points of a gift are in its own events instead.
#[derive(Serialize, ToSchema)]
pub struct PointsChanged {
    /// Null for an old ledger's history, which is not news, and for several of its rows at once.
    kind: Option<EntryKind>,
    /// Signed.
    amount: i64,
    order_id: Option<Reference>,
    /// After the write. Both are null for a row of an old ledger, if some of the user's points have
    /// expired and are not yet booked.
    balance: Option<i64>,
    debt: Option<i64>,
}

impl EventData for PointsChanged {
    const TYPE: EventType = EventType::PointsChanged;
}

/// Points were set aside for an order.
#[derive(Serialize, ToSchema)]
pub struct HoldPlaced {
    order_id: Option<Reference>,
    amount: i64,
    expires_at: DateTime<Utc>,
    balance: i64,
}

impl EventData for HoldPlaced {
    const TYPE: EventType = EventType::HoldPlaced;
}

/// A hold was captured or released, or ran out. What was captured has its own `points.changed`.
#[derive(Serialize, ToSchema)]
pub struct HoldEnded {
    order_id: Option<Reference>,
    amount: i64,
    captured: i64,
    balance: i64,
}

impl EventData for HoldEnded {
    const TYPE: EventType = EventType::HoldEnded;
}

/// Points became pending, or stopped being so. Those that became spendable have their own `points.changed`.
#[derive(Serialize, ToSchema)]
pub struct PendingChanged {
    order_id: Option<Reference>,
    line_id: Option<Reference>,
    /// Signed.
    amount: i64,
    /// Null if they wait for the order to be confirmed.
    available_at: Option<DateTime<Utc>>,
}

impl EventData for PendingChanged {
    const TYPE: EventType = EventType::PendingChanged;
}

pub(super) fn of<L>(wallets: &[Wallet<L>], clock: &Clock) -> [Option<Sql>; 4] {
    let holds = || {
        wallets.iter().flat_map(|wallet| {
            wallet.holds.iter().map(move |hold| (wallet, hold, Some(hold.order_id.clone())))
        })
    };
    let ended = holds().filter(|(_, hold, _)| !hold.is_open()).map(|(wallet, hold, order_id)| {
        (
            hold.user_key,
            HoldEnded {
                order_id,
                amount: hold.amount,
                captured: hold.captured,
                balance: wallet.balance(),
            },
        )
    });
    let placed =
        holds().filter(|(_, hold, _)| hold.id.is_none()).map(|(wallet, hold, order_id)| {
            (
                hold.user_key,
                HoldPlaced {
                    order_id,
                    amount: hold.amount,
                    expires_at: hold.expires_at,
                    balance: wallet.balance(),
                },
            )
        });
    [
        event::record(clock, ended),
        of_pending(wallets, clock),
        of_entries(wallets, clock),
        event::record(clock, placed),
    ]
}

/// One for each line that the write changed.
fn of_pending<L>(wallets: &[Wallet<L>], clock: &Clock) -> Option<Sql> {
    let rows = wallets.iter().flat_map(|wallet| &wallet.pending).map(|row| {
        let change = row.amount * (i64::from(row.id.is_none()) - i64::from(!row.is_open()));
        ((row.user_key, &row.order_id, &row.line_id, row.available_at), change)
    });
    let lines =
        rows.filter(|&(_, change)| change != 0).into_grouping_map().sum().into_iter().sorted();
    let events = lines.map(|((key, order_id, line_id, available_at), amount)| {
        (
            key,
            PendingChanged {
                order_id: order_id.clone(),
                line_id: line_id.clone(),
                amount,
                available_at,
            },
        )
    });
    event::record(clock, events)
}

fn of_entries<L>(wallets: &[Wallet<L>], clock: &Clock) -> Option<Sql> {
    let events = wallets.iter().flat_map(|wallet| {
        let entries = wallet.entries.iter().filter(|entry| entry.details.gift_number.is_none());
        let (balance, debt) = (Some(wallet.balance()), Some(wallet.user.debt));
        entries.map(move |entry| {
            let order_id = entry.details.order_id.clone();
            (
                wallet.user.key,
                PointsChanged {
                    kind: Some(entry.kind),
                    amount: entry.amount,
                    order_id,
                    balance,
                    debt,
                },
            )
        })
    });
    event::record(clock, events)
}
