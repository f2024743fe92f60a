//! Registering a campaign, and editing it.

use std::fmt;
use std::str::FromStr;

use postgres_types::Json;
use serde::{Deserialize, Serialize};
use serde_with::{DeserializeFromStr, SerializeDisplay};
use utoipa::ToSchema;

use super::actions::lock_current_job;
use super::jobs::GrantCampaign;
use super::{Audience, Campaign, Refusal, Status, record};
use crate::call::Outcome;
use crate::db::sql;
use crate::gift::Reward;
use crate::ids::CampaignId;
use crate::job::{Job, control};
use crate::message;
use crate::message::Message;
use crate::settings::Clock;
use crate::time::{Moment, Time};
use crate::values::{Amount, Name, Note};
use crate::{Call, Error, Jobs, Result, admin_log};

/// A future time, or `"now"`.
#[derive(Clone, Copy, Debug, SerializeDisplay, DeserializeFromStr)]
pub enum Start {
    Now,
    At(Moment),
}

impl Start {
    /// A time in the past is refused: it is more likely a mistyped year than a wish to start at once.
    fn resolve(self, clock: &Clock) -> Result<Time> {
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
}

/// An absent field is unchanged, and null clears an optional one.
#[serde_with::apply(Option<Option> => #[serde(default, with = "serde_with::rust::double_option")])]
#[serde_with::skip_serializing_none]
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CampaignEdit {
    pub name: Option<Name>,
    /// This alone can also be changed after the campaign has started.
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
}

impl CampaignEdit {
    fn changes_only_the_title(&self) -> bool {
        matches!(
            self,
            Self {
                title: Some(_),
                name: None,
                description: None,
                audience: None,
                reward: None,
                scheduled_at: None,
                max_targets: None
            }
        )
    }
}

pub async fn create(jobs: &Jobs, call: &Call, input: CampaignIn) -> Result<Outcome<Campaign>> {
    jobs.once(call, jobs.db.begin(), async |tx| {
    let clock: Clock = tx.query(Clock::read()).await?.one()?;
    let due_at = input.scheduled_at.resolve(&clock)?;
    let audience = input.audience.clone().checked(tx, &clock).await?;
    let max_targets = input.max_targets.map(Amount::get).or(clock.settings.default_max_targets);

    let job = Job { max_targets, ..control::create::<GrantCampaign>(tx, Some(due_at)).await? };
    tx.defer(control::replan(&job));
    let insert = sql!(
        "INSERT INTO perks.campaigns (name, title, description, audience, reward, job_id, created_by)
         VALUES ($1, $2, $3, $4, $5, $6, $7) RETURNING id",
        input.name.clone(),
        input.title.clone(),
        input.description.clone(),
        Json(audience),
        Json(input.reward),
        job.id,
        call.actor.clone(),
    );
    let id: CampaignId = tx.query(insert).await?.value()?;
    tx.defer(admin_log::entry(call, "campaign.create", id, &input));
    let campaign = record::read(tx, id).await?;
    Ok((campaign, Some(job)))
}).await
}

pub async fn edit(
    jobs: &Jobs,
    call: &Call,
    id: CampaignId,
    edit: CampaignEdit,
) -> Result<Outcome<Campaign>> {
    jobs.once(call, jobs.db.begin(), async |tx| {
        let job = lock_current_job(tx, id).await?;
        tx.defer(admin_log::entry(call, "campaign.edit", id, &edit));
        if let Some(title) = edit.title.clone() {
            tx.defer(sql!("UPDATE perks.campaigns SET title = $2 WHERE id = $1", id, title));
        }
        let stored = record::read(tx, id).await?;
        if edit.changes_only_the_title() {
            return Ok((stored, None));
        } else if stored.status != Status::Reserved {
            return Err(Refusal::CampaignStarted.into());
        }
        let clock: Clock = tx.query(Clock::read()).await?.one()?;

        let audience = match edit.audience {
            Some(audience) => audience.checked(tx, &clock).await?,
            None => stored.audience,
        };
        tx.defer(sql!(
            "UPDATE perks.campaigns SET name = $2, description = $3, audience = $4, reward = $5
         WHERE id = $1",
            id,
            edit.name.map_or(stored.name, |name| name.to_string()),
            edit.description.map_or(stored.description, |new| new.map(|text| text.to_string())),
            Json(audience),
            Json(edit.reward.unwrap_or(stored.reward)),
        ));
        let job = Job {
            due_at: edit.scheduled_at.map_or(Ok(job.due_at), |start| start.resolve(&clock))?,
            max_targets: edit.max_targets.map_or(job.max_targets, |new| new.map(Amount::get)),
            ..job
        };
        tx.defer(control::replan(&job));
        let campaign = record::read(tx, id).await?;
        Ok((campaign, Some(job)))
    })
    .await
}
