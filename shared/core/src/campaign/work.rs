//! A campaign's two jobs: granting and revoking.

use postgres_from_row::FromRow;
use postgres_types::Json;

use super::Audience;
use crate::db::{Session, Sql, sql};
use crate::gift::{self, Origin, Revoker, Reward, Target};
use crate::ids::{CampaignId, JobId};
use crate::job::Exception;
use crate::settings::Clock;
use crate::user::User;
use crate::{Error, Result};

#[derive(FromRow)]
struct Plan {
    id: CampaignId,
    audience: Json<Audience>,
    reward: Json<Reward>,
    #[from_row(flatten)]
    clock: Clock,
}

async fn plan(tx: &mut Session, job: JobId) -> Result<Plan> {
    let read = sql!(
        "SELECT id, audience, reward, clock.* FROM perks.campaigns, perks.clock WHERE job_id = $1",
        job
    );
    let plan: Plan = tx.query(read).await?.one()?;
    tracing::Span::current().record("campaign_id", plan.id.0);
    Ok(plan)
}

pub async fn audience(tx: &mut Session, job: JobId) -> Result<Sql> {
    let plan = plan(tx, job).await?;
    plan.audience.0.check_currency(tx, &plan.clock).await?;
    // A grant of points writes three rows for one of time, so fewer fit in a chunk.
    let members = plan.audience.0.members(&plan.clock);
    Ok(match plan.reward.0 {
        Reward::Points { .. } => {
            members.inside("SELECT key, 2 AS weight, unknown_id FROM ({}) AS members")
        }
        _ => members,
    })
}

pub async fn grant(
    tx: &mut Session,
    job: JobId,
    clock: &Clock,
    users: Vec<User>,
) -> Result<Vec<Exception>> {
    let plan = plan(tx, job).await?;
    let origin = Origin { campaign: Some(plan.id), ..Origin::default() };
    let (_, refused) = gift::give(tx, clock, users, plan.reward.0, origin).await?;
    let exceptions = refused.into_iter().map(|(user, refusal)| match refusal {
        Error::Gift(gift::Refusal::UserClosed) => Exception::skipped(user, refusal.code()),
        _ => Exception::failed(user, refusal.code()),
    });
    Ok(exceptions.collect())
}

/// Those whom the campaign reached before it was stopped.
pub fn granted(revoke_job: JobId) -> Sql {
    sql!(
        "SELECT unnest(done) AS key, 1 AS weight, NULL::text AS unknown_id
         FROM perks.chunks JOIN perks.campaigns USING (job_id) WHERE revoke_job_id = $1",
        revoke_job,
    )
}

pub async fn revoke(
    tx: &mut Session,
    job: JobId,
    clock: &Clock,
    users: Vec<User>,
) -> Result<Vec<Exception>> {
    let read = sql!(
        "SELECT id, revoked_by AS actor, revoke_reason AS reason FROM perks.campaigns
         WHERE revoke_job_id = $1",
        job,
    );
    let row = tx.query(read).await?;
    let (id, by): (CampaignId, Revoker) = (row.value()?, row.one()?);
    tracing::Span::current().record("campaign_id", id.0);
    gift::revoke(tx, clock, users, Target::Campaign(id), by).await?;
    Ok(Vec::new())
}
