//! Subscriptions that the host bills, the grace, and free time that is given back.

use chrono::{Months, TimeDelta};
use chrono_tz::Asia::Seoul;
use perks_core::time::Time;
use perks_tests::world::{World, assert_has, at, field, seoul, text};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use super::ann_billed_by;

async fn due(world: &World, query: &str) -> Vec<Value> {
    world.all(&format!("/v1/subscriptions/due{query}"), 2).await
}

#[tokio::test]
async fn a_host_that_charges_whoever_is_due_charges_nine_times_and_not_twelve() {
    let (world, _) = ann_billed_by("host").await;
    assert_eq!(world.tier("ann").await["next_charge_at"], at("2027-05-01"));
    let mut charges = Vec::new();
    for day in 1..=394 {
        world.set_instant(seoul("2027-01-02") + TimeDelta::days(day)).await;
        for due in due(&world, "").await {
            let from: Time = text(&due["next_charge_at"]).parse().unwrap();
            let until = from.with_timezone(&Seoul) + Months::new(1);
            world
                .subscribe(
                    "ann",
                    &text(&due["id"]),
                    json!({ "paid_from": from, "paid_until": until }),
                )
                .await;
            charges.push(from);
        }
        if day == 70 {
            assert_eq!(world.tier("ann").await["tier"], "gift");
        }
    }
    assert_eq!((charges.len(), charges[0]), (9, seoul("2027-05-01")));
    world.audit().await;
}

#[tokio::test]
async fn a_host_that_charges_ahead_of_time_gives_the_free_time_once() {
    for charged_on in ["2027-01-31", "2027-02-01", "2027-04-30T09:00"] {
        let (world, _) = ann_billed_by("host").await;
        world.set_time(charged_on).await;
        for _ in 0..2 {
            let status = world
                .subscribe(
                    "ann",
                    "monthly",
                    json!({ "paid_from": "2027-05-01", "paid_until": "2027-05-31" }),
                )
                .await;
            assert_has(
                &status,
                json!({ "access_until": at("2027-06-01"), "next_charge_at": at("2027-06-01") }),
            );
        }
        world.audit().await;
    }
}

#[tokio::test]
async fn a_stale_report_gives_nothing_back_for_a_period_that_was_refunded() {
    let world = World::new().await;
    let january =
        json!({ "paid_from": "2027-01-01", "paid_until": "2027-01-31", "as_of": "2027-01-01" });
    world.subscribe("ann", "monthly", january.clone()).await;
    world.give("ann", json!({ "days": 10 })).await;
    world.set_time("2027-01-05").await;
    world.subscribe("ann", "monthly", json!({ "paid_until": "2027-01-04", "renews": false })).await;
    world.set_time("2027-01-20").await;
    world
        .subscribe(
            "ann",
            "monthly",
            json!({ "paid_from": "2027-01-20", "paid_until": "2027-02-19" }),
        )
        .await;
    assert_eq!(world.subscribe("ann", "monthly", january).await["access_until"], at("2027-02-20"));
}

#[tokio::test]
async fn a_revoked_gift_moves_the_charge_back_but_never_into_time_that_it_covered() {
    for (day, next_charge) in [("2027-01-10", "2027-02-01"), ("2027-03-11", "2027-03-11")] {
        let (world, gift) = ann_billed_by("host").await;
        world.set_time(day).await;
        world.revoke_gift(&gift).await;
        world.set_time("2027-04-01").await;
        world.user("ann", json!({ "label": "Ann" })).await;
        assert_eq!(field(&due(&world, "").await, "next_charge_at"), json!([at(next_charge)]));
    }
}

#[tokio::test]
async fn a_bare_date_lists_those_due_on_that_day_and_not_the_next() {
    let (world, _) = ann_billed_by("host").await;
    for (through, count) in [("2027-04-30", 0), ("2027-05-01", 1), ("2027-04-30T15:00:00Z", 1)] {
        assert_eq!(due(&world, &format!("?through={through}")).await.len(), count, "{through}");
    }
}

#[tokio::test]
async fn free_time_waits_while_two_subscriptions_renew_or_something_covers_the_user_for_longer() {
    let (world, _) = ann_billed_by("host").await;
    let waits = async |why: Value, next_charge: &str| {
        assert_has(
            &world.profile("ann").await,
            json!({ "free_time_waits": why, "next_charge_at": at(next_charge) }),
        );
    };
    world.subscribe("ann", "yearly", json!({ "paid_until": "2027-12-31" })).await;
    waits(json!("several_renew"), "2027-02-01").await;
    world.subscribe("ann", "yearly", json!({ "paid_until": "2027-12-31", "renews": false })).await;
    waits(json!("covered_for_longer"), "2027-02-01").await;
    assert_eq!(due(&world, "?through=2027-02-01").await.len(), 1);
    world.subscribe("ann", "yearly", json!({ "paid_until": "2027-01-01" })).await;
    waits(Value::Null, "2027-05-01").await;
    world.audit().await;
}

#[tokio::test]
async fn cancelling_a_duplicate_subscription_leaves_the_other() {
    let world = World::new().await;
    world.subscribe("ann", "yearly", json!({ "paid_until": "2027-12-31" })).await;
    world.subscribe("ann", "monthly", json!({ "paid_until": "2027-01-31" })).await;
    let status = world
        .subscribe("ann", "monthly", json!({ "paid_until": "2026-12-31", "renews": false }))
        .await;
    assert_has(
        &status,
        json!({ "tier": "premium", "access_until": at("2028-01-01"), "next_charge_at": at("2028-01-01") }),
    );
}

#[tokio::test]
async fn a_renewal_has_a_grace_that_moves_neither_a_charge_nor_a_gift() {
    let world = World::new().await;
    world.subscribe("ann", "monthly", json!({ "paid_until": "2027-01-31" })).await;
    world.subscribe("bob", "monthly", json!({ "paid_until": "2027-01-31", "renews": false })).await;
    world.set_time("2027-02-01T01:00").await;
    let in_grace = json!({ "tier": "premium", "access_until": at("2027-02-02"), "next_charge_at": at("2027-02-01") });
    assert_has(&world.tier("ann").await, in_grace);
    assert_has(&world.tier("bob").await, json!({ "tier": "free", "next_charge_at": null }));
    world.set_time("2027-02-02T01:00").await;
    assert_has(&world.tier("ann").await, json!({ "tier": "free", "access_until": null }));

    world.put("/v1/admin/settings", json!({ "renewal_grace_hours": 72 })).await.ok();
    assert_eq!(world.tier("ann").await["tier"], "premium");
    world.give("ann", json!({ "days": 1 })).await;
    assert_has(
        &world.tier("ann").await,
        json!({ "tier": "gift", "access_until": at("2027-02-03T01:00") }),
    );
    world
        .put("/v1/admin/settings", json!({ "renewal_grace_hours": -1 }))
        .await
        .invalid("renewal_grace_hours");
    world.audit().await;
}

#[tokio::test]
async fn a_late_renewal_that_names_its_start_gives_back_what_ran_once() {
    for path in ["/v1/users/ann", "/v1/users/ann/subscriptions/monthly"] {
        let world = World::new().await;
        world.put(path, json!({ "paid_until": "2027-02-28" })).await.ok();
        world.give("ann", json!({ "days": 10 })).await;
        world.set_time("2027-03-02").await;
        world.user("ann", json!({ "label": "Ann" })).await;
        world.set_time("2027-03-03").await;
        for _ in 0..2 {
            let status = world
                .put(path, json!({ "paid_from": "2027-03-01", "paid_until": "2027-03-31" }))
                .await
                .ok();
            assert_eq!(status["access_until"], at("2027-04-11"), "{path}");
        }
        let history = world.all("/v1/admin/users/ann/history", 3).await;
        assert_has(&history[0], json!({ "change": "time_given_back", "seconds": 2 * 86_400 }));
        world
            .put(path, json!({ "paid_from": "2027-05-01", "paid_until": "2027-03-31" }))
            .await
            .invalid("paid_from");
        world.audit().await;
    }
}

#[tokio::test]
async fn time_that_comes_back_is_still_its_coupons() {
    let world = World::new().await;
    world.redeem("ann", &world.codes(json!({ "reward": { "days": 2 } })).await[0]).await.ok();
    world.give("ann", json!({ "days": 5 })).await;
    world.set_time("2027-01-04").await;
    let status =
        world.user("ann", json!({ "paid_from": "2027-01-01", "paid_until": "2027-01-03" })).await;
    assert_has(&status, json!({ "tier": "coupon", "access_until": at("2027-01-11") }));
    world.user("ann", json!({ "label": "Ann" })).await;
    world.audit().await;
}

#[tokio::test]
async fn a_subscriber_is_paying_even_while_free_time_runs() {
    let (world, _) = ann_billed_by("host").await;
    world.set_time("2027-03-01").await;
    world.redeem("ann", &world.codes(json!({})).await[0]).await.refused(409, "already_subscribed");
    let gifts = world.own_gifts("ann").await;
    assert_has(
        &gifts["data"],
        json!([{ "starts_at": at("2027-02-01"), "ends_at": at("2027-05-01") }]),
    );
}

#[tokio::test]
async fn reports_give_one_result_in_any_order() {
    let world = World::new().await;
    let reports = [
        json!({ "paid_until": "2027-01-31", "renews": true, "as_of": "2026-12-01" }),
        json!({ "paid_until": "2027-01-31", "renews": false, "as_of": "2026-12-02" }),
        json!({ "paid_until": "2027-03-31", "as_of": "2026-12-03" }),
        json!({ "paid_until": "2027-02-28", "as_of": "2026-12-03" }),
    ];
    for (user, order) in itertools::Itertools::permutations(reports.iter(), 4).enumerate() {
        for report in order {
            world.subscribe(&user.to_string(), "monthly", report.clone()).await;
        }
        assert_has(
            &world.tier(&user.to_string()).await,
            json!({ "access_until": at("2027-04-01"), "next_charge_at": null }),
        );
    }
}

/// The view, the list of those due and the preview each repeat a rule in SQL.
#[tokio::test]
async fn what_sql_says_of_access_and_charges_is_what_the_rules_say() {
    let (world, mut random) = (World::new().await, StdRng::seed_from_u64(14));
    let users = Vec::from_iter((0..12).map(|number| format!("u{number:02}")));
    for user in &users {
        world.user(user, json!({})).await;
    }
    let list =
        world.post("/v1/admin/lists", json!({ "name": "All", "user_ids": users })).await.ok();
    let mut now = world.now().await;
    for _ in 0..60 {
        for user in &users {
            let (until, id) = (
                now + TimeDelta::days(random.random_range(-3..12)),
                ["a", "a", "a", "b"][random.random_range(0..4)],
            );
            let billed_by = ["host", "provider"][usize::from(user.as_str() < "u06")];
            match random.random_range(0..9) {
                0 | 1 => drop(world.give(user, json!({ "days": random.random_range(1..6) })).await),
                2 => drop(
                    world
                        .user(
                            user,
                            json!({ "paid_until": until - TimeDelta::days(5), "organization": random.random_bool(0.1) }),
                        )
                        .await,
                ),
                3 | 4 => {
                    let renews = random.random_bool(if id == "a" { 0.9 } else { 0.2 });
                    let report = json!({ "paid_from": until - TimeDelta::days(9), "paid_until": until, "renews": renews, "billed_by": billed_by });
                    world.subscribe(user, id, report).await;
                }
                _ => {
                    let asked = world
                        .post(&format!("/v1/users/{user}/subscriptions/a/deferrals"), json!({}))
                        .await;
                    if let Some(id) = asked.body["id"].as_str().filter(|_| random.random_bool(0.8))
                    {
                        world.post(&format!("/v1/deferrals/{id}/confirm"), json!({})).await.ok();
                    }
                }
            }
        }
        now += TimeDelta::hours(random.random_range(1..60));
        world.set_instant(now).await;

        let (mut are_due, mut renewing) = (Vec::new(), 0);
        for user in &users {
            let status = world.tier(user).await;
            let shown = "SELECT access_until IS NOT NULL, nullif(access_until, 'infinity') FROM perks.access WHERE user_id = $1";
            let row = world.sql.query_one(shown, &[user]).await.unwrap();
            assert_has(
                &status,
                json!({ "premium": row.get::<_, bool>(0), "access_until": row.get::<_, Option<Time>>(1) }),
            );
            renewing += i64::from(!status["next_charge_at"].is_null());
            for own in world.all(&format!("/v1/users/{user}/subscriptions"), 1).await {
                let is_due = own["next_charge_at"]
                    .as_str()
                    .is_some_and(|at| at.parse::<Time>().unwrap() <= now);
                if is_due && own["billed_by"] == "host" {
                    are_due.push(json!({ "user_id": user, "id": own["id"], "next_charge_at": own["next_charge_at"] }));
                }
            }
        }
        assert_eq!(due(&world, "").await, are_due);
        let plan = json!({ "audience": { "list_id": list["id"] }, "reward": { "days": 1 } });
        let preview = world.post("/v1/admin/campaigns/preview", plan).await.ok();
        assert_eq!(
            preview["charges_to_move"].as_i64().unwrap()
                + preview["gifts_waiting"].as_i64().unwrap(),
            renewing
        );
    }
    assert!(
        world.count("SELECT count(*) FROM perks.deferrals WHERE confirmed_at IS NOT NULL").await
            > 5
    );
    world.audit().await;
}
