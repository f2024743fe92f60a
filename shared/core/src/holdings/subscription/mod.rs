//! A user's subscriptions, and the deferrals that move their charges.
//!
//! The rules are in `report.rs` and `deferral.rs`, and work on a [`Subscriber`].

mod calls;
mod charge_counts;
mod deferral;
mod due;
mod import;
pub(crate) mod merge_and_erase;
mod reads;
mod report;
pub(crate) mod store;
mod subscriber;

pub use self::calls::{BilledBy, DeferralIn, SubscriptionIn, cancel, confirm, defer, put};
pub(crate) use self::calls::{defer_if_ready, wake_the_courier};
pub use self::charge_counts::{ChargeCounts, Waiting};
pub(crate) use self::deferral::DeferralRecord;
pub use self::deferral::DeferralStatus;
pub use self::due::{Due, DueQuery, due};
pub use self::import::{SubscriptionRow, import};
pub use self::reads::{Deferral, Subscription, of_user};
pub(crate) use self::report::{ProviderFacts, SubscriptionReport};
pub(crate) use self::subscriber::Subscriber;
use crate::error::Refuses;

#[derive(Debug, serde::Serialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum Refusal {
    #[error("no charge can be moved: {why}")]
    NothingToDefer { why: String },
    #[error("this deferral is confirmed, so it cannot be cancelled")]
    DeferralConfirmed,
    #[error("this deferral was cancelled, and its time is back in the queue")]
    DeferralCancelled,
    #[error("the subscription {id} still renews; cancel it first")]
    SubscriptionRenews { id: String },
    #[error(
        "a charge of this user is being moved; try again when that has been confirmed or cancelled"
    )]
    DeferralPending,
    #[error("both users have a subscription called {id} that renews; end one first")]
    BothRenew { id: String },
    #[error("a user can have at most {most} subscriptions; report each renewal under the same id")]
    TooManySubscriptions { most: usize },
}

impl Refuses for Refusal {}
