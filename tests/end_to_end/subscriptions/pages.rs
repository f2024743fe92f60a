//! What staff see of subscriptions in the console, and do there.

use perks_tests::console::{Session, assert_says};
use perks_tests::providers::{Fault, Store};
use perks_tests::world::{at, field, text};
use serde_json::json;

use super::ann_at;

#[tokio::test]
async fn a_stuck_deferral_and_a_kept_webhook_need_attention_until_staff_settle_them() {
    let (billing, _) = ann_at(Store::Stripe).await;
    billing.providers.state().faults.extend([Some(Fault::Down); 9]);
    billing.live_until("2027-01-30").await;
    billing.hook(Store::Apple, &json!({ "event": { "type": "<script>" } })).await.ok();
    let (staff, viewer) =
        (Session::of(&billing).await, Session::of(&billing.with_role("viewer").await).await);
    assert_says(
        &staff.page("/console").await,
        &["Stuck deferrals", "Webhooks not understood", "/console/billing"],
    );
    let page = staff.page("/console/billing").await;
    assert_says(&page, &["the provider answered 503", "type: &lt;script&gt; is not one"]);
    assert!(!page.contains("<script>"));

    let confirm =
        format!("do=confirm+1&deferral={}", text(&billing.deferrals("ann").await[0]["id"]));
    assert_eq!(viewer.post("/console/billing", &confirm).await.status, 403);
    for form in [&*confirm, "do=dismiss"] {
        assert_eq!(staff.post("/console/billing", form).await.status, 303);
    }
    assert_says(&staff.page("/console").await, &["Nothing needs attention"]);
    assert_eq!(billing.tier("ann").await["next_charge_at"], at("2027-05-01"));
    assert_says(
        &staff.page("/console/user?id=ann").await,
        &["sub_1", "Confirmed", "The charge of 2027-02-01 00:00 moved to 2027-05-01 00:00"],
    );
    let log = billing.all("/v1/admin/log", 100).await;
    assert_eq!(field(&log[..2], "action"), json!(["billing.dismiss", "deferral.confirm"]));
}

#[tokio::test]
async fn turning_deferrals_on_first_shows_how_many_charges_would_move() {
    let (billing, _) = ann_at(Store::Stripe).await;
    let owner = Session::of(&billing).await;
    let form = |name: &str, value: &str| {
        format!("do={name}&renewal_grace_hours=24&defer_charges={value}&defer_app_store=off")
    };
    let is_on = async || billing.get("/v1/admin/settings").await.ok()["defer_charges"] == true;
    assert_eq!(owner.post("/console/settings", &form("billing", "off")).await.status, 303);
    assert_says(
        &owner.page("/console/user?id=ann").await,
        &["because moving charges is turned off in the settings"],
    );

    let asked = text(&owner.post("/console/settings", &form("billing", "on")).await.ok());
    assert_says(&asked, &["<dt>Charges that would move</dt><dd>1</dd>"]);
    assert!(!is_on().await);
    assert_eq!(owner.post("/console/settings", &form("billing+confirmed", "on")).await.status, 303);
    assert!(is_on().await);
}
