//! The host's payments, kept so that a campaign can choose those who paid.

use std::collections::HashMap;

use chrono::{DateTime, Utc};
use postgres_from_row::FromRow;
use postgres_types::{FromSql, ToSql};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::db::{Sql, column, retrying, sql};
use crate::settings::Clock;
use crate::time::{Moment, Time};
use crate::values::{AmountOrZero, Imported, Piece, Reference, UserId};
use crate::{Call, Db, Result, admin_log, user};

/// Only `PAID` counts towards an audience.
#[derive(Clone, Copy, Debug, PartialEq, ToSql, FromSql)]
#[derive(Serialize, Deserialize, ToSchema, strum::Display)]
#[postgres(name = "payment_status", rename_all = "UPPERCASE")]
#[serde(rename_all = "UPPERCASE")]
#[strum(serialize_all = "UPPERCASE")]
pub enum PaymentStatus {
    Paid,
    Refunded,
    Cancelled,
    Test,
}

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PaymentIn {
    pub user_id: UserId,
    pub paid_at: Moment,
    /// In the currency's smallest unit. Absent leaves it unchanged, and null clears it.
    #[serde(default, with = "serde_with::rust::double_option")]
    #[schema(value_type = Option<AmountOrZero>)]
    pub amount: Option<Option<AmountOrZero>>,
    pub status: PaymentStatus,
    /// When this was true. An update older than the stored one is ignored.
    pub as_of: Option<Moment>,
}

#[serde_with::skip_serializing_none]
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PaymentRow {
    pub id: Reference,
    pub user_id: UserId,
    pub paid_at: Moment,
    pub amount: Option<AmountOrZero>,
    pub status: PaymentStatus,
    /// Without it, the row never overrides what a live call wrote.
    pub as_of: Option<Moment>,
}

#[derive(Debug, FromRow, Serialize, ToSchema)]
pub struct Payment {
    pub id: Reference,
    pub user_id: UserId,
    pub paid_at: DateTime<Utc>,
    pub amount: Option<i64>,
    pub status: PaymentStatus,
    pub as_of: Option<DateTime<Utc>>,
}

pub async fn put(db: &Db, id: &Reference, input: PaymentIn) -> Result<Payment> {
    let read = || {
        sql!(
            "SELECT *, (SELECT id FROM perks.users WHERE key = user_key) AS user_id
             FROM perks.payments WHERE id = $1",
            id.clone(),
        )
    };
    let mut tx = db.begin();
    tx.defer(user::create_missing(vec![input.user_id.clone()]));
    let [stored, clock] = tx.flight([read(), Clock::read()]).await?;
    let (stored, clock): (Option<Payment>, Clock) = (stored.optional()?, clock.one()?);

    // A live call that states no time is the latest word.
    let latest = Some(clock.now).max(stored.and_then(|stored| stored.as_of));
    let as_of = input.as_of.map(|stated| stated.start(clock.zone())).or(latest);
    let payment = Payment {
        id: id.clone(),
        user_id: input.user_id,
        paid_at: input.paid_at.start(clock.zone()),
        amount: input.amount.flatten().map(AmountOrZero::get),
        status: input.status,
        as_of,
    };
    tx.defer(upsert(&[payment], input.amount == Some(None)));
    let payment = tx.query(read()).await?.one()?;
    tx.finish(payment).await
}

pub async fn import(db: &Db, call: &Call, piece: Piece<PaymentRow>) -> Result<Imported> {
    let rows = piece.into_rows()?;
    retrying(|| import_once(db, call, &rows)).await
}

async fn import_once(db: &Db, call: &Call, rows: &[PaymentRow]) -> Result<Imported> {
    let mut tx = db.begin_call(call).in_bulk();
    tx.defer(user::create_missing(column(rows, |row| row.user_id.clone())));
    let zone = tx.query(Clock::read()).await?.one::<Clock>()?.zone();

    // Of two rows for one payment the more recent wins, and then the later in the file.
    let as_of = |row: &PaymentRow| -> Option<Time> { row.as_of.map(|time| time.start(zone)) };
    let mut latest: HashMap<&Reference, &PaymentRow> = HashMap::with_capacity(rows.len());
    for row in rows {
        let kept = latest.entry(&row.id).or_insert(row);
        if as_of(row) >= as_of(kept) {
            *kept = row;
        }
    }
    let mut payments: Vec<_> = latest
        .into_values()
        .map(|row| Payment {
            id: row.id.clone(),
            user_id: row.user_id.clone(),
            paid_at: row.paid_at.start(zone),
            amount: row.amount.map(AmountOrZero::get),
            status: row.status,
            as_of: as_of(row),
        })
        .collect();
    payments.sort_unstable_by(|a, b| a.id.cmp(&b.id));

    let changed: i64 = tx.query(upsert(&payments, false)).await?.value()?;
    let imported = Imported::of(rows.len(), changed as usize);
    tx.defer(admin_log::entry(call, "import.payments", "", &imported));
    tx.finish(imported).await
}

fn upsert(payments: &[Payment], clear_amount: bool) -> Sql {
    sql!(
        include_str!("upsert_payments.sql"),
        column(payments, |payment| payment.id.clone()),
        column(payments, |payment| payment.user_id.clone()),
        column(payments, |payment| payment.paid_at),
        column(payments, |payment| payment.amount),
        column(payments, |payment| payment.status),
        column(payments, |payment| payment.as_of),
        clear_amount,
    )
}
