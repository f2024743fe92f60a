//! Freezing: a job's users, from one snapshot, become its chunks. They stream through, so memory
//! does not grow with the audience.

use chrono::TimeDelta;

use super::{Job, Jobs, State, control};
use crate::clock::Clock;
use crate::db::LockSpace;
use crate::db::{Session, Sql, sql};
use crate::ids::{JobId, UserKey};
use crate::message;
use crate::{Error, Result, limits};

const LATE_AFTER: TimeDelta = TimeDelta::minutes(2);
/// Just inside a function's longest life. A query that takes longer would be run again for ever.
const TIME_LIMIT: std::time::Duration = std::time::Duration::from_mins(14);

/// Cuts keys, in order, into chunks of bounded weight. A user who outweighs a chunk gets their own.
#[derive(Default)]
struct ChunkBuilder {
    keys: Vec<UserKey>,
    weight: usize,
}

impl ChunkBuilder {
    /// Returns the chunk that this user does not fit into.
    fn push(&mut self, key: UserKey, weight: usize) -> Option<Vec<UserKey>> {
        let full = if self.weight + weight > limits::CHUNK_USERS { self.take() } else { None };
        self.keys.push(key);
        self.weight += weight;
        full
    }

    fn take(&mut self) -> Option<Vec<UserKey>> {
        Some(std::mem::take(self).keys).filter(|keys| !keys.is_empty())
    }
}

impl Jobs {
    pub(super) async fn freeze(&self, job: &Job) -> Result<()> {
        // From here on the job cannot be edited, so what is read of it below is final.
        let mut tx = self.db.begin();
        tx.defer(sql!(
            "UPDATE perks.jobs SET state = 'freezing'
             WHERE id = $1 AND state = 'waiting' AND NOT paused AND due_at <= perks.now()",
            job.id,
        ));
        tx.commit().await?;

        let too_slow =
            || Err(Error::Internal("its users could not be read within 14 minutes".into()));
        match tokio::time::timeout(TIME_LIMIT, self.store_chunks(job.id))
            .await
            .unwrap_or_else(|_| too_slow())
        {
            Err(error) if !error.is_transient() => self.pause_for(job.id, &error).await,
            outcome => outcome,
        }
    }

    /// For a fault that trying again will not mend, such as a view that was dropped.
    pub(super) async fn pause_for(&self, id: JobId, error: &Error) -> Result<()> {
        tracing::error!(metric = "JobsStuck", %error, "the job paused itself");
        self.db.query(control::pause(id, Some(error.message()))).await.map(drop)
    }

    async fn store_chunks(&self, id: JobId) -> Result<()> {
        let mut tx = self.db.begin_scan();
        tx.defer(Sql::script("SET LOCAL statement_timeout = '15min'"));
        let [alone, job] =
            tx.pipeline([LockSpace::Freeze.try_exclusive(id.0), Job::read(id)]).await?;
        let job: Job = job.one()?;
        if !alone.value::<bool>()? || job.state != State::Freezing {
            return Ok(());
        }

        let (kind, spec) = (self.kind(&job)?, self.spec(&job)?);
        let [payload, clock] = tx.pipeline([kind.payload(id), Clock::read()]).await?;
        let targets = kind.targets(&mut tx, &clock.one()?, payload).await?;
        let targets = copy_targets(&mut tx, id, targets).await?;
        let over_limit = job.max_targets.filter(|&max| targets > max).map(|max| {
            message!(
                "over_max_targets",
                "the audience of {targets} is over max_targets of {max}",
                targets,
                max
            )
        });
        let frozen = sql!(
            "UPDATE perks.jobs SET state = 'running', frozen_at = perks.now(), targets = $2
             WHERE id = $1 AND state = 'freezing' RETURNING id",
            id,
            targets,
        );
        if tx.query(frozen).await?.is_empty() {
            return Ok(());
        }
        tx.defer(over_limit.clone().map(|cause| control::pause(id, Some(cause))));
        tx.commit().await?;

        tracing::info!(kind = spec.name, targets, "job frozen");
        if let Some(reason) = over_limit {
            tracing::warn!(metric = "JobsStuck", %reason, "the job paused itself");
        }
        if let Some(metric) = spec.late_metric.filter(|_| job.now - job.due_at > LATE_AFTER) {
            tracing::warn!(metric, due_at = %job.due_at, "started late");
        }
        Ok(())
    }
}

/// Returns how many there are.
async fn copy_targets(tx: &mut Session, job: JobId, targets: Sql) -> Result<i64> {
    let cursor = targets.inside(
        "DECLARE targets NO SCROLL CURSOR FOR
         SELECT key, weight::integer, unknown_id FROM ({}) AS targets ORDER BY key",
    );
    tx.query(cursor).await?;

    let (mut builder, mut targets, mut chunks) = (ChunkBuilder::default(), 0, 0..);
    loop {
        let page = tx.query(sql!("FETCH 20000 FROM targets")).await?;
        let mut full_chunks = Vec::new();
        let mut unknown: Vec<String> = Vec::new();
        for row in &page.0 {
            match row.try_get(0)? {
                Some(key) => {
                    full_chunks.extend(builder.push(key, row.try_get::<_, i32>(1)? as usize));
                }
                None => unknown.push(row.try_get(2)?),
            }
        }
        targets += page.len() as i64;
        if page.is_empty() {
            full_chunks.extend(builder.take());
        }

        for (keys, number) in full_chunks.into_iter().zip(&mut chunks) {
            tx.defer(sql!(
                "INSERT INTO perks.chunks (job_id, number, first_key, last_key, todo)
                 VALUES ($1, $2, $3, $4, $5)",
                job,
                number,
                keys[0],
                keys[keys.len() - 1],
                keys,
            ));
        }
        if !unknown.is_empty() {
            tracing::warn!(metric = "GrantsFailed", count = unknown.len(), "unknown users");
            tx.defer(sql!(
                "INSERT INTO perks.job_exceptions (job_id, user_id, status, message)
                 SELECT $1, unnest($2::text[]), 'failed', 'unknown_user'",
                job,
                unknown,
            ));
        }
        if page.is_empty() {
            return Ok(targets);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_heavy_user_shares_a_chunk_with_nobody() {
        let mut builder = ChunkBuilder::default();
        let mut chunks: Vec<_> = [(1, 1), (2, 1), (3, 50_000), (4, 1_250), (5, 1_250), (6, 1)]
            .into_iter()
            .filter_map(|(key, weight)| builder.push(key, weight))
            .collect();
        chunks.extend(builder.take());
        assert_eq!(chunks, [vec![1, 2], vec![3], vec![4, 5], vec![6]]);
    }
}
