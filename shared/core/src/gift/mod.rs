//! Something given to one user, by a campaign, by support or for a coupon, and taking it back.

mod give;
mod record;
mod revoke;
mod reward;

pub use self::give::{GiftIn, give_one};
pub(crate) use self::give::{Given, Origin, give, give_single, give_to};
pub use self::record::{Gift, GiftId, OwnGift, Revocation, Source, get, own, with_seconds_left};
pub use self::revoke::revoke_one;
pub(crate) use self::revoke::{Revoker, Target, revoke};
pub use self::reward::Reward;

#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Refusal {
    #[error("this user is closed")]
    UserClosed,
    #[error("this user would have over 100 years of free time")]
    TooMuchFreeTime,
}
