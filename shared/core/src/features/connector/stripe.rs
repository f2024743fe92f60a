//! Reading Stripe's webhooks, in the shapes from before and after its API version of March 2025.

use hmac::{Hmac, KeyInit, Mac};
use serde::Deserialize;
use serde_json::Value;
use sha2::Sha256;

use super::facts::{self, Fact, Owner, ParsedWebhook};
use crate::access::payments::{PaymentIn, PaymentStatus};
use crate::access::{AsOf, Biller};
use crate::subscription::{ProviderFacts, SubscriptionReport};
use crate::time::{Moment, Time};
use crate::values::{AmountOrZero, Currency, Reference, UserId};

const TOLERANCE_SECONDS: u64 = 300;

/// Checks a `Stripe-Signature` header. `now` is the real time, even under a test clock.
pub(super) fn is_signed(secret: &str, header: &str, body: &[u8], now: Time) -> bool {
    let values =
        |name| header.split(',').filter_map(move |part: &str| part.trim().strip_prefix(name));
    let Some(sent_at) = values("t=").next() else { return false };
    let mac = Hmac::<Sha256>::new_from_slice(secret.as_bytes()).expect("a key may have any length");
    let mac = mac.chain_update(sent_at).chain_update(".").chain_update(body);
    sent_at.parse().is_ok_and(|sent_at: i64| sent_at.abs_diff(now.timestamp()) <= TOLERANCE_SECONDS)
        && values("v1=")
            .flat_map(hex::decode)
            .any(|signature| mac.clone().verify_slice(&signature).is_ok())
}

pub(super) fn read(event: &Value) -> ParsedWebhook {
    let object = &event["data"]["object"];
    let created = || time("created", event["created"].as_i64());
    match event["type"].as_str().ok_or("type: is missing")? {
        "customer.subscription.deleted" => {
            Subscription { status: Status::Canceled, ..facts::read(object)? }.facts(created()?)
        }
        kind if kind.starts_with("customer.subscription.") => {
            facts::read::<Subscription>(object)?.facts(created()?)
        }
        "invoice.paid" => paid_invoice(object, created()?),
        "invoice_payment.paid" => {
            Ok(charges_of(&object["payment"], &facts::read(&object["invoice"])?))
        }
        "charge.refunded" => refund(object, created()?),
        _ => Ok(Vec::new()),
    }
}

fn time(name: &str, seconds: Option<i64>) -> Result<Time, String> {
    facts::time(name, seconds.map(|seconds| seconds.saturating_mul(1_000)))
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    Active,
    Trialing,
    PastDue,
    Unpaid,
    Incomplete,
    IncompleteExpired,
    Paused,
    Canceled,
}

#[derive(Clone, Copy, Default, Deserialize)]
struct Period {
    current_period_start: Option<i64>,
    current_period_end: Option<i64>,
}

#[derive(Default, Deserialize)]
struct Items {
    data: Vec<Period>,
}

#[derive(Default, Deserialize)]
struct Metadata {
    user_id: Option<UserId>,
}

/// As a webhook carries it, and as the courier reads it back.
#[derive(Deserialize)]
pub struct Subscription {
    id: Reference,
    status: Status,
    customer: Option<UserId>,
    metadata: Option<Metadata>,
    #[serde(flatten)]
    period: Period,
    #[serde(default)]
    items: Items,
    #[serde(default)]
    cancel_at_period_end: bool,
    cancel_at: Option<i64>,
    ended_at: Option<i64>,
    trial_end: Option<i64>,
    #[serde(default)]
    schedule: Value,
    #[serde(default)]
    pause_collection: Value,
}

impl Subscription {
    /// The period that ends with the next charge.
    pub fn period(&self) -> Result<(Option<Time>, Time), String> {
        let periods = self
            .items
            .data
            .iter()
            .chain([&self.period])
            .filter(|period| period.current_period_end.is_some());
        let period =
            periods.min_by_key(|period| period.current_period_end).copied().unwrap_or_default();
        Ok((
            time("", period.current_period_start).ok(),
            time("current_period_end", period.current_period_end)?,
        ))
    }

    pub fn trial_end(&self) -> Option<Time> {
        time("", self.trial_end).ok()
    }

    /// Whether a new `trial_end` would do nothing but move the next charge.
    pub fn is_deferrable(&self) -> bool {
        matches!(self.status, Status::Active | Status::Trialing)
            && !self.cancel_at_period_end
            && self.cancel_at.is_none()
            && self.schedule.is_null()
            && self.pause_collection.is_null()
    }

    fn facts(self, at: Time) -> ParsedWebhook {
        let (start, end) = self.period()?;
        let is_ending =
            self.cancel_at_period_end || self.cancel_at.is_some_and(|at| at <= end.timestamp());
        let (paid_until, renews) = match self.status {
            Status::Active | Status::Trialing => (end, !is_ending),
            Status::Canceled => (time("", self.ended_at).unwrap_or(at).min(end), false),
            unpaid => (start.unwrap_or(at), unpaid == Status::PastDue && !is_ending),
        };
        let provider = ProviderFacts {
            is_stopped: !matches!(self.status, Status::Active | Status::Trialing),
            is_deferrable: Some(self.is_deferrable()),
            charged_at: start.filter(|_| self.status == Status::Active),
            trial_end: self.trial_end(),
            ..ProviderFacts::default()
        };
        // Stripe's timestamps are whole seconds, and `incomplete` often becomes `active` within the same second. Dating
        // `incomplete` a microsecond earlier lets `active` win, whichever webhook arrives first.
        let as_of = AsOf::Stated(if self.status == Status::Incomplete {
            at - chrono::TimeDelta::microseconds(1)
        } else {
            at
        });
        let report = SubscriptionReport {
            id: self.id,
            biller: Some(Biller::Stripe),
            paid_from: start,
            paid_until,
            renews: Some(renews),
            as_of,
            provider,
        };
        let named = self.metadata.and_then(|metadata| metadata.user_id).map(Owner::Named);
        let owner = named.or(self.customer.map(Owner::Fallback)).ok_or("customer: is missing")?;
        Ok(vec![Fact::Subscription { owner, report, at }])
    }
}

fn paid_invoice(object: &Value, at: Time) -> ParsedWebhook {
    #[derive(Deserialize)]
    struct Invoice {
        id: Reference,
        customer: UserId,
        amount_paid: AmountOrZero,
        currency: Currency,
    }
    let Invoice { id, customer, amount_paid, currency } = facts::read(object)?;
    // Stripe issues a zero invoice when a trial starts, and Perks defers a charge by starting a trial. Such an invoice
    // is not a payment.
    if amount_paid.get() == 0 {
        return Ok(Vec::new());
    }
    let first = |paths: &[&str]| {
        paths
            .iter()
            .filter_map(|path| object.pointer(path))
            .find(|value| !value.is_null())
            .unwrap_or(&Value::Null)
    };
    let named: Option<UserId> = facts::read(first(&[
        "/parent/subscription_details/metadata/user_id",
        "/subscription_details/metadata/user_id",
        "/metadata/user_id",
    ]))?;
    let subscription: Option<Reference> =
        facts::read(first(&["/parent/subscription_details/subscription", "/subscription"]))?;
    let is_named = named.is_some();
    let payment = PaymentIn {
        user_id: named.unwrap_or(customer),
        paid_at: Moment::Instant(
            time("", object["status_transitions"]["paid_at"].as_i64()).unwrap_or(at),
        ),
        amount: Some(Some(amount_paid)),
        currency: Some(currency),
        status: PaymentStatus::Paid,
        as_of: Some(Moment::Instant(at)),
    };
    let listed = object["payments"]["data"]
        .as_array()
        .into_iter()
        .flatten()
        .map(|listed| &listed["payment"]);
    let mut facts =
        Vec::from_iter(listed.chain([object]).flat_map(|paid_by| charges_of(paid_by, &id)));
    facts.push(Fact::Payment { id, payment, subscription, is_named });
    Ok(facts)
}

/// A charge goes by its payment intent, if it has one.
fn charge_id(object: &Value, own_field: &str) -> Option<Reference> {
    object["payment_intent"].as_str().or(object[own_field].as_str())?.parse().ok()
}

fn charges_of(paid_by: &Value, invoice: &Reference) -> Vec<Fact> {
    let charge = |id| Fact::Charge { id, invoice: Some(invoice.clone()), refunded_at: None };
    Vec::from_iter(charge_id(paid_by, "charge").map(charge))
}

/// A payment that is refunded in part still counts as paid.
fn refund(charge: &Value, at: Time) -> ParsedWebhook {
    if charge["refunded"] == false {
        return Ok(Vec::new());
    }
    let (id, invoice) =
        (charge_id(charge, "id").ok_or("id: is missing")?, facts::read(&charge["invoice"])?);
    Ok(vec![Fact::Charge { id, invoice, refunded_at: Some(at) }])
}
