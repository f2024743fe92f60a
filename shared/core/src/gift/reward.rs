//! What is given.

use chrono::TimeDelta;
use chrono_tz::Tz;
use postgres_types::Json;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Refusal;
use crate::access::{Access, micros};
use crate::limits;
use crate::time::{Time, add_days, add_months};
use crate::values::{Days, Months};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(untagged, try_from = "Fields")]
pub enum Reward {
    Days {
        #[schema(value_type = i64, minimum = 1, maximum = 3660)]
        days: Days,
    },
    Months {
        #[schema(value_type = i64, minimum = 1, maximum = 120)]
        months: Months,
    },
}

/// Read first, so that an error names the field and not just "no variant matched".
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Fields {
    days: Option<Days>,
    months: Option<Months>,
}

impl TryFrom<Fields> for Reward {
    type Error = &'static str;

    fn try_from(fields: Fields) -> Result<Self, Self::Error> {
        match (fields.days, fields.months) {
            (Some(days), None) => Ok(Self::Days { days }),
            (None, Some(months)) => Ok(Self::Months { months }),
            _ => Err("must have exactly one of days and months"),
        }
    }
}

impl From<Json<Self>> for Reward {
    fn from(stored: Json<Self>) -> Self {
        stored.0
    }
}

impl Reward {
    /// Queues this reward's free time, and returns its length: calendar units from where it starts.
    pub(crate) fn extend(self, access: &mut Access, now: Time, zone: Tz) -> Result<i64, Refusal> {
        let start = access.next_start(now);
        let end = match self {
            Self::Days { days } => add_days(start, days.get(), zone),
            Self::Months { months } => add_months(start, months.get(), zone),
        };
        let length = micros(end - start);
        if access.free_left(now) + length > micros(TimeDelta::days(limits::QUEUED_DAYS)) {
            return Err(Refusal::TooMuchFreeTime);
        }
        access.add(length, now);
        Ok(length)
    }
}
