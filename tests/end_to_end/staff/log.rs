//! What staff do is logged by the server, and they cannot guess at codes.

use perks_tests::console::{Session, assert_says};
use perks_tests::world::{World, field, race};
use serde_json::{Value, json};

/// The actions since the log had so many entries, oldest first.
async fn logged_since(world: &World, entries: i64) -> Value {
    let mut log = world.all("/v1/admin/log", 1_000).await;
    log.reverse();
    field(&log[entries as usize..], "action")
}

const LOGGED: &str = "SELECT count(*) FROM perks.admin_log";

#[tokio::test]
async fn a_staff_key_on_the_backends_routes_is_logged_and_the_backends_own_is_not() {
    let world = World::new().await;
    let codes = world.codes(json!({ "per_user_limit": 2, "allow_subscribers": true })).await;
    let points = world.codes(json!({ "reward": { "points": 1 } })).await;
    let by_staff = [
        "user.update",
        "payment.update",
        "points.earn",
        "points.spend",
        "points.refund",
        "points.spend",
        "points.clawback",
        "coupon.redeem",
        "coupon.redeem",
    ];
    for (number, (role, actions)) in
        [("service", &[][..]), ("operator", &by_staff)].into_iter().enumerate()
    {
        let caller = world.with_role(role).await;
        let before = world.count(LOGGED).await;
        caller.user(role, json!({ "paid_until": "2030-01-01" })).await;
        let payment = json!({ "user_id": role, "paid_at": "2026-01-01", "status": "PAID" });
        caller.put(&format!("/v1/payments/{role}"), payment).await.ok();
        for (action, order) in
            [("earn", "e"), ("spend", "s"), ("refund", "s"), ("spend", "s"), ("clawback", "e")]
        {
            let path = format!("/v1/users/{role}/points/{action}");
            caller.post(&path, json!({ "amount": 5, "order_id": order })).await.ok();
        }
        for code in [&codes[number], &points[number]] {
            caller.redeem(role, code).await.ok();
        }
        assert_eq!(logged_since(&world, before).await, json!(actions));
    }
}

#[tokio::test]
async fn paging_through_many_users_data_is_logged_once() {
    let world = World::new().await;
    world.payers(3).await;
    let campaign = world.campaign(json!({ "reward": { "points": 5, "expires_in_days": 3 } })).await;
    world.drain().await;
    let viewer = world.with_role("viewer").await;
    let before = world.count(LOGGED).await;
    for list in [
        "/v1/admin/points/ledger",
        "/v1/admin/points/expiring?days=9",
        "/v1/admin/users",
        &format!("{campaign}/grants"),
    ] {
        assert_eq!(viewer.all(list, 1).await.len(), 3);
    }
    assert_eq!(
        logged_since(&world, before).await,
        json!(["ledger.read", "expiring.read", "users.read", "grants.read"])
    );
}

#[tokio::test]
async fn a_search_for_users_in_the_console_is_logged() {
    let world = World::new().await;
    let session = Session::of(&world).await;
    world.user("ann", json!({})).await;
    let before = world.count(LOGGED).await;
    session.page("/console/search?search=a").await;
    assert_eq!(logged_since(&world, before).await, json!(["users.read"]));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_keys_look_ups_are_logged_and_its_misses_are_limited() {
    let world = World::new().await;
    let live = world.codes(json!({})).await.remove(0);
    let viewer = world.with_role("viewer").await;
    let look_up = async |caller: World, code: String| {
        caller.post("/v1/admin/coupons/lookup", json!({ "code": code })).await
    };
    let before = world.count(LOGGED).await;
    let guesses = race((0..40).map(|guess| look_up(viewer.clone(), format!("GUESS{guess}")))).await;
    assert_eq!(guesses.iter().filter(|answer| answer.status == 404).count(), 30);
    look_up(viewer.clone(), live.clone()).await.refused(429, "too_many_attempts");
    look_up(world.clone(), live.clone()).await.ok();
    world.set_time("2027-01-01 01:00").await;
    look_up(viewer, live.clone()).await.ok();

    assert_eq!(logged_since(&world, before).await, json!(vec!["code.lookup"; 32]));
    let log = world.get("/v1/admin/log").await.ok().to_string();
    assert!(!log.contains(&live) && !log.contains("GUESS"));
}

#[tokio::test]
async fn the_log_finds_a_users_revoked_gifts_and_shows_what_a_change_removed() {
    let world = World::new().await;
    world.user("ann", json!({ "paid_until": null, "closed": false })).await;
    world.revoke_gift(&world.give("ann", json!({ "days": 3 })).await).await;
    world.pay("ann", "2026-05-01", 999).await;
    world.redeem("bob", &world.codes(json!({ "valid_until": "2027-03-31" })).await[0]).await.ok();
    let actions = async |filter: &str| {
        field(&world.all(&format!("/v1/admin/log?{filter}"), 9).await, "action")
    };
    assert_eq!(
        actions("subject=ann").await,
        json!(["payment.update", "gift.revoke", "gift.give", "user.update"])
    );
    assert_eq!(actions("action=batch.,coupon.").await, json!(["coupon.redeem", "batch.create"]));
    assert_says(
        &Session::of(&world).await.page("/console/log").await,
        &[
            "Paid until: none",
            "Closed: no",
            "Amount, in minor units: 999",
            "User: ann",
            "Last day: 2027-03-31",
            "Batch: 1",
        ],
    );
}

#[tokio::test]
async fn a_form_with_an_unknown_name_changes_nothing() {
    let world = World::new().await;
    world.with_role("viewer").await;
    world.post("/v1/admin/webhooks", json!({ "url": "http://127.0.0.1:9" })).await.ok();
    let (session, before) = (Session::of(&world).await, world.count(LOGGED).await);
    for page in ["/console/settings", "/console/settings/webhooks/1", "/console/billing"] {
        session.page(page).await;
        assert_eq!(session.post(page, "do=other&key_id=2&role=viewer").await.status, 404, "{page}");
    }
    assert_eq!(logged_since(&world, before).await, json!([]));
}
