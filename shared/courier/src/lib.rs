//! The courier: it makes every call that leaves the stack, and says what happened. It has no database.

mod charges;
mod paced_client;
mod revenuecat;
mod stripe;
mod webhook_sender;

use std::time::Duration;

use chrono::{DateTime, Utc};
use perks_core::checkup::probe::CourierProbe;
use perks_core::connector::messages::Round;
use perks_core::error::with_causes;
use perks_core::webhook::delivery::Delivery;
use perks_core::{Error, Result};
use reqwest::header::RETRY_AFTER;
use reqwest::{Client, ClientBuilder, Response, redirect};

pub use self::charges::{Courier, Provider};
pub use self::webhook_sender::WebhookSender;

pub const NO_KEY: &str = "the courier has no key for this provider";

/// A message on the courier's queue.
pub enum CourierMessage {
    Delivery(Delivery),
    Round(Round),
    Probe(CourierProbe),
}

impl CourierMessage {
    pub fn read(message: &str) -> serde_json::Result<Self> {
        serde_json::from_str(message)
            .map(Self::Delivery)
            .or_else(|_| serde_json::from_str(message).map(Self::Round))
            .or_else(|_| serde_json::from_str(message).map(Self::Probe))
    }
}

/// It follows no redirect.
fn client(
    timeout: Duration,
    adjust: impl FnOnce(ClientBuilder) -> ClientBuilder,
) -> Result<Client> {
    perks_core::tls::install();
    let client = Client::builder().timeout(timeout).redirect(redirect::Policy::none());
    adjust(client).build().map_err(|error| Error::Internal(with_causes(&error)))
}

/// In seconds, or as a date.
fn retry_after(response: &Response) -> Option<Duration> {
    let asked = response.headers().get(RETRY_AFTER)?.to_str().ok()?;
    let until_date =
        || (DateTime::parse_from_rfc2822(asked).ok()?.to_utc() - Utc::now()).to_std().ok();
    asked.parse().ok().map(Duration::from_secs).or_else(until_date)
}
