//! What a campaign, a batch or an offer cost, and what a campaign with a holdout changed.

mod lift;

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use self::lift::Groups;
pub use self::lift::{Lift, Revenue};
use crate::campaign;
use crate::clock::Clock;
use crate::coupon::batch;
use crate::gift::cost::{Cost, Gifts};
use crate::ids::{BatchId, CampaignId};
use crate::long_read::{self, InPieces, KeyRanges};
use crate::values::Days;
use crate::words::Unit;
use crate::{Db, Result, page};

pub const USUAL_DAYS: i64 = 30;

#[derive(Clone, Copy, Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Horizon {
    /// Count the payments of so many days from each user's gift; 30 unless given.
    #[param(value_type = Option<i64>, minimum = 1, maximum = 3660)]
    pub days: Option<Days>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Results {
    /// What the cost is counted in: `day`, `month`, `point` or `code`.
    #[schema(value_type = String)]
    pub unit: Unit,
    /// Null only while there is a `next_cursor`.
    pub cost: Option<Cost>,
    /// Null unless at least two users were held out, and two got the gift.
    pub lift: Option<Lift>,
    /// Set if there is more to count. Ask again with it as the `cursor`.
    pub next_cursor: Option<String>,
}

/// What has been counted so far.
#[derive(Default, Serialize, Deserialize)]
struct Progress {
    users: KeyRanges,
    cost: Cost,
    groups: Groups,
}

/// A repeating campaign's are those of all its runs.
pub async fn of_campaign(
    db: &Db,
    id: CampaignId,
    horizon: Horizon,
    pieces: &InPieces,
) -> Result<Results> {
    let mut tx = db.begin();
    let (campaign, parts) =
        (campaign::read(&mut tx, id).await?, campaign::part_ids(&mut tx, id).await?);
    drop(tx);
    let days = campaign.holdout_percent.map(|_| horizon.days.map_or(USUAL_DAYS, Days::get));
    count(db, Gifts::OfCampaigns(parts), days, campaign.reward.unit(), pieces).await
}

/// Of a batch of coupons, or an offer.
pub async fn of_batch(db: &Db, id: BatchId, pieces: &InPieces) -> Result<Results> {
    count(db, Gifts::OfBatch(id), None, batch::get(db, id).await?.reward.unit(), pieces).await
}

/// With `days`, it also compares payments over so many.
async fn count(
    db: &Db,
    gifts: Gifts,
    days: Option<i64>,
    unit: Unit,
    pieces: &InPieces,
) -> Result<Results> {
    let (mut so_far, mut allowance): (Progress, _) = pieces.resume_within_a_request()?;
    let mut tx = db.begin_in_ranges();
    let (clock, highest_key): (Clock, _) =
        (tx.query(Clock::read()).await?.one()?, long_read::highest_user_key(&mut tx).await?);
    loop {
        let users = gifts.next_range(&mut tx, &mut so_far.users, highest_key).await?;
        so_far.cost.add(&mut tx, gifts.among(users)).await?;
        if let (Gifts::OfCampaigns(ids), Some(days)) = (&gifts, days) {
            so_far.groups.add(&mut tx, ids.clone(), users, days).await?;
        }
        if so_far.users.is_finished() {
            break;
        } else if allowance.is_used_up() {
            return Ok(Results {
                unit,
                cost: None,
                lift: None,
                next_cursor: Some(page::cursor(&so_far)),
            });
        }
    }
    let lift = days.and_then(|days| so_far.groups.lift(days, clock.now));
    Ok(Results { unit, cost: Some(so_far.cost.rounded()), lift, next_cursor: None })
}
