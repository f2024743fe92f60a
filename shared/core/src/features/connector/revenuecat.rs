//! Reading RevenueCat's webhooks, for the App Store and Google Play.

use serde::Deserialize;
use serde_json::Value;

use super::facts::{self, Fact, Owner, ParsedWebhook, Transfer, time};
use crate::access::payments::{PaymentIn, PaymentStatus};
use crate::access::{AsOf, Biller};
use crate::subscription::{ProviderFacts, SubscriptionReport};
use crate::time::{FOREVER, Moment, Time};
use crate::values::{AmountOrZero, Currency, Reference, UserId};

/// Event types that Perks ignores, because they change neither the paid period nor whether it renews. On the App Store,
/// a `PRODUCT_CHANGE` takes effect in a later event.
const IGNORED_EVENT_TYPES: [&str; 7] = [
    "TEST",
    "PRODUCT_CHANGE",
    "SUBSCRIBER_ALIAS",
    "TEMPORARY_ENTITLEMENT_GRANT",
    "INVOICE_ISSUANCE",
    "VIRTUAL_CURRENCY_TRANSACTION",
    "EXPERIMENT_ENROLLMENT",
];

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Purchase,
    OneOff,
    Uncancellation,
    Extension,
    Cancellation,
    BillingIssue,
    Refund,
    RefundReversed,
    Expiration,
}

/// Until a customer logs in, RevenueCat knows them by an id of its own.
pub(super) fn is_anonymous(user: &UserId) -> bool {
    user.starts_with("$RCAnonymousID:")
}

fn biller(store: &str) -> Biller {
    match store {
        "APP_STORE" | "MAC_APP_STORE" => Biller::AppStore,
        "PLAY_STORE" => Biller::PlayStore,
        _ => Biller::OtherStore,
    }
}

pub(super) fn read(event: &Value) -> ParsedWebhook {
    let at = || time("event_timestamp_ms", event["event_timestamp_ms"].as_i64());
    let kind = match (
        event["type"].as_str().ok_or("type: is missing")?,
        event["cancel_reason"].as_str(),
    ) {
        _ if event["environment"] == "SANDBOX" => return Ok(Vec::new()),
        // Google's new plan comes as another subscription, and nothing else says that this one is over.
        ("PRODUCT_CHANGE", _) if event["store"] == "PLAY_STORE" => Kind::Cancellation,
        (name, _) if IGNORED_EVENT_TYPES.contains(&name) => {
            return Ok(Vec::new());
        }
        ("TRANSFER", _) => {
            let (from, to) =
                (facts::read(&event["transferred_from"])?, facts::read(&event["transferred_to"])?);
            return Ok(vec![Fact::Transfer(Transfer {
                from,
                to,
                biller: event["store"].as_str().map(biller),
                at: at()?,
            })]);
        }
        ("INITIAL_PURCHASE" | "RENEWAL", _) => Kind::Purchase,
        ("NON_RENEWING_PURCHASE", _) => Kind::OneOff,
        ("UNCANCELLATION", _) => Kind::Uncancellation,
        ("SUBSCRIPTION_EXTENDED", _) => Kind::Extension,
        ("CANCELLATION", Some("CUSTOMER_SUPPORT")) => Kind::Refund,
        // RevenueCat also sends a BILLING_ISSUE for this, and that event carries the store's grace period.
        ("CANCELLATION", Some("BILLING_ERROR")) => return Ok(Vec::new()),
        ("CANCELLATION" | "SUBSCRIPTION_PAUSED", _) => Kind::Cancellation,
        ("BILLING_ISSUE", _) => Kind::BillingIssue,
        ("REFUND_REVERSED", _) => Kind::RefundReversed,
        ("EXPIRATION", _) => Kind::Expiration,
        (name, _) => return Err(format!("type: {name} is not one that Perks knows")),
    };
    let (purchase, at): (Purchase, _) = (facts::read(event)?, at()?);
    Ok(purchase.subscription(kind, at)?.into_iter().chain(purchase.payment(kind, at)?).collect())
}

#[derive(Deserialize)]
struct Purchase {
    app_user_id: UserId,
    store: String,
    product_id: Reference,
    transaction_id: Reference,
    original_transaction_id: Option<Reference>,
    purchased_at_ms: i64,
    expiration_at_ms: Option<i64>,
    grace_period_expiration_at_ms: Option<i64>,
    period_type: Option<String>,
    is_family_share: Option<bool>,
    entitlement_ids: Option<Vec<String>>,
    price_in_purchased_currency: Option<f64>,
    currency: Option<Currency>,
}

impl Purchase {
    fn purchased_at(&self) -> Result<Time, String> {
        time("purchased_at_ms", Some(self.purchased_at_ms))
    }

    fn subscription_id(&self) -> Reference {
        self.original_transaction_id.as_ref().unwrap_or(&self.transaction_id).clone()
    }

    fn subscription(&self, kind: Kind, at: Time) -> Result<Option<Fact>, String> {
        let is_undoing = matches!(kind, Kind::Refund | Kind::RefundReversed | Kind::Expiration);
        let is_one_off = kind == Kind::OneOff || is_undoing && self.expiration_at_ms.is_none();
        if is_one_off && self.entitlement_ids.as_ref().is_none_or(Vec::is_empty) {
            return Ok(None);
        }
        let store_grace = self.grace_period_expiration_at_ms.filter(|_| kind == Kind::BillingIssue);
        let expiry = match self.expiration_at_ms.max(store_grace) {
            None if is_one_off => FOREVER,
            millis => time("expiration_at_ms", millis)?,
        };
        let biller = biller(&self.store);
        let period = self.period_type.as_deref().unwrap_or_default();
        let is_stopped = matches!(kind, Kind::Refund | Kind::Expiration);
        let renews = match kind {
            _ if is_one_off || ["PREPAID", "PROMOTIONAL"].contains(&period) => Some(false),
            Kind::Purchase | Kind::Uncancellation => Some(true),
            Kind::Cancellation | Kind::Refund | Kind::Expiration => Some(false),
            _ => None,
        };
        // Apple extends neither a free offer nor a family member's share.
        let apple_refuses =
            biller == Biller::AppStore && (period == "TRIAL" || self.is_family_share == Some(true));
        let report = SubscriptionReport {
            id: self.subscription_id(),
            biller: Some(biller),
            // Apple reports a renewal hours before its period, and an upgrade may come in between.
            paid_from: Some(self.purchased_at()?.min(at)),
            paid_until: if is_stopped { expiry.min(at) } else { expiry },
            renews,
            as_of: AsOf::Stated(at),
            provider: ProviderFacts {
                is_stopped,
                is_deferrable: Some(!apple_refuses && kind != Kind::BillingIssue),
                is_in_store_grace: store_grace.is_some(),
                charged_at: Some(self.purchased_at()?),
                trial_end: None,
                customer_id: None,
                product_id: Some(self.product_id.clone()),
                transaction_id: Some(self.transaction_id.clone()),
            },
        };
        let owner = if is_anonymous(&self.app_user_id) { Owner::Fallback } else { Owner::Named };
        Ok(Some(Fact::Subscription { owner: owner(self.app_user_id.clone()), report, at }))
    }

    fn payment(&self, kind: Kind, at: Time) -> Result<Option<Fact>, String> {
        let is_free = self
            .price_in_purchased_currency
            .map_or(self.period_type.as_deref() == Some("TRIAL"), |price| price == 0.0);
        let status = match kind {
            Kind::Purchase | Kind::OneOff | Kind::RefundReversed if !is_free => PaymentStatus::Paid,
            Kind::Refund => PaymentStatus::Refunded,
            _ => return Ok(None),
        };
        // A price is a decimal, and is negative in a refund.
        let priced = self
            .price_in_purchased_currency
            .filter(|_| !is_free)
            .zip(self.currency.as_ref().and_then(Currency::decimals));
        let amount = priced.map(|(price, decimals)| {
            AmountOrZero::try_from((price.abs() * 10_f64.powi(decimals as i32)).round() as i64)
        });
        let payment = PaymentIn {
            user_id: self.app_user_id.clone(),
            paid_at: Moment::Instant(self.purchased_at()?),
            amount: amount
                .transpose()
                .map_err(|problem| format!("price_in_purchased_currency: {problem}"))?
                .map(Some),
            currency: self.currency.clone(),
            status,
            as_of: Some(Moment::Instant(at)),
        };
        Ok(Some(Fact::Payment {
            id: self.transaction_id.clone(),
            payment,
            subscription: Some(self.subscription_id()),
            is_named: !is_anonymous(&self.app_user_id),
        }))
    }
}
