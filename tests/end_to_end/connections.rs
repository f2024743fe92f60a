//! Living with a database that is a network away, sleeps, and drops connections.

use std::sync::atomic::Ordering::SeqCst;

use perks_core::schema::{self, Zone};
use perks_core::{Call, Db};
use perks_tests::proxy::{ROUNDS, behind_a_proxy};
use perks_tests::world::{World, at, empty_database, race, server};
use serde_json::json;

#[tokio::test]
async fn a_tier_read_is_one_round_trip() {
    let (world, proxy) = behind_a_proxy().await;
    world.user("ann", json!({})).await;
    world.redeem("ann", &world.codes(json!({})).await[0]).await.ok();
    assert_eq!(world.tier("ann").await["tier"], "coupon");
    let ann = "ann".parse().unwrap();
    let read = async || perks_core::access::tier(&world.jobs.db, &ann).await.unwrap();
    assert_eq!(proxy.round_trips_of(read).await, 1);
}

#[tokio::test]
async fn a_redemption_is_two_round_trips() {
    let (world, proxy) = behind_a_proxy().await;
    world.payers(ROUNDS).await;
    let codes = world.codes(json!({ "count": ROUNDS })).await;
    let mut redeemers = (1..).zip(&codes);
    let redeem = async || {
        let (number, code) = redeemers.next().unwrap();
        world.redeem(&format!("u{number}"), code).await.ok()
    };
    assert_eq!(proxy.round_trips_of(redeem).await, 2);
}

#[tokio::test]
async fn a_billing_update_is_two_round_trips() {
    let (world, proxy) = behind_a_proxy().await;
    let mut years = 2028..;
    let renew = async || {
        world.user("ann", json!({ "paid_until": format!("{}-01-01", years.next().unwrap()) })).await
    };
    assert_eq!(proxy.round_trips_of(renew).await, 2);
}

#[tokio::test]
async fn a_connection_that_was_cut_while_the_function_was_frozen_is_replaced_unseen() {
    let (world, proxy) = behind_a_proxy().await;
    world.user("ann", json!({})).await;
    proxy.link.generation.fetch_add(1, SeqCst);
    world.give("ann", json!({ "days": 7 })).await;
    proxy.link.generation.fetch_add(1, SeqCst);
    assert_eq!(world.tier("ann").await["access_until"], at("2027-01-08"));
}

#[tokio::test]
async fn a_request_dropped_mid_transaction_leaves_no_lock_and_spoils_no_later_call() {
    let (world, _proxy) = behind_a_proxy().await;
    world.user("ann", json!({})).await;
    let stall = world.holding("LOCK perks.gifts IN SHARE MODE").await;
    tokio::select! {
        _ = world.give("ann", json!({ "days": 7 })) => panic!("it should have stalled"),
        () = world.until_blocked(1) => {}
    }
    world.user("bob", json!({})).await;
    drop(stall);
    world.give("ann", json!({ "days": 1 })).await;
    assert_eq!(world.tier("ann").await["access_until"], at("2027-01-02"));
}

#[tokio::test]
async fn a_write_whose_commit_was_cut_happens_once_when_it_is_retried() {
    let (world, proxy) = behind_a_proxy().await;
    for (user, cuts) in
        [("before", &proxy.link.cuts_before_commit), ("after", &proxy.link.cuts_after_commit)]
    {
        world.user(user, json!({})).await;
        let (path, gift) = (
            format!("/v1/admin/users/{user}/gifts"),
            json!({ "reward": { "days": 7 }, "reason": "r" }),
        );
        cuts.store(1, SeqCst);
        world.post_once(&path, user, gift.clone()).await.refused(503, "unavailable");
        let retried = world.post_once(&path, user, gift).await;
        assert_eq!(retried.headers.contains_key("idempotent-replayed"), user == "after");
        assert_eq!(world.tier(user).await["access_until"], at("2027-01-08"));
    }
}

#[tokio::test]
async fn a_migration_under_a_warm_function_fails_no_request() {
    let (world, _proxy) = behind_a_proxy().await;
    world.user("ann", json!({})).await;
    world.execute("ALTER TABLE perks.users ADD COLUMN later int").await;
    world.user("ann", json!({ "label": "Ann" })).await;
}

#[tokio::test]
async fn a_sleeping_database_is_a_503_and_is_not_woken_for_nothing() {
    let world = World::new().await.through("postgresql://postgres@/x?host=/nonexistent", 1);
    let asleep = world.get("/v1/users/ann/tier").await;
    asleep.refused(503, "unavailable");
    assert!(
        asleep.headers.contains_key("retry-after")
            && !asleep.body.to_string().contains("nonexistent")
    );
    world.get("/health").await.ok();
    world.get("/openapi.json").await.ok();
    let mistyped = World { key: format!("{}0", world.key), ..world };
    mistyped.get("/v1/users/ann/tier").await.refused(401, "unauthorized");
}

#[tokio::test(flavor = "multi_thread")]
async fn migrations_that_start_together_apply_once() {
    let url = server().await.url(&empty_database().await);
    let migrate = |_| {
        let db = Db::from_url(&url, 1).unwrap();
        async move { schema::migrate(&db, &Call::by("test"), Zone::Stored).await.unwrap() }
    };
    let files =
        std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../migrations")).unwrap().count();
    assert_eq!(race((0..6).map(migrate)).await, [files; 6]);
}
