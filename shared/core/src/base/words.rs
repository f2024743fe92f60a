//! Numbers and times as a person reads them, for the CLI and the console alike.

use chrono::{NaiveTime, TimeDelta, Timelike};
use chrono_tz::Tz;
use itertools::Itertools;

use crate::message::Message;
use crate::time::{Moment, Time};
use crate::values::Currency;

/// 12,345.
pub fn number(value: i64) -> String {
    let digits = value.unsigned_abs().to_string();
    let grouped = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).join(",");
    if value < 0 { format!("-{grouped}") } else { grouped }
}

/// An amount in minor units, as people write it: 4800 in USD is "48.00 USD".
pub fn money(minor_units: i64, currency: Option<&Currency>) -> String {
    let Some(currency) = currency else { return number(minor_units) };
    match currency.decimals().unwrap_or(0) {
        0 => format!("{} {currency}", number(minor_units)),
        decimals => {
            let (unit, width) = (10_i64.pow(decimals), decimals as usize);
            let (sign, size) =
                (if minor_units < 0 { "-" } else { "" }, minor_units.saturating_abs());
            format!("{sign}{}.{:0width$} {currency}", number(size / unit), size % unit)
        }
    }
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    serde::Serialize,
    serde::Deserialize,
    strum::Display,
    strum::VariantArray
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Unit {
    Hour,
    Day,
    Month,
    Point,
    User,
    Row,
    Code,
    Benefit,
}

/// With at most this many decimals, and none that are zero: 1,234.5.
pub fn decimal(value: f64, decimals: usize) -> String {
    let text = format!("{:.decimals$}", value.abs());
    let (whole, fraction) = text.split_once('.').unwrap_or((&text, ""));
    let (whole, fraction) =
        (number(whole.parse().unwrap_or(i64::MAX)), fraction.trim_end_matches('0'));
    let sign = if value < 0.0 && (whole != "0" || !fraction.is_empty()) { "-" } else { "" };
    format!("{sign}{whole}{}{fraction}", if fraction.is_empty() { "" } else { "." })
}

/// An average of minor units, as people write it: 1234.5 in USD is "12.35 USD".
pub fn average_money(minor_units: f64, currency: Option<&Currency>) -> String {
    let Some(currency) = currency else { return decimal(minor_units, 1) };
    money(minor_units.round() as i64, Some(currency))
}

/// "1 day", "30 days".
pub fn counted(value: i64, unit: Unit) -> Message {
    with_unit(number(value), unit)
}

/// "1.5 days".
pub fn measured(value: f64, unit: Unit) -> Message {
    with_unit(decimal(value, 1), unit)
}

fn with_unit(count: String, unit: Unit) -> Message {
    let english = format!("{count} {unit}{}", if count == "1" { "" } else { "s" });
    Message::new(format!("count_{unit}"), english).with("count", count)
}

/// To the minute, in the business time zone; empty for none.
pub fn time(time: impl Into<Option<Time>>, zone: Tz) -> String {
    time.into().map_or_default(|time| time.with_timezone(&zone).format("%F %R").to_string())
}

/// The same, followed by the zone's name.
pub fn zoned(instant: impl Into<Option<Time>>, zone: Tz) -> String {
    instant.into().map_or_default(|instant| format!("{} {zone}", time(instant, zone)))
}

/// An instant as it would have been typed: a bare date if it is midnight. As an end, that date is
/// the last day included.
pub fn as_typed(time: Time, zone: Tz, is_end: bool) -> Moment {
    let local = time.with_timezone(&zone).naive_local();
    match local.time() {
        NaiveTime::MIN => Moment::Day((local - TimeDelta::days(is_end.into())).date()),
        _ => Moment::Local(local.with_nanosecond(0).unwrap_or(local)),
    }
}

/// The start or the end of a period, for reading.
pub fn bound(instant: impl Into<Option<Time>>, zone: Tz, is_end: bool) -> String {
    instant.into().map_or_default(|instant| match as_typed(instant, zone, is_end) {
        Moment::Day(day) => day.to_string(),
        _ => time(instant, zone),
    })
}

/// Whole days, or hours where there is less than one.
pub fn span(seconds: i64) -> Message {
    match (seconds + 1_800) / 3_600 {
        hours @ ..24 => counted(hours, Unit::Hour),
        hours => counted((hours + 12) / 24, Unit::Day),
    }
}

/// The start of somebody else's text, on one line, for storing and showing.
pub fn excerpt(text: &str) -> String {
    // SQS rejects a message that contains U+FFFE or U+FFFF.
    let is_odd = |c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}');
    text.chars().map(|c| if is_odd(c) { ' ' } else { c }).take(300).collect()
}
