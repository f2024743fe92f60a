//! Nothing that names an erased user is left, and every total is as it was.

use std::process::Command;

use perks_tests::billing::Billing;
use perks_tests::commands::dev;
use perks_tests::console::{Session, assert_says};
use perks_tests::providers::Store;
use perks_tests::world::{World, at, includes, server, text};
use serde_json::json;

use crate::subscriptions::ann_at;

/// The lines of a dump that hold this text, in either case.
async fn in_a_dump(world: &World, text: &str) -> Vec<String> {
    let dump = Command::new(server().await.bin.join("pg_dump"))
        .args(["--data-only", &world.url])
        .output()
        .unwrap();
    assert!(dump.status.success());
    let holds =
        |line: &&str| line.to_lowercase().contains(text) || line.contains(&hex::encode(text));
    String::from_utf8(dump.stdout).unwrap().lines().filter(holds).map(String::from).collect()
}

#[tokio::test]
async fn their_name_is_nowhere_in_a_dump_and_a_running_campaign_and_past_statements_are_unharmed() {
    let world = World::new().await;
    let post = async |path: &str, body| world.post(&format!("/v1/{path}"), body).await.ok();
    for user in ["zelda-guest", "zelda"] {
        world.user(user, json!({ "label": "Zelda Kim", "paid_until": "2027-06-30" })).await;
        let payment = json!({ "user_id": user, "paid_at": "2026-06-01", "status": "PAID" });
        world.put(&format!("/v1/payments/{user}-1"), payment).await.ok();
        world
            .subscribe(
                user,
                "zelda-monthly",
                json!({ "paid_until": "2027-01-20", "renews": false }),
            )
            .await;
        let gift = post(
            &format!("admin/users/{user}/gifts"),
            json!({ "reward": { "days": 3 }, "reason": "Zelda \"rang\"" }),
        )
        .await;
        post(
            &format!("admin/gifts/{}/revoke", text(&gift["id"])),
            json!({ "reason": "Not Zelda" }),
        )
        .await;
        post(
            &format!("admin/users/{user}/points/adjust"),
            json!({ "amount": 100, "reason": "Zelda again" }),
        )
        .await;
        let code = world.codes(json!({ "allow_subscribers": true })).await.remove(0);
        world.redeem(user, &code).await.ok();
        post("admin/coupons/revoke", json!({ "code": code, "reason": "Zelda resold it" })).await;
        for (action, more) in [
            ("spend", json!({})),
            ("hold", json!({ "minutes": 9_000 })),
            (
                "earn",
                json!({ "available_at": "on_confirm", "reason": "Zelda", "line_id": "zelda" }),
            ),
        ] {
            let body = json!({ "amount": 10, "order_id": format!("{user}-{action}") });
            post(&format!("users/{user}/points/{action}"), perks_tests::world::merged(body, more))
                .await;
        }
    }
    world.user("bob", json!({ "label": "Bob" })).await;
    post("users/bob/points/earn", json!({ "amount": 5, "order_id": "bobs-order" })).await;
    world.merge("zelda-guest", "zelda").await.ok();
    world.give("zelda", json!({ "days": 2 })).await;
    let list =
        post("admin/lists", json!({ "name": "n", "user_ids": ["zelda", "zelda-guest", "bob"] }))
            .await;
    world.user("zelda", json!({ "closed": true })).await;
    let audience = json!({ "audience": { "list_id": list["id"] } });
    world.campaign(audience.clone()).await;
    world.drain().await;
    world.set_time("2027-01-02").await;
    let (running, yesterday) =
        (world.campaign(audience).await, world.statement("2027-01-01", "2027-01-01").await);
    let chunks = world.produce().await;

    let dry_run = world.erase("zelda?dry_run=true").await.ok();
    let had = json!({ "balance": 160, "held": 20, "pending": 20, "free_seconds": 172_800, "merged_ids": ["zelda-guest"], "paid_until": at("2027-07-01") });
    assert!(includes(&dry_run, &had) && in_a_dump(&world, "zelda").await.len() > 40, "{dry_run}");
    assert!(includes(&world.erase("zelda").await.ok(), &had));
    assert_eq!(in_a_dump(&world, "zelda").await, [""; 0]);
    assert_eq!(in_a_dump(&world, "bobs-order").await.len(), 3);

    world.deliver(chunks).await;
    assert_eq!(world.progress(&running).await, ("COMPLETED".into(), [0, 1, 0, 1, 0]));
    assert_eq!(world.statement("2027-01-01", "2027-01-01").await, yesterday);
    let today = world.statement("2027-01-02", "2027-01-02").await;
    assert_eq!([&today["taken_back"], &today["closing"], &today["pending"]], [180, 5, 0]);
    assert!(text(&world.events("user.erased").await[0]["user_id"]).starts_with("erased-"));
    world.audit().await;
}

#[tokio::test]
async fn debt_is_written_off_erasing_twice_finds_nobody_and_the_id_is_then_a_new_user() {
    let world = World::new().await;
    world.points("earn", json!({ "amount": 10, "order_id": "e" })).await.ok();
    world.spend(10, "s").await.ok();
    world.points("clawback", json!({ "order_id": "e" })).await.ok();
    assert_eq!(world.erase("ann").await.ok()["debt"], 10);
    world.erase("ann").await.refused(404, "not_found");
    let written_off = &world.statement("2027-01-01", "2027-01-31").await["by_source"][1];
    assert!(includes(written_off, &json!({ "source": "erasure", "earned": 10 })));
    assert_eq!(
        world.points("earn", json!({ "amount": 3, "order_id": "e" })).await.ok()["balance"],
        3
    );
    assert_eq!(world.all("/v1/admin/users/ann/history", 9).await.len(), 1);
    world.audit().await;
}

#[tokio::test]
async fn a_write_that_waited_for_an_erasure_lands_on_a_new_user() {
    let world = World::new().await;
    world.earn(10, None).await;
    let (erased, earned) = world
        .in_order(
            "SELECT FROM perks.users FOR UPDATE",
            world.erase("ann"),
            world.points("earn", json!({ "amount": 1 })),
        )
        .await;
    assert_eq!([&erased.ok()["balance"], &earned.ok()["balance"]], [10, 1]);
    world.audit().await;
}

async fn users_named_ann(billing: &Billing) -> i64 {
    billing.count("SELECT count(*) FROM perks.users WHERE id = 'ann'").await
}

#[tokio::test]
async fn a_subscriber_must_cancel_first_and_later_webhooks_create_nobody() {
    for store in [Store::Stripe, Store::Google] {
        let (billing, _) = ann_at(store).await;
        billing.erase("ann").await.refused(409, "subscription_renews");
        billing.providers.state().cancel("ann");
        billing.take_webhooks().await;
        billing.hook(store, &json!({ "event": { "app_user_id": "ann" } })).await.ok();
        billing.erase("ann").await.ok();

        billing.providers.state().refund("ann");
        let late = billing.unsent_webhooks();
        assert!(!late.is_empty());
        for webhook in late {
            assert_eq!(billing.hook(store, &webhook.body).await.ok()["outcome"], "ignored");
        }
        assert_eq!(
            (users_named_ann(&billing).await, in_a_dump(&billing, "\"ann\"").await),
            (0, vec![])
        );
        billing.audit().await;
    }
}

#[tokio::test]
async fn the_console_and_the_command_show_first_what_would_go() {
    let world = World::new().await;
    world.earn(1_200, None).await;
    let (staff, page) = (Session::of(&world).await, "/console/user/account?id=ann");
    assert_says(
        &text(&staff.post(page, "do=erase").await.ok()),
        &["ann would be erased", "<dd>1,200</dd>"],
    );
    assert_eq!(world.wallet("ann").await.0, 1_200);
    assert_eq!(staff.post(page, "do=erase+confirmed").await.status, 303);
    assert_eq!(staff.get(page).await.status, 404);

    let dev = dev().await;
    dev.client()
        .post::<serde_json::Value>(&["users", "a/b", "points", "earn"], &json!({ "amount": 7 }))
        .await
        .unwrap();
    assert!(
        dev.run(&["user", "merge", "a/b", "--into", "c", "--dry-run"])
            .contains("c would then have the tier free and 7 points")
    );
    dev.run(&["user", "merge", "a/b", "--into", "c"]);
    assert!(dev.run(&["user", "erase", "c", "--dry-run"]).starts_with("c would be erased"));
    assert!(dev.run(&["user", "erase", "c"]).contains("a/b"));
    dev.run(&["audit"]);
}

#[tokio::test]
async fn a_customer_who_pays_again_on_the_same_store_subscription_is_a_new_user() {
    let (billing, _) = ann_at(Store::Google).await;
    let purchase = async |kind: &str, days: i64| {
        let at = (billing.now().await + chrono::TimeDelta::days(days)).timestamp_millis();
        let event = json!({
            "id": format!("{kind}{days}"), "type": kind, "app_user_id": "bob", "store": "APP_STORE", "product_id": "p",
            "original_transaction_id": "first", "transaction_id": format!("t{days}"), "environment": "PRODUCTION",
            "event_timestamp_ms": at + i64::from(kind == "EXPIRATION"), "purchased_at_ms": at, "expiration_at_ms": at + 86_400_000,
        });
        billing.hook(Store::Google, &json!({ "event": event })).await.ok()["outcome"].clone()
    };
    purchase("INITIAL_PURCHASE", -9).await;
    purchase("EXPIRATION", -9).await;
    billing.erase("bob").await.ok();
    assert_eq!(
        [purchase("RENEWAL", -8).await, purchase("RENEWAL", 1).await],
        ["ignored", "applied"]
    );
}
