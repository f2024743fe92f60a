//! What a campaign cost, and what it changed.

use perks_tests::world::{World, text};
use serde_json::{Value, json};

#[tokio::test]
async fn a_revoked_campaign_shows_what_was_given_used_and_taken_back() {
    let world = World::new().await;
    world.payers(100).await;
    let campaign = world.campaign(json!({ "reward": { "points": 30_000 } })).await;
    world.drain().await;
    for user in 1..=10 {
        world
            .points_for(&format!("u{user}"), "spend", json!({ "amount": 21_000, "order_id": "o" }))
            .await
            .ok();
    }
    world.act(&campaign, "revoke").await.ok();
    world.drain().await;
    assert_eq!(world.cost(&campaign).await, json!([3_000_000, 210_000, 0, 2_790_000, 0]));
    assert_eq!(world.get(&format!("{campaign}/results")).await.ok()["lift"], Value::Null);

    world.points_for("u1", "refund", json!({ "amount": 1_000, "order_id": "o" })).await.ok();
    assert_eq!(world.cost(&campaign).await, json!([3_000_000, 209_000, 0, 2_791_000, 0]));
}

#[tokio::test]
async fn points_are_followed_through_merges_erasures_and_expiry_as_the_statement_follows_them() {
    let world = World::new().await;
    world.payers(4).await;
    world.user("member", json!({})).await;
    world.give("member", json!({ "points": 7 })).await;
    let campaign =
        world.campaign(json!({ "reward": { "points": 100, "expires_in_days": 10 } })).await;
    world.drain().await;
    world.merge("u1", "u2").await.ok();
    world.merge("u2", "member").await.ok();
    world.points_for("member", "spend", json!({ "amount": 130, "order_id": "o" })).await.ok();
    world.points_for("u3", "spend", json!({ "amount": 40, "order_id": "o" })).await.ok();
    world.erase("u3").await.ok();
    assert_eq!(world.cost(&campaign).await, json!([400, 170, 0, 60, 170]));
    world.set_time("2027-01-20").await;
    assert_eq!(world.cost(&campaign).await, json!([400, 170, 170, 60, 0]));
    world.sweep().await;
    assert_eq!(world.cost(&campaign).await, json!([400, 170, 170, 60, 0]));
    let statement = world.statement("2027-01-01", "2027-01-31").await;
    let own = statement["by_source"]
        .as_array()
        .unwrap()
        .iter()
        .find(|line| line["source"] == "campaign:1")
        .unwrap();
    assert_eq!([&own["earned"], &own["spent"], &own["expired"]], [400, 170, 170]);
}

#[tokio::test]
async fn time_is_used_as_it_runs_and_what_is_outstanding_is_what_a_revocation_takes() {
    let world = World::new().await;
    world.payers(4).await;
    world.user("u2", json!({ "paid_until": "2027-06-01" })).await;
    world.give("u3", json!({ "days": 4 })).await;
    let campaign = world.campaign(json!({})).await;
    world.drain().await;
    world.give("u1", json!({ "days": 50 })).await;
    world.set_time("2027-01-06").await;
    world.merge("u4", "u2").await.ok();
    world.set_time("2027-01-11 12:00").await;
    // u1 has used 10.5 days, u2 none, u3 6.5, and u4 used 5 before their time joined the queue of u2.
    assert_eq!(world.cost(&campaign).await, json!([120, 22, 0, 0, 98]));
    world.act(&campaign, "revoke").await.ok();
    world.drain().await;
    assert_eq!(world.cost(&campaign).await, json!([120, 22, 0, 98, 0]));
}

/// One in `every` of the users who meet the condition pays this much, `days` from the start of 2027.
async fn plant(world: &World, who: &str, every: i64, days: i64, (amount, currency): (i64, &str)) {
    world
        .execute(&format!(
            "INSERT INTO perks.payments (id, user_key, paid_at, amount, currency, status)
            SELECT gen_random_uuid(), key, timestamptz '2027-01-01 00:00+09' + interval '{days} days', {amount}, '{currency}', 'PAID'
            FROM perks.users WHERE key % {every} = 0 AND {who}"
        ))
        .await;
}

#[tokio::test]
async fn a_holdout_gets_nothing_and_shows_a_planted_effect_and_no_other() {
    let world = World::new().await;
    world.payers(3_000).await;
    let plan = json!({ "audience": { "everyone": true }, "reward": { "days": 30 }, "holdout_percent": 20 });
    let preview = world.post("/v1/admin/campaigns/preview", plan.clone()).await.ok();
    assert_eq!([&preview["held_out"], &preview["total"]], [600, 72_000]);
    assert_eq!(format!("{:.3}", preview["detectable_effect"].as_f64().unwrap()), "0.064");
    let campaign = world.campaign(plan).await;
    world.drain().await;
    let held_out = world.with_status(&campaign, "SKIPPED").await;
    assert!((540..660).contains(&held_out.len()));
    assert_eq!(
        world.get(&format!("{campaign}/users/{}", held_out[0])).await.ok()["last_failed_message"],
        "holdout"
    );
    assert_eq!(world.tier(&held_out[0]).await["tier"], "free");

    let lift = async |days| {
        world.get(&format!("{campaign}/results?days={days}")).await.ok()["lift"].take()
    };
    plant(&world, "true", 10, 2, (1_000, "USD")).await;
    plant(&world, "gift_count > 0", 7, 20, (1_000, "USD")).await;
    plant(&world, "true", 100, 2, (5_000, "KRW")).await;
    world.set_time("2027-01-10").await;
    assert!(text(&lift(30).await["summary"]).starts_with("It is too early to tell"));
    world.set_time("2027-02-15").await;
    assert!(text(&lift(20).await["summary"]).starts_with("The gift made no clear difference"));

    let lift = lift(30).await;
    assert!(text(&lift["summary"]).starts_with("The gift made more users pay"), "{lift}");
    assert_eq!([&lift["currency"], &lift["other_currencies"][0]["currency"]], ["USD", "KRW"]);
    assert_eq!(lift["holdout_users"], held_out.len());
    for (measure, planted) in [("paid_rate", 0.9 / 7.0), ("revenue_per_user", 1_000.0 / 7.0)] {
        let [low, high] = ["low", "high"].map(|end| lift[measure][end].as_f64().unwrap());
        assert!(0.0 < low && (low..high).contains(&planted), "{lift}");
    }
    world.audit().await;
}

#[tokio::test]
async fn every_run_holds_out_the_same_users_and_each_campaign_draws_its_own() {
    let world = World::new().await;
    world.payers(100).await;
    let repeating =
        world.campaign(json!({ "holdout_percent": 50, "repeat": { "every": "day" } })).await;
    let other = world.campaign(json!({ "holdout_percent": 50 })).await;
    world.jump_to("2027-01-02").await;
    let runs = world.runs(&repeating).await;
    let held_out = world.with_status(&runs[0], "SKIPPED").await;
    assert_eq!(held_out, world.with_status(&runs[1], "SKIPPED").await);
    assert_ne!(held_out, world.with_status(&other, "SKIPPED").await);
    let lift = world.get(&format!("{repeating}/results")).await.ok()["lift"].take();
    assert_eq!(
        [&lift["treated_users"], &lift["holdout_users"]],
        [100 - held_out.len(), held_out.len()]
    );
}

#[tokio::test]
async fn results_and_a_dry_run_come_in_pieces_and_show_no_figure_until_the_last() {
    let world = World::new().await;
    world.payers(50).await;
    world.execute("INSERT INTO perks.users (key, id, free_from) OVERRIDING SYSTEM VALUE VALUES (5000000, 'far', 'epoch')").await;
    let campaign =
        world.campaign(json!({ "audience": { "everyone": true }, "holdout_percent": 30 })).await;
    world.drain().await;
    let whole = world.get(&format!("{campaign}/results")).await.ok();
    let in_pieces = async |ask: &dyn Fn(String) -> (&'static str, String)| {
        let (mut cursor, mut pieces) = ("start".to_owned(), 0);
        loop {
            let (method, path) = ask(cursor);
            let reply = world
                .send(world.request(method, &path), json!({ "reason": "r", "dry_run": true }))
                .await
                .ok();
            let Some(next) = reply["next_cursor"].as_str() else { return (reply, pieces) };
            assert!(reply["cost"].is_null() && reply["lift"].is_null());
            (cursor, pieces) = (next.to_owned(), pieces + 1);
        }
    };
    assert_eq!(
        in_pieces(&|cursor| ("GET", format!("{campaign}/results?cursor={cursor}"))).await,
        (whole.clone(), 2)
    );
    let (dry_run, pieces) =
        in_pieces(&|cursor| ("POST", format!("{campaign}/revoke?cursor={cursor}"))).await;
    assert_eq!((&dry_run["cost"], pieces), (&whole["cost"], 2));
}

#[tokio::test]
async fn two_users_who_were_merged_count_as_one_payer() {
    let world = World::new().await;
    world.payers(40).await;
    let campaign = world.campaign(json!({ "holdout_percent": 50 })).await;
    world.drain().await;
    let treated = world.with_status(&campaign, "COMPLETED").await;
    world.merge(&treated[0], &treated[1]).await.ok();
    world.merge(&treated[2], "newcomer").await.ok();
    world.set_time("2027-01-03").await;
    world.pay(&treated[1], "2027-01-02", 10).await;
    let lift = world.get(&format!("{campaign}/results")).await.ok()["lift"].take();
    let people = treated.len() - 1;
    assert_eq!(
        [&lift["treated_users"], &lift["paid_rate"]["treated"]],
        [&json!(people), &json!(1.0 / people as f64)]
    );
}
