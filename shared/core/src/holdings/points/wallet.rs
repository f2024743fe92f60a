//! The rules of points. A wallet is loaded, changed here, and then stored.

mod holds;
mod leaving;
mod pending;

use std::collections::BTreeSet;
use std::marker::PhantomData;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::entry::Entry;
use super::lot::Lot;
use super::order::{Earn, Order};
use super::set_aside::{Hold, Pending};
use super::{EntryDetails, EntryKind, LedgerEntry, Move, PointsSource, Refusal, Usage};
use crate::ids::{LotId, UserKey};
use crate::limits;
use crate::settings::Settings;
use crate::time::Time;
use crate::user::User;
use crate::values::Reference;

/// `L` says which of the user's lots are loaded.
pub(crate) struct Wallet<L> {
    pub user: User,
    pub now: Time,
    loaded: PhantomData<L>,
    /// What can be spent of the lots that are not loaded.
    unloaded_balance: i64,
    /// By number.
    pub(super) lots: Vec<Lot>,
    /// Lots above this number are new.
    pub(super) stored_lots: i32,
    /// The numbers of the stored lots that have changed.
    pub(super) changed: BTreeSet<i32>,
    pub(super) entries: Vec<Entry>,
    /// Of a whole wallet: those that were open when it was loaded, and the new ones.
    pub(super) holds: Vec<Hold>,
    pub(super) pending: Vec<Pending>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = Totals)]
pub struct PointsHeld {
    /// What can be spent now.
    pub balance: i64,
    pub debt: i64,
    /// Set aside for orders.
    #[serde(default)]
    pub held: i64,
    /// Earned, but not yet spendable.
    #[serde(default)]
    pub pending: i64,
}

/// Every live lot is loaded, so the wallet can be spent from.
pub(crate) struct Whole;

/// Only the lots that the work needs are loaded.
pub(crate) struct Partial;

pub(crate) struct Refunded {
    pub refunded: i64,
    pub expired: i64,
    pub revoked: i64,
}

impl Wallet<Partial> {
    /// With no lot loaded yet.
    pub(super) fn partial(user: User, now: Time, balance: i64) -> Self {
        Self { unloaded_balance: balance, ..Self::new(user, now, Vec::new()) }
    }
}

impl Wallet<Whole> {
    pub(super) fn whole(user: User, now: Time, live_lots: Vec<Lot>) -> Self {
        Self::new(user, now, live_lots)
    }

    pub fn totals(&self) -> PointsHeld {
        PointsHeld {
            balance: self.balance(),
            debt: self.user.debt,
            held: self.holds.iter().filter(|hold| hold.is_open()).map(|hold| hold.amount).sum(),
            pending: self.pending.iter().filter(|row| row.is_open()).map(|row| row.amount).sum(),
        }
    }

    /// Does what the clock has brought about since the last write, each thing at its own time.
    pub(super) fn catch_up(&mut self) {
        let now = self.now;
        let holds =
            self.holds.iter().enumerate().map(|(position, hold)| (hold.expires_at, true, position));
        let earns = self
            .pending_earns()
            .filter_map(|(position, earn)| Some((earn.available_at?, false, position)));
        for (at, is_a_hold, position) in holds.chain(earns).filter(|&(at, ..)| at <= now).sorted() {
            self.now = at;
            if is_a_hold {
                self.end_hold(position, 0);
            } else {
                self.mature(position, self.pending[position].expires_at);
            }
        }
        self.now = now;
    }

    pub fn into_partial(self) -> Wallet<Partial> {
        let Self {
            user,
            now,
            unloaded_balance,
            lots,
            stored_lots,
            changed,
            entries,
            holds,
            pending,
            ..
        } = self;
        Wallet {
            user,
            now,
            loaded: PhantomData,
            unloaded_balance,
            lots,
            stored_lots,
            changed,
            entries,
            holds,
            pending,
        }
    }

    /// A spend, or a staff adjustment downwards. Neither makes debt.
    pub fn withdraw(
        &mut self,
        kind: EntryKind,
        amount: i64,
        details: EntryDetails,
    ) -> Result<Vec<Usage>, Refusal> {
        let moves = self.take_or_refuse(amount)?;
        let usages = moves.iter().map(Usage::from).collect();
        self.book(kind, moves, details);
        Ok(usages)
    }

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
    fn remove_what_cannot_stay(&mut self, credits: &[Move], details: EntryDetails) -> (i64, i64) {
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
        let others = self.take_in_spending_order(owed, self.now);
        self.user.debt += owed + total(&others);
        moves.extend(others);
        let (kind, waived_part) = (EntryKind::Clawback, Some(waived).filter(|&waived| waived > 0));
        self.entries.push(Entry {
            at: self.now,
            kind,
            amount: waived - asked,
            waived: waived_part,
            moves,
            details,
        });
    }

    /// The order's entries that are not stored yet. Loading books them, when a hold has run out or pending points have
    /// become spendable.
    pub(super) fn new_entries_of<'a>(
        &'a self,
        order_id: Option<&'a Reference>,
    ) -> impl Iterator<Item = &'a Entry> {
        self.entries
            .iter()
            .filter(move |entry| order_id.is_some() && entry.details.order_id.as_ref() == order_id)
    }

    /// Revokes an adjustment with one entry, and returns its amount. Added points go as a gift's do.
    /// Removed points return to the lots that they came from, unless those have expired or been revoked.
    pub fn undo(&mut self, adjustment: &LedgerEntry, details: EntryDetails) -> i64 {
        let mut moves = Vec::new();
        for &Move { lot, amount, .. } in &adjustment.moves {
            if amount > 0 {
                moves.extend(self.close(lot));
            } else if !self.lot(lot).revoked && !self.lot(lot).has_expired(self.now) {
                moves.push(self.credit(lot, -amount));
            }
        }
        let kind = if adjustment.amount > 0 { EntryKind::Clawback } else { EntryKind::Refund };
        let amount = total(&moves);
        self.entries.push(Entry { at: self.now, kind, amount, waived: None, moves, details });
        amount
    }

    fn take_or_refuse(&mut self, amount: i64) -> Result<Vec<Move>, Refusal> {
        match self.balance() {
            balance if amount > balance => Err(Refusal::InsufficientPoints { balance }),
            _ => Ok(self.take_in_spending_order(amount, self.now)),
        }
    }

    /// Takes as much of `amount` as there is to spend at that time.
    pub(super) fn take_in_spending_order(&mut self, mut amount: i64, at: Time) -> Vec<Move> {
        let mut lots: Vec<_> = self.lots.iter().filter(|lot| lot.spendable(at) > 0).collect();
        lots.sort_unstable_by_key(|lot| lot.spending_order());
        let parts = lots.into_iter().map_while(|lot| {
            let part = amount.min(lot.remaining);
            amount -= part;
            (part > 0).then_some((LotId(lot.number), part))
        });
        parts.collect::<Vec<_>>().into_iter().map(|(lot, part)| self.take(lot, part)).collect()
    }
}

impl<L> Wallet<L> {
    fn new(user: User, now: Time, mut lots: Vec<Lot>) -> Self {
        lots.sort_unstable_by_key(|lot| lot.number);
        let (stored_lots, changed) = (user.lot_count, BTreeSet::new());
        Self {
            user,
            now,
            loaded: PhantomData,
            unloaded_balance: 0,
            lots,
            stored_lots,
            changed,
            entries: Vec::new(),
            holds: Vec::new(),
            pending: Vec::new(),
        }
    }

    pub fn balance(&self) -> i64 {
        self.unloaded_balance + self.lots.iter().map(|lot| lot.spendable(self.now)).sum::<i64>()
    }

    /// A user's wallet, among wallets in key order.
    pub fn find(wallets: &mut [Self], key: UserKey) -> &mut Self {
        &mut wallets[wallets.partition_point(|wallet| wallet.user.key < key)]
    }

    /// Adds stored lots. One that is loaded already stays as it is.
    pub(super) fn load(&mut self, lots: impl IntoIterator<Item = Lot>) {
        let balance = self.balance();
        self.lots.extend(lots);
        self.lots.sort_by_key(|lot| lot.number);
        self.lots.dedup_by_key(|lot| lot.number);
        self.unloaded_balance -= self.balance() - balance;
    }

    pub fn earn(
        &mut self,
        amount: i64,
        expires_at: Option<Time>,
        source: PointsSource,
        details: EntryDetails,
    ) -> Result<LotId, Refusal> {
        if amount > limits::BALANCE - self.balance() {
            return Err(Refusal::BalanceLimit);
        }
        Ok(self.add_lot(amount, expires_at, source, details).lot)
    }

    fn add_lot(
        &mut self,
        amount: i64,
        expires_at: Option<Time>,
        source: PointsSource,
        details: EntryDetails,
    ) -> Move {
        let lot = self.open_lot(Lot {
            original: amount,
            created_at: self.now,
            expires_at,
            source: Some(source),
            ..Lot::default()
        });
        let credit = self.credit(lot, amount);
        self.book(EntryKind::Earn, vec![credit], details);
        credit
    }

    /// Takes what is left of a gift's lot, and returns how much that was. It makes no debt.
    pub fn revoke(&mut self, lot: LotId, details: EntryDetails) -> i64 {
        let moves = Vec::from_iter(self.close(lot));
        -self.book(EntryKind::Clawback, moves, details)
    }

    /// Marks a lot as revoked, and takes whatever can still be spent of it.
    fn close(&mut self, lot: LotId) -> Option<Move> {
        self.lot_mut(lot).revoked = true;
        let left = self.lot(lot).spendable(self.now);
        (left > 0).then(|| self.take(lot, left))
    }

    /// Books whatever has expired of the loaded lots, as one entry.
    pub fn expire(&mut self) {
        let due = self.lots.iter().filter(|lot| lot.remaining > 0 && lot.has_expired(self.now));
        let due: Vec<_> = due.map(|lot| (LotId(lot.number), lot.remaining)).collect();
        let moves = due.into_iter().map(|(lot, amount)| self.lapse(lot, amount)).collect();
        self.book(EntryKind::Expired, moves, EntryDetails::default());
    }

    /// Adds an empty lot.
    pub(super) fn open_lot(&mut self, lot: Lot) -> LotId {
        self.user.lot_count += 1;
        let number = self.user.lot_count;
        self.lots.push(Lot { user_key: self.user.key, number, ..lot });
        LotId(number)
    }

    /// Any credit repays debt first.
    fn credit(&mut self, lot: LotId, amount: i64) -> Move {
        let repaid = amount.min(self.user.debt);
        self.user.debt -= repaid;
        let target = self.lot_mut(lot);
        target.remaining += amount - repaid;
        Move { lot, amount, repaid, expires_at: target.expires_at, source: None }
    }

    fn take(&mut self, lot: LotId, amount: i64) -> Move {
        let source = self.lot_mut(lot);
        source.remaining -= amount;
        Move { lot, amount: -amount, repaid: 0, expires_at: source.expires_at, source: None }
    }

    fn lapse(&mut self, lot: LotId, amount: i64) -> Move {
        self.lot_mut(lot).expired += amount;
        self.take(lot, amount)
    }

    /// Books the moves, if there are any, and returns their sum.
    fn book(&mut self, kind: EntryKind, moves: Vec<Move>, details: EntryDetails) -> i64 {
        let amount = total(&moves);
        if !moves.is_empty() {
            self.entries.push(Entry { at: self.now, kind, amount, waived: None, moves, details });
        }
        amount
    }

    pub(super) fn position(&self, number: i32) -> Result<usize, usize> {
        self.lots.binary_search_by_key(&number, |lot| lot.number)
    }

    fn lot(&self, lot: LotId) -> &Lot {
        &self.lots[self.position(lot.0).expect("a lot is loaded before it is used")]
    }

    pub(super) fn lot_mut(&mut self, lot: LotId) -> &mut Lot {
        if lot.0 <= self.stored_lots {
            self.changed.insert(lot.0);
        }
        let position = self.position(lot.0).expect("a lot is loaded before it is used");
        &mut self.lots[position]
    }
}

fn total(moves: &[Move]) -> i64 {
    moves.iter().map(|change| change.amount).sum()
}

#[cfg(test)]
mod tests;
