//! The steps from one phase to the next, and what each insists on.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::jobs::{Convert, Reconcile};
use super::{Phase, Refusal, Status, status};
use crate::call::Outcome;
use crate::clock::Clock;
use crate::db::{Session, Sql, sql};
use crate::job::Job;
use crate::job::control::{self, Retry};
use crate::message;
use crate::time::{Moment, add_days};
use crate::values::Reference;
use crate::{Call, Error, Jobs, Result, admin_log, limits, points};

/// Users get this long to spend points that had no expiry when they earned them.
const NOTICE_DAYS: i64 = 30;

/// What the host itself counts in its old ledger.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct HostTotals {
    pub rows: i64,
    pub sum: i64,
    /// Compare only rows up to this numeric id, while the bridge goes on adding more.
    pub through_id: Option<Reference>,
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Activation {
    /// When converted lots expire, at least 30 days ahead. Without it they never do.
    pub legacy_expires_at: Option<Moment>,
}

#[derive(Debug, Serialize, strum::IntoStaticStr)]
#[serde(untagged)]
#[strum(serialize_all = "snake_case")]
pub enum Step {
    Begin,
    /// Goes back to no migration, and discards what was imported.
    Abort,
    Convert(HostTotals),
    Pause,
    /// Goes on after a pause, and takes up whatever failed or has arrived since.
    Resume,
    Reconcile,
    Activate(Activation),
}

pub async fn take(jobs: &Jobs, call: &Call, step: Step) -> Result<Outcome<Status>> {
    jobs.once(call, jobs.db.begin_scan(), async |tx| {
        if matches!(step, Step::Abort) {
            discard_imported_rows(tx).await?;
        }
        tx.defer(lock_phase());
        let to_run = apply(jobs, tx, &step).await?;
        tx.defer(admin_log::entry(call, &format!("migration.{}", <&str>::from(&step)), "", &step));
        Ok((status::read(tx).await?, to_run))
    })
    .await
}

fn lock_phase() -> Sql {
    sql!("SELECT FROM perks.settings FOR UPDATE")
}

fn set_phase(phase: Phase) -> Sql {
    sql!("UPDATE perks.settings SET phase = $1", phase)
}

/// Returns the job that the step leaves with work to do.
async fn apply(jobs: &Jobs, tx: &mut Session, step: &Step) -> Result<Option<Job>> {
    let now = status::read(tx).await?;
    let open = match now.open_job() {
        Some(job) => Some(control::lock(tx, job.id).await?),
        None => None,
    };
    Ok(match (step, now.phase, open) {
        (Step::Begin, Phase::None | Phase::Importing, _) => {
            tx.defer(set_phase(Phase::Importing));
            None
        }
        (Step::Convert(totals), Phase::Importing, _) => {
            check_totals(tx, totals).await?;
            tx.defer(set_phase(Phase::Converting));
            resume_held_up(jobs, tx).await?;
            Some(control::create::<Convert>(tx, None).await?)
        }
        (Step::Abort, Phase::None, _) => None,
        (Step::Abort, Phase::Importing | Phase::Converting, open)
            if now.legacy_wallets + now.converted_wallets == 0 =>
        {
            open.into_iter().for_each(|job| control::cancel(tx, job.id));
            tx.defer(set_phase(Phase::None));
            resume_held_up(jobs, tx).await?;
            None
        }
        (Step::Begin | Step::Abort | Step::Convert(_), ..)
        | (_, Phase::None | Phase::Importing, _)
        | (Step::Activate(_), Phase::Active, _) => {
            return Err(Refusal::WrongPhase { phase: now.phase }.into());
        }
        (Step::Pause, _, open) => {
            tx.defer(open.map(|job| control::pause(job.id, None)));
            None
        }
        (Step::Resume, _, None) => Some(control::create::<Convert>(tx, None).await?),
        (Step::Resume, _, Some(job)) => {
            tx.defer(control::retry_failures(job.id, Retry::All));
            tx.defer(control::resume(job.id));
            Some(job)
        }
        (Step::Reconcile, _, Some(job)) if job.is::<Convert>() => {
            return Err(Refusal::ConversionUnfinished.into());
        }
        (Step::Reconcile, _, earlier) => {
            earlier.into_iter().for_each(|job| control::cancel(tx, job.id));
            Some(control::create::<Reconcile>(tx, None).await?)
        }
        (Step::Activate(activation), ..) => activate(tx, &now, activation).await.map(|()| None)?,
    })
}

/// A long import goes in many short transactions, so an abort that runs out of time goes on from there
/// when it is sent again.
async fn discard_imported_rows(tx: &mut Session) -> Result<()> {
    loop {
        tx.defer(lock_phase());
        if tx.query(sql!("SELECT to_regnamespace('perks_bridge') IS NOT NULL")).await?.value()? {
            return Err(Refusal::BridgeInstalled.into());
        }
        tx.defer(points::books::forget_totals());
        let discard = sql!("SELECT perks.discard_old_rows($1)", limits::PIECE_ROWS as i32);
        let wakes_relay = tx.query(Clock::read()).await?.one::<Clock>()?.settings.has_endpoints;
        if tx.query(Sql { wakes_relay, ..discard }).await?.value::<i64>()?
            < limits::PIECE_ROWS as i64
        {
            return Ok(());
        }
        tx.commit_and_begin_again().await?;
    }
}

/// Resumes and schedules the jobs that paused themselves because points cannot change during the import.
async fn resume_held_up(jobs: &Jobs, tx: &mut Session) -> Result<()> {
    for job in tx.query(control::paused_by(points::Refusal::LedgerImporting)).await?.all::<Job>()? {
        tx.defer(control::resume(job.id));
        jobs.schedule_next_look(&job).await?;
    }
    Ok(())
}

/// Compares the row count and sum with the host's own, so that an incomplete import cannot be converted.
async fn check_totals(tx: &mut Session, host: &HostTotals) -> Result<()> {
    if host.through_id.as_ref().is_some_and(|id| !id.bytes().all(|byte| byte.is_ascii_digit())) {
        return Err(Error::invalid("through_id", message!("must_be_a_number", "must be a number")));
    }
    let held = sql!(
        "SELECT count(*), coalesce(sum(amount), 0)::bigint FROM perks.ledger
         WHERE legacy_id IS NOT NULL AND ($1::text IS NULL OR (length(legacy_id), legacy_id) <= (length($1), $1))",
        host.through_id.clone(),
    );
    let held = tx.query(held).await?;
    let (rows, sum) = (held.0[0].try_get(0)?, held.0[0].try_get(1)?);
    if (rows, sum) == (host.rows, host.sum) {
        Ok(())
    } else {
        Err(Refusal::ImportIncomplete { rows, sum }.into())
    }
}

async fn activate(tx: &mut Session, status: &Status, activation: &Activation) -> Result<()> {
    let clock: Clock = tx.query(Clock::read()).await?.one()?;
    let expiry = activation.legacy_expires_at.map(|expiry| expiry.end(clock.zone()));
    if expiry.is_some_and(|expiry| expiry < add_days(clock.now, NOTICE_DAYS, clock.zone())) {
        return Err(Error::invalid(
            "legacy_expires_at",
            message!("expiry_too_soon", "must be at least 30 days ahead"),
        ));
    }
    // While old code is live, some wallet has always just had a row through the bridge. Those that
    // came after the reconciliation began are ordinary traffic, as they will be after activation.
    let unconverted = sql!(
        "SELECT count(*) FROM perks.users WHERE unconverted_rows > 0 AND (
             SELECT bool_and(actor = 'bridge' AND arrived_at >= $1) FILTER (WHERE id >= unconverted_from)
             FROM perks.ledger WHERE user_key = key AND created_at >= unconverted_since
         ) IS NOT true",
        status.reconciliation.as_ref().map(|job| job.due_at),
    );
    let imported_since = sql!(
        "SELECT FROM perks.ledger WHERE arrived_at > $1 AND actor <> 'bridge' LIMIT 1",
        status.reconciliation.as_ref().map(|job| job.due_at),
    );
    let [unconverted, imported_since] = tx.pipeline([unconverted, imported_since]).await?;
    match unconverted.value()? {
        0 if status.mismatches == Some(0) && imported_since.is_empty() => {}
        0 => return Err(Refusal::NotReconciled.into()),
        wallets => return Err(Refusal::WalletsUnconverted { wallets }.into()),
    }
    tx.defer(sql!(
        "UPDATE perks.settings SET phase = 'active', activated_at = $1, legacy_expires_at = $2",
        clock.now,
        expiry,
    ));
    Ok(())
}
