//! A user's gifts, as far as the rules need them. They are read as one column of the user's row.

use std::cmp::Reverse;

use postgres_from_row::FromRow;
use postgres_types::Json;
use serde::Deserialize;

use super::{Queued, Tier};
use crate::ids::BatchId;

#[derive(FromRow)]
pub(crate) struct Holdings {
    gifts: Json<Vec<Holding>>,
}

/// A row of `perks.holdings`.
#[derive(Deserialize)]
pub(crate) struct Holding {
    number: i32,
    length_micros: i64,
    batch_id: Option<i64>,
    pub serial: Option<i32>,
    /// Set if it has been revoked.
    pub removed_micros: Option<i64>,
}

impl Holdings {
    /// Newest first.
    pub fn queue(&self) -> Vec<Queued> {
        let queued = |gift: &Holding| Queued {
            number: gift.number,
            micros: gift.length_micros - gift.removed_micros.unwrap_or(0),
            source: if gift.batch_id.is_some() { Tier::Coupon } else { Tier::Gift },
        };
        let mut queue: Vec<_> = self.gifts.0.iter().map(queued).collect();
        queue.sort_unstable_by_key(|gift| Reverse(gift.number));
        queue
    }

    pub fn redeemed_from(&self, batch: BatchId) -> impl Iterator<Item = &Holding> {
        self.gifts.0.iter().filter(move |gift| gift.batch_id == Some(batch.0))
    }
}
