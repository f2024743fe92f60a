//! A user's gifts, as far as the rules need them. They are read as one column of the user's row.

use std::cmp::Reverse;

use postgres_from_row::FromRow;
use postgres_types::Json;
use serde::Deserialize;

use super::{Queued, Tier};
use crate::ids::BatchId;

/// That column, for a query over `perks.users`. Unless told which, it has the gifts that may be running.
macro_rules! holdings {
    () => {
        $crate::access::holdings!("free_micros > 0 AND length_micros > 0")
    };
    ($which:literal) => {
        concat!(
            "to_json(ARRAY(SELECT gifts FROM (
                 SELECT number, length_micros, batch_id, serial, (
                     SELECT removed_micros FROM perks.revocations
                     WHERE user_key = users.key AND gift_number = number
                 )
                 FROM perks.gifts WHERE user_key = users.key AND ",
            $which,
            ") AS gifts)) AS gifts",
        )
    };
}
pub(crate) use holdings;

#[derive(FromRow)]
pub(crate) struct Holdings {
    gifts: Json<Vec<Holding>>,
}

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
