//! The audit and a preview, which come in pieces, on a database with a long history.

use std::time::Instant;

use perks::client::send;
use perks_tests::process::Dev;
use reqwest::Method;
use serde_json::{Value, json};

use crate::campaign::{self, users_with_payments};
use crate::lab::{Lab, note};

const USERS: i64 = 1_000_000;
const CAMPAIGNS: usize = 20;

pub async fn time_pieces(
    dev: &Dev,
    what: &str,
    method: Method,
    path: &[&str],
    first: Option<&str>,
) {
    let body = json!({ "reward": { "days": 1 }, "audience": { "paid_from": "2020-01-01", "paid_through": "2999-01-01" } });
    let (mut cursor, mut seconds) = (first.map(String::from), Vec::new());
    while seconds.is_empty() || cursor.is_some() {
        let (request, started) = (dev.client().request(method.clone(), path), Instant::now());
        let reply: Value = send(request.query(&[("cursor", cursor)]).json(&body)).await.unwrap();
        seconds.push(started.elapsed().as_secs_f64());
        cursor = reply["next_cursor"].as_str().map(String::from);
    }
    let (total, longest) =
        (seconds.iter().sum::<f64>(), seconds.iter().copied().fold(0.0, f64::max));
    note(what, format!("{total:.1} s in {} requests, the longest {longest:.1} s", seconds.len()));
}

pub async fn in_pieces(lab: &Lab) {
    let database = lab.seeded(&users_with_payments(USERS)).await;
    let dev = database.serve();
    for number in 0..CAMPAIGNS {
        let reward = if number % 10 == 0 { json!({ "points": 5 }) } else { json!({ "days": 1 }) };
        campaign::give(&dev, reward, USERS).await;
    }
    time_pieces(&dev, "Preview", Method::POST, &["admin", "campaigns", "preview"], Some("start"))
        .await;
    time_pieces(
        &dev,
        "Points outstanding",
        Method::GET,
        &["admin", "points", "outstanding"],
        Some("start"),
    )
    .await;
    time_pieces(&dev, "Audit", Method::GET, &["admin", "audit"], None).await;
    database.remove().await;
}
