//! Where an order stands, worked out from its ledger entries.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{EntryKind, LedgerEntry, Move, entries};
use crate::db::Sql;
use crate::ids::{EntryId, LotId};
use crate::time::Time;
use crate::values::{Reference, UserId};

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
    pub fn read(user: &UserId, order: Option<&Reference>) -> Sql {
        entries!(
            "WHERE user_key = (SELECT key FROM perks.users WHERE id = $1) AND order_id = $2 ORDER BY id + 0",
            user.clone(),
            order.cloned(),
        )
    }

    pub fn of(entries: &[LedgerEntry]) -> Self {
        let mut order = Self::default();
        let mut refunded = 0;
        for entry in entries {
            match entry.kind {
                EntryKind::Earn => {
                    // It could earn again only because its earlier earn was clawed back in full.
                    if entry.legacy_id.is_none() && order.earned > 0 {
                        let Self { usages, placed_at, spends, .. } = order;
                        order = Self { usages, placed_at, spends, ..Self::default() };
                    }
                    order.earned += entry.amount;
                    order.earn = order.earn.or(Some(entry.id));
                    // An old credit of no stated kind may have been a refund, and must not be paid twice.
                    refunded += if entry.kind_assumed { entry.amount } else { 0 };
                    order.lot = order.lot.or(entry.moves.first().map(|credit| credit.lot));
                }
                EntryKind::Use if entry.legacy_id.is_some() => {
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
                    order.usages = entry.moves.iter().map(Usage::from).collect();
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

    pub fn refundable(&self) -> i64 {
        self.usages.iter().map(|usage| usage.amount - usage.refunded).sum()
    }
}
