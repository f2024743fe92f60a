//! The rules of points. A wallet is loaded, changed here, and then stored.
//!
//! This file keeps the lots and the entries. Each longer rule has a file of its own in `wallet/`.

mod clawback;
mod holds;
mod merge_and_erase;
mod pending;
mod refund;

use std::collections::BTreeSet;
use std::marker::PhantomData;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::entry::Entry;
use super::lot::Lot;
use super::set_aside::{Hold, Pending};
use super::{EntryDetails, EntryKind, LedgerEntry, Move, PointsSource, Refusal, Usage};
use crate::ids::{LotId, UserKey};
use crate::limits;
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
pub struct WalletTotals {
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

    pub fn totals(&self) -> WalletTotals {
        WalletTotals {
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
        self.push_entry(kind, amount, moves, details);
        amount
    }

    /// Whatever the lots do not cover becomes debt.
    fn take_or_owe(&mut self, amount: i64) -> Vec<Move> {
        let moves = self.take_in_spending_order(amount, self.now);
        self.user.debt += amount + total(&moves);
        moves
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
            self.push_entry(kind, amount, moves, details);
        }
        amount
    }

    fn push_entry(
        &mut self,
        kind: EntryKind,
        amount: i64,
        moves: Vec<Move>,
        details: EntryDetails,
    ) -> &mut Entry {
        self.entries.push_mut(Entry { at: self.now, kind, amount, waived: None, moves, details })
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
