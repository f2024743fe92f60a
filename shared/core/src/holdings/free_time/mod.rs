//! The rules of free time.
//!
//! A user's row holds how much was left at one instant, and which stretches of that came from coupons.
//! Which gift the time belongs to follows from the order given: the newest gifts are the last to be used.
//!
//! Free time runs when nothing else covers the user, and during a deferral whatever covers them.

mod renewal;
mod spans;
#[cfg(test)]
mod tests;

use chrono::{DateTime, TimeDelta, Utc};
use postgres_from_row::FromRow;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::renewal::{Biller, Connector, Wait};
pub(crate) use self::renewal::{Charge, LAST_CALL, LEAD, Renewal};
use self::spans::Spans;
use crate::clock::Clock;
use crate::time::{FOREVER, MICROS_PER_SECOND, Time};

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
    /// The end of all access, paid and free, or of the renewal grace while that runs. Null when there is
    /// no access, or it has no end.
    /// Never send it back as `paid_until`.
    pub access_until: Option<DateTime<Utc>>,
    /// Null unless a subscription renews.
    pub next_charge_at: Option<DateTime<Utc>>,
}

/// How many runs of free time are remembered. A late report reaches back over one or two.
const RUNS_KEPT: usize = 8;

#[derive(Clone, Debug, Default, PartialEq, FromRow)]
pub(crate) struct Access {
    pub paid_until: Option<Time>,
    /// The latest `paid_until` of the user's subscriptions.
    pub subscribed_until: Option<Time>,
    pub organization: bool,
    pub free_from: Time,
    /// The free time that was left at `free_from`.
    pub free_micros: i64,
    /// Stretches of that free time, counted from its start.
    pub coupon_spans: Spans,
    /// The times of pending and confirmed deferrals. They take the front of the free time.
    pub deferred: Spans,
    /// The intervals before `free_from` in which free time ran. They are kept so that the time can be given back if
    /// billing later reports that they were paid for.
    pub free_ran: Spans,
    /// When free time last ran before `free_from`.
    pub free_ended_at: Option<Time>,
    #[from_row(flatten)]
    pub renewal: Renewal,
}

/// A gift's place in a user's queue.
#[derive(Clone, Copy, Debug)]
pub(crate) struct QueuedGift {
    pub number: i32,
    /// Its length, less whatever a revocation removed.
    pub micros: i64,
}

/// What a revocation did with the unused part of a gift.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Removal {
    pub removed_micros: i64,
    /// This part stays, because a charge has been moved for it.
    pub deferred_micros: i64,
}

/// What is left of a gift, and when that runs. Under cover that has no end, it has no dates.
#[derive(Clone, Copy, Debug, Default)]
pub struct TimeLeft {
    pub seconds: i64,
    pub starts_at: Option<Time>,
    pub ends_at: Option<Time>,
}

impl Access {
    pub fn paid_end(&self) -> Option<Time> {
        self.paid_until.max(self.subscribed_until)
    }

    fn is_open_ended(&self) -> bool {
        self.organization || self.paid_end() == Some(FOREVER)
    }

    fn uncovered_from(&self, time: Time) -> Time {
        self.paid_end().map_or(time, |paid_end| paid_end.max(time))
    }

    /// When the free time that was left at `free_from` runs, if nothing changes.
    fn runs(&self) -> impl Iterator<Item = (i64, i64)> {
        let uncovered = if self.is_open_ended() {
            i64::MAX
        } else {
            stamp(self.uncovered_from(self.free_from))
        };
        let chances =
            self.deferred.within(stamp(self.free_from), uncovered).chain([(uncovered, i64::MAX)]);
        spans::first(chances, self.free_micros)
    }

    fn runs_before(&self, now: Time) -> impl Iterator<Item = (i64, i64)> {
        spans::clipped(self.runs(), i64::MIN, stamp(now))
    }

    pub fn free_left(&self, now: Time) -> i64 {
        self.free_micros - spans::length(self.runs_before(now))
    }

    /// Free time for which no charge has been moved.
    pub fn undeferred(&self, now: Time) -> i64 {
        (self.free_left(now) - spans::length(self.deferred.within(stamp(now), i64::MAX))).max(0)
    }

    /// Deducts the free time used up to `now`, and moves `free_from` there. Call it before changing paid time or the
    /// organization flag, so that the change does not apply to the past.
    pub fn settle(&mut self, now: Time) {
        for (start, end) in Vec::from_iter(self.runs_before(now)) {
            self.cut(0, end - start);
            self.free_ran.add(start, end);
            self.free_ended_at = Some(instant(end));
        }
        for (start, end) in self.deferred.within(i64::MIN, stamp(now)) {
            self.free_ran.remove(start, end);
        }
        self.free_ran.keep_last_spans(RUNS_KEPT);
        self.deferred =
            spans::first(self.deferred.within(stamp(now), i64::MAX), self.free_micros).collect();
        self.free_from = now;
    }

    fn cut(&mut self, start: i64, length: i64) {
        self.coupon_spans.cut(start, length);
        self.free_micros -= length;
    }

    /// The end of all access, which may have passed. It means nothing under open-ended cover.
    fn end(&self) -> Option<Time> {
        let last_run = self.runs().last().map(|(_, end)| instant(end));
        self.paid_end().max(last_run.or(self.free_ended_at))
    }

    /// Where a gift given now would start. Open-ended cover has no end to queue behind, so its
    /// gifts are measured as if it ended now.
    pub fn next_start(&self, now: Time) -> Time {
        if self.is_open_ended() {
            now + TimeDelta::microseconds(self.free_left(now))
        } else {
            self.end().map_or(now, |end| end.max(now))
        }
    }

    /// The end of all access: none if there is no access, or no end.
    pub fn until(&self, now: Time) -> Option<Time> {
        self.end().filter(|&end| end > now && !self.is_open_ended())
    }

    /// `source` is the tier that the user will have while this time runs.
    pub fn add(&mut self, length_micros: i64, source: Tier, now: Time) {
        self.settle(now);
        if source == Tier::Coupon {
            self.coupon_spans.add(self.free_micros, self.free_micros + length_micros);
        }
        self.free_micros += length_micros;
    }

    /// Takes away what is unused of one gift, and not deferred.
    pub fn remove(&mut self, number: i32, newest_first: &mut [QueuedGift], now: Time) -> Removal {
        self.settle(now);
        let Some(position) = newest_first.iter().position(|gift| gift.number == number) else {
            return Removal::default();
        };
        // Offsets into the free time that is left. What has been used lies below zero.
        let end =
            self.free_micros - newest_first[..position].iter().map(|gift| gift.micros).sum::<i64>();
        let start = end - newest_first[position].micros;
        if start < 0 {
            // A late report must not bring back what ran of a revoked gift.
            self.free_ran.keep_last_micros((-end).max(0));
        }
        let (start, end) = (start.max(0), end.max(0));
        let first_removed = (self.free_micros - self.undeferred(now)).clamp(start, end);
        newest_first[position].micros -= end - first_removed;
        self.cut(first_removed, end - first_removed);
        Removal { removed_micros: end - first_removed, deferred_micros: first_removed - start }
    }

    /// Puts back the free time that ran in an interval which turns out to have been paid for, and
    /// returns how much that was. The access must be settled, and its coupon spans are then out of date.
    pub fn give_back(&mut self, from: Time, to: Time) -> i64 {
        let ran = spans::length(self.free_ran.within(stamp(from), stamp(to)));
        self.free_ran.remove(stamp(from), stamp(to));
        self.free_micros += ran;
        ran
    }

    /// From now on this interval uses free time, whatever covers the user.
    pub fn defer(&mut self, from: Time, to: Time, now: Time) {
        self.settle(now);
        self.free_ran.remove(stamp(from), stamp(to));
        self.deferred.add(stamp(from), stamp(to));
        self.settle(now);
    }

    /// Undoes [`Self::defer`] from `from` on. The part that has passed counts as ordinary free time.
    pub fn stop_deferring(&mut self, from: Time, to: Time, now: Time) {
        self.settle(now);
        self.deferred.remove(stamp(from), stamp(to));
        self.free_ran.add(stamp(from), stamp(to.min(now)));
    }

    /// Ends all free time, and returns the access as it was.
    pub fn give_up(&mut self, now: Time) -> Self {
        self.settle(now);
        let had = self.clone();
        (self.free_micros, self.coupon_spans, self.deferred, self.free_ran) = Default::default();
        had
    }

    /// For a merge: copies the deferred intervals of `other`, whose free time must already have been added to this
    /// access.
    pub fn keep_deferring(&mut self, other: &Self, now: Time) {
        for (start, end) in other.deferred.within(i64::MIN, i64::MAX) {
            self.defer(instant(start), instant(end), now);
        }
    }

    /// What is left of each gift that has anything left, by its number.
    pub fn unused(&self, newest_first: &[QueuedGift], now: Time) -> Vec<(i32, TimeLeft)> {
        let used = self.free_micros - self.free_left(now);
        // When so much of the free time has been used up.
        let reached = |offset: i64| {
            let run = spans::first(self.runs(), offset).last();
            run.map(|(_, end)| instant(end)).filter(|_| spans::length(self.runs()) >= offset)
        };
        let mut end = self.free_micros;
        let left_of = |gift: &QueuedGift| {
            let (start, last) = (end - gift.micros, end);
            end = start;
            let next = start.max(used);
            (last > next).then(|| {
                let resumes_at = reached(next + 1).map(|time| time - TimeDelta::microseconds(1));
                let has_run = TimeDelta::microseconds(next - start);
                let starts_at =
                    resumes_at.map(|time| if time > now { time } else { time - has_run });
                (
                    gift.number,
                    TimeLeft {
                        seconds: (last - next) / MICROS_PER_SECOND,
                        starts_at,
                        ends_at: reached(last),
                    },
                )
            })
        };
        newest_first.iter().filter_map(left_of).collect()
    }

    /// In an organization, with paid time ahead, or with a subscription that renews.
    pub fn is_paying(&self, now: Time) -> bool {
        let covered = (stamp(now), stamp(self.uncovered_from(now)));
        let deferred = spans::length(self.deferred.within(covered.0, covered.1));
        self.organization || self.renewal.charge_at.is_some() || covered.1 - covered.0 > deferred
    }

    pub fn status(&self, clock: &Clock) -> AccessStatus {
        let (now, left) = (clock.now, self.free_left(clock.now));
        let is_paid = self.paid_end() > Some(now);
        let grace = TimeDelta::hours(clock.settings.renewal_grace_hours);
        let grace_end = self.renewal.charge_at.and(self.end()).filter(|_| !self.is_open_ended());
        let grace_end = grace_end.map(|end| end + grace).filter(|&end| end > now);
        let tier = if self.organization {
            Tier::Organization
        } else if left > 0 && (!is_paid || self.deferred.contains(stamp(now))) {
            if self.coupon_spans.contains(self.free_micros - left) {
                Tier::Coupon
            } else {
                Tier::Gift
            }
        } else if is_paid || grace_end.is_some() {
            Tier::Premium
        } else {
            Tier::Free
        };
        AccessStatus {
            tier,
            premium: tier != Tier::Free,
            access_until: self.until(now).or(grace_end),
            next_charge_at: self.next_charge_at(now),
        }
    }
}

pub(crate) fn micros(span: TimeDelta) -> i64 {
    span.num_microseconds().expect("times lie within 10,000 years of each other")
}

fn stamp(time: Time) -> i64 {
    time.timestamp_micros()
}

fn instant(stamp: i64) -> Time {
    Time::from_timestamp_micros(stamp).expect("free time ends within a century of its start")
}
