//! How events enter the feed, and leave it.

use chrono::TimeDelta;

use super::feed::{FeedBounds, cursor_at};
use crate::db::sql;
use crate::time::Time;
use crate::{Db, Result, limits};

/// What one transaction moves out of the outbox, or prunes: rows, and events in those rows.
const ROWS_AT_ONCE: i64 = 10_000;
const EVENTS_AT_ONCE: i64 = 100_000;

/// Moves a batch of committed events from the outbox to the feed, which gives them their numbers. Returns the feed's
/// bounds, and whether the batch took everything that was waiting.
pub(crate) async fn number_some(db: &Db) -> Result<(FeedBounds, bool)> {
    let is_empty = || sql!("SELECT min(id) IS NULL FROM perks.outbox");
    let [was_empty, bounds] = db.session().pipeline([is_empty(), FeedBounds::read()]).await?;
    if was_empty.value()? {
        return Ok((bounds.one()?, true));
    }
    let mut tx = db.begin();
    tx.defer(sql!("SELECT FROM perks.feed WHERE only_row FOR NO KEY UPDATE"));
    let numbered = tx.query(sql!(include_str!("number.sql"), ROWS_AT_ONCE, EVENTS_AT_ONCE)).await?;
    tx.commit().await?;
    Ok((numbered.one()?, numbered.value()?))
}

pub(crate) async fn number_all(db: &Db) -> Result<FeedBounds> {
    loop {
        if let (bounds, true) = number_some(db).await? {
            return Ok(bounds);
        }
    }
}

pub(crate) fn kept_since(now: Time) -> Time {
    now - TimeDelta::days(limits::EVENT_DAYS)
}

/// Removes the events that are too old, but none after the cursor `still_needed`.
pub(crate) async fn prune(db: &Db, now: Time, still_needed: Option<i64>) -> Result<()> {
    let last = number_all(db).await?.last_number.min(still_needed.unwrap_or(i64::MAX));
    let through = last.min(db.query(cursor_at(kept_since(now))).await?.value()?);
    loop {
        let mut tx = db.begin();
        let pruned = tx.query(sql!(include_str!("prune.sql"), through, EVENTS_AT_ONCE)).await?;
        tx.commit().await?;
        if pruned.is_empty() {
            return Ok(());
        }
    }
}
