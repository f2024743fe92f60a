//! Reading whole tables in pieces, so that no request runs out of time however large they grow.
//!
//! A request reads ranges of keys until its page is full. Its cursor holds the next key and the totals
//! so far, so the server keeps nothing between requests.

use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use utoipa::IntoParams;

use crate::db::{Session, sql};
use crate::{Result, page};

const PAGE_TIME: Duration = Duration::from_secs(3);
/// Leaves a slow range time to end before the request must.
const REQUEST_TIME: Duration = Duration::from_secs(15);
const PAGE_RANGES: usize = 40;

/// A few tenths of a second's work, for users with a long history.
pub(crate) const USERS_PER_RANGE: i64 = 50_000;

/// Asks for a long read in pieces.
#[derive(Clone, Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct InPieces {
    /// Send `start`, and then each `next_cursor` until it is null. Only that last reply is complete.
    /// Without a cursor as much as possible comes at once, and a very large database has no time for it all.
    pub cursor: Option<String>,
}

impl InPieces {
    pub fn starting_at(cursor: Option<String>) -> Self {
        Self { cursor: cursor.or_else(|| Some("start".into())) }
    }

    /// What the earlier requests got done, and how much more this one may do.
    pub(crate) fn resume<T: DeserializeOwned + Default>(&self) -> Result<(T, Allowance)> {
        Ok(match self.cursor.as_deref() {
            None => (T::default(), Allowance::Unlimited),
            Some("start") => (T::default(), Allowance::one_page()),
            Some(cursor) => (page::read_cursor(cursor)?, Allowance::one_page()),
        })
    }

    /// Like [`Self::resume`], for a reply that shows no figures until the read is complete. Even without a cursor, it
    /// stops after `REQUEST_TIME`, so that the request does not time out.
    pub(crate) fn resume_within_a_request<T: DeserializeOwned + Default>(
        &self,
    ) -> Result<(T, Allowance)> {
        let one_request =
            Allowance::Page { ends_at: Instant::now() + REQUEST_TIME, ranges_left: usize::MAX };
        if self.cursor.is_none() { Ok((T::default(), one_request)) } else { self.resume() }
    }
}

pub(crate) enum Allowance {
    Unlimited,
    Page { ends_at: Instant, ranges_left: usize },
}

impl Allowance {
    pub fn one_page() -> Self {
        Self::Page { ends_at: Instant::now() + PAGE_TIME, ranges_left: PAGE_RANGES }
    }

    /// Counts a range as read, and says whether this request should stop there.
    pub fn is_used_up(&mut self) -> bool {
        let Self::Page { ends_at, ranges_left } = self else { return false };
        *ranges_left -= 1;
        *ranges_left == 0 || Instant::now() > *ends_at
    }
}

/// Where a read through a column of keys stands.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct KeyRanges {
    /// Every key up to this one has been read.
    through: i64,
}

impl KeyRanges {
    /// The next range, with both ends included. The last one has no upper end, so that it also finds
    /// rows whose key belongs to nobody.
    pub fn next(&mut self, width: i64, highest_key: i64) -> (i64, i64) {
        let (first, end) = (self.through.saturating_add(1), self.through.saturating_add(width));
        self.through = if end >= highest_key { i64::MAX } else { end };
        (first, self.through)
    }

    pub fn is_finished(&self) -> bool {
        self.through == i64::MAX
    }
}

pub(crate) async fn highest_user_key(tx: &mut Session) -> Result<i64> {
    tx.query(sql!("SELECT coalesce(max(key), 0) FROM perks.users")).await?.value()
}
