//! Billing's reports give one result, whatever order they arrive in.

use itertools::Itertools;
use perks_tests::world::{World, at, merged, plan, unique};
use serde_json::{Value, json};

fn payment(changes: Value) -> Value {
    merged(json!({ "user_id": "ann", "paid_at": "2026-06-01", "status": "PAID" }), changes)
}

async fn pay(world: &World, id: &str, changes: Value) -> Value {
    world.put(&format!("/v1/payments/{id}"), payment(changes)).await.ok()
}

#[tokio::test]
async fn an_as_of_over_a_day_ahead_is_refused_by_every_route() {
    let world = World::new().await;
    let typo = json!({ "as_of": "2062-01-01" });
    world.put("/v1/users/ann", typo.clone()).await.invalid("as_of");
    world.put("/v1/payments/p", payment(typo.clone())).await.invalid("as_of");
    for (kind, row) in
        [("users", json!({ "user_id": "ann" })), ("payments", payment(json!({ "id": "p" })))]
    {
        let rows = json!({ "rows": [row, merged(row.clone(), typo.clone())] });
        world.post(&format!("/v1/admin/imports/{kind}"), rows).await.invalid("rows[1].as_of");
    }
    assert_eq!(world.count("SELECT count(*) FROM perks.users").await, 0);
    world.user("ann", json!({ "as_of": "2027-01-02" })).await;
}

#[tokio::test]
async fn a_stored_stamp_in_the_future_blocks_nothing() {
    let world = World::new().await;
    pay(&world, "p", json!({})).await;
    world.execute("UPDATE perks.users SET paid_until_as_of = '2062-01-01'; UPDATE perks.payments SET as_of = '2062-01-01'").await;
    let renewal = json!({ "paid_until": "2027-01-31", "as_of": "2026-12-31" });
    assert_eq!(world.user("ann", renewal).await["access_until"], at("2027-02-01"));
    let refund = json!({ "status": "REFUNDED", "as_of": "2026-12-31" });
    assert_eq!(pay(&world, "p", refund).await["status"], "REFUNDED");
}

#[tokio::test]
async fn of_reports_with_one_time_the_longer_access_and_the_refund_stand() {
    let world = World::new().await;
    for dates in [json!("2027-03-31"), json!("2027-04-30"), json!(null)].into_iter().permutations(3)
    {
        let (called, imported) = (unique().to_string(), unique().to_string());
        for date in dates {
            let facts = json!({ "paid_until": date, "as_of": "2026-12-20" });
            let row = merged(facts.clone(), json!({ "user_id": imported }));
            world.post("/v1/admin/imports/users", json!({ "rows": [row] })).await.ok();
            world.user(&called, facts).await;
        }
        for user in [called, imported] {
            assert_eq!(world.tier(&user).await["access_until"], at("2027-05-01"));
        }
    }
    for statuses in ["PAID", "REFUNDED", "CANCELLED"].into_iter().permutations(3) {
        let (id, mut last) = (unique().to_string(), Value::Null);
        for status in statuses {
            let amount = (status == "PAID").then_some(("amount".to_owned(), json!(900)));
            let report = json!({ "status": status, "as_of": "2026-12-20" });
            last =
                pay(&world, &id, merged(report, Value::Object(amount.into_iter().collect()))).await;
        }
        assert_eq!((&last["status"], &last["amount"]), (&json!("REFUNDED"), &json!(900)));
    }
    for (date, end) in [("2027-04-30", "2027-05-01"), ("2027-03-31", "2027-04-01")] {
        assert_eq!(
            world.user("undated", json!({ "paid_until": date })).await["access_until"],
            at(end)
        );
    }
}

#[tokio::test]
async fn only_a_later_as_of_undoes_a_refund() {
    let world = World::new().await;
    pay(&world, "live", json!({ "status": "REFUNDED" })).await;
    world.set_time("2027-01-02").await;
    assert_eq!(pay(&world, "live", json!({})).await["status"], "REFUNDED");
    assert_eq!(pay(&world, "live", json!({ "as_of": "2027-01-01 12:00" })).await["status"], "PAID");

    let rows =
        ["REFUNDED", "PAID"].map(|status| payment(json!({ "id": "loaded", "status": status })));
    world.post("/v1/admin/imports/payments", json!({ "rows": rows })).await.ok();
    assert_eq!(
        world.count("SELECT count(*) FROM perks.payments WHERE status = 'REFUNDED'").await,
        1
    );
}

#[tokio::test]
async fn min_total_counts_in_one_currency() {
    let world = World::new().await;
    let audience = |currency: Option<&str>| json!({ "audience": { "paid_from": "2026-01-01", "paid_through": "2026-12-31", "min_total": 5_000, "currency": currency } });
    assert_eq!(
        pay(&world, "1", json!({ "amount": 4_800, "currency": "usd" })).await["currency"],
        "USD"
    );
    pay(&world, "2", json!({ "user_id": "bob", "amount": 5_000, "currency": "USD" })).await;
    pay(&world, "3", json!({ "amount": 1, "currency": "EUR", "paid_at": "2025-01-01" })).await;
    let too_early_to_tell = world.campaign(audience(None)).await;

    pay(&world, "4", json!({ "amount": 9_900, "currency": "KRW" })).await;
    let refused = world.post("/v1/admin/campaigns", plan(audience(None))).await;
    refused.invalid("audience.currency");
    assert!(refused.body["detail"].to_string().contains("KRW, USD"));
    let dollars = world.campaign(audience(Some("USD"))).await;
    world.drain().await;

    assert_eq!(world.get(&too_early_to_tell).await.ok()["paused"], true);
    assert_eq!(world.progress(&dollars).await, ("COMPLETED".into(), [0, 1, 0, 0, 0]));
    assert_eq!(world.get(&format!("{dollars}/users/ann")).await.ok()["reason"], "below_min_total");
}

#[tokio::test]
async fn a_refund_stands_in_either_order_when_only_one_of_the_two_reports_has_a_time() {
    let world = World::new().await;
    let (paid, refunded) = (json!({}), json!({ "status": "REFUNDED" }));
    let dated = |report: &Value, as_of| merged(report.clone(), json!({ "as_of": as_of }));
    for (reports, status) in [
        (vec![paid.clone(), dated(&refunded, "2026-12-20")], "REFUNDED"),
        (vec![dated(&paid, "2026-12-20"), refunded.clone()], "REFUNDED"),
        (vec![paid.clone(), dated(&refunded, "2026-12-20"), dated(&paid, "2026-12-21")], "PAID"),
    ] {
        for order in reports.iter().permutations(reports.len()) {
            let (id, mut last) = (unique().to_string(), Value::Null);
            for &report in &order {
                last = pay(&world, &id, report.clone()).await;
            }
            assert_eq!(last["status"], status, "{order:?}");
        }
    }
    let row = payment(merged(refunded, json!({ "id": "loaded" })));
    for amount in [900, 990] {
        let rows = json!({ "rows": [merged(row.clone(), json!({ "amount": amount }))] });
        world.post("/v1/admin/imports/payments", rows).await.ok();
    }
    let stored = pay(&world, "loaded", dated(&paid, "2026-06-01")).await;
    assert_eq!((&stored["status"], &stored["amount"]), (&json!("REFUNDED"), &json!(990)));
}

#[tokio::test]
async fn min_total_does_not_add_payments_of_no_known_currency_to_those_of_one() {
    let world = World::new().await;
    pay(&world, "1", json!({ "amount": 9_900 })).await;
    pay(&world, "2", json!({ "amount": 100, "currency": "USD" })).await;
    let audience =
        json!({ "paid_from": "2026-01-01", "paid_through": "2026-12-31", "min_total": 10_000 });
    world
        .post("/v1/admin/campaigns", plan(json!({ "audience": audience })))
        .await
        .invalid("audience.currency");
}
