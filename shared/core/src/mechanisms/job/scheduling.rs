//! Making sure that a job with work to do gets looked at.

use std::time::Duration;

use serde::Serialize;

use super::{Hint, Job, JobKind, Jobs, control, timing};
use crate::call::Outcome;
use crate::db::{Session, Sql, sql};
use crate::{Call, Result, limits};

/// How long a call that stops codes or grants waits for its schedule before it commits without one.
const STOP_WAIT: Duration = Duration::from_secs(2);

impl Jobs {
    /// [`Call::once`] for work that returns, beside its reply, the jobs that it left with something to do.
    pub(crate) async fn once<T: Serialize, J: IntoIterator<Item = Job>>(
        &self,
        call: &Call,
        tx: Session,
        work: impl AsyncFnOnce(&mut Session) -> Result<(T, J)>,
    ) -> Result<Outcome<T>> {
        let mut to_start = Vec::new();
        let scheduling = async |tx: &mut Session| {
            let (reply, jobs) = work(tx).await?;
            to_start.extend(jobs);
            for job in &to_start {
                self.schedule_before_commit(job).await?;
            }
            Ok(reply)
        };
        let outcome = call.once(tx, scheduling).await?;
        for job in to_start {
            self.start_if_due_soon(&job).await?;
        }
        Ok(outcome)
    }

    /// Starts a job of the daily run, unless this query finds nobody for it.
    pub(crate) async fn start_if_any<K: JobKind>(&self, targets: Sql) -> Result<()> {
        if self.db.scan(targets.inside("SELECT EXISTS ({})")).await?.value()? {
            let create =
                async |tx: &mut Session| Ok(((), Some(control::create::<K>(tx, None).await?)));
            self.once(&Call::by_schedule(), self.db.begin(), create).await?;
        }
        Ok(())
    }

    /// Makes the schedule before the job commits. A schedule for a job that was rolled back does nothing, but a job
    /// with no schedule might not start until the daily run.
    async fn schedule_before_commit(&self, job: &Job) -> Result<()> {
        if !self.spec(job)?.follows_a_stop {
            return self.schedule_next_look(job).await;
        }
        if !matches!(
            tokio::time::timeout(STOP_WAIT, self.schedule_next_look(job)).await,
            Ok(Ok(()))
        ) {
            tracing::warn!(job = %job.id, "no schedule; a message or the daily run will start the job");
        }
        Ok(())
    }

    pub(crate) async fn schedule_next_look(&self, job: &Job) -> Result<()> {
        let at = timing::early_start(job.due_at, job.now).unwrap_or(timing::next_watch(job.now));
        self.dispatch.schedule(self.spec(job)?.producer, Hint::Advance { job: job.id }, at).await
    }

    /// Sends a message to a job that is due before its schedule fires.
    pub(super) async fn start_if_due_soon(&self, job: &Job) -> Result<()> {
        if timing::early_start(job.due_at, job.now).is_some() {
            return Ok(());
        }
        // SQS counts whole seconds; the worker waits out the rest.
        let delay = (job.due_at - job.now).to_std().unwrap_or_default();
        let hint = [Hint::Advance { job: job.id }];
        if let Err(error) = self.dispatch.send(self.spec(job)?.producer, &hint, delay).await {
            tracing::warn!(%error, job = %job.id, "the job will start from its schedule");
        }
        Ok(())
    }

    /// Catches every job whose schedule was lost. One that only waits for an operator is left alone.
    pub(crate) async fn wake_open_jobs(&self) -> Result<()> {
        let open = sql!(
            "SELECT *, perks.now() FROM perks.job_tallies
             WHERE ended_at IS NULL AND NOT paused
                 AND (todo > 0 OR failed = 0 OR fewest_retries < $1 OR NOT kind::text = ANY($2))",
            limits::AUTOMATIC_RETRIES,
            self.names_of_kinds(|kind| kind.waits_for_failures),
        );
        for job in self.db.query(open).await?.all::<Job>()? {
            self.schedule_next_look(&job).await?;
            self.start_if_due_soon(&job).await?;
        }
        Ok(())
    }

    /// For a dispatcher that keeps its messages in memory, and so starts with none.
    pub async fn restart(&self) -> Result<()> {
        self.db.query(sql!("UPDATE perks.jobs SET sent_at = NULL WHERE ended_at IS NULL")).await?;
        self.wake_open_jobs().await
    }
}
