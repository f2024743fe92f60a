//! Moving an old ledger onto lots, through the API.

use perks_tests::commands::{dev, file, name};
use perks_tests::old_ledger::{MIGRATION, row};
use perks_tests::world::{World, at, field};
use serde_json::{Value, json};

fn history(amounts: &[i64]) -> Vec<Value> {
    (0..).zip(amounts).map(|(day, &amount)| row("ann", day, amount)).collect()
}

#[tokio::test]
async fn debits_are_replayed_oldest_first_and_the_answers_are_the_same_before_and_after() {
    let world = World::converting(&history(&[5_000, 3_000, -2_000])).await;
    for legacy_wallets in [1, 0] {
        assert_eq!(
            (world.wallet("ann").await, world.remainders().await),
            ((6_000, 0), json!([3_000, 3_000]))
        );
        assert_eq!(world.get(MIGRATION).await.ok()["legacy_wallets"], legacy_wallets);
        assert_eq!(world.get("/v1/admin/points/outstanding").await.ok()["total"], 6_000);
        world.audit().await;
        world.drain().await;
    }
    let lot = world.get("/v1/admin/users/ann/points/lots/1").await.ok();
    assert_eq!(
        (&lot["created_at"], &lot["legacy_entry_id"], &lot["old_debits"]),
        (&at("2020-01-01"), &json!("1"), &json!(2_000))
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_wallet_that_converts_while_it_is_spent_from_ends_up_right_either_way() {
    for spend_first in [true, false] {
        let world = World::converting(&history(&[5_000, 3_000, -2_000])).await;
        let chunk = world.produce().await[0];
        let act = async |spend: bool| {
            if spend {
                world.spend(1_000, "o1").await.ok();
            } else {
                world.deliver([chunk]).await;
            }
        };
        world.in_order("LOCK perks.lots IN SHARE MODE", act(spend_first), act(!spend_first)).await;
        world.settle().await;
        assert_eq!(world.remainders().await, json!([2_000, 3_000]));
        assert_eq!(world.count("SELECT sum(amount) FROM perks.ledger").await, 5_000);
    }
}

#[tokio::test]
async fn a_negative_sum_is_debt_and_is_listed() {
    let world = World::converting(&history(&[1_000, -1_500])).await;
    assert_eq!(world.wallet("ann").await, (0, 500));
    world.activate(json!({})).await.ok();
    assert_eq!(world.wallet("ann").await, (0, 500));
    let listed = world.all(&format!("{MIGRATION}/wallets"), 5).await;
    assert_eq!(
        json!(listed),
        json!([{ "user_id": "ann", "trouble": "negative", "detail": "owes 500" }])
    );
}

#[tokio::test]
async fn an_order_from_before_is_refunded_once_up_to_its_net_debit_and_can_be_clawed_back() {
    let mut rows = history(&[2_000, -700, -400, 150, 60]);
    for (position, order, kind) in
        [(1, "9", Some("USE")), (2, "10", None), (3, "10", None), (4, "9", Some("EARN"))]
    {
        (rows[position]["order_id"], rows[position]["kind"]) = (json!(order), json!(kind));
    }
    let world = World::converting(&rows).await;
    world.drain().await;
    world.spend(1, "9").await.refused(409, "order_already_spent");
    assert_eq!(world.refund(None, "9").await.ok()["refunded"], 700);
    world.refund(None, "9").await.refused(409, "refund_exceeds_spend");
    assert_eq!(world.refund(None, "10").await.ok()["refunded"], 250);
    world.points("clawback", json!({ "order_id": "9" })).await.ok();
    assert_eq!(world.remainders().await, json!([900, 700, 250, 150]));
    world.audit().await;
}

#[tokio::test]
async fn an_import_is_repeatable_and_cannot_pass_half_done() {
    let (world, rows) = (World::new().await, history(&[100, 200, -50, 70]));
    world.import(&rows).await.refused(409, "wrong_phase");
    world.step("begin", json!({})).await.ok();
    world.import(&rows[..2]).await.ok();
    world.points("earn", json!({ "amount": 1 })).await.refused(409, "ledger_importing");
    world.spend(1, "o1").await.refused(409, "ledger_importing");
    world.step("convert", json!({ "rows": 4, "sum": 320 })).await.refused(409, "import_incomplete");

    let altered = perks_tests::world::merged(rows[1].clone(), json!({ "amount": 201 }));
    world.import(&[rows[2].clone(), altered]).await.refused(409, "legacy_row_conflict");
    assert_eq!(world.import(&rows).await.ok(), json!({ "changed": 2, "unchanged": 2 }));
    world.step("convert", json!({ "rows": 3, "sum": 250, "through_id": rows[2]["id"] })).await.ok();
    assert_eq!(world.wallet("ann").await, (320, 0));
}

#[tokio::test]
async fn activation_waits_for_every_wallet_to_be_converted_and_to_agree() {
    let world = World::converting(&[row("ann", 0, 10), row("bob", 0, 20), row("cy", 0, 30)]).await;
    world.step("pause", json!({})).await.ok();
    world.settle().await;
    world.step("reconcile", json!({})).await.refused(409, "conversion_unfinished");
    world.execute("ALTER TABLE perks.lots ADD CONSTRAINT cursed CHECK (original <> 20)").await;
    world.step("resume", json!({})).await.ok();
    world.settle().await;
    world.step("activate", json!({})).await.refused(409, "wallets_unconverted");
    assert_eq!(
        field(&world.all(&format!("{MIGRATION}/wallets?trouble=failed"), 1).await, "user_id"),
        json!(["bob"])
    );
    assert_eq!(world.wallet("bob").await, (20, 0));

    world.execute("ALTER TABLE perks.lots DROP CONSTRAINT cursed; UPDATE perks.lots SET remaining = 29 WHERE original = 30").await;
    world.activate(json!({})).await.refused(409, "not_reconciled");
    assert_eq!(
        field(&world.all(&format!("{MIGRATION}/wallets"), 1).await, "trouble"),
        json!(["mismatched"])
    );
    world.execute("UPDATE perks.lots SET remaining = original").await;
    assert_eq!(world.activate(json!({})).await.ok()["phase"], "active");
}

#[tokio::test]
async fn rows_imported_after_a_reconciliation_need_another() {
    let world = World::converting(&history(&[10])).await;
    world.activate(json!({ "legacy_expires_at": "2027-01-02" })).await.invalid("legacy_expires_at");
    world.set_time("2027-01-02").await;
    let late = row("bob", 0, 5);
    world.import(std::slice::from_ref(&late)).await.ok();
    world
        .import(&[perks_tests::world::merged(late, json!({ "kind": "REFUND" }))])
        .await
        .refused(409, "legacy_row_conflict");
    world.step("resume", json!({})).await.ok();
    world.drain().await;
    world.step("activate", json!({})).await.refused(409, "not_reconciled");
}

#[tokio::test]
async fn a_recall_of_points_that_an_import_holds_up_goes_on_afterwards() {
    let world = World::new().await;
    world.redeem("ann", &world.codes(json!({ "reward": { "points": 50 } })).await[0]).await.ok();
    world.step("begin", json!({})).await.ok();
    world
        .post("/v1/admin/coupon-batches/1/revoke", json!({ "scope": "all", "reason": "leaked" }))
        .await
        .ok();
    world.settle().await;
    assert_eq!(world.get("/v1/admin/jobs/1").await.ok()["paused"], true);
    world.step("convert", json!({ "rows": 0, "sum": 0 })).await.ok();
    world.settle().await;
    assert_eq!(world.wallet("ann").await, (0, 0));
}

#[tokio::test]
async fn expiry_is_off_until_activation_whose_date_reaches_every_converted_lot() {
    let world = World::converting(&history(&[100])).await;
    world.put("/v1/admin/settings", json!({ "default_expiry_days": 365 })).await.ok();
    world
        .points("earn", json!({ "amount": 1, "expires_at": "2028-01-01" }))
        .await
        .refused(409, "expiry_not_active");
    world.earn(20, None).await;
    world.activate(json!({ "legacy_expires_at": "2027-01-29" })).await.invalid("legacy_expires_at");
    world.activate(json!({ "legacy_expires_at": "2027-01-30" })).await.ok();
    world.earn(3, None).await;
    let expiries = field(&world.all("/v1/users/ann/points/lots", 9).await, "expires_at");
    assert_eq!(expiries, json!([at("2027-01-31"), at("2028-01-01"), null]));

    // A debit that arrived in time is met from the old lot, though that has expired before it is converted.
    world.import(&[row("ann", 1, -60), row("bob", 1, 7)]).await.ok();
    world.set_time("2027-01-31").await;
    for _ in ["unswept", "swept"] {
        assert_eq!((world.wallet("ann").await, world.wallet("bob").await), ((23, 0), (0, 0)));
        world.sweep().await;
    }
    assert_eq!(
        world.count("SELECT sum(amount) FROM perks.ledger WHERE kind = 'EXPIRED'").await,
        -47
    );
    world.audit().await;
}

#[tokio::test]
async fn a_debit_that_arrived_in_time_is_met_from_the_old_lot_though_an_older_one_came_too_late() {
    let world = World::converting(&history(&[100])).await;
    world.activate(json!({ "legacy_expires_at": "2027-01-30" })).await.ok();
    world.earn(100, None).await;
    world.import(&[row("ann", 2, -100)]).await.ok();
    world.set_time("2027-01-31").await;
    world.import(&[row("ann", 1, -10)]).await.ok();
    assert_eq!(world.wallet("ann").await, (90, 0));
}

#[tokio::test]
async fn a_late_debit_takes_converted_lots_then_others_then_makes_debt() {
    let world = World::converting(&history(&[30, 40])).await;
    world.earn(100, None).await;
    for (debit, remainders, debt) in
        [(-50, json!([20, 100]), 0), (-50, json!([70]), 0), (-75, json!([]), 5)]
    {
        world.import(&[row("ann", 9, debit)]).await.ok();
        world.step("resume", json!({})).await.ok();
        world.drain().await;
        assert_eq!((world.remainders().await, world.wallet("ann").await.1), (remainders, debt));
    }
    world.audit().await;
}

#[tokio::test]
async fn a_wallet_of_many_pages_converts_in_a_chunk_of_its_own() {
    let world = World::converting(&[row("before", 0, 1)]).await;
    world
        .execute(
            "SELECT perks.add_old_rows(array_agg('big' || n), array_agg('big'::text), array_agg(CASE n % 3 WHEN 0 THEN -1 ELSE 3 END::bigint),
                                       array_agg(timestamptz '2020-01-01'), NULL, NULL, 'test')
             FROM generate_series(1, 45000) AS n",
        )
        .await;
    world.import(&[row("after", 0, 1)]).await.ok();
    world.drain().await;
    assert_eq!(world.count("SELECT count(*) FROM perks.chunks").await, 3);
    assert_eq!(
        (world.wallet("big").await, world.count("SELECT count(*) FROM perks.lots").await),
        ((75_000, 0), 25_002)
    );
    world.audit().await;
}

#[tokio::test]
async fn the_commands_take_a_file_through_every_phase_and_say_what_is_next() {
    let dev = dev().await;
    assert!(dev.run(&["migration", "begin"]).contains("perks migration convert"));
    let ledger = |amount| {
        file(&format!(
            "id,user_id,amount,created_at,kind\n1,ann,\"5,000\",2020-01-01,earn\n2,ann,{amount},2020.02.01,USE\n"
        ))
    };
    let refused = dev.command(&["import", "ledger", name(&ledger(2_000))]).output().unwrap();
    assert!(
        String::from_utf8_lossy(&refused.stderr)
            .contains("line 3: amount: must not be positive for USE")
    );

    dev.run(&["import", "ledger", name(&ledger(-2_000))]);
    assert!(
        dev.run(&["migration", "convert", "--rows", "2", "--sum", "3000"])
            .contains("perks migration reconcile")
    );
    assert!(dev.run(&["migration", "reconcile"]).contains("perks migration activate"));
    assert!(dev.run(&["migration", "activate", "--json"]).contains(r#""phase": "active""#));
}

#[tokio::test]
async fn a_migration_can_be_called_off_until_something_is_converted() {
    let world = World::new().await;
    world.payers(1).await;
    world.earn(100, None).await;
    world.with_role("operator").await.step("begin", json!({})).await.refused(403, "forbidden");
    world.step("begin", json!({})).await.ok();
    for _ in 0..2 {
        world.import(&history(&[1; 6_000])).await.ok();
    }
    let held_up = world.campaign(json!({ "reward": { "points": 1 } })).await;
    world.drain().await;

    world.execute("CREATE SCHEMA perks_bridge").await;
    world.step("abort", json!({})).await.refused(409, "bridge_installed");
    world.execute("DROP SCHEMA perks_bridge").await;
    for _ in 0..2 {
        assert_eq!(world.step("abort", json!({})).await.ok()["phase"], "none");
    }
    assert_eq!(world.spend(30, "o").await.ok()["balance"], 70);
    world.settle().await;
    assert_eq!(world.progress(&held_up).await.0, "COMPLETED");
    world.audit().await;

    world.step("begin", json!({})).await.ok();
    world.import(&history(&[5])).await.ok();
    world.step("convert", json!({ "rows": 1, "sum": 5 })).await.ok();
    world.step("abort", json!({})).await.refused(409, "wrong_phase");
    assert_eq!(world.wallet("ann").await, (75, 0));
}
