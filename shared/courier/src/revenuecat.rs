//! Moving an App Store or a Google Play charge, through RevenueCat.

use std::collections::HashMap;

use chrono::TimeDelta;
use perks_core::access::Biller;
use perks_core::connector::errand::{Answer, Errand};
use perks_core::time::Time;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::charges::Reading;
use crate::line::Line;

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
fn product(errand: &Errand) -> &str {
    let id = errand.product_id.as_deref().unwrap_or_default();
    id.split_once(':').map_or(id, |(product, _)| product)
}

pub(crate) async fn read(line: &Line<'_>, errand: &Errand) -> Result<Reading, Answer> {
    let Reply { subscriber: Subscriber { subscriptions } } =
        line.get(&["subscribers", &errand.customer_id]).await?;
    let found = errand
        .product_id
        .as_deref()
        .and_then(|id| subscriptions.get(id))
        .or(subscriptions.get(product(errand)));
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
    let has_renewed = match (&transaction, &errand.transaction_id) {
        (Some(current), Some(deferred)) => {
            **current != **deferred && bought_after(errand.period_start)
        }
        // An import may have known only the day on which the period began.
        _ => bought_after(errand.period_start.max(Some(errand.from - TimeDelta::days(2)))),
    };
    let is_in_trouble = found
        .unsubscribe_detected_at
        .or(found.billing_issues_detected_at)
        .or(found.refunded_at)
        .is_some();
    Ok(if !has_renewed && (is_same(expiry, errand.to) || errand.is_repeat && expiry > errand.to) {
        Reading::Moved
    } else if is_in_trouble {
        Reading::Changed(None)
    } else if is_same(expiry, errand.from) {
        Reading::Ready { transaction }
    } else {
        Reading::Changed(Some(expiry))
    })
}

pub(crate) async fn move_charge(
    line: &Line<'_>,
    errand: &Errand,
    transaction: Option<String>,
) -> Result<(), Answer> {
    let (id, action, body) = if errand.biller == Biller::AppStore {
        let known = errand.transaction_id.as_ref().unwrap_or(&errand.subscription_id);
        let body = json!({ "extend_by_days": (errand.to - errand.from).num_days(), "extend_reason_code": CUSTOMER_SATISFACTION });
        (transaction.as_deref().unwrap_or(known), "extend", body)
    } else {
        (product(errand), "defer", json!({ "expiry_time_ms": errand.to.timestamp_millis() }))
    };
    line.post(&["subscribers", &errand.customer_id, "subscriptions", id, action], |request| {
        request.json(&body)
    })
    .await
}
