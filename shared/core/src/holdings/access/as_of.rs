//! Which of two reports from billing stands, whatever order they arrive in.

use std::cmp::Ordering;

use chrono::TimeDelta;

use crate::clock::Clock;
use crate::message;
use crate::message::Message;
use crate::time::{Moment, Time};
use crate::{Error, Result, limits};

/// How recent an update claims to be.
#[derive(Clone, Copy, Debug)]
pub(crate) enum AsOf {
    Stated(Time),
    /// A live call with no `as_of`. It overrides whatever is stored.
    Received,
    /// An imported row that states none is older than any live call.
    Unknown,
}

/// Refuses a time so far ahead that it would block the true updates until then.
pub fn check_as_of(stated: Time, now: Time) -> Result<Time, Message> {
    let is_possible = stated <= now + TimeDelta::hours(limits::AS_OF_AHEAD_HOURS);
    if is_possible {
        Ok(stated)
    } else {
        Err(message!("as_of_ahead", "must not be more than a day in the future"))
    }
}

impl AsOf {
    pub fn of_call(stated: Option<Moment>, clock: &Clock) -> Result<Self> {
        let as_of = stated.map(|time| Self::stated(time, clock)).unwrap_or(Ok(Self::Received));
        as_of.map_err(|problem| Error::invalid("as_of", problem))
    }

    pub fn of_row(position: usize, stated: Option<Moment>, clock: &Clock) -> Result<Self> {
        let as_of = stated.map(|time| Self::stated(time, clock)).unwrap_or(Ok(Self::Unknown));
        as_of.map_err(|problem| Error::invalid(format!("rows[{position}].as_of"), problem))
    }

    fn stated(time: Moment, clock: &Clock) -> Result<Self, Message> {
        check_as_of(time.start(clock.zone()), clock.now).map(Self::Stated)
    }

    /// Compares this update with a stored stamp, and moves the stamp forward. Only a stated time can
    /// tie: updates that state none apply in the order received.
    pub fn advance(self, stamp: &mut Option<Time>, now: Time) -> Ordering {
        let stored = stamp.map(|stored| check_as_of(stored, now).unwrap_or(Time::UNIX_EPOCH));
        let (own, order) = match self {
            Self::Stated(time) => (Some(time), Some(time).cmp(&stored)),
            Self::Received => (Some(now), Ordering::Greater),
            Self::Unknown if stored.is_none() => (None, Ordering::Greater),
            Self::Unknown => (None, Ordering::Less),
        };
        *stamp = own.max(stored);
        order
    }

    /// Updates one fact. Of two values with the same time, the greater stands.
    pub fn update<T: Ord>(self, fact: &mut T, stamp: &mut Option<Time>, new: T, now: Time) {
        if self.advance(stamp, now).then_with(|| new.cmp(fact)).is_gt() {
            *fact = new;
        }
    }
}
