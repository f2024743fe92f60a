//! A Perks on a server of its own, to which everything that can go wrong is done.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use chrono::TimeDelta;
use futures_util::future::{join, join_all};
use perks::postgres::Postgres;
use perks_core::job::Hint;
use perks_core::time::Time;
use perks_tests::process::connect;
use perks_tests::proxy::Proxy;
use perks_tests::world::{Answer, World, eventually, unique};
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use serde_json::Value;

pub struct Chaos {
    pub world: World,
    pub random: RefCell<StdRng>,
    pub faults: RefCell<BTreeMap<&'static str, u32>>,
    pub operations: Cell<u64>,
    proxy: Proxy,
    _postgres: Postgres,
}

impl Chaos {
    pub async fn start(seed: u64) -> Self {
        // A crash here ends processes and not the machine, so it cannot lose what has not reached the disk.
        let postgres = Postgres::start(None, "-c fsync=off").await.unwrap();
        let url = postgres.url("postgres");
        connect(&url).await.batch_execute("CREATE ROLE perks_app LOGIN").await.unwrap();
        let proxy = Proxy::to_socket(&postgres.socket_dir, "postgres").await;
        Self {
            world: World::at_url("postgres".into(), url).await.through(&proxy.url, 16),
            random: StdRng::seed_from_u64(seed).into(),
            faults: RefCell::default(),
            operations: Cell::default(),
            proxy,
            _postgres: postgres,
        }
    }

    /// Whether this fault happens now.
    pub fn fault(&self, name: &'static str, chance: f64) -> bool {
        let happens = self.random.borrow_mut().random_bool(chance);
        self.count(name, happens);
        happens
    }

    fn count(&self, fault: &'static str, happened: bool) {
        *self.faults.borrow_mut().entry(fault).or_default() += u32::from(happened);
    }

    /// As a careful client does: the same key again, until there is an answer.
    pub async fn post(&self, path: &str, body: Value) -> Answer {
        self.post_once(path, &unique().to_string(), body).await
    }

    pub async fn post_once(&self, path: &str, key: &str, body: Value) -> Answer {
        self.persist(async || self.world.post_once(path, key, body.clone()).await).await
    }

    pub async fn persist(&self, request: impl AsyncFn() -> Answer) -> Answer {
        let link = &self.proxy.link;
        for (name, counter) in [
            ("cut before COMMIT", &link.cuts_before_commit),
            ("cut after COMMIT", &link.cuts_after_commit),
            ("idle connections cut", &link.generation),
        ] {
            counter.fetch_add(self.fault(name, 0.004).into(), SeqCst);
        }
        self.operations.set(self.operations.get() + 1);
        let call = async || {
            for _ in 0..3_000 {
                let answer = request().await;
                if answer.status != 503 {
                    return answer;
                }
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
            panic!("the database never came back");
        };
        if self.fault("request sent twice", 0.02) {
            let (first, second) = join(call(), call()).await;
            return if first.status == 200 { first } else { second };
        }
        call().await
    }

    /// On a connection of its own, once the database is up.
    pub async fn sql(&self, query: &str) -> Vec<tokio_postgres::Row> {
        let mut opened = None;
        eventually("the database is up", async || {
            opened = tokio_postgres::connect(&self.world.url, tokio_postgres::NoTls).await.ok();
            opened.is_some()
        })
        .await;
        let (client, connection) = opened.unwrap();
        tokio::spawn(connection);
        client.query(query, &[]).await.unwrap()
    }

    pub async fn set_clock(&self, time: Time) {
        self.sql(&format!("UPDATE public.clock SET at = greatest(at, '{time}')")).await;
    }

    /// One backend dying makes the server drop every connection and recover from its log.
    pub async fn crash(&self) {
        use rustix::process::{Pid, Signal, kill_process};
        let victim = connect(&self.world.url).await;
        let pid = victim.query_one("SELECT pg_backend_pid()", &[]).await.unwrap().get(0);
        kill_process(Pid::from_raw(pid).unwrap(), Signal::KILL).unwrap();
        self.count("database crashed", true);
    }

    /// Delivers what is queued, badly. A message that fails is not delivered again.
    pub async fn deliver(&self) -> bool {
        let mut hints = self.world.queues.take_messages();
        let any = !hints.is_empty();
        hints.retain(|_| !self.fault("message lost", 0.1));
        hints.extend(hints.clone().into_iter().filter(|_| self.fault("message repeated", 0.2)));
        hints.shuffle(&mut *self.random.borrow_mut());
        join_all(hints.into_iter().map(async |hint| {
            if self.fault("message delayed", 0.1) {
                return self.world.queues.held().messages.push((hint, Duration::from_secs(1)));
            }
            self.run(hint).await;
        }))
        .await;
        any
    }

    /// By a worker that may be killed.
    pub async fn run(&self, hint: Hint) {
        let is_doomed = self.random.borrow_mut().random_bool(0.15);
        let life = if is_doomed { self.random.borrow_mut().random_range(1..30) } else { 20_000 };
        let deadline = tokio::time::Instant::now() + Duration::from_millis(life);
        if let Err(error) = self.world.jobs.run(hint, deadline).await {
            assert!(error.is_transient(), "{hint:?}: {error}");
            self.count("worker killed", tokio::time::Instant::now() >= deadline);
        }
    }

    /// As Lambda does with a schedule's invocation, which it retries.
    pub async fn invoke(&self, hint: Hint) {
        eventually("the invocation succeeds", async || self.world.run(hint).await.is_ok()).await;
    }

    /// Lets the day go by until nothing is scheduled before its end. Returns whether a schedule was lost.
    pub async fn settle(&self, end: Time, may_lose_schedules: bool) -> bool {
        let mut lost = false;
        for _ in 0..400 {
            while self.deliver().await {}
            let Some((job, at)) = self.world.queues.take_schedule_before(end) else { return lost };
            self.set_clock(at + TimeDelta::seconds(30)).await;
            self.world
                .queues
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
}
