//! What a campaign would do if it ran now.

use chrono::{DateTime, Utc};
use postgres_from_row::FromRow;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Audience;
use crate::access::Access;
use crate::db::sql;
use crate::gift::Reward;
use crate::ids::UserKey;
use crate::settings::Clock;
use crate::values::UserId;
use crate::{Db, Result};

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PreviewIn {
    pub audience: Audience,
    pub reward: Reward,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Preview {
    /// Everyone in the audience, the unknown and the closed included.
    pub targets: i64,
    /// Ids that Perks does not know. They would fail.
    pub unknown: i64,
    /// They would be skipped.
    pub closed: i64,
    /// Covered by a paid period or an organization, so their free time would wait.
    pub paying_now: i64,
    /// The reward, times those who would get it: so many days, months or points in all.
    pub total: i64,
    pub sample: Vec<Sample>,
}

impl Preview {
    /// Those who would get the reward.
    pub fn recipients(&self) -> i64 {
        self.targets - self.unknown - self.closed
    }
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Sample {
    pub user_id: UserId,
    pub before: Option<DateTime<Utc>>,
    pub after: Option<DateTime<Utc>>,
}

#[derive(FromRow)]
struct Totals {
    targets: i64,
    unknown: i64,
    closed: i64,
    paying_now: i64,
    sample_keys: Vec<UserKey>,
}

#[derive(FromRow)]
struct Sampled {
    id: UserId,
    #[from_row(flatten)]
    access: Access,
}

pub async fn preview(db: &Db, input: PreviewIn) -> Result<Preview> {
    let mut tx = db.begin_scan();
    let clock: Clock = tx.query(Clock::read()).await?.one()?;
    let members = input.audience.checked(&mut tx, &clock).await?.members(&clock);
    let totals: Totals = tx.query(members.inside(include_str!("preview.sql"))).await?.one()?;

    let sampled =
        sql!("SELECT * FROM perks.users WHERE key = ANY($1) ORDER BY id", totals.sample_keys);
    let sample = tx.query(sampled).await?.all()?.into_iter().map(|Sampled { id, mut access }| {
        let before = access.until(clock.now);
        // A user who would be refused is shown unchanged.
        input.reward.extend(&mut access, clock.now, clock.zone()).ok();
        Sample { user_id: id, before, after: access.until(clock.now) }
    });
    let Totals { targets, unknown, closed, paying_now, .. } = totals;
    let total = (targets - unknown - closed).saturating_mul(input.reward.size());
    Ok(Preview { targets, unknown, closed, paying_now, total, sample: sample.collect() })
}
