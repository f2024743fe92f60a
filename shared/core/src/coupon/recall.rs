//! Recalling codes. They stop working at once; benefits already had are then taken back as a job.

use chrono::{DateTime, Utc};
use postgres_from_row::FromRow;
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use super::codes::{self, CouponDetail, Sight};
use super::{Code, batch};
use crate::db::{Session, Sql, retrying, sql};
use crate::gift::{self, Revoker, Target};
use crate::ids::{BatchId, JobId};
use crate::job::{Exception, Kind, control};
use crate::settings::Clock;
use crate::user::User;
use crate::values::{Note, Whole};
use crate::{Call, Db, Error, Jobs, Result, admin_log};

pub type Serial = Whole<1, { i32::MAX as i64 }>;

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
struct Reach {
    unused: i64,
    redeemed_here: i64,
    revoked: i64,
}

pub async fn recall_batch(
    jobs: &Jobs,
    call: &Call,
    id: BatchId,
    input: &RecallIn,
) -> Result<Recalled> {
    let dry_run = input.dry_run.unwrap_or(false);
    // A dry run is not kept, so its key is free for the real one.
    let mut tx = if dry_run { jobs.db.begin() } else { jobs.db.begin_call(call) };
    let (batch, _) = batch::lock(&mut tx, id).await?;
    let (first, last) = input
        .serials
        .map_or((1, batch.count), |range| (range.from.get() as i32, range.to.get() as i32));
    if input.serials.is_some() && (first > last || last > batch.count) {
        return Err(Error::invalid(
            "serials",
            format!("must be a range within 1 to {}", batch.count),
        ));
    }
    if !dry_run {
        batch::hold_off_redemptions(&mut tx, id);
    }
    let reach: Reach = tx.query(sql!(include_str!("counts.sql"), id, first, last)).await?.one()?;
    let revoked = if input.scope == Scope::All { reach.redeemed_here - reach.revoked } else { 0 };
    let mut recalled = Recalled { dry_run, disabled: reach.unused, revoked, job_id: None };
    if dry_run {
        return Ok(recalled);
    }

    let job =
        if revoked > 0 { Some(control::create(&mut tx, Kind::Recall, None).await?) } else { None };
    recalled.job_id = job.map(|job| job.id);
    record(&mut tx, call, id, (first, last), input.scope, &input.reason, recalled.job_id);
    jobs.finish_with(tx, job, recalled).await
}

/// A single-use code loses its benefit in this same transaction, and a shared one through a job.
pub async fn recall_code(jobs: &Jobs, call: &Call, input: &CodeRecallIn) -> Result<CouponDetail> {
    if input.dry_run == Some(true) {
        return codes::look_up(&jobs.db, call, Sight::All, &input.code).await;
    }
    retrying(|| async {
        let mut tx = jobs.db.begin_call(call);
        let codes::State { batch_id, serial, .. } = codes::find(&mut tx, &input.code).await?;
        let (batch, _) = batch::lock(&mut tx, batch_id).await?;
        batch::hold_off_redemptions(&mut tx, batch_id);

        let scope = input.scope.unwrap_or(Scope::All);
        let mut job = None;
        if scope == Scope::All && batch.shared {
            job = Some(control::create(&mut tx, Kind::Recall, None).await?);
        } else if scope == Scope::All {
            let redeemer = sql!(
                "SELECT * FROM perks.users
                 WHERE key = (SELECT user_key FROM perks.gifts WHERE batch_id = $1 AND serial = $2)
                 FOR NO KEY UPDATE",
                batch_id,
                serial,
            );
            let [users, clock] = tx.flight([redeemer, Clock::read()]).await?;
            let by = Revoker { actor: call.actor.clone(), reason: input.reason.to_string() };
            gift::revoke(
                &mut tx,
                &clock.one()?,
                users.all()?,
                Target::Codes(batch_id, serial, serial),
                by,
            )
            .await?;
        }
        record(
            &mut tx,
            call,
            batch_id,
            (serial, serial),
            scope,
            &input.reason,
            job.map(|job| job.id),
        );
        // The reply is stored, and so must not hold a code that was never used.
        let coupon = codes::describe(&mut tx, Sight::UsedOnly, &input.code).await?;
        jobs.finish_with(tx, job, coupon).await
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

pub(crate) fn targets(job: JobId) -> Sql {
    sql!(
        "SELECT user_key AS key, count(*) AS weight, NULL::text AS unknown_id
         FROM perks.recalls JOIN perks.gifts USING (batch_id)
         WHERE job_id = $1 AND serial BETWEEN first_serial AND last_serial GROUP BY user_key",
        job,
    )
}

pub(crate) async fn work(
    tx: &mut Session,
    job: JobId,
    clock: &Clock,
    users: Vec<User>,
) -> Result<Vec<Exception>> {
    let recall: Recall =
        tx.query(sql!("SELECT * FROM perks.recalls WHERE job_id = $1", job)).await?.one()?;
    let codes = Target::Codes(recall.batch_id, recall.first_serial, recall.last_serial);
    gift::revoke(tx, clock, users, codes, Revoker { actor: recall.actor, reason: recall.reason })
        .await?;
    Ok(Vec::new())
}
