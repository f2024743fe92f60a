//! Whether a user may redeem a code now.

use chrono::TimeDelta;
use postgres_from_row::FromRow;
use postgres_types::Json;

use super::Refusal;
use crate::access::{Access, Holdings};
use crate::gift::Reward;
use crate::ids::BatchId;
use crate::limits;
use crate::time::Time;

/// A code and its batch.
#[derive(FromRow)]
pub(super) struct Offer {
    pub batch_id: BatchId,
    pub batch_version: i64,
    pub serial: i32,
    pub spelling: String,
    pub reward: Json<Reward>,
    valid_from: Option<Time>,
    valid_until: Option<Time>,
    per_user_limit: i64,
    allow_subscribers: bool,
    exhausted: bool,
    disabled: bool,
    revoked: bool,
}

#[derive(PartialEq)]
pub(super) enum Verdict {
    Grant,
    /// The user has redeemed it before, and is answered as they were then.
    Repeat,
}

impl Offer {
    pub fn judge(&self, access: &Access, held: &Holdings, now: Time) -> Result<Verdict, Refusal> {
        let own = held.redeemed_from(self.batch_id).find(|gift| gift.serial == Some(self.serial));
        let gives_time = !self.reward.0.is_points();
        Err(if self.revoked || own.is_some_and(|gift| gift.removed_micros.is_some()) {
            Refusal::CouponDisabled
        } else if own.is_some() {
            return Ok(Verdict::Repeat);
        } else if self.exhausted {
            Refusal::CouponUsed
        } else if self.disabled {
            Refusal::CouponDisabled
        } else if self.valid_from.is_some_and(|from| now < from) {
            Refusal::CouponNotStarted
        } else if self.valid_until.is_some_and(|until| now >= until) {
            Refusal::CouponExpired
        } else if held.redeemed_from(self.batch_id).count() as i64 >= self.per_user_limit {
            Refusal::CouponLimitReached
        } else if gives_time && !self.allow_subscribers && access.cover(now).is_some() {
            Refusal::AlreadySubscribed
        } else {
            return Ok(Verdict::Grant);
        })
    }
}

/// So many attempts within a time.
pub(super) struct RateLimit {
    most: usize,
    window: TimeDelta,
}

pub(super) const REDEEM_ATTEMPTS: RateLimit =
    RateLimit { most: limits::ATTEMPTS_PER_MINUTE, window: TimeDelta::minutes(1) };
pub(super) const LOOKUP_MISSES: RateLimit =
    RateLimit { most: limits::LOOKUP_MISSES_PER_HOUR, window: TimeDelta::hours(1) };

impl RateLimit {
    /// The attempts within the window, with this one. One that is turned away does not count, so
    /// waiting always helps.
    pub fn count(&self, earlier: Option<Vec<Time>>, now: Time) -> Result<Vec<Time>, Refusal> {
        let mut recent = earlier.unwrap_or_default();
        recent.retain(|&at| now - at < self.window);
        if recent.len() >= self.most {
            let wait = (recent[0] + self.window - now).as_seconds_f64();
            return Err(Refusal::TooManyAttempts { retry_after_seconds: wait.ceil() as u32 });
        }
        recent.push(now);
        Ok(recent)
    }
}
