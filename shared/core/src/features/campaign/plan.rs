//! Registering a campaign, copying it, and editing it.

use std::fmt;
use std::str::FromStr;

use postgres_types::Json;
use serde::{Deserialize, Serialize};
use serde_with::{DeserializeFromStr, SerializeDisplay};
use utoipa::ToSchema;

use super::actions::lock_jobs;
use super::approval::{Change, review};
use super::audience::Due;
use super::{
    Audience, Campaign, GrantCampaign, Refusal, Repeat, RepeatCampaign, Status, budget, record,
};
use crate::call::Outcome;
use crate::clock::Clock;
use crate::coupon::given;
use crate::db::{Session, sql};
use crate::gift::Reward;
use crate::ids::CampaignId;
use crate::job::{Job, JobKind, State, control};
use crate::message::Message;
use crate::time::{Moment, Time};
use crate::values::{Amount, Budget, HoldoutPercent, Name, Note};
use crate::{Call, Error, Jobs, Result, admin_log, message};

/// A future time, or `"now"`.
#[derive(Clone, Copy, Debug, SerializeDisplay, DeserializeFromStr)]
pub enum Start {
    Now,
    At(Moment),
}

impl Start {
    /// A time in the past is refused: it is more likely a mistyped year than a wish to start at once.
    pub(super) fn resolve(self, clock: &Clock) -> Result<Time> {
        match self {
            Self::Now => Ok(clock.now),
            Self::At(moment) => {
                Some(moment.start(clock.zone())).filter(|&time| time > clock.now).ok_or_else(|| {
                    Error::invalid(
                        "scheduled_at",
                        message!("future_or_now", "must be in the future, or \"now\""),
                    )
                })
            }
        }
    }
}

impl FromStr for Start {
    type Err = Message;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text == "now" { Ok(Self::Now) } else { text.parse().map(Self::At) }
    }
}

impl fmt::Display for Start {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Now => f.write_str("now"),
            Self::At(moment) => moment.fmt(f),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CampaignIn {
    /// For staff alone.
    pub name: Name,
    /// The only name that its recipients see. Without it they see none.
    pub title: Option<Name>,
    pub description: Option<Note>,
    pub audience: Audience,
    pub reward: Reward,
    /// A future time, or `"now"`.
    #[schema(value_type = String, example = "now")]
    pub scheduled_at: Start,
    /// A larger audience pauses the campaign before any grant.
    pub max_targets: Option<Amount>,
    /// Run at `scheduled_at`, and then again and again.
    pub repeat: Option<Repeat>,
    /// The most that it gives in all, in the reward's unit. A run that does not fit pauses before any grant.
    pub budget: Option<Budget>,
    /// This share of the audience gets nothing, so that the results can show what the gift changed.
    pub holdout_percent: Option<HoldoutPercent>,
}

/// An absent field is unchanged, and null clears an optional one.
#[serde_with::apply(Option<Option> => #[serde(default, with = "serde_with::rust::double_option")])]
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CampaignEdit {
    pub name: Option<Name>,
    /// The title and the budget can also be changed after the campaign has started.
    #[schema(value_type = Option<Name>)]
    pub title: Option<Option<Name>>,
    #[schema(value_type = Option<Note>)]
    pub description: Option<Option<Note>>,
    pub audience: Option<Audience>,
    pub reward: Option<Reward>,
    #[schema(value_type = Option<String>)]
    pub scheduled_at: Option<Start>,
    #[schema(value_type = Option<Amount>)]
    pub max_targets: Option<Option<Amount>>,
    /// A campaign that repeats cannot become one that does not, nor the other way round. Copy it instead.
    #[schema(value_type = Option<Repeat>)]
    pub repeat: Option<Option<Repeat>>,
    #[schema(value_type = Option<Budget>)]
    pub budget: Option<Option<Budget>>,
    #[schema(value_type = Option<HoldoutPercent>)]
    pub holdout_percent: Option<Option<HoldoutPercent>>,
}

impl CampaignEdit {
    fn changes_the_plan(&self) -> bool {
        let rest = Self { title: None, budget: None, ..self.clone() };
        serde_json::json!(rest) != serde_json::json!({})
    }

    fn applied_to(self, stored: Campaign) -> CampaignIn {
        CampaignIn {
            name: self.name.unwrap_or(stored.name),
            title: self.title.unwrap_or(stored.title),
            description: self.description.unwrap_or(stored.description),
            audience: self.audience.unwrap_or(stored.audience),
            reward: self.reward.unwrap_or(stored.reward),
            scheduled_at: self
                .scheduled_at
                .unwrap_or(Start::At(Moment::Instant(stored.scheduled_at))),
            max_targets: self.max_targets.unwrap_or(stored.max_targets),
            repeat: self.repeat.unwrap_or(stored.repeat),
            budget: self.budget.unwrap_or(stored.budget),
            holdout_percent: self.holdout_percent.unwrap_or(stored.holdout_percent),
        }
    }
}

impl From<CampaignIn> for CampaignEdit {
    fn from(plan: CampaignIn) -> Self {
        Self {
            name: Some(plan.name),
            title: Some(plan.title),
            description: Some(plan.description),
            audience: Some(plan.audience),
            reward: Some(plan.reward),
            scheduled_at: Some(plan.scheduled_at),
            max_targets: Some(plan.max_targets),
            repeat: Some(plan.repeat),
            budget: Some(plan.budget),
            holdout_percent: Some(plan.holdout_percent),
        }
    }
}

impl CampaignIn {
    /// Checks what it names, and fixes its times.
    async fn checked(self, tx: &mut Session, due: Due) -> Result<Self> {
        if let Some(batch) = self.reward.batch() {
            given::check_can_give(tx, batch, due.at).await?;
        }
        let repeat = self.repeat.map(|repeat| repeat.checked(due.at, due.zone)).transpose()?;
        Ok(Self { audience: self.audience.checked(tx, due).await?, repeat, ..self })
    }

    /// Runs share one budget and one holdout, so those that have run must stay comparable with the rest.
    fn check_against(&self, stored: &Campaign) -> Result<()> {
        let field = if self.repeat.is_some() != stored.repeat.is_some() {
            let problem = message!(
                "repeat_is_fixed",
                "cannot be added or removed; copy the campaign instead"
            );
            return Err(Error::invalid("repeat", problem));
        } else if stored.runs > 0 && self.reward.unit() != stored.reward.unit() {
            "reward"
        } else if stored.runs > 0 && self.holdout_percent != stored.holdout_percent {
            "holdout_percent"
        } else {
            return Ok(());
        };
        Err(Error::invalid(
            field,
            message!(
                "fixed_by_a_run",
                "cannot be changed like that once there is a run; copy the campaign instead"
            ),
        ))
    }
}

pub async fn create(jobs: &Jobs, call: &Call, input: CampaignIn) -> Result<Outcome<Campaign>> {
    jobs.once(call, jobs.db.begin(), async |tx| register(tx, call, input).await).await
}

/// Registers a new campaign that differs from this one only by the changes, which must give its start.
pub async fn copy(
    jobs: &Jobs,
    call: &Call,
    id: CampaignId,
    changes: CampaignEdit,
) -> Result<Outcome<Campaign>> {
    changes
        .scheduled_at
        .ok_or_else(|| Error::invalid("scheduled_at", message!("is_required", "is required")))?;
    jobs.once(call, jobs.db.begin(), async |tx| {
        let plan = changes.applied_to(record::read(tx, id).await?);
        register(tx, call, plan).await
    })
    .await
}

async fn register(
    tx: &mut Session,
    call: &Call,
    input: CampaignIn,
) -> Result<(Campaign, Option<Job>)> {
    let clock: Clock = tx.query(Clock::read()).await?.one()?;
    let due_at = input.scheduled_at.resolve(&clock)?;
    let plan = input.clone().checked(tx, Due { at: due_at, zone: clock.zone() }).await?;
    let kind = if plan.repeat.is_some() { RepeatCampaign::SPEC } else { GrantCampaign::SPEC };
    let max_targets = plan.max_targets.map(Amount::get).or(clock.settings.default_max_targets);
    let job = Job { max_targets, ..control::create_as(tx, kind, Some(due_at)).await? };
    tx.defer(control::replan(&job));
    let insert = sql!(
        "INSERT INTO perks.campaigns (name, title, description, audience, reward, repeat, repeat_from, budget, holdout_percent, job_id, created_by)
        VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11) RETURNING id",
        plan.name,
        plan.title,
        plan.description,
        Json(plan.audience),
        Json(plan.reward),
        plan.repeat.map(Json),
        plan.repeat.map(|_| due_at),
        plan.budget.map(Budget::get),
        plan.holdout_percent.map(HoldoutPercent::get),
        job.id,
        call.actor.clone(),
    );
    let id: CampaignId = tx.query(insert).await?.value()?;
    review(tx, call, id, Change::Made).await?;
    tx.defer(admin_log::entry(call, "campaign.create", id, &input));
    Ok((record::read(tx, id).await?, Some(job)))
}

/// An edit of a repeating campaign applies to the runs that are still to come. Its title applies to them all.
pub async fn edit(
    jobs: &Jobs,
    call: &Call,
    id: CampaignId,
    edit: CampaignEdit,
) -> Result<Outcome<Campaign>> {
    jobs.once(call, jobs.db.begin(), async |tx| {
        let (job, _) = lock_jobs(tx, id).await?;
        let stored = record::read(tx, id).await?;
        let (is_a_run, is_ahead) = (
            stored.series_id.is_some(),
            job.state == State::Waiting && stored.revoked_by.is_none(),
        );

        if is_a_run && edit.budget.is_some() || edit.changes_the_plan() && (is_a_run || !is_ahead) {
            return Err(Refusal::CampaignStarted.into());
        }
        tx.defer(admin_log::entry(call, "campaign.edit", id, &edit));
        if let Some(title) = edit.title.clone() {
            let parts = record::part_ids(tx, id).await?;
            tx.defer(sql!(
                "UPDATE perks.campaigns SET title = $2 WHERE id = ANY($1)",
                parts,
                title
            ));
        }
        if let Some(budget) = edit.budget {
            budget::change(tx, id, budget).await?;
        }
        let is_new_plan = edit.changes_the_plan();
        let raises_the_budget = edit
            .budget
            .zip(stored.budget)
            .is_some_and(|(new, old)| new.is_none_or(|new| new > old));
        let change = match (is_new_plan, raises_the_budget) {
            (true, _) => Change::Replanned(&stored),
            (false, true) => Change::BudgetRaised(&stored),
            (false, false) => Change::TitleOrLowerBudget,
        };
        let is_unstarted = is_ahead && !is_a_run && stored.runs == 0;
        let job = if is_new_plan { replan(tx, job, stored.clone(), edit).await? } else { job };
        let needs_review = is_new_plan
            || raises_the_budget
            || is_unstarted
            || stored.status == Status::AwaitingApproval && !is_a_run;
        if needs_review {
            review(tx, call, id, change).await?;
        }
        Ok((record::read(tx, id).await?, needs_review.then_some(job)))
    })
    .await
}

async fn replan(tx: &mut Session, job: Job, stored: Campaign, edit: CampaignEdit) -> Result<Job> {
    let clock: Clock = tx.query(Clock::read()).await?.one()?;
    let due_at = edit.scheduled_at.map_or(Ok(job.due_at), |start| start.resolve(&clock))?;
    let plan =
        edit.applied_to(stored.clone()).checked(tx, Due { at: due_at, zone: clock.zone() }).await?;
    plan.check_against(&stored)?;
    // The edit form sends the next run's time back unchanged, to the second, and that must not reset `repeat_from`.
    // Otherwise a monthly campaign that began on 31 January and is edited in February would stay on the 28th.
    let every = |repeat: Option<Repeat>| repeat.map(|repeat| repeat.every);
    let schedule_is_unchanged =
        due_at.timestamp() == job.due_at.timestamp() && every(plan.repeat) == every(stored.repeat);
    let due_at = if schedule_is_unchanged { job.due_at } else { due_at };
    tx.defer(sql!(
        "UPDATE perks.campaigns
        SET name = $2, description = $3, audience = $4, reward = $5, holdout_percent = $6, repeat = $7, repeat_from = coalesce($8, repeat_from)
        WHERE id = $1",
        stored.id,
        plan.name,
        plan.description,
        Json(plan.audience),
        Json(plan.reward),
        plan.holdout_percent.map(HoldoutPercent::get),
        plan.repeat.map(Json),
        (plan.repeat.is_some() && !schedule_is_unchanged).then_some(due_at),
    ));
    let job = Job { due_at, max_targets: plan.max_targets.map(Amount::get), ..job };
    tx.defer(control::replan(&job));
    Ok(job)
}
