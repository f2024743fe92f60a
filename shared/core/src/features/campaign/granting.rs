//! The job that grants a campaign, or one run of it.

use std::collections::HashSet;

use async_trait::async_trait;
use postgres_from_row::FromRow;
use postgres_types::Json;
use serde::Serialize;
use utoipa::ToSchema;

use super::audience::Due;
use super::{Audience, budget, repeat};
use crate::clock::Clock;
use crate::coupon::given;
use crate::db::{Session, Sql, column, sql};
use crate::event::{self, EventData, EventType};
use crate::gift::{self, Origin, Reward};
use crate::ids::{CampaignId, JobId, UserKey};
use crate::job::Worker::{GrantConsumer, GrantProducer};
use crate::job::{Exception, JobKind, Spec};
use crate::time::Time;
use crate::user::User;
use crate::{Error, Jobs, Result, connector};

/// A campaign or a run has given its last gift. It comes after all of them, and has no user.
#[derive(FromRow, Serialize, ToSchema)]
pub struct CampaignCompleted {
    campaign_id: CampaignId,
    /// The repeating campaign, if this is one of its runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    series_id: Option<CampaignId>,
    title: Option<String>,
    /// How many users got it.
    granted: i64,
}

impl EventData for CampaignCompleted {
    const TYPE: EventType = EventType::CampaignCompleted;
}

#[derive(FromRow)]
pub(crate) struct GrantCampaign {
    id: CampaignId,
    series_id: Option<CampaignId>,
    title: Option<String>,
    audience: Json<Audience>,
    reward: Json<Reward>,
    holdout_percent: Option<i64>,
    once_per_user_days: Option<i64>,
    due_at: Time,
    must_reserve: bool,
}

#[async_trait]
impl JobKind for GrantCampaign {
    const SPEC: Spec = Spec {
        waits_for_failures: true,
        late_metric: Some("CampaignsLate"),
        ..Spec::new("grant", GrantProducer, GrantConsumer)
    };
    type User = User;

    fn payload(job: JobId) -> Sql {
        sql!(
            "SELECT id, series_id, title, audience, reward, holdout_percent, once_per_user_days,
                (SELECT due_at FROM perks.jobs WHERE id = $1),
                (SELECT coalesce(budget, unapproved_most) FROM perks.campaigns WHERE id = coalesce(own.series_id, own.id)) IS NOT NULL
                    AND (SELECT true FROM perks.budget_reservations WHERE campaign_id = own.id) IS NULL AS must_reserve
            FROM perks.campaigns AS own WHERE job_id = $1",
            job,
        )
    }

    async fn targets(&self, tx: &mut Session, clock: &Clock) -> Result<Sql> {
        record_campaign_in_span(self.id);
        let due = Due { at: self.due_at, zone: clock.zone() };
        self.audience.0.check_currency(tx, due).await?;
        let members =
            repeat::not_reached_by(self.nearby_runs(tx).await?, self.audience.0.members(tx, due));
        // A grant of points or a code writes more rows than one of time, so fewer fit in a chunk.
        let weight = if self.reward.0.is_time() { 1 } else { 2 };
        Ok(members
            .inside(&format!("SELECT key, {weight} AS weight, unknown_id FROM ({{}}) AS members")))
    }

    async fn work(
        &self,
        tx: &mut Session,
        clock: &Clock,
        mut users: Vec<User>,
    ) -> Result<Vec<Exception>> {
        record_campaign_in_span(self.id);
        if self.must_reserve {
            budget::reserve(tx, self.id, self.whole_id()).await?;
        }
        // Skip closed and recently reached users before drawing the holdout. The holdout and the recipients then come
        // from the same population, so comparing them is fair.
        let closed = Error::from(gift::Refusal::UserClosed);
        let mut exceptions = skip(&mut users, closed.code(), |user| user.closed);
        let reached = self.reached_meanwhile(tx, &users).await?;
        exceptions.extend(skip(&mut users, "reached_recently", |user| reached.contains(&user.key)));
        let held_out = self.hold_out(tx, &users, clock.now).await?;
        exceptions.extend(skip(&mut users, "holdout", |user| held_out.contains(&user.key)));

        let mut origin = Origin {
            campaign: Some(self.id),
            series: self.series_id,
            title: self.title.clone(),
            ..Origin::default()
        };
        if let Some(batch) = self.reward.0.batch() {
            origin.codes = given::draw_for(tx, batch, column(&users, |user| user.key)).await?;
        }
        let refused = gift::give_to_all(tx, clock, users, self.reward.0, origin).await?;
        exceptions.extend(
            refused.into_iter().map(|(user, refusal)| Exception::failed(user, refusal.code())),
        );
        Ok(exceptions)
    }

    async fn on_completion(tx: &mut Session, job: JobId) -> Result<()> {
        let completed = sql!(
            "SELECT campaigns.id AS campaign_id, series_id, title, done::bigint AS granted, targets, clock.*
            FROM perks.campaigns, LATERAL (SELECT done, targets FROM perks.job_tallies WHERE id = job_id OFFSET 0) AS tally, perks.clock
            WHERE job_id = $1",
            job,
        );
        let rows = tx.query(completed).await?;
        let completed: CampaignCompleted = rows.one()?;
        // Only a one-off campaign raises the alarm for an empty audience. A run can be empty for good reason, such as a
        // day on which nobody has a birthday.
        if completed.series_id.is_none() && rows.0[0].try_get::<_, i64>("targets")? == 0 {
            tracing::warn!(metric = "CampaignsEmpty", "nobody matched");
        }
        tx.defer(event::record(&rows.one()?, [(event::NOBODY, completed)]));
        Ok(())
    }

    async fn afterwards(jobs: &Jobs) -> Result<()> {
        connector::defer_soon(jobs).await
    }
}

impl GrantCampaign {
    /// The campaign that staff made: this one, or the one that this is a run of.
    fn whole_id(&self) -> CampaignId {
        self.series_id.unwrap_or(self.id)
    }

    async fn nearby_runs(&self, tx: &mut Session) -> Result<Vec<CampaignId>> {
        if self.once_per_user_days.is_some() {
            repeat::nearby_runs(tx, self.id).await
        } else {
            Ok(Vec::new())
        }
    }

    /// Two runs can be frozen before either has granted, so this is checked again under the users' locks.
    async fn reached_meanwhile(
        &self,
        tx: &mut Session,
        users: &[User],
    ) -> Result<HashSet<UserKey>> {
        let (runs, keys) = (self.nearby_runs(tx).await?, column(users, |user| user.key));
        if runs.is_empty() {
            return Ok(HashSet::new());
        }
        let fresh = repeat::not_reached_by(runs, sql!("SELECT unnest($1::bigint[]) AS key", keys));
        Ok(HashSet::from_iter(
            tx.query(fresh.inside("SELECT unnest($1::bigint[]) EXCEPT ({})")).await?.values()?,
        ))
    }

    /// Records those who are held out, and returns them.
    async fn hold_out(
        &self,
        tx: &mut Session,
        users: &[User],
        now: Time,
    ) -> Result<HashSet<UserKey>> {
        let Some(percent) = self.holdout_percent else { return Ok(HashSet::new()) };
        let record = sql!(
            "INSERT INTO perks.holdouts SELECT key, $2, $3 FROM unnest($1::bigint[]) AS key
            WHERE perks.is_held_out(key, $4, $5) RETURNING user_key",
            column(users, |user| user.key),
            self.id,
            now,
            self.whole_id(),
            percent,
        );
        Ok(HashSet::from_iter(tx.query(record).await?.values()?))
    }
}

/// Removes the users who match from `users`, and returns them as skipped. Skipped users are never retried.
fn skip(users: &mut Vec<User>, reason: &str, is_skipped: impl Fn(&User) -> bool) -> Vec<Exception> {
    users
        .extract_if(.., |user| is_skipped(user))
        .map(|user| Exception::skipped(user.key, reason))
        .collect()
}

pub(super) fn record_campaign_in_span(campaign: CampaignId) {
    tracing::Span::current().record("campaign_id", campaign.0);
}
