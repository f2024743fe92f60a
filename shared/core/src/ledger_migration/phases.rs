//! The steps from one phase to the next, and what each insists on.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Phase, Refusal, Status, status};
use crate::db::{Session, sql};
use crate::job::control::{self, Retry};
use crate::job::{Job, Kind};
use crate::settings::Clock;
use crate::time::{Moment, add_days};
use crate::values::Reference;
use crate::{Call, Error, Jobs, Result, admin_log, limits};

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

pub async fn take(jobs: &Jobs, call: &Call, step: Step) -> Result<Status> {
    let mut tx = lock_phase(jobs, call);
    if matches!(step, Step::Abort) {
        while discard_some_rows(&mut tx).await? {
            tx.commit().await?;
            tx = lock_phase(jobs, call);
        }
    }
    let now = status::read(&mut tx).await?;
    let open = match now.open_job() {
        Some(job) => Some(control::lock(&mut tx, job.id).await?),
        None => None,
    };

    let to_run = match (&step, now.phase, open) {
        (Step::Begin, Phase::None | Phase::Importing, _) => {
            tx.defer(sql!("UPDATE perks.settings SET phase = 'importing'"));
            None
        }
        (Step::Convert(totals), Phase::Importing, _) => {
            check_totals(&mut tx, totals).await?;
            tx.defer(sql!("UPDATE perks.settings SET phase = 'converting'"));
            resume_held_up(jobs, &mut tx).await?;
            Some(control::create(&mut tx, Kind::Convert, None).await?)
        }
        (Step::Abort, Phase::None, _) => None,
        (Step::Abort, Phase::Importing | Phase::Converting, open)
            if now.legacy_wallets + now.converted_wallets == 0 =>
        {
            open.into_iter().for_each(|job| control::cancel(&mut tx, job.id));
            tx.defer(sql!("UPDATE perks.settings SET phase = 'none'"));
            resume_held_up(jobs, &mut tx).await?;
            None
        }
        (Step::Begin | Step::Abort | Step::Convert(_), ..)
        | (_, Phase::None | Phase::Importing, _)
        | (Step::Activate(_), Phase::Active, _) => {
            return Err(Refusal::WrongPhase(now.phase).into());
        }
        (Step::Pause, _, None) => None,
        (Step::Pause, _, Some(job)) => {
            tx.defer(control::pause(job.id, None));
            None
        }
        (Step::Resume, _, None) => Some(control::create(&mut tx, Kind::Convert, None).await?),
        (Step::Resume, _, Some(job)) => {
            tx.defer(control::retry_failures(job.id, Retry::All));
            tx.defer(control::resume(job.id));
            Some(job)
        }
        (Step::Reconcile, _, Some(Job { kind: Kind::Convert, .. })) => {
            return Err(Refusal::ConversionUnfinished.into());
        }
        (Step::Reconcile, _, earlier) => {
            earlier.into_iter().for_each(|job| control::cancel(&mut tx, job.id));
            Some(control::create(&mut tx, Kind::Reconcile, None).await?)
        }
        (Step::Activate(activation), ..) => {
            activate(&mut tx, &now, activation).await.map(|()| None)?
        }
    };
    tx.defer(admin_log::entry(call, &format!("migration.{}", <&str>::from(&step)), "", &step));
    let status = status::read(&mut tx).await?;
    jobs.finish_with(tx, to_run, status).await
}

fn lock_phase(jobs: &Jobs, call: &Call) -> Session {
    let mut tx = jobs.db.begin_call(call).scanning();
    tx.defer(sql!("SELECT FROM perks.settings FOR UPDATE"));
    tx
}

/// Returns whether more may be left. A long import goes in many short transactions, so an abort that
/// runs out of time goes on from there when it is sent again.
async fn discard_some_rows(tx: &mut Session) -> Result<bool> {
    let has_bridge = sql!("SELECT to_regnamespace('perks_bridge') IS NOT NULL");
    if tx.query(has_bridge).await?.value()? {
        return Err(Refusal::BridgeInstalled.into());
    }
    let discard = sql!("SELECT perks.discard_old_rows($1)", limits::PIECE_ROWS as i32);
    Ok(tx.query(discard).await?.value::<i64>()? == limits::PIECE_ROWS as i64)
}

/// The jobs that paused themselves because points could not change go on from their schedules.
async fn resume_held_up(jobs: &Jobs, tx: &mut Session) -> Result<()> {
    let held_up = sql!(
        "SELECT *, perks.now() FROM perks.jobs WHERE pause_reason = $1",
        Refusal::LedgerImporting.to_string()
    );
    for job in tx.query(held_up).await?.all::<Job>()? {
        tx.defer(control::resume(job.id));
        jobs.arm(&job).await?;
    }
    Ok(())
}

/// An import that was cut off cannot pass this.
async fn check_totals(tx: &mut Session, host: &HostTotals) -> Result<()> {
    if host.through_id.as_ref().is_some_and(|id| !id.bytes().all(|byte| byte.is_ascii_digit())) {
        return Err(Error::invalid("through_id", "must be a number"));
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
        return Err(Error::invalid("legacy_expires_at", "must be at least 30 days ahead"));
    }
    // While old code is live, some wallet has always just had a row through the bridge. Those that
    // came after the reconciliation began are ordinary traffic, as they will be after activation.
    let unconverted = sql!(
        "SELECT count(*) FROM perks.users WHERE unconverted_rows > 0 AND (
             SELECT bool_and(actor = 'bridge' AND arrived_at >= $1) FROM perks.ledger
             WHERE user_key = key AND created_at >= unconverted_since AND id + 0 >= unconverted_from
         ) IS NOT true",
        status.reconciliation.as_ref().map(|job| job.due_at),
    );
    let imported_since = sql!(
        "SELECT FROM perks.ledger WHERE arrived_at > $1 AND actor <> 'bridge' LIMIT 1",
        status.reconciliation.as_ref().map(|job| job.due_at),
    );
    let [unconverted, imported_since] = tx.flight([unconverted, imported_since]).await?;
    match unconverted.value()? {
        0 if status.mismatches == Some(0) && imported_since.is_empty() => {}
        0 => return Err(Refusal::NotReconciled.into()),
        wallets => return Err(Refusal::WalletsUnconverted(wallets).into()),
    }
    tx.defer(sql!(
        "UPDATE perks.settings SET phase = 'active', activated_at = $1, legacy_expires_at = $2",
        clock.now,
        expiry,
    ));
    Ok(())
}
