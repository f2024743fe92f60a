//! What is given.

use std::fmt;

use chrono::TimeDelta;
use postgres_types::Json;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Refusal;
use crate::clock::Clock;
use crate::daily_limits::Worth;
use crate::free_time::{Access, Tier, micros};
use crate::ids::BatchId;
use crate::limits;
use crate::message;
use crate::message::Message;
use crate::points::old_ledger;
use crate::settings::Settings;
use crate::time::{Time, add_days, add_months};
use crate::values::{Amount, Days, Months};
use crate::words::{Unit, counted};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(untagged, try_from = "Fields")]
pub enum Reward {
    Days {
        days: Days,
    },
    Months {
        months: Months,
    },
    Points {
        points: Amount,
        /// Without it, the `default_expiry_days` setting applies.
        #[serde(skip_serializing_if = "Option::is_none")]
        expires_in_days: Option<Days>,
    },
    /// For a campaign alone: each recipient gets a new code of this batch, which only they can redeem.
    Code {
        code_from_batch: BatchId,
    },
}

/// Read first, so that an error names the field and not just "no variant matched".
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Fields {
    days: Option<Days>,
    months: Option<Months>,
    points: Option<Amount>,
    expires_in_days: Option<Days>,
    code_from_batch: Option<BatchId>,
}

impl TryFrom<Fields> for Reward {
    type Error = &'static str;

    fn try_from(fields: Fields) -> Result<Self, Self::Error> {
        let Fields { days, months, points, expires_in_days, code_from_batch } = fields;
        match (days, months, points, expires_in_days, code_from_batch) {
            (Some(days), None, None, None, None) => Ok(Self::Days { days }),
            (None, Some(months), None, None, None) => Ok(Self::Months { months }),
            (None, None, Some(points), expires_in_days, None) => {
                Ok(Self::Points { points, expires_in_days })
            }
            (None, None, None, None, Some(code_from_batch)) => Ok(Self::Code { code_from_batch }),
            _ => Err(
                "must have exactly one of days, months, points and code_from_batch; only points can expire",
            ),
        }
    }
}

impl From<Json<Self>> for Reward {
    fn from(stored: Json<Self>) -> Self {
        stored.0
    }
}

impl From<Reward> for Message {
    fn from(reward: Reward) -> Self {
        if reward.batch().is_some() {
            return message!("a_coupon_code", "a coupon code");
        }
        let size = reward.times(1);
        let Reward::Points { expires_in_days: Some(days), .. } = reward else { return size };
        let lifetime = counted(days.get(), Unit::Day);
        message!("points_for", "{size} for {lifetime}", size, lifetime)
    }
}

impl fmt::Display for Reward {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Message::from(*self).fmt(f)
    }
}

impl Reward {
    /// So many of it, in words: "90 days".
    pub fn times(self, count: i64) -> Message {
        counted(self.size().saturating_mul(count), self.unit())
    }

    pub fn unit(self) -> Unit {
        match self {
            Self::Days { .. } => Unit::Day,
            Self::Months { .. } => Unit::Month,
            Self::Points { .. } => Unit::Point,
            Self::Code { .. } => Unit::Code,
        }
    }

    pub fn is_points(self) -> bool {
        matches!(self, Self::Points { .. })
    }

    /// A code's worth is that of its batch's reward.
    pub fn worth(self) -> Worth {
        match self {
            Self::Days { days } => Worth { days: days.get(), points: 0 },
            Self::Months { months } => Worth { days: 30 * months.get(), points: 0 },
            Self::Points { points, .. } => Worth::of_points(points.get()),
            Self::Code { .. } => Worth::default(),
        }
    }

    /// Whether it is points that, given now, would last for ever.
    pub fn never_expires(self, settings: &Settings) -> bool {
        matches!(self, Self::Points { expires_in_days: None, .. })
            && settings.default_expiry_days.is_none()
    }

    pub fn is_time(self) -> bool {
        matches!(self, Self::Days { .. } | Self::Months { .. })
    }

    /// The batch that it is a code of.
    pub fn batch(self) -> Option<BatchId> {
        if let Self::Code { code_from_batch } = self { Some(code_from_batch) } else { None }
    }

    pub(crate) fn check_is_no_code(self) -> crate::Result<()> {
        let problem = message!("code_needs_campaign", "can be a code only in a campaign");
        if self.batch().is_some() { Err(crate::Error::invalid("reward", problem)) } else { Ok(()) }
    }

    /// How many of its unit it is.
    pub fn size(self) -> i64 {
        match self {
            Self::Days { days } => days.get(),
            Self::Months { months } => months.get(),
            Self::Points { points, .. } => points.get(),
            Self::Code { .. } => 1,
        }
    }

    /// The points that it comes to now, if it is points, and their expiry.
    pub(crate) fn points(self, clock: &Clock) -> crate::Result<Option<(i64, Option<Time>)>> {
        let Self::Points { points, expires_in_days } = self else { return Ok(None) };
        let stated = expires_in_days.map(|days| add_days(clock.now, days.get(), clock.zone()));
        Ok(Some((points.get(), old_ledger::expiry(clock, clock.now, stated)?)))
    }

    /// Queues this reward's free time, and returns its length: calendar units from where it starts.
    pub(crate) fn extend(
        self,
        access: &mut Access,
        source: Tier,
        clock: &Clock,
    ) -> Result<i64, Refusal> {
        let (now, zone) = (clock.now, clock.zone());
        let start = access.next_start(now);
        let end = match self {
            Self::Days { days } => add_days(start, days.get(), zone),
            Self::Months { months } => add_months(start, months.get(), zone),
            Self::Points { .. } | Self::Code { .. } => return Ok(0),
        };
        let length = micros(end - start);
        if access.free_left(now) + length > micros(TimeDelta::days(limits::QUEUED_DAYS)) {
            return Err(Refusal::TooMuchFreeTime);
        }
        access.add(length, source, now);
        Ok(length)
    }
}
