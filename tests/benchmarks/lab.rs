//! One durable PostgreSQL, and the means to give each contender its own copy of the same data.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use perks::postgres::Postgres;
use perks_core::{Call, Db, schema};
use perks_tests::process::{Dev, connect};
use tempfile::TempDir;
use tokio_postgres::Client;

pub struct Lab {
    pub postgres: Postgres,
    pub folder: TempDir,
    databases: AtomicU32,
}

pub struct Database {
    pub name: String,
    pub url: String,
    admin_url: String,
}

impl Lab {
    pub async fn start() -> Self {
        let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        // Log files are reused, as on a server that has been running, and not made afresh.
        let options = "-c shared_buffers=4GB -c min_wal_size=4GB -c max_wal_size=16GB -c work_mem=64MB -c jit=off";
        let postgres = Postgres::start(Some(folder.path()), options).await.unwrap();
        Self { postgres, folder, databases: AtomicU32::new(0) }
    }

    pub async fn create(&self, template: &str) -> Database {
        let name = format!("bench{}", self.databases.fetch_add(1, Ordering::Relaxed));
        let admin_url = self.postgres.url("postgres");
        let create = format!("CREATE DATABASE {name} TEMPLATE {template} STRATEGY FILE_COPY");
        connect(&admin_url).await.batch_execute(&create).await.unwrap();
        Database { url: self.postgres.url(&name), name, admin_url }
    }

    /// A database with the schema, filled by `seed`, and at rest.
    pub async fn seeded(&self, seed: &str) -> Database {
        let database = self.create("template0").await;
        let zone = schema::Zone::Expect(chrono_tz::Asia::Seoul);
        schema::migrate(&Db::from_url(&database.url, 1).unwrap(), &Call::by("bench"), zone)
            .await
            .unwrap();
        database.sql().await.batch_execute(seed).await.unwrap();
        database.settle().await;
        database
    }

    /// A copy with its tables and indexes in memory, as a database in use has them.
    pub async fn copy(&self, original: &Database) -> Database {
        let copy = self.create(&original.name).await;
        let warm = "CREATE EXTENSION IF NOT EXISTS pg_prewarm;
            SELECT pg_prewarm(oid) FROM pg_class
            WHERE relnamespace = 'perks'::regnamespace AND relkind IN ('r', 'i')";
        copy.sql().await.batch_execute(warm).await.unwrap();
        // What the last contender left unwritten would otherwise hold up this one's commits.
        assert!(std::process::Command::new("sync").status().unwrap().success());
        copy
    }
}

impl Database {
    pub async fn sql(&self) -> Client {
        connect(&self.url).await
    }

    pub fn serve(&self) -> Dev {
        Dev::start(&["--database-url", &self.url])
    }

    /// Leaves no vacuum or checkpoint to fall into the next measurement.
    pub async fn settle(&self) {
        let sql = self.sql().await;
        sql.batch_execute("VACUUM ANALYZE").await.unwrap();
        sql.batch_execute("CHECKPOINT").await.unwrap();
    }

    pub async fn time(&self, statement: &str) -> Duration {
        let sql = self.sql().await;
        timed(async { sql.batch_execute(statement).await.unwrap() }).await
    }

    pub async fn count(&self, query: &str) -> i64 {
        self.sql().await.query_one(query, &[]).await.unwrap().get(0)
    }

    pub async fn remove(self) {
        let remove = format!("DROP DATABASE {} WITH (FORCE)", self.name);
        connect(&self.admin_url).await.batch_execute(&remove).await.unwrap();
    }
}

pub async fn timed(work: impl Future) -> Duration {
    let started = Instant::now();
    work.await;
    started.elapsed()
}

pub fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

/// The most memory that a process has held, on Linux.
pub fn peak_mib(pid: u32) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    // One that has just ended has no such line.
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap_or("0");
    line.trim().trim_end_matches(" kB").parse::<f64>().unwrap() / 1024.0
}

pub fn compare(what: &str, ours: f64, baseline_name: &str, baseline: f64, unit: &str) {
    let digits = if unit == "/s" { 0 } else { 2 };
    let ratio = ours / baseline;
    println!(
        "| {what} | {ours:.digits$} {unit} | {baseline_name} | {baseline:.digits$} {unit} | {ratio:.2}× |"
    );
}

pub fn note(what: &str, value: impl std::fmt::Display) {
    println!("| {what} | {value} | | | |");
}
