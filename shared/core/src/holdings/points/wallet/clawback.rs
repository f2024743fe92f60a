//! Taking back what an order earned.

use super::{Wallet, Whole};
use crate::points::order::{Earn, Order};
use crate::points::{EntryDetails, EntryKind, Refusal};

impl Wallet<Whole> {
    /// Takes back what an order earned, or one line of it: pending points first, and the latest line first.
    pub fn claw_back(
        &mut self,
        order: &Order,
        amount: Option<i64>,
        details: EntryDetails,
    ) -> Result<(), Refusal> {
        let (order_id, line_id) = (details.order_id.as_ref(), details.line_id.as_ref());
        let earned: i64 = order.earns_of(line_id).map(Earn::left).sum();
        let left =
            earned + self.pending_of(order_id, line_id).map(|(_, earn)| earn.amount).sum::<i64>();
        let asked = amount.unwrap_or(left);
        if left == 0 || asked > left {
            return Err(Refusal::ClawbackExceedsEarn { left });
        }
        self.expire();
        let mut owed = asked - self.take_pending(asked, &details);
        for earn in order.earns_of(line_id).rev() {
            let part = owed.min(earn.left());
            if part > 0 {
                self.claw_back_line(
                    earn,
                    part,
                    EntryDetails { line_id: earn.line_id.clone(), ..details.clone() },
                );
                owed -= part;
            }
        }
        Ok(())
    }

    /// First from what is left of its lot. Points of that lot that have expired count as returned. The rest
    /// comes from other lots, and what is still missing is debt.
    fn claw_back_line(&mut self, earn: &Earn, asked: i64, details: EntryDetails) {
        let (mut owed, mut waived, mut moves) = (asked, 0, Vec::new());
        if let Some(lot) = earn.lot_among(&self.lots) {
            let own = owed.min(self.lot(lot).remaining);
            moves.extend((own > 0).then(|| self.take(lot, own)));
            waived = (owed - own).min(self.lot(lot).expired - earn.waived).max(0);
            owed -= own + waived;
        }
        moves.extend(self.take_or_owe(owed));
        self.push_entry(EntryKind::Clawback, waived - asked, moves, details).waived =
            (waived > 0).then_some(waived);
    }
}
