//! The columns of each export.

use chrono_tz::Tz;
use perks_core::campaign::Grant;
use perks_core::coupon::batch::Batch;
use perks_core::coupon::codes::Coupon;
use perks_core::points::LedgerEntry;
use perks_core::points::reports::Expiring;
use perks_core::time::Time;
use perks_core::words;

use crate::Cell::{self, Number, Text};

pub trait Export {
    const HEADER: &'static [&'static str];

    fn cells(self, zone: Tz) -> Vec<Cell>;
}

/// In the business time zone, with its offset.
fn time(time: impl Into<Option<Time>>, zone: Tz) -> Cell {
    Text(
        time.into().map_or_else(String::new, |time| {
            time.with_timezone(&zone).format("%F %T%:z").to_string()
        }),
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

/// For the printer.
impl Export for (&Batch, Coupon) {
    const HEADER: &'static [&'static str] = &["serial", "code", "valid_until", "status"];

    fn cells(self, zone: Tz) -> Vec<Cell> {
        let (batch, coupon) = self;
        vec![
            Number(coupon.serial.into()),
            Text(coupon.code.map_or_else(String::new, |code| batch.grouped(code.printed()))),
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
        ]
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
