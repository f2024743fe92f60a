//! A job's progress, for work that has no record of its own to show it on.

use chrono::{DateTime, Utc};
use postgres_from_row::FromRow;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::control::{self, Retry};
use super::{JobKind, KindName, PauseCause, State};
use crate::call::Outcome;
use crate::db::{Sql, sql};
use crate::error::Refuses;
use crate::ids::JobId;
use crate::{Call, Db, Error, Jobs, Result, admin_log, approval};

#[derive(Debug, Serialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
enum Refusal {
    /// Resuming only its job would make up every run that fell in the pause.
    #[error("this job belongs to a repeating campaign; resume the campaign instead")]
    JobRepeats,
}

impl Refuses for Refusal {}

#[derive(Clone, Debug, FromRow, Serialize, Deserialize, ToSchema)]
pub struct JobReport {
    pub id: JobId,
    pub kind: KindName,
    pub state: State,
    pub paused: bool,
    pub pause_reason: Option<String>,
    #[serde(skip)]
    #[from_row(flatten)]
    pub pause_cause: PauseCause,
    /// How many users it covers; null until they are known.
    pub targets: Option<i64>,
    #[from_row(rename = "todo")]
    pub pending: i64,
    pub failed: i64,
    pub skipped: i64,
    pub due_at: DateTime<Utc>,
    pub ended_at: Option<DateTime<Utc>>,
}

impl JobReport {
    pub(crate) fn latest<K: JobKind>() -> Sql {
        sql!(
            "SELECT * FROM perks.job_tallies WHERE id = (SELECT max(id) FROM perks.jobs WHERE kind::text = $1)",
            K::SPEC.name
        )
    }

    pub(crate) fn read(id: JobId) -> Sql {
        sql!("SELECT * FROM perks.job_tallies WHERE id = $1", id)
    }
}

pub async fn report(db: &Db, id: JobId) -> Result<JobReport> {
    db.query(JobReport::read(id)).await?.optional()?.ok_or(Error::NotFound("job"))
}

/// Gets a job going that has paused itself or has failed for some users.
pub async fn resume(jobs: &Jobs, call: &Call, id: JobId) -> Result<Outcome<JobReport>> {
    jobs.once(call, jobs.db.begin(), async |tx| {
        let job = Some(control::lock(tx, id).await?).filter(|job| !job.has_ended());
        if let Some(job) = &job {
            if job.pause_cause.is(approval::Refusal::AwaitingApproval) {
                return Err(approval::Refusal::AwaitingApproval.into());
            } else if jobs.timer(job).is_some() {
                return Err(Refusal::JobRepeats.into());
            }
            tx.defer(control::retry_failures(id, Retry::All));
            tx.defer(control::resume(id));
        }
        tx.defer(admin_log::entry(call, "job.resume", id, &serde_json::json!({})));
        let report = tx.query(JobReport::read(id)).await?.one()?;
        Ok((report, job))
    })
    .await
}
