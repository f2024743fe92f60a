//! Giving back what an order spent.

use super::{Wallet, Whole};
use crate::points::lot::Lot;
use crate::points::order::Order;
use crate::points::{EntryDetails, EntryKind, Move, Refusal};
use crate::settings::Settings;

pub(crate) struct Refunded {
    pub refunded: i64,
    pub expired: i64,
    pub revoked: i64,
}

impl Wallet<Whole> {
    /// Walks the order's usages backwards into the lots that they came from. A part whose lot has
    /// since expired or been revoked comes back, repays any debt, and leaves again.
    pub fn refund(
        &mut self,
        order: &Order,
        amount: Option<i64>,
        details: EntryDetails,
        settings: &Settings,
    ) -> Result<Refunded, Refusal> {
        let left = order.refundable();
        let refunded = amount.unwrap_or(left);
        if left == 0 || refunded > left {
            return Err(Refusal::RefundExceedsSpend { left });
        }
        let (mut owed, mut credits) = (refunded, Vec::new());
        for usage in order.usages.iter().rev() {
            let part = owed.min(usage.amount - usage.refunded);
            if part > 0 {
                // An order from before the migration has no lot to go back to.
                let lot = usage.lot_id.unwrap_or_else(|| {
                    self.open_lot(Lot::converted(part, order.placed_at, settings))
                });
                credits.push(self.credit(lot, part));
                owed -= part;
            }
        }
        self.book(EntryKind::Refund, credits.clone(), details.clone());
        let (expired, revoked) = self.remove_what_cannot_stay(&credits, details);
        Ok(Refunded { refunded, expired, revoked })
    }

    /// Takes out again what these credits put into lots that have expired or been revoked, and returns how
    /// much that was of each.
    pub(super) fn remove_what_cannot_stay(
        &mut self,
        credits: &[Move],
        details: EntryDetails,
    ) -> (i64, i64) {
        let (mut expiries, mut revoked) = (Vec::new(), 0);
        for credit in credits.iter().filter(|credit| credit.amount > credit.repaid) {
            let kept = credit.amount - credit.repaid;
            if self.lot(credit.lot).revoked {
                // With no order and no reason, it counts against the lot's source alone.
                let takeback = vec![self.take(credit.lot, kept)];
                revoked -= self.book(
                    EntryKind::Clawback,
                    takeback,
                    EntryDetails { actor: details.actor.clone(), ..EntryDetails::default() },
                );
            } else if self.lot(credit.lot).has_expired(self.now) {
                expiries.push(self.lapse(credit.lot, kept));
            }
        }
        (-self.book(EntryKind::Expired, expiries, details), revoked)
    }
}
