//! What a webhook says, whichever provider sent it.

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::access::Biller;
use crate::access::payments::PaymentIn;
use crate::subscription::SubscriptionReport;
use crate::time::Time;
use crate::values::{Reference, UserId};

/// The facts in a webhook, which are none if it is of no use to Perks, or why it cannot be read.
pub(super) type ParsedWebhook = Result<Vec<Fact>, String>;

pub(super) enum Fact {
    Subscription {
        owner: Owner,
        report: SubscriptionReport,
        at: Time,
    },
    /// Unless the provider named its user, it belongs to the holder of `subscription`, if Perks knows that.
    Payment {
        id: Reference,
        payment: PaymentIn,
        subscription: Option<Reference>,
        is_named: bool,
    },
    /// A Stripe charge or payment intent belongs to this invoice, or was refunded, or both.
    Charge {
        id: Reference,
        invoice: Option<Reference>,
        refunded_at: Option<Time>,
    },
    Transfer(Transfer),
}

/// RevenueCat's. Each side is a list of one customer's aliases.
pub(super) struct Transfer {
    pub from: Vec<UserId>,
    pub to: Vec<UserId>,
    /// The store whose subscriptions move, if it names one.
    pub biller: Option<Biller>,
    pub at: Time,
}

pub(super) enum Owner {
    Named(UserId),
    /// Whoever holds the subscription, or else this user.
    Fallback(UserId),
}

/// An error names the field at fault.
pub(super) fn read<T: DeserializeOwned>(json: &Value) -> Result<T, String> {
    serde_path_to_error::deserialize(json).map_err(|error| error.to_string())
}

/// A time that can be stored, and calculated with.
pub(super) fn time(name: &str, millis: Option<i64>) -> Result<Time, String> {
    let time = millis
        .filter(|millis| (0..220_000_000_000_000).contains(millis))
        .and_then(Time::from_timestamp_millis);
    time.ok_or_else(|| format!("{name}: is missing, or is not a time"))
}
