//! Points that are held for an order while its card is charged.

use perks_tests::console::{Session, assert_says};
use perks_tests::world::{World, at, race};
use serde_json::json;

async fn holding_800() -> World {
    let world = World::new().await;
    world.earn(1_000, Some("2027-02-01")).await;
    let held = world.hold(800, "o").await.ok();
    assert_eq!(
        [&held["balance"], &held["held"], &held["expires_at"]],
        [&json!(200), &json!(800), &at("2027-01-01 00:30")]
    );
    world
}

fn order() -> serde_json::Value {
    json!({ "order_id": "o" })
}

#[tokio::test]
async fn held_points_cannot_be_spent_and_a_capture_of_part_releases_the_rest() {
    let world = holding_800().await;
    world.spend(300, "other").await.refused(409, "insufficient_points");
    world.spend(1, "o").await.refused(409, "order_is_held");
    world.hold(1, "o").await.refused(409, "order_is_held");
    world
        .points("capture", json!({ "order_id": "o", "amount": 801 }))
        .await
        .refused(409, "capture_exceeds_hold");
    world.points("capture", json!({ "order_id": "typo" })).await.invalid("order_id");
    world
        .points("hold", json!({ "order_id": "p", "amount": 1, "minutes": 10_081 }))
        .await
        .invalid("minutes");
    assert_eq!(world.balance_held_pending().await, [200, 800, 0]);

    assert_eq!(
        world.points("capture", json!({ "order_id": "o", "amount": 500 })).await.ok()["balance"],
        500
    );
    assert_eq!(
        (world.balance_held_pending().await, &*world.ledger().await),
        ([500, 0, 0], "EARN 1000, USE -500")
    );
    world.points("release", order()).await.refused(409, "hold_ended");
    world.hold(1, "o").await.refused(409, "order_already_spent");
    assert_eq!(world.refund(None, "o").await.ok()["balance"], 1_000);
    world.audit().await;
}

#[tokio::test]
async fn a_hold_runs_out_with_no_sweep_and_leaves_nothing_in_the_ledger() {
    let world = holding_800().await;
    world.set_time("2027-01-01 00:31").await;
    for _ in 0..2 {
        assert_eq!(world.balance_held_pending().await, [1_000, 0, 0]);
        world.points("capture", order()).await.refused(409, "hold_ended");
        assert_eq!(world.points("release", order()).await.ok()["balance"], 1_000);
        assert_eq!(world.ledger().await, "EARN 1000");
        world.sweep().await;
    }
    assert_eq!(world.events("hold.ended").await.len(), 1);
    world.audit().await;
}

#[tokio::test]
async fn a_repeat_succeeds_only_while_the_points_pay_for_the_order() {
    let world = World::new().await;
    world.earn(10, None).await;
    let hold = async |key| {
        world
            .post_once("/v1/users/ann/points/hold", key, json!({ "amount": 4, "order_id": "o" }))
            .await
    };
    let capture = async || world.post_once("/v1/users/ann/points/capture", "c", order()).await;
    assert_eq!(hold("first").await.ok(), hold("first").await.ok());
    world.points("release", order()).await.ok();
    hold("first").await.refused(409, "hold_ended");
    world.set_time("2027-01-01 00:01").await;
    hold("second").await.ok();
    hold("first").await.refused(409, "hold_ended");
    assert_eq!(capture().await.ok(), capture().await.ok());
    world.points("capture", order()).await.refused(409, "order_already_spent");
    hold("first").await.refused(409, "hold_ended");
    hold("second").await.ok();
    world.refund(None, "o").await.ok();
    capture().await.refused(409, "spend_refunded");
}

#[tokio::test]
async fn of_a_capture_and_a_release_whichever_is_first_wins() {
    for (actions, balance) in [(["capture", "release"], 200), (["release", "capture"], 1_000)] {
        let world = holding_800().await;
        let [first, second] = actions.map(|action| world.points(action, order()));
        let (first, second) =
            world.in_order("SELECT FROM perks.users FOR UPDATE", first, second).await;
        assert_eq!((first.status, world.balance_held_pending().await), (200, [balance, 0, 0]));
        second.refused(409, "hold_ended");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_crowd_of_holds_gets_no_more_than_the_balance() {
    let world = World::new().await;
    world.earn(100, None).await;
    let holds = race((0..20).map(|n| {
        let world = world.clone();
        async move { world.hold(30, &n.to_string()).await.status }
    }));
    let statuses = world.behind("SELECT FROM perks.users FOR UPDATE", 20, holds).await;
    assert_eq!(statuses.into_iter().filter(|&status| status == 200).count(), 3);
    assert_eq!(world.balance_held_pending().await, [10, 90, 0]);
}

#[tokio::test]
async fn points_that_expire_while_held_can_be_captured_and_expire_on_the_day_of_their_release() {
    let world = World::new().await;
    world.earn(100, Some("2027-02-01")).await;
    world.set_time("2027-01-31 23:50").await;
    world.hold(80, "o").await.ok();
    world.set_time("2027-02-01 00:10").await;
    world.sweep().await;
    world.points("capture", json!({ "order_id": "o", "amount": 50 })).await.ok();
    assert_eq!(world.ledger().await, "EARN 100, EXPIRED -20, USE -50, EXPIRED -30");
    let months = &world.statement("2027-01-01", "2027-02-28").await["by_month"];
    assert_eq!(
        [
            &months[0]["expired"],
            &months[0]["closing"],
            &months[1]["expired"],
            &months[1]["closing"]
        ],
        [20, 80, 30, 0]
    );
    world.audit().await;
}

#[tokio::test]
async fn support_sees_a_hold_and_can_release_it() {
    let world = holding_800().await;
    let (staff, page) = (Session::of(&world).await, "/console/user/points?id=ann");
    assert_says(&staff.page(page).await, &["Held for orders", "<dt>Held</dt><dd>800</dd>"]);
    assert_eq!(staff.post(page, "do=release+o&release=o").await.status, 303);
    assert_says(&staff.page("/console/user?id=ann").await, &["800 points, order o; released"]);
    assert_eq!(world.all("/v1/admin/log", 9).await[0]["action"], "points.release");
}

#[tokio::test]
async fn a_late_repeat_of_a_release_leaves_the_next_attempt_alone() {
    let world = holding_800().await;
    world.set_time("2027-01-01 00:31").await;
    let release = async || world.post_once("/v1/users/ann/points/release", "r", order()).await.ok();
    release().await;
    world.hold(300, "o").await.ok();
    release().await;
    assert_eq!(world.balance_held_pending().await, [700, 300, 0]);
}

#[tokio::test]
async fn points_that_are_spendable_but_not_booked_are_listed_as_expiring() {
    let world = holding_800().await;
    let later = json!({ "amount": 7, "available_at": "2027-01-02", "expires_at": "2027-01-31" });
    world.points("earn", later).await.ok();
    world.set_time("2027-01-03").await;
    assert_eq!(world.all("/v1/admin/points/expiring?days=40", 9).await[0]["points"], 1_007);
}
