//! When the courier calls, and what it does when a call goes wrong.

use std::time::Duration;

use perks_core::{connector, settings};
use perks_courier::Provider;
use perks_tests::billing::Billing;
use perks_tests::providers::{Fault, KEY, Store};
use perks_tests::world::{assert_has, at, field, seoul};
use serde_json::{Value, json};

use super::ann_at;

async fn statuses(billing: &Billing) -> Value {
    field(&billing.deferrals("ann").await, "status")
}

#[tokio::test]
async fn a_call_whose_reply_is_lost_is_read_back_and_never_made_again() {
    for store in [Store::Stripe, Store::Apple, Store::Google] {
        for (fault, at_first) in
            [(Fault::LostReply, "confirmed"), (Fault::LostReplyAndRead, "pending")]
        {
            let (billing, _) = ann_at(store).await;
            billing.providers.state().faults.push_back(Some(fault));
            billing.begin_day("2027-01-28").await;
            billing.work().await;
            assert_eq!(statuses(&billing).await, json!([at_first]), "{store:?}");
            billing.wait(11).await;
            assert_eq!(billing.tier("ann").await["next_charge_at"], at("2027-05-01"), "{store:?}");
            assert_eq!(billing.providers.state().calls.len(), 1);
        }
    }
}

#[tokio::test]
async fn a_round_that_is_lost_repeated_or_late_extends_once() {
    let (billing, _) = ann_at(Store::Apple).await;
    billing.begin_day("2027-01-28").await;
    let mut first = billing.next_round().await.unwrap();
    billing.wait(11).await;
    connector::take_report(&billing.jobs, &billing.carry_out(&first).await).await.unwrap();
    first.expires_at = chrono::Utc::now();
    connector::take_report(&billing.jobs, &billing.carry_out(&first).await).await.unwrap();
    assert_eq!(
        (statuses(&billing).await, billing.providers.state().calls.len()),
        (json!(["confirmed"]), 1)
    );
    billing.wait(15).await;
    assert!(
        billing.queues.take_delayed().is_empty(),
        "nothing is owed, so nothing may wake the database"
    );
}

#[tokio::test]
async fn a_provider_that_stays_down_is_tried_three_times_and_then_daily() {
    let (billing, _) = ann_at(Store::Stripe).await;
    billing.providers.state().faults.extend([Some(Fault::Down); 3]);
    billing.begin_day("2027-01-28").await;
    for _ in 0..6 {
        billing.wait(11).await;
    }
    assert_eq!(billing.providers.state().calls.len(), 3);
    assert!(billing.queues.take_delayed().is_empty());
    assert_eq!(billing.get("/v1/admin/billing/trouble").await.ok()["stuck_deferrals"], 1);
    billing.live_until("2027-01-30").await;
    assert_eq!(statuses(&billing).await, json!(["confirmed"]));
}

#[tokio::test]
async fn a_wrong_key_is_said_without_quoting_it_and_cancels_nothing() {
    let (billing, _) = ann_at(Store::Stripe).await;
    billing.begin_day("2027-01-28").await;
    let round = billing.next_round().await.unwrap();
    let provider = Provider::new(round.connector, Some(&billing.providers.url)).unwrap();
    connector::take_report(
        &billing.jobs,
        &billing.courier.carry_out(&round, &provider, "wrong").await,
    )
    .await
    .unwrap();
    assert_has(
        &billing.deferrals("ann").await[0],
        json!({ "status": "pending", "detail": "the provider did not accept the key" }),
    );
}

async fn crowd(count: usize) -> Billing {
    let billing = Billing::new().await;
    for number in 0..count {
        billing.providers.state().subscribe(&format!("u{number}"), Store::Stripe, 1);
    }
    billing.take_webhooks().await;
    billing
        .campaign(
            json!({ "audience": { "paid_from": "2027-01-01", "paid_through": "2027-01-01" } }),
        )
        .await;
    billing.work().await;
    billing
}

#[tokio::test]
async fn the_courier_keeps_to_its_rate_and_waits_as_long_as_it_is_told() {
    let billing = crowd(5).await;
    billing.providers.state().faults.push_back(Some(Fault::Throttle(1)));
    billing.begin_day("2027-01-28").await;
    let round = billing.next_round().await.unwrap();
    billing
        .courier
        .carry_out(
            &round,
            &Provider::new(round.connector, Some(&billing.providers.url)).unwrap(),
            KEY,
        )
        .await;
    let times = Vec::from_iter(billing.providers.state().calls.iter().map(|&(.., at)| at));
    assert_eq!(times.len(), 6);
    assert!(times[5] - times[0] >= Duration::from_secs(1) + Duration::from_millis(45));
}

#[tokio::test]
async fn a_long_retry_after_holds_back_every_round_until_it_is_over() {
    let billing = crowd(130).await;
    billing.providers.state().faults.extend([Some(Fault::Throttle(3_600)); 8]);
    billing.begin_day("2027-01-28").await;
    billing.work().await;
    let calls = billing.providers.state().calls.len();
    for _ in 0..3 {
        billing.wait(15).await;
    }
    assert!(calls <= 8 && billing.providers.state().calls.len() == calls);
    billing.providers.state().faults.clear();
    billing.wait(16).await;
    assert_eq!(
        billing
            .count("SELECT count(*) FROM perks.deferrals WHERE status = 'confirmed' AND tries = 1")
            .await,
        130
    );
}

#[tokio::test]
async fn a_gift_that_comes_after_the_daily_run_is_deferred_at_once_by_any_route() {
    for route in ["support", "coupon", "campaign"] {
        let billing = Billing::of_ann(Store::Stripe).await;
        billing.go_to(seoul("2027-01-31T12:00")).await;
        match route {
            "support" => drop(billing.give("ann", json!({ "days": 30 })).await),
            "coupon" => {
                let code = &billing.codes(json!({ "reward": { "days": 30 }, "allow_subscribers": true })).await[0];
                billing.redeem("ann", code).await.ok();
            }
            _ => drop(billing.campaign(json!({ "audience": { "paid_from": "2027-01-01", "paid_through": "2027-01-01" } })).await),
        }
        billing.work().await;
        assert_eq!(billing.tier("ann").await["next_charge_at"], at("2027-03-03"), "{route}");
    }
}

#[tokio::test]
async fn nothing_moves_until_it_is_turned_on_and_a_preview_says_what_would() {
    let (billing, _) = ann_at(Store::Apple).await;
    let plan = json!({ "audience": { "paid_from": "2027-01-01", "paid_through": "2027-01-01" }, "reward": { "days": 1 } });
    billing
        .put("/v1/admin/settings", json!({ "defer_charges": false, "defer_app_store": false }))
        .await
        .ok();
    settings::record_provider_keys(&billing.jobs.db, true, false).await.unwrap();
    for why in ["no_provider_key", "deferring_is_off", "app_store_is_off"] {
        billing.begin_day("2027-01-28").await;
        assert!(billing.next_round().await.is_none());
        assert_eq!(billing.profile("ann").await["free_time_waits"], why);
        let waits = json!({ "paying_now": 1, "charges_to_move": 0, "gifts_waiting": 1, "waiting": [{ "reason": why, "users": 1 }] });
        assert_has(&billing.post("/v1/admin/campaigns/preview", plan.clone()).await.ok(), waits);
        settings::record_provider_keys(&billing.jobs.db, true, true).await.unwrap();
        billing
            .put("/v1/admin/settings", json!({ "defer_charges": why == "deferring_is_off" }))
            .await
            .ok();
    }
    let preview = billing.get("/v1/admin/deferrals/preview?defer_app_store=true").await.ok();
    assert_has(&preview, json!({ "charges_to_move": 1, "at_once": 1, "gifts_waiting": 0 }));
}

#[tokio::test]
async fn turning_it_off_stops_the_calls_that_are_owed() {
    let (billing, _) = ann_at(Store::Stripe).await;
    billing.begin_day("2027-01-28").await;
    billing.next_round().await.unwrap();
    billing.put("/v1/admin/settings", json!({ "defer_charges": false })).await.ok();
    billing.wait(11).await;
    assert_eq!(
        (statuses(&billing).await, billing.providers.state().calls.len()),
        (json!(["cancelled"]), 0)
    );
}

#[tokio::test]
async fn an_import_that_knew_only_the_day_is_corrected_by_the_provider() {
    for (store, billed_by) in
        [(Store::Stripe, "stripe"), (Store::Apple, "app_store"), (Store::Google, "play_store")]
    {
        for (paid_until, fault) in [
            ("2027-02-01", None),
            ("2027-02-01T13:45", None),
            ("2027-02-01T13:45", Some(Fault::LostReply)),
        ] {
            let billing = Billing::new().await;
            billing.go_to(seoul("2027-01-01T13:45")).await;
            let id = billing.providers.state().subscribe("ann", store, 1);
            billing.unsent_webhooks();
            let row = |user| {
                let row = json!({ "id": id, "user_id": user, "paid_from": "2027-01-01", "paid_until": paid_until, "billed_by": billed_by, "product_id": "premium" });
                json!({ "rows": [row] })
            };
            billing.post("/v1/admin/imports/subscriptions", row("ann")).await.ok();
            billing.post("/v1/admin/imports/subscriptions", row("bob")).await.invalid("rows[0].id");
            billing.give("ann", json!({ "days": 7 })).await;
            billing.providers.state().faults.push_back(fault);
            billing.begin_day("2027-01-29").await;
            billing.live_until("2027-02-01").await;
            assert_has(
                &billing.tier("ann").await,
                json!({ "access_until": at("2027-02-08T13:45"), "next_charge_at": at("2027-02-08T13:45") }),
            );
        }
    }
}

#[tokio::test]
async fn a_key_that_may_not_write_costs_no_deferral_once_it_is_mended() {
    let (billing, _) = ann_at(Store::Stripe).await;
    billing.providers.state().faults.push_back(Some(Fault::Forbidden));
    billing.live_until("2027-01-30").await;
    assert_eq!(statuses(&billing).await, json!(["confirmed"]));
}

#[tokio::test]
async fn a_key_named_schedule_holds_up_no_deferral_and_a_report_may_come_again_after_an_erasure() {
    let billing = Billing::of_ann(Store::Stripe).await;
    let namesake =
        json!({ "name": "schedule", "role": "support", "limits": { "days_per_day": 1 } });
    billing.post("/v1/admin/keys", namesake).await.ok();
    billing.go_to(seoul("2027-01-30")).await;
    billing.give("ann", json!({ "days": 7 })).await;
    let report = billing.carry_out(&billing.next_round().await.unwrap()).await;
    connector::take_report(&billing.jobs, &report).await.unwrap();

    let id = billing.providers.state().of("ann").id.clone();
    billing.subscribe("ann", &id, json!({ "paid_until": "2027-01-29", "renews": false })).await;
    billing.erase("ann").await.ok();
    connector::take_report(&billing.jobs, &report).await.unwrap();
}
