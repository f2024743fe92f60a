//! Dates and times, and the zones that they are in.

use std::borrow::Cow;

use chrono::{DateTime, NaiveDate, NaiveDateTime, TimeZone};
use chrono_tz::Tz;
use perks_core::birthday::Birthday;
use perks_core::message;
use perks_core::message::Message;
use perks_core::time::Moment;
use regex::regex;

use super::Parsed;

pub const UNCLEAR_ZONE: Message = message!(
    "unclear_zone",
    "is in a zone that is not clear; name it, such as --time-zone America/Chicago"
);

const AMBIGUOUS_DATE: Message = message!(
    "ambiguous_date",
    "is ambiguous; name the date format, such as --date-format %d/%m/%Y"
);

/// Splits a heading such as `Created (UTC)` into the column's name and what it calls its zone.
pub fn split_heading(heading: &str) -> (&str, Option<&str>) {
    let parts = regex!(
        r"(?x)^(.+?) (?: \s*[(\[] ([A-Z]{1,3}T | [A-Z][a-z]+/[A-Za-z_/]+) [)\]]
            | [\s_(\[]+ ((?i:UTC|GMT|KST|JST)(?:\ ?[+-][0-9:]+)?) [)\]]? )$"
    )
    .captures(heading.trim());
    let part = |number| Some(parts.as_ref()?.get(number)?.as_str());
    (part(1).unwrap_or(heading), part(2).or(part(3)))
}

/// None for an abbreviation, such as CST, that stands for several zones or for half a year.
pub fn named_zone(name: &str) -> Option<Tz> {
    let offset = regex!(r"(?i)^(?:UTC|GMT) ?([+-][0-9]{1,2})(?::?00)?$").captures(name);
    match name.to_uppercase().as_str() {
        "UTC" | "GMT" => Some(Tz::UTC),
        "KST" => Some(Tz::Asia__Seoul),
        "JST" => Some(Tz::Asia__Tokyo),
        _ if name.contains('/') => name.parse().ok(),
        // These zones' names have their signs the other way round.
        _ => format!("Etc/GMT{:+}", -offset?[1].parse::<i32>().ok()?).parse().ok(),
    }
}

/// Anything that reads as a time. `format` is a strftime pattern, for dates that need one.
pub fn time(cell: &str, format: Option<&str>, zone: Option<Tz>) -> Parsed<Moment> {
    let moment = in_any_century(cell, format, zone)?;
    let problem = message!(
        "two_digit_year",
        "has a year of two digits; name the date format with %y, such as --date-format %d-%b-%y"
    );
    (!lacks_its_century(moment, cell)).ok_or(problem).map(|()| moment)
}

/// `%Y` reads the 25 of `15-Mar-25` as the year 25, which would pass for a placeholder such as `0001-01-01`.
fn lacks_its_century(moment: Moment, cell: &str) -> bool {
    moment.year() < 100 && !cell.contains(&format!("{:04}", moment.year()))
}

fn in_any_century(cell: &str, format: Option<&str>, zone: Option<Tz>) -> Parsed<Moment> {
    if let Some(moment) = format.and_then(|format| with_format(cell, format)) {
        return Ok(moment);
    }
    let iso = Moment::parse(cell);
    if iso.as_ref().is_ok_and(|&moment| lacks_its_century(moment, cell)) {
        return Err(AMBIGUOUS_DATE);
    }
    iso.or_else(|problem| {
        let worded = || {
            ["%d %B %Y", "%d-%b-%Y", "%B %d, %Y", "%B %d %Y"]
                .into_iter()
                .find_map(|f| with_format(cell, f))
        };
        if let Some(moment) = year_first(cell).or_else(worded) {
            Ok(moment)
        } else if cell.bytes().all(|byte| byte.is_ascii_digit()) {
            from_digits(cell).unwrap_or(Err(problem))
        } else if let Some(parts) = regex!(r"^(.*[0-9M]) ?([A-Z]{2,3}T)$").captures(cell) {
            with_abbreviation(time(&parts[1], format, None)?, &parts[2], zone)
        } else if regex!(r"^[0-9]{1,2}[-./] ?[0-9]{1,2}[-./] ?[0-9]{2,4}\b").is_match(cell) {
            Err(AMBIGUOUS_DATE)
        } else {
            Err(problem)
        }
    })
}

/// A date, or a month and a day. The day is the one that is written, whatever time and zone follow it.
pub fn birthday(cell: &str, format: Option<&str>) -> Parsed<Birthday> {
    let without_time = || regex!(r"[T ]+[0-9]{1,2}:[0-9]{2}.*").replace(cell, "");
    match month_and_day(cell, format)
        .map_or_else(|| in_any_century(&without_time(), format, None), |day| Ok(Moment::Day(day)))
    {
        Ok(Moment::Day(day)) => Ok(day.into()),
        Err(problem) if problem.key == "ambiguous_date" => Err(problem),
        _ => cell.parse(),
    }
}

/// In a leap year. A spreadsheet saves a date that was typed without its year as 15-Mar, or as 03월 15일.
fn month_and_day(cell: &str, format: Option<&str>) -> Option<NaiveDate> {
    let numbers: &[&str] = match format {
        Some(format) if format.find("%d") < format.find("%m") => {
            &["%d/%m", "%d-%m", "%d.%m", "%d.%m."]
        }
        Some(_) => &["%m/%d", "%m-%d"],
        None => &[],
    };
    let mut formats = numbers.iter().chain(&["%d-%B", "%d %B", "%B %d", "%m월 %d일"]);
    formats.find_map(|format| {
        NaiveDate::parse_from_str(&format!("2000 {cell}"), &format!("%Y {format}")).ok()
    })
}

/// A date and time with nothing between the parts, or a count since 1970.
fn from_digits(cell: &str) -> Option<Parsed<Moment>> {
    let packed = || NaiveDateTime::parse_from_str(&format!("{cell:0<14}"), "%Y%m%d%H%M%S").ok();
    let since_1970 = match cell.len() {
        12 | 14 => return packed().map(Moment::Local).map(Ok),
        10 if cell.starts_with("20") && packed().is_some() => {
            return Some(Err(message!(
                "hour_or_seconds",
                "could be an hour or seconds since 1970; for seconds use --date-format %s"
            )));
        }
        10 => DateTime::from_timestamp_secs,
        13 => DateTime::from_timestamp_millis,
        16 => DateTime::from_timestamp_micros,
        _ => return None,
    };
    since_1970(cell.parse().ok()?).map(Moment::Instant).map(Ok)
}

/// An abbreviation that is not clear by itself must be one that the file's zone used at that time.
fn with_abbreviation(moment: Moment, abbreviation: &str, zone: Option<Tz>) -> Parsed<Moment> {
    let in_zone = || {
        let Moment::Local(local) = moment else { return None };
        let times = named_zone(abbreviation).or(zone)?.from_local_datetime(&local);
        let mut times = times.earliest().into_iter().chain(times.latest());
        times.find(|time| time.offset().to_string() == abbreviation)
    };
    in_zone().map(|time| Moment::Instant(time.to_utc())).ok_or(UNCLEAR_ZONE)
}

/// A format for the date alone also reads a time after it.
fn with_format(cell: &str, format: &str) -> Option<Moment> {
    let exact = DateTime::parse_from_str(cell, format).map(|time| Moment::Instant(time.to_utc()));
    exact.or_else(|_| NaiveDateTime::parse_from_str(cell, format).map(Moment::Local)).ok().or_else(
        || {
            let (day, rest) = NaiveDate::parse_and_remainder(cell, format).ok()?;
            year_first(&format!("{day}{rest}"))
        },
    )
}

fn year_first(cell: &str) -> Option<Moment> {
    let parts = regex!(
        r"(?xi)^(?<year>[0-9]{4})
          (?: [-./년]\s? (?<month>[0-9]{1,2}) [-./월]\s? (?<day>[0-9]{1,2}) [.일]? | (?<mm>[0-9]{2})(?<dd>[0-9]{2}) )
          (?: [T,\s]+ (?<korean>오전|오후)? \s? (?<hour>[0-9]{1,2}) : (?<minute>[0-9]{2}) (?<second>:[0-9]{2}(?:\.[0-9]+)?)?
              \s? (?<half>AM|PM)? \s? (?: (?<utc>Z|UTC|GMT) | (?<hours>[+-][0-9]{2}) :? (?<minutes>[0-9]{2})? )? )?$"
    )
    .captures(cell)?;
    let part = |name| parts.name(name).map(|found| found.as_str());
    let (month, day) = (part("month").or(part("mm"))?, part("day").or(part("dd"))?);
    let date = format!("{}-{month:0>2}-{day:0>2}", part("year")?);
    let Some(hour) = part("hour") else { return Moment::parse(&date).ok() };

    let hour: u8 = hour.parse().ok()?;
    let hour = match part("korean").or(part("half")).map(str::to_uppercase).as_deref() {
        Some(_) if hour > 12 => return None,
        Some("AM" | "오전") => hour % 12,
        Some(_) => hour % 12 + 12,
        None => hour,
    };
    let offset = match part("hours") {
        Some(hours) => Cow::from(format!("{hours}:{}", part("minutes").unwrap_or("00"))),
        None => part("utc").map_or_default(|_| "Z").into(),
    };
    let (minute, second) = (part("minute")?, part("second").unwrap_or(":00"));
    Moment::parse(&format!("{date}T{hour:02}:{minute}{second}{offset}")).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_read_as_meant() {
        for (cell, meant) in [
            ("2025.10.06", "2025-10-06"),
            ("20251006", "2025-10-06"),
            ("2025. 10. 6.", "2025-10-06"),
            ("2025년 10월 6일", "2025-10-06"),
            ("6 Oct 2025", "2025-10-06"),
            ("October 6, 2025", "2025-10-06"),
            ("2025/10/06 02:00", "2025-10-06T02:00:00"),
            ("2025-10-06 오후 2:00:05", "2025-10-06T14:00:05"),
            ("2025-10-06 12:30 AM", "2025-10-06T00:30:00"),
            ("2025-10-06 02:00:00+09", "2025-10-05T17:00:00Z"),
            ("2027-03-01 09:30:00 KST", "2027-03-01T00:30:00Z"),
            ("20270301093000", "2027-03-01T09:30:00"),
            ("1767225600", "2026-01-01T00:00:00Z"),
            ("1767225600000", "2026-01-01T00:00:00Z"),
            ("2025-10-06 02:00:00 UTC", "2025-10-06T02:00:00Z"),
        ] {
            assert_eq!(time(cell, None, None).unwrap().to_string(), meant, "{cell}");
        }
    }

    #[test]
    fn a_date_that_could_be_two_days_needs_its_format_named() {
        assert!(time("03/04/2025", None, None).unwrap_err().to_string().contains("--date-format"));
        let named = |cell| time(cell, Some("%d/%m/%Y"), None).unwrap().to_string();
        assert_eq!(named("03/04/2025"), "2025-04-03");
        assert_eq!(named("03/04/2025 2:00 PM"), "2025-04-03T14:00:00");
    }

    #[test]
    fn a_year_of_two_digits_is_never_taken_for_one_in_the_first_century() {
        for cell in ["15-Mar-25", "25-03-04", "25-03-04 10:00", "March 4, 25"] {
            assert!(
                time(cell, None, None).unwrap_err().to_string().contains("--date-format"),
                "{cell}"
            );
        }
        assert!(time("04/03/25", Some("%d/%m/%Y"), None).is_err());
        assert_eq!(time("15-Mar-25", Some("%d-%b-%y"), None).unwrap().to_string(), "2025-03-15");
        assert_eq!(time("0001-01-01", None, None).unwrap().year(), 1);
        assert_eq!(birthday("15-Mar-90", None).unwrap().to_string(), "03-15");
        assert!(birthday("03-04-25", None).is_err());
    }

    #[test]
    fn an_unclear_abbreviation_needs_its_zone_named() {
        let read = |zone| time("2026-11-01 01:30 CST", None, zone).map(|time| time.to_string());
        assert!(read(None).unwrap_err().to_string().contains("--time-zone"));
        assert!(read(Some(Tz::Asia__Seoul)).is_err());
        assert_eq!(read(Some(Tz::America__Chicago)).unwrap(), "2026-11-01T07:30:00Z");
    }

    #[test]
    fn a_heading_can_name_its_zone() {
        for (heading, name, zone) in [
            ("Created (UTC)", "Created", Some(Tz::UTC)),
            ("paid_at_utc", "paid_at", Some(Tz::UTC)),
            ("결제일시(KST)", "결제일시", Some(Tz::Asia__Seoul)),
            ("Paid [Europe/Paris]", "Paid", Some(Tz::Europe__Paris)),
            ("Paid (GMT+09:00)", "Paid", Some(Tz::Etc__GMTMinus9)),
            ("Paid (PST)", "Paid", None),
            ("Total (USD)", "Total (USD)", None),
        ] {
            let (rest, named) = split_heading(heading);
            assert_eq!((rest, named.and_then(named_zone)), (name, zone), "{heading}");
        }
    }
}
