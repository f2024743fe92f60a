//! Campaigns as they are shown.

use chrono::{DateTime, Utc};
use postgres_from_row::FromRow;
use postgres_types::Json;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{Audience, Repeat};
use crate::approval::{self, Approval};
use crate::db::{Session, Sql, sql};
use crate::gift::Reward;
use crate::ids::{CampaignId, JobId};
use crate::job::{PauseCause, State};
use crate::page::{Page, Paging};
use crate::time::Time;
use crate::values::{Amount, Budget, HoldoutPercent, Name, Note};
use crate::{Db, Error, Result, limits};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::Display)]
#[derive(strum::EnumString, strum::VariantArray)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE", ascii_case_insensitive)]
#[schema(as = CampaignStatus)]
pub enum Status {
    AwaitingApproval,
    Reserved,
    Producing,
    Produced,
    Completed,
    Cancelled,
    Revoking,
    Revoked,
}

/// The five counts sum to `targets`. All are 0 until the audience is frozen. A repeating campaign has those
/// of all its runs together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Counts {
    pub targets: i64,
    pub pending: i64,
    pub completed: i64,
    pub failed: i64,
    pub skipped: i64,
    pub revoked: i64,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Campaign {
    pub id: CampaignId,
    /// For staff alone.
    pub name: Name,
    /// The only name that its recipients see.
    pub title: Option<Name>,
    pub description: Option<Note>,
    pub audience: Audience,
    pub reward: Reward,
    pub repeat: Option<Repeat>,
    /// The repeating campaign that this is a run of.
    pub series_id: Option<CampaignId>,
    /// How many runs it has had, and how many of those are paused.
    #[serde(default)]
    pub runs: i64,
    #[serde(default)]
    pub paused_runs: i64,
    pub budget: Option<Budget>,
    /// What it has given in all, in the reward's unit, even if that was revoked later.
    #[serde(default)]
    pub given: i64,
    pub holdout_percent: Option<HoldoutPercent>,
    pub status: Status,
    #[serde(default)]
    pub approval: Approval,
    /// While it awaits approval: the most that it could give, in the reward's unit, unless nothing bounds that.
    pub could_give: Option<i64>,
    pub paused: bool,
    /// Why it paused itself. Resuming accepts an audience that is over `max_targets`.
    pub pause_reason: Option<String>,
    #[serde(skip)]
    pub pause_cause: PauseCause,
    /// For a repeating campaign, the time of its next run, or of its last once it has ended.
    pub scheduled_at: DateTime<Utc>,
    pub max_targets: Option<Amount>,
    pub produced_at: Option<DateTime<Utc>>,
    pub ended_at: Option<DateTime<Utc>>,
    pub counts: Counts,
    /// Users whose grant could not be revoked. They keep the campaign `REVOKING` until retried.
    pub failed_revocations: i64,
    pub created_at: DateTime<Utc>,
    pub created_by: String,
    pub revoked_by: Option<String>,
    pub revoke_reason: Option<String>,
    #[serde(skip)]
    pub(crate) job_id: Option<JobId>,
}

impl Campaign {
    /// How many have got it, even if it was revoked later.
    pub fn granted(&self) -> i64 {
        self.counts.completed + self.counts.revoked
    }

    /// Whether it will change with nobody's help, once it is due.
    pub fn is_moving(&self) -> bool {
        !self.paused
            && (self.paused_runs == 0 || self.status != Status::Produced)
            && match self.status {
                Status::Reserved | Status::Producing => true,
                Status::Produced => self.counts.pending > 0 || self.counts.failed == 0,
                Status::Revoking => self.failed_revocations == 0,
                Status::AwaitingApproval
                | Status::Completed
                | Status::Cancelled
                | Status::Revoked => false,
            }
    }
}

#[derive(FromRow)]
struct Record {
    id: CampaignId,
    name: Name,
    title: Option<Name>,
    description: Option<Note>,
    repeat: Option<Json<Repeat>>,
    series_id: Option<CampaignId>,
    budget: Option<Budget>,
    holdout_percent: Option<HoldoutPercent>,
    audience: Json<Audience>,
    reward: Json<Reward>,
    job_id: JobId,
    #[from_row(flatten)]
    approval: Approval,
    could_give: Option<i64>,
    state: State,
    revoke_state: Option<State>,
    paused: bool,
    pause_reason: Option<String>,
    #[from_row(flatten)]
    pause_cause: PauseCause,
    due_at: Time,
    max_targets: Option<Amount>,
    frozen_at: Option<Time>,
    ended_at: Option<Time>,
    runs: i64,
    open_runs: i64,
    paused_runs: i64,
    targets: i64,
    pending: i64,
    done: i64,
    given: i64,
    failed: i64,
    revoked: i64,
    revoke_failed: i64,
    created_at: Time,
    created_by: String,
    revoked_by: Option<String>,
    revoke_reason: Option<String>,
}

impl From<Record> for Campaign {
    fn from(record: Record) -> Self {
        let is_awaited = record.pause_cause.is(approval::Refusal::AwaitingApproval);
        let status = match (record.revoke_state, record.state) {
            _ if is_awaited => Status::AwaitingApproval,
            (Some(State::Done), _) => Status::Revoked,
            (Some(_), _) => Status::Revoking,
            (None, State::Waiting) => Status::Reserved,
            (None, State::Freezing) => Status::Producing,
            (None, State::Running) => Status::Produced,
            (None, State::Done) if record.open_runs > 0 => Status::Produced,
            (None, State::Done) => Status::Completed,
            (None, State::Cancelled) => Status::Cancelled,
        };
        let Record { targets, pending, done, failed, revoked, .. } = record;
        let counts = Counts {
            targets,
            pending,
            completed: done - revoked,
            failed,
            skipped: targets - pending - done - failed,
            revoked,
        };
        // Its audience may have grown since it was counted.
        let for_all_targets = (record.repeat.is_none() && record.frozen_at.is_some())
            .then(|| targets.saturating_mul(record.reward.0.size()));
        let could_give = for_all_targets
            .map(|all| record.budget.map_or(all, |budget| all.min(budget.get())))
            .or(record.could_give);
        Self {
            id: record.id,
            name: record.name,
            title: record.title,
            description: record.description,
            audience: record.audience.0,
            reward: record.reward.0,
            repeat: record.repeat.map(|repeat| repeat.0),
            series_id: record.series_id,
            runs: record.runs,
            paused_runs: record.paused_runs,
            budget: record.budget,
            given: record.given,
            holdout_percent: record.holdout_percent,
            status,
            approval: record.approval,
            could_give: could_give.filter(|_| is_awaited),
            paused: record.paused && !is_awaited,
            pause_reason: record.pause_reason.filter(|_| !is_awaited),
            pause_cause: if is_awaited { PauseCause::default() } else { record.pause_cause },
            scheduled_at: record.due_at,
            max_targets: record.max_targets,
            produced_at: record.frozen_at,
            ended_at: record.ended_at,
            counts,
            failed_revocations: record.revoke_failed,
            created_at: record.created_at,
            created_by: record.created_by,
            revoked_by: record.revoked_by,
            revoke_reason: record.revoke_reason,
            job_id: Some(record.job_id),
        }
    }
}

async fn select(tx: &mut Session, filtered: Sql) -> Result<Vec<Campaign>> {
    Ok(tx.query(filtered).await?.all::<Record>()?.into_iter().map(Campaign::from).collect())
}

pub(crate) async fn read(tx: &mut Session, id: CampaignId) -> Result<Campaign> {
    let one = sql!(concat!(include_str!("record.sql"), "WHERE campaigns.id = $1"), id);
    select(tx, one).await?.pop().ok_or(Error::NotFound("campaign"))
}

pub async fn get(db: &Db, id: CampaignId) -> Result<Campaign> {
    read(&mut db.begin(), id).await
}

/// The campaign itself, and its runs.
pub(crate) async fn part_ids(tx: &mut Session, id: CampaignId) -> Result<Vec<CampaignId>> {
    tx.query(sql!("SELECT id FROM perks.campaign_parts WHERE whole_id = $1", id)).await?.values()
}

/// Newest first. A campaign that does not repeat has none.
pub async fn runs(db: &Db, id: CampaignId, paging: &Paging) -> Result<Page<Campaign>> {
    let mut tx = db.begin();
    tx.query(sql!("SELECT id FROM perks.campaigns WHERE id = $1", id))
        .await?
        .optional_value::<CampaignId>()?
        .ok_or(Error::NotFound("campaign"))?;
    let page = sql!(
        concat!(
            include_str!("record.sql"),
            "WHERE campaigns.series_id = $1 AND campaigns.id < $2 ORDER BY campaigns.id DESC LIMIT $3"
        ),
        id,
        paging.after()?.unwrap_or(i64::MAX),
        paging.fetch(),
    );
    Ok(paging.page(select(&mut tx, page).await?, |run| run.id.0))
}

#[derive(Clone, Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct CampaignFilter {
    /// Any part of its name or its title.
    #[param(value_type = Option<String>, min_length = 1)]
    pub q: Option<Name>,
    pub status: Option<Status>,
}

/// Newest first, without runs.
pub async fn list(db: &Db, filter: CampaignFilter, paging: &Paging) -> Result<Page<Campaign>> {
    let (mut tx, mut found, mut before) =
        (db.begin(), Vec::new(), paging.after()?.unwrap_or(i64::MAX));
    // A status follows from several jobs, so it is filtered here and not a second time in SQL.
    while (found.len() as i64) < paging.fetch() {
        let next = sql!(
            concat!(
                include_str!("record.sql"),
                "WHERE campaigns.id < $1 AND campaigns.series_id IS NULL
                    AND ($3::text IS NULL OR strpos(perks.searchable(concat_ws(' ', campaigns.name, campaigns.title)), perks.searchable($3)) > 0)
                ORDER BY campaigns.id DESC LIMIT $2"
            ),
            before,
            paging.fetch(),
            filter.q.clone(),
        );
        let next = select(&mut tx, next).await?;
        let Some(last) = next.last() else { break };
        before = last.id.0;
        found.extend(
            next.into_iter()
                .filter(|campaign| filter.status.is_none_or(|status| campaign.status == status)),
        );
    }
    Ok(paging.page(found, |campaign| campaign.id.0))
}

/// Those that are scheduled, running or being revoked, soonest first.
pub async fn unfinished(db: &Db) -> Result<Vec<Campaign>> {
    let open = sql!(
        concat!(
            include_str!("record.sql"),
            "WHERE campaigns.id = ANY(ARRAY(
                 SELECT campaigns.id FROM perks.campaigns JOIN perks.jobs ON jobs.id IN (job_id, revoke_job_id)
                 WHERE jobs.ended_at IS NULL
             ))
             ORDER BY job.due_at LIMIT $1",
        ),
        limits::PAGE_ROWS,
    );
    select(&mut db.begin(), open).await
}

/// The latest hundred with their first start, newest first, without the cost of their counts.
pub async fn names(db: &Db) -> Result<Vec<(CampaignId, String, Time)>> {
    let latest = sql!(
        "SELECT id, name, coalesce(repeat_from, (SELECT due_at FROM perks.jobs WHERE id = job_id))
        FROM perks.campaigns WHERE series_id IS NULL ORDER BY id DESC LIMIT 100"
    );
    Ok(db.query(latest).await?.0.iter().map(|row| (row.get(0), row.get(1), row.get(2))).collect())
}
