//! Repeating campaigns, their runs and their budgets.

use perks_core::job::Hint;
use perks_tests::world::{World, at, field, merged, plan, race, text};
use serde_json::{Value, json};

/// Ten points for everyone, every day from now, with any `changes`.
async fn daily(world: &World, changes: Value) -> String {
    let plan = json!({ "audience": { "everyone": true }, "reward": { "points": 10 }, "repeat": { "every": "day" } });
    world.campaign(merged(plan, changes)).await
}

async fn birthdays(world: &World, start: &str) -> String {
    let repeat = json!({ "every": "day", "once_per_user_days": 300 });
    daily(world, json!({ "audience": { "everyone": true, "birthday": "today" }, "scheduled_at": start, "repeat": repeat })).await
}

async fn run_times(world: &World, campaign: &str) -> Value {
    let mut runs = world.all(&format!("{campaign}/runs"), 2).await;
    runs.reverse();
    field(&runs, "scheduled_at")
}

#[tokio::test]
async fn a_birthday_on_29_february_is_granted_once_on_the_28th() {
    let world = World::new().await;
    world.user("ann", json!({ "birthday": "02-29" })).await;
    let audience = json!({ "everyone": true, "birthday": "today" });
    let repeat = json!({ "every": "day", "until": "2027-03-02" });
    let campaign = daily(
        &world,
        json!({ "audience": audience, "scheduled_at": "2027-02-27 09:00", "repeat": repeat }),
    )
    .await;
    world.settle().await;

    let mut granted = Vec::new();
    for run in world.runs(&campaign).await {
        granted.push(world.progress(&run).await.1[1]);
    }
    assert_eq!((granted, world.wallet("ann").await), (vec![0, 1, 0, 0], (10, 0)));
    assert_eq!(world.progress(&campaign).await, ("COMPLETED".into(), [0, 1, 0, 0, 0]));
    let why = world.get(&format!("{campaign}/users/ann")).await.ok();
    assert_eq!([&why["status"], &why["run_id"]], ["COMPLETED", "3"]);
    assert_eq!(field(&world.all("/v1/admin/campaigns", 10).await, "id"), json!(["1"]));
    assert_eq!(world.events("gift.given").await[0]["data"]["series_id"], "1");
    assert_eq!(
        world.statement("2027-01-01", "2027-12-31").await["by_source"][0]["source"],
        "campaign:1"
    );
    world.audit().await;
}

#[tokio::test]
async fn monthly_from_31_january_is_28_february_and_then_31_march_even_after_an_edit() {
    let world = World::new().await;
    let repeat = json!({ "every": "month", "until": "2027-03-31" });
    let campaign =
        daily(&world, json!({ "scheduled_at": "2027-01-31 09:00", "repeat": repeat })).await;
    world.jump_to("2027-02-01").await;
    world.put(&campaign, json!({ "scheduled_at": "2027-02-28 09:00", "repeat": repeat, "reward": { "points": 20 } })).await.ok();
    world.settle().await;
    assert_eq!(
        run_times(&world, &campaign).await,
        json!(["2027-01-31 09:00", "2027-02-28 09:00", "2027-03-31 09:00"].map(at))
    );
    let first = &world.runs(&campaign).await[0];
    assert_eq!(world.get(first).await.ok()["reward"], json!({ "points": 10 }));
}

#[tokio::test]
async fn a_birthday_that_is_moved_to_tomorrow_brings_no_second_gift_not_even_through_a_merge() {
    let world = World::new().await;
    for user in ["ann", "guest"] {
        world.user(user, json!({ "birthday": "01-01" })).await;
    }
    let campaign = birthdays(&world, "now").await;
    world.drain().await;
    world.merge("guest", "member").await.ok();
    for user in ["ann", "member"] {
        world.user(user, json!({ "birthday": "01-02" })).await;
    }
    world.jump_to("2027-01-02 04:00").await;
    assert_eq!([world.wallet("ann").await, world.wallet("member").await], [(10, 0); 2]);
    assert_eq!(world.why_not(&world.runs(&campaign).await[1], "member").await, "reached_recently");
    world.audit().await;
}

#[tokio::test]
async fn missed_runs_are_each_made_up_once_for_their_own_date_however_many_workers_try() {
    let world = World::new().await;
    for (user, birthday) in [("ann", "01-02"), ("bob", "01-04"), ("cy", "01-06")] {
        world.user(user, json!({ "birthday": birthday })).await;
    }
    let campaign = birthdays(&world, "2027-01-02 09:00").await;
    world.set_time("2027-01-05 12:00").await;
    let timer = Hint::Advance { job: "1".parse().unwrap() };
    race(
        (0..6)
            .map(|_| world.through(&world.url, 2))
            .map(|world| async move { world.run(timer).await.unwrap() }),
    )
    .await;
    world.drain().await;
    assert_eq!(
        run_times(&world, &campaign).await,
        json!([2, 3, 4, 5].map(|day| at(&format!("2027-01-0{day} 09:00"))))
    );
    assert_eq!(
        [world.wallet("ann").await.0, world.wallet("bob").await.0, world.wallet("cy").await.0],
        [10, 10, 0]
    );
    assert_eq!(world.get(&campaign).await.ok()["scheduled_at"], at("2027-01-06 09:00"));
}

#[tokio::test]
async fn runs_that_were_frozen_together_still_reach_a_user_once() {
    let world = World::new().await;
    world.payers(20).await;
    let campaign =
        daily(&world, json!({ "repeat": { "every": "day", "once_per_user_days": 7 } })).await;
    world.set_time("2027-01-04").await;
    world.deliver(world.queues.take_messages()).await;
    let chunks = world.produce().await;
    assert_eq!(chunks.len(), 4);
    world.deliver(chunks).await;
    assert_eq!(world.progress(&campaign).await.1, [0, 20, 0, 60, 0]);
    world.jump_to("2027-01-07 12:00").await;
    assert_eq!(world.wallet("u1").await.0, 10);
    world.jump_to("2027-01-08").await;
    assert_eq!(world.wallet("u1").await.0, 20);
    world.audit().await;
}

#[tokio::test]
async fn runs_that_race_for_a_budget_never_exceed_it_and_those_that_do_not_fit_grant_nothing() {
    let world = World::new().await;
    world.payers(10).await;
    let campaign = daily(&world, json!({ "budget": 250 })).await;
    world.set_time("2027-01-06").await;
    world.deliver(world.queues.take_messages()).await;
    let chunks = world.produce().await.into_iter().map(|hint| (world.through(&world.url, 2), hint));
    // No run can store its reservation until all six are under way.
    let racing = race(chunks.map(|(world, hint)| async move { world.run(hint).await.unwrap() }));
    world.behind("LOCK perks.budget_reservations IN SHARE MODE", 6, racing).await;
    world.deliver(world.queues.take_delayed().into_iter().map(|(hint, _)| hint)).await;

    let whole = world.get(&campaign).await.ok();
    assert_eq!([&whole["given"], &whole["runs"], &whole["paused_runs"]], [200, 6, 4]);
    let runs = world.all(&format!("{campaign}/runs"), 10).await;
    for run in runs.iter().filter(|run| run["paused"] == true) {
        assert_eq!(run["counts"]["completed"], 0);
        assert_eq!(run["pause_reason"], "it needs 100, and only 50 of the budget is left");
    }
    // Resuming accepts a larger audience, and never a larger cost.
    world.act(&campaign, "resume").await.ok();
    world.drain().await;
    assert_eq!(world.wallet("u1").await.0, 20);
    world.put(&campaign, json!({ "budget": 199 })).await.invalid("budget");
    world.put(&campaign, json!({ "budget": 500 })).await.ok();
    world.act(&campaign, "resume").await.ok();
    world.drain().await;
    assert_eq!(world.wallet("u1").await.0, 50);
    world.audit().await;
}

#[tokio::test]
async fn a_run_keeps_its_share_of_the_budget_until_it_ends() {
    let world = World::new().await;
    world.payers(2_000).await;
    let campaign = daily(&world, json!({ "budget": 35_000 })).await;
    world.deliver(world.queues.take_messages()).await;
    let first_chunks = world.produce().await;
    world.deliver([first_chunks[0]]).await;
    world.set_time("2027-01-02").await;
    world.deliver([Hint::Advance { job: "1".parse().unwrap() }]).await;
    world.drain().await;
    let runs = world.runs(&campaign).await;
    assert_eq!(world.get(&runs[1]).await.ok()["paused"], true);

    world.act(&runs[0], "cancel").await.ok();
    world.act(&runs[1], "resume").await.ok();
    world.drain().await;
    assert_eq!(world.get(&campaign).await.ok()["given"], 32_500);
}

#[tokio::test]
async fn a_budget_counts_only_those_who_are_not_held_out() {
    let world = World::new().await;
    world.payers(200).await;
    let treated = world
        .count("SELECT count(*) FROM perks.users WHERE NOT perks.is_held_out(key, 1, 30)")
        .await;
    let campaign =
        world.campaign(json!({ "holdout_percent": 30, "budget": treated * 30 - 1 })).await;
    world.drain().await;
    assert_eq!(world.progress(&campaign).await, ("PRODUCED".into(), [200, 0, 0, 0, 0]));
    world.put(&campaign, json!({ "budget": treated * 30 })).await.ok();
    world.act(&campaign, "resume").await.ok();
    world.drain().await;
    assert_eq!(
        world.progress(&campaign).await,
        ("COMPLETED".into(), [0, treated, 0, 200 - treated, 0])
    );
}

#[tokio::test]
async fn a_pause_holds_the_run_in_hand_and_the_runs_that_fall_in_it_are_not_made_up() {
    let world = World::new().await;
    world.payers(1).await;
    let campaign = daily(&world, json!({})).await;
    world.deliver(world.queues.take_messages()).await;
    world.act(&campaign, "pause").await.ok();
    world.jump_to("2027-01-04 12:00").await;
    assert_eq!(world.wallet("u1").await.0, 0);
    assert_eq!(world.act(&campaign, "resume").await.ok()["scheduled_at"], at("2027-01-05"));
    world.jump_to("2027-01-05").await;
    assert_eq!(run_times(&world, &campaign).await, json!(["2027-01-01", "2027-01-05"].map(at)));
    assert_eq!(world.act(&campaign, "cancel").await.ok()["status"], "CANCELLED");
    world.jump_to("2027-01-09").await;
    assert_eq!(world.wallet("u1").await.0, 20);
}

#[tokio::test]
async fn lifting_a_pause_does_not_accept_a_run_that_is_over_max_targets() {
    let world = World::new().await;
    world.payers(3).await;
    let campaign = daily(&world, json!({ "max_targets": 2 })).await;
    world.drain().await;
    for (actions, points) in [(&["pause", "resume"][..], 0), (&["resume"], 10)] {
        for action in actions {
            world.act(&campaign, action).await.ok();
        }
        world.drain().await;
        assert_eq!(world.wallet("u1").await.0, points);
    }
}

#[tokio::test]
async fn one_run_can_be_revoked_and_so_can_all() {
    let world = World::new().await;
    world.payers(2).await;
    let campaign = daily(&world, json!({})).await;
    world.jump_to("2027-01-03").await;
    let runs = world.runs(&campaign).await;
    world.act(&runs[1], "revoke").await.ok();
    world.drain().await;
    assert_eq!(
        (world.wallet("u1").await.0, world.progress(&campaign).await),
        (20, ("RESERVED".into(), [0, 4, 0, 0, 2]))
    );
    world.act(&campaign, "revoke").await.ok();
    world.jump_to("2027-01-09").await;
    assert_eq!(
        (world.wallet("u1").await.0, world.progress(&campaign).await),
        (0, ("REVOKED".into(), [0, 0, 0, 0, 6]))
    );
    assert_eq!(world.progress(&runs[2]).await, ("REVOKED".into(), [0, 0, 0, 0, 2]));
    assert_eq!(world.cost(&campaign).await, json!([60, 0, 0, 60, 0]));
    world.audit().await;
}

#[tokio::test]
async fn what_would_make_runs_incomparable_cannot_be_edited() {
    let world = World::new().await;
    world.payers(1).await;
    let backwards = json!({ "scheduled_at": "2027-02-01", "repeat": { "every": "day", "until": "2027-01-31" } });
    world.post("/v1/admin/campaigns", plan(backwards)).await.invalid("repeat.until");
    let campaign = daily(&world, json!({})).await;
    world.drain().await;
    for (edit, field) in [
        (json!({ "reward": { "days": 1 } }), "reward"),
        (json!({ "holdout_percent": 5 }), "holdout_percent"),
        (json!({ "repeat": null }), "repeat"),
    ] {
        world.put(&campaign, edit).await.invalid(field);
    }
    let run = &world.runs(&campaign).await[0];
    world.put(run, json!({ "budget": 5 })).await.refused(409, "campaign_started");
    world.get(&format!("{campaign}/grants")).await.refused(409, "campaign_repeats");
    world.put(&campaign, json!({ "title": "Daily bonus" })).await.ok();
    assert_eq!(text(&world.get(run).await.ok()["title"]), "Daily bonus");
}

#[tokio::test]
async fn a_campaign_that_is_cancelled_in_its_last_run_is_cancelled() {
    let world = World::new().await;
    world.payers(1).await;
    let campaign =
        daily(&world, json!({ "repeat": { "every": "day", "until": "2027-01-01" } })).await;
    world.deliver(world.queues.take_messages()).await;
    assert_eq!(world.progress(&campaign).await.0, "PRODUCED");
    for _ in 0..2 {
        assert_eq!(world.act(&campaign, "cancel").await.ok()["status"], "CANCELLED");
    }
}

#[tokio::test]
async fn the_results_of_many_runs_add_up_across_the_ranges_that_they_are_counted_in() {
    let world = World::new().await;
    world.payers(300).await;
    let campaign = daily(&world, json!({ "reward": { "days": 1 }, "holdout_percent": 10 })).await;
    world.jump_to("2027-03-21").await;
    let given = world.get(&campaign).await.ok()["given"].take();
    assert!(given.as_i64() > Some(20_000));
    assert_eq!(world.cost(&campaign).await, json!([given, 0, 0, 0, given]));
}
