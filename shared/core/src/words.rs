//! Things as a person reads them, in English, for the CLI and the console alike.

use chrono::{NaiveTime, TimeDelta, Timelike};
use chrono_tz::Tz;
use itertools::Itertools;

use crate::access::PaidUntil;
use crate::campaign::Audience;
use crate::gift::{Gift, Source};
use crate::history::What;
use crate::points::{EntryKind, LedgerEntry};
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
            format!("{}.{:0width$} {currency}", number(minor_units / unit), minor_units % unit)
        }
    }
}

/// "1 day", "30 days".
pub fn counted(value: i64, unit: &str) -> String {
    format!("{} {unit}{}", number(value), if value == 1 { "" } else { "s" })
}

/// To the minute, in the business time zone; empty for none.
pub fn time(time: impl Into<Option<Time>>, zone: Tz) -> String {
    time.into()
        .map_or_else(String::new, |time| time.with_timezone(&zone).format("%F %R").to_string())
}

/// The same, followed by the zone's name.
pub fn zoned(instant: impl Into<Option<Time>>, zone: Tz) -> String {
    instant.into().map_or_else(String::new, |instant| format!("{} {zone}", time(instant, zone)))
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
    instant.into().map_or_else(String::new, |instant| match as_typed(instant, zone, is_end) {
        Moment::Day(day) => day.to_string(),
        _ => time(instant, zone),
    })
}

/// Whole days, or hours where there is less than one.
pub fn span(seconds: i64) -> String {
    match (seconds + 1_800) / 3_600 {
        hours @ ..24 => counted(hours, "hour"),
        hours => counted((hours + 12) / 24, "day"),
    }
}

pub fn audience(audience: &Audience, zone: Tz) -> String {
    match audience {
        Audience::Paid { paid_from, paid_through, min_total, currency } => {
            let (from, through) = (
                bound(paid_from.start(zone), zone, false),
                bound(paid_through.end(zone), zone, true),
            );
            match min_total {
                Some(total) => {
                    let total = money(total.get(), currency.as_ref());
                    format!("Paid at least {total} from {from} through {through}")
                }
                None => format!("Paid from {from} through {through}"),
            }
        }
        Audience::List { list_id } => format!("Uploaded list {list_id}"),
        Audience::View { view } => format!("The view {view}"),
    }
}

pub fn entry(entry: &LedgerEntry) -> &'static str {
    match entry.kind {
        _ if entry.revokes.is_some() => "Adjustment revoked",
        EntryKind::Earn => "Earned",
        EntryKind::Use => "Spent",
        EntryKind::Refund => "Refunded",
        EntryKind::Expired => "Expired",
        EntryKind::Clawback => "Taken back",
    }
}

/// One event of a user's history. The first two are ours to translate; the others are people's own text.
pub struct Line {
    pub what: &'static str,
    pub effect: String,
    pub why: String,
    pub who: String,
}

pub fn event(event: &What, zone: Tz) -> Line {
    let line = |what, effect, why: Option<&String>, who: Option<&String>| Line {
        what,
        effect,
        why: why.cloned().unwrap_or_default(),
        who: who.cloned().unwrap_or_default(),
    };
    match event {
        What::Billing(facts) => {
            let effect = match facts.paid_until {
                _ if facts.closed => "Closed".into(),
                _ if facts.organization => "In an organization".into(),
                Some(PaidUntil::At(until)) => format!("Paid until {}", time(until.end(zone), zone)),
                Some(PaidUntil::Forever) => "Paid for ever".into(),
                None => "Not paying".into(),
            };
            line("Billing", effect, None, Some(&facts.actor))
        }
        What::Gift(gift) => {
            let effect = match gift.after.filter(|_| gift.seconds > 0) {
                Some(after) => format!("{}, so access until {}", gift.reward, time(after, zone)),
                None => gift.reward.to_string(),
            };
            line(
                source(gift.source),
                effect,
                gift.name.as_ref().or(gift.reason.as_ref()),
                gift.actor.as_ref(),
            )
        }
        What::Revocation(Gift { revoked, reward, lot_id, .. }) => {
            let removed = revoked.as_ref().map_or_else(String::new, |revoked| match lot_id {
                Some(_) => counted(revoked.removed_points, "point"),
                None => span(revoked.removed_seconds),
            });
            let (why, who) =
                revoked.as_ref().map(|revoked| (&revoked.reason, &revoked.actor)).unzip();
            line("Revoked", format!("{removed} unused, out of {reward}"), why, who)
        }
        What::Points(entry) => {
            let order =
                entry.order_id.as_ref().map(|order| format!(", order {order}")).unwrap_or_default();
            let effect = counted(entry.amount, "point") + &order;
            line(self::entry(entry), effect, entry.reason.as_ref(), entry.actor.as_ref())
        }
    }
}

pub fn source(source: Source) -> &'static str {
    match source {
        Source::Campaign => "Campaign",
        Source::Support => "Support gift",
        Source::Coupon => "Coupon",
    }
}
