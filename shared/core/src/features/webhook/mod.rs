//! Webhook endpoints. Each is a cursor on the feed of events, which the courier delivers in signed batches.

pub mod address;
pub mod delivery;
pub mod endpoint;
mod relay;
mod retries;
mod signing;
mod state;

pub(crate) use self::relay::{deliver, pass_on_retry, prune_feed};
pub use self::relay::{restart, take_report};
use crate::error::Refuses;

#[derive(Debug, serde::Serialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum Refusal {
    #[error("there can be at most {most} webhook endpoints")]
    TooManyEndpoints { most: usize },
}

impl Refuses for Refusal {}
