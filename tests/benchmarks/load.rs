//! Bounded load from a few callers, and `pgbench` as the yardstick for it.

use std::process::Command;
use std::time::{Duration, Instant};

use futures_util::future::join_all;

use crate::lab::{Database, Lab, median};

pub const CONNECTIONS: usize = 4;
const ROUND: Duration = Duration::from_secs(4);
/// Contenders take turns. The first rounds are left out: after a checkpoint each page is logged whole.
pub const ROUNDS: usize = 7;
const WARM_UP_ROUNDS: usize = 2;

pub fn steady(mut rates: Vec<f64>) -> f64 {
    median(rates.split_off(WARM_UP_ROUNDS))
}

/// Calls a second, from [`CONNECTIONS`] callers who each wait for their last reply.
pub async fn rate(call: impl AsyncFn()) -> f64 {
    let started = Instant::now();
    let caller = async |_| {
        let mut calls = 0;
        while started.elapsed() < ROUND {
            call().await;
            calls += 1;
        }
        calls
    };
    f64::from(join_all((0..CONNECTIONS).map(caller)).await.into_iter().sum::<u32>())
        / started.elapsed().as_secs_f64()
}

/// The median time of one call, in milliseconds.
pub async fn latency(calls: usize, call: impl AsyncFn()) -> f64 {
    let mut samples = Vec::new();
    for _ in 0..calls {
        samples.push(crate::lab::timed(call()).await.as_secs_f64() * 1e3);
    }
    median(samples)
}

/// The 99th percentile, in milliseconds, of 200 calls a second while `work` runs. A call counts from
/// when it was due, so one slow call cannot hide those that queued behind it.
pub async fn p99_during(work: impl Future, call: impl AsyncFn()) -> f64 {
    let samples = std::cell::RefCell::new(Vec::new());
    let caller = async |lane: usize| {
        let pace = Duration::from_millis(5);
        let mut ticks = tokio::time::interval_at(
            tokio::time::Instant::now() + pace * lane as u32,
            pace * CONNECTIONS as u32,
        );
        let mut free_since = Instant::now();
        for _ in 0..100_000 {
            let due = ticks.tick().await.into_std();
            // The timer's own coarseness is not the product's.
            let started = if free_since > due { due } else { Instant::now() };
            call().await;
            free_since = Instant::now();
            samples.borrow_mut().push(started.elapsed().as_secs_f64() * 1e3);
        }
    };
    tokio::select! {
        _ = work => {}
        _ = join_all((0..CONNECTIONS).map(caller)) => panic!("the work never ended"),
    }
    let mut samples = samples.into_inner();
    samples.sort_by(f64::total_cmp);
    samples[samples.len() * 99 / 100]
}

pub async fn idle_p99(call: impl AsyncFn()) -> f64 {
    // Opens the connections, and prepares their statements.
    join_all((0..CONNECTIONS).map(|_| latency(50, &call))).await;
    p99_during(tokio::time::sleep(ROUND), call).await
}

/// TPC-B-like at scale 10. The yardstick has prepared statements, the fastest way that it runs.
pub struct Pgbench<'a>(&'a Lab, Database);

impl<'a> Pgbench<'a> {
    pub async fn new(lab: &'a Lab) -> Self {
        let pgbench = Self(lab, lab.seeded("").await);
        pgbench.run(&pgbench.1, &["--initialize", "--scale=10"]);
        pgbench.1.settle().await;
        pgbench
    }

    pub fn rate(&self) -> f64 {
        self.rate_of(&self.1, &["--protocol=prepared"])
    }

    /// As `pgbench` runs when told nothing.
    pub fn default_rate(&self) -> f64 {
        self.rate_of(&self.1, &[])
    }

    /// Statements that do one write and nothing else, with no Perks around them: the most that its way of storing allows.
    /// `values` are what to put for `$1`, `$2` and so on, statement by statement.
    pub async fn bare_rate(
        &self,
        on: &Database,
        draws: &str,
        statements: &[(&str, &[&str])],
    ) -> f64 {
        let parameter = regex::Regex::new(r"\$(\d+)").unwrap();
        let fill = |(text, values): &(&str, &[&str])| {
            let value = |found: &regex::Captures| values[found[1].parse::<usize>().unwrap() - 1];
            format!("{};\n", parameter.replace_all(text, value))
        };
        let path = self.0.folder.path().join("bare.sql");
        std::fs::write(&path, draws.to_owned() + &String::from_iter(statements.iter().map(fill)))
            .unwrap();
        let stored = "SELECT count(*) FROM perks.idempotency";
        let before = on.count(stored).await;
        let rate = self.rate_of(
            on,
            &["--protocol=prepared", "--no-vacuum", &format!("--file={}", path.display())],
        );
        let written = (on.count(stored).await - before) as f64;
        assert!(written > 0.9 * rate * ROUND.as_secs_f64(), "the statements wrote nothing");
        rate
    }

    fn rate_of(&self, on: &Database, options: &[&str]) -> f64 {
        let (clients, time) =
            (format!("--client={CONNECTIONS}"), format!("--time={}", ROUND.as_secs()));
        let report = self.run(on, &[&[&*clients, &*time], options].concat());
        report.split("tps = ").nth(1).unwrap().split(' ').next().unwrap().parse().unwrap()
    }

    fn run(&self, on: &Database, args: &[&str]) -> String {
        let output = Command::new(self.0.postgres.bin.join("pgbench"))
            .args(args)
            .arg(&on.url)
            .output()
            .unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }
}
