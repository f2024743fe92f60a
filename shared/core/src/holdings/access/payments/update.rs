//! Which of billing's reports about a payment stands, whatever order they arrive in.

use std::cmp::Ordering;

use super::{Payment, PaymentIn, PaymentStatus};
use crate::access::AsOf;
use crate::clock::Clock;
use crate::time::Time;
use crate::values::{AmountOrZero, Reference};

/// What billing says about a payment, in a call or in a row of an import.
pub(super) struct PaymentUpdate {
    payment: Payment,
    as_of: AsOf,
    clears_amount: bool,
}

impl PaymentUpdate {
    pub fn new(id: &Reference, input: PaymentIn, as_of: AsOf, clock: &Clock) -> Self {
        let payment = Payment {
            id: id.clone(),
            user_id: input.user_id,
            paid_at: input.paid_at.start(clock.zone()),
            amount: input.amount.flatten().map(AmountOrZero::get),
            currency: input.currency,
            status: input.status,
            as_of: None,
            stated_as_of: None,
            status_stored_at: clock.now,
        };
        Self { payment, as_of, clears_amount: input.amount == Some(None) }
    }

    /// The payment once this report is taken into account.
    pub fn apply(self, stored: Option<Payment>, now: Time) -> Payment {
        let Self { payment: reported, as_of, clears_amount } = self;
        let (mut stamp, mut stated_as_of) =
            stored.as_ref().map_or((None, None), |stored| (stored.as_of, stored.stated_as_of));
        let reversal = reported.status.is_reversal();
        let was_reversed = stored.as_ref().is_some_and(|stored| stored.status.is_reversal());
        match as_of {
            // The stored `as_of` is only when a call arrived. That must not outrank a reversal with a stated time, so
            // compare with the last time that billing did state.
            AsOf::Stated(time)
                if reversal
                    && !was_reversed
                    && stated_as_of.is_some_and(|stated| stated <= time) =>
            {
                stamp = stated_as_of.take();
            }
            AsOf::Stated(time) => stated_as_of = stated_as_of.map(|stated| stated.max(time)),
            AsOf::Received => stated_as_of = stated_as_of.or(stamp).or(Some(Time::UNIX_EPOCH)),
            AsOf::Unknown => {}
        }
        let order = as_of.advance(&mut stamp, now);
        let Some(stored) = stored else {
            return Payment { as_of: stamp, stated_as_of, ..reported };
        };

        if was_reversed && !reversal && !stored.can_be_undone_by(as_of) {
            return stored;
        }
        let status_stored_at =
            if reported.status == stored.status { stored.status_stored_at } else { now };
        let wins = order.then_with(|| reported.break_tie(&stored)).is_ge();
        let (winner, loser) = if wins {
            (Payment { status_stored_at, ..reported }, stored)
        } else {
            (stored, reported)
        };
        Payment {
            amount: winner.amount.or(loser.amount).filter(|_| !(wins && clears_amount)),
            currency: winner.currency.or(loser.currency),
            as_of: stamp,
            stated_as_of,
            ..winner
        }
    }
}

impl Payment {
    /// Whether a report with this `as_of` may undo a refund or a cancellation. It must state a time. If the reversal
    /// has no time of its own, that time must be after the reversal was stored, or any old report could undo it.
    fn can_be_undone_by(&self, as_of: AsOf) -> bool {
        matches!(as_of, AsOf::Stated(time) if self.as_of > Some(Time::UNIX_EPOCH) || time > self.status_stored_at)
    }

    /// Only the status has a meaning here. The rest is compared so that arrival order never matters.
    fn break_tie(&self, other: &Self) -> Ordering {
        let key = |p: &Self| (p.status.rank(), p.amount, p.paid_at, p.currency.clone());
        key(self).cmp(&key(other)).then_with(|| self.user_id.cmp(&other.user_id))
    }
}

impl PaymentStatus {
    /// Of two reports with the same time, the one that ranks higher stands.
    fn rank(self) -> u8 {
        match self {
            Self::Paid => 0,
            Self::Test => 1,
            Self::Cancelled => 2,
            Self::Refunded => 3,
        }
    }
}

#[cfg(test)]
mod tests {
    use chrono::TimeDelta;
    use serde_json::json;

    use super::*;

    #[test]
    fn a_refund_is_undone_only_by_a_later_stated_time() {
        let clock = Clock::at(Time::UNIX_EPOCH + TimeDelta::days(100));
        let day = |number| AsOf::Stated(Time::UNIX_EPOCH + TimeDelta::days(number));
        for (reports, stands) in [
            ([("PAID", day(1)), ("REFUNDED", day(2))], "REFUNDED"),
            ([("PAID", day(2)), ("REFUNDED", day(2))], "REFUNDED"),
            ([("PAID", day(3)), ("REFUNDED", day(2))], "PAID"),
            ([("PAID", AsOf::Received), ("REFUNDED", day(2))], "REFUNDED"),
            ([("PAID", AsOf::Received), ("CANCELLED", AsOf::Received)], "CANCELLED"),
            ([("PAID", AsOf::Unknown), ("TEST", day(1))], "TEST"),
        ] {
            for in_order in [reports, [reports[1], reports[0]]] {
                let payment = in_order.into_iter().fold(None, |stored, (status, as_of)| {
                    let input =
                        json!({ "user_id": "ann", "paid_at": "2026-01-01", "status": status });
                    let (id, input) =
                        ("p".parse().unwrap(), serde_json::from_value(input).unwrap());
                    Some(PaymentUpdate::new(&id, input, as_of, &clock).apply(stored, clock.now))
                });
                assert_eq!(payment.unwrap().status.to_string(), stands, "{in_order:?}");
            }
        }
    }
}
