//! Turning a wallet's old rows into lots: a lot for each credit, and each debit from the oldest.
//!
//! The same rule serves a whole history and one row that arrives late.

use std::collections::VecDeque;

use postgres_from_row::FromRow;

use super::Wallet;
use super::lot::Lot;
use crate::ids::{EntryId, LotId, UserKey};
use crate::settings::Settings;
use crate::time::Time;

#[derive(Clone, Copy, FromRow)]
pub(super) struct OldRow {
    pub user_key: UserKey,
    pub id: EntryId,
    pub amount: i64,
    pub created_at: Time,
    /// A debit is met from what was live then, however much later it is converted.
    pub arrived_at: Time,
}

/// A conversion in progress. Rows come oldest first, and the wallet has its live lots loaded.
pub(super) struct Replay {
    /// Lots from earlier conversions, oldest first.
    earlier: VecDeque<LotId>,
    /// Lots from this one. They get a number only if something is left in them at the end.
    fresh: VecDeque<Lot>,
}

impl Replay {
    pub fn of(wallet: &Wallet) -> Self {
        let mut earlier: Vec<_> = wallet.lots.iter().filter(|lot| lot.converted).collect();
        earlier.sort_by_key(|lot| lot.created_at);
        Self {
            earlier: earlier.iter().map(|lot| LotId(lot.number)).collect(),
            fresh: VecDeque::new(),
        }
    }

    pub fn apply(&mut self, wallet: &mut Wallet, row: &OldRow, settings: &Settings) {
        if row.amount < 0 {
            return self.debit(wallet, -row.amount, row.arrived_at);
        }
        let repaid = row.amount.min(wallet.user.purse.debt);
        wallet.user.purse.debt -= repaid;
        if row.amount > repaid {
            self.fresh.push_back(Lot {
                remaining: row.amount - repaid,
                old_debits: repaid,
                legacy_entry_id: Some(row.id),
                ..Lot::converted(row.amount, row.created_at, settings)
            });
        }
    }

    /// From converted lots, oldest first; then from the others; the rest is debt.
    fn debit(&mut self, wallet: &mut Wallet, mut owed: i64, at: Time) {
        // Returns whether the debit is met. An expired lot is passed over and kept: a row that
        // comes later in the history may have arrived earlier.
        let mut take = |lot: &mut Lot| {
            let part = lot.spendable(at).min(owed);
            lot.remaining -= part;
            lot.old_debits += part;
            owed -= part;
            owed == 0
        };
        let met = self.earlier.iter().any(|&lot| take(wallet.lot_mut(lot)))
            || self.fresh.iter_mut().any(take);
        while self.earlier.pop_front_if(|lot| wallet.lot_mut(*lot).remaining == 0).is_some() {}
        while self.fresh.pop_front_if(|lot| lot.remaining == 0).is_some() {}
        if !met {
            for taken in wallet.take_in_spending_order(owed, at) {
                wallet.lot_mut(taken.lot).old_debits -= taken.amount;
                owed += taken.amount;
            }
        }
        wallet.user.purse.debt += owed;
    }

    pub fn finish(self, wallet: &mut Wallet) {
        wallet.lots.reserve_exact(self.fresh.len());
        for lot in self.fresh.into_iter().filter(|lot| lot.remaining > 0) {
            wallet.open_lot(lot);
        }
        wallet.user.purse.unconverted_rows = 0;
        wallet.user.purse.unconverted_sum = 0;
    }
}
