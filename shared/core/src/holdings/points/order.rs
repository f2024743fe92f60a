//! Where an order stands, worked out from its ledger entries.

use chrono::{DateTime, Utc};
use postgres_types::Json;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::lot::Lot;
use super::{EntryKind, LedgerEntry, Move};
use crate::db::from_record;
use crate::ids::{EntryId, LotId};
use crate::time::Time;

/// What an order took from one lot.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Usage {
    /// Null for a spend in the old ledger.
    pub lot_id: Option<LotId>,
    pub amount: i64,
    pub refunded: i64,
    /// The lot's expiry when the order was placed.
    pub expires_at: Option<DateTime<Utc>>,
}

impl From<&Move> for Usage {
    fn from(taken: &Move) -> Self {
        Self {
            lot_id: Some(taken.lot),
            amount: -taken.amount,
            refunded: 0,
            expires_at: taken.expires_at,
        }
    }
}

/// What the rules need of a ledger entry.
pub(crate) struct OrderEntry {
    id: EntryId,
    kind: EntryKind,
    amount: i64,
    waived: i64,
    /// None for a row of the old ledger.
    moves: Option<Json<Vec<Move>>>,
    kind_assumed: bool,
    created_at: Time,
}

from_record!(OrderEntry: id, kind, amount, waived, moves, kind_assumed, created_at);

impl OrderEntry {
    fn is_old(&self) -> bool {
        self.moves.is_none()
    }

    fn moves(&self) -> &[Move] {
        self.moves.as_ref().map_or(&[], |moves| &moves.0)
    }
}

impl From<&LedgerEntry> for OrderEntry {
    fn from(entry: &LedgerEntry) -> Self {
        let &LedgerEntry { id, kind, amount, waived, kind_assumed, created_at, .. } = entry;
        let moves = entry.legacy_id.is_none().then(|| Json(entry.moves.clone()));
        Self { id, kind, amount, waived, moves, kind_assumed, created_at }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Order {
    /// This and the next four are of its latest earn.
    pub earned: i64,
    /// Its earn, and the lot that it made unless it was imported.
    pub earn: Option<EntryId>,
    pub lot: Option<LotId>,
    /// What clawbacks have asked for, and how much of that was set against expired points.
    pub clawed_back: i64,
    pub waived: i64,
    /// Of its latest spend, in the order taken.
    pub usages: Vec<Usage>,
    pub placed_at: Time,
    /// How often it has spent through Perks. Every spend but the latest was refunded in full.
    pub spends: usize,
}

impl Order {
    pub fn of(mut entries: Vec<OrderEntry>) -> Self {
        entries.sort_unstable_by_key(|entry| entry.id.0);
        let mut order = Self::default();
        let mut refunded = 0;
        for entry in &entries {
            match entry.kind {
                EntryKind::Earn => {
                    // It could earn again only because its earlier earn was clawed back in full.
                    if !entry.is_old() && order.earned > 0 {
                        let Self { usages, placed_at, spends, .. } = order;
                        order = Self { usages, placed_at, spends, ..Self::default() };
                    }
                    order.earned += entry.amount;
                    order.earn = order.earn.or(Some(entry.id));
                    // An old credit of no stated kind may have been a refund, and must not be paid twice.
                    refunded += if entry.kind_assumed { entry.amount } else { 0 };
                    order.lot = order.lot.or(entry.moves().first().map(|credit| credit.lot));
                }
                EntryKind::Use if entry.is_old() => {
                    order.usages.push(Usage {
                        lot_id: None,
                        amount: -entry.amount,
                        refunded: 0,
                        expires_at: None,
                    });
                    order.placed_at = entry.created_at;
                }
                // It could spend again only because its earlier spend was refunded in full.
                EntryKind::Use => {
                    order.usages = entry.moves().iter().map(Usage::from).collect();
                    order.spends += 1;
                    refunded = 0;
                }
                EntryKind::Refund => refunded += entry.amount,
                EntryKind::Clawback => {
                    order.clawed_back += entry.waived - entry.amount;
                    order.waived += entry.waived;
                }
                EntryKind::Expired => {}
            }
        }
        // Refunds walk the usages backwards, so their total says which were refunded.
        for usage in order.usages.iter_mut().rev() {
            usage.refunded = refunded.min(usage.amount);
            refunded -= usage.refunded;
        }
        order
    }

    /// The lot that its earn made, or that its imported earn became.
    pub fn earned_lot(&self, lots: &[Lot]) -> Option<LotId> {
        let converted =
            || lots.iter().find(|lot| self.earn.is_some() && lot.legacy_entry_id == self.earn);
        self.lot.or_else(|| converted().map(|lot| LotId(lot.number)))
    }

    pub fn refundable(&self) -> i64 {
        self.usages.iter().map(|usage| usage.amount - usage.refunded).sum()
    }
}
