//! A checkout's retries, and whose idempotency keys are whose.

use perks_tests::world::World;
use serde_json::json;

const SPEND: &str = "/v1/users/ann/points/spend";
const REFUND: &str = "/v1/users/ann/points/refund";

#[tokio::test]
async fn a_spend_that_was_refunded_in_full_is_not_repeated_as_a_success() {
    let world = World::new().await;
    world.earn(1_000, None).await;
    let spend =
        async |key| world.post_once(SPEND, key, json!({ "amount": 800, "order_id": "o" })).await;
    let first = spend("attempt-1").await.ok();
    world.refund(Some(300), "o").await.ok();
    assert_eq!(spend("attempt-1").await.ok(), first);

    world.refund(None, "o").await.ok();
    spend("attempt-1").await.refused(409, "spend_refunded");
    assert_eq!(world.wallet("ann").await, (1_000, 0));

    let second = spend("attempt-2").await.ok();
    spend("attempt-1").await.refused(409, "spend_refunded");
    assert_eq!((spend("attempt-2").await.ok(), world.wallet("ann").await), (second, (200, 0)));
}

#[tokio::test]
async fn no_staff_key_uses_up_a_backends_idempotency_key() {
    let world = World::new().await;
    world.earn(1_000, None).await;
    world.spend(800, "2").await.ok();
    let (export, key) = (json!({ "what": "ledger" }), "refund-order-2");
    for role in ["viewer", "operator"] {
        world
            .with_role(role)
            .await
            .post_once("/v1/admin/exports", key, json!({ "what": role }))
            .await
            .ok();
    }
    world.post_once("/v1/admin/exports", key, export).await.refused(422, "idempotency_key_reused");

    let refund = json!({ "order_id": "2", "amount": 100 });
    for is_repeat in [false, true] {
        let rotated = world.with_role("service").await;
        let answer = rotated.post_once(REFUND, key, refund.clone()).await;
        assert_eq!(answer.headers.contains_key("idempotent-replayed"), is_repeat);
        assert_eq!(
            (answer.ok()["balance"].clone(), world.wallet("ann").await),
            (json!(300), (300, 0))
        );
        rotated
            .post_once(REFUND, key, json!({ "order_id": "2" }))
            .await
            .refused(422, "idempotency_key_reused");
    }
}

#[tokio::test]
async fn a_retry_is_a_repeat_when_the_backend_moves_from_an_owners_key_to_its_own() {
    let world = World::new().await;
    for caller in [world.clone(), world.with_role("service").await] {
        caller.post_once("/v1/users/ann/points/earn", "k", json!({ "amount": 5 })).await.ok();
    }
    assert_eq!(world.wallet("ann").await, (5, 0));
}

#[tokio::test]
async fn an_order_earns_again_once_it_was_clawed_back_in_full() {
    let world = World::new().await;
    let order = |amount| json!({ "amount": amount, "order_id": "o" });
    world.points("earn", order(100)).await.ok();
    world.points("clawback", order(99)).await.ok();
    world.points("earn", order(100)).await.refused(409, "order_already_earned");
    world.points("clawback", order(1)).await.ok();
    assert_eq!(world.points("earn", order(100)).await.ok()["balance"], 100);

    world.earn(50, Some("2027-02-01")).await;
    world.points("clawback", order(101)).await.refused(409, "clawback_exceeds_earn");
    world.points("clawback", order(100)).await.ok();
    assert_eq!(world.remainders().await, json!([50]));
    world.audit().await;
}
