//! Daily limits and approval for campaigns. One that waits is paused, and its budget's reservation checks again, in
//! case its audience has grown.

use serde_json::json;

use super::actions::lock_jobs;
use super::audience::Due;
use super::{Campaign, RepeatCampaign, Status, record, repeat};
use crate::approval::{ApprovalIn, ApprovalOver, Refusal};
use crate::call::Outcome;
use crate::coupon::batch::Batch;
use crate::daily_limits::{self, DailyLimits, Worth};
use crate::db::{Session, Sql, sql};
use crate::gift::Reward;
use crate::ids::CampaignId;
use crate::job::{Job, control};
use crate::settings::Clock;
use crate::{Call, Error, Jobs, Result, admin_log};

/// An audience changes a little between the approval and the start, which must not hold a campaign up.
const APPROVED_GROWTH: i64 = 2;

/// What has happened to a campaign, with how it was before.
#[derive(Clone, Copy)]
pub(super) enum Change<'a> {
    Made,
    Replanned(&'a Campaign),
    BudgetRaised(&'a Campaign),
    /// A new title or a lower budget, by which nobody becomes its author.
    Slight,
}

/// Follows the storing of a new or changed campaign, which must be locked.
pub(super) async fn review(
    tx: &mut Session,
    call: &Call,
    id: CampaignId,
    change: Change<'_>,
) -> Result<()> {
    let rules = sql!(
        "SELECT approval_over_points, approval_over_days, points_per_day, days_per_day,
            (SELECT charged_to = $1 FROM perks.campaigns WHERE id = $2) IS true AS was_charged
        FROM perks.settings LEFT JOIN (SELECT * FROM perks.api_keys WHERE name = $1) AS key ON true WHERE only_row",
        call.actor.clone(), id,
    );
    let (rules, campaign) = (tx.query(rules).await?, record::read(tx, id).await?);
    let (each, size) = (worth_of(tx, campaign.reward).await?, campaign.reward.size());
    let is_slight = matches!(change, Change::Slight);
    let is_limited = rules.one::<DailyLimits>()?.apply_to(each) && !is_slight;
    let unapproved = rules.one::<ApprovalOver>()?.most_rewards(each);
    let rewards =
        if is_limited || unapproved.is_some() { most_rewards(tx, &campaign).await? } else { None };
    let was_charged: bool = rules.0[0].try_get("was_charged")?;
    if is_limited {
        // A budget that was not counted against this key must not be turned to its own ends for free.
        let earlier = match change {
            Change::Replanned(earlier) if was_charged => Some(earlier),
            Change::BudgetRaised(earlier) => Some(earlier),
            _ => None,
        };
        let counted = match earlier {
            Some(earlier) => {
                worth_of(tx, earlier.reward).await?.times(rewards_in_budget(earlier).unwrap_or(0))
            }
            None => Worth::default(),
        };
        tx.defer(daily_limits::charge(
            call,
            each.times(rewards.unwrap_or(i64::MAX)).beyond(counted),
        ));
        // What was counted becomes its budget, so that a growing audience cannot get round the limit.
        tx.defer(sql!(
            "UPDATE perks.campaigns SET budget = greatest($2::bigint, 1) WHERE id = $1",
            id,
            rewards.map(|count| count.saturating_mul(size))
        ));
    }
    tx.defer(sql!(
        "UPDATE perks.campaigns SET unapproved_most = $2, could_give = $3, approved_by = NULL, revision = revision + 1,
            requested_by = CASE WHEN $5 THEN coalesce(requested_by, created_by) ELSE $4 END,
            charged_to = CASE WHEN $5 THEN charged_to WHEN $6 THEN $4 END
        WHERE id = $1",
        id,
        unapproved.map(|count| count * size),
        rewards.map(|count| count.saturating_mul(size)),
        call.actor.clone(), is_slight, is_limited && (was_charged || !matches!(change, Change::BudgetRaised(_))),
    ));
    let job = campaign.job_id.ok_or(Error::NotFound("job"))?;
    if unapproved.is_some_and(|unapproved| rewards.is_none_or(|rewards| rewards > unapproved)) {
        tx.defer(control::pause(job, Some(Error::from(Refusal::AwaitingApproval).message())));
    } else if campaign.status == Status::AwaitingApproval {
        let (own, _) = lock_jobs(tx, id).await?;
        release(tx, &own).await?;
    }
    Ok(())
}

/// Of the runs that fell due while it waited, only the latest is made.
async fn release(tx: &mut Session, job: &Job) -> Result<()> {
    tx.defer(control::resume(job.id));
    if job.kind.0 == RepeatCampaign::SPEC.name {
        let mut due = job.due_at;
        while let Some(next) =
            repeat::next_run(tx, job.id, due).await?.filter(|&next| next <= job.now)
        {
            due = next;
        }
        control::set_timer(tx, job, Some(due));
    }
    Ok(())
}

async fn worth_of(tx: &mut Session, reward: Reward) -> Result<Worth> {
    let Some(batch) = reward.batch() else { return Ok(reward.worth()) };
    Ok(tx.query(Batch::read(batch)).await?.one::<Batch>()?.reward.worth())
}

fn rewards_in_budget(campaign: &Campaign) -> Option<i64> {
    campaign.budget.map(|budget| budget.get() / campaign.reward.size())
}

/// The most rewards that it could give with its audience as it is now. Nothing but a budget bounds one that repeats.
async fn most_rewards(tx: &mut Session, campaign: &Campaign) -> Result<Option<i64>> {
    let members = if campaign.repeat.is_some() {
        None
    } else if campaign.produced_at.is_some() {
        Some(campaign.counts.targets)
    } else {
        let due = Due {
            at: campaign.scheduled_at,
            zone: tx.query(Clock::read()).await?.one::<Clock>()?.zone(),
        };
        tx.defer(Sql::script(
            "SET LOCAL plan_cache_mode = force_custom_plan; SET LOCAL enable_seqscan = on",
        ));
        let count =
            campaign.audience.members(tx, due).inside("SELECT count(*) FROM ({}) AS members");
        let count = tx.query(count).await?.value()?;
        tx.defer(Sql::script("SET LOCAL plan_cache_mode = force_generic_plan; SET LOCAL enable_seqscan = off; SET LOCAL enable_nestloop = on"));
        Some(count)
    };
    Ok(members.into_iter().chain(rewards_in_budget(campaign)).min())
}

/// A run is approved with its whole campaign. If the start has passed meanwhile, the campaign starts at once.
pub async fn approve(
    jobs: &Jobs,
    call: &Call,
    id: CampaignId,
    input: ApprovalIn,
) -> Result<Outcome<Campaign>> {
    jobs.once(call, jobs.db.begin(), async |tx| {
        let whole = record::read(tx, id).await?.series_id.unwrap_or(id);
        let (own, mut waiting) = lock_jobs(tx, whole).await?;
        waiting.push(own);
        waiting.retain(awaits_approval);
        let seen = record::read(tx, whole).await?;
        if seen.approval.is_due(!waiting.is_empty(), call, input)? {
            tx.defer(sql!(
                "UPDATE perks.campaigns SET unapproved_most = $3, approved_by = $2 WHERE id = $1",
                whole,
                call.actor.clone(),
                seen.could_give.map(|most| most.saturating_mul(APPROVED_GROWTH))
            ));
            for job in &waiting {
                release(tx, job).await?;
            }
            tx.defer(admin_log::entry(call, "campaign.approve", whole, &json!({})));
        }
        Ok((record::read(tx, id).await?, waiting))
    })
    .await
}

pub(super) fn awaits_approval(job: &Job) -> bool {
    job.pause_cause.is(Refusal::AwaitingApproval)
}
