//! Reading a user's tier, in one round trip.

use chrono::{DateTime, Utc};
use postgres_from_row::FromRow;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Access, Holdings, Queued};
use crate::db::{Sql, sql};
use crate::ids::UserKey;
use crate::time::Time;
use crate::values::UserId;
use crate::{Db, Result};

/// Where a user's access comes from. All but `free` have the same benefits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[derive(Serialize, Deserialize, ToSchema, strum::Display)]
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

/// A user's access and gifts, and the time.
#[derive(FromRow)]
pub(crate) struct Reading {
    pub key: UserKey,
    pub now: Time,
    #[from_row(flatten)]
    pub access: Access,
    #[from_row(flatten)]
    pub holdings: Holdings,
}

impl Reading {
    pub fn of(user: &UserId) -> Sql {
        sql!(concat!(include_str!("reading.sql"), "WHERE id = $1"), user.clone())
    }

    pub fn of_keys(keys: Vec<UserKey>) -> Sql {
        sql!(concat!(include_str!("reading.sql"), "WHERE key = ANY($1)"), keys)
    }

    pub fn standing(self) -> Standing {
        Standing::of(&self.access, &self.holdings.queue(), self.now)
    }
}

/// A user that Perks has never seen is `free`.
pub async fn tier(db: &Db, user: &UserId) -> Result<Standing> {
    let reading = db.query(Reading::of(user)).await?.optional()?;
    Ok(reading.map(Reading::standing).unwrap_or_default())
}
