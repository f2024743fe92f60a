//! Creating and steering jobs, inside the transaction of the call that asks for it.

use postgres_from_row::FromRow;
use postgres_types::Json;

use super::{Job, JobKind, Spec};
use crate::db::{LockSpace, Session, Sql, sql};
use crate::ids::JobId;
use crate::message::Message;
use crate::time::Time;
use crate::{Error, Result, limits};

/// Due now, unless it is given a time.
pub(crate) async fn create<K: JobKind>(tx: &mut Session, due_at: Option<Time>) -> Result<Job> {
    create_as(tx, K::SPEC, due_at).await
}

pub(crate) async fn create_as(tx: &mut Session, kind: Spec, due_at: Option<Time>) -> Result<Job> {
    let insert = sql!(
        "INSERT INTO perks.jobs (kind, due_at) VALUES ($1::text::perks.job_kind, coalesce($2, perks.now()))
         RETURNING *, perks.now()",
        kind.name,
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

/// A timer that has no next time is done.
pub(crate) fn set_timer(tx: &mut Session, timer: &Job, next: Option<Time>) {
    tx.defer(match next {
        Some(due_at) => replan(&Job { due_at, ..timer.clone() }),
        None => sql!(
            "UPDATE perks.jobs SET state = 'done', frozen_at = perks.now(), targets = 0, ended_at = perks.now() WHERE id = $1",
            timer.id,
        ),
    });
}

/// Locks the job: waits for the chunks that are being worked, and lets no other start until this transaction ends.
pub(crate) async fn lock(tx: &mut Session, id: JobId) -> Result<Job> {
    tx.defer(LockSpace::Job.exclusive(id.0));
    let read = sql!("SELECT *, perks.now() FROM perks.jobs WHERE id = $1 FOR NO KEY UPDATE", id);
    tx.query(read).await?.optional()?.ok_or(Error::NotFound("job"))
}

/// With a cause if the job is pausing itself.
pub(crate) fn pause(id: JobId, cause: Option<Message>) -> Sql {
    sql!(
        "UPDATE perks.jobs SET paused = true, pause_reason = $2, pause_cause = $3
         WHERE id = $1 AND ended_at IS NULL",
        id,
        cause.as_ref().map(Message::to_string),
        cause.map(Json),
    )
}

/// Pauses a job for this cause. Any other pause is kept beneath it, and is back after [`lift_top_pause`].
pub(crate) fn pause_on_top(id: JobId, cause: Message) -> Sql {
    sql!(
        "UPDATE perks.jobs
         SET paused = true, pause_reason = $2, pause_cause = $3,
             pause_beneath = CASE WHEN paused AND pause_reason IS DISTINCT FROM $2
                 THEN jsonb_build_object('reason', pause_reason, 'cause', pause_cause) ELSE pause_beneath END
         WHERE id = $1 AND ended_at IS NULL",
        id,
        cause.to_string(),
        Json(cause),
    )
}

/// An operator's pause of a job that already has one on top.
pub(crate) fn pause_beneath(id: JobId) -> Sql {
    sql!("UPDATE perks.jobs SET pause_beneath = coalesce(pause_beneath, '{}') WHERE id = $1", id)
}

pub(crate) fn lift_top_pause(id: JobId) -> Sql {
    sql!(
        "UPDATE perks.jobs
         SET paused = pause_beneath IS NOT NULL, pause_reason = pause_beneath ->> 'reason',
             pause_cause = nullif(pause_beneath -> 'cause', 'null'), pause_beneath = NULL, sent_at = NULL
         WHERE id = $1",
        id,
    )
}

/// The jobs that paused themselves on meeting this refusal.
pub(crate) fn paused_by(refusal: impl Into<Error>) -> Sql {
    sql!(
        "SELECT *, perks.now() FROM perks.jobs
         WHERE ended_at IS NULL AND pause_reason IS NOT NULL AND pause_cause ->> 'key' = $1",
        refusal.into().code().to_owned(),
    )
}

/// Why a job paused itself, if it did.
#[derive(Clone, Debug, Default, FromRow)]
pub struct PauseCause {
    pause_reason: Option<String>,
    pause_cause: Option<Json<Message>>,
}

impl PauseCause {
    pub(crate) fn is(&self, refusal: impl Into<Error>) -> bool {
        let refusal = refusal.into();
        self.message().is_some_and(|cause| cause.key == refusal.code())
    }

    pub fn message(&self) -> Option<Message> {
        let reason = self.pause_reason.as_ref()?;
        Some(self.pause_cause.as_ref().map_or_else(|| reason.into(), |cause| cause.0.clone()))
    }
}

/// Unpauses a job. Workers drop its chunk messages during a pause, so `sent_at` is cleared to have them sent again.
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
pub(crate) fn complete(id: JobId, kind: Spec) -> Sql {
    let retries = if kind.waits_for_failures { i32::MAX } else { limits::AUTOMATIC_RETRIES };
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
        id,
        retries,
    )
}
