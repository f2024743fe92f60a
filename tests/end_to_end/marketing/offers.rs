//! Offers that the backend claims.

use itertools::Itertools;
use perks_tests::world::{World, field, race};
use serde_json::json;

#[tokio::test]
async fn of_100_claims_at_once_exactly_those_that_the_budget_holds_succeed() {
    let world = World::new().await;
    let offer = world.offer(json!({ "budget": 250 })).await;
    let backend = world.with_role("service").await;
    let answers = race((0..100).map(|n| {
        let backend = backend.clone();
        async move { backend.claim(&format!("u{n}"), "friend").await }
    }))
    .await;
    let outcomes = answers.iter().counts_by(|answer| answer.body["code"].as_str().unwrap_or("ok"));
    assert_eq!(outcomes, [("ok", 25), ("budget_spent", 75)].into());
    assert_eq!(world.cost(&offer).await, json!([250, 0, 0, 0, 250]));

    world.put(&offer, json!({ "budget": 249 })).await.invalid("budget");
    world.put(&offer, json!({ "budget": 269 })).await.ok();
    world.claim("late", "friend").await.ok();
    world.claim("later", "friend").await.refused(409, "budget_spent");
    world.put(&offer, json!({ "budget": null })).await.ok();
    world.claim("later", "friend").await.ok();
    world.audit().await;
}

#[tokio::test]
async fn a_reference_gives_once_and_a_user_gets_no_more_than_their_limit_even_in_a_race() {
    let world = World::new().await;
    world.offer(json!({ "per_user_limit": 3 })).await;
    let answers = race((0..12).map(|n| {
        let world = world.clone();
        async move { (n % 6, world.claim("ann", &format!("friend-{}", n % 6)).await) }
    }))
    .await;
    let (given, refused): (Vec<_>, Vec<_>) =
        answers.iter().partition(|(_, answer)| answer.status == 200);
    refused.iter().for_each(|(_, answer)| answer.refused(409, "offer_limit_reached"));
    assert_eq!((given.len(), given.iter().unique_by(|(reference, _)| reference).count()), (6, 3));
    assert_eq!(world.wallet("ann").await, (30, 0));

    world.merge("ann", "member").await.ok();
    world.claim("member", &format!("friend-{}", given[0].0)).await.ok();
    world.claim("member", "another").await.refused(409, "offer_limit_reached");
    assert_eq!(world.wallet("member").await, (30, 0));
    world.erase("member").await.ok();
    world.audit().await;
}

#[tokio::test]
async fn a_claim_gives_a_subscriber_time_and_shows_in_their_history_their_app_and_an_event() {
    let world = World::new().await;
    world.offer(json!({ "reward": { "days": 7 } })).await;
    world.user("ann", json!({ "paid_until": "2027-01-31" })).await;
    world.user("bob", json!({})).await;
    let claimed = world.claim("ann", "bob").await.ok();
    assert_eq!(
        [&claimed["reward"], &claimed["access_until"]],
        [&json!({ "days": 7 }), &perks_tests::world::at("2027-02-08")]
    );
    let gift = async || world.all("/v1/admin/users/ann/history", 9).await.remove(0);
    assert_eq!([&gift().await["source"], &gift().await["reference"]], ["offer", "bob"]);
    let own = world.own_gifts("ann").await;
    assert_eq!(own["data"][0]["name"], "Thanks for inviting");
    let events = world.events("gift.given,coupon.redeemed").await;
    assert_eq!((events.len(), &events[0]["data"]["offer"]), (1, &json!("invited")));

    world.erase("bob").await.ok();
    assert!(gift().await["reference"].as_str().unwrap().starts_with("erased-"));
    assert_eq!(world.claim("ann", "bob").await.ok(), claimed);
}

#[tokio::test]
async fn an_offer_is_claimed_only_in_its_window_and_never_once_it_is_stopped() {
    let world = World::new().await;
    world.claim("ann", "a").await.refused(404, "not_found");
    let offer = world
        .offer(
            json!({ "valid_from": "2027-01-02", "valid_until": "2027-01-02", "per_user_limit": 9 }),
        )
        .await;
    world.claim("ann", "a").await.refused(409, "offer_not_started");
    world.set_time("2027-01-02 23:59").await;
    world.claim("ann", "a").await.ok();
    world.claim("ann", "b").await.ok();
    world.set_time("2027-01-03").await;
    world.claim("ann", "c").await.refused(409, "offer_expired");
    world.put(&offer, json!({ "valid_until": null })).await.ok();
    world.spend(4, "o").await.ok();

    world
        .post(&format!("{offer}/revoke"), json!({ "scope": "all", "reason": "abused" }))
        .await
        .ok();
    world.drain().await;
    world.claim("ann", "c").await.refused(409, "offer_stopped");
    world.claim("ann", "a").await.ok();
    assert_eq!(
        (world.wallet("ann").await, world.cost(&offer).await),
        ((0, 0), json!([20, 4, 0, 16, 0]))
    );
    world.audit().await;
}

#[tokio::test]
async fn an_offer_is_no_coupon_and_a_bad_one_is_refused() {
    let world = World::new().await;
    world.offer(json!({ "budget": 10 })).await;
    assert_eq!(world.all("/v1/admin/coupon-batches", 9).await.len(), 0);
    assert_eq!(field(&world.all("/v1/admin/offers", 9).await, "key"), json!(["invited"]));
    for code in ["invited", "1"] {
        world.redeem("ann", code).await.refused(404, "coupon_not_found");
    }
    world
        .put("/v1/admin/coupon-batches/1", json!({ "title": null }))
        .await
        .refused(404, "not_found");
    let create = async |changes| {
        world
            .post(
                "/v1/admin/offers",
                perks_tests::world::merged(
                    json!({ "key": "k", "title": "t", "reward": { "days": 7 } }),
                    changes,
                ),
            )
            .await
    };
    create(json!({ "key": "invited" })).await.refused(409, "offer_key_taken");
    create(json!({ "key": "a b" })).await.invalid("key");
    create(json!({ "budget": 6 })).await.invalid("budget");
    create(json!({ "reward": { "code_from_batch": "1" } })).await.invalid("reward");
}
