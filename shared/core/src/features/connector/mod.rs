//! Stripe and RevenueCat: their webhooks in, and deferrals out through the courier.
//!
//! `stripe.rs` and `revenuecat.rs` turn a webhook into facts, and `webhook.rs` stores those. `job.rs`
//! makes the deferrals, and `rounds.rs` hands them to the courier and takes in its answers.

mod erased;
mod facts;
mod job;
pub mod messages;
mod preview;
mod refunds;
mod revenuecat;
mod rounds;
pub mod stripe;
mod transfers;
pub mod trouble;
pub mod webhook;

pub(crate) use self::job::{Defer, defer_soon, start_deferring};
pub use self::preview::{DeferralPreview, PreviewQuery, preview};
pub(crate) use self::rounds::send_deferrals;
pub use self::rounds::take_report;
