//! Issuing and redeeming codes.

use std::cell::Cell;
use std::sync::Arc;

use perks_core::coupon::batch::Batch;
use perks_core::coupon::redeem::{Redeemed, redeem};
use perks_core::{Db, Jobs};
use perks_tests::queues::Queues;
use serde_json::json;

use crate::lab::{Database, Lab, compare, median, timed};
use crate::load::{CONNECTIONS, Pgbench, ROUNDS, rate, steady};
use crate::points::keyed_call;

const SAMPLED_CODES: i32 = 20_000;

pub async fn issuing(lab: &Lab) {
    // The codes are drawn beforehand, so the baseline pays for the INSERT alone.
    let drawn = "CREATE TABLE drawn AS SELECT n, upper(substr(md5(n::text), 1, 12)) AS code FROM generate_series(1, 1000000) AS n";
    let insert = "INSERT INTO perks.coupons (batch_id, serial, code, spelling, folded)
                  SELECT 1, n, 'FALL-' || code, 'FALL' || code, 'FA11' || code FROM drawn";
    let seeded = lab.seeded(drawn).await;
    let (mut ours, mut bare, mut checked) = (Vec::new(), Vec::new(), Vec::new());
    for _ in 0..3 {
        let database = lab.copy(&seeded).await;
        let surviving = format!("{insert} ON CONFLICT (folded, spelling) DO NOTHING");
        checked.push(database.time(&surviving).await.as_secs_f64());
        database.remove().await;

        let database = lab.copy(&seeded).await;
        bare.push(database.time(insert).await.as_secs_f64());
        database.remove().await;

        let database = lab.copy(&seeded).await;
        let dev = database.serve();
        let (client, more) = (dev.client(), json!({ "count": 250_000 }));
        let first =
            json!({ "name": "Bench", "reward": { "days": 7 }, "prefix": "FALL", "count": 250_000 });
        let issue = async {
            client.post::<Batch>(&["admin", "coupon-batches"], &first).await.unwrap();
            for _ in 0..3 {
                client
                    .post::<Batch>(&["admin", "coupon-batches", "1", "codes"], &more)
                    .await
                    .unwrap();
            }
        };
        ours.push(timed(issue).await.as_secs_f64());
        database.remove().await;
    }
    let seconds = median(ours);
    compare("Issuing 1,000,000 codes", seconds, "a bare INSERT", median(bare), "s");
    compare(
        "Issuing 1,000,000 codes",
        seconds,
        "one that survives collisions",
        median(checked),
        "s",
    );
    compare(
        "Issuing, codes",
        1e6 / seconds,
        "a savepoint per code",
        savepoint_per_code(&seeded).await,
        "/s",
    );
    seeded.remove().await;
}

async fn savepoint_per_code(database: &Database) -> f64 {
    let sql = database.sql().await;
    let insert = "INSERT INTO perks.coupons (batch_id, serial, code, spelling, folded) VALUES (1, $1, $2, $2, $2)";
    let insert = sql.prepare(insert).await.unwrap();
    let issue = async {
        sql.batch_execute("BEGIN").await.unwrap();
        for serial in 1..=SAMPLED_CODES {
            sql.batch_execute("SAVEPOINT code").await.unwrap();
            sql.execute(&insert, &[&serial, &format!("FALL{:016X}", rand::random::<u64>())])
                .await
                .unwrap();
            sql.batch_execute("RELEASE code").await.unwrap();
        }
        sql.batch_execute("COMMIT").await.unwrap();
    };
    f64::from(SAMPLED_CODES) / timed(issue).await.as_secs_f64()
}

/// With users of its own. A code may be drawn twice, so the write adds 0 to its count and never uses it up.
async fn bare_redeem_rate(pgbench: &Pgbench<'_>, database: &Database) -> f64 {
    let draws = "\\set user random(1000001, 1200000)\n\\set key random(1, 999999999999999)
        \\set n random(0, 9999999)\n\\set code 10000000 + :n
        \\set batch 1 + :n / 250000\n\\set serial 1 + :n % 250000\n";
    let read = include_str!("bare/redeem_read.sql");
    let write = include_str!("bare/redeem_write.sql").replace("redeemed + 1", "redeemed + 0");
    let written = [
        ":user::bigint",
        "version",
        ":batch::bigint",
        "0",
        ":serial::integer",
        "1",
        "now()",
        "1",
        "ARRAY[now()]",
        "1",
        "NULL",
        "now()",
        r#"'{"days": 7}'"#,
        ":key::bigint",
        "int8send(:key)",
        "'request'",
        "repeat('reply', 20)",
        "1",
        "'service'",
        "NULL",
    ];
    pgbench
        .bare_rate(
            database,
            draws,
            &[(read, &["'user-' || :user", "'C' || :code"]), (&write, &written)],
        )
        .await
}

pub async fn redeeming(lab: &Lab) {
    let seed = "
        INSERT INTO perks.users (id, free_from) SELECT 'user-' || n, 'epoch' FROM generate_series(0, 1199999) AS n;
        INSERT INTO perks.batches (name, reward, per_user_limit, allow_subscribers, shared, prefix, folded_prefix, length, count, created_by)
        SELECT 'Bench', '{\"days\": 7}', 1, false, n = 41, '', '', 10, 250000, '' FROM generate_series(1, 41) AS n;
        INSERT INTO perks.coupons (batch_id, serial, code, spelling, folded)
        SELECT 1 + n / 250000, 1 + n % 250000, code, code, code
        FROM generate_series(0, 9999999) AS n, concat('C', 10000000 + n) AS code;
        INSERT INTO perks.coupons (batch_id, serial, code, spelling, folded, max_redemptions)
        VALUES (41, 1, 'SHARED', 'SHARED', 'SHARED', 1000000)";
    let database = lab.seeded(seed).await;
    let (db, dev, pgbench) = (
        Db::from_url(&database.url, CONNECTIONS).unwrap(),
        database.serve(),
        Pgbench::new(lab).await,
    );
    // Strides that visit users and codes in no order, and none twice.
    let turn = Cell::new(0_u64);
    let next = || {
        turn.set(turn.get() + 1);
        (
            format!("user-{}", turn.get() * 618_041 % 1_000_000),
            format!("C{}", 10_000_000 + turn.get() * 6_180_341 % 10_000_000),
        )
    };
    let jobs = Jobs::new(db, Arc::new(Queues::default()));
    let direct = async |(user, code): (String, String)| {
        redeem(&jobs, &keyed_call().0, &user.parse().unwrap(), &code.parse().unwrap())
            .await
            .unwrap();
    };
    let client = dev.client();
    let through_http = async |(user, code): (String, String)| {
        client
            .post::<Redeemed>(&["users", &user, "coupons", "redeem"], &json!({ "code": code }))
            .await
            .unwrap();
    };

    let mut rates = [const { Vec::new() }; 6];
    for _ in 0..ROUNDS {
        rates[0].push(pgbench.rate());
        rates[1].push(rate(async || direct(next()).await).await);
        rates[2].push(rate(async || through_http(next()).await).await);
        rates[3].push(rate(async || direct((next().0, "SHARED".into())).await).await);
        rates[4].push(pgbench.default_rate());
        rates[5].push(bare_redeem_rate(&pgbench, &database).await);
    }
    let [yardstick, direct, http, shared, by_default, bare] = rates.map(steady);
    compare("Redeem, 10,000,000 codes stored", direct, "pgbench", yardstick, "/s");
    compare("Redeem", direct, "pgbench, unprepared", by_default, "/s");
    compare("Redeem", direct, "two hand-written statements, from pgbench", bare, "/s");
    compare("Redeem through HTTP", http, "pgbench", yardstick, "/s");
    compare("Redeem, all on one shared code", shared, "pgbench", yardstick, "/s");
    database.remove().await;
}
