//! Subscriptions and deferrals. Unless a test says otherwise, ann pays monthly, is paid until
//! 1 February, and gets three months on 2 January: 89 days, to 1 May.

mod by_the_host;
mod calls;
mod commands;
mod deferrals;
mod odd_webhooks;
mod pages;
mod shapes;
mod stores;
mod stripe;
mod webhooks;

use perks_tests::billing::Billing;
use perks_tests::providers::Store;
use perks_tests::world::World;
use serde_json::json;

/// Returns the gift's id too.
async fn ann_billed_by(billed_by: &str) -> (World, String) {
    let world = World::new().await;
    world.set_time("2027-01-02").await;
    let report =
        json!({ "paid_from": "2027-01-01", "paid_until": "2027-01-31", "billed_by": billed_by });
    world.subscribe("ann", "monthly", report).await;
    let gift = world.give("ann", json!({ "months": 3 })).await;
    (world, gift)
}

pub async fn ann_at(store: Store) -> (Billing, String) {
    let billing = Billing::of_ann(store).await;
    let gift = billing.give("ann", json!({ "months": 3 })).await;
    (billing, gift)
}
