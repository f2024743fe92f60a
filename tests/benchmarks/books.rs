//! The statement and the points outstanding over 10,000,000 entries, and erasing and merging among them.

use chrono::{Datelike, Months, TimeDelta, Utc};
use perks::client::{Client, send};
use reqwest::Method;
use serde_json::{Value, json};

use crate::lab::{Lab, compare, note, timed};
use crate::load::latency;
use crate::points::keyed_call;

const USERS: i64 = 1_000_000;

/// Over the last 300 days each user earned five times, and spent from each lot. The lots expire over the next year.
/// The first 100 users have a hundred times as much.
const HISTORY: &str = "
    INSERT INTO perks.users (id, free_from, lot_count)
    SELECT 'user-' || n, 'epoch', CASE WHEN n <= 100 THEN 500 ELSE 5 END FROM generate_series(1, 1000000) AS n;
    INSERT INTO perks.lots (user_key, number, original, remaining, live, created_at, expires_at, source)
    SELECT key, number, 100, 70, true, at, at + interval '301 days', 'orders'
    FROM perks.users, generate_series(1, lot_count) AS number, LATERAL (SELECT now() - random() * interval '300 days' WHERE number > 0) AS made (at);
    INSERT INTO perks.ledger (user_key, kind, amount, created_at, order_id, moves, actor)
    SELECT user_key, kind::perks.entry_kind, amount, created_at, kind || number,
        jsonb_build_array(jsonb_build_object('lot', number::text, 'amount', amount, 'expires_at', expires_at)), 'backend'
    FROM perks.lots, (VALUES ('EARN', 100), ('USE', -30)) AS entry (kind, amount) ORDER BY created_at, kind";

const DUE_SINCE_THE_SWEEP: &str = "
    INSERT INTO perks.pending_points (user_key, amount, created_at, available_at, is_expiry_stated, actor)
    SELECT key, 10, now() - interval '7 days', now(), false, 'backend' FROM perks.users WHERE key % 100 = 50 AND key > 2000";

async fn get(client: &Client, report: &str, query: &[(&str, String)]) -> Value {
    send(client.request(Method::GET, &["admin", "points", report]).query(query)).await.unwrap()
}

pub async fn over_ten_million_entries(lab: &Lab) {
    let database = lab.seeded(HISTORY).await;
    let dev = database.serve();
    let client = &dev.client();
    // A cursor with nothing counted yet makes it read every lot.
    let baseline = latency(3, async || {
        let mut next = Some(hex::encode(r#"[{"through":0},{}]"#));
        while let Some(cursor) = next {
            let so_far = get(client, "outstanding", &[("cursor", cursor)]).await;
            next = so_far["next_cursor"].as_str().map(String::from);
        }
    })
    .await;
    let this_month = (Utc::now() + TimeDelta::hours(9)).date_naive().with_day(1).unwrap();
    let last_month = [
        ("from", (this_month - Months::new(1)).to_string()),
        ("through", this_month.pred_opt().unwrap().to_string()),
    ];
    note(
        "The first statement, which totals the ledger",
        format!("{:.0} s", timed(get(client, "statement", &last_month)).await.as_secs_f64()),
    );
    get(client, "outstanding", &[]).await;

    let post =
        async |path: &[&str], body: Value| drop(client.post::<Value>(path, &body).await.unwrap());
    for _ in 0..USERS * 10 / 300 {
        let user = format!("user-{}", rand::random_range(1..=USERS));
        post(
            &["users", &user, "points", "spend"],
            json!({ "amount": 1, "order_id": keyed_call().1 }),
        )
        .await;
    }
    let first = timed(get(client, "statement", &last_month)).await.as_secs_f64() * 1e3;
    compare(
        "Last month's statement, the first after a day's entries",
        first,
        "reading every lot",
        baseline,
        "ms",
    );
    for (name, report, query) in [
        ("Last month's statement", "statement", &last_month[..]),
        ("This month's", "statement", &[("from", this_month.to_string())]),
        ("The points outstanding", "outstanding", &[]),
    ] {
        compare(
            name,
            latency(5, async || drop(get(client, report, query).await)).await,
            "reading every lot",
            baseline,
            "ms",
        );
    }

    database.time(DUE_SINCE_THE_SWEEP).await;
    for (name, report) in [("A statement", "statement"), ("The points outstanding", "outstanding")]
    {
        let time = latency(5, async || drop(get(client, report, &[]).await)).await;
        compare(
            &format!("{name}, with 10,000 users' pending points due"),
            time,
            "reading every lot",
            baseline,
            "ms",
        );
    }

    for (entries, users) in [(10, 1_000..1_031), (1_000, 1..32)] {
        let users = std::cell::RefCell::new(users.map(|n| format!("user-{n}")).collect::<Vec<_>>());
        let merged = std::cell::RefCell::new(Vec::new());
        let merge = async || {
            let (from, into) = (users.borrow_mut().pop().unwrap(), keyed_call().1);
            post(&["users", &into, "merge"], json!({ "from": from })).await;
            merged.borrow_mut().push(into);
        };
        let erase = async || {
            let user = merged.borrow_mut().pop().unwrap();
            send::<Value>(client.request(Method::DELETE, &["users", &user])).await.unwrap();
        };
        note(
            &format!("Merging; erasing a user with {entries} entries"),
            format!("{:.1} ms; {:.1} ms", latency(31, merge).await, latency(31, erase).await),
        );
    }
    database.remove().await;
}
