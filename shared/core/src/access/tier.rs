//! Reading a user's tier, in one round trip.

use chrono::{DateTime, Utc};
use itertools::izip;
use postgres_from_row::FromRow;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Access, Queued};
use crate::db::{Sql, sql};
use crate::ids::UserKey;
use crate::time::Time;
use crate::values::UserId;
use crate::{Db, Result};

/// Where a user's access comes from. All but `free` have the same benefits.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::Display,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Tier {
    Organization,
    Premium,
    Gift,
    Coupon,
    #[default]
    Free,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Standing {
    pub tier: Tier,
    pub premium: bool,
    /// The end of all access, paid and free. Null when there is none, or it has no end.
    /// Never send it back as `paid_until`.
    pub access_until: Option<DateTime<Utc>>,
}

impl Standing {
    pub(crate) fn of(access: &Access, queue: &[Queued], now: Time) -> Self {
        let tier = access.tier(queue, now);
        Self { tier, premium: tier != Tier::Free, access_until: access.until(now) }
    }
}

/// The columns of `queue.sql`.
#[derive(Default, FromRow)]
pub(crate) struct Queue {
    pub key: UserKey,
    numbers: Option<Vec<i32>>,
    lengths: Option<Vec<i64>>,
    from_coupons: Option<Vec<bool>>,
}

impl Queue {
    pub fn newest_first(self) -> Vec<Queued> {
        izip!(
            self.numbers.unwrap_or_default(),
            self.lengths.unwrap_or_default(),
            self.from_coupons.unwrap_or_default()
        )
        .map(|(number, micros, coupon)| Queued {
            number,
            micros,
            source: if coupon { Tier::Coupon } else { Tier::Gift },
        })
        .collect()
    }

    /// The user's row, their queue and the time.
    pub fn read(user: &UserId) -> Sql {
        let text = concat!(
            "SELECT perks.now(), key, paid_until, organization, free_from, free_micros, queue.*
             FROM perks.users, LATERAL (",
            include_str!("queue.sql"),
            ") AS queue WHERE id = $1",
        );
        sql!(text, user.clone())
    }
}

pub(crate) fn read_queues(keys: Vec<UserKey>) -> Sql {
    let text = concat!(
        "SELECT key, queue.* FROM perks.users, LATERAL (",
        include_str!("queue.sql"),
        ") AS queue WHERE key = ANY($1)",
    );
    sql!(text, keys)
}

#[derive(FromRow)]
pub(crate) struct Reading {
    pub now: Time,
    #[from_row(flatten)]
    pub access: Access,
    #[from_row(flatten)]
    pub queue: Queue,
}

impl Reading {
    pub fn standing(self) -> Standing {
        Standing::of(&self.access, &self.queue.newest_first(), self.now)
    }
}

/// A user that Perks has never seen is `free`.
pub async fn tier(db: &Db, user: &UserId) -> Result<Standing> {
    let reading = db.query(Queue::read(user)).await?.optional()?;
    Ok(reading.map(Reading::standing).unwrap_or_default())
}
