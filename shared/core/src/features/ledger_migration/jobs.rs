//! The migration's two jobs: converting wallets, and reconciling them.

use async_trait::async_trait;
use postgres_from_row::FromRow;

use crate::clock::Clock;
use crate::db::{Session, Sql, column, sql};
use crate::job::Worker::LedgerMigration;
use crate::job::{Exception, JobKind, Spec};
use crate::message::Message;
use crate::points::load::{self, Purpose};
use crate::points::store;
use crate::user::User;
use crate::{Result, message};

#[derive(FromRow)]
pub struct Convert {}

#[async_trait]
impl JobKind for Convert {
    const SPEC: Spec = Spec::new("convert", LedgerMigration, LedgerMigration);

    type User = User;

    /// Weighed by their rows, so that a huge wallet gets a chunk to itself and holds up nobody else.
    async fn targets(&self, _: &mut Session, _: &Clock) -> Result<Sql> {
        Ok(sql!(
            "SELECT key, 1 + unconverted_rows / 4 AS weight, NULL::text AS unknown_id
             FROM perks.users WHERE unconverted_rows > 0"
        ))
    }

    async fn work(
        &self,
        tx: &mut Session,
        clock: &Clock,
        mut users: Vec<User>,
    ) -> Result<Vec<Exception>> {
        users.retain(User::has_unconverted_rows);
        let wallets = load::partial(tx, clock, users, Purpose::Points).await?;
        tx.defer(store::wallets(&wallets, clock).into_statement());
        Ok(Vec::new())
    }
}

#[derive(FromRow)]
pub struct Reconcile {}

#[async_trait]
impl JobKind for Reconcile {
    const SPEC: Spec = Spec::new("reconcile", LedgerMigration, LedgerMigration);

    type User = User;

    async fn targets(&self, _: &mut Session, _: &Clock) -> Result<Sql> {
        Ok(sql!(
            "SELECT user_key AS key, 1 + count(*) / 8 AS weight, NULL::text AS unknown_id
             FROM perks.ledger GROUP BY user_key"
        ))
    }

    /// Converts what has arrived since, then holds each wallet's lots against its ledger.
    async fn work(
        &self,
        tx: &mut Session,
        clock: &Clock,
        users: Vec<User>,
    ) -> Result<Vec<Exception>> {
        let keys = column(&users, |user| user.key);
        Convert {}.work(tx, clock, users).await?;
        let mismatched = sql!(
            concat!(
                "SELECT * FROM (",
                include_str!("sums.sql"),
                ") AS sums WHERE key = ANY($1) AND booked <> held"
            ),
            keys,
        );
        let rows = tx.query(mismatched).await?;
        let exception = |row: &tokio_postgres::Row| {
            Exception::skipped(
                row.get("key"),
                mismatch(row.get("booked"), row.get("held")).to_string(),
            )
        };
        Ok(rows.0.iter().map(exception).collect())
    }
}

pub(super) fn mismatch(booked: i64, held: i64) -> Message {
    message!(
        "ledger_mismatch",
        "the ledger sums to {booked}, but the lots less debt come to {held}",
        booked,
        held
    )
}
