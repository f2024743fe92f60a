//! Where the migration stands, and which wallets need a person.

use chrono::{DateTime, Utc};
use postgres_from_row::FromRow;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Phase;
use super::jobs::{Convert, Reconcile, mismatch};
use crate::clock::Clock;
use crate::db::{Session, sql};
use crate::job::{JobReport, State};
use crate::message;
use crate::message::Message;
use crate::page::{Page, Paging};
use crate::values::UserId;
use crate::{Db, Result};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = MigrationStatus)]
pub struct Status {
    pub phase: Phase,
    /// Wallets with old rows that are not lots yet.
    pub legacy_wallets: i64,
    pub converted_wallets: i64,
    /// Converted wallets that are in debt.
    pub negative_wallets: i64,
    /// Wallets that did not pass the last reconciliation. Null until one has finished.
    pub mismatches: Option<i64>,
    pub conversion: Option<JobReport>,
    pub reconciliation: Option<JobReport>,
    pub legacy_expires_at: Option<DateTime<Utc>>,
}

impl Status {
    /// The conversion or reconciliation that has not ended.
    pub fn open_job(&self) -> Option<&JobReport> {
        self.conversion.iter().chain(&self.reconciliation).find(|job| job.ended_at.is_none())
    }

    /// What to do next, in a sentence.
    pub fn advice(&self) -> Message {
        match (self.phase, self.open_job().map(|job| job.paused), self.mismatches) {
            (Phase::None, ..) => {
                message!(
                    "advice_begin",
                    "No migration has begun. An owner starts one with `perks migration begin`."
                )
            }
            (Phase::Importing, ..) => {
                message!(
                    "advice_convert",
                    "Load the history, then run `perks migration convert --rows N --sum N` with the old ledger's own totals."
                )
            }
            (_, Some(true), _) => message!(
                "advice_resume",
                "The work is paused. `perks migration resume` continues it."
            ),
            (_, Some(false), _) => {
                message!(
                    "advice_wait",
                    "The work is running. `perks migration status --watch` follows it."
                )
            }
            (Phase::Active, ..) => {
                message!(
                    "advice_done",
                    "The migration is done. Remove the bridge once no old code uses the old ledger."
                )
            }
            (_, _, None) => {
                message!("advice_reconcile", "Check every wallet with `perks migration reconcile`.")
            }
            (_, _, Some(0)) => {
                message!(
                    "advice_activate",
                    "Every wallet agrees. `perks migration activate` turns expiry on, for good."
                )
            }
            _ => {
                message!(
                    "advice_mend",
                    "Some wallets did not pass. List them with `perks migration wallets`, mend them, and reconcile again."
                )
            }
        }
    }
}

#[derive(FromRow)]
struct Wallets {
    legacy: i64,
    converted: i64,
    negative: i64,
}

pub async fn status(db: &Db) -> Result<Status> {
    read(&mut db.begin_scan()).await
}

pub(super) async fn read(tx: &mut Session) -> Result<Status> {
    let wallets = sql!(
        "SELECT count(*) FILTER (WHERE unconverted_rows > 0) AS legacy,
                count(*) FILTER (WHERE unconverted_rows = 0) AS converted,
                count(*) FILTER (WHERE unconverted_rows = 0 AND debt > 0) AS negative
         FROM perks.users WHERE has_old_rows AND (SELECT phase FROM perks.settings) <> 'none'"
    );
    // The jobs first, so that one shown as done is never shown with wallets that it has converted since.
    let [conversion, reconciliation, wallets, clock] = tx
        .pipeline([
            JobReport::latest::<Convert>(),
            JobReport::latest::<Reconcile>(),
            wallets,
            Clock::read(),
        ])
        .await?;
    let (wallets, clock): (Wallets, Clock) = (wallets.one()?, clock.one()?);
    let reconciliation: Option<JobReport> = reconciliation.optional()?;
    let finished = reconciliation.as_ref().filter(|job| job.state == State::Done);
    Ok(Status {
        phase: clock.settings.phase,
        legacy_wallets: wallets.legacy,
        converted_wallets: wallets.converted,
        negative_wallets: wallets.negative,
        mismatches: finished.map(|job| job.skipped + job.failed),
        conversion: conversion.optional()?,
        reconciliation,
        legacy_expires_at: clock.settings.legacy_expires_at,
    })
}

#[derive(Clone, Copy, Debug, PartialEq)]
#[derive(Serialize, Deserialize, ToSchema, strum::Display, strum::EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Trouble {
    /// It could not be converted, and is still `legacy`.
    Failed,
    /// Its ledger and its lots disagree.
    Mismatched,
    /// Its old rows summed to less than zero. That is debt, and does not hold up activation.
    Negative,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct TroubledWallet {
    pub user_id: UserId,
    pub trouble: Trouble,
    #[schema(value_type = String)]
    #[serde(with = "crate::message::as_text")]
    pub detail: Message,
}

/// By user.
pub async fn troubled(
    db: &Db,
    only: Option<Trouble>,
    paging: &Paging,
) -> Result<Page<TroubledWallet>> {
    let (user, trouble): (String, String) = paging.after()?.unwrap_or_default();
    let page = sql!(
        include_str!("troubled.sql"),
        only.map(|only| only.to_string()),
        user,
        trouble,
        paging.fetch()
    );
    let page = page.inside(concat!(
        "SELECT page.*, debt, booked, held FROM ({}) AS page, LATERAL (",
        include_str!("sums.sql"),
        "WHERE id = user_id OFFSET 0) AS sums ORDER BY user_id, trouble",
    ));
    let wallet = |row: &tokio_postgres::Row| {
        let trouble = row.get::<_, &str>("trouble").parse().expect("the query spells only these");
        let debt: i64 = row.get("debt");
        let detail = match trouble {
            Trouble::Failed => row.get::<_, &str>("failure").into(),
            Trouble::Mismatched => mismatch(row.get("booked"), row.get("held")),
            Trouble::Negative => message!("owes", "owes {debt}", debt),
        };
        TroubledWallet { user_id: row.get("user_id"), trouble, detail }
    };
    let wallets = db.scan(page).await?.0.iter().map(wallet).collect();
    Ok(paging.page(wallets, |wallet| (wallet.user_id.clone(), wallet.trouble)))
}
