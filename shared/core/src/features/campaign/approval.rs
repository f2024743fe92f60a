//! Daily limits and approval for campaigns. A campaign that awaits approval is a paused job. `budget::reserve` checks
//! the approved amount again before the first grant, because the audience may have grown.

use postgres_from_row::FromRow;
use serde_json::json;

use super::actions::lock_jobs;
use super::audience::Due;
use super::{Campaign, RepeatCampaign, Status, record, repeat};
use crate::approval::{ApprovalIn, ApprovalOver, Refusal};
use crate::call::Outcome;
use crate::clock::Clock;
use crate::coupon::batch::Batch;
use crate::daily_limits::{self, DailyLimits, Worth};
use crate::db::{ALLOW_SCANS, BACK_TO_KEYED, Session, Sql, sql};
use crate::gift::Reward;
use crate::ids::CampaignId;
use crate::job::{Job, control};
use crate::{Call, Error, Jobs, Result, admin_log};

/// An approval covers up to twice the amount that the approver saw, so that normal growth of the audience before the
/// start does not need a second approval.
const APPROVED_GROWTH: i64 = 2;

/// What has happened to a campaign, with how it was before.
#[derive(Clone, Copy)]
pub(super) enum Change<'a> {
    Made,
    Replanned(&'a Campaign),
    BudgetRaised(&'a Campaign),
    /// A new title or a lower budget. `requested_by` stays as it was, so making this edit does not bar a key from
    /// approving the campaign.
    TitleOrLowerBudget,
}

#[derive(FromRow)]
struct ReviewRules {
    #[from_row(flatten)]
    limits: DailyLimits,
    #[from_row(flatten)]
    approval_over: ApprovalOver,
    was_charged: bool,
}

/// Charges the campaign to the caller's daily limits, and pauses it if it needs approval. Call this after storing a new
/// or changed campaign, with the campaign locked.
pub(super) async fn review(
    tx: &mut Session,
    call: &Call,
    id: CampaignId,
    change: Change<'_>,
) -> Result<()> {
    let rules = sql!(include_str!("review_rules.sql"), call.actor.clone(), id);
    let (rules, campaign): (ReviewRules, _) =
        (tx.query(rules).await?.one()?, record::read(tx, id).await?);
    let (each, size) = (worth_of(tx, campaign.reward).await?, campaign.reward.size());
    let is_slight = matches!(change, Change::TitleOrLowerBudget);
    let is_limited = rules.limits.apply_to(each) && !is_slight;
    let unapproved = rules.approval_over.most_rewards(each);
    let rewards =
        if is_limited || unapproved.is_some() { most_rewards(tx, &campaign).await? } else { None };
    let could_give = rewards.map(|count| count.saturating_mul(size));

    if is_limited {
        let counted = already_counted(tx, change, rules.was_charged).await?;
        tx.defer(daily_limits::charge(
            call,
            each.times(rewards.unwrap_or(i64::MAX)).beyond(counted),
        ));
        // What was counted becomes its budget, so that a growing audience cannot get round the limit.
        tx.defer(sql!(
            "UPDATE perks.campaigns SET budget = greatest($2::bigint, 1) WHERE id = $1",
            id,
            could_give
        ));
    }
    let is_wholly_charged =
        is_limited && (rules.was_charged || !matches!(change, Change::BudgetRaised(_)));
    tx.defer(sql!(
        include_str!("record_review.sql"),
        id,
        unapproved.map(|count| count * size),
        could_give,
        call.actor.clone(),
        is_slight,
        is_wholly_charged,
    ));

    let job = campaign.job_id.ok_or(Error::NotFound("job"))?;
    if unapproved.is_some_and(|unapproved| rewards.is_none_or(|rewards| rewards > unapproved)) {
        tx.defer(control::pause_on_top(job, Error::from(Refusal::AwaitingApproval).message()));
    } else if campaign.status == Status::AwaitingApproval {
        let (own, _) = lock_jobs(tx, id).await?;
        release(tx, &own).await?;
    }
    Ok(())
}

/// Resumes a job that was awaiting approval. If several runs of a repeating campaign came due meanwhile, only the
/// latest is made.
async fn release(tx: &mut Session, job: &Job) -> Result<()> {
    tx.defer(control::lift_top_pause(job.id));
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

/// The part of a changed campaign that is not counted against the key again. A key that replans somebody else's
/// campaign is charged for all of it, or it could turn that budget to its own ends for free.
async fn already_counted(tx: &mut Session, change: Change<'_>, was_charged: bool) -> Result<Worth> {
    let earlier = match change {
        Change::Replanned(earlier) if was_charged => earlier,
        Change::BudgetRaised(earlier) => earlier,
        _ => return Ok(Worth::default()),
    };
    Ok(worth_of(tx, earlier.reward).await?.times(rewards_in_budget(earlier).unwrap_or(0)))
}

async fn worth_of(tx: &mut Session, reward: Reward) -> Result<Worth> {
    let Some(batch) = reward.batch() else { return Ok(reward.worth()) };
    Ok(tx.query(Batch::read(batch)).await?.one::<Batch>()?.reward.worth())
}

fn rewards_in_budget(campaign: &Campaign) -> Option<i64> {
    campaign.budget.map(|budget| budget.get() / campaign.reward.size())
}

/// The most rewards that the campaign could give: its current audience or what its budget pays for, whichever is
/// smaller. `None` for a repeating campaign with no budget, which has no upper bound.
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
        tx.defer(Sql::script(ALLOW_SCANS));
        let count =
            campaign.audience.members(tx, due).inside("SELECT count(*) FROM ({}) AS members");
        let count = tx.query(count).await?.value()?;
        tx.defer(Sql::script(BACK_TO_KEYED));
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
