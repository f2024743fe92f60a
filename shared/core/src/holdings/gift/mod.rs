//! Something given to one user, by a campaign, by support or for a coupon or an offer, and taking it back.

mod carry;
pub mod cost;
pub mod events;
mod give;
mod queue;
mod record;
mod revoke;
mod reward;
mod support;

pub(crate) use self::carry::carry_over;
pub(crate) use self::give::{Origin, OwnCode, give, give_to_all, load_wallet, store};
pub use self::record::{Gift, GivenCode, OwnGift, Revocation, Source, get, own, with_time_left};
pub use self::revoke::revoke_one;
pub(crate) use self::revoke::{Revoker, Target, revoke};
pub use self::reward::Reward;
pub use self::support::{GiftIn, give_one};
use crate::error::Refuses;
pub use crate::ids::GiftId;

#[derive(Debug, serde::Serialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum Refusal {
    #[error("this user is closed")]
    UserClosed,
    #[error("this user would have over 100 years of free time")]
    TooMuchFreeTime,
}

impl Refuses for Refusal {}
