//! Coupons: codes that a user types for free time or points, with no payment, and offers that the backend claims.

pub mod approval;
pub mod batch;
pub mod claim;
mod code;
pub mod codes;
mod generate;
pub(crate) mod given;
pub mod import;
pub mod issue;
pub mod offer;
pub mod recall;
pub mod redeem;
pub mod refused;
mod rules;

pub use self::code::Code;
use crate::error::{RefusalKind, Refuses};

#[derive(Debug, PartialEq, serde::Serialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum Refusal {
    #[error("there is no such code")]
    CouponNotFound,
    #[error("this code has been used")]
    CouponUsed,
    #[error("this code has been disabled")]
    CouponDisabled,
    #[error("this code is not valid yet")]
    CouponNotStarted,
    #[error("this code has expired")]
    CouponExpired,
    #[error("this user has redeemed as many codes of this batch as one may")]
    CouponLimitReached,
    #[error("this user already has a subscription")]
    AlreadySubscribed,
    #[error("this code is only for users who have never paid")]
    NotANewUser,
    #[error("this is waiting for a second key's approval")]
    AwaitingApproval,
    #[error("too many attempts; try again in {retry_after_seconds} seconds")]
    TooManyAttempts { retry_after_seconds: u32 },
    #[error("this code exists already")]
    CodeTaken,
    #[error("a batch with a shared code has only that one")]
    BatchIsShared,
    #[error("another offer has this key")]
    OfferKeyTaken,
    #[error("this offer has been stopped")]
    OfferStopped,
    #[error("this offer has not started")]
    OfferNotStarted,
    #[error("this offer has ended")]
    OfferExpired,
    #[error("this user has claimed this offer as often as one may")]
    OfferLimitReached,
    #[error("this offer has given all of its budget")]
    BudgetSpent,
}

impl Refuses for Refusal {
    fn kind(&self) -> RefusalKind {
        match *self {
            Self::CouponNotFound => RefusalKind::Missing,
            Self::TooManyAttempts { retry_after_seconds } => {
                RefusalKind::TooSoon { retry_after_seconds }
            }
            _ => RefusalKind::Conflict,
        }
    }
}
