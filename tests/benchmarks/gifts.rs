//! Whether a user's past gifts make their calls slower.

use std::cell::RefCell;

use serde_json::{Value, json};

use crate::checkout::service_client;
use crate::lab::{Lab, compare};
use crate::load::latency;

/// Of each kind. A user may try five codes a minute, so each redeems four.
const USERS: usize = 25;
const CALLS: usize = 4 * USERS;

pub async fn ten_thousand_against_one(lab: &Lab) {
    let seed = format!(
        "INSERT INTO perks.users (id, free_from, gift_count, free_micros)
         SELECT gifts || '-' || n, now(), gifts, gifts * 86400000000 FROM unnest('{{1, 10000}}'::integer[]) AS gifts, generate_series(1, {USERS}) AS n;
         INSERT INTO perks.gifts (user_key, number, given_at, length_micros, reward, actor, reason)
         SELECT key, n, now(), 86400000000, '{{\"days\": 1}}', 'bench', 'bench' FROM perks.users, generate_series(1, gift_count) AS n;
         UPDATE perks.users SET spans_free_micros = free_micros, spans_gift_count = gift_count"
    );
    let database = lab.seeded(&seed).await;
    let dev = database.serve();
    let codes = RefCell::new(crate::checkout::issue_codes(&dev).await);
    let client = service_client(&dev).await;
    let mut times = Vec::new();
    for gifts in [10_000, 1] {
        let users = RefCell::new((1..=USERS).cycle().map(|number| format!("{gifts}-{number}")));
        let next_user = || users.borrow_mut().next().unwrap();
        let read =
            async || drop(client.get::<Value>(&["users", &next_user(), "tier"]).await.unwrap());
        let redeem = async || {
            let code = json!({ "code": codes.borrow_mut().pop() });
            client
                .post::<Value>(&["users", &next_user(), "coupons", "redeem"], &code)
                .await
                .unwrap();
        };
        times.push((latency(2_000, read).await, latency(CALLS, redeem).await));
    }
    compare("A tier read, after 10,000 gifts", times[0].0, "after one", times[1].0, "ms");
    compare("A redemption, after 10,000 gifts", times[0].1, "after one", times[1].1, "ms");
    database.remove().await;
}
