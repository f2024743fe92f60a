//! Pending points, the lines of an order, and the rounding of an expiry.

use perks_tests::world::{World, at};
use serde_json::{Value, json};

async fn earn(world: &World, line: Option<&str>, amount: i64, available_at: Option<&str>) -> Value {
    world.points("earn", json!({ "order_id": "o", "line_id": line, "amount": amount, "available_at": available_at })).await.ok()
}

#[tokio::test]
async fn a_clawback_takes_pending_points_with_no_debt_and_a_confirmation_gives_the_rest() {
    let world = World::new().await;
    world.put("/v1/admin/settings", json!({ "default_expiry_days": 10 })).await.ok();
    assert_eq!(earn(&world, None, 100, Some("on_confirm")).await["pending"], 100);
    world.spend(1, "s").await.refused(409, "insufficient_points");
    world
        .points("earn", json!({ "order_id": "o", "amount": 1 }))
        .await
        .refused(409, "order_already_earned");
    assert_eq!(
        world.points("clawback", json!({ "order_id": "o", "amount": 40 })).await.ok()["pending"],
        60
    );

    world.set_time("2027-03-01").await;
    for _ in 0..2 {
        let confirmed = world.points("confirm", json!({ "order_id": "o" })).await.ok();
        assert_eq!(confirmed, json!({ "balance": 60, "debt": 0, "held": 0, "pending": 0 }));
    }
    assert_eq!(
        (world.next_expiry().await.0, &*world.ledger().await),
        (at("2027-03-11"), "EARN 60")
    );
    let (before, after) = (
        world.statement("2027-01-01", "2027-02-28").await,
        world.statement("2027-03-01", "2027-03-31").await,
    );
    assert_eq!(
        [&before["earned"], &before["pending"], &after["earned"], &after["pending"]],
        [0, 60, 60, 0]
    );
    world.audit().await;
}

#[tokio::test]
async fn points_become_spendable_on_their_date_with_no_sweep_and_their_lifetime_starts_then() {
    let world = World::new().await;
    world.put("/v1/admin/settings", json!({ "default_expiry_days": 10 })).await.ok();
    earn(&world, None, 100, Some("2027-01-08")).await;
    world.set_time("2027-01-07 23:59").await;
    assert_eq!(world.balance_held_pending().await, [0, 0, 100]);
    world.set_time("2027-01-12").await;
    assert_eq!(
        (world.balance_held_pending().await, world.next_expiry().await.0),
        ([100, 0, 0], at("2027-01-18"))
    );
    assert_eq!(
        world.points("clawback", json!({ "order_id": "o", "amount": 30 })).await.ok()["balance"],
        70
    );
    assert_eq!(
        world.all("/v1/users/ann/points/ledger", 9).await[1]["created_at"],
        at("2027-01-08")
    );
    world.audit().await;
}

#[tokio::test]
async fn each_line_earns_once_and_is_confirmed_or_clawed_back_alone_or_with_its_order() {
    let world = World::new().await;
    earn(&world, Some("a"), 10, None).await;
    earn(&world, Some("b"), 20, Some("on_confirm")).await;
    earn(&world, Some("c"), 40, Some("2027-06-01")).await;
    let line = |line: &str| json!({ "order_id": "o", "line_id": line });
    world
        .points("earn", json!({ "order_id": "o", "line_id": "a", "amount": 1 }))
        .await
        .refused(409, "order_already_earned");
    world.points("confirm", line("d")).await.invalid("line_id");
    world.points("confirm", line("b")).await.ok();
    assert_eq!(world.balance_held_pending().await, [30, 0, 40]);

    world.points("clawback", line("a")).await.ok();
    earn(&world, Some("a"), 5, None).await;
    world
        .points("clawback", json!({ "order_id": "o", "amount": 66 }))
        .await
        .refused(409, "clawback_exceeds_earn");
    world.points("clawback", json!({ "order_id": "o", "amount": 62 })).await.ok();
    assert_eq!(world.balance_held_pending().await, [3, 0, 0]);
    assert_eq!(
        world.ledger().await,
        "EARN 10, EARN 20, CLAWBACK -10, EARN 5, CLAWBACK -20, CLAWBACK -2"
    );
    world.audit().await;
}

#[tokio::test]
async fn bad_input_names_its_field() {
    let world = World::new().await;
    for (body, field) in [
        (json!({ "amount": 1, "available_at": "on_confirm" }), "order_id"),
        (json!({ "amount": 1, "line_id": "a" }), "order_id"),
        (json!({ "amount": 1, "available_at": "on_delivery" }), "available_at"),
        (
            json!({ "amount": 1, "available_at": "2027-03-01", "expires_at": "2027-02-28" }),
            "expires_at",
        ),
    ] {
        world.points("earn", body).await.invalid(field);
    }
    world.points("confirm", json!({ "order_id": "o" })).await.invalid("order_id");
}

#[tokio::test]
async fn the_default_expiry_is_rounded_to_the_end_of_a_day_month_or_year() {
    let world = World::new().await;
    for (now, rounding, expiry) in [
        ("2027-01-01", "month", "2027-02-01"),
        ("2027-01-01 09:00", "none", "2027-02-01 09:00"),
        ("2027-01-01 09:00", "day", "2027-02-02"),
        ("2027-01-01 09:00", "month", "2027-03-01"),
        ("2027-01-01 09:00", "year", "2028-01-01"),
    ] {
        world.set_time(now).await;
        world
            .put(
                "/v1/admin/settings",
                json!({ "default_expiry_days": 31, "round_expiry_to": rounding }),
            )
            .await
            .ok();
        world.earn(1, None).await;
        assert_eq!(
            world.all("/v1/users/ann/points/ledger", 9).await[0]["moves"][0]["expires_at"],
            at(expiry),
            "{rounding}"
        );
    }
}

#[tokio::test]
async fn an_order_that_was_returned_while_pending_answers_as_any_returned_order() {
    let world = World::new().await;
    let order = || json!({ "order_id": "r" });
    world
        .points("earn", json!({ "amount": 9, "order_id": "r", "available_at": "on_confirm" }))
        .await
        .ok();
    world.points("clawback", order()).await.ok();
    assert_eq!(world.points("confirm", order()).await.ok()["balance"], 0);
    world.points("clawback", order()).await.refused(409, "clawback_exceeds_earn");
    world.points("confirm", json!({ "order_id": "r", "line_id": "x" })).await.invalid("line_id");
}
