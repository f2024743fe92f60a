//! Charges that are moved at the App Store and Google Play.

use perks_tests::billing::Billing;
use perks_tests::providers::Store;
use perks_tests::world::{assert_has, at, seoul};
use serde_json::json;

use super::ann_at;

fn days_moved(billing: &Billing) -> Vec<i64> {
    billing
        .providers
        .state()
        .of("ann")
        .moves
        .iter()
        .map(|&(_, from, to)| (to - from).num_days())
        .collect()
}

#[tokio::test]
async fn small_gifts_share_an_extension_and_a_third_waits_for_a_year_to_pass() {
    let billing = Billing::of_ann(Store::Apple).await;
    for days in [7, 7, 100] {
        billing.give("ann", json!({ "days": days })).await;
    }
    billing.live_until("2027-06-01").await;
    assert_eq!(days_moved(&billing), [90, 24]);
    billing.give("ann", json!({ "days": 5 })).await;
    billing.live_until("2027-12-31").await;
    assert_has(
        &billing.profile("ann").await,
        json!({ "free_seconds": 5 * 86_400, "free_time_waits": "store_limit" }),
    );
    billing.live_until("2028-03-01").await;
    assert_eq!((days_moved(&billing), billing.providers.state().calls.len()), (vec![90, 24, 5], 3));
    billing.audit().await;
}

#[tokio::test]
async fn apples_renewal_a_day_early_gives_nothing_back() {
    let (billing, _) = ann_at(Store::Apple).await;
    billing.live_until("2027-04-30").await;
    assert_eq!(billing.providers.state().of("ann").charges[1], seoul("2027-04-30"));
    assert_eq!(billing.tier("ann").await["access_until"], at("2027-06-01"));
    billing.live_until("2027-05-01").await;
    assert_has(
        &billing.profile("ann").await,
        json!({ "tier": "premium", "access_until": at("2027-06-01"), "free_seconds": 0 }),
    );
}

#[tokio::test]
async fn google_takes_whole_days_and_at_most_a_year() {
    let billing = Billing::new().await;
    billing.user("ann", json!({})).await;
    billing.give("ann", json!({ "days": 400 })).await;
    billing.go_to(seoul("2027-01-01T06:00")).await;
    billing.providers.state().subscribe("ann", Store::Google, 1);
    billing.take_webhooks().await;
    for day in ["2027-01-29", "2028-01-29", "2028-03-04"] {
        billing.begin_day(day).await;
        billing.work().await;
        billing.take_webhooks().await;
    }
    assert_eq!(days_moved(&billing), [365, 34]);
    assert_eq!(billing.profile("ann").await["free_time_waits"], "too_little_left");
}
