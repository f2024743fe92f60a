//! A code for each recipient, and codes for new users.

use perks_tests::coupons::{BATCHES, batch};
use perks_tests::world::{World, at, plan, text};
use serde_json::{Value, json};

async fn give_codes(world: &World) -> String {
    let campaign = world.campaign(json!({ "reward": { "code_from_batch": "1" } })).await;
    world.drain().await;
    campaign
}

async fn latest_gift(world: &World, user: &str) -> Value {
    world.own_gifts(user).await["data"][0].take()
}

async fn code_of(world: &World, user: &str) -> String {
    text(&latest_gift(world, user).await["code"])
}

#[tokio::test]
async fn each_recipient_gets_a_code_of_their_own_in_their_event_and_their_app() {
    let world = World::new().await;
    world.payers(1_300).await;
    let printed = world.codes(json!({ "valid_until": "2027-01-31", "length": 5 })).await;
    let campaign = give_codes(&world).await;
    let (gift, code) = (latest_gift(&world, "u1").await, code_of(&world, "u1").await);
    assert!(code.starts_with("FALL-") && !printed.contains(&code));
    // Five characters are safe for only 243 codes.
    assert_eq!([code.len(), code_of(&world, "u1300").await.len()], [17, 17]);
    assert_eq!(
        [&gift["code_reward"], &gift["code_valid_until"]],
        [&json!({ "days": 7 }), &at("2027-02-01")]
    );
    let event = &world.get("/v1/events?types=gift.given&limit=1").await.ok()["data"][0];
    assert_eq!([&event["user_id"], &event["data"]["code"]], ["u1", &code]);
    let history = world.with_role("viewer").await.get("/v1/admin/users/u1/history").await.ok();
    assert!(!history.to_string().contains(&code));

    world.redeem("u2", &code).await.refused(404, "coupon_not_found");
    assert_eq!(world.redeem("u1", &code).await.ok()["tier"], "coupon");
    world.merge("u1300", "member").await.ok();
    world.redeem("member", &code_of(&world, "member").await).await.ok();
    assert_eq!(world.cost(&campaign).await, json!([1_300, 2, 0, 0, 1_298]));
    world.set_time("2027-02-01").await;
    assert_eq!(latest_gift(&world, "u2").await["code_is_usable"], false);
    assert_eq!(world.cost(&campaign).await, json!([1_300, 2, 1_298, 0, 0]));
    assert_eq!(world.cost(&format!("{BATCHES}/1")).await, json!([14, 14, 0, 0, 0]));
    world.audit().await;
}

#[tokio::test]
async fn revoking_stops_the_unused_codes_and_a_second_code_is_not_held_back_by_the_batch_s_limit() {
    let world = World::new().await;
    world.payers(2).await;
    world.codes(json!({ "count": 0 })).await;
    let campaign = give_codes(&world).await;
    let (used, unused) = (code_of(&world, "u1").await, code_of(&world, "u2").await);
    world.redeem("u1", &used).await.ok();
    world.act(&campaign, "revoke").await.ok();
    world.drain().await;
    world.redeem("u2", &unused).await.refused(409, "coupon_disabled");
    assert_eq!(world.cost(&campaign).await, json!([2, 1, 0, 1, 0]));

    give_codes(&world).await;
    world.redeem("u1", &code_of(&world, "u1").await).await.ok();
    assert_eq!(world.free_days("u1").await, 14.0);
    world.audit().await;
}

#[tokio::test]
async fn only_a_campaign_gives_codes_and_only_codes_that_can_work() {
    let world = World::new().await;
    world.payers(1).await;
    world.codes(json!({ "valid_until": "2027-01-31" })).await;
    world
        .post(
            BATCHES,
            json!({ "name": "n", "reward": { "days": 1 }, "code": "SHARED", "max_redemptions": 5 }),
        )
        .await
        .ok();
    let code = |batch: &str| json!({ "code_from_batch": batch });
    for (batch, start) in [("1", "2027-02-01"), ("2", "now"), ("3", "now")] {
        let refused = world
            .post(
                "/v1/admin/campaigns",
                plan(json!({ "reward": code(batch), "scheduled_at": start })),
            )
            .await;
        refused.invalid("reward.code_from_batch");
    }
    world
        .post("/v1/admin/users/u1/gifts", json!({ "reward": code("1"), "reason": "r" }))
        .await
        .invalid("reward");
    world.post(BATCHES, batch(json!({ "reward": code("1") }))).await.invalid("reward");

    let late = world.campaign(json!({ "reward": code("1"), "scheduled_at": "2027-01-31" })).await;
    world.jump_to("2027-02-02").await;
    assert!(text(&world.get(&late).await.ok()["pause_reason"]).contains("would have expired"));
}

#[tokio::test]
async fn a_batch_for_new_users_refuses_whoever_has_ever_paid() {
    let world = World::new().await;
    world.post(BATCHES, json!({ "name": "n", "reward": { "points": 5 }, "code": "WELCOME", "max_redemptions": 99, "only_new_users": true })).await.ok();
    for (user, status) in [("paid", "PAID"), ("refunded", "REFUNDED"), ("tester", "TEST")] {
        world
            .put(
                &format!("/v1/payments/{user}"),
                json!({ "user_id": user, "paid_at": "2020-01-01", "status": status }),
            )
            .await
            .ok();
    }
    world.user("guest", json!({ "paid_until": "2026-01-01" })).await;
    world.merge("guest", "member").await.ok();
    world.subscribe("subscriber", "monthly", json!({ "paid_until": "2027-02-01" })).await;
    for user in ["paid", "refunded", "member", "subscriber"] {
        world.redeem(user, "WELCOME").await.refused(409, "not_a_new_user");
    }
    for user in ["tester", "stranger"] {
        world.redeem(user, "WELCOME").await.ok();
    }
    world.pay("stranger", "2027-01-01", 100).await;
    world.redeem("stranger", "WELCOME").await.ok();
    assert_eq!(world.wallet("stranger").await, (5, 0));
}

#[tokio::test]
async fn a_chunk_with_no_recipients_draws_no_code_and_does_not_pause() {
    let world = World::new().await;
    world.payers(9).await;
    world.post(BATCHES, batch(json!({ "count": 0, "length": 4 }))).await.ok();
    give_codes(&world).await;
    world.execute("UPDATE perks.users SET closed = true").await;
    assert_eq!(
        world.progress(&give_codes(&world).await).await,
        ("COMPLETED".into(), [0, 0, 0, 9, 0])
    );
}
