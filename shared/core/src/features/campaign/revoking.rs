//! Taking back what a campaign gave: from everyone, or from those on a list.

use async_trait::async_trait;
use postgres_from_row::FromRow;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::actions::lock_jobs;
use super::granting::record_campaign_in_span;
use super::{Campaign, Refusal, Status, lists, record};
use crate::call::Outcome;
use crate::clock::Clock;
use crate::db::{Session, Sql, sql};
use crate::gift::cost::{Cost, Gifts};
use crate::gift::{self, Revoker, Target};
use crate::ids::{CampaignId, JobId, ListId};
use crate::job::Worker::{GrantConsumer, GrantProducer};
use crate::job::{Exception, Job, JobKind, JobReport, Spec, control};
use crate::long_read::{self, InPieces, KeyRanges};
use crate::user::User;
use crate::values::Note;
use crate::{Call, Db, Jobs, Result, admin_log, page};

#[serde_with::skip_serializing_none]
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RevokeIn {
    pub reason: Note,
    /// Take it back only from those on this list. The campaign keeps its status.
    pub list_id: Option<ListId>,
    /// Count, and change nothing.
    pub dry_run: Option<bool>,
}

#[serde_with::skip_serializing_none]
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Revoked {
    #[serde(flatten)]
    pub campaign: Campaign,
    /// Of a dry run: what became of the gifts that it covers. `outstanding` is what would be taken back.
    pub cost: Option<Cost>,
    /// Of a dry run that has more to count. It has no `cost` yet.
    pub next_cursor: Option<String>,
    /// The job that takes it back from a list.
    pub job_id: Option<JobId>,
}

#[derive(FromRow)]
pub struct ListRevocation {
    pub list_id: ListId,
    pub list_name: String,
    pub actor: String,
    pub reason: String,
    #[from_row(flatten)]
    pub job: JobReport,
}

/// Revoking from everyone first cancels the campaign, and waits for the chunks that are being granted, so that no grant
/// can commit after the revocation has begun.
pub async fn revoke(
    jobs: &Jobs,
    call: &Call,
    id: CampaignId,
    input: &RevokeIn,
    pieces: &InPieces,
) -> Result<Outcome<Revoked>> {
    if input.dry_run == Some(true) {
        return dry_run(&jobs.db, id, input.list_id, pieces).await.map(Outcome::Fresh);
    }
    jobs.once(call, jobs.db.begin(), async |tx| {
        let (own, runs) = lock_jobs(tx, id).await?;
        let job = match input.list_id {
            _ if own.is::<RevokeCampaign>() => None,
            Some(list) => Some(start_for_list(tx, call, id, list, &input.reason).await?),
            None => {
                runs.iter().chain([&own]).for_each(|job| control::cancel(tx, job.id));
                Some(start_for_all(tx, call, id, &input.reason).await?)
            }
        };
        tx.defer(admin_log::entry(call, "campaign.revoke", id, input));
        let job_id = input.list_id.and(job.as_ref()).map(|job| job.id);
        Ok((
            Revoked {
                campaign: record::read(tx, id).await?,
                cost: None,
                next_cursor: None,
                job_id,
            },
            job,
        ))
    })
    .await
}

async fn start_for_all(
    tx: &mut Session,
    call: &Call,
    id: CampaignId,
    reason: &Note,
) -> Result<Job> {
    let job = control::create::<RevokeCampaign>(tx, None).await?;
    tx.defer(sql!(
        "UPDATE perks.campaigns SET revoke_job_id = $2, revoked_by = $3, revoke_reason = $4 WHERE id = $1",
        id,
        job.id,
        call.actor.clone(),
        reason.clone(),
    ));
    Ok(job)
}

async fn start_for_list(
    tx: &mut Session,
    call: &Call,
    id: CampaignId,
    list: ListId,
    reason: &Note,
) -> Result<Job> {
    let campaign = record::read(tx, id).await?;
    check_list(tx, &campaign, list).await?;
    let job = control::create::<RevokeCampaign>(tx, None).await?;
    tx.defer(sql!(
        "INSERT INTO perks.list_revocations VALUES ($1, $2, $3, $4, $5)",
        job.id,
        id,
        list,
        call.actor.clone(),
        reason.clone()
    ));
    Ok(job)
}

/// While grants are pending or can be retried, somebody on the list could still get the reward afterwards.
async fn check_list(tx: &mut Session, campaign: &Campaign, list: ListId) -> Result<()> {
    lists::check_is_sealed(tx, list, "list_id").await?;
    let is_ahead = campaign.repeat.is_none()
        && matches!(
            campaign.status,
            Status::AwaitingApproval | Status::Reserved | Status::Producing
        );
    if is_ahead || campaign.counts.pending + campaign.counts.failed > 0 {
        Err(Refusal::CampaignGranting.into())
    } else {
        Ok(())
    }
}

/// Those of these rows whose `user_key` is, or was merged with, somebody on the list.
fn on_list(mut rows: Sql, list: Option<ListId>) -> Sql {
    let Some(list) = list else { return rows };
    let list = rows.bind(list);
    rows.inside(&include_str!("on_list.sql").replace("{list}", &list))
}

async fn dry_run(
    db: &Db,
    id: CampaignId,
    list: Option<ListId>,
    pieces: &InPieces,
) -> Result<Revoked> {
    let ((mut users, mut cost), mut allowance): ((KeyRanges, Cost), _) =
        pieces.resume_within_a_request()?;
    let mut tx = db.begin_in_ranges();
    let (campaign, gifts) = (
        record::read(&mut tx, id).await?,
        Gifts::OfCampaigns(record::part_ids(&mut tx, id).await?),
    );
    if let Some(list) = list {
        check_list(&mut tx, &campaign, list).await?;
    }
    let highest_key = long_read::highest_user_key(&mut tx).await?;
    loop {
        let range = gifts.next_range(&mut tx, &mut users, highest_key).await?;
        cost.add(&mut tx, on_list(gifts.among(range), list)).await?;
        if users.is_finished() {
            return Ok(Revoked {
                campaign,
                cost: Some(cost.rounded()),
                next_cursor: None,
                job_id: None,
            });
        } else if allowance.is_used_up() {
            return Ok(Revoked {
                campaign,
                cost: None,
                next_cursor: Some(page::cursor(&(users, cost))),
                job_id: None,
            });
        }
    }
}

/// Oldest first.
pub async fn list_revocations(db: &Db, id: CampaignId) -> Result<Vec<ListRevocation>> {
    let all = sql!(
        "SELECT list_id, (SELECT name FROM perks.lists WHERE id = list_id) AS list_name, actor, reason, job.*
        FROM perks.list_revocations, LATERAL (SELECT * FROM perks.job_tallies WHERE id = job_id OFFSET 0) AS job
        WHERE campaign_id = $1 ORDER BY job_id LIMIT 1000",
        id,
    );
    db.query(all).await?.all()
}

#[derive(FromRow)]
pub(crate) struct RevokeCampaign {
    id: CampaignId,
    list_id: Option<ListId>,
    #[from_row(flatten)]
    by: Revoker,
}

#[async_trait]
impl JobKind for RevokeCampaign {
    const SPEC: Spec = Spec {
        waits_for_failures: true,
        follows_a_stop: true,
        ..Spec::new("revoke_campaign", GrantProducer, GrantConsumer)
    };
    type User = User;

    fn payload(job: JobId) -> Sql {
        sql!(
            "SELECT id, NULL AS list_id, revoked_by AS actor, revoke_reason AS reason FROM perks.campaigns WHERE revoke_job_id = $1
            UNION ALL
            SELECT campaign_id, list_id, actor, reason FROM perks.list_revocations WHERE job_id = $1",
            job,
        )
    }

    /// Those whom the campaign reached before it was stopped.
    async fn targets(&self, _: &mut Session, _: &Clock) -> Result<Sql> {
        let reached = sql!(
            "SELECT unnest(done) AS user_key FROM perks.campaign_parts JOIN perks.chunks USING (job_id) WHERE whole_id = $1",
            self.id,
        );
        Ok(on_list(reached, self.list_id).inside("SELECT user_key AS key, count(*) AS weight, NULL::text AS unknown_id FROM ({}) AS reached GROUP BY 1"))
    }

    async fn work(
        &self,
        tx: &mut Session,
        clock: &Clock,
        users: Vec<User>,
    ) -> Result<Vec<Exception>> {
        record_campaign_in_span(self.id);
        let campaigns = Target::Campaigns(record::part_ids(tx, self.id).await?);
        gift::revoke(tx, clock, users, campaigns, self.by.clone()).await?;
        Ok(Vec::new())
    }
}
