//! Birthdays. Perks keeps the month and the day, and never the year.

use std::fmt;
use std::str::FromStr;

use chrono::{Datelike, NaiveDate};
use postgres_types::{FromSql, ToSql};
use serde_with::{DeserializeFromStr, SerializeDisplay};
use utoipa::ToSchema;

use crate::message;
use crate::message::Message;

const A_LEAP_YEAR: i32 = 2000;

/// A month and a day, such as `03-15`. A whole date is read too, and its year is dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ToSql, FromSql)]
#[derive(SerializeDisplay, DeserializeFromStr, ToSchema)]
#[postgres(transparent)]
#[schema(value_type = String, example = "03-15")]
pub struct Birthday(i16);

impl Birthday {
    /// Those that are celebrated on this day. In a common year, 29 February is celebrated on the 28th.
    pub(crate) fn on(day: NaiveDate) -> Vec<Self> {
        let own = Self::from(day);
        if own == Self(228) && !day.leap_year() { vec![own, Self(229)] } else { vec![own] }
    }

    pub(crate) fn in_month_of(day: NaiveDate) -> Vec<Self> {
        let days =
            (1..=31).filter_map(|number| NaiveDate::from_ymd_opt(A_LEAP_YEAR, day.month(), number));
        days.map(Self::from).collect()
    }
}

impl From<NaiveDate> for Birthday {
    fn from(day: NaiveDate) -> Self {
        Self((day.month() * 100 + day.day()) as i16)
    }
}

impl FromStr for Birthday {
    type Err = Message;

    fn from_str(text: &str) -> Result<Self, Message> {
        let date = match text.trim_start_matches("--") {
            month_and_day if month_and_day.len() == 5 => format!("{A_LEAP_YEAR}-{month_and_day}"),
            _ => text.to_owned(),
        };
        // Chrono would also read 15-03-19, as the year 15.
        let day = date.parse::<NaiveDate>().ok().filter(|_| date.len() == 10);
        day.map(Self::from).ok_or(message!(
            "not_a_birthday",
            "must be a month and a day, such as 03-15, or a date"
        ))
    }
}

impl fmt::Display for Birthday {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:02}-{:02}", self.0 / 100, self.0 % 100)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_is_read_with_or_without_a_year() {
        for (text, read) in [
            ("03-15", Some("03-15")),
            ("--02-29", Some("02-29")),
            ("1992-02-29", Some("02-29")),
            ("1993-02-29", None),
            ("15-03", None),
            ("15-03-19", None),
            ("3/15", None),
            ("", None),
        ] {
            assert_eq!(
                text.parse().ok().map(|day: Birthday| day.to_string()).as_deref(),
                read,
                "{text}"
            );
        }
    }

    #[test]
    fn a_leap_day_is_celebrated_once_in_every_year() {
        for (year, celebrated) in [(2027, "2027-02-28"), (2028, "2028-02-29")] {
            let days = NaiveDate::from_yo_opt(year, 1).unwrap().iter_days().take(365);
            let days = days.filter(|&day| Birthday::on(day).contains(&Birthday(229)));
            assert_eq!(Vec::from_iter(days.map(|day| day.to_string())), [celebrated]);
        }
    }
}
