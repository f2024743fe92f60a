//! Undoing a correction by staff, and the limit on a balance.

use perks_tests::commands::dev;
use perks_tests::console::{Session, hidden};
use perks_tests::world::{World, at, race};
use serde_json::{Value, json};

#[tokio::test(flavor = "multi_thread")]
async fn a_revoked_adjustment_leaves_the_other_points_with_their_expiry() {
    for amount in [5_000, -600] {
        let world = World::new().await;
        world.earn(1_000, Some("2027-04-01")).await;
        let id = world.adjust(amount).await;
        let answers =
            race(
                (0..4).map(|_| {
                    let (world, id) = (world.clone(), id.clone());
                    async move {
                        world.revoke_adjustment("ann", &id).await.ok()["amount"].as_i64().unwrap()
                    }
                }),
            );
        assert_eq!(answers.await.iter().sum::<i64>(), -amount);
        assert_eq!(world.wallet("ann").await, (1_000, 0));
        assert_eq!(world.next_expiry().await, (at("2027-04-01"), json!(1_000)));

        let history = world.all("/v1/admin/users/ann/history", 10).await;
        assert_eq!((&history[0]["revokes"], &history[0]["reason"]), (&id, &json!("a typo")));
        assert_eq!(history[1]["revoked_by"], history[0]["id"]);
        world.revoke_adjustment("ann", &history[0]["id"]).await.refused(404, "not_found");
        world.audit().await;
    }
}

#[tokio::test]
async fn revoking_an_adjustment_makes_no_debt_and_touches_nothing_else() {
    let world = World::new().await;
    world.user("bob", json!({})).await;
    world.points("earn", json!({ "amount": 10, "order_id": "e", "reason": "an order" })).await.ok();
    let id = world.adjust(100).await;
    world.spend(70, "o").await.ok();
    world.revoke_adjustment("bob", &id).await.refused(404, "not_found");
    world.revoke_adjustment("ann", &json!("1")).await.refused(404, "not_found");
    assert_eq!(world.revoke_adjustment("ann", &id).await.ok()["amount"], -40);
    assert_eq!(world.refund(None, "o").await.ok()["revoked"], 60);
    assert_eq!(world.wallet("ann").await, (10, 0));
    world.audit().await;
}

#[tokio::test]
async fn an_adjustment_is_revoked_from_the_console_and_the_command_line() {
    let world = World::new().await;
    world.earn(10, None).await;
    world.adjust(5).await;
    let (session, page) = (Session::of(&world).await, "/console/user/points?id=ann");
    let entry = hidden(&session.page(page).await, "entry");
    assert_eq!(session.post(page, &format!("entry={entry}&reason=r")).await.status, 303);
    assert!(session.page(page).await.contains("Adjustment revoked"));
    assert_eq!(world.wallet("ann").await, (10, 0));

    let dev = dev().await;
    dev.client()
        .post::<Value>(&["users", "ann", "points", "earn"], &json!({ "amount": 10 }))
        .await
        .unwrap();
    assert!(dev.run(&["user", "adjust", "ann", "-4", "--reason", "r"]).contains("Points        6"));
    assert!(
        dev.run(&["user", "revoke-adjustment", "ann", "2", "--reason", "r"])
            .contains("Points        10")
    );
}

#[tokio::test]
async fn no_gift_campaign_or_coupon_passes_the_balance_limit() {
    let world = World::new().await;
    world.payers(1).await;
    world
        .execute(
            "UPDATE perks.users SET lot_count = 1000;
             INSERT INTO perks.lots (user_key, number, original, remaining, live, created_at)
             SELECT 1, n, 1e12, 1e12, true, 'epoch' FROM generate_series(1, 1000) AS n",
        )
        .await;
    let reward = json!({ "reward": { "points": 1 } });
    let gift = json!({ "reward": reward["reward"], "reason": "r" });
    world.post("/v1/admin/users/u1/gifts", gift).await.refused(409, "balance_limit");
    world.redeem("u1", &world.codes(reward.clone()).await[0]).await.refused(409, "balance_limit");
    let campaign = world.campaign(reward).await;
    world.drain().await;
    assert_eq!(
        world.get(&format!("{campaign}/users/u1")).await.ok()["last_failed_message"],
        "balance_limit"
    );
    assert_eq!(world.wallet("u1").await, (perks_core::limits::BALANCE, 0));
}
