//! Bases, filters, lists and views, and why a user was left out.

use perks_tests::world::{World, at, field, plan, text};
use serde_json::{Value, json};

async fn preview(world: &World, audience: &Value) -> Value {
    world
        .post(
            "/v1/admin/campaigns/preview",
            json!({ "audience": audience, "reward": { "days": 30 } }),
        )
        .await
        .ok()
}

#[tokio::test]
async fn a_win_back_reaches_exactly_the_lapsed_who_are_not_staff_and_says_what_left_the_others_out()
{
    let world = World::new().await;
    for user in ["lapsed", "paying", "renewing", "staff", "staff-as-guest", "gifted"] {
        world.pay(user, "2026-05-01", 100).await;
    }
    world.user("never", json!({})).await;
    world.user("guest", json!({})).await;
    world.merge("guest", "staff-as-guest").await.ok();
    world.user("paying", json!({ "paid_until": "2027-02-01" })).await;
    world.subscribe("renewing", "monthly", json!({ "paid_until": "2027-01-20" })).await;
    world.give("gifted", json!({ "days": 5 })).await;
    let staff = world.list(&["staff", "guest", "not-a-user"]).await;
    let audience = json!({ "paid_from": "2026-01-01", "paid_through": "2026-12-31", "paying": false, "except_list_id": staff });

    assert_eq!(preview(&world, &audience).await["targets"], 2);
    let campaign = world.campaign(json!({ "audience": audience })).await;
    world.drain().await;
    assert_eq!(world.with_status(&campaign, "COMPLETED").await, ["gifted", "lapsed"]);
    for (user, reason) in [
        ("paying", "is_paying"),
        ("renewing", "is_paying"),
        ("staff", "on_except_list"),
        ("staff-as-guest", "on_except_list"),
        ("guest", "on_except_list"),
        ("never", "no_payment_in_window"),
    ] {
        assert_eq!(world.why_not(&campaign, user).await, reason, "{user}");
    }
    world.audit().await;
}

#[tokio::test]
async fn every_base_takes_every_filter_and_the_preview_counts_whom_the_campaign_reaches() {
    let world = World::new().await;
    world.user("ann", json!({ "birthday": "01-01", "paid_until": "2027-06-01" })).await;
    world.user("bob", json!({ "birthday": "1990-01-31" })).await;
    world.user("cy", json!({})).await;
    world.user("gone", json!({ "closed": true, "birthday": "01-01" })).await;
    for (user, day) in [("ann", "2026-12-25"), ("bob", "2027-01-01"), ("cy", "2026-12-31")] {
        world.pay(user, day, 100).await;
    }
    world.execute("CREATE VIEW perks_audience.open AS SELECT user_id FROM perks.audience_users WHERE NOT closed").await;
    let (all, ann) = (world.list(&["ann", "bob", "cy"]).await, world.list(&["ann"]).await);
    for base in [
        json!({ "everyone": true }),
        json!({ "paid_within_days": 7 }),
        json!({ "list_id": all }),
        json!({ "view": "open" }),
    ] {
        for (filter, reached, reason_for_cy) in [
            (json!({}), &["ann", "bob", "cy"][..], Value::Null),
            (json!({ "paying": true }), &["ann"], json!("not_paying")),
            (json!({ "birthday": "today" }), &["ann"], json!("no_birthday")),
            (
                json!({ "birthday": "this_month", "except_list_id": ann, "paying": false }),
                &["bob"],
                json!("no_birthday"),
            ),
        ] {
            let audience = perks_tests::world::merged(base.clone(), filter);
            assert_eq!(preview(&world, &audience).await["targets"], reached.len(), "{audience}");
            let campaign = world.campaign(json!({ "audience": audience })).await;
            world.drain().await;
            assert_eq!(world.get(&campaign).await.ok()["audience"], audience);
            assert_eq!(world.with_status(&campaign, "COMPLETED").await, reached, "{audience}");
            assert_eq!(world.why_not(&campaign, "cy").await, reason_for_cy, "{audience}");
        }
    }
    assert_eq!(world.why_not("/v1/admin/campaigns/3", "bob").await, "not_their_birthday");
    assert_eq!(world.why_not("/v1/admin/campaigns/1", "gone").await, "is_closed");
    assert_eq!(preview(&world, &json!({ "paid_within_days": 6 })).await["targets"], 2);
}

#[tokio::test]
async fn an_audience_that_makes_no_sense_is_refused_by_name() {
    let world = World::new().await;
    let unsealed = world.post("/v1/admin/lists", json!({ "name": "n" })).await.ok()["id"].take();
    for (audience, field) in [
        (json!({ "paying": true }), "audience"),
        (json!({ "everyone": false }), "audience"),
        (json!({ "everyone": true, "paid_within_days": 3 }), "audience"),
        (json!({ "everyone": true, "min_total": 3 }), "audience"),
        (json!({ "paid_within_days": 0 }), "audience.paid_within_days"),
        (json!({ "everyone": true, "birthday": "tomorrow" }), "audience.birthday"),
        (json!({ "everyone": true, "except_list_id": "99" }), "audience.except_list_id"),
        (json!({ "everyone": true, "except_list_id": unsealed }), "audience.except_list_id"),
    ] {
        world
            .post("/v1/admin/campaigns", plan(json!({ "audience": audience })))
            .await
            .invalid(field);
    }
}

#[tokio::test]
async fn a_birthday_is_kept_without_its_year_moves_in_a_merge_and_goes_with_an_erasure() {
    let world = World::new().await;
    let birthday = async |user| world.profile(user).await["birthday"].take();
    world.put("/v1/users/guest", json!({ "birthday": "02-30" })).await.invalid("birthday");
    world.user("guest", json!({ "birthday": "1992-02-29" })).await;
    let rows = json!([{ "user_id": "guest", "birthday": "05-05" }, { "user_id": "new", "birthday": "12-25" }]);
    world.post("/v1/admin/imports/users", json!({ "rows": rows })).await.ok();
    assert_eq!([birthday("guest").await, birthday("new").await], ["02-29", "12-25"]);
    world.user("new", json!({ "birthday": null })).await;
    world.merge("guest", "new").await.ok();
    assert_eq!(birthday("new").await, "02-29");
    world.erase("new").await.ok();
    assert_eq!(world.count("SELECT count(birthday) FROM perks.users").await, 0);
}

#[tokio::test]
async fn a_list_can_be_read_back_and_says_whom_perks_knows() {
    let world = World::new().await;
    world.user("bob", json!({ "label": "Bob" })).await;
    let members = world
        .all(
            &format!("/v1/admin/lists/{}/members", text(&world.list(&["cy", "bob", "ann"]).await)),
            2,
        )
        .await;
    assert_eq!(field(&members, "user_id"), json!(["ann", "bob", "cy"]));
    assert_eq!(members[1], json!({ "user_id": "bob", "known": true, "label": "Bob" }));
    assert_eq!(members[0]["known"], false);
    world.get("/v1/admin/lists/9/members").await.refused(404, "not_found");
}

#[tokio::test]
async fn the_view_in_the_manual_works() {
    let world = World::new().await;
    let manual =
        std::fs::read_to_string(format!("{}/docs/audiences.md", perks_tests::process::ROOT))
            .unwrap();
    world.execute(manual.split("```sql\n").nth(1).unwrap().split("```").next().unwrap()).await;
    for (user, payments, points) in [("loyal", 3, 1_000), ("poor", 3, 999), ("casual", 2, 1_000)] {
        for month in 1..=payments {
            world.pay(user, &format!("2026-0{month}-01"), 100).await;
        }
        world.give(user, json!({ "points": points })).await;
    }
    let campaign = world.campaign(json!({ "audience": { "view": "loyal_savers" } })).await;
    world.drain().await;
    assert_eq!(world.with_status(&campaign, "COMPLETED").await, ["loyal"]);
}

#[tokio::test]
async fn the_preview_warns_of_a_recent_campaign_with_the_same_audience_and_reward() {
    let world = World::new().await;
    world.payers(3).await;
    let [first, again, other] = [
        world.list(&["u1", "u2"]).await,
        world.list(&["u2", "u1"]).await,
        world.list(&["u1", "u3"]).await,
    ];
    let similar = async |list: &Value| {
        field(
            preview(&world, &json!({ "list_id": list })).await["similar_campaigns"]
                .as_array()
                .unwrap_or(&Vec::new()),
            "id",
        )
    };
    world.campaign(json!({ "audience": { "list_id": first } })).await;
    world.campaign(json!({ "audience": { "list_id": first }, "reward": { "days": 1 } })).await;
    let revoked = world.campaign(json!({ "audience": { "list_id": first } })).await;
    world.act(&revoked, "revoke").await.ok();
    world.drain().await;
    assert_eq!(
        [similar(&first).await, similar(&again).await, similar(&other).await],
        [json!(["1"]), json!(["1"]), json!([])]
    );
    world.set_time("2027-02-01").await;
    assert_eq!(similar(&first).await, json!([]));
}

#[tokio::test]
async fn a_copy_differs_only_by_what_is_given() {
    let world = World::new().await;
    let original = world
        .campaign(
            json!({ "title": "Hello", "budget": 900, "holdout_percent": 10, "max_targets": 5 }),
        )
        .await;
    world.drain().await;
    world.post(&format!("{original}/copy"), json!({})).await.invalid("scheduled_at");
    let changes = json!({ "scheduled_at": "2027-03-01", "name": "Again", "budget": null });
    let (copy, original) = (
        world.post(&format!("{original}/copy"), changes).await.ok(),
        world.get(&original).await.ok(),
    );
    for same in ["title", "audience", "reward", "holdout_percent", "max_targets"] {
        assert_eq!(copy[same], original[same]);
    }
    assert_eq!(
        [&copy["name"], &copy["budget"], &copy["scheduled_at"]],
        [&json!("Again"), &Value::Null, &at("2027-03-01")]
    );
}
