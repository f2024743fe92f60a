//! When to look at a job. Scheduler fires up to a minute late, and a paused database takes half a
//! minute to wake, so a job is looked at early and its worker waits for the instant.

use chrono::{DurationRound, TimeDelta};

use crate::time::Time;

/// How far ahead a schedule must be to be sure of firing, and how early a job is woken.
const LEAD: TimeDelta = TimeDelta::minutes(2);
/// Watchdog visits are rounded up to a multiple of this, so duplicate hints ask for the same schedule instead of each
/// starting its own series of visits.
const WATCH_EVERY: TimeDelta = TimeDelta::minutes(3);
/// A job that has shown no progress for this long has lost its messages.
pub const STALLED_AFTER: TimeDelta = TimeDelta::seconds(90);

/// The schedule that will start a job, unless it is due too soon for one.
pub fn early_start(due: Time, now: Time) -> Option<Time> {
    Time::from_timestamp((due - LEAD).timestamp() / 60 * 60, 0).filter(|&start| start >= now + LEAD)
}

/// The first time at which a new schedule is sure to fire.
pub fn soonest_schedule(now: Time) -> Time {
    (now + LEAD).duration_round_up(TimeDelta::minutes(1)).unwrap_or(now + LEAD)
}

/// The watchdog's next visit.
pub fn next_watch(now: Time) -> Time {
    (now + LEAD).duration_round_up(WATCH_EVERY).unwrap_or(now + WATCH_EVERY)
}

#[cfg(test)]
mod tests {
    use super::*;

    const MINUTE: TimeDelta = TimeDelta::minutes(1);

    #[test]
    fn a_time_centuries_ahead_is_simply_far_off() {
        assert!(early_start("2926-01-01T00:00:00Z".parse().unwrap(), Time::UNIX_EPOCH).is_some());
    }

    #[test]
    fn schedules_are_whole_minutes_well_ahead_and_early_enough() {
        let base: Time = "2027-01-10T00:00:00Z".parse().unwrap();
        for (now, wait) in itertools::iproduct!((0..400).step_by(7), (0..900).step_by(11)) {
            let now = base + TimeDelta::seconds(now);
            let due = now + TimeDelta::seconds(wait);
            let watch = next_watch(now);
            assert!(watch.timestamp() % 60 == 0 && watch >= now + LEAD && watch < now + MINUTE * 5);
            match early_start(due, now) {
                Some(start) => assert!(start.timestamp() % 60 == 0 && start + LEAD <= due),
                None => assert!(due - now < MINUTE * 5),
            }
        }
    }
}
