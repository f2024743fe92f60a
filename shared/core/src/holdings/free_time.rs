//! The rules of free time.
//!
//! A user's row holds how much was left at one instant, and which stretches of that came from coupons.
//! Which gift the time belongs to follows from the order given: the newest gifts are the last to be used.

use chrono::{DateTime, TimeDelta, Utc};
use postgres_from_row::FromRow;
use postgres_types::Json;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::time::{FOREVER, Time};

/// Where a user's access comes from. All but `free` have the same benefits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[derive(Serialize, Deserialize, ToSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Tier {
    Organization,
    Premium,
    Gift,
    Coupon,
    #[default]
    Free,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, ToSchema)]
#[schema(as = Standing)]
pub struct AccessStatus {
    pub tier: Tier,
    pub premium: bool,
    /// The end of all access, paid and free. Null when there is none, or it has no end.
    /// Never send it back as `paid_until`.
    pub access_until: Option<DateTime<Utc>>,
}

#[derive(Clone, Debug, Default, PartialEq, FromRow)]
pub(crate) struct Access {
    pub paid_until: Option<Time>,
    pub organization: bool,
    pub free_from: Time,
    /// The free time that was left at `free_from`.
    pub free_micros: i64,
    #[from_row(from = "Option<Json<Vec<(i64, i64)>>>")]
    pub coupon_spans: CouponSpans,
}

/// A gift's place in a user's queue.
#[derive(Clone, Copy, Debug)]
pub(crate) struct QueuedGift {
    pub number: i32,
    /// Its length, less whatever a revocation removed.
    pub micros: i64,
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
        self.cut(0, self.free_micros - self.free_left(now));
        self.free_from = now;
    }

    fn cut(&mut self, start: i64, length: i64) {
        self.coupon_spans.cut(start, length);
        self.free_micros -= length;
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

    /// `source` is the tier that the user will have while this time runs.
    pub fn add(&mut self, length_micros: i64, source: Tier, now: Time) {
        self.settle(now);
        if source == Tier::Coupon {
            self.coupon_spans.push(self.free_micros, self.free_micros + length_micros);
        }
        self.free_micros += length_micros;
    }

    /// Takes away what is unused of one gift, and returns how much that was.
    pub fn remove(&mut self, number: i32, newest_first: &mut [QueuedGift], now: Time) -> i64 {
        self.settle(now);
        let (mut start, mut removed) = (self.free_micros, 0);
        for gift in newest_first {
            let unused = gift.micros.min(start);
            start -= unused;
            if gift.number == number {
                gift.micros -= unused;
                removed = unused;
                break;
            }
        }
        self.cut(start, removed);
        removed
    }

    /// How much is left of each gift, by its number.
    pub fn unused(&self, newest_first: &[QueuedGift], now: Time) -> Vec<(i32, i64)> {
        let shares = newest_first.iter().scan(self.free_left(now), |left, gift| {
            let unused = gift.micros.min(*left);
            *left -= unused;
            Some((gift.number, unused))
        });
        shares.filter(|&(_, unused)| unused > 0).collect()
    }

    /// The tier, if the user is covered without any free time.
    pub fn cover(&self, now: Time) -> Option<Tier> {
        if self.organization {
            Some(Tier::Organization)
        } else {
            self.paid_until.is_some_and(|until| until > now).then_some(Tier::Premium)
        }
    }

    pub fn status(&self, now: Time) -> AccessStatus {
        let tier = self.cover(now).unwrap_or_else(|| match self.free_left(now) {
            0 => Tier::Free,
            left if self.coupon_spans.contains(self.free_micros - left) => Tier::Coupon,
            _ => Tier::Gift,
        });
        AccessStatus { tier, premium: tier != Tier::Free, access_until: self.until(now) }
    }
}

/// Stretches of free time, in order, each from and until so many microseconds after its start.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct CouponSpans(Vec<(i64, i64)>);

impl CouponSpans {
    fn contains(&self, offset: i64) -> bool {
        self.0.iter().any(|&(start, end)| (start..end).contains(&offset))
    }

    fn push(&mut self, start: i64, end: i64) {
        match self.0.last_mut() {
            Some((_, last_end)) if *last_end == start => *last_end = end,
            _ if start < end => self.0.push((start, end)),
            _ => {}
        }
    }

    /// Takes a stretch out of the free time, so that whatever follows moves up.
    fn cut(&mut self, from: i64, length: i64) {
        let moved = |offset: i64| offset - (offset - from).clamp(0, length);
        for (start, end) in std::mem::take(&mut self.0) {
            self.push(moved(start), moved(end));
        }
    }

    pub fn as_stored(&self) -> Option<Json<Vec<(i64, i64)>>> {
        (!self.0.is_empty()).then(|| Json(self.0.clone()))
    }
}

impl From<Option<Json<Vec<(i64, i64)>>>> for CouponSpans {
    fn from(stored: Option<Json<Vec<(i64, i64)>>>) -> Self {
        Self(stored.map(|spans| spans.0).unwrap_or_default())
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

    /// A gift of 7 days, then a coupon of 10, then a gift of 5.
    fn three_gifts() -> (Access, [QueuedGift; 3]) {
        let mut access = Access::default();
        for (days, source) in [(7, Tier::Gift), (10, Tier::Coupon), (5, Tier::Gift)] {
            access.add(days * DAY, source, day(0));
        }
        (
            access,
            [(3, 5), (2, 10), (1, 7)]
                .map(|(number, days)| QueuedGift { number, micros: days * DAY }),
        )
    }

    #[test]
    fn revoking_removes_only_what_is_unused_of_that_gift() {
        for (today, gift, removed_days, tier) in [
            (3, 1, 4, Tier::Coupon),
            (3, 2, 10, Tier::Gift),
            (7, 1, 0, Tier::Coupon),
            (9, 2, 8, Tier::Gift),
            (9, 3, 5, Tier::Coupon),
            (20, 3, 2, Tier::Free),
            (30, 3, 0, Tier::Free),
        ] {
            let (mut access, mut queue) = three_gifts();
            let removed = access.remove(gift, &mut queue, day(today));
            assert_eq!(
                (removed, access.status(day(today)).tier),
                (removed_days * DAY, tier),
                "gift {gift} on day {today}"
            );
        }
    }

    #[test]
    fn the_tier_is_that_of_the_gift_that_is_running() {
        let (access, _) = three_gifts();
        for (today, tier) in [
            (6, Tier::Gift),
            (7, Tier::Coupon),
            (16, Tier::Coupon),
            (17, Tier::Gift),
            (22, Tier::Free),
        ] {
            assert_eq!(access.status(day(today)).tier, tier, "day {today}");
        }
    }

    #[test]
    fn a_renewal_reported_two_days_late_has_used_two_days() {
        let mut access = Access { paid_until: Some(day(30)), ..Access::default() };
        access.add(10 * DAY, Tier::Gift, day(1));
        access.settle(day(32));
        access.paid_until = Some(day(60));
        assert_eq!(access.until(day(32)), Some(day(68)));
    }
}
