//! Times as people write them, and calendar arithmetic in the business time zone.

use std::fmt;
use std::str::FromStr;

use chrono::{
    DateTime, Datelike, NaiveDate, NaiveDateTime, NaiveTime, Offset, SecondsFormat, SubsecRound,
    TimeDelta, TimeZone, Utc,
};
use chrono_tz::Tz;
use serde::{Deserialize, Serialize};
use serde_with::{DeserializeFromStr, SerializeDisplay};
use utoipa::IntoParams;
use utoipa::openapi::{ObjectBuilder, RefOr, Schema, Type};

use crate::message;
use crate::message::Message;

pub type Time = DateTime<Utc>;

/// Free time is kept in microseconds, and shown in seconds.
pub(crate) const MICROS_PER_SECOND: i64 = 1_000_000;

/// Later than any real time: 9999-12-31. A `paid_until` of `"forever"` is stored as this.
pub(crate) const FOREVER: Time = Time::from_timestamp(253_402_214_400, 0).unwrap();

/// A time that may still need the business time zone.
#[derive(Clone, Copy, Debug, PartialEq, SerializeDisplay, DeserializeFromStr)]
pub enum Moment {
    Instant(Time),
    Local(NaiveDateTime),
    Day(NaiveDate),
}

impl Moment {
    /// A bare date means the start of that day.
    pub fn start(self, zone: Tz) -> Time {
        match self {
            Self::Instant(time) => time,
            Self::Local(local) => in_zone(local, zone),
            Self::Day(day) => in_zone(day.and_time(NaiveTime::MIN), zone),
        }
    }

    /// As the end of a half-open interval: a bare date includes that day.
    pub fn end(self, zone: Tz) -> Time {
        match self {
            Self::Day(day) => Self::Day(day + chrono::Days::new(1)).start(zone),
            exact => exact.start(zone),
        }
    }

    pub fn year(self) -> i32 {
        match self {
            Self::Instant(time) => time.year(),
            Self::Local(local) => local.year(),
            Self::Day(day) => day.year(),
        }
    }

    /// Refuses a year outside those that can be calculated with.
    pub fn checked(self) -> Result<Self, Message> {
        // An instant may lie a day outside, since a date at either edge is stored as one.
        let years = if matches!(self, Self::Instant(_)) { 1899..9001 } else { 1900..9000 };
        let in_range = years.contains(&self.year());
        if in_range {
            Ok(self)
        } else {
            Err(message!("year_out_of_range", "must be in a year from 1900 to 8999"))
        }
    }

    /// Reads any year. [`FromStr`] also checks it.
    pub fn parse(text: &str) -> Result<Self, Message> {
        // PostgreSQL keeps microseconds; rounding here makes what is stored equal what was decided.
        let instant = || DateTime::parse_from_rfc3339(text).ok().map(|time| time.to_utc());
        let day = || text.parse().ok();
        let local = || {
            let read = |format| NaiveDateTime::parse_from_str(text, format).ok();
            ["%F %T%.f", "%FT%T%.f", "%F %R", "%FT%R"].into_iter().find_map(read)
        };
        instant()
            .map(|time| Self::Instant(time.trunc_subsecs(6)))
            .or_else(|| day().map(Self::Day))
            .or_else(|| local().map(|local| Self::Local(local.trunc_subsecs(6))))
            .ok_or(message!(
                "not_a_time",
                "must be a date or time such as 2027-03-31, 2027-03-31T02:00 or RFC 3339"
            ))
    }
}

impl FromStr for Moment {
    type Err = Message;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::parse(text)?.checked()
    }
}

impl fmt::Display for Moment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Instant(time) => f.write_str(&time.to_rfc3339_opts(SecondsFormat::AutoSi, true)),
            Self::Local(local) => write!(f, "{local:?}"),
            Self::Day(day) => write!(f, "{day}"),
        }
    }
}

impl utoipa::ToSchema for Moment {}

impl utoipa::PartialSchema for Moment {
    fn schema() -> RefOr<Schema> {
        ObjectBuilder::new()
            .schema_type(Type::String)
            .description(Some(
                "RFC 3339, or without an offset in the business time zone. A bare date is the \
                 start of that day, except as an end, where the day is included.",
            ))
            .examples(["2030-03-31T02:00:00+09:00", "2030-03-31T02:00", "2030-03-31"])
            .into()
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Period {
    #[param(value_type = Option<String>)]
    pub from: Option<Moment>,
    /// A bare date includes that day.
    #[param(value_type = Option<String>)]
    pub through: Option<Moment>,
}

pub fn zone(name: &str) -> Result<Tz, Message> {
    name.parse()
        .map_err(|_| message!("not_a_zone", "must be an IANA time zone, such as Asia/Seoul"))
}

/// A wall-clock time that happens twice is its first occurrence; one that is skipped moves past the gap.
fn in_zone(local: NaiveDateTime, zone: Tz) -> Time {
    zone.from_local_datetime(&local).earliest().map_or_else(
        || {
            let before_gap = zone.offset_from_utc_datetime(&(local - TimeDelta::days(1))).fix();
            (local - before_gap).and_utc()
        },
        |time| time.to_utc(),
    )
}

/// The same wall-clock time, `days` later.
pub fn add_days(start: Time, days: i64, zone: Tz) -> Time {
    in_zone(start.with_timezone(&zone).naive_local() + TimeDelta::days(days), zone)
}

/// The same wall-clock time, `months` later, or on that month's last day.
pub fn add_months(start: Time, months: i64, zone: Tz) -> Time {
    in_zone(start.with_timezone(&zone).naive_local() + chrono::Months::new(months as u32), zone)
}

#[cfg(test)]
mod tests {
    use chrono_tz::America::{Los_Angeles, Santiago};
    use chrono_tz::Asia::Seoul;

    use super::*;

    #[test]
    fn written_times_resolve_in_the_business_zone() {
        for (text, zone, start, end) in [
            ("2027-03-31", Seoul, "2027-03-30T15:00:00Z", "2027-03-31T15:00:00Z"),
            ("2027-03-31 02:00", Seoul, "2027-03-30T17:00:00Z", "2027-03-30T17:00:00Z"),
            ("2027-03-31T02:00:00+01:00", Seoul, "2027-03-31T01:00:00Z", "2027-03-31T01:00:00Z"),
            // Skipped, repeated, and a day that has no midnight.
            ("2027-03-14T02:30", Los_Angeles, "2027-03-14T10:30:00Z", "2027-03-14T10:30:00Z"),
            ("2027-11-07T01:30", Los_Angeles, "2027-11-07T08:30:00Z", "2027-11-07T08:30:00Z"),
            ("2024-09-08", Santiago, "2024-09-08T04:00:00Z", "2024-09-09T03:00:00Z"),
        ] {
            let moment: Moment = text.parse().unwrap();
            assert_eq!(moment.start(zone), start.parse::<Time>().unwrap(), "{text}");
            assert_eq!(moment.end(zone), end.parse::<Time>().unwrap(), "{text}");
        }
    }

    #[test]
    fn unclear_times_are_refused() {
        for text in ["", "03/04/2025", "25-03-04", "2027-02-30", "9999-01-01", "tomorrow"] {
            assert!(text.parse::<Moment>().is_err(), "{text}");
        }
    }
}
