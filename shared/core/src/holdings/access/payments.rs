//! The host's payments, kept so that a campaign can choose those who paid.

mod update;

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use postgres_from_row::FromRow;
use postgres_types::{FromSql, ToSql};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use self::update::PaymentUpdate;
use super::as_of::AsOf;
use crate::call::Outcome;
use crate::clock::Clock;
use crate::db::{Session, column, retrying, sql};
use crate::page::{Page, Paging};
use crate::time::{Moment, Time};
use crate::user::Aliases;
use crate::values::{AmountOrZero, Currency, Imported, Piece, Reference, UserId};
use crate::{Call, Db, Result, admin_log, user};

/// Only `PAID` counts towards an audience.
#[derive(Clone, Copy, Debug, PartialEq, ToSql, FromSql)]
#[derive(Serialize, Deserialize, ToSchema, strum::Display)]
#[postgres(name = "payment_status", rename_all = "UPPERCASE", allow_mismatch)]
#[serde(rename_all = "UPPERCASE")]
#[strum(serialize_all = "UPPERCASE")]
pub enum PaymentStatus {
    Paid,
    Refunded,
    Cancelled,
    Test,
}

impl PaymentStatus {
    /// Whether the money went back, or was never taken.
    pub fn is_reversal(self) -> bool {
        matches!(self, Self::Refunded | Self::Cancelled)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PaymentIn {
    pub user_id: UserId,
    pub paid_at: Moment,
    /// In the currency's smallest unit. Absent leaves it unchanged, and null clears it.
    #[serde(
        default,
        with = "serde_with::rust::double_option",
        skip_serializing_if = "Option::is_none"
    )]
    #[schema(value_type = Option<AmountOrZero>)]
    pub amount: Option<Option<AmountOrZero>>,
    /// Absent leaves it unchanged.
    pub currency: Option<Currency>,
    pub status: PaymentStatus,
    /// When this was true, at most a day ahead. An update older than the stored one is ignored, and
    /// only a later time undoes a refund or a cancellation.
    pub as_of: Option<Moment>,
}

#[serde_with::skip_serializing_none]
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PaymentRow {
    pub id: Reference,
    pub user_id: UserId,
    pub paid_at: Moment,
    /// In the currency's smallest unit.
    pub amount: Option<AmountOrZero>,
    pub currency: Option<Currency>,
    pub status: PaymentStatus,
    /// Without it, the row never overrides what a live call wrote.
    pub as_of: Option<Moment>,
}

#[derive(Clone, Debug, PartialEq, FromRow, Serialize, ToSchema)]
pub struct Payment {
    pub id: Reference,
    pub user_id: UserId,
    pub paid_at: DateTime<Utc>,
    pub amount: Option<i64>,
    pub currency: Option<Currency>,
    pub status: PaymentStatus,
    pub as_of: Option<DateTime<Utc>>,
    /// If `as_of` is only when a call arrived, the latest time that billing did state, or the epoch.
    #[serde(skip)]
    stated_as_of: Option<Time>,
    #[serde(skip)]
    status_stored_at: Time,
}

pub async fn put(db: &Db, call: &Call, id: &Reference, input: &PaymentIn) -> Result<Payment> {
    retrying(|| async {
        let mut tx = db.begin();
        let payment = report(&mut tx, id, input).await?;
        tx.defer(admin_log::if_by_staff(call, "payment.update", id, input));
        tx.commit().await.map(|()| payment)
    })
    .await
}

pub(crate) async fn report(tx: &mut Session, id: &Reference, input: &PaymentIn) -> Result<Payment> {
    let (stored, aliases, clock) = lock(tx, vec![id.clone()], vec![input.user_id.clone()]).await?;
    let as_of = AsOf::of_call(input.as_of, &clock)?;
    let input = PaymentIn { user_id: aliases.current(&input.user_id).clone(), ..input.clone() };
    let payment =
        PaymentUpdate::new(id, input, as_of, &clock).apply(stored.get(id).cloned(), clock.now);
    store(tx, &stored, [payment.clone()]);
    Ok(payment)
}

pub async fn import(db: &Db, call: &Call, piece: Piece<PaymentRow>) -> Result<Outcome<Imported>> {
    let rows = piece.into_rows()?;
    retrying(|| import_once(db, call, &rows)).await
}

async fn import_once(db: &Db, call: &Call, rows: &[PaymentRow]) -> Result<Outcome<Imported>> {
    call.once(db.begin(), async |tx| {
        let (ids, users) = rows.iter().map(|row| (row.id.clone(), row.user_id.clone())).unzip();
        let (stored, aliases, clock) = lock(tx, ids, users).await?;
        let mut payments = stored.clone();
        for (position, row) in rows.iter().enumerate() {
            let input = PaymentIn {
                user_id: aliases.current(&row.user_id).clone(),
                paid_at: row.paid_at,
                amount: row.amount.map(Some),
                currency: row.currency.clone(),
                status: row.status,
                as_of: row.as_of,
            };
            let update = PaymentUpdate::new(
                &row.id,
                input,
                AsOf::of_row(position, row.as_of, &clock)?,
                &clock,
            );
            let payment = update.apply(payments.remove(&row.id), clock.now);
            payments.insert(row.id.clone(), payment);
        }
        let imported = Imported::of(rows.len(), store(tx, &stored, payments.into_values()));
        tx.defer(admin_log::entry(call, "import.payments", "", &imported));
        Ok(imported)
    })
    .await
}

type ById = BTreeMap<Reference, Payment>;

/// Creates the users who are new, and locks the payments that are not.
async fn lock(
    tx: &mut Session,
    ids: Vec<Reference>,
    users: Vec<UserId>,
) -> Result<(ById, Aliases, Clock)> {
    tx.defer(user::hold_identities());
    tx.defer(user::create_missing(users.clone()));
    let stored = sql!(
        "SELECT *, (SELECT id FROM perks.users WHERE key = user_key) AS user_id
         FROM perks.payments WHERE id = ANY($1) ORDER BY id FOR NO KEY UPDATE",
        ids,
    );
    let [stored, aliases, clock] =
        tx.pipeline([stored, Aliases::read(users), Clock::read()]).await?;
    let stored = stored.all::<Payment>()?.into_iter();
    Ok((
        stored.map(|payment| (payment.id.clone(), payment)).collect(),
        Aliases::of(&aliases),
        clock.one()?,
    ))
}

/// Stores those that differ from what is stored, and returns how many they are.
fn store(tx: &mut Session, stored: &ById, payments: impl IntoIterator<Item = Payment>) -> usize {
    let (known, new): (Vec<_>, Vec<_>) = payments
        .into_iter()
        .filter(|payment| stored.get(&payment.id) != Some(payment))
        .partition(|payment| stored.contains_key(&payment.id));
    for (text, payments) in
        [(include_str!("insert_payments.sql"), &new), (include_str!("update_payments.sql"), &known)]
    {
        if !payments.is_empty() {
            tx.defer(sql!(
                text,
                column(payments, |payment| payment.id.clone()),
                column(payments, |payment| payment.user_id.clone()),
                column(payments, |payment| payment.paid_at),
                column(payments, |payment| payment.amount),
                column(payments, |payment| payment.currency.clone()),
                column(payments, |payment| payment.status),
                column(payments, |payment| payment.as_of),
                column(payments, |payment| payment.stated_as_of),
            ));
        }
    }
    new.len() + known.len()
}

#[derive(Debug, FromRow, Serialize, Deserialize, ToSchema)]
pub struct UsersPayment {
    pub id: Reference,
    pub user_id: UserId,
    pub paid_at: DateTime<Utc>,
    /// In minor units.
    pub amount: Option<i64>,
    pub currency: Option<Currency>,
    pub status: PaymentStatus,
}

/// Newest first.
pub async fn of_user(db: &Db, user: &UserId, paging: &Paging) -> Result<Page<UsersPayment>> {
    let (before, id) = paging.after::<(Time, Reference)>()?.unzip();
    let payments = sql!(
        "SELECT *, perks.current_id($1) AS user_id
        FROM (SELECT * FROM perks.payments WHERE user_key = (SELECT key FROM perks.users WHERE id = perks.current_id($1)) OFFSET 0) AS own
        WHERE $2::timestamptz IS NULL OR (paid_at, id) < ($2, $3::text)
        ORDER BY paid_at DESC, id DESC LIMIT $4",
        user.clone(),
        before,
        id,
        paging.fetch(),
    );
    Ok(paging.page(db.query(payments).await?.all()?, |payment: &UsersPayment| {
        (payment.paid_at, payment.id.clone())
    }))
}
