//! Noticing that a campaign is about to give the same thing to the same people again.

use chrono::{DateTime, TimeDelta, Utc};
use postgres_from_row::FromRow;
use postgres_types::Json;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Audience;
use crate::Result;
use crate::db::{Session, sql};
use crate::gift::Reward;
use crate::ids::CampaignId;
use crate::time::Time;

const RECENT: TimeDelta = TimeDelta::days(30);

#[derive(Debug, FromRow, Serialize, Deserialize, ToSchema)]
#[schema(as = SimilarCampaign)]
pub struct Similar {
    pub id: CampaignId,
    pub name: String,
    pub scheduled_at: DateTime<Utc>,
}

/// Newest first.
pub(super) async fn find(
    tx: &mut Session,
    audience: &Audience,
    reward: Reward,
    now: Time,
) -> Result<Vec<Similar>> {
    tx.query(sql!(include_str!("similar.sql"), Json(audience.clone()), Json(reward), now - RECENT))
        .await?
        .all()
}
