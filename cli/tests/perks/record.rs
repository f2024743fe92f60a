//! Records this build's data and replies, for `upgrade.rs`. Run it on a release, and keep the files.

use serde_json::{Value, json};

use crate::migration::MIGRATION;
use crate::support::process::ROOT;
use crate::support::world::{World, plan, server, text};

#[tokio::test]
#[ignore = "writes the files in released/"]
async fn record_a_release() {
    let world = World::new().await;
    let (service, operator) = (world.with_role("service").await, world.with_role("operator").await);
    let mut calls = Vec::new();
    let mut post = async |by: &World, path: &str, body: Value| {
        let once = format!("once-{}", calls.len());
        let reply = by.post_once(path, &once, body.clone()).await.ok();
        calls.push(json!({ "method": "POST", "path": path, "key": by.key, "once": once, "body": body, "reply": reply }));
        reply
    };
    let points = |user: &str, action: &str| format!("/v1/users/{user}/points/{action}");

    world.payers(6).await;
    world.put("/v1/admin/settings", json!({ "default_max_targets": 1000 })).await.ok();
    service
        .user("u1", json!({ "paid_until": "2027-02-28", "label": "김하나", "as_of": "2026-12-20" }))
        .await;
    service.user("u2", json!({ "organization": true })).await;
    service.user("u3", json!({ "closed": true })).await;
    service.user("a%2Fb%20c", json!({ "paid_until": "forever" })).await;
    service.user("typo", json!({ "paid_until": "2027-01-31", "as_of": "2062-01-01" })).await;
    service.user("soon", json!({ "paid_until": "2027-01-31", "as_of": "2027-01-14" })).await;
    for (id, status, as_of) in
        [("refunded", "REFUNDED", "2026-12-01"), ("typo", "PAID", "2062-01-01")]
    {
        let payment = json!({ "user_id": "typo", "paid_at": "2025-11-01", "amount": 9900, "status": status, "as_of": as_of });
        service.put(&format!("/v1/payments/{id}"), payment).await.ok();
    }

    for (user, action, body) in [
        ("ann", "earn", json!({ "amount": 1000, "order_id": "e1", "expires_at": "2027-06-30" })),
        ("ann", "earn", json!({ "amount": 70, "expires_at": "2027-01-05" })),
        ("ann", "spend", json!({ "amount": 50, "order_id": "s1" })),
        (
            "ann",
            "refund",
            json!({ "amount": 10, "order_id": "s1", "reason": "One item came back" }),
        ),
        ("bob", "earn", json!({ "amount": 300, "order_id": "e2" })),
        ("bob", "spend", json!({ "amount": 250, "order_id": "s2" })),
        ("bob", "clawback", json!({ "order_id": "e2" })),
        ("cy", "earn", json!({ "amount": 1000 })),
        ("cy", "spend", json!({ "amount": 800, "order_id": "refunded" })),
        ("cy", "refund", json!({ "order_id": "refunded" })),
        ("cy", "spend", json!({ "amount": 100, "order_id": "again" })),
        ("cy", "refund", json!({ "order_id": "again" })),
        ("cy", "spend", json!({ "amount": 200, "order_id": "again" })),
    ] {
        post(&service, &points(user, action), body).await;
    }
    for amount in [5000, -20] {
        post(
            &operator,
            "/v1/admin/users/ann/points/adjust",
            json!({ "amount": amount, "reason": "By hand" }),
        )
        .await;
    }
    post(&operator, &points("dee", "earn"), json!({ "amount": 5 })).await;
    for reward in [json!({ "days": 7 }), json!({ "points": 40, "expires_in_days": 90 })] {
        post(
            &operator,
            "/v1/admin/users/u1/gifts",
            json!({ "reward": reward, "reason": "An outage" }),
        )
        .await;
    }
    post(&operator, "/v1/admin/gifts/1-1/revoke", json!({ "reason": "The wrong user" })).await;

    let list = json!({ "name": "Staff", "user_ids": ["u4", "u5", "nobody"] });
    post(&operator, "/v1/admin/lists", list).await;
    for changes in [
        json!({ "name": "Churn risk, grade C", "reward": { "months": 3 } }),
        json!({ "name": "Revoked", "reward": { "points": 25 } }),
        json!({ "name": "Listed", "audience": { "list_id": "1" } }),
        json!({ "name": "Later", "scheduled_at": "2027-01-10T09:00",
                "audience": { "paid_from": "2026-01-01", "paid_through": "2026-12-31", "min_total": 100 } }),
    ] {
        post(&operator, "/v1/admin/campaigns", plan(changes)).await;
        world.drain().await;
    }
    post(&operator, "/v1/admin/campaigns/2/revoke", json!({ "reason": "A mistake" })).await;
    world.drain().await;

    let codes = world.codes(json!({ "count": 4, "allow_subscribers": true })).await;
    let shared = json!({ "name": "Welcome", "reward": { "points": 30 }, "code": "HELLO", "max_redemptions": 5, "per_user_limit": 3 });
    post(&operator, "/v1/admin/coupon-batches", shared).await;
    for (user, code) in [("u4", &*codes[0]), ("u5", &codes[1]), ("u4", "hello"), ("u6", "hello")] {
        post(&service, &format!("/v1/users/{user}/coupons/redeem"), json!({ "code": code })).await;
    }
    let recall =
        json!({ "scope": "all", "serials": { "from": 2, "to": 3 }, "reason": "A box was lost" });
    post(&operator, "/v1/admin/coupon-batches/1/revoke", recall).await;
    world.drain().await;
    world.set_time("2027-01-07").await;
    world.sweep().await;

    // Left open: a campaign that has reached some of its users, a recall, and a conversion.
    post(&operator, "/v1/admin/campaigns", plan(json!({ "name": "In flight" }))).await;
    let checkout =
        world.holding("SELECT FROM perks.users WHERE id IN ('u5', 'u6') FOR UPDATE").await;
    world.drain().await;
    checkout.batch_execute("COMMIT").await.unwrap();
    post(
        &operator,
        "/v1/admin/coupon-batches/2/revoke",
        json!({ "scope": "all", "reason": "Leaked" }),
    )
    .await;
    world.execute("CREATE TABLE q_money (id bigserial PRIMARY KEY, user_id text NOT NULL, type text NOT NULL,
            amount integer NOT NULL, order_id text, created_at timestamptz NOT NULL DEFAULT perks.now());
        INSERT INTO q_money (user_id, type, amount, order_id, created_at) VALUES
            ('old1', 'EARN', 5000, NULL, '2020-01-01Z'), ('old1', 'EARN', 3000, NULL, '2020-01-02Z'),
            ('old1', 'USE', -2000, 'o1', '2020-01-03Z'), ('old2', 'EARN', 100, NULL, '2020-01-01Z'),
            ('old3', 'USE', -60, NULL, '2020-01-01Z')").await;
    post(&world, &format!("{MIGRATION}/begin"), json!({})).await;
    world.execute(include_str!("../../../bridge/q_money.sql")).await;
    world.execute("CALL perks_bridge.load_history()").await;
    post(&world, &format!("{MIGRATION}/convert"), json!({ "rows": 5, "sum": 6040 })).await;
    post(&service, &points("old2", "spend"), json!({ "amount": 30, "order_id": "new" })).await;
    world.execute("INSERT INTO q_money (user_id, type, amount) VALUES ('old2', 'USE', -5)").await;

    let mut reads = [
        "log",
        "settings",
        "keys",
        "lists",
        "campaigns",
        "coupon-batches",
        "users",
        "points/ledger",
        "points/outstanding",
        "points/expiring?days=365",
        "ledger-migration",
        "ledger-migration/wallets",
        "coupon-batches/1",
        "coupon-batches/2",
        "coupon-batches/1/codes",
        "campaigns/1/grants",
        "campaigns/2/grants",
        "campaigns/3/grants",
        "campaigns/5/grants",
        "campaigns/1/users/ann",
        "users/ann/points/orders/s1",
        "users/ann/points/lots/2/entries",
        "users/a%2Fb%20c",
    ]
    .map(|path| format!("/v1/admin/{path}"))
    .to_vec();
    for user in ["u1", "u4", "u5", "ann", "bob", "old1", "old2", "old3"] {
        reads.extend(
            ["tier", "points", "points/lots"].map(|page| format!("/v1/users/{user}/{page}")),
        );
        reads.push(format!("/v1/admin/users/{user}/history"));
    }
    let folder = format!("{ROOT}/cli/tests/perks/released");
    let dump = std::process::Command::new(server().await.bin.join("pg_dump"))
        .args(["--no-owner", "--rows-per-insert=100", &world.url])
        .env("PGTZ", "UTC")
        .output()
        .unwrap();
    let dump = String::from_utf8(dump.stdout).unwrap();
    let kept = dump
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with(['\\']) && !line.starts_with("--"));
    std::fs::write(
        format!("{folder}/schema-8.sql"),
        kept.map(|line| format!("{line}\n")).collect::<String>(),
    )
    .unwrap();
    let mut replies = Vec::new();
    for path in reads {
        let reply = world.get(&path).await.ok();
        replies.push(json!({ "method": "GET", "path": path, "key": text(&json!(world.key)), "reply": reply }));
    }
    let lines: String = replies.iter().chain(&calls).map(|call| format!("{call}\n")).collect();
    std::fs::write(format!("{folder}/schema-8.jsonl"), lines).unwrap();
    world.audit().await;
}
