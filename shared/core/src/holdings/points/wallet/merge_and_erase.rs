//! Emptying a wallet, for an erasure or into another.

use itertools::Itertools;
use postgres_types::Json;

use super::{Wallet, WalletTotals, Whole};
use crate::db::column;
use crate::ids::LotId;
use crate::points::lot::Lot;
use crate::points::set_aside::{Hold, Pending};
use crate::points::{EntryDetails, EntryKind, Move, PointsSource};

fn details(source: PointsSource, actor: &str) -> EntryDetails {
    EntryDetails { source: Some(source), actor: Some(actor.into()), ..EntryDetails::default() }
}

impl Wallet<Whole> {
    /// Takes every point and writes off any debt. Returns what the user had.
    pub fn forfeit(&mut self, actor: &str) -> WalletTotals {
        let had = self.totals();
        for position in self.open_holds() {
            self.end_hold(position, 0);
        }
        self.empty(details(PointsSource::Erasure, actor));
        had
    }

    /// Moves everything of another wallet into this one, and returns what that had. All its lots must be loaded,
    /// with their sources. Each gets a copy here, even an empty one, since a refund may go back into it.
    pub fn absorb(&mut self, other: &mut Self, actor: &str) -> WalletTotals {
        let (had, offset, details) =
            (other.totals(), self.user.lot_count, details(PointsSource::Merge, actor));
        let shifted = |moved: &Move| Move { lot: LotId(moved.lot.0 + offset), ..*moved };
        let holds = column(&other.open_holds(), |&position| Hold {
            parts: Json(column(&other.held_parts(position), shifted)),
            ..other.holds[position].clone()
        });
        let pending = Vec::from_iter(other.pending_earns().map(|(_, earn)| earn));
        let taken = other.empty(details.clone());
        for lot in &other.lots {
            // An old ledger's credit has no move, and the copy must not count it a second time.
            let old_debits = if lot.legacy_entry_id.is_some() { lot.original } else { 0 };
            self.open_lot(Lot { old_debits, ..lot.clone() });
        }

        let mut credits = Vec::from_iter(
            taken.iter().map(|moved| self.credit(shifted(moved).lot, -moved.amount)),
        );
        for hold in holds {
            credits.extend(hold.parts.0.iter().map(|part| Move { amount: -part.amount, ..*part }));
            self.holds.push(Hold { user_key: self.user.key, id: None, ..hold });
        }
        self.book(EntryKind::Earn, credits, details.clone());
        self.pending.extend(pending.into_iter().map(|earn| Pending {
            user_key: self.user.key,
            id: None,
            ..earn
        }));
        if had.debt > 0 {
            let moves = self.take_or_owe(had.debt);
            self.push_entry(EntryKind::Clawback, -had.debt, moves, details);
        }
        had
    }

    fn open_holds(&self) -> Vec<usize> {
        self.holds.iter().positions(Hold::is_open).collect()
    }

    /// Books everything out, held points and debt too. Returns the moves that emptied the lots, in spending order.
    fn empty(&mut self, details: EntryDetails) -> Vec<Move> {
        self.expire();
        for (position, _) in Vec::from_iter(self.pending_earns()) {
            self.end_pending(position);
        }
        let taken = self.take_in_spending_order(i64::MAX, self.now);
        let mut moves = taken.clone();
        for position in self.open_holds() {
            self.holds[position].ended_at = Some(self.now);
            moves.extend(self.held_parts(position));
        }
        self.book(EntryKind::Clawback, moves, details.clone());
        let debt = std::mem::take(&mut self.user.debt);
        if debt > 0 {
            self.push_entry(EntryKind::Earn, debt, Vec::new(), details);
        }
        taken
    }
}
