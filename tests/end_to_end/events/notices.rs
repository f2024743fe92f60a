//! Notices that points will expire and that free time will end.

use chrono::NaiveDate;
use perks_tests::world::{World, assert_has, at, field};
use serde_json::{Value, json};

async fn run_daily(world: &World, from: &str, through: &str) {
    for day in from
        .parse::<NaiveDate>()
        .unwrap()
        .iter_days()
        .map(|day| day.to_string())
        .take_while(|day| **day <= *through)
    {
        world.daily_run(&day).await;
    }
}

fn notice(day: &str, data: Value) -> Value {
    json!({ "at": at(&format!("{day} 04:00")), "data": data })
}

#[tokio::test]
async fn each_lead_is_announced_once_with_what_is_left_of_all_that_expires_that_day() {
    let world = World::new().await;
    world.earn(100, Some("2027-04-01")).await;
    world.earn(20, Some("2027-03-31 02:00")).await;
    world.earn(7, None).await;
    run_daily(&world, "2027-01-29", "2027-02-01").await;
    let left =
        |amount, lead| json!({ "amount": amount, "lead_days": lead, "last_day": "2027-03-31" });
    assert_has(
        &world.events("points.expiring").await,
        json!([notice("2027-01-30", left(120, 60))]),
    );
    world.spend(50, "s").await.ok();
    run_daily(&world, "2027-02-28", "2027-04-02").await;
    assert_has(
        &world.events("points.expiring").await,
        json!([notice("2027-03-02", left(70, 30)), notice("2027-03-29", left(70, 3))]),
    );
    assert_eq!(
        field(&world.all("/v1/admin/users/ann/notices", 2).await, "lead_days"),
        json!([60, 30, 3])
    );
}

#[tokio::test]
async fn a_run_that_happens_twice_or_late_makes_one_notice() {
    for (days, lead) in [
        (["2027-03-02", "2027-03-02"], 30),
        (["2027-03-04", "2027-03-05"], 30),
        (["2027-03-30", "2027-03-31"], 3),
    ] {
        let world = World::new().await;
        world.earn(100, Some("2027-04-01")).await;
        for day in days {
            world.daily_run(day).await;
        }
        assert_has(
            &world.events("points.expiring").await,
            json!([notice(days[0], json!({ "lead_days": lead }))]),
        );
        assert_eq!(world.count("SELECT count(*) FROM perks.jobs WHERE kind = 'notify'").await, 1);
    }
}

#[tokio::test]
async fn a_longer_lead_is_not_announced_after_a_shorter_one() {
    let world = World::new().await;
    world.earn(100, Some("2027-04-01")).await;
    world.daily_run("2027-03-29").await;
    world.put("/v1/admin/settings", json!({ "points_notice_days": [7] })).await.ok();
    world.daily_run("2027-03-30").await;
    assert_has(&world.events("points.expiring").await, json!([{ "data": { "lead_days": 3 } }]));
}

#[tokio::test]
async fn a_lead_that_had_passed_is_skipped_and_nobody_hears_of_what_is_spent_or_of_a_closed_account()
 {
    let world = World::new().await;
    world.payers(3).await;
    world
        .campaign(json!({ "title": "Welcome", "reward": { "points": 10, "expires_in_days": 14 } }))
        .await;
    world.drain().await;
    world.user("u2", json!({ "closed": true })).await;
    world.post("/v1/users/u3/points/spend", json!({ "amount": 10, "order_id": "s" })).await.ok();
    run_daily(&world, "2027-01-01", "2027-01-17").await;
    assert_has(
        &world.events("points.expiring").await,
        json!([{ "user_id": "u1", "data": { "lead_days": 3, "title": "Welcome" } }]),
    );
}

#[tokio::test]
async fn free_time_is_announced_when_it_is_what_ends_and_again_if_its_end_moves() {
    let world = World::new().await;
    world.user("ann", json!({})).await;
    world.user("paid", json!({ "paid_until": at("2027-01-11") })).await;
    world.user("member", json!({ "organization": true })).await;
    world.subscribe("host", "monthly", json!({ "paid_until": at("2027-01-06") })).await;
    world
        .subscribe(
            "waits",
            "monthly",
            json!({ "paid_until": at("2027-01-30"), "billed_by": "provider" }),
        )
        .await;
    world
        .subscribe(
            "moved",
            "monthly",
            json!({ "paid_until": at("2027-01-08"), "billed_by": "provider" }),
        )
        .await;
    for user in ["ann", "member", "host", "waits", "moved"] {
        world.give(user, json!({ "days": 10 })).await;
    }
    let deferral =
        world.post("/v1/users/moved/subscriptions/monthly/deferrals", json!({})).await.ok();
    world
        .post(&format!("/v1/deferrals/{}/confirm", deferral["id"].as_str().unwrap()), json!({}))
        .await
        .ok();
    run_daily(&world, "2027-01-01", "2027-01-09").await;
    world.give("ann", json!({ "days": 10 })).await;
    run_daily(&world, "2027-01-10", "2027-01-29").await;

    let ending = |user, end, renews| json!({ "user_id": user, "data": { "ends_at": at(end), "renews": renews, "lead_days": 3 } });
    assert_has(
        &world.events("free_time.ending").await,
        json!([
            ending("ann", "2027-01-11", false),
            ending("host", "2027-01-16", true),
            ending("moved", "2027-01-18", true),
            ending("ann", "2027-01-21", false)
        ]),
    );
}

#[tokio::test]
async fn the_leads_are_settings() {
    let world = World::new().await;
    let set = async |days: Value| {
        world.put("/v1/admin/settings", json!({ "points_notice_days": days })).await
    };
    assert_has(
        &world.get("/v1/admin/settings").await.ok(),
        json!({ "points_notice_days": [60, 30, 3], "free_time_notice_days": [3] }),
    );
    set(json!([0])).await.invalid("points_notice_days[0]");
    set(json!([1, 2, 3, 4, 5, 6])).await.invalid("points_notice_days");
    world.earn(1, Some("2027-02-01")).await;
    set(json!([])).await.ok();
    world.daily_run("2027-01-20").await;
    assert_eq!(world.count("SELECT count(*) FROM perks.jobs WHERE kind = 'notify'").await, 0);
    assert_eq!(set(json!([1, 14, 1])).await.ok()["points_notice_days"], json!([14, 1]));
    world.daily_run("2027-01-21").await;
    assert_has(&world.events("points.expiring").await, json!([{ "data": { "lead_days": 14 } }]));
}

#[tokio::test]
async fn neither_a_revoked_gift_nor_an_old_ledger_changes_the_notice_of_free_time() {
    let world = World::new().await;
    world.payers(1).await;
    world.campaign(json!({ "title": "Welcome" })).await;
    world.drain().await;
    world.set_time("2027-01-28 01:00").await;
    let mistake = world.campaign(json!({ "title": "Oops" })).await;
    world.drain().await;
    world.act(&mistake, "revoke").await.ok();
    world.drain().await;
    world.step("begin", json!({})).await.ok();
    world.import(&[perks_tests::old_ledger::row("u1", 0, 5)]).await.ok();
    world.daily_run("2027-01-28").await;
    assert_has(
        &world.events("free_time.ending").await,
        json!([{ "data": { "title": "Welcome" } }]),
    );
}
