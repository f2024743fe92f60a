//! A test's own Perks: a database, a clock that stands still, the real routers and the real workers.

mod campaigns;
mod http;
mod json;
mod racing;
mod server;
mod workers;

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use axum::Router;
use chrono_tz::Asia::Seoul;
use perks_core::keys::{self, KeyIn, Role};
use perks_core::time::{Moment, Time};
use perks_core::{Call, Db, Jobs, audit};
use serde_json::{Value, json};

pub use self::campaigns::plan;
pub use self::http::Answer;
pub use self::json::{assert_has, field, includes, merged, text};
pub use self::racing::{eventually, race};
pub use self::server::{empty_database, migrated_database, server};
use super::process::connect;
use super::queues::Queues;

const SETTABLE_CLOCK: &str = "
    CREATE TABLE public.clock AS SELECT timestamptz '2027-01-01 00:00+09' AS at;
    CREATE OR REPLACE FUNCTION perks.now() RETURNS timestamptz LANGUAGE plpgsql SECURITY DEFINER
    AS 'BEGIN RETURN (SELECT coalesce(at, clock_timestamp()) FROM public.clock); END'";

pub fn unique() -> u32 {
    static COUNTER: AtomicU32 = AtomicU32::new(0);
    COUNTER.fetch_add(1, Ordering::Relaxed)
}

/// A time in Seoul. A bare date is its first instant.
pub fn seoul(text: &str) -> Time {
    text.parse::<Moment>().unwrap().start(Seoul)
}

/// The same, as the API writes it.
pub fn at(text: &str) -> Value {
    json!(seoul(text))
}

/// Logs in as the deployed functions do, so that every test also proves their role's privileges.
fn as_the_functions(url: &str, connections: usize) -> Db {
    Db::from_url(&url.replacen("postgres@", "perks_app@", 1), connections).unwrap()
}

#[derive(Clone)]
pub struct World {
    pub database: String,
    pub url: String,
    pub jobs: Jobs,
    pub queues: Arc<Queues>,
    pub key: String,
    pub sql: Arc<tokio_postgres::Client>,
    pub router: Router,
}

impl World {
    /// It is midnight on 1 January 2027, in Seoul.
    pub async fn new() -> Self {
        let database = migrated_database().await;
        let url = server().await.url(&database);
        Self::at_url(database, url).await
    }

    pub async fn at_url(database: String, url: String) -> Self {
        let world = Self::open(database, url, String::new()).await;
        world.execute(SETTABLE_CLOCK).await;
        let owner = KeyIn { name: "owner".parse().unwrap(), role: Role::Owner, limits: None };
        let key = keys::create(&world.jobs.db, &Call::by("test"), owner)
            .await
            .unwrap()
            .reply()
            .unwrap()
            .key;
        Self { key, ..world }
    }

    /// Migrates a database, and serves it.
    pub async fn open(database: String, url: String, key: String) -> Self {
        server::migrate(&url).await;
        let sql = Arc::new(connect(&url).await);
        sql.batch_execute("SET default_transaction_isolation = 'read committed'").await.unwrap();
        let queues = Arc::<Queues>::default();
        let jobs = Jobs::new(as_the_functions(&url, 24), queues.clone());
        Self { router: perks::router(jobs.clone()), database, url, jobs, queues, key, sql }
    }

    /// The same Perks, as another function instance with its own connections would serve it.
    pub fn through(&self, url: &str, connections: usize) -> Self {
        let jobs = Jobs::new(as_the_functions(url, connections), self.queues.clone());
        Self { router: perks::router(jobs.clone()), jobs, ..self.clone() }
    }

    pub async fn with_role(&self, role: &str) -> Self {
        let key = json!({ "name": format!("{role}-{}", unique()), "role": role });
        Self { key: text(&self.post("/v1/admin/keys", key).await.ok()["key"]), ..self.clone() }
    }

    /// A key of this role with these daily limits.
    pub async fn with_limits(&self, role: &str, limits: Value) -> Self {
        let key = json!({ "name": format!("{role}-{}", unique()), "role": role, "limits": limits });
        Self { key: text(&self.post("/v1/admin/keys", key).await.ok()["key"]), ..self.clone() }
    }

    pub async fn set_time(&self, text: &str) {
        self.set_instant(seoul(text)).await;
    }

    pub async fn set_instant(&self, time: Time) {
        self.sql.execute("UPDATE public.clock SET at = $1", &[&time]).await.unwrap();
    }

    pub async fn now(&self) -> Time {
        self.sql.query_one("SELECT perks.now()", &[]).await.unwrap().get(0)
    }

    pub async fn execute(&self, statements: &str) {
        self.sql.batch_execute(statements).await.unwrap();
    }

    pub async fn count(&self, query: &str) -> i64 {
        self.sql.query_one(&format!("SELECT ({query})::bigint"), &[]).await.unwrap().get(0)
    }

    pub async fn broken_rules(&self) -> Vec<String> {
        let findings = audit::run(&self.jobs.db).await.unwrap().into_iter();
        findings.filter(|finding| finding.violations > 0).map(|finding| finding.rule).collect()
    }

    pub async fn audit(&self) {
        assert_eq!(self.broken_rules().await, [""; 0]);
    }

    /// The audit passes before the damage, and afterwards names a rule that has these words.
    pub async fn assert_audit_catches(&self, damage: &str, rule: &str) {
        self.audit().await;
        self.execute(damage).await;
        assert!(self.broken_rules().await.iter().any(|broken| broken.contains(rule)), "{damage}");
    }
}
