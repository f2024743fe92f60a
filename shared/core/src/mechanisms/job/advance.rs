//! The producer and the watchdog: one look at a job, and whatever it needs next.

use std::time::Duration;

use postgres_from_row::FromRow;
use tokio::time::Instant;

use super::control::{self, Retry};
use super::{Hint, Job, Jobs, State, timing};
use crate::db::sql;
use crate::ids::JobId;
use crate::time::Time;
use crate::{Result, limits};

/// Re-sent at one visit: enough to keep the workers busy until the next, without flooding a queue
/// that is merely slow.
const RESENT_CHUNKS: i64 = 1_000;
/// Left for freezing after the wait for the instant.
const FREEZE_ALLOWANCE: Duration = Duration::from_secs(20);

#[derive(FromRow)]
struct Progress {
    todo: i64,
    retries_left: bool,
    last_progress: Option<Time>,
}

impl Jobs {
    pub(super) async fn advance(&self, id: JobId, deadline: Instant) -> Result<()> {
        let job = loop {
            let Some(job) = self.wait_until_due(id, deadline).await? else { return Ok(()) };
            match self.timer(&job) {
                // Loop again, because the timer's next run may be overdue too.
                Some(timer) => self.ring(timer, id).await?,
                None => break job,
            }
        };
        if job.state == State::Running {
            self.watch(&job).await?;
        } else {
            self.freeze(&job).await?;
        }
        self.send_owed_chunks(&job).await?;
        self.try_complete(&job).await
    }

    /// The job, if it can run now. Whatever happens next, its next look is already scheduled.
    async fn wait_until_due(&self, id: JobId, deadline: Instant) -> Result<Option<Job>> {
        loop {
            let job: Option<Job> = self.db.query(Job::read(id)).await?.optional()?;
            let Some(job) = job.filter(|job| !job.paused && !job.has_ended()) else {
                return Ok(None);
            };
            if job.state == State::Running {
                return Ok(Some(job));
            }
            self.schedule_next_look(&job).await?;
            let wait = (job.due_at - job.now).to_std().unwrap_or_default();
            if wait.is_zero() {
                return Ok(Some(job));
            }
            let far_off = timing::early_start(job.due_at, job.now).is_some();
            if far_off
                || !self.dispatch.does_time_pass()
                || Instant::now() + wait + FREEZE_ALLOWANCE > deadline
            {
                self.start_if_due_soon(&job).await?;
                return Ok(None);
            }
            tokio::time::sleep(wait).await;
        }
    }

    async fn watch(&self, job: &Job) -> Result<()> {
        let progress = sql!(
            "SELECT todo, CASE WHEN sent_at IS NOT NULL THEN greatest(sent_at, worked_at) END AS last_progress,
                    (fewest_retries < $2) IS TRUE AS retries_left
             FROM perks.job_tallies WHERE id = $1",
            job.id,
            limits::AUTOMATIC_RETRIES,
        );
        let progress: Progress = self.db.query(progress).await?.one()?;
        if progress.todo == 0 && !progress.retries_left {
            return Ok(());
        }
        self.schedule_next_look(job).await?;

        if progress.todo == 0 {
            let mut tx = self.db.begin();
            if control::lock(&mut tx, job.id).await?.state == State::Running {
                tx.defer(control::retry_failures(job.id, Retry::Due));
            }
            tx.commit().await?;
        } else if progress.last_progress.is_some_and(|at| job.now - at >= timing::STALLED_AFTER) {
            tracing::warn!(
                metric = "JobsStuck",
                todo = progress.todo,
                "no progress; re-sending chunks"
            );
            self.send_chunks(job, Some(RESENT_CHUNKS)).await?;
        }
        Ok(())
    }

    /// Sends a message for each unfinished chunk of a job that is new, resumed or retried. Setting `sent_at` first
    /// makes sure that only one of two concurrent producers sends them.
    async fn send_owed_chunks(&self, job: &Job) -> Result<()> {
        let claim = sql!(
            "UPDATE perks.jobs SET sent_at = perks.now()
             WHERE id = $1 AND sent_at IS NULL AND state = 'running' AND NOT paused RETURNING id",
            job.id,
        );
        let mut tx = self.db.begin();
        let claimed = !tx.query(claim).await?.is_empty();
        tx.commit().await?;
        if claimed { self.send_chunks(job, None).await } else { Ok(()) }
    }

    async fn send_chunks(&self, job: &Job, at_most: Option<i64>) -> Result<()> {
        let open = sql!(
            "SELECT number FROM perks.chunks WHERE job_id = $1 AND todo_count > 0
             ORDER BY worked_at NULLS FIRST, number LIMIT $2",
            job.id,
            at_most,
        );
        let numbers = self.db.query(open).await?.values()?;
        let hints: Vec<_> = numbers
            .into_iter()
            .map(|number| Hint::Chunk { job: job.id, number, round: 0 })
            .collect();
        self.dispatch.send(self.spec(job)?.consumer, &hints, Duration::ZERO).await
    }

    /// Completes the job if nothing is left to do. This needs its own transaction: if the last two chunks checked
    /// inside theirs, each could see the other as unfinished.
    pub(super) async fn try_complete(&self, job: &Job) -> Result<()> {
        let (kind, mut tx) = (self.spec(job)?, self.db.begin());
        let only_failures_left = sql!(
            "SELECT FROM perks.jobs WHERE id = $1 AND state = 'running'
                 AND NOT EXISTS (SELECT FROM perks.chunks WHERE job_id = $1 AND todo_count > 0)",
            job.id,
        );
        let [completed, only_failures_left] =
            tx.pipeline([control::complete(job.id, kind), only_failures_left]).await?;
        if !completed.is_empty() {
            self.kind(job)?.on_completion(&mut tx, job.id).await?;
        }
        tx.commit().await?;
        if let Some(targets) = completed.optional_value::<i64>()? {
            tracing::info!(metric = kind.done_metric, kind = kind.name, targets, "job completed");
        } else if only_failures_left.is_empty() {
            return Ok(());
        }
        self.kind(job)?.afterwards(self).await
    }
}
