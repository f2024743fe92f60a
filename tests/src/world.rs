//! A test's own Perks: a database, a clock that stands still, the real routers and the real workers.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::http::{HeaderMap, Request, request};
use chrono::TimeDelta;
use chrono_tz::Asia::Seoul;
use perks::postgres::Postgres;
use perks_api::AppUser;
use perks_core::job::Hint;
use perks_core::keys::{self, KeyIn, Role};
use perks_core::schema::Zone;
use perks_core::time::{Moment, Time};
use perks_core::{Call, Db, Jobs, audit, schema};
use serde_json::{Value, json};
use tokio::sync::OnceCell;
use tokio::time::Instant;
use tower::ServiceExt;

use super::process::connect;
use super::queues::Queues;

const SETTABLE_CLOCK: &str = "
    CREATE TABLE public.clock AS SELECT timestamptz '2027-01-01 00:00+09' AS at;
    CREATE OR REPLACE FUNCTION perks.now() RETURNS timestamptz LANGUAGE plpgsql SECURITY DEFINER
    AS 'BEGIN RETURN (SELECT coalesce(at, clock_timestamp()) FROM public.clock); END'";

pub async fn server() -> &'static Postgres {
    static SERVER: OnceCell<Postgres> = OnceCell::const_new();
    // The zone and isolation level are odd on purpose: no result may depend on them.
    let options = "-c fsync=off -c autovacuum=off -c max_connections=400 -c timezone=America/St_Johns \
                   -c default_transaction_isolation=repeatable\\ read";
    let start = async || {
        // A test that fails shows the faults behind its 500s.
        tracing_subscriber::fmt().with_max_level(tracing::Level::ERROR).with_test_writer().init();
        let server = Postgres::start(None, options).await.unwrap();
        let admin = connect(&server.url("postgres")).await;
        admin.batch_execute("CREATE ROLE perks_app LOGIN").await.unwrap();
        server
    };
    SERVER.get_or_init(start).await
}

/// The name of a new, empty database.
pub async fn empty_database() -> String {
    let name = format!("test{}", unique());
    let admin = connect(&server().await.url("postgres")).await;
    admin.batch_execute(&format!("CREATE DATABASE {name}")).await.unwrap();
    name
}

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

pub async fn eventually(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    let give_up_at = Instant::now() + Duration::from_secs(60);
    while !holds().await {
        assert!(Instant::now() < give_up_at, "still waiting until {what}");
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Value,
}

impl Answer {
    #[track_caller]
    pub fn ok(self) -> Value {
        assert_eq!(self.status, 200, "{}", self.body);
        self.body
    }

    #[track_caller]
    pub fn refused(&self, status: u16, code: &str) {
        assert_eq!(
            (self.status, self.body["code"].as_str()),
            (status, Some(code)),
            "{}",
            self.body
        );
    }

    #[track_caller]
    pub fn invalid(&self, field: &str) {
        self.refused(422, "invalid_request");
        assert_eq!(self.body["field"], field, "{}", self.body);
    }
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
        let database = empty_database().await;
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
        schema::migrate(&Db::from_url(&url, 1).unwrap(), &Call::by("test"), Zone::Expect(Seoul))
            .await
            .unwrap();
        // As the deployed functions do, so that every test also proves the role's privileges.
        let db = Db::from_url(&url.replacen("postgres@", "perks_app@", 1), 24).unwrap();
        let sql = Arc::new(connect(&url).await);
        sql.batch_execute("SET default_transaction_isolation = 'read committed'").await.unwrap();
        let queues = Arc::<Queues>::default();
        let jobs = Jobs::new(db, queues.clone());
        Self { router: perks::router(jobs.clone()), database, url, jobs, queues, key, sql }
    }

    /// The same Perks, as another function instance with its own connections would serve it.
    pub fn through(&self, url: &str, connections: usize) -> Self {
        let jobs = Jobs::new(Db::from_url(url, connections).unwrap(), self.queues.clone());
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

    /// A transaction that has run these statements and stays open until it is dropped.
    pub async fn holding(&self, statements: &str) -> tokio_postgres::Client {
        let holder = connect(&self.url).await;
        holder
            .batch_execute(&format!("BEGIN ISOLATION LEVEL READ COMMITTED; {statements}"))
            .await
            .unwrap();
        holder
    }

    pub async fn until_blocked(&self, sessions: i64) {
        let blocked = "SELECT count(*) FROM pg_stat_activity
                       WHERE datname = current_database() AND wait_event_type = 'Lock'";
        eventually("sessions are blocked", async || self.count(blocked).await == sessions).await;
    }

    /// Queues two calls, in this order, behind the locks that `hold` takes, and then lets them go.
    pub async fn in_order<A: Future, B: Future>(
        &self,
        hold: &str,
        first: A,
        second: B,
    ) -> (A::Output, B::Output) {
        let stall = self.holding(hold).await;
        let second = async {
            self.until_blocked(1).await;
            second.await
        };
        let release = async {
            self.until_blocked(2).await;
            drop(stall);
        };
        let (first, second, ()) = tokio::join!(first, second, release);
        (first, second)
    }

    pub fn request(&self, method: &str, path: &str) -> request::Builder {
        Request::builder()
            .method(method)
            .uri(path)
            .header("authorization", format!("Bearer {}", self.key))
    }

    pub async fn send(&self, request: request::Builder, body: impl ToString) -> Answer {
        let request = request.body(Body::from(body.to_string())).unwrap();
        let (parts, body) = self.router.clone().oneshot(request).await.unwrap().into_parts();
        let bytes = axum::body::to_bytes(body, usize::MAX).await.unwrap();
        let body = serde_json::from_slice(&bytes)
            .unwrap_or_else(|_| json!(String::from_utf8_lossy(&bytes)));
        Answer { status: parts.status.as_u16(), headers: parts.headers, body }
    }

    pub async fn get(&self, path: &str) -> Answer {
        self.send(self.request("GET", path), "").await
    }

    pub async fn put(&self, path: &str, body: Value) -> Answer {
        self.send(self.request("PUT", path), body).await
    }

    pub async fn post(&self, path: &str, body: Value) -> Answer {
        self.post_once(path, &format!("fresh-{}", unique()), body).await
    }

    pub async fn post_once(&self, path: &str, key: &str, body: Value) -> Answer {
        self.send(self.request("POST", path).header("idempotency-key", key), body).await
    }

    pub fn as_user(&self, user: &str, method: &str, path: &str) -> request::Builder {
        Request::builder().method(method).uri(path).extension(AppUser(user.parse().unwrap()))
    }

    /// Every row of a list, through pages of `limit`.
    pub async fn all(&self, path: &str, limit: usize) -> Vec<Value> {
        let first = format!("{path}{}limit={limit}", if path.contains('?') { '&' } else { '?' });
        let (mut rows, mut next) = (Vec::new(), Some(first.clone()));
        while let Some(path) = next {
            let page = self.get(&path).await.ok();
            rows.extend(page["data"].as_array().unwrap().clone());
            next = page["next_cursor"].as_str().map(|cursor| format!("{first}&cursor={cursor}"));
        }
        rows
    }

    pub async fn user(&self, id: &str, facts: Value) -> Value {
        self.put(&format!("/v1/users/{id}"), facts).await.ok()
    }

    pub async fn tier(&self, id: &str) -> Value {
        self.get(&format!("/v1/users/{id}/tier")).await.ok()
    }

    /// Returns the gift's id.
    pub async fn give(&self, id: &str, reward: Value) -> String {
        let gift = json!({ "reward": reward, "reason": "sorry" });
        text(&self.post(&format!("/v1/admin/users/{id}/gifts"), gift).await.ok()["id"])
    }

    /// Users `u1`, `u2` and so on, who each paid in 2026.
    pub async fn payers(&self, count: usize) {
        self.execute(&format!(
            "INSERT INTO perks.users (id, free_from) SELECT 'u' || n, 'epoch' FROM generate_series(1, {count}) AS n;
             INSERT INTO perks.payments (id, user_key, paid_at, amount, status)
             SELECT id, key, '2026-06-01', 100, 'PAID' FROM perks.users"
        ))
        .await;
    }

    /// Registers 30 days, now, for those who paid in 2026, with any `changes`. Returns its path.
    pub async fn campaign(&self, changes: Value) -> String {
        let created = self.post("/v1/admin/campaigns", plan(changes)).await.ok();
        format!("/v1/admin/campaigns/{}", text(&created["id"]))
    }

    pub async fn act(&self, campaign: &str, action: &str) -> Answer {
        let body = if action == "revoke" { json!({ "reason": "a mistake" }) } else { json!({}) };
        self.post(&format!("{campaign}/{action}"), body).await
    }

    /// Its status, and its pending, completed, failed, skipped and revoked counts.
    pub async fn progress(&self, campaign: &str) -> (String, [i64; 5]) {
        let campaign = self.get(campaign).await.ok();
        let count = |name: &str| campaign["counts"][name].as_i64().unwrap();
        let counts = ["pending", "completed", "failed", "skipped", "revoked"].map(count);
        assert_eq!(counts.iter().sum::<i64>(), count("targets"));
        (text(&campaign["status"]), counts)
    }

    /// With too little time to wait for an instant, since this clock does not move.
    pub async fn run(&self, hint: Hint) -> perks_core::Result<()> {
        self.jobs.run(hint, Instant::now() + Duration::from_secs(20)).await
    }

    /// Runs the producer, and returns the messages that it sent.
    pub async fn produce(&self) -> Vec<Hint> {
        self.deliver(self.queues.take_messages()).await;
        self.queues.take_messages()
    }

    pub async fn deliver(&self, hints: impl IntoIterator<Item = Hint>) {
        for hint in hints {
            self.run(hint).await.unwrap();
        }
    }

    /// Delivers messages until only delayed ones are left.
    pub async fn drain(&self) {
        let mut hints = self.queues.take_messages();
        while !hints.is_empty() {
            self.deliver(hints).await;
            hints = self.queues.take_messages();
        }
    }

    /// Fires the next schedule, as late as Scheduler may. Returns whether there was one.
    pub async fn fire_next_schedule(&self) -> bool {
        let Some((job, at)) = self.queues.take_next_schedule() else { return false };
        self.set_instant(self.now().await.max(at + TimeDelta::seconds(59))).await;
        self.deliver([Hint::Advance { job }]).await;
        self.drain().await;
        true
    }

    /// Lets time pass, losing every delayed message, until nothing is scheduled.
    pub async fn settle(&self) {
        self.drain().await;
        for _ in 0..200 {
            self.queues.take_delayed();
            if !self.fire_next_schedule().await {
                return;
            }
        }
        panic!("something is scheduled for ever");
    }

    pub async fn broken_rules(&self) -> Vec<String> {
        let findings = audit::run(&self.jobs.db).await.unwrap().into_iter();
        findings.filter(|finding| finding.violations > 0).map(|finding| finding.rule).collect()
    }

    pub async fn audit(&self) {
        assert_eq!(self.broken_rules().await, [""; 0]);
    }
}

pub fn plan(changes: Value) -> Value {
    let plan = json!({
        "name": "Chuseok",
        "audience": { "paid_from": "2026-01-01", "paid_through": "2026-12-31" },
        "reward": { "days": 30 },
        "scheduled_at": "now",
    });
    merged(plan, changes)
}

pub fn merged(mut object: Value, changes: Value) -> Value {
    object.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    object
}

#[track_caller]
pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("{value} is not text")).to_owned()
}

/// Whether `actual` has everything that `expected` has. It may have more fields.
pub fn includes(actual: &Value, expected: &Value) -> bool {
    match (actual, expected) {
        (Value::Object(_), Value::Object(fields)) => {
            fields.iter().all(|(name, field)| includes(&actual[name], field))
        }
        (Value::Array(all), Value::Array(some)) => {
            all.len() == some.len() && all.iter().zip(some).all(|(a, b)| includes(a, b))
        }
        _ => actual == expected,
    }
}

/// One field of every row.
pub fn field(rows: &[Value], name: &str) -> Value {
    rows.iter().map(|row| row[name].clone()).collect()
}

/// Runs them all at once, each on a task of its own.
pub async fn race<F: Future<Output: Send> + Send + 'static>(
    racers: impl IntoIterator<Item = F>,
) -> Vec<F::Output> {
    let tasks = racers.into_iter().map(tokio::spawn);
    futures_util::future::try_join_all(tasks).await.unwrap()
}
