//! Everything of one user goes on under another.

use perks_tests::console::{Session, assert_says};
use perks_tests::providers::Store;
use perks_tests::world::{World, at, field, includes, race, text};
use serde_json::json;

use crate::subscriptions::ann_at;

#[tokio::test]
async fn a_guests_points_repay_the_members_debt_and_keep_their_expiry_and_their_orders_can_be_undone()
 {
    let world = World::new().await;
    world.points_for("ann", "earn", json!({ "amount": 100, "order_id": "e" })).await.ok();
    world.spend(100, "s").await.ok();
    world.points_for("ann", "clawback", json!({ "order_id": "e" })).await.ok();
    world.give("ann", json!({ "days": 2 })).await;
    world
        .points_for(
            "guest",
            "earn",
            json!({ "amount": 350, "order_id": "g1", "expires_at": "2027-03-31" }),
        )
        .await
        .ok();
    world.points_for("guest", "spend", json!({ "amount": 50, "order_id": "g2" })).await.ok();
    world.give("guest", json!({ "days": 5 })).await;
    let before = world.statement("2027-01-01", "2027-01-31").await;

    let expected = json!({ "balance": 200, "debt": 0, "tier": "gift", "access_until": at("2027-01-08"), "moved": { "balance": 300, "free_seconds": 432_000 } });
    for dry_run in [true, false] {
        assert_eq!(world.wallet("ann").await, (0, 100));
        let merged = world
            .post("/v1/users/ann/merge", json!({ "from": "guest", "dry_run": dry_run }))
            .await
            .ok();
        assert!(includes(&merged, &expected), "{merged}");
    }
    assert_eq!(world.next_expiry().await, (at("2027-04-01"), json!(200)));
    assert_eq!(world.statement("2027-01-01", "2027-01-31").await, before);
    assert_eq!(world.refund(None, "g2").await.ok()["balance"], 250);
    assert_eq!(
        world
            .points_for("guest", "clawback", json!({ "order_id": "g1", "amount": 240 }))
            .await
            .ok()["balance"],
        10
    );
    assert_eq!(world.get("/v1/admin/users/ann/points/orders/g1").await.ok()["clawed_back"], 240);
    let history = world.all("/v1/admin/users/guest/history", 2).await;
    assert_eq!(
        ["merge", "gift"].map(|kind| history.iter().filter(|event| event["type"] == kind).count()),
        [1, 2]
    );
    world.audit().await;
}

#[tokio::test]
async fn the_old_id_leads_to_the_survivor_everywhere_even_after_a_second_merge() {
    let world = World::new().await;
    for user in ["a", "b"] {
        world.points_for(user, "earn", json!({ "amount": 10 })).await.ok();
        world.points_for(user, "spend", json!({ "amount": 3, "order_id": user })).await.ok();
    }
    world.merge("a", "b").await.ok();
    world.merge("b", "c").await.ok();
    assert_eq!(
        world.points_for("c", "refund", json!({ "order_id": "a" })).await.ok()["balance"],
        17
    );

    world
        .post("/v1/admin/imports/users", json!({ "rows": [{ "user_id": "a", "label": "Ann" }] }))
        .await
        .ok();
    world
        .put("/v1/payments/p", json!({ "user_id": "a", "paid_at": "2026-06-01", "status": "PAID" }))
        .await
        .ok();
    let row = json!({ "id": "s", "user_id": "b", "paid_until": at("2027-02-01"), "renews": false });
    world.post("/v1/admin/imports/subscriptions", json!({ "rows": [row] })).await.ok();
    let list = world
        .post("/v1/admin/lists", json!({ "name": "n", "user_ids": ["a", "b", "c"] }))
        .await
        .ok();
    for audience in [json!({}), json!({ "audience": { "list_id": list["id"] } })] {
        let campaign = world.campaign(audience).await;
        world.drain().await;
        assert_eq!(
            field(&world.all(&format!("{campaign}/grants"), 9).await, "user_id"),
            json!(["c"])
        );
    }
    let profile = world.get("/v1/admin/users/a").await.ok();
    assert!(
        includes(
            &profile,
            &json!({ "user_id": "c", "label": "Ann", "access_until": at("2027-04-02") })
        ),
        "{profile}"
    );
    assert_eq!(
        world.count("SELECT count(*) FROM perks.access WHERE access_until > perks.now()").await,
        3
    );
    world.audit().await;
}

#[tokio::test]
async fn merging_into_oneself_in_a_circle_or_twice_is_refused_and_changes_nothing() {
    let world = World::new().await;
    world.earn(10, None).await;
    world.merge("ann", "ann").await.invalid("from");
    world.merge("nobody", "new").await.refused(404, "not_found");
    world.merge("ann", "bob").await.ok();
    for (from, into) in [("bob", "ann"), ("ann", "bob"), ("ann", "new")] {
        world.merge(from, into).await.refused(409, "already_merged");
    }
    assert_eq!(
        (world.wallet("bob").await, world.count("SELECT count(*) FROM perks.users").await),
        ((10, 0), 2)
    );
}

#[tokio::test]
async fn a_limit_counts_both_users_and_a_revocation_follows_the_gift() {
    let world = World::new().await;
    let codes = world.codes(json!({ "count": 2, "reward": { "days": 7 } })).await;
    world.redeem("guest", &codes[0]).await.ok();
    world
        .put(
            "/v1/payments/p",
            json!({ "user_id": "guest", "paid_at": "2026-06-01", "status": "PAID" }),
        )
        .await
        .ok();
    let campaign = world.campaign(json!({ "title": "Spring", "reward": { "points": 30 } })).await;
    world.drain().await;
    let gift = world.give("guest", json!({ "days": 1 })).await;
    world.set_time("2027-01-03").await;
    assert_eq!(world.merge("guest", "ann").await.ok()["tier"], "coupon");
    world.redeem("ann", &codes[1]).await.refused(409, "coupon_limit_reached");
    let own = world.own_gifts("ann").await;
    assert_eq!(
        field(own["data"].as_array().unwrap(), "source"),
        json!(["support", "campaign", "coupon"])
    );
    world.audit().await;

    let revoked =
        world.post(&format!("/v1/admin/gifts/{gift}/revoke"), json!({ "reason": "r" })).await.ok();
    assert_eq!(revoked["revoked"]["removed_seconds"], 86_400);
    world.post("/v1/admin/coupons/revoke", json!({ "code": codes[0], "reason": "r" })).await.ok();
    world.act(&campaign, "revoke").await.ok();
    world.drain().await;
    assert_eq!(
        (&world.tier("ann").await["tier"], world.wallet("ann").await),
        (&json!("free"), (0, 0))
    );
    world.audit().await;
}

#[tokio::test]
async fn a_subscription_moves_with_its_deferral_and_its_provider_goes_on_reporting_the_old_id() {
    let (billing, _) = ann_at(Store::Stripe).await;
    billing.live_until("2027-03-01").await;
    billing.user("member", json!({ "paid_until": "2027-03-31" })).await;
    let merged = billing.merge("ann", "member").await.ok();
    assert_eq!([&merged["tier"], &merged["next_charge_at"]], [&json!("gift"), &at("2027-05-01")]);
    billing.audit().await;
    billing.live_until("2027-05-02").await;
    assert!(includes(
        &billing.profile("member").await,
        &json!({ "next_charge_at": at("2027-06-01"), "free_seconds": 0 })
    ));
    billing.audit().await;
}

#[tokio::test]
async fn paid_time_moves_and_of_two_subscriptions_with_one_id_the_renewing_one_keeps_it() {
    let world = World::new().await;
    world.user("guest", json!({ "paid_until": at("2027-09-01") })).await;
    for user in ["guest", "ann"] {
        world.subscribe(user, "monthly", json!({ "paid_until": at("2027-02-01") })).await;
    }
    world.merge("guest", "ann").await.refused(409, "both_renew");
    world
        .subscribe("ann", "monthly", json!({ "paid_until": at("2027-02-01"), "renews": false }))
        .await;
    world.merge("guest", "ann").await.ok();
    assert_eq!(
        world.user("ann", json!({ "paid_until": null })).await["access_until"],
        at("2027-09-01")
    );
    let own = world.all("/v1/users/ann/subscriptions", 9).await;
    assert_eq!(
        (field(&own, "renews"), &own[2]["id"]),
        (json!([false, false, true]), &json!("monthly"))
    );
    world.audit().await;
}

#[tokio::test(flavor = "multi_thread")]
async fn writes_under_either_id_that_race_a_merge_all_reach_the_survivor() {
    let world = World::new().await;
    for round in 0..5 {
        let users = [format!("guest{round}"), format!("member{round}")];
        world.user(&users[0], json!({})).await;
        race((0..21).map(|n| {
            let (world, users) = (world.clone(), users.clone());
            async move {
                match n {
                    8 => world.merge(&users[0], &users[1]).await.ok(),
                    _ => world.points_for(&users[n % 2], "earn", json!({ "amount": 1 })).await.ok(),
                }
            }
        }))
        .await;
        assert_eq!(world.wallet(&users[1]).await, (20, 0));
    }
    world.audit().await;
}

#[tokio::test]
async fn the_console_shows_first_what_would_move() {
    let world = World::new().await;
    world.earn(5, None).await;
    world.points_for("guest", "earn", json!({ "amount": 300 })).await.ok();
    let (staff, page) = (Session::of(&world).await, "/console/user/account?id=ann");
    assert_says(
        &text(&staff.post(page, "do=merge&from=guest").await.ok()),
        &["from guest to ann", "<dd>300</dd>", "<dd>305</dd>"],
    );
    assert_eq!(staff.post(page, "do=merge+confirmed&from=guest").await.status, 303);
    assert_says(&staff.page("/console/user?id=guest").await, &["guest was merged into ann"]);
}

#[tokio::test]
async fn any_copy_of_a_gift_revokes_it_and_a_campaign_explains_it_under_the_survivor() {
    let world = World::new().await;
    world
        .put("/v1/payments/p", json!({ "user_id": "a", "paid_at": "2026-06-01", "status": "PAID" }))
        .await
        .ok();
    let campaign = world.campaign(json!({ "reward": { "points": 30 } })).await;
    world.drain().await;
    world.merge("a", "b").await.ok();
    world.merge("b", "c").await.ok();
    assert_eq!(world.get(&format!("{campaign}/users/c")).await.ok()["target"], true);

    let key = world.count("SELECT key FROM perks.users WHERE id = 'b'").await;
    world.post(&format!("/v1/admin/gifts/{key}-1/revoke"), json!({ "reason": "r" })).await.ok();
    assert_eq!(world.wallet("c").await, (0, 0));
    world.erase("a").await.refused(409, "already_merged");
    world.audit().await;
}

#[tokio::test]
async fn a_revocation_that_waited_for_a_second_merge_follows_it() {
    let world = World::new().await;
    world.user("a", json!({})).await;
    let gift = world.give("a", json!({ "points": 30 })).await;
    world.merge("a", "b").await.ok();
    let path = format!("/v1/admin/gifts/{gift}/revoke");
    let (lock, revoke) = (
        "SELECT FROM perks.users WHERE id = 'b' FOR UPDATE",
        world.post(&path, json!({ "reason": "r" })),
    );
    let (merged, revoked) = world.in_order(lock, world.merge("b", "c"), revoke).await;
    assert_eq!([&merged.ok()["balance"], &revoked.ok()["revoked"]["removed_points"]], [30, 30]);
    assert_eq!(world.wallet("c").await, (0, 0));
}

#[tokio::test]
async fn a_payment_that_is_imported_again_under_a_merged_id_is_unchanged() {
    let world = World::new().await;
    let rows = json!({ "rows": [{ "id": "p", "user_id": "zoe", "paid_at": "2026-05-01", "status": "PAID" }] });
    assert_eq!(world.post("/v1/admin/imports/payments", rows.clone()).await.ok()["changed"], 1);
    world.merge("zoe", "ann").await.ok();
    assert_eq!(world.post("/v1/admin/imports/payments", rows).await.ok()["changed"], 0);
}
