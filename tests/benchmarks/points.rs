//! Spending, sweeping and granting points.

use std::time::Duration;

use perks::client::Client;
use perks_core::call::{Idempotency, KeyScope};
use perks_core::job::{JobReport, State};
use perks_core::keys::Role;
use perks_core::points::checkout::{self, SpendIn, Spent};
use perks_core::{Call, Db};
use serde_json::json;

use crate::campaign;
use crate::lab::{Database, Lab, compare, median, note};
use crate::load::{CONNECTIONS, Pgbench, ROUNDS, idle_p99, latency, p99_during, rate, steady};

pub const WALLETS: u32 = 329_050;

/// Users `user-1` and so on, each with five lots of 1,000 and their entries.
pub fn wallets(count: u32) -> String {
    format!(
        "INSERT INTO perks.users (id, free_from, lot_count)
         SELECT 'user-' || n, 'epoch', 5 FROM generate_series(1, {count}) AS n;
         INSERT INTO perks.lots (user_key, number, original, remaining, live, created_at, expires_at)
         SELECT key, n, 1000, 1000, true, now() - interval '1 year', now() + (1 + random() * 300) * interval '1 day'
         FROM perks.users, generate_series(1, 5) AS n WHERE lot_count = 5 ORDER BY key, n;
         INSERT INTO perks.ledger (user_key, kind, amount, created_at, moves)
         SELECT user_key, 'EARN', 1000, created_at, jsonb_build_array(jsonb_build_object('lot', number::text, 'amount', 1000))
         FROM perks.lots;"
    )
}

/// A random user. The first two are left out, because the latency test spends from their wallets.
pub fn anybody() -> String {
    format!("user-{}", rand::random_range(3..=WALLETS))
}

/// A call with a fresh idempotency key, and the key.
pub fn keyed_call() -> (Call, String) {
    let key = format!("{:032x}", rand::random::<u128>());
    let idempotency =
        Idempotency::new(KeyScope::Role(Role::Service), key.as_bytes(), "POST", json!({}));
    (Call { idempotency: Some(idempotency), ..Call::by("checkout") }, key)
}

async fn spend(db: &Db, user: &str, most: i64) {
    let (call, order) = keyed_call();
    let input = SpendIn {
        amount: rand::random_range(1..=most).try_into().unwrap(),
        order_id: order.parse().unwrap(),
    };
    checkout::spend(db, &call, &user.parse().unwrap(), &input).await.unwrap();
}

pub async fn spend_through(client: &Client) {
    let order = json!({ "amount": rand::random_range(1..=300), "order_id": keyed_call().1 });
    client.post::<Spent>(&["users", &anybody(), "points", "spend"], &order).await.unwrap();
}

async fn bare_spend_rate(pgbench: &Pgbench<'_>, database: &Database) -> f64 {
    let draws =
        format!("\\set user random(3, {WALLETS})\n\\set order random(1, 999999999999999)\n");
    let read = include_str!("bare/spend_read.sql");
    let write = include_str!("bare/spend_write.sql");
    let moves = r#"'[{"lot": "1", "amount": -1, "expires_at": "2030-01-01"}]'"#;
    let written = [
        ":user",
        "version",
        ":order::bigint",
        "('{1}'::integer[])",
        "'{900}'",
        "now()",
        "-1",
        moves,
        ":order",
        "'checkout'",
        "int8send(:order)",
        "'request'",
        "repeat('reply', 20)",
        "'service'",
        "NULL::jsonb",
    ];
    pgbench
        .bare_rate(database, &draws, &[(read, &["'user-' || :user", ":order"]), (write, &written)])
        .await
}

pub async fn spending(lab: &Lab) {
    let long_history = "INSERT INTO perks.ledger (user_key, kind, amount, created_at, order_id)
        SELECT 1, 'USE', -1, now() - n * interval '1 minute', n FROM generate_series(1, 100000) AS n;
        INSERT INTO perks.lots (user_key, number, original, remaining, live, created_at)
        SELECT 1, n, 2, 0, false, now() FROM generate_series(6, 50000) AS n";
    let database = lab.seeded(&format!("{} {long_history}", wallets(WALLETS))).await;
    let (db, dev) = (Db::from_url(&database.url, CONNECTIONS).unwrap(), database.serve());
    let old = latency(2_000, async || spend(&db, "user-1", 1).await).await;
    let new = latency(2_000, async || spend(&db, "user-2", 1).await).await;
    compare("Spend, after 100,000 entries", old, "in a new wallet", new, "ms");

    let (pgbench, client) = (Pgbench::new(lab).await, dev.client());

    let mut rates = [const { Vec::new() }; 5];
    for _ in 0..ROUNDS {
        rates[0].push(pgbench.rate());
        rates[1].push(rate(async || spend(&db, &anybody(), 300).await).await);
        rates[2].push(rate(async || spend_through(&client).await).await);
        rates[3].push(pgbench.default_rate());
        rates[4].push(bare_spend_rate(&pgbench, &database).await);
    }
    let [yardstick, direct, http, by_default, bare] = rates.map(steady);
    compare("Spend", direct, "pgbench", yardstick, "/s");
    compare("Spend", direct, "pgbench, unprepared", by_default, "/s");
    compare("Spend", direct, "two hand-written statements, from pgbench", bare, "/s");
    compare("Spend through HTTP", http, "pgbench", yardstick, "/s");
    compare("Spend through HTTP", http, "pgbench, unprepared", by_default, "/s");
    database.remove().await;
}

/// Seconds from a job's due time to its end.
pub async fn finish_job(client: &Client, mut job: JobReport) -> f64 {
    while job.state != State::Done {
        tokio::time::sleep(Duration::from_millis(250)).await;
        job = client.get(&["admin", "jobs", &job.id.to_string()]).await.unwrap();
    }
    (job.ended_at.unwrap() - job.due_at).as_seconds_f64()
}

/// Times a job beside one statement, and a checkout beside the job. Each is the median of three.
pub async fn beside_a_statement(
    lab: &Lab,
    seeded: Database,
    what: &str,
    statement: &str,
    job: impl AsyncFn(&perks_tests::process::Dev) -> f64,
) -> f64 {
    let mut samples = [const { Vec::new() }; 5];
    for _ in 0..3 {
        let database = lab.copy(&seeded).await;
        samples[0].push(database.time(statement).await.as_secs_f64());
        database.remove().await;

        let database = lab.copy(&seeded).await;
        samples[1].push(job(&database.serve()).await);
        database.remove().await;

        let database = lab.copy(&seeded).await;
        let dev = database.serve();
        let client = dev.client();
        samples[2].push(idle_p99(async || spend_through(&client).await).await);
        // An empty row that touches nothing of Perks shows what the job does to any commit.
        let bystander = database.sql().await;
        bystander.batch_execute("CREATE TABLE commits ()").await.unwrap();
        let commit =
            async || bystander.batch_execute("INSERT INTO commits DEFAULT VALUES").await.unwrap();
        let work = async { samples[4].push(p99_during(job(&dev), commit).await) };
        let busy = p99_during(work, async || spend_through(&client).await).await;
        samples[3].push(busy);
        database.remove().await;
    }
    note(
        "Each run's p99: idle, meanwhile, and of a bare commit",
        format!("{:.1?} ms", &samples[2..]),
    );
    let [baseline, seconds, idle, busy, bare] = samples.map(median);
    compare(what, seconds, "one statement", baseline, "s");
    compare("Spend p99 meanwhile", busy, "idle", idle, "ms");
    compare("Spend p99 meanwhile", busy, "a bare commit meanwhile", bare, "ms");
    seeded.remove().await;
    seconds
}

pub async fn sweeping(lab: &Lab) {
    let expire = "UPDATE perks.lots SET expires_at = now() - interval '1 day' WHERE number <= 3 OR number = 4 AND user_key <= 12850";
    let statement = "
        WITH lapsed AS (
            UPDATE perks.lots SET expired = remaining, remaining = 0, live = false
            WHERE live AND expires_at <= now() RETURNING user_key, number, expired, expires_at
        ), booked AS (
            INSERT INTO perks.ledger (user_key, kind, amount, created_at, moves)
            SELECT user_key, 'EXPIRED', -sum(expired), now(),
                   jsonb_agg(jsonb_build_object('lot', number::text, 'amount', -expired, 'expires_at', expires_at))
            FROM lapsed GROUP BY user_key RETURNING user_key
        )
        UPDATE perks.users SET version = version + 1 FROM booked WHERE key = user_key";
    let seeded = lab
        .seeded(&format!("{} {expire}; CLUSTER perks.lots USING lots_pkey", wallets(WALLETS)))
        .await;
    beside_a_statement(lab, seeded, "Sweep, 1,000,000 lots", statement, async |dev| {
        let client = dev.client();
        finish_job(&client, client.post(&["admin", "points", "sweep"], &json!({})).await.unwrap())
            .await
    })
    .await;
}

pub async fn granting(lab: &Lab) {
    let statement = "
        WITH given AS (
            UPDATE perks.users SET version = version + 1, gift_count = gift_count + 1, lot_count = lot_count + 1
            WHERE key IN (SELECT user_key FROM perks.payments WHERE status = 'PAID' AND paid_at >= now() - interval '1 year')
            RETURNING key, gift_count, lot_count, now() + interval '30 days' AS expiry
        ), lots AS (
            INSERT INTO perks.lots (user_key, number, original, remaining, live, created_at, expires_at)
            SELECT key, lot_count, 500, 500, true, now(), expiry FROM given
        ), entries AS (
            INSERT INTO perks.ledger (user_key, kind, amount, created_at, gift_number, moves)
            SELECT key, 'EARN', 500, now(), gift_count,
                   jsonb_build_array(jsonb_build_object('lot', lot_count::text, 'amount', 500, 'expires_at', expiry))
            FROM given
        )
        INSERT INTO perks.gifts (user_key, campaign_id, number, given_at, length_micros, lot_number, reward)
        SELECT key, 1, gift_count, now(), 0, lot_count, '{\"points\": 500, \"expires_in_days\": 30}' FROM given";
    let payers = format!(
        "INSERT INTO perks.users (id, free_from) SELECT gen_random_uuid(), 'epoch' FROM generate_series({WALLETS} + 1, 1000000);
         INSERT INTO perks.payments (id, user_key, paid_at, status) SELECT key, key, now() - interval '1 day', 'PAID' FROM perks.users"
    );
    let seeded = lab.seeded(&format!("{} {payers}", wallets(WALLETS))).await;
    beside_a_statement(lab, seeded, "Points campaign, 1,000,000 users", statement, async |dev| {
        campaign::give(dev, json!({ "points": 500, "expires_in_days": 30 }), 1_000_000).await
    })
    .await;
}
