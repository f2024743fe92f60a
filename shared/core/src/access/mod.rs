//! Who has access and until when: the host's billing facts, and the free time queued behind them.

mod as_of;
pub mod billing;
mod free_time;
mod holdings;
mod paid_until;
pub mod payments;
mod tier;
pub mod users;

pub use self::as_of::check_as_of;
pub(crate) use self::free_time::{Access, FOREVER, Queued, micros};
pub(crate) use self::holdings::Holdings;
pub use self::paid_until::PaidUntil;
pub(crate) use self::tier::Reading;
pub use self::tier::{Standing, Tier, tier};
