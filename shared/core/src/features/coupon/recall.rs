//! Recalling codes. They stop working at once; benefits already had are then taken back as a job.

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use postgres_from_row::FromRow;
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use super::Code;
use super::batch::{self, Batch};
use super::codes::{self, CodeVisibility, CouponDetail};
use crate::call::Outcome;
use crate::clock::Clock;
use crate::db::{Session, Sql, retrying, sql};
use crate::gift::{self, Revoker, Target};
use crate::ids::{BatchId, JobId};
use crate::job::{Exception, JobKind, Spec, Worker, control};
use crate::message;
use crate::user::User;
use crate::values::{BoundedInt, Note};
use crate::{Call, Db, Error, Jobs, Result, admin_log};

pub type Serial = BoundedInt<1, { i32::MAX as i64 }>;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema, strum::EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Scope {
    /// Stop the codes, and let those who have redeemed keep what they got.
    Unused,
    /// Take back their unused benefit too.
    All,
}

/// Both ends are included.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Serials {
    pub from: Serial,
    pub to: Serial,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RecallIn {
    pub scope: Scope,
    pub reason: Note,
    /// Without it, every code that the batch has now.
    pub serials: Option<Serials>,
    /// Count, and change nothing.
    pub dry_run: Option<bool>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CodeRecallIn {
    pub code: Code,
    pub reason: Note,
    /// `all` unless given.
    pub scope: Option<Scope>,
    /// Show the coupon, and change nothing.
    pub dry_run: Option<bool>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Recalled {
    pub dry_run: bool,
    /// Codes that could still have been redeemed.
    pub disabled: i64,
    /// Redemptions whose benefit is taken back.
    pub revoked: i64,
    /// The job that takes them back.
    pub job_id: Option<JobId>,
}

#[derive(Clone, Debug, FromRow, Serialize, Deserialize, ToSchema)]
pub struct Recall {
    pub batch_id: BatchId,
    pub first_serial: i32,
    pub last_serial: i32,
    pub takes_benefits: bool,
    pub job_id: Option<JobId>,
    pub at: DateTime<Utc>,
    pub actor: String,
    pub reason: String,
}

#[derive(FromRow)]
struct Counts {
    unused: i64,
    redeemed_here: i64,
    revoked: i64,
}

pub async fn recall_batch(
    jobs: &Jobs,
    call: &Call,
    id: BatchId,
    input: &RecallIn,
) -> Result<Outcome<Recalled>> {
    if input.dry_run == Some(true) {
        // A dry run is not kept, so its idempotency key is free for the real one.
        let mut tx = jobs.db.begin();
        let serials = input.serials_of(&batch::lock(&mut tx, id).await?.0)?;
        return Ok(Outcome::Fresh(count(&mut tx, id, serials, input.scope).await?));
    }
    jobs.once(call, jobs.db.begin(), async |tx| {
        let serials = input.serials_of(&batch::lock(tx, id).await?.0)?;
        batch::hold_off_redemptions(tx, id);
        let counted = count(tx, id, serials, input.scope).await?;
        let job = if counted.revoked > 0 {
            Some(control::create::<Recall>(tx, None).await?)
        } else {
            None
        };
        let job_id = job.as_ref().map(|job| job.id);
        record(tx, call, id, serials, input.scope, &input.reason, job_id);
        Ok((Recalled { dry_run: false, job_id, ..counted }, job))
    })
    .await
}

impl RecallIn {
    fn serials_of(&self, batch: &Batch) -> Result<(i32, i32)> {
        let Some(Serials { from, to }) = self.serials else { return Ok((1, batch.count)) };
        let (first, last, count) = (from.get() as i32, to.get() as i32, batch.count);
        if first > last || last > count {
            return Err(Error::invalid(
                "serials",
                message!("must_be_a_range", "must be a range within 1 to {count}", count),
            ));
        }
        Ok((first, last))
    }
}

/// What a recall would do.
async fn count(
    tx: &mut Session,
    id: BatchId,
    (first, last): (i32, i32),
    scope: Scope,
) -> Result<Recalled> {
    let counts: Counts =
        tx.query(sql!(include_str!("counts.sql"), id, first, last)).await?.one()?;
    let revoked = if scope == Scope::All { counts.redeemed_here - counts.revoked } else { 0 };
    Ok(Recalled { dry_run: true, disabled: counts.unused, revoked, job_id: None })
}

/// A single-use code loses its benefit in this same transaction, and a shared one through a job.
pub async fn recall_code(
    jobs: &Jobs,
    call: &Call,
    input: &CodeRecallIn,
) -> Result<Outcome<CouponDetail>> {
    if input.dry_run == Some(true) {
        return codes::look_up(&jobs.db, call, CodeVisibility::All, &input.code)
            .await
            .map(Outcome::Fresh);
    }
    retrying(|| {
        jobs.once(call, jobs.db.begin(), async |tx| {
            let codes::State { batch_id, serial, .. } = codes::find(tx, &input.code).await?;
            let (batch, _) = batch::lock(tx, batch_id).await?;
            batch::hold_off_redemptions(tx, batch_id);
            let (scope, mut job) = (input.scope.unwrap_or(Scope::All), None);
            if scope == Scope::All && batch.shared {
                job = Some(control::create::<Recall>(tx, None).await?);
            } else if scope == Scope::All {
                let redeemer = sql!(
                    "SELECT * FROM perks.accounts
                 WHERE key = (SELECT user_key FROM perks.gifts WHERE batch_id = $1 AND serial = $2)
                 FOR NO KEY UPDATE",
                    batch_id,
                    serial,
                );
                let [users, clock] = tx.pipeline([redeemer, Clock::read()]).await?;
                let by = Revoker { actor: call.actor.clone(), reason: input.reason.to_string() };
                gift::revoke(
                    tx,
                    &clock.one()?,
                    users.all()?,
                    Target::Codes(batch_id, serial, serial),
                    by,
                )
                .await?;
            }
            let job_id = job.as_ref().map(|job| job.id);
            record(tx, call, batch_id, (serial, serial), scope, &input.reason, job_id);
            // The reply is stored, and so must not hold a code that was never used.
            Ok((codes::describe(tx, CodeVisibility::UsedOnly, &input.code).await?, job))
        })
    })
    .await
}

/// Oldest first.
pub async fn of_batch(db: &Db, id: BatchId) -> Result<Vec<Recall>> {
    db.query(sql!("SELECT * FROM perks.recalls WHERE batch_id = $1 ORDER BY id LIMIT 1000", id))
        .await?
        .all()
}

fn record(
    tx: &mut Session,
    call: &Call,
    id: BatchId,
    (first, last): (i32, i32),
    scope: Scope,
    reason: &Note,
    job: Option<JobId>,
) {
    tx.defer(sql!(
        "WITH recall AS (
             INSERT INTO perks.recalls (batch_id, first_serial, last_serial, takes_benefits, job_id, actor, reason)
             VALUES ($1, $2, $3, $4, $5, $6, $7)
             RETURNING int4multirange(int4range(first_serial, last_serial + 1)) AS serials
         )
         UPDATE perks.batches
         SET disabled = disabled + serials, revoked = CASE WHEN $4 THEN revoked + serials ELSE revoked END
         FROM recall WHERE id = $1",
        id,
        first,
        last,
        scope == Scope::All,
        job,
        call.actor.clone(),
        reason.clone(),
    ));
    let detail = json!({ "from": first, "to": last, "scope": scope, "reason": reason });
    tx.defer(admin_log::entry(call, "batch.revoke", id, &detail));
}

/// The job that takes back what the recalled codes gave.
#[async_trait]
impl JobKind for Recall {
    const SPEC: Spec = Spec {
        waits_for_failures: true,
        follows_a_stop: true,
        ..Spec::new("recall", Worker::GrantProducer, Worker::GrantConsumer)
    };

    type User = User;

    fn payload(job: JobId) -> Sql {
        sql!("SELECT * FROM perks.recalls WHERE job_id = $1", job)
    }

    async fn targets(&self, _: &mut Session, _: &Clock) -> Result<Sql> {
        Ok(sql!(
            "SELECT user_key AS key, count(*) AS weight, NULL::text AS unknown_id FROM perks.gifts
             WHERE batch_id = $1 AND serial BETWEEN $2 AND $3 GROUP BY user_key",
            self.batch_id,
            self.first_serial,
            self.last_serial,
        ))
    }

    async fn work(
        &self,
        tx: &mut Session,
        clock: &Clock,
        users: Vec<User>,
    ) -> Result<Vec<Exception>> {
        let codes = Target::Codes(self.batch_id, self.first_serial, self.last_serial);
        let by = Revoker { actor: self.actor.clone(), reason: self.reason.clone() };
        gift::revoke(tx, clock, users, codes, by).await?;
        Ok(Vec::new())
    }
}
