//! Whether a user may redeem a code, or claim an offer, now.

use chrono::TimeDelta;
use postgres_from_row::FromRow;
use postgres_types::Json;
use sha2::{Digest, Sha256};

use super::Refusal;
use crate::db::{Records, from_record};
use crate::free_time::Access;
use crate::gift::Reward;
use crate::ids::BatchId;
use crate::limits;
use crate::time::Time;
use crate::values::Reference;

/// A code and its batch, as one user finds them.
#[derive(FromRow)]
pub(super) struct FoundCode {
    pub batch_id: BatchId,
    pub batch_version: i64,
    pub serial: i32,
    pub spelling: String,
    pub title: Option<String>,
    #[from_row(from = "Json<Reward>")]
    pub reward: Reward,
    valid_from: Option<Time>,
    valid_until: Option<Time>,
    per_user_limit: i64,
    allow_subscribers: bool,
    pub only_new_users: bool,
    /// A campaign gave it to this user, so the batch's limit for one user does not apply.
    is_own: bool,
    awaits_approval: bool,
    /// Of a shared code whose higher cap is waiting for approval.
    pub approved_redemptions: Option<i32>,
    exhausted: bool,
    disabled: bool,
    revoked: bool,
    /// The user's, from this batch.
    redemptions: Records<PastRedemption>,
}

struct PastRedemption {
    serial: i32,
    reference_hash: Option<Vec<u8>>,
    is_revoked: bool,
}

from_record!(PastRedemption: serial, reference_hash, is_revoked);

#[derive(Debug, PartialEq)]
pub(super) enum Verdict {
    Grant,
    /// The user has redeemed it before, and is answered as they were then.
    Repeat,
}

impl FoundCode {
    pub fn judge(&self, access: &Access, has_paid: bool, now: Time) -> Result<Verdict, Refusal> {
        let own = self.redemptions.0.iter().find(|past| past.serial == self.serial);

        Err(if self.revoked || own.is_some_and(|past| past.is_revoked) {
            Refusal::CouponDisabled
        } else if own.is_some() {
            return Ok(Verdict::Repeat);
        } else if self.exhausted {
            Refusal::CouponUsed
        } else if self.disabled {
            Refusal::CouponDisabled
        } else if self.awaits_approval {
            Refusal::AwaitingApproval
        } else if self.valid_from.is_some_and(|from| now < from) {
            Refusal::CouponNotStarted
        } else if self.valid_until.is_some_and(|until| now >= until) {
            Refusal::CouponExpired
        } else if self.is_at_its_limit() && !self.is_own {
            Refusal::CouponLimitReached
        } else if self.only_new_users && has_paid {
            Refusal::NotANewUser
        } else if self.reward.is_time() && !self.allow_subscribers && access.is_paying(now) {
            Refusal::AlreadySubscribed
        } else {
            return Ok(Verdict::Grant);
        })
    }

    /// For the code behind an offer. A claim that was revoked is still a repeat, so that a retry gives nothing.
    pub fn judge_claim(&self, reference: &Reference, now: Time) -> Result<Verdict, Refusal> {
        let hash = Some(Sha256::digest(&**reference).to_vec());
        Err(if self.redemptions.0.iter().any(|past| past.reference_hash == hash) {
            return Ok(Verdict::Repeat);
        } else if self.disabled {
            Refusal::OfferStopped
        } else if self.valid_from.is_some_and(|from| now < from) {
            Refusal::OfferNotStarted
        } else if self.valid_until.is_some_and(|until| now >= until) {
            Refusal::OfferExpired
        } else if self.is_at_its_limit() {
            Refusal::OfferLimitReached
        } else if self.exhausted {
            Refusal::BudgetSpent
        } else if self.awaits_approval {
            Refusal::AwaitingApproval
        } else {
            return Ok(Verdict::Grant);
        })
    }

    fn is_at_its_limit(&self) -> bool {
        self.redemptions.0.len() as i64 >= self.per_user_limit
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

#[cfg(test)]
mod tests {
    use super::Refusal::*;
    use super::*;

    const NOW: Time = Time::UNIX_EPOCH;
    const SECOND: TimeDelta = TimeDelta::seconds(1);

    /// Serial 1, for a week, and never redeemed.
    fn code() -> FoundCode {
        FoundCode {
            batch_id: BatchId(1),
            batch_version: 0,
            serial: 1,
            title: None,
            spelling: String::new(),
            reward: Reward::Days { days: 7.try_into().unwrap() },
            valid_from: None,
            valid_until: None,
            per_user_limit: 1,
            allow_subscribers: false,
            only_new_users: false,
            is_own: false,
            awaits_approval: false,
            approved_redemptions: None,
            exhausted: false,
            disabled: false,
            revoked: false,
            redemptions: Records(Vec::new()),
        }
    }

    fn redeemed(serial: i32, is_revoked: bool) -> FoundCode {
        FoundCode {
            redemptions: Records(vec![PastRedemption {
                serial,
                reference_hash: Some(Sha256::digest("a").to_vec()),
                is_revoked,
            }]),
            ..code()
        }
    }

    #[test]
    fn the_checks_come_in_the_documented_order() {
        let points = Reward::Points { points: 5.try_into().unwrap(), expires_in_days: None };
        let cases = [
            (code(), false, Ok(Verdict::Grant)),
            (FoundCode { revoked: true, ..redeemed(1, false) }, false, Err(CouponDisabled)),
            (redeemed(1, true), false, Err(CouponDisabled)),
            (
                FoundCode { exhausted: true, disabled: true, ..redeemed(1, false) },
                true,
                Ok(Verdict::Repeat),
            ),
            (FoundCode { exhausted: true, disabled: true, ..code() }, false, Err(CouponUsed)),
            (
                FoundCode { disabled: true, valid_until: Some(NOW), ..code() },
                false,
                Err(CouponDisabled),
            ),
            (FoundCode { valid_from: Some(NOW + SECOND), ..code() }, false, Err(CouponNotStarted)),
            (FoundCode { valid_from: Some(NOW), ..code() }, false, Ok(Verdict::Grant)),
            (FoundCode { valid_until: Some(NOW), ..redeemed(2, false) }, false, Err(CouponExpired)),
            (redeemed(2, true), true, Err(CouponLimitReached)),
            (FoundCode { per_user_limit: 2, ..redeemed(2, false) }, false, Ok(Verdict::Grant)),
            (FoundCode { is_own: true, ..redeemed(2, false) }, false, Ok(Verdict::Grant)),
            (FoundCode { only_new_users: true, ..code() }, false, Ok(Verdict::Grant)),
            (FoundCode { only_new_users: true, ..code() }, true, Err(NotANewUser)),
            (code(), true, Err(AlreadySubscribed)),
            (FoundCode { allow_subscribers: true, ..code() }, true, Ok(Verdict::Grant)),
            (FoundCode { reward: points, ..code() }, true, Ok(Verdict::Grant)),
        ];
        for (number, (code, is_paying, verdict)) in cases.into_iter().enumerate() {
            let access =
                Access { paid_until: is_paying.then_some(NOW + SECOND), ..Access::default() };
            assert_eq!(code.judge(&access, is_paying, NOW), verdict, "case {number}");
        }
    }

    #[test]
    fn a_claim_is_a_repeat_before_it_is_anything_else() {
        for (offer, reference, verdict) in [
            (code(), "a", Ok(Verdict::Grant)),
            (
                FoundCode { disabled: true, exhausted: true, ..redeemed(1, true) },
                "a",
                Ok(Verdict::Repeat),
            ),
            (FoundCode { disabled: true, ..redeemed(1, false) }, "b", Err(OfferStopped)),
            (FoundCode { valid_from: Some(NOW + SECOND), ..code() }, "a", Err(OfferNotStarted)),
            (FoundCode { valid_until: Some(NOW), ..code() }, "a", Err(OfferExpired)),
            (FoundCode { exhausted: true, ..redeemed(1, true) }, "b", Err(OfferLimitReached)),
            (FoundCode { per_user_limit: 2, ..redeemed(1, false) }, "b", Ok(Verdict::Grant)),
            (FoundCode { exhausted: true, ..code() }, "a", Err(BudgetSpent)),
        ] {
            assert_eq!(offer.judge_claim(&reference.parse().unwrap(), NOW), verdict);
        }
    }

    #[test]
    fn attempts_count_for_a_minute() {
        for (seconds_ago, counted) in [
            (&[][..], Ok(1)),
            (&[59, 4, 3, 2], Ok(5)),
            (&[60, 4, 3, 2, 1], Ok(5)),
            (&[45, 4, 3, 2, 1], Err(TooManyAttempts { retry_after_seconds: 15 })),
        ] {
            let earlier = seconds_ago.iter().map(|&ago| NOW - SECOND * ago).collect();
            assert_eq!(
                REDEEM_ATTEMPTS.count(Some(earlier), NOW).map(|recent| recent.len()),
                counted
            );
        }
    }
}
