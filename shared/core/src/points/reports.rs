//! For finance, and for notices of expiry.

use std::time::Duration;

use chrono::{DateTime, Utc};
use postgres_from_row::FromRow;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{LedgerEntry, entries};
use crate::db::sql;
use crate::ids::UserKey;
use crate::page::{self, Page, Paging};
use crate::time::{Moment, add_days};
use crate::values::{Days, UserId};
use crate::{Db, Error, Result, settings};

const WRITERS_WAIT: Duration = Duration::from_secs(10);

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Outstanding {
    pub total: i64,
    pub debt: i64,
    /// The part of the total that is still rows of the old ledger, and so in no month.
    pub unconverted: i64,
    /// Soonest first.
    pub months: Vec<ExpiryMonth>,
}

#[derive(Debug, FromRow, Serialize, Deserialize, ToSchema)]
pub struct ExpiryMonth {
    /// The month of their last valid moment, in the business time zone. Null if they never expire.
    #[schema(example = "2027-03")]
    pub month: Option<String>,
    pub points: i64,
}

/// All live points, by month of expiry.
pub async fn outstanding(db: &Db) -> Result<Outstanding> {
    let by_month = sql!(
        "SELECT to_char((expires_at - interval '1 microsecond') AT TIME ZONE time_zone, 'YYYY-MM') AS month,
                sum(points)::bigint AS points
         FROM perks.settings, (
             SELECT expires_at, sum(remaining) AS points FROM perks.dated_lots
             WHERE live AND coalesce(expires_at, 'infinity') > (SELECT perks.now()) GROUP BY 1
         ) AS by_expiry
         GROUP BY 1 ORDER BY 1"
    );
    let on_users = sql!(
        "SELECT coalesce(sum(debt), 0)::bigint, coalesce(sum(unconverted_sum), 0)::bigint
         FROM perks.users WHERE debt > 0 OR unconverted_rows > 0"
    );
    let [months, on_users] = db.begin_scan().flight([by_month, on_users]).await?;
    let months: Vec<ExpiryMonth> = months.all()?;
    let (debt, unconverted) = (on_users.0[0].try_get(0)?, on_users.0[0].try_get(1)?);
    let total = months.iter().map(|month| month.points).sum::<i64>() + unconverted;
    Ok(Outstanding { total, debt, unconverted, months })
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

/// The users who have points that expire within `days`.
pub async fn expiring(db: &Db, days: Days, paging: &Paging) -> Result<Page<Expiring>> {
    let clock = settings::clock(db).await?;
    let page = sql!(
        "SELECT due.*, id AS user_id, label FROM (
             SELECT user_key, sum(remaining)::bigint AS points, min(expires_at) AS first_expiry
             FROM perks.dated_lots
             WHERE live AND user_key > $1 AND expires_at > $2 AND expires_at <= $3
             GROUP BY user_key ORDER BY user_key LIMIT $4
         ) AS due JOIN perks.users ON key = user_key ORDER BY user_key",
        paging.after()?.unwrap_or(0_i64),
        clock.now,
        add_days(clock.now, days.get(), clock.zone()),
        paging.fetch(),
    );
    Ok(paging.page(db.begin().query(page).await?.all()?, |user: &Expiring| user.user_key))
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Period {
    #[param(value_type = Option<String>)]
    pub from: Option<Moment>,
    /// A bare date includes that day.
    #[param(value_type = Option<String>)]
    pub through: Option<Moment>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Feed {
    pub data: Vec<LedgerEntry>,
    /// Null when there is nothing more for now.
    pub next_cursor: Option<String>,
    /// Keep it, and pass it as `cursor` later to get what has been written since.
    pub resume_cursor: String,
}

/// Everyone's entries, in the order written. Reading on from a cursor never misses one.
pub async fn feed(db: &Db, period: Period, paging: &Paging) -> Result<Feed> {
    let after = paging.after()?.unwrap_or(0_i64);
    let (zone, settled) = (settings::get(db).await?.time_zone, last_settled_id(db).await?);
    let page = entries!(
        "WHERE id > $1 AND id <= $2
           AND created_at >= coalesce($3::timestamptz, '-infinity') AND created_at < coalesce($4::timestamptz, 'infinity')
         ORDER BY id LIMIT $5",
        after,
        settled,
        period.from.map(|from| from.start(zone)),
        period.through.map(|through| through.end(zone)),
        paging.fetch(),
    );
    let Page { data, next_cursor } =
        paging.page(LedgerEntry::all(&db.begin().query(page).await?)?, |entry| entry.id.0);
    let resume_cursor = next_cursor.clone().unwrap_or_else(|| page::cursor(&settled.max(after)));
    Ok(Feed { data, next_cursor, resume_cursor })
}

/// An id at or below which no entry can still appear. A writer locks the table before it draws an
/// id, so it is enough to note the last id drawn and outwait those who hold that lock.
async fn last_settled_id(db: &Db) -> Result<i64> {
    let writers = |among: Option<Vec<String>>| {
        sql!(
            "SELECT virtualtransaction FROM pg_locks
             WHERE relation = 'perks.ledger'::regclass AND mode = 'RowExclusiveLock' AND granted
               AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
               AND ($1::text[] IS NULL OR virtualtransaction = ANY($1))",
            among,
        )
    };
    let last_drawn =
        sql!("SELECT CASE WHEN is_called THEN last_value ELSE 0 END FROM perks.ledger_id_seq");
    let [last_drawn, open] = db.session().flight([last_drawn, writers(None)]).await?;

    let (mut open, started) = (open.values::<String>()?, tokio::time::Instant::now());
    while !open.is_empty() {
        if started.elapsed() > WRITERS_WAIT {
            return Err(Error::Contended(
                "a transaction that writes the ledger is still open".into(),
            ));
        }
        tokio::time::sleep(Duration::from_millis(2) + started.elapsed() / 4).await;
        open = db.query(writers(Some(open))).await?.values()?;
    }
    last_drawn.value()
}
