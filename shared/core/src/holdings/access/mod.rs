//! Who has access and until when: the host's billing facts, and the free time queued behind them.

mod as_of;
pub mod billing;
mod paid_until;
pub mod payments;
mod tier;
pub mod users;

pub use self::as_of::check_as_of;
pub use self::paid_until::PaidUntil;
pub use self::tier::tier;
pub use crate::free_time::{AccessStatus, Tier};
