//! For finance, and for notices of expiry.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use postgres_from_row::FromRow;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::db::sql;
use crate::ids::UserKey;
use crate::long_read::{self, InPieces, KeyRanges, USERS_PER_RANGE};
use crate::page::{self, Page, Paging};
use crate::time::add_days;
use crate::values::{Days, UserId};
use crate::{Db, Result, settings};

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Outstanding {
    pub total: i64,
    pub debt: i64,
    /// The part of the total that is still rows of the old ledger, and so in no month.
    pub unconverted: i64,
    /// Soonest first.
    pub months: Vec<ExpiryMonth>,
    /// Only when it is read in pieces, and more remain.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_cursor: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ExpiryMonth {
    /// The month of their last valid moment, in the business time zone. Null if they never expire.
    #[schema(example = "2027-03")]
    pub month: Option<String>,
    pub points: i64,
}

/// What a report has added up so far.
#[derive(Default, Serialize, Deserialize)]
struct Progress {
    users: KeyRanges,
    debt: i64,
    unconverted: i64,
    months: BTreeMap<String, i64>,
    never_expiring: Option<i64>,
}

/// All live points, by month of expiry.
pub async fn outstanding(db: &Db, pieces: &InPieces) -> Result<Outstanding> {
    let (mut so_far, mut allowance): (Progress, _) = pieces.resume()?;
    let mut tx = db.begin_in_ranges();
    let highest_key = long_read::highest_user_key(&mut tx).await?;
    loop {
        let (first, last) = so_far.users.next(USERS_PER_RANGE, highest_key);
        let rows = tx.query(sql!(include_str!("outstanding.sql"), first, last)).await?;
        for row in &rows.0 {
            so_far.add(row.try_get("part")?, row.try_get("points")?);
        }
        if so_far.users.is_finished() || allowance.is_used_up() {
            return Ok(so_far.into());
        }
    }
}

impl Progress {
    fn add(&mut self, part: &str, points: i64) {
        let total = match part {
            "debt" => &mut self.debt,
            "unconverted" => &mut self.unconverted,
            "never" => self.never_expiring.get_or_insert_default(),
            month => self.months.entry(month.to_owned()).or_default(),
        };
        *total = total.saturating_add(points);
    }
}

impl From<Progress> for Outstanding {
    fn from(so_far: Progress) -> Self {
        let next_cursor = (!so_far.users.is_finished()).then(|| page::cursor(&so_far));
        let Progress { debt, unconverted, months, never_expiring, .. } = so_far;
        let dated = months.into_iter().map(|(month, points)| (Some(month), points));
        let months: Vec<_> = dated
            .chain(never_expiring.map(|points| (None, points)))
            .map(|(month, points)| ExpiryMonth { month, points })
            .collect();
        let total = months.iter().map(|month| month.points).fold(unconverted, i64::saturating_add);
        Self { total, debt, unconverted, months, next_cursor }
    }
}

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

/// The users who have points that expire within `days`, and are not closed. A page that is not the
/// last may be short, or empty.
pub async fn expiring(db: &Db, days: Days, paging: &Paging) -> Result<Page<Expiring>> {
    let (clock, after) = (settings::clock(db).await?, paging.after()?.unwrap_or(0_i64));
    let searched_through = after.saturating_add(USERS_SEARCHED);
    let due = sql!(
        include_str!("expiring.sql"),
        after,
        searched_through,
        clock.now,
        add_days(clock.now, days.get(), clock.zone()),
        paging.fetch(),
    );
    let mut tx = db.begin();
    let mut page = paging.page(tx.query(due).await?.all()?, |user: &Expiring| user.user_key);
    if page.next_cursor.is_none() && searched_through < long_read::highest_user_key(&mut tx).await?
    {
        page.next_cursor = Some(page::cursor(&searched_through));
    }
    Ok(page)
}
