//! Lists a campaign's grants, one per target: first the failed and skipped users in `job_exceptions`, then the users in
//! each chunk.

use chrono::{DateTime, Utc};
use postgres_from_row::FromRow;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Campaign, Refusal, Status, record};
use crate::db::{Rows, Session, sql};
use crate::gift::GiftId;
use crate::ids::{CampaignId, UserKey};
use crate::page::{Page, Paging};
use crate::time::Time;
use crate::values::UserId;
use crate::{Db, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[derive(Serialize, Deserialize, ToSchema, strum::Display, strum::EnumString, strum::VariantArray)]
#[serde(rename_all = "UPPERCASE")]
#[strum(serialize_all = "UPPERCASE", ascii_case_insensitive)]
pub enum GrantStatus {
    Pending,
    Completed,
    Failed,
    Skipped,
    Revoked,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Grant {
    pub user_id: String,
    pub status: GrantStatus,
    /// With which this one grant can be revoked.
    pub gift_id: Option<GiftId>,
    pub granted_at: Option<DateTime<Utc>>,
    /// The end of the user's access before the grant, and after it.
    pub before: Option<DateTime<Utc>>,
    pub after: Option<DateTime<Utc>>,
    pub retry_count: i32,
    pub last_failed_message: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
enum Position {
    SetAside(String),
    InChunk(i32, UserKey),
}

type Found = Vec<(Position, Grant)>;

pub async fn grants(
    db: &Db,
    id: CampaignId,
    status: Option<GrantStatus>,
    paging: &Paging,
) -> Result<Page<Grant>> {
    let mut tx = db.begin();
    let campaign = record::read(&mut tx, id).await?;
    if campaign.repeat.is_some() {
        return Err(Refusal::CampaignRepeats.into());
    }
    let (mut found, start) = match paging.after()?.unwrap_or(Position::SetAside(String::new())) {
        Position::InChunk(number, key) => (Vec::new(), (number, key)),
        Position::SetAside(after) => {
            (next_set_aside(&mut tx, &campaign, status, after, paging.fetch()).await?, (0, 0))
        }
    };
    let wanted = paging.fetch() - found.len() as i64;
    found.extend(match status {
        Some(GrantStatus::Revoked) => next_revoked(&mut tx, &campaign, start.1, wanted).await?,
        _ => next_in_chunks(&mut tx, &campaign, status, start, wanted).await?,
    });
    Ok(paging.page(found, |(position, _)| position.clone()).map(|(_, grant)| grant))
}

async fn next_set_aside(
    tx: &mut Session,
    campaign: &Campaign,
    status: Option<GrantStatus>,
    after: String,
    wanted: i64,
) -> Result<Found> {
    let page = sql!(
        "SELECT user_id, upper(status::text) AS status, retry_count, message
         FROM perks.job_exceptions
         WHERE job_id = $1 AND user_id > $2 AND status <> 'retried'
           AND ($3::text IS NULL OR upper(status::text) = $3)
         ORDER BY user_id LIMIT $4",
        campaign.job_id,
        after,
        status.map(|status| status.to_string()),
        wanted,
    );
    let grants = set_aside(&tx.query(page).await?)?.into_iter();
    Ok(grants.map(|grant| (Position::SetAside(grant.user_id.clone()), grant)).collect())
}

/// Reads revoked grants from `revocations` instead of the chunks, since they may be a handful among millions.
async fn next_revoked(
    tx: &mut Session,
    campaign: &Campaign,
    after: UserKey,
    wanted: i64,
) -> Result<Found> {
    let keys = sql!(
        "SELECT user_key FROM perks.revocations WHERE campaign_id = $1 AND user_key > $2
         ORDER BY user_key LIMIT $3",
        campaign.id,
        after,
        wanted,
    );
    let keys = tx.query(keys).await?.values()?;
    in_chunk(tx, campaign, Members { chunk: 0, keys }).await
}

async fn next_in_chunks(
    tx: &mut Session,
    campaign: &Campaign,
    status: Option<GrantStatus>,
    (mut number, mut after): (i32, UserKey),
    wanted: i64,
) -> Result<Found> {
    let (in_todo, in_done) = match status {
        None => (true, true),
        Some(GrantStatus::Pending) => (campaign.counts.pending > 0, false),
        Some(GrantStatus::Skipped) => (was_stopped(campaign), false),
        Some(GrantStatus::Completed) => (false, campaign.counts.completed > 0),
        Some(GrantStatus::Failed | GrantStatus::Revoked) => (false, false),
    };
    let mut found = Vec::new();
    while let left @ 1.. = wanted - found.len() as i64 {
        let next = sql!(
            include_str!("next_members.sql"),
            campaign.job_id,
            number,
            after,
            in_todo,
            in_done,
            left,
            (status.is_some() && campaign.counts.revoked > 0).then_some(campaign.id),
        );
        let Some(members) = tx.query(next).await?.optional::<Members>()? else { break };
        (number, after) = (members.chunk + 1, 0);
        found.extend(in_chunk(tx, campaign, members).await?);
    }
    Ok(found)
}

/// One user's grant, if the frozen audience has them.
pub(super) async fn of_user(
    tx: &mut Session,
    campaign: &Campaign,
    user: &UserId,
) -> Result<Option<Grant>> {
    let exception = sql!(
        "SELECT user_id, upper(status::text) AS status, retry_count, message FROM perks.job_exceptions
         WHERE job_id = $1 AND user_id = $2 AND status <> 'retried'",
        campaign.job_id,
        user.clone(),
    );
    let member = sql!(
        "SELECT key FROM perks.users JOIN perks.chunks ON key BETWEEN first_key AND last_key
         WHERE job_id = $1 AND users.id = $2 AND key = ANY(todo || done)",
        campaign.job_id,
        user.clone(),
    );
    let [exception, member] = tx.pipeline([exception, member]).await?;
    if let Some(grant) = set_aside(&exception)?.pop() {
        return Ok(Some(grant));
    }
    let mut found = in_chunk(tx, campaign, Members { chunk: 0, keys: member.values()? }).await?;
    Ok(found.pop().map(|(_, grant)| grant))
}

fn was_stopped(campaign: &Campaign) -> bool {
    matches!(campaign.status, Status::Cancelled | Status::Revoking | Status::Revoked)
}

#[derive(FromRow)]
struct Members {
    chunk: i32,
    keys: Vec<UserKey>,
}

#[derive(FromRow)]
struct GrantState {
    user_id: String,
    #[from_row(from = "String")]
    status: GrantStatus,
    retry_count: i32,
    message: Option<String>,
}

impl From<String> for GrantStatus {
    fn from(stored: String) -> Self {
        stored.parse().expect("the queries here spell only these statuses")
    }
}

impl From<GrantState> for Grant {
    fn from(GrantState { user_id, status, retry_count, message }: GrantState) -> Self {
        Self {
            user_id,
            status,
            gift_id: None,
            granted_at: None,
            before: None,
            after: None,
            retry_count,
            last_failed_message: message,
        }
    }
}

fn set_aside(rows: &Rows) -> Result<Vec<Grant>> {
    Ok(rows.all::<GrantState>()?.into_iter().map(Grant::from).collect())
}

async fn in_chunk(
    tx: &mut Session,
    campaign: &Campaign,
    Members { chunk, keys }: Members,
) -> Result<Found> {
    #[derive(FromRow)]
    struct Member {
        key: UserKey,
        gift_number: Option<i32>,
        given_at: Option<Time>,
        access_before: Option<Time>,
        access_after: Option<Time>,
        #[from_row(flatten)]
        state: GrantState,
    }

    let members = sql!(include_str!("grants.sql"), campaign.id, keys, was_stopped(campaign));
    let grants = tx.query(members).await?.all()?.into_iter().map(|member: Member| {
        let grant = Grant {
            gift_id: member.gift_number.map(|number| GiftId { user: member.key, number }),
            granted_at: member.given_at,
            before: member.access_before,
            after: member.access_after,
            ..member.state.into()
        };
        (Position::InChunk(chunk, member.key), grant)
    });
    Ok(grants.collect())
}
