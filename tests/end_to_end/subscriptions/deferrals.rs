//! Deferrals that the host asks for and settles by itself.

use perks_tests::world::{Answer, World, assert_has, at, field, race, text};
use serde_json::{Value, json};

use super::ann_billed_by;

async fn defer(world: &World, body: Value) -> Answer {
    world.post("/v1/users/ann/subscriptions/monthly/deferrals", body).await
}

async fn settle(world: &World, deferral: &Value, action: &str) -> Answer {
    world.post(&format!("/v1/deferrals/{}/{action}", text(&deferral["id"])), json!({})).await
}

/// Ann's charge has been moved to 1 May. Returns the gift's id too.
async fn deferred() -> (World, String) {
    let (world, gift) = ann_billed_by("provider").await;
    let deferral = defer(&world, json!({})).await.ok();
    assert_has(
        &deferral,
        json!({ "from": at("2027-02-01"), "to": at("2027-05-01"), "status": "pending" }),
    );
    assert_eq!(world.tier("ann").await["next_charge_at"], at("2027-02-01"));
    settle(&world, &deferral, "confirm").await.ok();
    assert_eq!(world.tier("ann").await["next_charge_at"], at("2027-05-01"));
    (world, gift)
}

#[tokio::test]
async fn a_deferred_interval_is_not_paid_time_whoever_reports_it_and_whenever() {
    for path in
        ["/v1/users/ann", "/v1/users/ann/subscriptions/monthly", "/v1/users/ann/subscriptions/copy"]
    {
        for is_confirmed_first in [true, false] {
            let (world, _) = ann_billed_by("provider").await;
            let deferral = defer(&world, json!({})).await.ok();
            if is_confirmed_first {
                settle(&world, &deferral, "confirm").await.ok();
            }
            let mut echo = json!({ "paid_from": "2027-02-01", "paid_until": "2027-04-30" });
            if path.ends_with("copy") {
                echo["renews"] = false.into();
            }
            assert_eq!(
                world.put(path, echo).await.ok()["access_until"],
                at("2027-05-01"),
                "{path}"
            );
            settle(&world, &deferral, "confirm").await.ok();
            world.set_time("2027-03-01").await;
            assert_has(
                &world.tier("ann").await,
                json!({ "tier": "gift", "access_until": at("2027-05-01") }),
            );
            defer(&world, json!({})).await.refused(409, "nothing_to_defer");
            world.audit().await;
        }
    }
}

#[tokio::test]
async fn a_report_of_the_move_that_is_rounded_up_or_late_leaves_the_deferral_to_be_confirmed() {
    for (today, paid_until, access_until) in
        [("2027-01-28", "2027-05-01", "2027-05-02"), ("2027-02-02", "2027-04-30", "2027-05-01")]
    {
        let (world, _) = ann_billed_by("provider").await;
        let deferral = defer(&world, json!({})).await.ok();
        world.set_time(today).await;
        world
            .subscribe(
                "ann",
                "monthly",
                json!({ "paid_from": "2027-02-01", "paid_until": paid_until }),
            )
            .await;
        settle(&world, &deferral, "confirm").await.ok();
        assert_eq!(world.tier("ann").await["access_until"], at(access_until));
    }
}

#[tokio::test]
async fn a_subscription_that_ends_and_comes_back_or_is_reported_twice_gives_the_gift_once() {
    let (ended, moved) = (
        json!({ "paid_until": "2027-01-31", "renews": false }),
        json!({ "paid_until": "2027-04-30", "renews": false }),
    );
    for today in ["2027-01-30", "2027-02-10"] {
        for reports in
            [[("monthly", &ended), ("monthly", &moved)], [("copy", &moved), ("monthly", &ended)]]
        {
            let (world, _) = deferred().await;
            world.set_time(today).await;
            for (id, report) in reports {
                assert_eq!(
                    world.subscribe("ann", id, report.clone()).await["access_until"],
                    at("2027-05-01"),
                    "{today} {id}"
                );
                world.set_instant(world.now().await + chrono::TimeDelta::days(1)).await;
            }
            world.audit().await;
        }
    }
}

#[tokio::test]
async fn no_charge_is_moved_inside_another_subscriptions_deferral() {
    let (world, _) = deferred().await;
    world.execute("UPDATE perks.subscriptions SET user_key = 999").await;
    world.set_time("2027-02-10").await;
    world
        .subscribe("ann", "next", json!({ "paid_until": "2027-03-09", "billed_by": "provider" }))
        .await;
    world.give("ann", json!({ "days": 7 })).await;
    world
        .post("/v1/users/ann/subscriptions/next/deferrals", json!({}))
        .await
        .refused(409, "nothing_to_defer");
}

#[tokio::test]
async fn a_deferral_uses_its_time_while_an_organization_covers_the_user() {
    let (world, _) = deferred().await;
    for (day, is_member) in [("2027-03-01", true), ("2027-04-01", false)] {
        world.set_time(day).await;
        world.user("ann", json!({ "organization": is_member })).await;
    }
    world.set_time("2027-05-01").await;
    assert_eq!(world.free_days("ann").await, 0.0);
}

#[tokio::test]
async fn a_revocation_takes_what_is_not_deferred_and_says_what_it_left() {
    let (world, months) = deferred().await;
    world.set_time("2027-03-10").await;
    let week = world.give("ann", json!({ "days": 7 })).await;
    world.set_time("2027-03-11").await;
    assert_has(
        &world.revoke_gift(&months).await,
        json!({ "removed_seconds": 0, "deferred_seconds": 51 * 86_400 }),
    );
    assert_has(
        &world.revoke_gift(&week).await,
        json!({ "removed_seconds": 7 * 86_400, "deferred_seconds": 0 }),
    );
    assert_eq!(world.tier("ann").await["access_until"], at("2027-05-01"));
    world.audit().await;
}

#[tokio::test]
async fn what_an_ended_subscription_did_not_deliver_waits_behind_the_next_one() {
    let (world, _) = deferred().await;
    world.set_time("2027-02-10").await;
    let ended = world
        .subscribe("ann", "monthly", json!({ "paid_until": "2027-02-09", "renews": false }))
        .await;
    assert_has(
        &ended,
        json!({ "tier": "gift", "access_until": at("2027-05-01"), "next_charge_at": null }),
    );
    world.subscribe("ann", "next", json!({ "paid_until": "2027-03-09", "renews": false })).await;
    world.set_time("2027-03-10").await;
    assert_eq!(world.free_days("ann").await, 80.0);
    world.audit().await;
}

#[tokio::test]
async fn a_limit_leaves_the_rest_queued_and_a_cancellation_leaves_it_all() {
    let (world, gift) = ann_billed_by("provider").await;
    let first = defer(&world, json!({ "max_days": 30 })).await.ok();
    assert_eq!(defer(&world, json!({})).await.ok(), first);
    for _ in 0..2 {
        settle(&world, &first, "confirm").await.ok();
    }
    settle(&world, &first, "cancel").await.refused(409, "deferral_confirmed");

    let second = defer(&world, json!({})).await.ok();
    assert_has(&second, json!({ "from": at("2027-03-03"), "to": at("2027-05-01") }));
    for _ in 0..2 {
        assert_eq!(settle(&world, &second, "cancel").await.ok()["reason"], "withdrawn");
    }
    settle(&world, &second, "confirm").await.refused(409, "deferral_cancelled");
    assert_eq!(world.revoke_gift(&gift).await["removed_seconds"], 59 * 86_400);
    world.audit().await;
}

#[tokio::test]
async fn a_new_charge_cancels_a_pending_deferral_and_its_time_is_whole() {
    let (world, _) = ann_billed_by("provider").await;
    defer(&world, json!({ "max_days": 28 })).await.ok();
    world.set_time("2027-02-03").await;
    world
        .subscribe(
            "ann",
            "monthly",
            json!({ "paid_from": "2027-02-01", "paid_until": "2027-02-28" }),
        )
        .await;
    assert_eq!(field(&world.deferrals("ann").await, "reason"), json!(["charged"]));
    assert_eq!(world.free_days("ann").await, 89.0);
    world.audit().await;
}

#[tokio::test]
async fn nothing_is_deferred_that_should_not_be() {
    let (world, _) = ann_billed_by("host").await;
    let refused_because = async |why: &str| {
        let answer = defer(&world, json!({})).await;
        answer.refused(409, "nothing_to_defer");
        assert!(text(&answer.body["detail"]).contains(why), "{answer:?}");
    };
    refused_because("the host bills it").await;
    world
        .subscribe(
            "ann",
            "monthly",
            json!({ "paid_until": "2027-01-31", "billed_by": "provider", "renews": false }),
        )
        .await;
    refused_because("does not renew").await;
    world.subscribe("ann", "monthly", json!({ "paid_until": "2027-01-31", "renews": true })).await;
    world.set_time("2027-02-01").await;
    refused_because("already due").await;
    world
        .post("/v1/users/ann/subscriptions/other/deferrals", json!({}))
        .await
        .refused(404, "not_found");
    settle(&world, &json!({ "id": "1-9" }), "confirm").await.refused(404, "not_found");
}

#[tokio::test(flavor = "multi_thread")]
async fn racing_requests_set_the_time_aside_once() {
    let (world, _) = ann_billed_by("provider").await;
    let asking =
        race((0..8).map(|_| world.clone()).map(async |world| defer(&world, json!({})).await.ok()));
    let asked = world.behind("SELECT FROM perks.users FOR UPDATE", 8, asking).await;
    assert!(asked.iter().all(|deferral| *deferral == asked[0]));
    assert_eq!(world.deferrals("ann").await.len(), 1);
}

#[tokio::test]
async fn a_revocation_and_a_deferral_never_both_get_the_time() {
    let hold = "SELECT FROM perks.users FOR NO KEY UPDATE";
    let (world, gift) = ann_billed_by("provider").await;
    let (revoked, deferred) =
        world.in_order(hold, world.revoke_gift(&gift), defer(&world, json!({}))).await;
    assert_eq!((&revoked["removed_seconds"], deferred.status), (&json!(89 * 86_400), 409));

    let (world, gift) = ann_billed_by("provider").await;
    let (deferred, revoked) =
        world.in_order(hold, defer(&world, json!({})), world.revoke_gift(&gift)).await;
    assert_eq!((&revoked["removed_seconds"], deferred.status), (&json!(0), 200));
}

#[tokio::test]
async fn the_audit_finds_a_row_that_disagrees_with_its_subscriptions_or_deferrals() {
    for (damage, rule) in [
        ("UPDATE perks.users SET subscribed_until = NULL", "sums up their subscriptions"),
        ("UPDATE perks.users SET deferred = NULL", "a deferral that is ahead"),
        ("UPDATE perks.users SET free_micros = 1", "they have that much"),
        (
            "UPDATE perks.deferrals SET status = 'cancelled', cause = 'ended'",
            "that of the user's deferrals",
        ),
    ] {
        let (world, _) = deferred().await;
        world.assert_audit_catches(damage, rule).await;
    }
}
