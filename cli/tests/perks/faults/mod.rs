//! The real workers and real PostgreSQL, with everything going wrong that can, against the model.
//!
//! A round is a day. Callers and an operator work while messages are lost, repeated, reordered and
//! delayed, workers are killed, connections are cut around COMMIT, and the database crashes. The
//! seed fixes what is asked for; how the faults interleave with it differs from run to run.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use chrono::TimeDelta;
use futures_util::future::{join, join_all};
use perks::postgres::Postgres;
use perks_core::job::Hint;
use perks_core::time::Time;
use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::{Config, RngSeed, TestRunner};
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::model::{Player, Step, step};
use crate::process::connect;
use crate::proxy::Proxy;
use crate::world::{Answer, World, plan, seoul, text, unique};

const CALLERS: usize = 4;
const STEPS_EACH: usize = 150;
/// Nobody plays these users' wallets, so a campaign of points can race with anything.
const BYSTANDERS: usize = 50;
/// Expiry is off until the ledger migration is activated, at the start of this round.
const ACTIVATION_ROUND: i64 = 2;
const CRASH_EVERY: i64 = 5;

struct Run {
    world: World,
    proxy: Proxy,
    random: RefCell<StdRng>,
    faults: RefCell<BTreeMap<&'static str, u32>>,
    operations: Cell<u64>,
    /// What was acknowledged and still stands: redemptions by batch and user, and campaigns' totals.
    redemptions: RefCell<BTreeSet<(String, String)>>,
    campaign_days: Cell<i64>,
    bystander_points: Cell<i64>,
}

impl Run {
    /// Whether this fault happens now.
    fn fault(&self, name: &'static str, chance: f64) -> bool {
        let happens = self.random.borrow_mut().random_bool(chance);
        *self.faults.borrow_mut().entry(name).or_default() += u32::from(happens);
        happens
    }

    /// As a careful client does: the same key again, until there is an answer.
    async fn post(&self, path: &str, body: Value) -> Answer {
        let link = &self.proxy.link;
        for (name, counter) in [
            ("cut before COMMIT", &link.cuts_before_commit),
            ("cut after COMMIT", &link.cuts_after_commit),
            ("idle connections cut", &link.generation),
        ] {
            counter.fetch_add(self.fault(name, 0.004).into(), SeqCst);
        }
        self.operations.set(self.operations.get() + 1);
        let key = unique().to_string();
        let call = async || {
            for _ in 0..3_000 {
                let answer = self.world.post_once(path, &key, body.clone()).await;
                if answer.status != 503 {
                    return answer;
                }
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
            panic!("{path} never came back");
        };
        if self.fault("request sent twice", 0.02) {
            let (first, second) = join(call(), call()).await;
            return if first.status == 200 { first } else { second };
        }
        call().await
    }

    /// On a connection of its own, once the database is up.
    async fn sql(&self, query: &str) -> Vec<tokio_postgres::Row> {
        crate::world::eventually("the database is up", async || {
            tokio_postgres::connect(&self.world.url, tokio_postgres::NoTls).await.is_ok()
        })
        .await;
        connect(&self.world.url).await.query(query, &[]).await.unwrap()
    }

    async fn set_clock(&self, time: Time) {
        self.sql(&format!("UPDATE public.clock SET at = greatest(at, '{time}')")).await;
    }

    /// One backend dying makes the server drop every connection and recover from its log.
    async fn crash(&self) {
        use rustix::process::{Pid, Signal, kill_process};
        let victim = connect(&self.world.url).await;
        let pid = victim.query_one("SELECT pg_backend_pid()", &[]).await.unwrap().get(0);
        kill_process(Pid::from_raw(pid).unwrap(), Signal::KILL).unwrap();
        self.fault("database crashed", 1.0);
    }

    /// Delivers what is queued, badly. A message that fails is not delivered again.
    async fn deliver(&self) -> bool {
        let mut hints = self.world.post_office.take_messages();
        let any = !hints.is_empty();
        hints.retain(|_| !self.fault("message lost", 0.1));
        hints.extend(hints.clone().into_iter().filter(|_| self.fault("message repeated", 0.2)));
        hints.shuffle(&mut *self.random.borrow_mut());
        join_all(hints.into_iter().map(async |hint| {
            if self.fault("message delayed", 0.1) {
                return self.world.post_office.held().messages.push((hint, Duration::from_secs(1)));
            }
            let life = if self.fault("worker killed", 0.15) {
                self.random.borrow_mut().random_range(1..30)
            } else {
                20_000
            };
            if let Err(error) = self
                .world
                .jobs
                .run(hint, tokio::time::Instant::now() + Duration::from_millis(life))
                .await
            {
                assert!(error.is_passing(), "{hint:?}: {error}");
            }
        }))
        .await;
        any
    }

    /// As Lambda does with a schedule's invocation, which it retries.
    async fn invoke(&self, hint: Hint) {
        crate::world::eventually("the invocation succeeds", async || {
            self.world.run(hint).await.is_ok()
        })
        .await;
    }

    /// Lets the day go by until nothing is scheduled. Returns whether a schedule was lost.
    async fn settle(&self, may_lose_schedules: bool) -> bool {
        let mut lost = false;
        for _ in 0..400 {
            while self.deliver().await {}
            let Some((job, at)) = self.world.post_office.take_next_schedule() else { return lost };
            self.set_clock(at + TimeDelta::seconds(30)).await;
            self.world
                .post_office
                .held()
                .messages
                .iter_mut()
                .for_each(|(_, delay)| *delay = Duration::ZERO);
            if may_lose_schedules && self.fault("schedule lost", 0.3) {
                lost = true;
                continue;
            }
            for _ in 0..=u8::from(self.fault("schedule repeated", 0.2)) {
                self.invoke(Hint::Advance { job }).await;
            }
        }
        panic!("a job does not end by itself");
    }

    async fn call(&self, players: &mut [Player], seed: u64, round: i64) {
        let mut steps =
            TestRunner::new(Config { rng_seed: RngSeed::Fixed(seed), ..Config::default() });
        for _ in 0..STEPS_EACH {
            let step = match step().new_tree(&mut steps).unwrap().current() {
                Step::Earn(amount, _) | Step::Gift(amount, _) if round < ACTIVATION_ROUND => {
                    Step::Earn(amount, None)
                }
                step => step,
            };
            let player = (0..players.len()).new_tree(&mut steps).unwrap().current();
            players[player].play(step, &async |path, body| self.post(&path, body).await).await;
        }
    }

    /// A campaign for everyone, one of points, a batch that a crowd redeems, and sometimes their undoing.
    async fn operate(&self, users: usize, bystanders: &Value) {
        let id = async |path: &str, body| text(&self.post(path, body).await.ok()["id"]);
        let campaign = id("/v1/admin/campaigns", plan(json!({ "reward": { "days": 1 } }))).await;
        let points = json!({ "audience": { "list_id": bystanders }, "reward": { "points": 10 } });
        let points = id("/v1/admin/campaigns", plan(points)).await;
        let code = format!("CODE{:06}", unique());
        let shared = json!({ "name": "Fair", "reward": { "days": 1 }, "code": code, "max_redemptions": 5, "allow_subscribers": true });
        let batch = id("/v1/admin/coupon-batches", shared).await;

        let crowd: Vec<_> = (0..8)
            .map(|_| format!("u{}", self.random.borrow_mut().random_range(1..=users)))
            .collect();
        join_all(crowd.into_iter().map(async |user| {
            let answer = self
                .post(&format!("/v1/users/{user}/coupons/redeem"), json!({ "code": code }))
                .await;
            assert!([200, 409, 429].contains(&answer.status), "{answer:?}");
            self.redemptions
                .borrow_mut()
                .extend((answer.status == 200).then(|| (batch.clone(), user)));
        }))
        .await;
        assert!(self.redemptions.borrow().iter().filter(|(from, _)| *from == batch).count() <= 5);
        self.post("/v1/admin/points/sweep", json!({})).await.ok();

        let undo = async |path: String, body| {
            let undone = self.random.borrow_mut().random_bool(0.4);
            undone && self.post(&path, body).await.ok().is_object()
        };
        for (id, total, size) in
            [(campaign, &self.campaign_days, 1), (points, &self.bystander_points, 10)]
        {
            if !undo(format!("/v1/admin/campaigns/{id}/revoke"), json!({ "reason": "a mistake" }))
                .await
            {
                total.set(total.get() + size);
            }
        }
        if undo(
            format!("/v1/admin/coupon-batches/{batch}/revoke"),
            json!({ "scope": "all", "reason": "leaked" }),
        )
        .await
        {
            self.redemptions.borrow_mut().retain(|(from, _)| *from != batch);
        }
    }

    /// Everyone is in an organization, so that free time only adds up. Each player has an old ledger.
    async fn populate(&self, users: usize) -> (Vec<Player>, Value) {
        self.world.payers(users + BYSTANDERS).await;
        self.world.execute("UPDATE perks.users SET organization = true").await;
        let mut players: Vec<_> =
            (1..=users).map(|user| Player::new(format!("u{user}"), seoul("2027-01-01"))).collect();
        let mut rows = Vec::new();
        for player in &mut players {
            player.model.earn(20, None);
            rows.extend([30, -10].map(|amount| json!({ "id": unique().to_string(), "user_id": player.user, "amount": amount, "created_at": "2020-01-01" })));
        }
        self.post("/v1/admin/ledger-migration/begin", json!({})).await.ok();
        self.post("/v1/admin/imports/ledger", json!({ "rows": rows })).await.ok();
        self.post(
            "/v1/admin/ledger-migration/convert",
            json!({ "rows": 2 * users, "sum": 20 * users }),
        )
        .await
        .ok();
        let bystanders: Vec<_> =
            (1..=BYSTANDERS).map(|number| format!("u{}", users + number)).collect();
        (
            players,
            self.post("/v1/admin/lists", json!({ "name": "Bystanders", "user_ids": bystanders }))
                .await
                .ok()["id"]
                .clone(),
        )
    }

    async fn assert_agrees_with(&self, players: &[Player]) {
        let world = self.world.through(&self.world.url, 1);
        for player in players {
            assert_eq!(
                world.wallet(&player.user).await,
                (player.model.balance(), player.model.debt),
                "{}",
                player.user
            );
        }
        for bystander in (1..=BYSTANDERS).map(|number| format!("u{}", players.len() + number)) {
            assert_eq!(
                world.wallet(&bystander).await,
                (self.bystander_points.get(), 0),
                "{bystander}"
            );
        }
        for row in self.sql("SELECT id, free_micros / 86400000000 FROM perks.users").await {
            let coupons = self
                .redemptions
                .borrow()
                .iter()
                .filter(|(_, user)| user == row.get::<_, &str>(0))
                .count();
            assert_eq!(
                row.get::<_, i64>(1),
                self.campaign_days.get() + coupons as i64,
                "{}",
                row.get::<_, &str>(0)
            );
        }
        world.audit().await;
    }
}

/// `PERKS_FAULT_ROUNDS` and `PERKS_FAULT_SEED` make it a long run, or another one.
#[tokio::test(flavor = "multi_thread")]
async fn every_acknowledged_write_is_there_once_and_every_job_ends_by_itself() {
    let setting =
        |name, usual| std::env::var(name).map_or(usual, |text| text.parse::<u64>().unwrap());
    let (rounds, seed) = (setting("PERKS_FAULT_ROUNDS", 12) as i64, setting("PERKS_FAULT_SEED", 1));
    let users = (rounds as usize * 4).clamp(100, 400);
    // A server of its own, since it is to be crashed.
    let postgres = Postgres::start(None, "").await.unwrap();
    connect(&postgres.url("postgres"))
        .await
        .batch_execute("CREATE ROLE perks_app LOGIN")
        .await
        .unwrap();
    let proxy = Proxy::to_socket(&postgres.socket_dir, "postgres").await;
    let run = Run {
        world: World::at_url("postgres".into(), postgres.url("postgres"))
            .await
            .through(&proxy.url, 16),
        proxy,
        random: StdRng::seed_from_u64(seed).into(),
        faults: RefCell::default(),
        operations: Cell::default(),
        redemptions: RefCell::default(),
        campaign_days: Cell::default(),
        bystander_points: Cell::default(),
    };
    let (mut players, bystanders) = run.populate(users).await;

    for round in 0..rounds {
        run.set_clock(seoul("2027-01-01") + TimeDelta::days(round)).await;
        players.iter_mut().for_each(|player| player.model.wait(round.min(1)));
        if round == ACTIVATION_ROUND {
            run.post("/v1/admin/ledger-migration/activate", json!({})).await.ok();
        } else if round == ACTIVATION_ROUND - 1 {
            run.post("/v1/admin/ledger-migration/reconcile", json!({})).await.ok();
        }
        run.invoke(Hint::Daily).await;

        let callers = (0..).zip(players.chunks_mut(users / CALLERS));
        let calling = join_all(callers.map(|(caller, players)| {
            run.call(players, seed << 32 | (round as u64) << 8 | caller, round)
        }));
        let operating = async {
            run.operate(users, &bystanders).await;
            if round % CRASH_EVERY == 0 {
                run.crash().await;
            }
        };
        let busy = Cell::new(true);
        let working = async {
            while busy.get() {
                run.deliver().await;
                tokio::time::sleep(Duration::from_millis(2)).await;
            }
        };
        let asking = async {
            join(calling, operating).await;
            busy.set(false);
        };
        join(working, asking).await;

        // Only the next day's sweep can make up for a lost schedule. Anything else must end today.
        if !run.settle(round > ACTIVATION_ROUND && round < rounds - 1 && round % 2 == 1).await {
            assert_eq!(
                run.sql("SELECT FROM perks.jobs WHERE ended_at IS NULL").await.len(),
                0,
                "a job has not ended"
            );
        }
    }
    run.assert_agrees_with(&players).await;
    let faults = run.faults.borrow();
    println!(
        "{} operations, {} faults: {faults:?}",
        run.operations.get(),
        faults.values().sum::<u32>()
    );
    assert!(faults.values().sum::<u32>() > 10 * rounds as u32);
}
