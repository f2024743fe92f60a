//! Tiers, billing facts and the queue of free time.

use perks_tests::world::{World, at, field, race, text};
use serde_json::{Value, json};

fn standing(tier: &str, until: Value) -> Value {
    json!({ "tier": tier, "premium": tier != "free", "access_until": until, "next_charge_at": null })
}

#[tokio::test]
async fn a_gift_runs_in_calendar_units_from_the_end_of_all_access() {
    let world = World::new().await;
    for (user, (now, paid_until, reward, tier, until)) in [
        ("2025-10-06 02:00", None, json!({ "months": 3 }), "gift", "2026-01-06 02:00"),
        (
            "2027-01-10 12:00",
            Some("2026-06-15 00:00"),
            json!({ "days": 30 }),
            "gift",
            "2027-02-09 12:00",
        ),
        (
            "2027-01-10 03:17",
            Some("2027-10-15 14:00"),
            json!({ "days": 30 }),
            "premium",
            "2027-11-14 14:00",
        ),
        ("2027-01-31", None, json!({ "months": 3 }), "gift", "2027-04-30"),
    ]
    .into_iter()
    .enumerate()
    {
        let user = user.to_string();
        world.set_time(now).await;
        world.user(&user, json!({ "paid_until": paid_until })).await;
        world.give(&user, reward).await;
        assert_eq!(world.tier(&user).await, standing(tier, at(until)), "given at {now}");
    }
    world.audit().await;
}

#[tokio::test]
async fn days_keep_the_wall_clock_across_daylight_saving() {
    let world = World::new().await;
    world.execute("UPDATE perks.settings SET time_zone = 'America/Los_Angeles'").await;
    world.set_time("2027-03-01T23:30:00-08:00").await;
    world.user("ann", json!({})).await;
    world.give("ann", json!({ "days": 30 })).await;
    assert_eq!(world.tier("ann").await["access_until"], at("2027-03-31T23:30:00-07:00"));
}

#[tokio::test]
async fn a_renewal_pushes_free_time_back_and_a_backdated_cancellation_burns_none() {
    let world = World::new().await;
    world.user("ann", json!({ "paid_until": "2027-03-01 00:00" })).await;
    world.give("ann", json!({ "days": 10 })).await;
    let renewed = world.user("ann", json!({ "paid_until": "2027-04-01 00:00" })).await;
    assert_eq!(renewed, standing("premium", at("2027-04-11")));

    world.set_time("2027-03-10").await;
    let cancelled = world.user("ann", json!({ "paid_until": "2027-03-05 00:00" })).await;
    assert_eq!(cancelled, standing("gift", at("2027-03-20")));

    world.set_time("2027-03-19T23:59:59.999999").await;
    assert_eq!(world.tier("ann").await["tier"], "gift");
    world.set_time("2027-03-20").await;
    assert_eq!(world.tier("ann").await, standing("free", Value::Null));
}

#[tokio::test]
async fn revoking_a_running_gift_moves_the_next_one_up() {
    let world = World::new().await;
    world.user("ann", json!({})).await;
    let week = world.give("ann", json!({ "days": 7 })).await;
    world.give("ann", json!({ "days": 30 })).await;
    world.set_time("2027-01-04").await;
    for _ in 0..2 {
        let revoked = world
            .post(&format!("/v1/admin/gifts/{week}/revoke"), json!({ "reason": "wrong user" }))
            .await
            .ok();
        assert_eq!(revoked["revoked"]["removed_seconds"], 4 * 86_400);
        assert_eq!(world.tier("ann").await, standing("gift", at("2027-02-03")));
    }

    let history = world.all("/v1/admin/users/ann/history", 1).await;
    assert_eq!(field(&history, "type"), json!(["revocation", "gift", "gift"]));
    assert_eq!(
        (&history[0]["revoked"]["reason"], &history[0]["actor"]),
        (&json!("wrong user"), &json!("owner"))
    );
    let own = world.own_gifts("ann").await;
    assert_eq!(field(own["data"].as_array().unwrap(), "seconds_left"), json!([30 * 86_400, 0]));
    assert!(!own.to_string().contains("wrong user"));
    world.audit().await;
}

#[tokio::test]
async fn free_time_waits_under_open_ended_cover() {
    let world = World::new().await;
    for (user, cover, tier) in [
        ("lifetime", json!({ "paid_until": "forever" }), "premium"),
        ("far-future", json!({ "paid_until": "9999-12-31" }), "premium"),
        ("school", json!({ "organization": true, "paid_until": "2027-02-01" }), "organization"),
    ] {
        world.set_time("2027-01-01").await;
        world.user(user, cover).await;
        world.give(user, json!({ "days": 30 })).await;
        world.set_time("2028-06-01").await;
        assert_eq!(world.tier(user).await, standing(tier, Value::Null));
        let in_view = format!(
            "SELECT count(*) FROM perks.access WHERE user_id = '{user}' AND access_until = 'infinity'"
        );
        assert_eq!(world.count(&in_view).await, 1);
        let cleared = world.user(user, json!({ "paid_until": null, "organization": null })).await;
        assert_eq!(cleared, standing("gift", at("2028-07-01")));
    }
}

#[tokio::test]
async fn the_access_view_agrees_with_the_api_through_random_histories() {
    use rand::{RngExt, SeedableRng};
    let (world, mut random) = (World::new().await, rand::rngs::StdRng::seed_from_u64(2));
    let mut gifts = Vec::new();
    world.user("ann", json!({})).await;
    for _ in 0..200 {
        let later = world.now().await + chrono::TimeDelta::hours(random.random_range(-200..400));
        match random.random_range(0..5) {
            0 => gifts.push(world.give("ann", json!({ "days": random.random_range(1..9) })).await),
            1 => drop(world.user("ann", json!({ "paid_until": later })).await),
            2 if !gifts.is_empty() => {
                let gift = gifts.swap_remove(random.random_range(0..gifts.len()));
                world
                    .post(&format!("/v1/admin/gifts/{gift}/revoke"), json!({ "reason": "r" }))
                    .await
                    .ok();
            }
            _ => world.set_instant(later.max(world.now().await)).await,
        }
        let row = world.sql.query_one("SELECT access_until FROM perks.access", &[]).await.unwrap();
        let in_view: Option<perks_core::time::Time> = row.get(0);
        let tier = world.tier("ann").await;
        assert_eq!(
            (&tier["access_until"], &tier["premium"]),
            (&json!(in_view), &json!(in_view.is_some()))
        );
    }
    world.audit().await;
}

#[tokio::test]
async fn an_update_older_than_a_field_leaves_that_field_alone() {
    let world = World::new().await;
    world.user("ann", json!({ "paid_until": "2027-03-31", "as_of": "2026-12-20" })).await;
    world
        .user("ann", json!({ "paid_until": "2027-01-31", "label": "Ann", "as_of": "2026-12-10" }))
        .await;
    let profile = world.get("/v1/admin/users/ann").await.ok();
    assert_eq!((&profile["paid_until"], &profile["label"]), (&at("2027-04-01"), &json!("Ann")));

    let payment = |status, as_of| json!({ "user_id": "ann", "paid_at": "2026-12-01", "status": status, "as_of": as_of });
    world.put("/v1/payments/p1", payment("REFUNDED", "2026-12-05")).await.ok();
    assert_eq!(
        world.put("/v1/payments/p1", payment("PAID", "2026-12-01")).await.ok()["status"],
        "REFUNDED"
    );
}

#[tokio::test]
async fn an_undated_import_never_overrides_a_live_call() {
    let world = World::new().await;
    world.user("ann", json!({ "paid_until": "2027-03-31" })).await;
    let refund =
        json!({ "user_id": "ann", "paid_at": "2026-12-01", "status": "REFUNDED", "amount": 5 });
    world.put("/v1/payments/p1", refund).await.ok();

    let rows = json!({ "rows": [
        { "user_id": "ann", "paid_until": "2027-01-31", "label": "Ann" },
        { "user_id": "bob", "paid_until": "2027-01-31" },
        { "user_id": "bob", "paid_until": "2027-02-28" },
    ] });
    assert_eq!(world.post("/v1/admin/imports/users", rows.clone()).await.ok()["changed"], 2);
    assert_eq!(world.post("/v1/admin/imports/users", rows).await.ok()["changed"], 0);
    assert_eq!(world.tier("ann").await["access_until"], at("2027-04-01"));
    assert_eq!(world.tier("bob").await["access_until"], at("2027-03-01"));

    let paid = json!({ "rows": [{ "id": "p1", "user_id": "ann", "paid_at": "2026-12-01", "status": "PAID" }] });
    assert_eq!(world.post("/v1/admin/imports/payments", paid).await.ok()["changed"], 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn gifts_and_billing_updates_that_race_all_count() {
    let world = World::new().await;
    world.user("ann", json!({})).await;
    let racing = race((0..20).map(|number| {
        let world = world.clone();
        async move {
            match number % 2 {
                0 => drop(world.give("ann", json!({ "days": 1 })).await),
                _ => drop(world.user("ann", json!({ "paid_until": "2027-02-01 00:00" })).await),
            }
        }
    }));
    world.behind("SELECT FROM perks.users FOR UPDATE", 20, racing).await;
    assert_eq!(world.tier("ann").await["access_until"], at("2027-02-11"));
    world.audit().await;
}

#[tokio::test]
async fn a_support_gift_needs_a_known_open_user() {
    let world = World::new().await;
    let gift = json!({ "reward": { "days": 1 }, "reason": "sorry" });
    world.post("/v1/admin/users/typo/gifts", gift.clone()).await.refused(404, "not_found");
    assert_eq!(world.tier("typo").await, standing("free", Value::Null));
    world.user("gone", json!({ "closed": true })).await;
    world.post("/v1/admin/users/gone/gifts", gift).await.refused(409, "user_closed");
}

#[tokio::test]
async fn users_are_found_by_the_start_of_their_id_or_label() {
    let world = World::new().await;
    for (id, label) in
        [("kim1", "Kim A"), ("7", "KIM B"), ("8", "Kim B"), ("9", "김철수"), ("kin", "100%")]
    {
        world.user(id, json!({ "label": label })).await;
    }
    for (query, ids) in [("kim", "kim1 7 8"), ("%EA%B9%80", "9"), ("%25", "")] {
        let found = world.all(&format!("/v1/admin/users?q={query}"), 1).await;
        assert_eq!(
            found.iter().map(|user| text(&user["user_id"])).collect::<Vec<_>>().join(" "),
            ids
        );
    }
}
