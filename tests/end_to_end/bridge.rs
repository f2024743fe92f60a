//! The runbook for a shared database, with the very script that ships.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};

use perks_tests::old_ledger::MIGRATION;
use perks_tests::process::connect;
use perks_tests::world::{World, eventually, race, unique};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::json;
use tokio_postgres::Client;
use tokio_postgres::error::SqlState;

const BRIDGE: &str = include_str!("../../bridge/q_money.sql");
const WALLETS: u32 = 3_000;
/// Most of the load falls on these few, so that old and new code really meet.
const BUSY_WALLETS: u32 = 6;

/// The host's own tables, with +5,000, +3,000 and −2,000 for each member.
async fn host(members: u32) -> World {
    let world = World::new().await;
    world
        .execute(&format!(
            "UPDATE public.clock SET at = NULL;
             ALTER DATABASE {} SET default_transaction_isolation = 'read committed';
             CREATE TABLE members AS SELECT generate_series(1::bigint, {members}) AS id;
             ALTER TABLE members ADD PRIMARY KEY (id);
             CREATE TYPE money_type AS ENUM ('EARN', 'USE', 'REFUND', 'EXPIRED');
             CREATE TABLE q_money (
                 id bigserial PRIMARY KEY, user_id bigint NOT NULL REFERENCES members, type money_type NOT NULL,
                 amount integer NOT NULL, order_id bigint, created_at timestamptz NOT NULL DEFAULT now()
             );
             CREATE INDEX ON q_money (user_id);
             INSERT INTO q_money (user_id, type, amount, created_at)
             SELECT id, type::money_type, amount, now() - interval '1 year' + step * interval '1 day'
             FROM (VALUES (1, 'EARN', 5000), (2, 'EARN', 3000), (3, 'USE', -2000)) AS past (step, type, amount), members",
            world.database
        ))
        .await;
    world.through(&world.url, 12)
}

/// Runbook steps 1 to 4.
async fn up_to_converting(world: &World) {
    world.step("begin", json!({})).await.ok();
    world.execute(BRIDGE).await;
    world.execute("CALL perks_bridge.load_history()").await;
    // A row with a lower id may commit just after the count, and then the count is taken again.
    eventually("the totals agree", async || {
        let totals = "SELECT count(*), sum(amount), max(id)::text FROM q_money WHERE perks_entry_id IS NULL";
        let row = world.sql.query_one(totals, &[]).await.unwrap();
        let totals = json!({ "rows": row.get::<_, i64>(0), "sum": row.get::<_, i64>(1), "through_id": row.get::<_, &str>(2) });
        world.step("convert", totals).await.status == 200
    })
    .await;
}

/// As the old code does it: locks its own user, checks the sum, and adds a row.
async fn old_write(
    sql: &Client,
    isolation: &str,
    user: u32,
    amount: i32,
) -> Result<(), tokio_postgres::Error> {
    let outcome = sql
        .batch_execute(&format!(
            "BEGIN ISOLATION LEVEL {isolation};
             SELECT FROM members WHERE id = {user} FOR UPDATE;
             INSERT INTO q_money (user_id, type, amount)
             SELECT {user}, '{}', {amount} WHERE (SELECT sum(amount) FROM q_money WHERE user_id = {user}) + {amount} >= 0;
             COMMIT",
            if amount < 0 { "USE" } else { "EARN" }
        ))
        .await;
    if outcome.is_err() {
        sql.batch_execute("ROLLBACK").await?;
    }
    outcome
}

async fn assert_all_agree(world: &World) {
    assert_eq!(world.count("SELECT count(*) FROM perks_bridge.differences").await, 0);

    assert_eq!(
        world
            .count("SELECT count(*) FROM perks.users WHERE debt > 0 OR unconverted_rows > 0")
            .await,
        0
    );
    assert_eq!(
        world.count("SELECT sum(remaining) FROM perks.lots").await,
        world.count("SELECT sum(amount) FROM q_money").await
    );
    let events = world.all("/v1/events?types=points.changed", 1_000).await;
    let announced: i64 = events.iter().flat_map(|event| event["data"]["amount"].as_i64()).sum();
    assert_eq!(announced, world.count("SELECT sum(amount) FROM q_money").await);
    world.audit().await;
}

#[tokio::test]
async fn a_spend_through_the_bridge_during_conversion_is_counted_once() {
    let world = host(1).await;
    up_to_converting(&world).await;
    let chunk = world.produce().await[0];
    let stall = world.holding("LOCK perks.lots IN SHARE MODE").await;
    let (worker, url) = (world.clone(), world.url.clone());
    let converting = tokio::spawn(async move { worker.deliver([chunk]).await });
    world.until_blocked(1).await;
    let spending = tokio::spawn(async move {
        old_write(&connect(&url).await, "READ COMMITTED", 1, -1_000).await.unwrap();
    });
    world.until_blocked(2).await;
    drop(stall);
    tokio::try_join!(converting, spending).unwrap();

    assert_eq!(world.wallet("1").await, (5_000, 0));
    let overdraft = world
        .sql
        .batch_execute("INSERT INTO q_money (user_id, type, amount) VALUES (1, 'USE', -5001)")
        .await;
    assert_eq!(overdraft.unwrap_err().code(), Some(&SqlState::CHECK_VIOLATION));
    world.step("reconcile", json!({})).await.ok();
    world.drain().await;
    assert_eq!(world.count("SELECT sum(remaining) FROM perks.lots").await, 5_000);
    assert_all_agree(&world).await;
}

#[tokio::test]
async fn going_back_leaves_the_old_ledger_whole_and_going_on_again_doubles_nothing() {
    let world = host(1).await;
    up_to_converting(&world).await;
    world.post("/v1/users/1/points/spend", json!({ "amount": 500, "order_id": "77" })).await.ok();
    world.execute("DROP SCHEMA perks_bridge CASCADE").await;
    old_write(&world.sql, "READ COMMITTED", 1, -100).await.unwrap();
    assert_eq!(world.count("SELECT sum(amount) FROM q_money").await, 5_400);

    world.execute(BRIDGE).await;
    world.execute("CALL perks_bridge.load_history()").await;
    world.drain().await;
    assert_eq!(world.wallet("1").await, (5_400, 0));
    assert_all_agree(&world).await;
}

#[tokio::test]
async fn a_member_whom_old_code_holds_keeps_nobody_else_from_a_campaign() {
    let world = host(40).await;
    up_to_converting(&world).await;
    world.drain().await;
    world.execute("CREATE VIEW perks_audience.all AS SELECT id AS user_id FROM members").await;
    let campaign =
        world.campaign(json!({ "audience": { "view": "all" }, "reward": { "points": 5 } })).await;
    let _old_code = world.holding("SELECT FROM members WHERE id = 7 FOR UPDATE").await;
    world.drain().await;
    assert_eq!(world.progress(&campaign).await.1, [1, 39, 0, 0, 0]);
}

#[tokio::test]
async fn old_code_may_spend_exactly_the_balance_though_lots_expire_before_its_rows_are_converted() {
    let (world, mut random) = (host(12).await, StdRng::seed_from_u64(1));
    up_to_converting(&world).await;
    world.activate(json!({ "legacy_expires_at": "2999-01-05" })).await.ok();
    let add = async |user, amount: i64| {
        // One credit in three is dated before activation.
        let at = if amount > 0 && amount % 3 == 0 { "'2020-01-01'" } else { "perks.now()" };
        let row = format!("{user}, 'USE', {amount}, {at}");
        world
            .sql
            .batch_execute(&format!(
                "INSERT INTO q_money (user_id, type, amount, created_at) VALUES ({row})"
            ))
            .await
    };
    for user in 1..=12 {
        world.set_time("2999-01-01").await;
        for day in 1..=5 {
            let expiry = format!("2999-01-0{}", random.random_range(1..=9));
            let earn = json!({ "amount": 1_000 * day, "expires_at": expiry });
            world.post(&format!("/v1/users/{user}/points/earn"), earn).await.ok();
        }
        for day in 1..=9 {
            world.set_time(&format!("2999-01-0{day}")).await;
            let (balance, _) = world.wallet(&user.to_string()).await;
            let refusal = add(user, -balance - 1).await.unwrap_err();
            assert_eq!(refusal.code(), Some(&SqlState::CHECK_VIOLATION));
            world.execute("BEGIN").await;
            add(user, -balance).await.unwrap();
            world.execute("ROLLBACK").await;
            add(user, random.random_range(-balance / 2..=1_000)).await.unwrap();
        }
    }
}

struct Traffic {
    stop: AtomicBool,
    writes: AtomicU32,
}

impl Traffic {
    /// The next user and amount, until told to stop. Debits outweigh credits, so wallets run dry.
    fn next(&self, random: &mut StdRng) -> Option<(u32, i32)> {
        let wallets = if random.random_bool(0.8) { BUSY_WALLETS } else { WALLETS };
        let amount = if random.random_bool(0.4) {
            random.random_range(1..2_000)
        } else {
            -random.random_range(1..3_000)
        };
        let going = self.writes.fetch_add(1, SeqCst) < 200_000 && !self.stop.load(SeqCst);
        going.then(|| (random.random_range(1..=wallets), amount))
    }

    async fn more(&self, writes: u32) {
        let target = self.writes.load(SeqCst) + writes;
        eventually("traffic has flowed", async || self.writes.load(SeqCst) >= target).await;
    }
}

async fn old_code(url: String, isolation: &str, seed: u64, traffic: Arc<Traffic>) {
    let (sql, mut random) = (connect(&url).await, StdRng::seed_from_u64(seed));
    while let Some((user, amount)) = traffic.next(&mut random) {
        if let Err(error) = old_write(&sql, isolation, user, amount).await {
            let expected = error.code() == Some(&SqlState::CHECK_VIOLATION) && amount < 0
                || error.code() == Some(&SqlState::T_R_SERIALIZATION_FAILURE)
                    && isolation == "REPEATABLE READ";
            assert!(expected, "{error:?}");
        }
    }
}

async fn new_code(world: World, seed: u64, traffic: Arc<Traffic>) {
    let mut random = StdRng::seed_from_u64(seed);
    while let Some((user, amount)) = traffic.next(&mut random) {
        let path = format!("/v1/users/{user}/points/{}", if amount < 0 { "spend" } else { "earn" });
        let answer = world
            .post(&path, json!({ "amount": amount.abs(), "order_id": unique().to_string() }))
            .await;
        assert!(answer.status == 200 || answer.body["code"] == "insufficient_points", "{answer:?}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_whole_runbook_under_load_fails_no_request_and_overdraws_nobody() {
    let world = host(WALLETS).await;
    let traffic = Arc::new(Traffic { stop: false.into(), writes: 0.into() });
    let old = |isolation, seed| {
        tokio::spawn(old_code(world.url.clone(), isolation, seed, traffic.clone()))
    };
    let mut callers = vec![old("READ COMMITTED", 1), old("READ COMMITTED", 2)];
    traffic.more(20).await;
    up_to_converting(&world).await;
    callers.push(old("REPEATABLE READ", 3));
    callers.extend([4, 5].map(|seed| tokio::spawn(new_code(world.clone(), seed, traffic.clone()))));

    // The worker dies holding its chunk, and its message dies with it.
    let chunks = world.produce().await;
    let stall = world.holding("LOCK perks.chunks IN SHARE MODE").await;
    let stalled =
        "SELECT count(*) FROM pg_locks WHERE relation = 'perks.chunks'::regclass AND NOT granted";
    tokio::select! {
        _ = world.run(chunks[0]) => panic!("it should have stalled"),
        () = eventually("the worker stalls", async || world.count(stalled).await > 0) => drop(stall),
    }
    world.deliver(chunks[1..].to_vec()).await;
    traffic.more(300).await;

    let finish = async |job: &str| {
        eventually("the job ends", async || {
            // Ages the job, since this clock is the real one, and lets the watchdog look at it.
            world.execute("UPDATE perks.jobs SET sent_at = sent_at - '1 hour'::interval; UPDATE perks.chunks SET worked_at = NULL").await;
            let report = world.get(MIGRATION).await.ok()[job].clone();
            world.deliver([perks_core::job::Hint::Advance { job: perks_tests::world::text(&report["id"]).parse().unwrap() }]).await;
            world.drain().await;
            report["state"] == "done"
        })
        .await;
    };
    finish("conversion").await;
    world.step("reconcile", json!({})).await.ok();
    finish("reconciliation").await;
    traffic.more(100).await;
    world.step("activate", json!({})).await.ok();
    traffic.more(300).await;

    traffic.stop.store(true, SeqCst);
    race(callers).await.into_iter().for_each(Result::unwrap);
    world.sweep().await;
    let lowest = "SELECT min(running) FROM (SELECT sum(amount) OVER (PARTITION BY user_key ORDER BY id) AS running, id FROM perks.ledger) AS sums
                  WHERE id > (SELECT max(id) FROM perks.ledger WHERE actor = 'history')";
    assert!(world.count(lowest).await >= 0);
    assert!(world.count("SELECT count(perks_entry_id) FROM q_money").await > 20);
    assert_all_agree(&world).await;
}

#[tokio::test]
async fn old_code_can_spend_neither_held_nor_pending_points_and_no_user_is_merged_under_it() {
    let world = host(2).await;
    up_to_converting(&world).await;
    let post = async |action: &str, body| {
        world.post(&format!("/v1/users/1/points/{action}"), body).await.ok()
    };
    post("hold", json!({ "amount": 5_000, "order_id": "7" })).await;
    post("earn", json!({ "amount": 900, "order_id": "8", "available_at": "on_confirm" })).await;
    let refused = old_write(&world.sql, "READ COMMITTED", 1, -1_001).await.unwrap_err();
    assert_eq!(refused.code(), Some(&SqlState::CHECK_VIOLATION));
    old_write(&world.sql, "READ COMMITTED", 1, -1_000).await.unwrap();
    world.merge("2", "1").await.refused(409, "bridge_is_in_use");

    world.activate(json!({})).await.ok();
    post("capture", json!({ "order_id": "7" })).await;
    assert_eq!(post("confirm", json!({ "order_id": "8" })).await["balance"], 900);
    world.erase("2").await.ok();
    assert_all_agree(&world).await;
}

#[tokio::test]
async fn old_code_can_spend_the_points_of_a_hold_that_has_run_out() {
    let world = host(1).await;
    up_to_converting(&world).await;
    world.post("/v1/users/1/points/hold", json!({ "amount": 5_000, "order_id": "7" })).await.ok();
    world.execute("UPDATE public.clock SET at = now() + interval '1 hour'").await;
    old_write(&world.sql, "READ COMMITTED", 1, -5_500).await.unwrap();
    assert_eq!(world.wallet("1").await, (500, 0));
    world.sweep().await;
    assert_all_agree(&world).await;
}

#[tokio::test]
async fn the_old_rows_of_a_merged_id_reach_the_survivor_and_an_erasure_removes_their_orders() {
    let world = host(2).await;
    world.user("2", json!({})).await;
    world.merge("2", "1").await.ok();
    up_to_converting(&world).await;
    world.execute("INSERT INTO q_money (user_id, type, amount, order_id) VALUES (2, 'USE', -7000, 424242)").await;
    assert_eq!(world.wallet("1").await, (5_000, 0));
    assert_eq!(world.count("SELECT count(*) FROM perks_bridge.differences").await, 0);

    world.erase("1").await.ok();
    assert_eq!(
        world.count("SELECT count(*) FROM perks.events WHERE items LIKE '%424242%'").await,
        0
    );
    world.execute("CALL perks_bridge.load_history()").await;
    assert_eq!(world.count("SELECT count(*) FROM perks.users WHERE NOT closed").await, 0);
}
