//! Turning a wallet's old rows into lots: a lot for each credit, and each debit from the oldest.
//!
//! The same rule serves a whole history and one row that arrives late.

use std::collections::VecDeque;

use postgres_from_row::FromRow;

use super::lot::Lot;
use super::{Wallet, Whole};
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
    pub fn of(wallet: &Wallet<Whole>) -> Self {
        let mut earlier: Vec<_> = wallet.lots.iter().filter(|lot| lot.converted).collect();
        earlier.sort_by_key(|lot| lot.created_at);
        Self {
            earlier: earlier.iter().map(|lot| LotId(lot.number)).collect(),
            fresh: VecDeque::new(),
        }
    }

    pub fn apply(&mut self, wallet: &mut Wallet<Whole>, row: &OldRow, settings: &Settings) {
        if row.amount < 0 {
            return self.debit(wallet, -row.amount, row.arrived_at);
        }
        let repaid = row.amount.min(wallet.user.debt);
        wallet.user.debt -= repaid;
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
    fn debit(&mut self, wallet: &mut Wallet<Whole>, mut owed: i64, at: Time) {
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
        wallet.user.debt += owed;
    }

    pub fn finish(self, wallet: &mut Wallet<Whole>) {
        wallet.lots.reserve_exact(self.fresh.len());
        for lot in self.fresh.into_iter().filter(|lot| lot.remaining > 0) {
            wallet.open_lot(lot);
        }
        wallet.user.unconverted_rows = 0;
        wallet.user.unconverted_sum = 0;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::clock::Clock;
    use crate::points::EntryDetails;
    use crate::user::User;

    fn replay(wallet: &mut Wallet<Whole>, amounts: &[i64]) {
        let (mut replay, now) = (Replay::of(wallet), wallet.now);
        for &amount in amounts {
            let row =
                OldRow { user_key: 0, id: EntryId(0), amount, created_at: now, arrived_at: now };
            replay.apply(wallet, &row, &Clock::at(now).settings);
        }
        replay.finish(wallet);
    }

    #[test]
    fn old_rows_become_the_lots_that_have_something_left() {
        // The history, points earned through Perks since, and rows that arrive after that.
        for (history, earned, late, lots, debt) in [
            (&[5_000, 3_000, -2_000][..], 0, &[][..], &[3_000, 3_000][..], 0),
            (&[50, 30, -60], 0, &[], &[20], 0),
            (&[-40, 100], 0, &[], &[60], 0),
            (&[10, -70], 0, &[], &[], 60),
            (&[50], 100, &[-20, 5], &[30, 100, 5], 0),
            (&[50], 100, &[-70], &[0, 80], 0),
            (&[50], 100, &[-170], &[0, 0], 20),
        ] {
            let mut wallet = Wallet::whole(User::default(), Time::UNIX_EPOCH, Vec::new());
            replay(&mut wallet, history);
            if earned > 0 {
                wallet
                    .earn(
                        earned,
                        None,
                        crate::points::PointsSource::Orders,
                        EntryDetails::default(),
                    )
                    .unwrap();
            }
            replay(&mut wallet, late);
            let remainders: Vec<_> = wallet.lots.iter().map(|lot| lot.remaining).collect();
            assert_eq!(
                (&remainders[..], wallet.user.debt),
                (lots, debt),
                "{history:?} then {late:?}"
            );
        }
    }
}
