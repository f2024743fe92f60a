//! What a backend calls all day, through HTTP, on a database that Perks filled and nobody analyzed.

use std::cell::RefCell;

use perks::client::Client;
use perks_tests::process::Dev;
use serde_json::{Value, json};

use crate::campaign;
use crate::lab::{Lab, compare};
use crate::load::{Pgbench, ROUNDS, rate, steady};
use crate::points::{WALLETS, anybody, keyed_call};

const CODES: i64 = 250_000;

pub async fn service_client(dev: &Dev) -> Client {
    let key = json!({ "name": keyed_call().1, "role": "service" });
    let key: Value = dev.client().post(&["admin", "keys"], &key).await.unwrap();
    Client::new(&dev.url, key["key"].as_str().unwrap()).unwrap()
}

pub async fn issue_codes(dev: &Dev) -> Vec<String> {
    let batch = json!({ "name": "n", "reward": { "days": 1 }, "count": CODES, "per_user_limit": 99, "allow_subscribers": true });
    dev.client().post::<Value>(&["admin", "coupon-batches"], &batch).await.unwrap();
    let printed = dev.run(&["export", "codes", "1"]);
    printed.lines().skip(1).map(|line| line.split(',').nth(1).unwrap().to_owned()).collect()
}

pub async fn after_points_campaigns(lab: &Lab) {
    let database = lab.seeded("").await;
    let payers = format!(
        "INSERT INTO perks.users (id, free_from) SELECT 'user-' || n, 'epoch' FROM generate_series(1, {WALLETS}) AS n;
         INSERT INTO perks.payments (id, user_key, paid_at, status) SELECT key, key, now() - interval '1 day', 'PAID' FROM perks.users"
    );
    database.sql().await.batch_execute(&payers).await.unwrap();
    let dev = database.serve();
    for days in [300, 30, 200, 100, 60] {
        let reward = json!({ "points": 1_000, "expires_in_days": days });
        campaign::give(&dev, reward, WALLETS.into()).await;
    }
    let (codes, spent) = (RefCell::new(issue_codes(&dev).await), RefCell::new(Vec::new()));
    let (pgbench, client) = (Pgbench::new(lab).await, service_client(&dev).await);
    let post = async |user: &str, kind, action, body: Value| {
        client.post::<Value>(&["users", user, kind, action], &body).await.unwrap();
    };

    let earn = async || {
        post(&anybody(), "points", "earn", json!({ "amount": 50, "order_id": keyed_call().1 }))
            .await;
    };
    let spend = async || {
        let (user, order) = (anybody(), keyed_call().1);
        post(
            &user,
            "points",
            "spend",
            json!({ "amount": rand::random_range(10..=300), "order_id": order }),
        )
        .await;
        spent.borrow_mut().extend(std::iter::repeat_n((user, order), 3));
    };
    let refund = async || {
        let chosen = rand::random_range(0..spent.borrow().len());
        let (user, order) = spent.borrow_mut().swap_remove(chosen);
        post(&user, "points", "refund", json!({ "amount": 3, "order_id": order })).await;
    };
    let held = RefCell::new(Vec::new());
    let hold = async || {
        let (user, order) = (anybody(), keyed_call().1);
        post(
            &user,
            "points",
            "hold",
            json!({ "amount": rand::random_range(10..=300), "order_id": order }),
        )
        .await;
        held.borrow_mut().push((user, order));
    };
    let capture = async || {
        let (user, order) = held.borrow_mut().pop().unwrap();
        post(&user, "points", "capture", json!({ "order_id": order })).await;
    };
    let renew = async || {
        let until = chrono::Utc::now() + chrono::TimeDelta::days(30);
        client.put::<Value>(&["users", &anybody()], &json!({ "paid_until": until })).await.unwrap();
    };
    let redeem = async || {
        let code = codes.borrow_mut().pop().unwrap();
        post(&anybody(), "coupons", "redeem", json!({ "code": code })).await;
    };

    let offer = json!({ "key": "invited", "title": "t", "reward": { "days": 1 }, "per_user_limit": 99, "budget": 10_000_000 });
    dev.client().post::<Value>(&["admin", "offers"], &offer).await.unwrap();
    let claim = async || {
        let claim = json!({ "reference": keyed_call().1 });
        client
            .post::<Value>(&["users", &anybody(), "offers", "invited", "claim"], &claim)
            .await
            .unwrap();
    };

    let mut rates = [const { Vec::new() }; 9];
    for _ in 0..ROUNDS {
        rates[0].push(pgbench.rate());
        rates[1].push(rate(earn).await);
        rates[2].push(rate(spend).await);
        rates[3].push(rate(refund).await);
        rates[4].push(rate(renew).await);
        rates[5].push(rate(redeem).await);
        rates[6].push(rate(hold).await);
        // More holds, so that capturing does not run out of them.
        rate(hold).await;
        rates[7].push(rate(capture).await);
        rates[8].push(rate(claim).await);
    }
    let [yardstick, rates @ ..] = rates.map(steady);
    for (name, rate) in [
        "Earn",
        "Spend",
        "Refund",
        "A billing update",
        "Redeem",
        "Hold",
        "Capture",
        "Claim, all on one offer",
    ]
    .iter()
    .zip(rates)
    {
        compare(name, rate, "pgbench", yardstick, "/s");
    }
    database.remove().await;
}
