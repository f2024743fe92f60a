//! The ledger's totals by day, source and kind.

use tokio::time::Instant;

use crate::db::{Sql, sql};
use crate::points::feed;
use crate::{Db, Error, Result};

/// About a second's work.
const ENTRIES_AT_ONCE: i64 = 100_000;
/// A request leaves up to this many new entries out of the stored totals, because summing them is quicker than storing
/// them.
const ENTRIES_LEFT_TO_A_READER: i64 = 2_000;

/// The query for what the entries of this query add to the statement.
pub(super) fn effects_of(entries: &str) -> String {
    include_str!("effects.sql")
        .replace("{entries}", entries)
        .replace("{source}", include_str!("../entry_source.sql"))
}

/// For when entries have been removed, or days have changed their meaning.
pub(crate) fn forget() -> Sql {
    Sql::script(
        "UPDATE perks.books SET totalled_through = 0, time_zone = (SELECT time_zone FROM perks.settings);
         DELETE FROM perks.daily_totals",
    )
}

/// What is done by the deadline stays done, so asking again gets further.
pub(super) async fn catch_up(db: &Db, deadline: Option<Instant>) -> Result<()> {
    let state = "SELECT totalled_through, time_zone IS NOT DISTINCT FROM (SELECT time_zone FROM perks.settings WHERE only_row),
                     (SELECT last_value FROM perks.ledger_id_seq)
                 FROM perks.books WHERE only_row";
    let books = db.query(sql!(state)).await?.0.remove(0);
    let left_out = deadline.map_or(0, |_| ENTRIES_LEFT_TO_A_READER);
    if books.get(1) && books.get::<_, i64>(2) - books.get::<_, i64>(0) <= left_out {
        return Ok(());
    }
    let settled = feed::last_settled_id(db).await?;
    while deadline.is_none_or(|deadline| Instant::now() < deadline) {
        let mut tx = db.begin();
        let books = tx.query(sql!(format!("{state} FOR NO KEY UPDATE"))).await?.0.remove(0);
        let after = if books.get(1) { books.get(0) } else { 0 };
        let through = settled.min(after + ENTRIES_AT_ONCE).max(after);
        tx.defer((after == 0).then(forget));
        let effects = effects_of("SELECT * FROM perks.ledger WHERE id > $1 AND id <= $2");
        tx.defer(sql!(
            include_str!("add_totals.sql").replace("{effects}", &effects),
            after,
            through
        ));
        tx.defer(sql!("UPDATE perks.books SET totalled_through = $1 WHERE only_row", through));
        tx.commit().await?;
        if through >= settled {
            return Ok(());
        }
    }
    Err(Error::Unavailable("the ledger is still being totalled".into()))
}
