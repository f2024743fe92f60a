//! Charges that are moved at Stripe.

use perks_core::connector;
use perks_tests::billing::Billing;
use perks_tests::providers::{Fault, Store};
use perks_tests::world::{assert_has, at, field, seoul};
use serde_json::json;

use super::ann_at;

#[tokio::test]
async fn one_change_on_28_january_makes_nine_charges_of_twelve() {
    let (billing, _) = ann_at(Store::Stripe).await;
    billing.live_until("2028-01-31").await;
    let (ann, calls) = {
        let state = billing.providers.state();
        (state.of("ann").clone(), state.calls.clone())
    };
    let form = format!("trial_end={}&proration_behavior=none", seoul("2027-05-01").timestamp());
    assert_eq!(Vec::from_iter(calls.into_iter().map(|(_, body, _)| body)), [form]);
    assert_eq!((ann.moves[0].0, ann.charges[1..].len()), (seoul("2027-01-28T04:00"), 9));
    assert_eq!(
        billing
            .count(
                "SELECT sum(amount) FROM perks.payments WHERE status = 'PAID' AND currency = 'USD'"
            )
            .await,
        10 * 999
    );
    assert_eq!(billing.free_days("ann").await, 0.0);
    billing.audit().await;
}

#[tokio::test]
async fn the_webhook_may_come_before_the_reply_after_it_twice_or_never() {
    for (before, after) in [(1, 0), (0, 1), (1, 2), (0, 0)] {
        let (billing, _) = ann_at(Store::Stripe).await;
        billing.begin_day("2027-01-28").await;
        let report = billing.carry_out(&billing.next_round().await.unwrap()).await;
        let echo = billing.unsent_webhooks().remove(0);
        for copies in [before, after] {
            for _ in 0..copies {
                billing.hook(Store::Stripe, &echo.body).await.ok();
                assert_eq!(billing.tier("ann").await["access_until"], at("2027-05-01"));
            }
            connector::take_report(&billing.jobs, &report).await.unwrap();
        }
        assert_has(
            &billing.tier("ann").await,
            json!({ "access_until": at("2027-05-01"), "next_charge_at": at("2027-05-01") }),
        );
        assert_eq!(field(&billing.deferrals("ann").await, "status"), json!(["confirmed"]));
    }
}

#[tokio::test]
async fn a_refusal_is_shown_with_its_reason_and_the_gift_moves_the_charge_after() {
    let (billing, _) = ann_at(Store::Stripe).await;
    billing.providers.state().faults.push_back(Some(Fault::Refusal));
    billing.live_until("2027-02-02").await;
    let refused = json!({ "status": "cancelled", "reason": "refused", "detail": "This subscription cannot be changed." });
    assert_has(&json!(billing.deferrals("ann").await), json!([refused]));
    assert_has(&json!(billing.all("/v1/admin/billing/deferrals", 1).await), json!([refused]));
    assert_eq!(billing.free_days("ann").await, 89.0);
    assert_eq!(
        billing.post("/v1/admin/billing/dismiss", json!({})).await.ok()["refused_deferrals"],
        1
    );
    assert!(billing.all("/v1/admin/billing/deferrals", 1).await.is_empty());

    billing.live_until("2027-03-01").await;
    assert_eq!(billing.tier("ann").await["next_charge_at"], at("2027-05-29"));
}

#[tokio::test]
async fn a_renewal_that_ends_when_the_gift_would_have_confirms_nothing() {
    for store in [Store::Stripe, Store::Apple, Store::Google] {
        for is_webhook_first in [true, false] {
            let billing = Billing::of_ann(store).await;
            billing.give("ann", json!({ "months": 1 })).await;
            billing.begin_day("2027-01-28").await;
            let late = billing.next_round().await.unwrap();
            billing.go_to(seoul("2027-02-02")).await;
            if is_webhook_first {
                billing.take_webhooks().await;
            }
            connector::take_report(&billing.jobs, &billing.carry_out(&late).await).await.unwrap();
            billing.take_webhooks().await;
            assert_eq!(
                field(&billing.deferrals("ann").await, "status"),
                json!(["cancelled"]),
                "{store:?}"
            );
            assert_eq!(
                (billing.free_days("ann").await, billing.providers.state().calls.len()),
                (28.0, 0),
                "{store:?}"
            );
        }
    }
}

#[tokio::test]
async fn a_subscription_that_is_deleted_while_deferred_leaves_the_gift_running() {
    let (billing, _) = ann_at(Store::Stripe).await;
    billing.live_until("2027-02-10").await;
    billing.providers.state().refund("ann");
    billing.take_webhooks().await;
    assert_has(
        &billing.tier("ann").await,
        json!({ "tier": "gift", "access_until": at("2027-05-01"), "next_charge_at": null }),
    );
    billing.go_to(seoul("2027-05-01")).await;
    assert_eq!(billing.tier("ann").await["tier"], "free");
    billing.audit().await;
}

#[tokio::test]
async fn a_subscription_that_will_be_cancelled_is_left_alone_even_if_perks_has_not_heard() {
    for has_heard in [true, false] {
        let (billing, _) = ann_at(Store::Stripe).await;
        billing.providers.state().cancel("ann");
        if !has_heard {
            billing.unsent_webhooks();
        }
        billing.live_until("2027-02-02").await;
        assert!(billing.providers.state().calls.is_empty());
        assert_has(
            &billing.tier("ann").await,
            json!({ "tier": "gift", "access_until": at("2027-05-01") }),
        );
    }
}

#[tokio::test]
async fn a_charge_that_moved_after_its_deferral_was_withdrawn_still_uses_the_gift() {
    for told_by in ["webhook", "report", "reading again"] {
        let (billing, _) = ann_at(Store::Stripe).await;
        billing.begin_day("2027-01-28").await;
        let round = billing.next_round().await.unwrap();
        billing
            .post(&format!("/v1/deferrals/{}/cancel", round.deferrals[0].0), json!({}))
            .await
            .ok();
        let report = billing.carry_out(&round).await;
        match told_by {
            "webhook" => billing.take_webhooks().await,
            "report" => connector::take_report(&billing.jobs, &report).await.unwrap(),
            _ => billing.wait(11).await,
        }
        assert_has(
            &billing.tier("ann").await,
            json!({ "access_until": at("2027-05-01"), "next_charge_at": at("2027-05-01") }),
        );
        billing.audit().await;
    }
}

#[tokio::test]
async fn a_trial_that_is_ended_by_hand_returns_the_rest_of_the_gift() {
    let (billing, _) = ann_at(Store::Stripe).await;
    billing.live_until("2027-03-01").await;
    let period = [seoul("2027-03-01").timestamp(), seoul("2027-04-01").timestamp()];
    billing
        .hook(Store::Stripe, &super::webhooks::stripe_event("active", period[0], period))
        .await
        .ok();
    assert_has(
        &billing.tier("ann").await,
        json!({ "tier": "premium", "next_charge_at": at("2027-04-01") }),
    );
    assert_eq!(billing.free_days("ann").await, 61.0);
    billing.audit().await;
}
