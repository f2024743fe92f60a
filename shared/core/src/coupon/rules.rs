//! Whether a user may redeem a code now.

use chrono::TimeDelta;
use postgres_from_row::FromRow;
use postgres_types::Json;

use super::Refusal;
use crate::access::Access;
use crate::gift::Reward;
use crate::ids::BatchId;
use crate::limits;
use crate::time::Time;

const RATE_WINDOW: TimeDelta = TimeDelta::minutes(1);

/// A code and its batch, as they stand for one user.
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
    /// How many of the batch's codes the user has redeemed.
    redeemed_in_batch: i64,
    /// Set if this code is one of them: whether that gift has been revoked.
    own_revoked: Option<bool>,
}

#[derive(PartialEq)]
pub(super) enum Verdict {
    Grant,
    /// The user has redeemed it before, and is answered as they were then.
    Repeat,
}

impl Offer {
    pub fn judge(&self, access: &Access, now: Time) -> Result<Verdict, Refusal> {
        let gives_time = !matches!(self.reward.0, Reward::Points { .. });
        Err(if self.revoked || self.own_revoked == Some(true) {
            Refusal::CouponDisabled
        } else if self.own_revoked.is_some() {
            return Ok(Verdict::Repeat);
        } else if self.exhausted {
            Refusal::CouponUsed
        } else if self.disabled {
            Refusal::CouponDisabled
        } else if self.valid_from.is_some_and(|from| now < from) {
            Refusal::CouponNotStarted
        } else if self.valid_until.is_some_and(|until| now >= until) {
            Refusal::CouponExpired
        } else if self.redeemed_in_batch >= self.per_user_limit {
            Refusal::CouponLimitReached
        } else if gives_time && !self.allow_subscribers && access.cover(now).is_some() {
            Refusal::AlreadySubscribed
        } else {
            return Ok(Verdict::Grant);
        })
    }
}

/// The user's attempts of the last minute, with this one. One that is turned away does not count,
/// so waiting always helps.
pub(super) fn count_attempt(earlier: Option<Vec<Time>>, now: Time) -> Result<Vec<Time>, Refusal> {
    let mut recent = earlier.unwrap_or_default();
    recent.retain(|&at| now - at < RATE_WINDOW);
    if recent.len() >= limits::ATTEMPTS_PER_MINUTE {
        let wait = (recent[0] + RATE_WINDOW - now).as_seconds_f64();
        return Err(Refusal::TooManyAttempts { retry_after_seconds: wait.ceil() as u32 });
    }
    recent.push(now);
    Ok(recent)
}
