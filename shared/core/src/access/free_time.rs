//! The rules of free time.
//!
//! A user's row holds one number: how much was left at one instant. Which gift that time belongs to
//! follows from the order given, since the newest gifts are always the last to be used.

use chrono::TimeDelta;
use postgres_from_row::FromRow;

use super::Tier;
use crate::time::Time;

/// How a `paid_until` of `"forever"` is stored: 9999-12-31.
pub(crate) const FOREVER: Time = Time::from_timestamp(253_402_214_400, 0).unwrap();

#[derive(Clone, Copy, Debug, Default, PartialEq, FromRow)]
pub(crate) struct Access {
    pub paid_until: Option<Time>,
    pub organization: bool,
    pub free_from: Time,
    /// The free time that was left at `free_from`.
    pub free_micros: i64,
}

/// A gift's place in a user's queue.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Queued {
    pub number: i32,
    /// Its length, less whatever a revocation removed.
    pub micros: i64,
    pub source: Tier,
}

impl Access {
    fn is_open_ended(&self) -> bool {
        self.organization || self.paid_until == Some(FOREVER)
    }

    /// Free time runs only once paid time has ended.
    fn uncovered_from(&self, time: Time) -> Time {
        self.paid_until.map_or(time, |paid_until| paid_until.max(time))
    }

    pub fn free_left(&self, now: Time) -> i64 {
        if self.is_open_ended() {
            return self.free_micros;
        }
        let used = micros(now - self.uncovered_from(self.free_from));
        self.free_micros - used.clamp(0, self.free_micros)
    }

    /// Books the free time used so far. Any change of cover comes after this, so none works backwards.
    pub fn settle(&mut self, now: Time) {
        self.free_micros = self.free_left(now);
        self.free_from = now;
    }

    /// Where a gift given now would start. Open-ended cover has no end to queue behind, so its
    /// gifts are measured as if it ended now.
    pub fn next_start(&self, now: Time) -> Time {
        let cover_ends = if self.is_open_ended() { now } else { self.uncovered_from(now) };
        cover_ends + TimeDelta::microseconds(self.free_left(now))
    }

    /// The end of all access: none if there is no access, or no end.
    pub fn until(&self, now: Time) -> Option<Time> {
        Some(self.next_start(now)).filter(|&end| end > now && !self.is_open_ended())
    }

    pub fn add(&mut self, length_micros: i64, now: Time) {
        self.settle(now);
        self.free_micros += length_micros;
    }

    /// Takes away what is unused of one gift, and returns how much that was.
    pub fn remove(&mut self, number: i32, newest_first: &mut [Queued], now: Time) -> i64 {
        self.settle(now);
        let removed = self
            .unused(newest_first, now)
            .find_map(|(gift, unused)| (gift.number == number).then_some(unused))
            .unwrap_or(0);
        self.free_micros -= removed;
        if let Some(gift) = newest_first.iter_mut().find(|gift| gift.number == number) {
            gift.micros -= removed;
        }
        removed
    }

    /// The gifts that have time left, newest first, each with that time.
    pub fn unused<'a>(
        &self,
        newest_first: &'a [Queued],
        now: Time,
    ) -> impl Iterator<Item = (&'a Queued, i64)> + use<'a> {
        let shares = newest_first.iter().scan(self.free_left(now), |left, gift| {
            let unused = gift.micros.min(*left);
            *left -= unused;
            Some((gift, unused))
        });
        shares.filter(|&(_, unused)| unused > 0)
    }

    /// The tier, if the user is covered without any free time.
    pub fn cover(&self, now: Time) -> Option<Tier> {
        if self.organization {
            Some(Tier::Organization)
        } else {
            self.paid_until.is_some_and(|until| until > now).then_some(Tier::Premium)
        }
    }

    pub fn tier(&self, newest_first: &[Queued], now: Time) -> Tier {
        let running = || self.unused(newest_first, now).last().map(|(gift, _)| gift.source);
        self.cover(now).or_else(running).unwrap_or(Tier::Free)
    }
}

pub(crate) fn micros(span: TimeDelta) -> i64 {
    span.num_microseconds().expect("times lie within 10,000 years of each other")
}

#[cfg(test)]
mod tests {
    use super::*;

    const DAY: i64 = 86_400_000_000;

    fn day(number: i64) -> Time {
        Time::UNIX_EPOCH + TimeDelta::days(number)
    }

    #[test]
    fn revoking_removes_only_what_is_unused_of_that_gift() {
        let queue = [(3, 5), (2, 10), (1, 7)].map(|(number, days)| Queued {
            number,
            micros: days * DAY,
            source: Tier::Gift,
        });
        for (today, gift, removed_days) in
            [(3, 1, 4), (3, 2, 10), (7, 1, 0), (9, 2, 8), (9, 3, 5), (20, 3, 2), (30, 3, 0)]
        {
            let mut access = Access { free_micros: 22 * DAY, ..Access::default() };
            let removed = access.remove(gift, &mut queue.clone(), day(today));
            assert_eq!(removed, removed_days * DAY, "gift {gift} on day {today}");
        }
    }

    #[test]
    fn a_renewal_reported_two_days_late_has_used_two_days() {
        let mut access = Access { paid_until: Some(day(30)), ..Access::default() };
        access.add(10 * DAY, day(1));
        access.settle(day(32));
        access.paid_until = Some(day(60));
        assert_eq!(access.until(day(32)), Some(day(68)));
    }
}
