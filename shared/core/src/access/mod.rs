//! Who has access and until when: the host's billing facts, and the free time queued behind them.

pub mod billing;
mod free_time;
pub mod payments;
mod tier;
pub mod users;

pub(crate) use self::free_time::{Access, FOREVER, Queued, micros};
pub(crate) use self::tier::{Queue, Reading, read_queues};
pub use self::tier::{Standing, Tier, tier};
