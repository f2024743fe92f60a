//! Pending points. They are in no lot and not in the ledger until they become spendable.

use super::{Wallet, Whole};
use crate::limits;
use crate::points::set_aside::Pending;
use crate::points::{EntryDetails, PointsSource, Refusal};
use crate::time::Time;
use crate::values::Reference;

impl Wallet<Whole> {
    /// Each open earn with its position, and with the amount that clawbacks have left of it.
    pub fn pending_earns(&self) -> impl Iterator<Item = (usize, Pending)> {
        let clawbacks =
            Vec::from_iter(self.pending.iter().filter(|row| row.is_open() && row.amount < 0));
        let earns =
            self.pending.iter().enumerate().filter(|(_, row)| row.is_open() && row.amount > 0);
        earns.map(move |(position, earn)| {
            let taken: i64 =
                clawbacks.iter().filter(|row| row.goes_with(earn)).map(|row| row.amount).sum();
            (position, Pending { amount: earn.amount + taken, ..earn.clone() })
        })
    }

    /// Those of one line of an order, or of all its lines.
    pub fn pending_of(
        &self,
        order_id: Option<&Reference>,
        line_id: Option<&Reference>,
    ) -> impl Iterator<Item = (usize, Pending)> {
        self.pending_earns().filter(move |(_, earn)| {
            order_id.is_some()
                && earn.order_id.as_ref() == order_id
                && (line_id.is_none() || earn.line_id.as_ref() == line_id)
        })
    }

    /// The limit counts what is pending already, because an earn cannot be refused when it matures.
    pub fn earn_later(&mut self, earn: Pending) -> Result<(), Refusal> {
        let totals = self.totals();
        if earn.amount > limits::BALANCE - totals.balance - totals.pending {
            return Err(Refusal::BalanceLimit);
        }
        self.pending.push(earn);
        Ok(())
    }

    /// Makes an earn spendable now.
    pub fn mature(&mut self, position: usize, expires_at: Option<Time>) {
        let Pending { order_id, line_id, actor, reason, .. } = self.pending[position].clone();
        let details = EntryDetails {
            order_id,
            line_id,
            actor: Some(actor),
            reason,
            ..EntryDetails::default()
        };
        let amount = self.end_pending(position);
        let credit = self.add_lot(amount, expires_at, PointsSource::Orders, details.clone());
        self.remove_what_cannot_stay(&[credit], details);
    }

    /// Takes as much of `amount` as the order has pending, and returns how much that was.
    pub(super) fn take_pending(&mut self, amount: i64, details: &EntryDetails) -> i64 {
        let earns =
            Vec::from_iter(self.pending_of(details.order_id.as_ref(), details.line_id.as_ref()));
        let mut owed = amount;
        for (position, earn) in earns.into_iter().rev() {
            let (part, left) = (owed.min(earn.amount), earn.amount);
            if part > 0 {
                let (actor, reason) =
                    (details.actor.clone().unwrap_or_default(), details.reason.clone());
                self.pending.push(Pending { id: None, amount: -part, actor, reason, ..earn });
                owed -= part;
            }
            if part == left {
                self.end_pending(position);
            }
        }
        amount - owed
    }

    /// Ends an earn and its clawbacks, and returns what was left of it.
    pub(super) fn end_pending(&mut self, position: usize) -> i64 {
        let earn = self.pending[position].clone();
        let rows = self.pending.iter_mut().enumerate();
        let rows = rows.filter(|(own, row)| {
            *own == position || row.is_open() && row.amount < 0 && row.goes_with(&earn)
        });
        rows.map(|(_, row)| {
            row.ended_at = Some(self.now);
            row.amount
        })
        .sum()
    }
}
