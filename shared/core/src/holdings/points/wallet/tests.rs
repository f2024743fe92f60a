use chrono::TimeDelta;

use super::*;
use crate::clock::Clock;
use crate::points::order::{Earn, Order};

fn day(number: i64) -> Time {
    Time::UNIX_EPOCH + TimeDelta::days(number)
}

/// On day 0: lot 1 has 100 for ever, lot 2 has 100 until day 20, and lot 3 has 100 until day 10.
fn wallet() -> Wallet<Whole> {
    let mut wallet = Wallet::whole(User::default(), day(0), Vec::new());
    for expiry in [None, Some(20), Some(10)] {
        wallet.earn(100, expiry.map(day), PointsSource::Orders, EntryDetails::default()).unwrap();
    }
    wallet
}

fn spend(wallet: &mut Wallet<Whole>, amount: i64) -> Result<Order, Refusal> {
    let usages = wallet.withdraw(EntryKind::Use, amount, EntryDetails::default())?;
    Ok(Order { usages, ..Order::default() })
}

fn remainders(wallet: &Wallet<Whole>) -> Vec<i64> {
    wallet.lots.iter().map(|lot| lot.spendable(wallet.now)).collect()
}

#[test]
fn a_spend_takes_the_soonest_expiry_first_and_never_an_expired_point() {
    for (today, amount, left) in [
        (0, 50, Ok([100, 100, 50])),
        (0, 260, Ok([40, 0, 0])),
        (10, 150, Ok([50, 0, 0])),
        (10, 201, Err(Refusal::InsufficientPoints { balance: 200 })),
    ] {
        let mut wallet = wallet();
        wallet.now = day(today);
        let spent = spend(&mut wallet, amount);
        assert_eq!(
            spent.map(|_| remainders(&wallet)),
            left.map(Vec::from),
            "{amount} on day {today}"
        );
    }
}

#[test]
fn a_refund_goes_back_into_the_lots_taken_last() {
    for (today, amount, expired_and_left) in [
        (1, Some(30), Ok((0, [70, 0, 0]))),
        (1, None, Ok((0, [100, 100, 100]))),
        (10, Some(200), Ok((40, [100, 100, 0]))),
        (1, Some(261), Err(Refusal::RefundExceedsSpend { left: 260 })),
    ] {
        let mut wallet = wallet();
        let order = spend(&mut wallet, 260).unwrap();
        wallet.now = day(today);
        let back =
            wallet.refund(&order, amount, EntryDetails::default(), &Clock::at(day(today)).settings);
        let expected = expired_and_left.map(|(expired, left)| (expired, left.to_vec()));
        assert_eq!(
            back.map(|back| (back.expired, remainders(&wallet))),
            expected,
            "{amount:?} on day {today}"
        );
    }
}

#[test]
fn a_clawback_takes_its_own_lot_then_counts_what_expired_then_takes_others_then_makes_debt() {
    for (spent, today, left, debt) in [
        (0, 1, [100, 100, 0], 0),
        (60, 1, [100, 40, 0], 0),
        (60, 10, [100, 40, 0], 0),
        (0, 10, [100, 100, 0], 0),
        (260, 1, [0, 0, 0], 60),
    ] {
        let mut wallet = wallet();
        spend(&mut wallet, spent).unwrap();
        wallet.now = day(today);
        let order = Order {
            earns: vec![Earn { earned: 100, lot: Some(LotId(3)), ..Earn::default() }],
            ..Order::default()
        };
        wallet.claw_back(&order, None, EntryDetails::default()).unwrap();
        assert_eq!(
            (remainders(&wallet), wallet.user.debt),
            (left.to_vec(), debt),
            "{spent} spent, day {today}"
        );
    }
}

#[test]
fn a_credit_repays_debt_first() {
    for (debt, earned, after) in [(0, 50, (50, 0)), (30, 50, (20, 0)), (80, 50, (0, 30))] {
        let mut wallet = Wallet::whole(User { debt, ..User::default() }, day(0), Vec::new());
        wallet.earn(earned, None, PointsSource::Orders, EntryDetails::default()).unwrap();
        assert_eq!((wallet.balance(), wallet.user.debt), after);
    }
}

#[test]
fn a_partial_wallet_keeps_its_balance_as_lots_are_loaded_and_changed() {
    let mut wallet =
        Wallet::partial(User { lot_count: 2, ..User::default() }, day(0), limits::BALANCE);
    assert_eq!(
        wallet.earn(1, None, PointsSource::Orders, EntryDetails::default()),
        Err(Refusal::BalanceLimit)
    );
    wallet.load([Lot { number: 2, remaining: 40, ..Lot::default() }]);
    assert_eq!(wallet.balance(), limits::BALANCE);
    wallet.revoke(LotId(2), EntryDetails::default());
    wallet.earn(10, None, PointsSource::Orders, EntryDetails::default()).unwrap();
    assert_eq!(wallet.balance(), limits::BALANCE - 30);
}

#[test]
fn a_hold_ends_into_its_lots_as_they_are_then() {
    // It holds 100 that last until day 10, and 50 that last until day 20.
    for (ends_on, captured, debt, left, booked) in [
        (1, 0, 0, [100, 100, 100], 0),
        (1, 120, 0, [100, 80, 0], -120),
        (10, 0, 0, [100, 100, 0], -100),
        (10, 100, 0, [100, 100, 0], -100),
        (10, 0, 30, [100, 100, 0], -70),
    ] {
        let (mut wallet, order) = (wallet(), "o".parse().unwrap());
        wallet.hold(150, &order, day(30), "").unwrap();
        wallet.entries.clear();
        (wallet.now, wallet.user.debt) = (day(ends_on), debt);
        wallet.capture(0, Some(captured), EntryDetails::default()).unwrap();
        let sum: i64 = wallet.entries.iter().map(|entry| entry.amount).sum();
        assert_eq!(
            (remainders(&wallet), sum, wallet.user.debt),
            (left.to_vec(), booked, 0),
            "{captured} on day {ends_on}"
        );
    }
}
