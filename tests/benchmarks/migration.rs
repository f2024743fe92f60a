//! Converting an old ledger.

use futures_util::future::join_all;
use perks_core::ledger_migration::Status;
use perks_tests::process::Dev;
use serde_json::json;

use crate::lab::{Database, Lab, compare, note, peak_mib, timed};
use crate::points::{WALLETS, beside_a_statement, finish_job};

const SAMPLED_WALLETS: i64 = 10_000;

/// Seven credits of 1,000 to three debits of 700, in order of time as a real ledger has them.
fn old_ledger(wallets: u32, rows_each: u32) -> String {
    format!(
        "INSERT INTO perks.users (id, free_from, has_old_rows, unconverted_from, unconverted_since, unconverted_rows, unconverted_sum)
         SELECT 'user-' || n, 'epoch', true, 1, 'epoch', {rows_each}, {rows_each} * 490 FROM generate_series(1, {wallets}) AS n;
         INSERT INTO perks.ledger (user_key, kind, amount, created_at, arrived_at, legacy_id)
         SELECT key, CASE WHEN debit THEN 'USE' ELSE 'EARN' END::perks.entry_kind, CASE WHEN debit THEN -700 ELSE 1000 END,
                timestamptz '2020-01-01' + step * interval '1 minute', now(), step || '-' || key
         FROM generate_series(0, {rows_each} - 1) AS step, perks.users, LATERAL (SELECT step % 10 IN (3, 6, 9)) AS row (debit)
         ORDER BY step, key;
         UPDATE perks.settings SET phase = 'converting'"
    )
}

/// The same lots and marks, for the wallets that `filter` picks.
fn statement(filter: &str) -> String {
    format!(
        "WITH credits AS (
             SELECT user_key, id, amount, created_at,
                    least(amount, sum(greatest(amount, 0)) OVER so_far + sum(least(amount, 0)) OVER wallet) AS remaining
             FROM perks.ledger WHERE user_key {filter}
             WINDOW wallet AS (PARTITION BY user_key), so_far AS (wallet ORDER BY created_at, id)
         ), lots AS (
             INSERT INTO perks.lots (user_key, number, original, remaining, live, created_at, converted, legacy_entry_id, old_debits)
             SELECT user_key, row_number() OVER (PARTITION BY user_key ORDER BY created_at, id), amount, remaining,
                    true, created_at, true, id, amount - remaining
             FROM credits WHERE remaining > 0 RETURNING user_key
         )
         UPDATE perks.users SET version = version + 1, lot_count = made, unconverted_rows = 0, unconverted_sum = 0
         FROM (SELECT user_key, count(*) AS made FROM lots GROUP BY 1) AS counted WHERE key = user_key AND key {filter}"
    )
}

async fn convert(dev: &Dev) -> f64 {
    let client = dev.client();
    let status: Status =
        client.post(&["admin", "ledger-migration", "resume"], &json!({})).await.unwrap();
    finish_job(&client, status.conversion.unwrap()).await
}

pub async fn converting(lab: &Lab) {
    let seeded = lab.seeded(&old_ledger(WALLETS, 10)).await;
    let copy = lab.copy(&seeded).await;
    let per_user = transaction_per_user(&copy).await;
    copy.remove().await;
    let seconds =
        beside_a_statement(lab, seeded, "Conversion, 3,290,500 rows", &statement("> 0"), convert)
            .await;
    compare(
        "Conversion, wallets",
        f64::from(WALLETS) / seconds,
        "a transaction per user",
        per_user,
        "/s",
    );

    let giant = lab.seeded(&old_ledger(1, 1_000_000)).await;
    let dev = giant.serve();
    let seconds = convert(&dev).await;
    note(
        "One wallet of 1,000,000 rows",
        format!("{seconds:.1} s, {:.0} MiB", peak_mib(dev.process.0.id())),
    );
    giant.remove().await;
}

/// Wallets a second, with two workers and the whole of each conversion in one prepared statement.
async fn transaction_per_user(database: &Database) -> f64 {
    let worker = async |first: i64| {
        let sql = database.sql().await;
        let lock = sql.prepare("SELECT FROM perks.users WHERE key = $1 FOR UPDATE").await.unwrap();
        let convert = sql.prepare(&statement("= $1")).await.unwrap();
        for key in (first..=SAMPLED_WALLETS).step_by(2) {
            sql.batch_execute("BEGIN").await.unwrap();
            sql.execute(&lock, &[&key]).await.unwrap();
            sql.execute(&convert, &[&key]).await.unwrap();
            sql.batch_execute("COMMIT").await.unwrap();
        }
    };
    SAMPLED_WALLETS as f64 / timed(join_all([worker(1), worker(2)])).await.as_secs_f64()
}
