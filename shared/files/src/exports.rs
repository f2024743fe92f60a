//! The columns of each export.

use chrono_tz::Tz;
use perks_core::admin_log::LogEntry;
use perks_core::campaign::Grant;
use perks_core::campaign::lists::Member;
use perks_core::coupon::batch::Batch;
use perks_core::coupon::codes::Coupon;
use perks_core::points::LedgerEntry;
use perks_core::points::books::statement::{Movements, Statement};
use perks_core::points::expiring::Expiring;
use perks_core::time::Time;
use perks_core::words;
use serde_json::json;

use crate::Cell::{self, Number, Text};

pub trait Export {
    const HEADER: &'static [&'static str];

    fn cells(self, zone: Tz) -> Vec<Cell>;
}

/// In the business time zone, with its offset.
fn time(time: impl Into<Option<Time>>, zone: Tz) -> Cell {
    Text(
        time.into().map_or_default(|time| time.with_timezone(&zone).format("%F %T%:z").to_string()),
    )
}

impl Export for Grant {
    const HEADER: &'static [&'static str] = &[
        "user_id",
        "status",
        "granted_at",
        "before",
        "after",
        "retry_count",
        "last_failed_message",
    ];

    fn cells(self, zone: Tz) -> Vec<Cell> {
        vec![
            Text(self.user_id),
            Text(self.status.to_string()),
            time(self.granted_at, zone),
            time(self.before, zone),
            time(self.after, zone),
            Number(self.retry_count.into()),
            Text(self.last_failed_message.unwrap_or_default()),
        ]
    }
}

impl Export for Member {
    const HEADER: &'static [&'static str] = &["user_id", "label", "known"];

    fn cells(self, _: Tz) -> Vec<Cell> {
        vec![
            Text(self.user_id.to_string()),
            Text(self.label.unwrap_or_default()),
            Text(self.known.to_string()),
        ]
    }
}

/// For the printer.
impl Export for (&Batch, Coupon) {
    const HEADER: &'static [&'static str] = &["serial", "code", "valid_until", "status"];

    fn cells(self, zone: Tz) -> Vec<Cell> {
        let (batch, coupon) = self;
        vec![
            Number(coupon.serial.into()),
            Text(coupon.code.map_or_default(|code| batch.grouped(code.printed()))),
            Text(words::bound(batch.valid_until, zone, true)),
            Text(coupon.status.to_string()),
        ]
    }
}

impl Export for LedgerEntry {
    const HEADER: &'static [&'static str] = &[
        "id",
        "user_id",
        "amount",
        "created_at",
        "kind",
        "order_id",
        "legacy_id",
        "actor",
        "reason",
        "line_id",
        "source",
        "title",
        "expires_at",
        "lots",
    ];

    fn cells(self, zone: Tz) -> Vec<Cell> {
        vec![
            Text(self.id.to_string()),
            Text(self.user_id.to_string()),
            Number(self.amount),
            time(self.created_at, zone),
            Text(self.kind.to_string()),
            Text(self.order_id.unwrap_or_default()),
            Text(self.legacy_id.unwrap_or_default()),
            Text(self.actor.unwrap_or_default()),
            Text(self.reason.unwrap_or_default()),
            Text(self.line_id.as_deref().unwrap_or_default().into()),
            Text(self.source.to_string()),
            Text(self.title.unwrap_or_default()),
            time(self.moves.iter().filter_map(|moved| moved.expires_at).min(), zone),
            Text(json!(self.moves).to_string()),
        ]
    }
}

impl Export for LogEntry {
    const HEADER: &'static [&'static str] = &["at", "actor", "action", "subject", "detail"];

    fn cells(self, zone: Tz) -> Vec<Cell> {
        vec![
            time(self.at, zone),
            Text(self.actor),
            Text(self.action),
            Text(self.subject),
            Text(self.detail.to_string()),
        ]
    }
}

/// The statement's total, one of its months or one of its sources.
pub struct StatementRow {
    part: &'static str,
    key: String,
    name: String,
    movements: Movements,
    pending: Option<i64>,
}

impl StatementRow {
    pub fn all(statement: Statement, zone: Tz) -> Vec<Self> {
        let row = |part, key, name, movements| Self { part, key, name, movements, pending: None };
        let period = format!(
            "{} to {}",
            words::bound(statement.from, zone, false),
            words::bound(statement.until, zone, true)
        );
        let total = Self {
            pending: Some(statement.pending),
            ..row("total", period.trim().into(), zone.to_string(), statement.total)
        };
        let months = statement
            .by_month
            .into_iter()
            .map(|line| row("month", line.month, String::new(), line.movements));
        let sources = statement.by_source.into_iter().map(|line| {
            row("source", line.source.to_string(), line.name.unwrap_or_default(), line.movements)
        });
        [total].into_iter().chain(months).chain(sources).collect()
    }
}

impl Export for StatementRow {
    const HEADER: &'static [&'static str] = &[
        "part",
        "of",
        "name",
        "opening",
        "earned",
        "refunded",
        "spent",
        "expired",
        "taken_back",
        "closing",
        "pending",
    ];

    fn cells(self, _: Tz) -> Vec<Cell> {
        let figures = self
            .movements
            .figures()
            .map(Number)
            .into_iter()
            .chain([self.pending.map_or(Text(String::new()), Number)]);
        [Text(self.part.into()), Text(self.key), Text(self.name)]
            .into_iter()
            .chain(figures)
            .collect()
    }
}

impl Export for Expiring {
    const HEADER: &'static [&'static str] = &["user_id", "label", "points", "first_expiry"];

    fn cells(self, zone: Tz) -> Vec<Cell> {
        vec![
            Text(self.user_id.to_string()),
            Text(self.label.unwrap_or_default()),
            Number(self.points),
            time(self.first_expiry, zone),
        ]
    }
}
