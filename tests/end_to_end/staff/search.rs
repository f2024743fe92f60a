//! One search, and the filters on lists.

use perks_tests::world::{World, field, text};
use serde_json::{Value, json};

async fn search(world: &World, words: &str) -> Value {
    world.post("/v1/admin/search", json!({ "q": words })).await.ok()
}

#[tokio::test]
async fn a_user_is_found_by_any_part_in_any_form_with_or_without_the_index() {
    let world = World::new().await;
    let decomposed = "\u{1100}\u{1175}\u{11b7}\u{1109}\u{1165}\u{110b}\u{1167}\u{11ab}";
    for (id, label) in [
        ("cus_8841", decomposed),
        ("b", "René O'Neil <rene@example.com>"),
        ("c", "100% a\\b"),
        ("d", "1000 axb"),
    ] {
        world.user(id, json!({ "label": label })).await;
    }
    assert_eq!(
        world.count("SELECT count(*) FROM pg_indexes WHERE indexname = 'users_by_any_part'").await,
        1
    );
    for change in ["", "DROP EXTENSION pg_trgm CASCADE"] {
        world.execute(change).await;
        for (words, user) in [
            ("884", "cus_8841"),
            ("８８４１", "cus_8841"),
            ("서연", "cus_8841"),
            ("RENE\u{301} o'", "b"),
            (" @EXAMPLE. ", "b"),
            ("0%", "c"),
            ("a\\b", "c"),
            ("_", "cus_8841"),
        ] {
            assert_eq!(
                field(search(&world, words).await["users"].as_array().unwrap(), "user_id"),
                json!([user]),
                "{words} {change}"
            );
        }
    }
}

#[tokio::test]
async fn an_order_a_payment_a_code_and_a_campaign_are_found() {
    let world = World::new().await;
    world.pay("ann", "2026-05-01", 9_900).await;
    world.post("/v1/users/ann/points/earn", json!({ "amount": 5, "order_id": "A-17" })).await.ok();
    world
        .post(
            "/v1/users/bob/points/earn",
            json!({ "amount": 5, "order_id": "A-18", "available_at": "on_confirm" }),
        )
        .await
        .ok();
    let code = world.codes(json!({})).await.remove(0);
    world.campaign(json!({})).await;
    world.offer(json!({})).await;
    let support = world.with_role("support").await;
    assert_eq!(search(&support, "A-17").await["order_of"], json!(["ann"]));
    assert_eq!(search(&support, "A-18").await["order_of"], json!(["bob"]));
    assert_eq!(search(&support, "ann-2026-05-01").await["payment"]["amount"], 9_900);
    assert_eq!(search(&support, "useo").await["campaigns"][0]["name"], "Chuseok");
    assert_eq!(search(&support, "MN FA").await["batches"][0]["name"], "Autumn fair");
    assert_eq!(search(&support, "inviting").await["offers"][0]["key"], "invited");
    assert_eq!(search(&support, &code.to_lowercase()).await["code"]["status"], "UNUSED");
    for guess in 0..30 {
        assert_eq!(search(&support, &format!("GUESS{guess}")).await["codes_skipped"], false);
    }
    let throttled = search(&support, &code).await;
    assert_eq!((&throttled["codes_skipped"], &throttled["code"]), (&json!(true), &Value::Null));
    assert_eq!(search(&support, "A-17").await["order_of"], json!(["ann"]));
    assert!(!json!(world.all("/v1/admin/log", 100).await).to_string().contains(&code));
}

#[tokio::test]
async fn lists_are_filtered() {
    let world = World::new().await;
    world.payers(1).await;
    for name in ["Spring", "Summer", "Late spring"] {
        world.campaign(json!({ "name": name, "scheduled_at": "2027-02-01" })).await;
    }
    world.act("/v1/admin/campaigns/1", "cancel").await.ok();
    world.codes(json!({ "name": "Old", "valid_until": "2027-01-01" })).await;
    world.codes(json!({})).await;
    world.set_time("2027-01-02 09:00").await;
    world.give("u1", json!({ "days": 1 })).await;
    for (path, name, found) in [
        ("campaigns?q=SPRING", "name", json!(["Late spring", "Spring"])),
        ("campaigns?status=CANCELLED", "name", json!(["Spring"])),
        ("coupon-batches?expired=true", "name", json!(["Old"])),
        ("coupon-batches?q=fair&expired=false", "name", json!(["Autumn fair"])),
        ("log?action=campaign.&subject=1", "action", json!(["campaign.cancel", "campaign.create"])),
        ("log?from=2027-01-02", "action", json!(["gift.give"])),
        ("log?actor=nobody", "action", json!([])),
    ] {
        assert_eq!(field(&world.all(&format!("/v1/admin/{path}"), 1).await, name), found, "{path}");
    }
}

#[tokio::test]
async fn a_users_refused_codes_say_why_and_give_no_code_away() {
    let world = World::new().await;
    let codes = world.codes(json!({})).await;
    world.redeem("ann", &codes[0]).await.ok();
    for code in [&codes[1], "NOSUCHCODE"] {
        assert_ne!(world.redeem("ann", code).await.status, 200);
    }
    let refused = world.get("/v1/admin/users/ann/refused-codes").await.ok()["data"].take();
    let refused = refused.as_array().unwrap();
    assert_eq!(field(refused, "reason")[0], "coupon_not_found");
    assert_eq!(
        (
            text(&refused[0]["typed"]).matches('•').count(),
            &refused[1]["reason"],
            &refused[1]["serial"]
        ),
        (7, &json!("coupon_limit_reached"), &json!(2))
    );
    assert!(!json!(refused).to_string().contains(&codes[1][codes[1].len() - 4..]));
    world.erase("ann").await.ok();
    assert_eq!(world.count("SELECT count(*) FROM perks.refused_codes").await, 0);
}
