//! A key's daily limits hold by every route.

use perks_tests::coupons::{BATCHES, batch};
use perks_tests::world::{World, merged, plan, race, text, unique};
use serde_json::{Value, json};

/// Every way of giving 6,000 points, each ready to be sent once.
async fn ways_to_give(world: &World) -> Vec<(String, Value)> {
    let (name, reward) = (format!("n{}", unique()), json!({ "points": 6_000 }));
    let user = format!("/v1/users/{name}");
    world.post(&format!("{user}/points/earn"), json!({ "amount": 6_000 })).await.ok();
    world
        .post(&format!("{user}/points/spend"), json!({ "amount": 6_000, "order_id": "1" }))
        .await
        .ok();
    world.offer(json!({ "key": name, "reward": reward })).await;
    let code = world.codes(json!({ "reward": reward })).await.remove(0);
    let open = world.post(BATCHES, batch(json!({ "reward": reward, "count": 0 }))).await.ok();
    let (open, list) = (format!("{BATCHES}/{}", text(&open["id"])), world.list(&[&name]).await);
    let to_the_list = |reward| plan(json!({ "audience": { "list_id": list }, "reward": reward }));
    vec![
        (format!("/v1/admin/users/{name}/gifts"), json!({ "reward": reward, "reason": "r" })),
        (
            format!("/v1/admin/users/{name}/points/adjust"),
            json!({ "amount": 6_000, "reason": "r" }),
        ),
        (format!("{user}/points/earn"), json!({ "amount": 6_000 })),
        (
            format!("{user}/points/earn"),
            json!({ "amount": 6_000, "order_id": "2", "available_at": "on_confirm" }),
        ),
        (format!("{user}/points/refund"), json!({ "order_id": "1" })),
        (format!("{user}/coupons/redeem"), json!({ "code": code })),
        (format!("{user}/offers/{name}/claim"), json!({ "reference": "1" })),
        ("/v1/admin/campaigns".into(), to_the_list(reward.clone())),
        (
            "/v1/admin/campaigns".into(),
            to_the_list(json!({ "code_from_batch": open.rsplit('/').next() })),
        ),
        (BATCHES.into(), batch(json!({ "reward": { "points": 2_000 } }))),
        (format!("{open}/codes"), json!({ "count": 1 })),
        (
            "/v1/admin/offers".into(),
            json!({ "key": format!("{name}-own"), "title": "t", "reward": { "points": 10 }, "budget": 6_000 }),
        ),
    ]
}

#[tokio::test(flavor = "multi_thread")]
async fn of_two_gifts_of_6000_at_once_by_any_route_one_fits_a_limit_of_10000() {
    let world = World::new().await;
    for shift in [0, 5] {
        let (firsts, mut seconds) = (ways_to_give(&world).await, ways_to_give(&world).await);
        seconds.rotate_left(shift);
        for pair in firsts.into_iter().zip(seconds) {
            let limited = world.with_limits("operator", json!({ "points_per_day": 10_000 })).await;
            let mut answers = race([pair.0.clone(), pair.1.clone()].map(|(path, body)| {
                let limited = limited.clone();
                async move { limited.post(&path, body).await }
            }))
            .await;
            answers.sort_by_key(|answer| answer.status);
            assert!(
                answers[0].status < 300 && answers[1].body["code"] == "over_limit",
                "{pair:?}: {answers:?}"
            );
        }
    }
    world.settle().await;
    world.audit().await;
}

#[tokio::test]
async fn what_cannot_be_counted_is_refused_to_a_limited_key() {
    let world = World::new().await;
    world.payers(2).await;
    let limited = world
        .with_limits("operator", json!({ "points_per_day": 10_000, "days_per_day": 90 }))
        .await;
    let for_ever = json!({ "paid_until": "2999-01-01" });
    for answer in [
        limited.put("/v1/users/u1", for_ever.clone()).await,
        limited.put("/v1/users/u1", json!({ "organization": true })).await,
        limited.put("/v1/users/u1/subscriptions/s", for_ever).await,
        limited
            .post(
                "/v1/admin/imports/users",
                json!({ "rows": [{ "user_id": "u1", "paid_until": "2999-01-01" }] }),
            )
            .await,
        limited.post("/v1/admin/campaigns", plan(json!({ "repeat": { "every": "day" } }))).await,
        limited
            .post(
                "/v1/admin/offers",
                json!({ "key": "k", "title": "t", "reward": { "points": 1 } }),
            )
            .await,
    ] {
        answer.refused(403, "over_limit");
    }
    limited.put("/v1/users/u1", json!({ "label": "Ann" })).await.ok();
    assert_eq!(world.tier("u1").await["tier"], "free");
}

#[tokio::test]
async fn a_limited_keys_campaign_cannot_grow_past_what_was_counted() {
    let world = World::new().await;
    world.payers(2).await;
    let limited = world.with_limits("operator", json!({ "days_per_day": 70 })).await;
    let campaign = limited.campaign(json!({ "scheduled_at": "2027-01-05" })).await;
    for raise in [json!({ "budget": 90 }), json!({ "reward": { "days": 40 }, "budget": 80 })] {
        world.pay("late", "2026-07-01", 100).await;
        limited.put(&campaign, raise).await.refused(403, "over_limit");
    }
    world.settle().await;
    assert_eq!(world.count("SELECT count(*) FROM perks.gifts").await, 0);
    assert_eq!(world.get(&campaign).await.ok()["paused"], true);
}

#[tokio::test]
async fn a_limit_counts_a_repeat_once_starts_again_each_day_and_can_be_changed() {
    let world = World::new().await;
    world.payers(1).await;
    let support = world.with_limits("support", json!({ "days_per_day": 60 })).await;
    let give = async |key: &str| {
        support
            .post_once(
                "/v1/admin/users/u1/gifts",
                key,
                json!({ "reward": { "months": 1 }, "reason": "r" }),
            )
            .await
    };
    for key in ["a", "a", "b", "b"] {
        give(key).await.ok();
    }
    give("c").await.refused(403, "over_limit");
    support.give("u1", json!({ "points": 1_000_000 })).await;
    world.set_time("2027-01-02 00:00").await;
    give("c").await.ok();

    world.put("/v1/admin/keys/2", json!({ "limits": { "days_per_day": 59 } })).await.ok();
    give("d").await.refused(403, "over_limit");
    world.put("/v1/admin/keys/2", json!({ "role": "owner" })).await.invalid("limits");
    world.put("/v1/admin/keys/2", json!({ "limits": null })).await.ok();
    give("d").await.ok();
    world.put("/v1/admin/keys/1", json!({ "role": "viewer" })).await.refused(409, "last_owner_key");
}

#[tokio::test]
async fn what_other_keys_set_up_is_not_a_limited_keys_to_give() {
    let world = World::new().await;
    world.payers(1).await;
    let limited = world.with_limits("operator", json!({ "points_per_day": 100 })).await;
    let later = json!({ "reward": { "points": 5 }, "scheduled_at": "2027-02-01" });
    let campaign = world.campaign(merged(later.clone(), json!({ "budget": 5_000 }))).await;
    limited.put(&campaign, json!({ "title": "Mine" })).await.ok();
    limited
        .put(&campaign, json!({ "reward": { "points": 5_000 } }))
        .await
        .refused(403, "over_limit");

    let own = limited.campaign(merged(later, json!({ "reward": { "points": 80 } }))).await;
    limited.put(&own, json!({ "scheduled_at": "2027-03-01" })).await.ok();

    world.earn(5_000, None).await;
    let taken = world.adjust(-5_000).await;
    limited.revoke_adjustment("ann", &taken).await.refused(403, "over_limit");

    world.codes(json!({ "reward": { "points": 50 }, "valid_until": "2027-01-01" })).await;
    world.set_time("2027-01-02 00:00").await;
    limited
        .put(&format!("{BATCHES}/1"), json!({ "valid_until": null }))
        .await
        .refused(403, "over_limit");
}
