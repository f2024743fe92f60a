//! Moving an App Store or a Google Play charge, through RevenueCat.

use std::collections::HashMap;

use chrono::TimeDelta;
use perks_core::access::Biller;
use perks_core::connector::messages::{Answer, DeferralRequest};
use perks_core::time::Time;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::charges::ChargeState;
use crate::paced_client::PacedClient;

/// Apple's code for an extension that is made for the customer's satisfaction.
const CUSTOMER_SATISFACTION: u8 = 1;

#[derive(Deserialize)]
struct Reply {
    subscriber: Subscriber,
}

#[derive(Deserialize)]
struct Subscriber {
    /// By product.
    subscriptions: HashMap<String, Subscription>,
}

#[derive(Deserialize)]
struct Subscription {
    expires_date: Option<Time>,
    purchase_date: Option<Time>,
    /// Text, or for Apple sometimes a number.
    #[serde(default)]
    store_transaction_id: Value,
    unsubscribe_detected_at: Option<Time>,
    billing_issues_detected_at: Option<Time>,
    refunded_at: Option<Time>,
}

/// A webhook has milliseconds, and this API has seconds.
fn is_same(a: Time, b: Time) -> bool {
    (a - b).abs() <= TimeDelta::seconds(1)
}

/// Google's product ids have their base plan after a colon.
fn product(deferral: &DeferralRequest) -> &str {
    let id = deferral.product_id.as_deref().unwrap_or_default();
    id.split_once(':').map_or(id, |(product, _)| product)
}

pub(crate) async fn read(
    api: &PacedClient<'_>,
    deferral: &DeferralRequest,
) -> Result<ChargeState, Answer> {
    let Reply { subscriber: Subscriber { subscriptions } } =
        api.get(&["subscribers", &deferral.customer_id]).await?;
    let found = deferral
        .product_id
        .as_deref()
        .and_then(|id| subscriptions.get(id))
        .or(subscriptions.get(product(deferral)));
    let Some((found, expiry)) = found.and_then(|found| Some((found, found.expires_date?))) else {
        return Err(Answer::Refused(
            "RevenueCat has no subscription to this product for this user".into(),
        ));
    };
    let transaction = match &found.store_transaction_id {
        Value::Null => None,
        id => Some(id.as_str().map_or_else(|| id.to_string(), String::from)),
    };
    let bought_after = |time: Option<Time>| {
        found.purchase_date.is_none_or(|bought| Some(bought - TimeDelta::seconds(1)) > time)
    };
    let has_renewed = match (&transaction, &deferral.transaction_id) {
        (Some(current), Some(deferred)) => {
            **current != **deferred && bought_after(deferral.period_start)
        }
        // An import may have known only the day on which the period began.
        _ => bought_after(deferral.period_start.max(Some(deferral.from - TimeDelta::days(2)))),
    };
    let is_in_trouble = found
        .unsubscribe_detected_at
        .or(found.billing_issues_detected_at)
        .or(found.refunded_at)
        .is_some();
    Ok(
        if !has_renewed
            && (is_same(expiry, deferral.to) || deferral.is_repeat && expiry > deferral.to)
        {
            ChargeState::Moved
        } else if is_in_trouble {
            ChargeState::Changed(None)
        } else if is_same(expiry, deferral.from) {
            ChargeState::Ready { transaction }
        } else {
            ChargeState::Changed(Some(expiry))
        },
    )
}

pub(crate) async fn move_charge(
    api: &PacedClient<'_>,
    deferral: &DeferralRequest,
    transaction: Option<String>,
) -> Result<(), Answer> {
    let (id, action, body) = if deferral.biller == Biller::AppStore {
        let known = deferral.transaction_id.as_ref().unwrap_or(&deferral.subscription_id);
        let body = json!({ "extend_by_days": (deferral.to - deferral.from).num_days(), "extend_reason_code": CUSTOMER_SATISFACTION });
        (transaction.as_deref().unwrap_or(known), "extend", body)
    } else {
        (product(deferral), "defer", json!({ "expiry_time_ms": deferral.to.timestamp_millis() }))
    };
    api.post(&["subscribers", &deferral.customer_id, "subscriptions", id, action], |request| {
        request.json(&body)
    })
    .await
}
