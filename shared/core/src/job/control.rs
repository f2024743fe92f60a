//! Creating and steering jobs, inside the transaction of the call that asks for it.

use std::time::Duration;

use postgres_from_row::FromRow;
use strum::VariantArray;

use super::{Hint, Job, Jobs, Kind, timing};
use crate::db::{Session, Sql, sql};
use crate::ids::JobId;
use crate::points::sweep;
use crate::schema::LockSpace;
use crate::time::Time;
use crate::{Call, Error, Result, limits};

/// How long a call that stops codes or grants waits for its schedule before it commits without one.
const STOP_WAIT: Duration = Duration::from_secs(2);

/// Due now, unless it is given a time.
pub(crate) async fn create(tx: &mut Session, kind: Kind, due_at: Option<Time>) -> Result<Job> {
    let insert = sql!(
        "INSERT INTO perks.jobs (kind, due_at) VALUES ($1, coalesce($2, perks.now()))
         RETURNING *, perks.now()",
        kind,
        due_at,
    );
    tx.query(insert).await?.one()
}

/// Stores a waiting job's time and limit.
pub(crate) fn replan(job: &Job) -> Sql {
    sql!(
        "UPDATE perks.jobs SET due_at = $2, max_targets = $3 WHERE id = $1",
        job.id,
        job.due_at,
        job.max_targets
    )
}

/// Waits for the chunks in hand and keeps new ones out until the transaction ends.
pub(crate) async fn lock(tx: &mut Session, id: JobId) -> Result<Job> {
    tx.defer(LockSpace::Job.exclusive(id.0));
    let read = sql!("SELECT *, perks.now() FROM perks.jobs WHERE id = $1 FOR NO KEY UPDATE", id);
    tx.query(read).await?.optional()?.ok_or(Error::NotFound("job"))
}

pub(crate) fn pause(id: JobId, reason: Option<String>) -> Sql {
    sql!(
        "UPDATE perks.jobs SET paused = true, pause_reason = $2 WHERE id = $1 AND ended_at IS NULL",
        id,
        reason,
    )
}

/// Its chunks are owed new messages, as theirs were dropped during the pause.
pub(crate) fn resume(id: JobId) -> Sql {
    sql!(
        "UPDATE perks.jobs SET paused = false, pause_reason = NULL, sent_at = NULL WHERE id = $1",
        id
    )
}

/// Whoever is still in a chunk or has failed then counts as skipped.
pub(crate) fn cancel(tx: &mut Session, id: JobId) {
    tx.defer(sql!(
        "UPDATE perks.jobs
         SET state = 'cancelled', ended_at = perks.now(), paused = false, pause_reason = NULL
         WHERE id = $1 AND ended_at IS NULL",
        id,
    ));
    tx.defer(dismiss_failures(id));
}

pub(crate) fn dismiss_failures(id: JobId) -> Sql {
    sql!(
        "UPDATE perks.job_exceptions SET status = 'skipped' WHERE job_id = $1 AND status = 'failed'",
        id,
    )
}

pub(crate) enum Retry {
    /// Those with automatic retries left, who have waited a while.
    Due,
    All,
}

/// Puts failed users back into new chunks. The job must be locked.
pub(crate) fn retry_failures(id: JobId, which: Retry) -> Sql {
    let all = matches!(which, Retry::All);
    sql!(include_str!("retry.sql"), id, all, limits::AUTOMATIC_RETRIES, limits::CHUNK_USERS as i64)
}

/// Ends a job that has nothing left to do. It returns a row if this call ended it.
pub(crate) fn complete(job: &Job) -> Sql {
    let retries = if job.kind.waits_for_failures() { i32::MAX } else { limits::AUTOMATIC_RETRIES };
    sql!(
        "UPDATE perks.jobs
         SET state = 'done', ended_at = perks.now(), paused = false, pause_reason = NULL
         WHERE id = $1 AND state = 'running'
           AND NOT EXISTS (SELECT FROM perks.chunks WHERE job_id = $1 AND todo_count > 0)
           AND NOT EXISTS (
               SELECT FROM perks.job_exceptions
               WHERE job_id = $1 AND status = 'failed' AND retry_count < $2
           )
         RETURNING targets",
        job.id,
        retries,
    )
}

/// Where a job's targets are.
#[derive(Clone, Copy, Debug, Default, FromRow)]
pub(crate) struct Tally {
    pub todo: i64,
    pub done: i64,
    pub failed: i64,
    pub skipped: i64,
}

impl Jobs {
    /// Makes sure that the job will be looked at. Call it before the commit: a schedule for a job
    /// that never came to be is harmless, and a job with no schedule is not.
    pub(crate) async fn arm(&self, job: &Job) -> Result<()> {
        let at = timing::early_start(job.due_at, job.now).unwrap_or(timing::next_watch(job.now));
        self.dispatch.schedule(job.kind.workers().0, job.id, at).await
    }

    /// After the commit, gets a job going that is due before its schedule fires.
    pub(crate) async fn nudge(&self, job: &Job) {
        if timing::early_start(job.due_at, job.now).is_some() {
            return;
        }
        // SQS counts whole seconds; the worker waits out the rest.
        let delay = Duration::from_secs((job.due_at - job.now).num_seconds().max(0) as u64);
        let hint = [Hint::Advance { job: job.id }];
        if let Err(error) = self.dispatch.send(job.kind.workers().0, &hint, delay).await {
            tracing::warn!(%error, job = %job.id, "the job will start from its schedule");
        }
    }

    /// Commits a call, and sees to the job that it left with work to do, if it did.
    pub(crate) async fn finish_with<T: serde::Serialize>(
        &self,
        tx: Session,
        job: Option<Job>,
        reply: T,
    ) -> Result<T> {
        let Some(job) = job else { return tx.finish(reply).await };
        if !job.kind.follows_a_stop() {
            self.arm(&job).await?;
        } else if !matches!(tokio::time::timeout(STOP_WAIT, self.arm(&job)).await, Ok(Ok(()))) {
            tracing::warn!(job = %job.id, "no schedule; a message or the daily run will start the job");
        }
        let reply = tx.finish(reply).await?;
        self.nudge(&job).await;
        Ok(reply)
    }

    pub(super) async fn daily(&self) -> Result<()> {
        let woken = self.wake_open_jobs().await;
        sweep::start(self, &Call::by("schedule")).await.and(woken)
    }

    /// Catches every job whose schedule was lost. One that only waits for an operator is left alone.
    async fn wake_open_jobs(&self) -> Result<()> {
        let open =
            sql!(
            "SELECT *, perks.now() FROM perks.job_tallies
             WHERE ended_at IS NULL AND NOT paused AND (todo > 0 OR failed = 0 OR fewest_retries < $1 OR NOT kind = ANY($2))",
            limits::AUTOMATIC_RETRIES,
            Kind::VARIANTS.iter().copied().filter(|kind| kind.waits_for_failures()).collect::<Vec<_>>(),
        );
        for job in self.db.query(open).await?.all::<Job>()? {
            self.arm(&job).await?;
            self.nudge(&job).await;
        }
        Ok(())
    }

    /// For a dispatcher that keeps its messages in memory, and so starts with none.
    pub async fn restart(&self) -> Result<()> {
        self.db.query(sql!("UPDATE perks.jobs SET sent_at = NULL WHERE ended_at IS NULL")).await?;
        self.wake_open_jobs().await
    }
}
