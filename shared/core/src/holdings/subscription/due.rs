//! The subscriptions that the host bills itself, and should charge now.

use crate::clock::Clock;
use crate::db::sql;
use crate::free_time::Access;
use crate::ids::UserKey;
use crate::long_read::highest_user_key;
use crate::page::{self, Page, Paging};
use crate::time::{Moment, Time};
use crate::values::{Reference, UserId};
use crate::{Db, Result};
use chrono::{DateTime, Utc};
use postgres_from_row::FromRow;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

/// A page of those due ends once it has looked through so many users, which is under a second's work.
const USERS_PER_PAGE: i64 = 1_000_000;

#[derive(Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct DueQuery {
    /// Now, unless given. A bare date includes that day.
    pub through: Option<Moment>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Due {
    pub user_id: UserId,
    pub id: Reference,
    pub next_charge_at: DateTime<Utc>,
}

#[derive(FromRow)]
struct Candidate {
    key: UserKey,
    #[from_row(rename = "id")]
    user_id: UserId,
    subscription_id: Reference,
    own_paid_until: Time,
    #[from_row(flatten)]
    access: Access,
}

/// The subscriptions that the host bills, and whose next charge is not after a time.
pub async fn due(db: &Db, query: &DueQuery, paging: &Paging) -> Result<Page<Due>> {
    let mut tx = db.begin();
    let clock: Clock = tx.query(Clock::read()).await?.one()?;
    let through = match query.through {
        // The day's end is already the next day.
        Some(day @ Moment::Day(_)) => day.end(clock.zone()) - chrono::TimeDelta::microseconds(1),
        exact => exact.map_or(clock.now, |time| time.start(clock.zone())),
    };
    let (key, id): (UserKey, String) = paging.after()?.unwrap_or_default();
    let highest_key = highest_user_key(&mut tx).await?;

    // In ranges that double, so that no plan reads many more users than the page needs.
    let (mut found, mut first_key, mut width) = (Vec::<Candidate>::new(), key, paging.fetch());
    let is_full = |found: &[Candidate]| found.len() as i64 >= paging.fetch();
    while !is_full(&found)
        && first_key <= highest_key
        && first_key.saturating_sub(key) < USERS_PER_PAGE
    {
        let (after, rows) = (
            if first_key == key { id.clone() } else { String::new() },
            paging.fetch() - found.len() as i64,
        );
        let range = sql!(
            include_str!("due.sql"),
            through,
            first_key,
            after,
            first_key.saturating_add(width - 1),
            rows
        );
        found.extend(tx.query(range).await?.all()?);
        (first_key, width) = (first_key.saturating_add(width), width * 2);
    }
    let mut page = paging.page(found, |last| (last.key, last.subscription_id.clone()));
    if page.next_cursor.is_none() && first_key <= highest_key {
        page.next_cursor = Some(page::cursor(&(first_key, "")));
    }
    let mut page =
        page.map(|Candidate { user_id, subscription_id, own_paid_until, access, .. }| Due {
            user_id,
            id: subscription_id,
            next_charge_at: access.host_charge_at(own_paid_until, clock.now),
        });
    page.data.retain(|due| due.next_charge_at <= through);
    Ok(page)
}
