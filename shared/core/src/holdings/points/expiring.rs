//! The users whose points expire soon.

use chrono::{DateTime, Utc};
use postgres_from_row::FromRow;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::db::sql;
use crate::ids::UserKey;
use crate::long_read::{self, USERS_PER_RANGE};
use crate::page::{self, Page, Paging};
use crate::time::add_days;
use crate::values::{Days, UserId};
use crate::{Db, Result, clock};

#[derive(Debug, FromRow, Serialize, Deserialize, ToSchema)]
pub struct Expiring {
    #[serde(skip)]
    user_key: UserKey,
    pub user_id: UserId,
    pub label: Option<String>,
    pub points: i64,
    pub first_expiry: DateTime<Utc>,
}

/// A page looks through this many users at most, in about a second.
const USERS_SEARCHED: i64 = 10 * USERS_PER_RANGE;
/// A query sorts every lot that it finds before it returns the first user.
const USERS_AT_ONCE: i64 = 2_500;

/// The users who have points that expire within `days`, and are not closed. A page that is not the
/// last may be short, or empty.
pub async fn list(db: &Db, days: Days, paging: &Paging) -> Result<Page<Expiring>> {
    let (clock, after) = (clock::read(db).await?, paging.after()?.unwrap_or(0_i64));
    let horizon = add_days(clock.now, days.get(), clock.zone());
    let mut tx = db.begin();
    let highest_key = long_read::highest_user_key(&mut tx).await?;
    let last = highest_key.min(after.saturating_add(USERS_SEARCHED));
    let (mut found, mut searched_through) = (Vec::new(), after);
    while searched_through < last && (found.len() as i64) < paging.fetch() {
        let (from, wanted) = (searched_through, paging.fetch() - found.len() as i64);
        searched_through += USERS_AT_ONCE;
        let due =
            sql!(include_str!("expiring.sql"), from, searched_through, clock.now, horizon, wanted);
        found.extend(tx.query(due).await?.all::<Expiring>()?);
    }
    let mut page = paging.page(found, |user| user.user_key);
    if page.next_cursor.is_none() && searched_through < highest_key {
        page.next_cursor = Some(page::cursor(&searched_through));
    }
    Ok(page)
}
