//! The points outstanding, by month of expiry.

use std::collections::BTreeMap;

use postgres_types::Json;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::unbooked::Unbooked;
use crate::clock::Clock;
use crate::db::{Session, Sql, sql};
use crate::long_read::{self, InPieces, KeyRanges, USERS_PER_RANGE};
use crate::points::feed;
use crate::time::Time;
use crate::{Db, Result, page};

/// A request counts the lots of so many users for the next one. More are left to the daily run.
const USERS_COUNTED_BY_A_READER: i64 = 2_000_000;
/// After so many more entries, counting again is quicker than adding them up each time.
const ENTRIES_ADDED_TO_A_COUNT: i64 = 200_000;
const EVERYBODY: (i64, i64) = (0, i64::MAX);

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Outstanding {
    /// Held points count, and pending points do not.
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

/// Points by month, and under `never`, `debt` and `unconverted`.
#[derive(Debug, Default, Serialize, Deserialize)]
struct Parts(BTreeMap<String, i64>);

impl Parts {
    /// Adds or takes off the points that a query gives with their `expires_at` or their `part`.
    async fn add(&mut self, tx: &mut Session, sign: i64, points: Sql) -> Result<()> {
        for row in tx.query(points.inside(include_str!("by_month.sql"))).await?.0 {
            let total = self.0.entry(row.try_get(0)?).or_default();
            *total = total.saturating_add(sign * row.try_get::<_, i64>(1)?);
        }
        Ok(())
    }

    async fn add_unbooked(&mut self, tx: &mut Session, unbooked: &Unbooked) -> Result<()> {
        self.add(
            tx,
            1,
            moved_by(sql!(
                "SELECT * FROM jsonb_populate_recordset(NULL::perks.ledger, $1)",
                unbooked.entries()
            )),
        )
        .await
    }

    fn report(mut self, next_cursor: Option<String>) -> Outstanding {
        let [debt, unconverted] =
            ["debt", "unconverted"].map(|part| self.0.remove(part).unwrap_or(0));
        let months = self.0.into_iter().filter(|&(_, points)| points != 0);
        let months = Vec::from_iter(months.map(|(month, points)| ExpiryMonth {
            month: (month != "never").then_some(month),
            points,
        }));
        let total = months.iter().map(|month| month.points).fold(unconverted, i64::saturating_add);
        Outstanding { total, debt, unconverted, months, next_cursor }
    }
}

/// What these entries did to lots and to debt.
fn moved_by(entries: Sql) -> Sql {
    entries.inside(include_str!("moved.sql"))
}

fn entries_after(id: i64) -> Sql {
    sql!("SELECT * FROM perks.ledger WHERE id > $1", id)
}

/// The points in the lots and holds of a range of users, with their debt and unconverted rows. Lots that had expired at
/// `expired_by` are left out, except those of the users in `but_for`.
fn in_lots((first, last): (i64, i64), expired_by: Time, but_for: Vec<i64>) -> Sql {
    sql!(include_str!("in_lots.sql"), first, last, expired_by, but_for)
}

/// The settings on which the lots' months depend.
fn basis(Clock { settings, .. }: &Clock) -> String {
    format!("{} {:?}", settings.time_zone, settings.activated_at)
}

pub async fn read(db: &Db, pieces: &InPieces) -> Result<Outstanding> {
    if pieces.cursor.as_deref().is_none_or(|cursor| cursor == "start") {
        let mut parts = since_the_count(db).await?;
        let is_small = async || {
            Ok::<_, crate::Error>(
                long_read::highest_user_key(&mut db.session()).await? <= USERS_COUNTED_BY_A_READER,
            )
        };
        if parts.is_none() && is_small().await? && count_lots(db).await? {
            parts = since_the_count(db).await?;
        }
        if let Some(parts) = parts {
            return Ok(parts.report(None));
        }
    }
    in_pieces(db, pieces).await
}

/// Stores a count of every lot. It cannot while any old rows are unconverted, since converting changes lots
/// with no entry.
pub(super) async fn count_lots(db: &Db) -> Result<bool> {
    let settled = feed::last_settled_id(db).await?;
    let mut tx = db.begin_snapshot_scan();
    let [clock, has_old_rows] = tx
        .pipeline([
            Clock::read(),
            sql!("SELECT FROM perks.users WHERE unconverted_rows > 0 LIMIT 1"),
        ])
        .await?;
    if !has_old_rows.is_empty() {
        return Ok(false);
    }
    let mut parts = Parts::default();
    parts.add(&mut tx, 1, in_lots(EVERYBODY, Time::UNIX_EPOCH, Vec::new())).await?;
    parts.add(&mut tx, -1, moved_by(entries_after(settled))).await?;
    drop(tx);
    let store = sql!(
        "INSERT INTO perks.lot_count (counted_through, basis, parts) VALUES ($1, $2, $3)
         ON CONFLICT (only_row) DO UPDATE SET counted_through = $1, basis = $2, parts = $3",
        settled,
        basis(&clock.one()?),
        Json(parts),
    );
    db.query(store).await.map(|_| true)
}

/// None if there is no count that still holds.
async fn since_the_count(db: &Db) -> Result<Option<Parts>> {
    let mut tx = db.begin_snapshot();
    let clock: Clock = tx.query(Clock::read()).await?.one()?;
    let count = sql!(
        "SELECT counted_through, parts FROM perks.lot_count
         WHERE only_row AND basis = $1 AND CASE WHEN (SELECT max(id) FROM perks.ledger) > counted_through + $2 THEN false ELSE
             (SELECT count(legacy_id) FROM perks.ledger WHERE id > counted_through) = 0 END",
        basis(&clock),
        ENTRIES_ADDED_TO_A_COUNT,
    );
    let Some(count) = tx.query(count).await?.0.pop() else { return Ok(None) };
    let Json::<Parts>(mut parts) = count.try_get(1)?;
    parts.add(&mut tx, 1, moved_by(entries_after(count.try_get(0)?))).await?;
    let unbooked = Unbooked::load(&mut tx, &clock, clock.now, EVERYBODY, false).await?;
    parts.add_unbooked(&mut tx, &unbooked).await?;
    let expired = sql!(include_str!("expired_lots.sql"), clock.now, unbooked.users);
    parts
        .add(
            &mut tx,
            -1,
            expired.inside(
                "SELECT NULL::text AS part, expires_at, remaining AS points FROM ({}) AS lots",
            ),
        )
        .await?;
    Ok(Some(parts))
}

/// Reads every lot, a range of users at a time.
async fn in_pieces(db: &Db, pieces: &InPieces) -> Result<Outstanding> {
    let ((mut users, mut parts), mut allowance): ((KeyRanges, Parts), _) = pieces.resume()?;
    let highest_key = long_read::highest_user_key(&mut db.session()).await?;
    loop {
        let (keys, mut tx) = (users.next(USERS_PER_RANGE, highest_key), db.begin_snapshot());
        let clock: Clock = tx.query(Clock::read()).await?.one()?;
        let unbooked = Unbooked::load(&mut tx, &clock, clock.now, keys, false).await?;
        parts.add_unbooked(&mut tx, &unbooked).await?;
        parts.add(&mut tx, 1, in_lots(keys, clock.now, unbooked.users)).await?;
        if users.is_finished() || allowance.is_used_up() {
            let next_cursor = (!users.is_finished()).then(|| page::cursor(&(users, &parts)));
            return Ok(parts.report(next_cursor));
        }
    }
}
