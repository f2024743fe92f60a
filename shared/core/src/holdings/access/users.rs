//! Users as staff look them up.

use chrono::{DateTime, Utc};
use postgres_from_row::FromRow;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{AccessStatus, PaidUntil, Wait};
use crate::birthday::Birthday;
use crate::clock::Clock;
use crate::db::sql;
use crate::free_time::Access;
use crate::page::{Page, Paging};
use crate::time::MICROS_PER_SECOND;
use crate::values::{Name, UserId};
use crate::{Db, Error, Result, user};

#[derive(Debug, FromRow, Serialize, Deserialize, ToSchema)]
pub struct UserSummary {
    pub user_id: UserId,
    pub label: Option<String>,
    pub closed: bool,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Profile {
    #[serde(flatten)]
    pub summary: UserSummary,
    #[serde(flatten)]
    pub status: AccessStatus,
    /// A time, or `"forever"`.
    #[schema(value_type = Option<String>)]
    pub paid_until: Option<PaidUntil>,
    /// The latest `paid_until` of the user and their subscriptions.
    pub covered_until: Option<DateTime<Utc>>,
    pub organization: bool,
    pub birthday: Option<Birthday>,
    /// Free time that is running or waiting.
    pub free_seconds: i64,
    /// Why some of it does not move the next charge, if it does not.
    pub free_time_waits: Option<Wait>,
}

pub async fn profile(db: &Db, id: &UserId) -> Result<Profile> {
    let summary = sql!(
        "SELECT id AS user_id, label, closed, birthday FROM perks.users WHERE id = perks.current_id($1)",
        id.clone()
    );
    let [facts, account] = db.session().pipeline([summary, user::read(id)]).await?;
    let summary = facts.optional()?.ok_or(Error::NotFound("user"))?;
    let (access, clock): (Access, Clock) = (account.one()?, account.one()?);
    Ok(Profile {
        summary,
        paid_until: access.paid_until.map(PaidUntil::stored),
        organization: access.organization,
        birthday: facts.0[0].try_get("birthday")?,
        covered_until: access.paid_end(),
        free_seconds: access.free_left(clock.now) / MICROS_PER_SECOND,
        free_time_waits: access.why_free_time_waits(&clock),
        status: access.status(&clock),
    })
}

/// Users whose id, and then those whose label, starts with `text`. Case matters only in ids.
pub async fn search(db: &Db, text: Option<&Name>, paging: &Paging) -> Result<Page<UserSummary>> {
    #[derive(FromRow)]
    struct Found {
        by_label: bool,
        sort: String,
        #[from_row(flatten)]
        user: UserSummary,
    }

    let (by_label, sort, id): (bool, String, String) = paging.after()?.unwrap_or_default();
    let text = text.map_or(String::new(), Name::to_string);
    let search = sql!(include_str!("search.sql"), text, by_label, sort, id, paging.fetch());
    let found = db.begin().query(search).await?.all()?;
    let key = |found: &Found| (found.by_label, found.sort.clone(), found.user.user_id.clone());
    Ok(paging.page(found, key).map(|found| found.user))
}
