//! Migrating a large database while the released program goes on serving checkout.

use std::cell::Cell;
use std::process::Command;
use std::time::Duration;

use futures_util::future::join_all;
use perks_core::schema::{self, Zone};
use perks_core::{Call, Db};
use perks_tests::process::Dev;
use serde_json::{Value, json};

use crate::checkout::service_client;
use crate::lab::{Lab, note, timed};
use crate::load::CONNECTIONS;
use crate::points::{anybody, keyed_call, spend_through, wallets};

/// For each user three payments, two gifts and two stored replies, so that every new index has rows to read.
const HISTORY: &str = r#"
    INSERT INTO perks.payments (id, user_key, paid_at, amount, status, as_of)
    SELECT n, n % 1000000 + 1, now(), 9900, 'PAID', now() FROM generate_series(1, 3000000) AS n;
    INSERT INTO perks.gifts (user_key, number, given_at, length_micros, reward, campaign_id, batch_id, serial)
    SELECT key, n, now() - interval '1 year', 86400e6, '{"days": 1}',
        CASE WHEN n = 1 THEN 1 END, CASE WHEN n = 2 THEN 1 END, CASE WHEN n = 2 THEN key END
    FROM perks.users, generate_series(1, 2) AS n;
    INSERT INTO perks.idempotency
    SELECT decode(md5(n::text), 'hex'), '', CASE WHEN n % 10 = 0 THEN '{"user_id":"user-' || n / 2 || '"}' ELSE '{"balance":5000}' END
    FROM generate_series(1, 2000000) AS n"#;

/// How long the longest of the present waits for a lock has lasted. An index build that waits for older transactions
/// holds up no call, and is left out.
const LOCK_WAIT_MS: &str =
    "SELECT coalesce(1000 * date_part('epoch', clock_timestamp() - min(waitstart)), 0) 
    FROM pg_locks WHERE NOT granted AND locktype <> 'virtualxid'";

pub async fn under_load(lab: &Lab) {
    let released =
        std::env::var("PERKS_RELEASED").expect("set PERKS_RELEASED to the last release's `perks`");
    let database = lab.create("template0").await;
    let dev = Dev::start_program(Command::new(released), &["--database-url", &database.url]);
    database.sql().await.batch_execute(&(wallets(1_000_000) + HISTORY)).await.unwrap();
    database.settle().await;

    // The client sends a request again after a 503, so a wait includes its `Retry-After`.
    let (client, longest) = (service_client(&dev).await, Cell::new(Duration::ZERO));
    let checkout = async |_| {
        for _ in 0..u32::MAX {
            let (user, earn) = (anybody(), json!({ "amount": 5, "order_id": keyed_call().1 }));
            let path = ["users", &user, "points", "earn"];
            let earning = async { client.post::<Value>(&path, &earn).await.unwrap() };
            let waits = [timed(spend_through(&client)).await, timed(earning).await];
            longest.set(waits.into_iter().fold(longest.get(), Duration::max));
        }
    };
    let migrate = async {
        tokio::time::sleep(Duration::from_secs(3)).await;
        note("Longest checkout call before", format!("{:.0?}", longest.take()));
        let (db, call) = (Db::from_url(&database.url, 1).unwrap(), Call::by("bench"));
        let (sql, mut longest_lock_wait) = (database.sql().await, 0.0);
        let watch_locks = async {
            loop {
                let waited = sql.query_one(LOCK_WAIT_MS, &[]).await.unwrap().get::<_, f64>(0);
                longest_lock_wait = waited.max(longest_lock_wait);
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
        };
        let took = tokio::select! {
            took = timed(async { schema::migrate(&db, &call, Zone::Stored).await.unwrap() }) => took,
            never = watch_locks => never,
        };
        tokio::time::sleep(Duration::from_secs(12)).await;
        note("Upgrade of 1,000,000 users", format!("{took:.1?}"));
        note("Longest wait for a lock", format!("{longest_lock_wait:.0} ms"));
        note("Longest checkout call meanwhile", format!("{:.0?}", longest.get()));
    };
    tokio::select! {
        () = migrate => {}
        _ = join_all((0..CONNECTIONS).map(checkout)) => panic!("the migration never ended"),
    }
    database.remove().await;
}
