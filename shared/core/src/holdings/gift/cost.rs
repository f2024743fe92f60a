//! What gifts have cost: how much was given, and what became of it.

use postgres_from_row::FromRow;
use serde::{Deserialize, Serialize, Serializer};
use utoipa::ToSchema;

use crate::db::{Session, Sql, column, sql};
use crate::free_time::{Access, QueuedGift};
use crate::ids::{BatchId, CampaignId, GiftId, UserKey};
use crate::long_read::{KeyRanges, USERS_PER_RANGE};
use crate::time::Time;
use crate::{Db, Result};

/// In the reward's unit: days, months, points or codes. The last four add up to `given`.
#[serde_with::apply(f64 => #[serde(serialize_with = "plainly")])]
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Cost {
    /// How many gifts that was.
    pub gifts: i64,
    pub given: f64,
    /// Points that were spent or are held, time that ran or has moved a charge, or codes that were redeemed.
    pub used: f64,
    pub expired: f64,
    pub taken_back: f64,
    /// What a revocation would take back now.
    pub outstanding: f64,
}

/// As an integer if it is whole, which points and codes always are.
fn plainly<S: Serializer>(&amount: &f64, to: S) -> Result<S::Ok, S::Error> {
    if amount.fract() == 0.0 { to.serialize_i64(amount as i64) } else { to.serialize_f64(amount) }
}

/// The gifts that a cost is counted over.
#[derive(Clone)]
pub(crate) enum Gifts {
    /// Of a campaign and its runs.
    OfCampaigns(Vec<CampaignId>),
    /// Of a batch or an offer.
    OfBatch(BatchId),
}

impl Gifts {
    /// Those of a range of users.
    pub fn among(&self, (first, last): (i64, i64)) -> Sql {
        match self {
            // Give the index only the lowest and highest id. `coalesce` hides the list from it, since it would
            // otherwise be scanned once for each id.
            Self::OfCampaigns(ids) => sql!(
                "SELECT * FROM perks.gifts
                WHERE user_key BETWEEN $1 AND $2 AND campaign_id BETWEEN $4 AND $5 AND coalesce(campaign_id, 0) = ANY($3)",
                first,
                last,
                ids.clone(),
                ids.iter().map(|id| id.0).min(),
                ids.iter().map(|id| id.0).max(),
            ),
            Self::OfBatch(id) => sql!(
                "SELECT * FROM perks.gifts WHERE coalesce(batch_id, 0) > 0
                    AND perks.batch_and_user(batch_id, user_key) BETWEEN perks.batch_and_user($3, $1) AND perks.batch_and_user($3, $2)",
                first,
                last,
                *id,
            ),
        }
    }

    /// The next range of users whose gifts are about a second's work. A gift costs more to count the more its user has.
    pub async fn next_range(
        &self,
        tx: &mut Session,
        users: &mut KeyRanges,
        highest_key: i64,
    ) -> Result<(i64, i64)> {
        let most_gifts = match self {
            Self::OfCampaigns(ids) if ids.len() == 1 => {
                return Ok(users.next(USERS_PER_RANGE, highest_key));
            }
            Self::OfCampaigns(ids) => USERS_PER_RANGE / (1 + ids.len() as i64 / 20),
            Self::OfBatch(_) => USERS_PER_RANGE,
        };
        let widest = { *users }.next(USERS_PER_RANGE, highest_key);
        let cut = self.among(widest).inside(&format!(
            "SELECT user_key FROM ({{}}) AS gifts ORDER BY 1 OFFSET {most_gifts} LIMIT 1"
        ));
        let width = tx
            .query(cut)
            .await?
            .optional_value()?
            .map_or(USERS_PER_RANGE, |key: i64| key - widest.0 + 1);
        Ok(users.next(width, highest_key))
    }
}

#[derive(FromRow)]
struct GiftUsage {
    first_key: UserKey,
    first_number: i32,
    /// False for a merge's copy of the gift.
    is_first: bool,
    size: f64,
    /// The free time that the gift came to, and what this copy has of it.
    first_micros: i64,
    length_micros: i64,
    removed_micros: Option<i64>,
    later_micros: Option<i64>,
    #[from_row(flatten)]
    access: Access,
    now: Time,
    /// Of points or a code.
    expired: i64,
    outstanding: i64,
    taken_back: i64,
}

/// What a revocation would take back of each of these gifts, in its reward's unit.
pub async fn unused(db: &Db, gifts: &[GiftId]) -> Result<Vec<f64>> {
    let chosen = sql!(
        "SELECT gift.* FROM unnest($1::bigint[], $2::integer[]) AS chosen (key, position),
            LATERAL (SELECT * FROM perks.gifts WHERE user_key = key AND number = position OFFSET 0) AS gift",
        column(gifts, |gift| gift.user),
        column(gifts, |gift| gift.number),
    );
    let mut costs = vec![Cost::default(); gifts.len()];
    for fate in
        db.begin().query(chosen.inside(include_str!("cost.sql"))).await?.all::<GiftUsage>()?
    {
        if let Some(position) = gifts
            .iter()
            .position(|gift| (gift.user, gift.number) == (fate.first_key, fate.first_number))
        {
            costs[position].count(fate);
        }
    }
    Ok(column(&costs, |cost| cost.outstanding))
}

impl Cost {
    /// Adds the gifts that this query selects.
    pub(crate) async fn add(&mut self, tx: &mut Session, gifts: Sql) -> Result<()> {
        for fate in tx.query(gifts.inside(include_str!("cost.sql"))).await?.all()? {
            self.count(fate);
        }
        Ok(())
    }

    /// To two decimals. Whatever nothing else accounts for has been used.
    pub(crate) fn rounded(self) -> Self {
        let round = |amount: f64| {
            if amount.fract() == 0.0 { amount } else { (amount * 100.0).round() / 100.0 }
        };
        let (taken_back, outstanding) = (round(self.taken_back), round(self.outstanding));
        let used = round(self.given - self.expired - taken_back - outstanding).max(0.0);
        Self { used, taken_back, outstanding, ..self }
    }

    fn count(&mut self, mut fate: GiftUsage) {
        if fate.is_first {
            self.gifts = self.gifts.saturating_add(1);
            self.given += fate.size;
        }
        self.expired += fate.expired as f64;
        self.outstanding += fate.outstanding as f64;
        self.taken_back += fate.taken_back as f64;
        if fate.first_micros > 0 {
            // Months differ in length, so time counts as a share of its own gift.
            let share = |micros: i64| fate.size * (micros as f64 / fate.first_micros as f64);
            let later = QueuedGift { number: 1, micros: fate.later_micros.unwrap_or(0) };
            let mut queue = [later, QueuedGift { number: 0, micros: fate.length_micros }];
            match fate.removed_micros {
                Some(removed) => self.taken_back += share(removed),
                None => {
                    self.outstanding +=
                        share(fate.access.remove(0, &mut queue, fate.now).removed_micros);
                }
            }
        }
    }
}
