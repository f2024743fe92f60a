//! Exactly once, whatever happens to workers and messages.

use std::sync::Arc;
use std::time::Duration;

use chrono::TimeDelta;
use perks_core::Jobs;
use perks_core::ids::JobId;
use perks_core::job::{Dispatch, Hint, Worker};
use perks_core::time::Time;
use perks_tests::world::{World, eventually, plan, race};
use rand::SeedableRng;
use rand::seq::SliceRandom;
use serde_json::json;

const USERS: i64 = 6_000;
/// Keeps a worker from finishing its chunk, after it has locked and updated its users.
const STALL: &str = "LOCK perks.gifts IN SHARE MODE";

async fn started() -> (World, String) {
    let world = World::new().await;
    world.payers(USERS as usize).await;
    let campaign = world.campaign(json!({})).await;
    (world, campaign)
}

fn in_background(world: &World, hint: Hint) -> tokio::task::JoinHandle<perks_core::Result<()>> {
    let world = world.clone();
    tokio::spawn(async move { world.run(hint).await })
}

async fn assert_one_grant_each(world: &World, campaign: &str, users: i64) {
    assert_eq!(world.progress(campaign).await, ("COMPLETED".into(), [0, users, 0, 0, 0]));
    let once =
        "SELECT count(*) FROM perks.users WHERE gift_count = 1 AND free_micros = 30 * 86400e6";
    assert_eq!(world.count(once).await, users);
    world.audit().await;
}

#[tokio::test]
async fn consumers_that_finish_before_the_producer_does_still_complete_the_campaign() {
    struct Instantly(World);

    #[async_trait::async_trait]
    impl Dispatch for Instantly {
        async fn send(&self, _: Worker, hints: &[Hint], _: Duration) -> perks_core::Result<()> {
            self.0.deliver(hints.to_vec()).await;
            Ok(())
        }

        async fn send_to_courier(&self, _: &str, _: String) -> perks_core::Result<()> {
            unreachable!("no charge is near")
        }

        async fn schedule(&self, _: Worker, _: Hint, _: Time) -> perks_core::Result<()> {
            Ok(())
        }
    }

    let (world, campaign) = started().await;
    let jobs = Jobs::new(world.jobs.db.clone(), Arc::new(Instantly(world.clone())));
    World { jobs, ..world.clone() }.produce().await;
    assert_one_grant_each(&world, &campaign, USERS).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn two_producers_and_every_message_three_times_out_of_order_give_one_grant_each() {
    let (world, campaign) = started().await;
    let start = world.queues.take_messages()[0];
    for outcome in race([in_background(&world, start), in_background(&world, start)]).await {
        outcome.unwrap().unwrap();
    }
    let mut messages = world.queues.take_messages().repeat(3);
    assert_eq!(messages.len(), 9);
    messages.shuffle(&mut rand::rngs::StdRng::seed_from_u64(1));
    for outcome in race(messages.into_iter().map(|hint| in_background(&world, hint))).await {
        outcome.unwrap().unwrap();
    }
    assert_one_grant_each(&world, &campaign, USERS).await;
}

#[tokio::test]
async fn a_worker_that_stalls_while_its_chunk_is_finished_by_another_adds_nothing() {
    let (world, campaign) = started().await;
    let chunks = world.produce().await;
    let stall = world.holding(STALL).await;
    let stalled = in_background(&world, chunks[0]);
    world.until_blocked(1).await;
    world.deliver([chunks[0]]).await;

    // As the server does to a transaction that has gone quiet.
    world.execute("SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'").await;
    drop(stall);
    world.deliver(chunks.clone()).await;
    assert!(stalled.await.unwrap().unwrap_err().is_transient());
    world.deliver([chunks[0]]).await;
    assert_one_grant_each(&world, &campaign, USERS).await;
}

#[tokio::test]
async fn a_worker_killed_mid_chunk_with_its_message_lost_is_made_good_within_ten_minutes() {
    let (world, campaign) = started().await;
    let chunks = world.produce().await;
    world.deliver(chunks[1..].to_vec()).await;
    let stall = world.holding(STALL).await;
    let doomed = in_background(&world, chunks[0]);
    world.until_blocked(1).await;
    doomed.abort();
    drop(stall);
    let busy = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND backend_xid IS NOT NULL";
    eventually("the killed worker has rolled back", async || world.count(busy).await == 0).await;

    let killed_at = world.now().await;
    while world.progress(&campaign).await.0 != "COMPLETED" {
        assert!(world.fire_next_schedule().await);
    }
    assert!(world.now().await - killed_at < TimeDelta::minutes(10));
    assert_one_grant_each(&world, &campaign, USERS).await;
    world.settle().await;
}

#[tokio::test]
async fn dead_letters_are_not_needed_and_their_redrive_adds_nothing() {
    let world = World::new().await;
    world.payers(500).await;
    let campaign = world.campaign(json!({})).await;
    let Hint::Chunk { job, .. } = world.produce().await[0] else { panic!("expected a chunk") };
    // A chunk for each user, as 500 chunks of full size would be a benchmark.
    world
        .execute(
            "WITH whole AS (DELETE FROM perks.chunks RETURNING *)
             INSERT INTO perks.chunks (job_id, number, first_key, last_key, todo)
             SELECT job_id, key, key, key, ARRAY[key] FROM whole, unnest(todo) AS key",
        )
        .await;
    let chunk = |number| Hint::Chunk { job, number, round: 0 };
    world.deliver((1..=500).filter(|number| number % 10 != 0).map(chunk)).await;
    assert_eq!(world.progress(&campaign).await.1[0], 50);
    world.settle().await;
    assert_one_grant_each(&world, &campaign, 500).await;
    world.deliver((10..=500).step_by(10).map(chunk)).await;
    assert_one_grant_each(&world, &campaign, 500).await;
}

#[tokio::test]
async fn a_locked_user_holds_up_nobody_else() {
    let (world, campaign) = started().await;
    let checkout = world.holding("SELECT FROM perks.users WHERE id = 'u7' FOR UPDATE").await;
    world.drain().await;
    assert_eq!(world.progress(&campaign).await, ("PRODUCED".into(), [1, USERS - 1, 0, 0, 0]));
    checkout.batch_execute("COMMIT").await.unwrap();
    world.deliver(world.queues.take_delayed().into_iter().map(|(hint, _)| hint)).await;
    assert_one_grant_each(&world, &campaign, USERS).await;
}

#[tokio::test]
async fn coming_back_for_a_locked_user_stops_short_of_lambdas_loop_detection() {
    let world = World::new().await;
    world.payers(1).await;
    let campaign = world.campaign(json!({})).await;
    let checkout = world.holding("SELECT FROM perks.users FOR UPDATE").await;
    world.drain().await;
    let mut invocations = 3;
    while let Some((hint, _)) = world.queues.take_delayed().pop() {
        world.deliver([hint]).await;
        invocations += 1;
        assert!(invocations < 16);
    }
    checkout.batch_execute("COMMIT").await.unwrap();
    world.settle().await;
    assert_one_grant_each(&world, &campaign, 1).await;
}

#[tokio::test]
async fn a_user_whose_rows_are_refused_fails_alone() {
    let (world, campaign) = started().await;
    world
        .execute("ALTER TABLE perks.gifts ADD CONSTRAINT cursed CHECK (user_key NOT IN (77, 2400))")
        .await;
    world.drain().await;
    assert_eq!(world.progress(&campaign).await, ("PRODUCED".into(), [0, USERS - 2, 2, 0, 0]));
    world.execute("ALTER TABLE perks.gifts DROP CONSTRAINT cursed").await;
    world.settle().await;
    assert_one_grant_each(&world, &campaign, USERS).await;
}

#[tokio::test]
async fn a_pause_waits_for_the_chunk_in_hand_and_lets_no_other_through() {
    let (world, campaign) = started().await;
    let chunks = world.produce().await;
    let stall = world.holding(STALL).await;
    let in_hand = in_background(&world, chunks[0]);
    world.until_blocked(1).await;
    let (operator, path) = (world.clone(), campaign.clone());
    let pause = tokio::spawn(async move { operator.act(&path, "pause").await.ok() });
    world.until_blocked(2).await;
    let behind_the_pause = in_background(&world, chunks[1]);
    world.until_blocked(3).await;
    drop(stall);

    assert_eq!(pause.await.unwrap()["counts"]["completed"], 2_500);
    in_hand.await.unwrap().unwrap();
    behind_the_pause.await.unwrap().unwrap();
    world.settle().await;
    assert_eq!(world.progress(&campaign).await.1[1], 2_500);
    world.act(&campaign, "resume").await.ok();
    world.drain().await;
    assert_one_grant_each(&world, &campaign, USERS).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn revoking_while_granting_leaves_nobody_with_unused_time() {
    let (world, campaign) = started().await;
    let chunks = world.produce().await;
    world.deliver([chunks[0]]).await;
    let (granted, revoked) =
        world.in_order(STALL, world.run(chunks[1]), world.act(&campaign, "revoke")).await;
    granted.unwrap();
    revoked.ok();
    world.deliver(chunks).await;
    world.drain().await;
    let (status, [pending, completed, _, _, revoked]) = world.progress(&campaign).await;
    assert_eq!((status.as_str(), pending, completed), ("REVOKED", 0, 0));
    assert_eq!(revoked, 5_000);
    assert_eq!(world.count("SELECT count(access_until) FROM perks.access").await, 0);
    world.audit().await;
}

#[tokio::test]
async fn a_campaign_is_stored_only_with_its_schedule_and_needs_nothing_else() {
    let world = World::new().await;
    world.payers(3).await;
    world.queues.held().refuse_schedules = true;
    let refused = world.post("/v1/admin/campaigns", plan(json!({}))).await;
    refused.refused(503, "unavailable");
    assert!(refused.headers.contains_key("retry-after"));
    assert_eq!(world.count("SELECT count(*) FROM perks.campaigns").await, 0);

    world.queues.held().refuse_schedules = false;
    world.queues.held().refuse_messages = true;
    let campaign = world.campaign(json!({})).await;
    world.queues.held().refuse_messages = false;
    world.settle().await;
    assert_one_grant_each(&world, &campaign, 3).await;
}

#[tokio::test]
async fn the_daily_look_catches_a_job_whose_schedule_was_lost() {
    let world = World::new().await;
    world.payers(3).await;
    let campaign = world.campaign(json!({ "scheduled_at": "2027-01-01 02:00" })).await;
    world.queues.take_next_schedule();
    world.set_time("2027-01-01 04:00").await;
    world.deliver([Hint::Daily]).await;
    world.drain().await;
    assert_one_grant_each(&world, &campaign, 3).await;
}

#[tokio::test]
async fn a_fault_that_will_not_pass_pauses_the_job_and_failures_alone_schedule_nothing() {
    let world = World::new().await;
    world.redeem("ann", &world.codes(json!({})).await[0]).await.ok();
    world
        .post("/v1/admin/coupon-batches/1/revoke", json!({ "scope": "all", "reason": "leaked" }))
        .await
        .ok();
    let after = async |mend: &str| {
        world.execute(mend).await;
        world.post("/v1/admin/jobs/1/resume", json!({})).await.ok();
        world.settle().await;
        let job = world.get("/v1/admin/jobs/1").await.ok();
        json!([job["state"], job["paused"], job["failed"]])
    };
    assert_eq!(
        after("ALTER TABLE perks.revocations RENAME actor TO renamed").await,
        json!(["running", true, 0])
    );
    let cursed = "ALTER TABLE perks.revocations RENAME renamed TO actor; ALTER TABLE perks.revocations ADD CONSTRAINT cursed CHECK (false)";
    assert_eq!(after(cursed).await, json!(["running", false, 1]));
    world.deliver([Hint::Daily]).await;
    assert!(world.queues.held().schedules.iter().all(|(job, _)| *job != JobId(1)));
    assert_eq!(
        after("ALTER TABLE perks.revocations DROP CONSTRAINT cursed").await,
        json!(["done", false, 0])
    );
}

#[tokio::test]
async fn a_small_campaign_does_not_wait_for_its_turn_behind_a_large_one() {
    let world = World::new().await;
    world.payers(12_000).await;
    let large = world.campaign(json!({})).await;
    let ahead_in_the_queue = world.produce().await;
    let list =
        world.post("/v1/admin/lists", json!({ "name": "n", "user_ids": ["u1", "u2"] })).await.ok();
    let small = world.campaign(json!({ "audience": { "list_id": list["id"] } })).await;
    let behind = world.produce().await;

    world.run(ahead_in_the_queue[0]).await.unwrap();
    assert_eq!(world.progress(&small).await, ("COMPLETED".into(), [0, 2, 0, 0, 0]));
    assert_eq!(world.progress(&large).await.0, "PRODUCED");
    world.deliver(ahead_in_the_queue.into_iter().chain(behind)).await;
    world.audit().await;
}
