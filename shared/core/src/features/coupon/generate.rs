//! Generating random codes that are hard to guess.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use super::batch::{self, Batch};
use super::code;
use crate::db::{LockSpace, Session, sql};
use crate::ids::UserKey;
use crate::{Error, Result, message};

/// Codes sent to the database at once.
const PAGE_CODES: usize = 50_000;
/// Each redraw collides less than once in 100,000, so running out of these means a fault.
const REDRAWS: usize = 10;

/// The shortest length, from `shortest` on, at which `count` more codes with this prefix are safe.
/// The answer holds until the transaction ends.
pub(super) async fn safe_length(
    tx: &mut Session,
    prefix: &str,
    shortest: i32,
    count: i64,
) -> Result<i32> {
    let folded = code::fold(prefix);
    tx.defer(
        LockSpace::Prefix
            .exclusive(BuildHasherDefault::<DefaultHasher>::new().hash_one(&folded) as i64),
    );
    for length in shortest.. {
        let issued = sql!(
            "SELECT coalesce(sum(count), 0) FROM perks.batches WHERE folded_prefix = $1 AND length = $2",
            folded.clone(),
            length,
        );
        if tx.query(issued).await?.value::<i64>()? + count <= code::safe_count(length) {
            return Ok(length);
        }
    }
    unreachable!("a long enough code holds any count")
}

/// The first codes go to the `owners`, if there are any.
pub(super) async fn add_drawn(
    tx: &mut Session,
    batch: &Batch,
    count: i64,
    owners: &[UserKey],
) -> Result<()> {
    let needed = safe_length(tx, &batch.prefix, batch.length, count).await?;
    if needed > batch.length && owners.is_empty() {
        let problem = message!(
            "too_easy_to_guess",
            "so many codes would be too easy to guess; use a length of {needed} or another prefix",
            needed
        );
        return Err(Error::invalid("count", problem));
    }
    // A campaign must not stop halfway, so it goes on with longer codes, whose length can hold any number.
    let batch = &Batch {
        length: if needed > batch.length { (batch.length + 4).max(12) } else { batch.length },
        ..batch.clone()
    };
    let serials: Vec<i32> = (1..=count as i32).map(|number| batch.count + number).collect();
    for page in serials.chunks(PAGE_CODES) {
        draw_codes(tx, batch, page.to_vec(), owners).await?;
    }
    tx.defer(batch::grow(batch.id, count as i32));
    Ok(())
}

/// Draws again for the serials whose code was taken.
async fn draw_codes(
    tx: &mut Session,
    batch: &Batch,
    mut serials: Vec<i32>,
    owners: &[UserKey],
) -> Result<()> {
    let printed_prefix =
        if batch.prefix.is_empty() { String::new() } else { format!("{}-", batch.prefix) };
    for _ in 0..REDRAWS {
        // Sorting by code makes the inserts follow the index's order. Serials are paired with codes before the sort, so
        // that a serial reveals nothing about its code.
        let mut codes: Vec<_> =
            code::draw(serials.len(), batch.length as usize)?.into_iter().zip(serials).collect();
        codes.sort_unstable();
        let (drawn, numbered): (Vec<_>, Vec<_>) = codes.into_iter().unzip();
        let insert = sql!(
            include_str!("insert_drawn.sql"),
            batch.id,
            numbered,
            drawn,
            printed_prefix.clone(),
            batch.prefix.clone(),
            code::fold(&batch.prefix),
            owners.to_vec(),
            batch.count,
        );
        serials = tx.query(insert).await?.values()?;
        if serials.is_empty() {
            return Ok(());
        }
    }
    Err(Error::Internal("codes keep colliding".into()))
}
