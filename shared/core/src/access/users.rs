//! Users as staff look them up.

use postgres_from_row::FromRow;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{PaidUntil, Reading, Standing};
use crate::db::sql;
use crate::page::{Page, Paging};
use crate::values::{Name, UserId};
use crate::{Db, Error, Result};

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
    pub standing: Standing,
    /// A time, or `"forever"`.
    #[schema(value_type = Option<String>)]
    pub paid_until: Option<PaidUntil>,
    pub organization: bool,
    /// Free time that is running or waiting.
    pub free_seconds: i64,
}

pub async fn profile(db: &Db, id: &UserId) -> Result<Profile> {
    let summary =
        sql!("SELECT id AS user_id, label, closed FROM perks.users WHERE id = $1", id.clone());
    let [summary, reading] = db.session().flight([summary, Reading::of(id)]).await?;
    let summary = summary.optional()?.ok_or(Error::NotFound("user"))?;
    let reading: Reading = reading.one()?;
    Ok(Profile {
        summary,
        paid_until: reading.access.paid_until.map(PaidUntil::stored),
        organization: reading.access.organization,
        free_seconds: reading.access.free_left(reading.now) / 1_000_000,
        standing: reading.standing(),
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
