//! The real workers and real PostgreSQL, with everything going wrong that can, against the model.
//!
//! A round is a day. Callers and an operator work while messages are lost, repeated, reordered and
//! delayed, workers are killed, connections are cut around COMMIT, and the database crashes. The
//! seed fixes what is asked for; how the faults interleave with it differs from run to run.

mod chaos;
mod desk;
mod marketer;
mod mirror;
mod operator;
mod subscribers;

use std::cell::Cell;
use std::time::Duration;

use chrono::TimeDelta;
use futures_util::future::{join_all, join3};
use perks_core::job::Hint;
use perks_tests::old_ledger::{MIGRATION, row};
use perks_tests::player::{Player, step};
use perks_tests::world::seoul;
use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::json;

use self::chaos::Chaos;
use self::desk::SupportDesk;
use self::marketer::Marketer;
use self::mirror::Mirror;
use self::operator::{BYSTANDERS, Operator};
use self::subscribers::Subscribers;

const CALLERS: usize = 4;
const FIRST_DAY: &str = "2027-01-01";
/// Expiry is off until the ledger migration is activated, at the start of this round.
const ACTIVATION_ROUND: usize = 2;
const CRASH_EVERY: usize = 5;

/// Everyone is in an organization, so that free time only adds up. Each player has an old ledger.
async fn populate(chaos: &Chaos, count: usize) -> Vec<Player> {
    chaos.world.payers(count + BYSTANDERS).await;
    chaos.world.execute("UPDATE perks.users SET organization = true").await;
    let (mut players, mut rows) = (Vec::new(), Vec::new());
    for number in 1..=count {
        let mut player = Player::new(format!("u{number}"), seoul(FIRST_DAY));
        rows.extend([30, -10].map(|amount| row(&player.user, 0, amount)));
        player.model.earn(20, None);
        players.push(player);
    }
    chaos.post(&format!("{MIGRATION}/begin"), json!({})).await.ok();
    chaos.post("/v1/admin/imports/ledger", json!({ "rows": rows })).await.ok();
    let totals = json!({ "rows": rows.len(), "sum": 20 * count });
    chaos.post(&format!("{MIGRATION}/convert"), totals).await.ok();
    players
}

async fn call(chaos: &Chaos, players: &mut [Player], steps: usize, seed: u64, round: usize) {
    let mut random =
        TestRunner::new(Config { rng_seed: RngSeed::Fixed(seed), ..Config::default() });
    let moves = (0..players.len(), step());
    for _ in 0..steps {
        let (player, step) = moves.new_tree(&mut random).unwrap().current();
        let step = if round < ACTIVATION_ROUND { step.without_expiry() } else { step };
        players[player]
            .play(step, &async |path, key, body| chaos.post_once(&path, &key, body).await)
            .await;
    }
}

async fn begin_day(chaos: &Chaos, round: usize) {
    chaos.set_clock(seoul(FIRST_DAY) + TimeDelta::days(round as i64)).await;
    if round == ACTIVATION_ROUND - 1 {
        chaos.post(&format!("{MIGRATION}/reconcile"), json!({})).await.ok();
    } else if round == ACTIVATION_ROUND {
        chaos.post(&format!("{MIGRATION}/activate"), json!({})).await.ok();
    }
    chaos.invoke(Hint::Daily).await;
}

async fn with_workers(chaos: &Chaos, mirror: &mut Mirror, work: impl Future) {
    let busy = Cell::new(true);
    let working = async {
        while busy.get() {
            chaos.deliver().await;
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
    };
    let receiving = async {
        while busy.get() {
            mirror.receive(chaos).await;
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    };
    let asking = async {
        work.await;
        busy.set(false);
    };
    join3(working, receiving, asking).await;
}

/// `PERKS_FAULT_OPERATIONS` and `PERKS_FAULT_SEED` make it a long run, or another one.
#[tokio::test(flavor = "multi_thread")]
async fn every_acknowledged_write_is_there_once_and_every_job_ends_by_itself() {
    let setting = |name, usual| std::env::var(name).map_or(usual, |text| text.parse().unwrap());
    let operations: usize = setting("PERKS_FAULT_OPERATIONS", 7_200);
    let seed = setting("PERKS_FAULT_SEED", 1) as u64;
    // A longer run has more days, longer days and more users.
    let (rounds, users_each) =
        ((operations / 4_000).max(12), (operations / 2_000).clamp(25, 1_000));
    let steps = operations.div_ceil(rounds * CALLERS);

    let chaos = Chaos::start(seed).await;
    let mut desk = SupportDesk::new(&chaos).await;
    let mut mirror = Mirror::new(&chaos).await;
    let mut players = populate(&chaos, users_each * CALLERS).await;
    let mut operator = Operator::new(&chaos, players.len()).await;
    let mut subscribers = Subscribers::new(&chaos).await;
    let mut marketer = Marketer::new(&chaos, rounds).await;
    for round in 0..rounds {
        begin_day(&chaos, round).await;
        let calling = (0..).zip(players.chunks_mut(users_each)).map(|(caller, players)| {
            call(&chaos, players, steps, seed << 32 | (round as u64) << 8 | caller, round)
        });
        let operating = async {
            operator.work_a_day().await;
            marketer.work_a_day(round).await;
            desk.work_a_day().await;
            if round % CRASH_EVERY == 0 {
                chaos.crash().await;
            }
        };
        with_workers(
            &chaos,
            &mut mirror,
            join3(join_all(calling), operating, subscribers.live_a_day(&chaos)),
        )
        .await;

        // Only the next day's sweep can make up for a lost schedule. Anything else must end today.
        let is_last = round == rounds - 1;
        let midnight = seoul(FIRST_DAY) + TimeDelta::days(round as i64 + 1);
        if !chaos.settle(midnight, round > ACTIVATION_ROUND && round % 2 == 1 && !is_last).await {
            let open = chaos.sql("SELECT FROM perks.jobs WHERE ended_at IS NULL AND kind <> 'repeat' AND pause_cause ->> 'key' IS DISTINCT FROM 'over_budget'").await;
            assert!(open.is_empty(), "a job has not ended");
        }
        mirror.catch_up(&chaos).await;
        players.iter_mut().filter(|_| !is_last).for_each(Player::begin_next_day);
    }

    for player in &players {
        chaos.world.assert_agrees_with(player).await;
        for Player { user, model, .. } in player.with_guest() {
            let held = &mirror.users[user];
            assert_eq!(
                [held.points, held.on_hold, held.pending],
                [model.net(), model.on_hold(), model.pending()],
                "{user}"
            );
        }
    }
    let statement = chaos.world.statement(FIRST_DAY, "2999-01-01").await;
    assert_eq!(statement["closing"], mirror.users.values().map(|held| held.points).sum::<i64>());
    operator.assert_all_is_as_acknowledged(&mirror).await;
    marketer.assert_all_is_as_acknowledged(&mirror).await;
    desk.assert_all_is_as_acknowledged(&mirror);
    subscribers.assert_all_is_as_acknowledged(&chaos, &mirror).await;
    let world = chaos.world.through(&chaos.world.url, 1);
    world.audit().await;
    let faults = chaos.faults.borrow();
    let total: u32 = faults.values().sum();
    println!("{} operations, {rounds} rounds, {total} faults: {faults:?}", chaos.operations.get());
    assert!(total as usize > 10 * rounds);
}
