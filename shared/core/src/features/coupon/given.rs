//! Codes that a campaign gives. They are drawn for their owners, so none was ever printed or handed out before.

use std::collections::HashMap;

use super::batch::{self, Batch};
use super::generate;
use crate::db::{Session, sql};
use crate::gift::OwnCode;
use crate::ids::{BatchId, UserKey};
use crate::time::Time;
use crate::{Error, Result, message};

/// Refuses a batch that cannot give each recipient a code that works at this time.
pub(crate) async fn check_can_give(tx: &mut Session, id: BatchId, at: Time) -> Result<()> {
    let problem = match tx.query(Batch::read(id)).await?.optional::<Batch>()? {
        None => Error::NotFound("batch").message(),
        Some(batch) if batch.shared => {
            message!("needs_single_use_codes", "must be a batch of single-use codes")
        }
        Some(batch) if batch.valid_until.is_some_and(|until| until <= at) => {
            message!(
                "codes_would_be_expired",
                "this batch's codes would have expired before they were given"
            )
        }
        Some(_) => return Ok(()),
    };
    Err(Error::invalid("reward.code_from_batch", problem))
}

/// Adds a code to the batch for each of these users.
pub(crate) async fn draw_for(
    tx: &mut Session,
    id: BatchId,
    owners: Vec<UserKey>,
) -> Result<HashMap<UserKey, OwnCode>> {
    if owners.is_empty() {
        return Ok(HashMap::new());
    }
    let (batch, clock) = batch::lock(tx, id).await?;
    check_can_give(tx, id, clock.now).await?;
    generate::add_drawn(tx, &batch, owners.len() as i64, &owners).await?;
    let drawn = sql!(
        "SELECT owner_key, serial, code FROM perks.coupons WHERE batch_id = $1 AND serial > $2",
        id,
        batch.count
    );
    let drawn = tx.query(drawn).await?.0.into_iter();
    Ok(drawn
        .map(|row| {
            (
                row.get(0),
                OwnCode { serial: row.get(1), printed: row.get(2), valid_until: batch.valid_until },
            )
        })
        .collect())
}
