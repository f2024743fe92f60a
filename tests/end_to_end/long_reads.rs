//! Reads of whole tables come in pieces, which add up to the whole.

use perks_tests::console::{Session, hidden};
use perks_tests::process::Dev;
use perks_tests::world::{World, field, text};
use serde_json::{Value, json};

/// Three payers with expiring points, whose keys are as far apart as in a database of millions.
async fn far_apart() -> World {
    let world = World::new().await;
    for (user, key) in [("a", 1), ("b", 2_500_000), ("c", 5_000_000)] {
        world.execute(&format!("ALTER TABLE perks.users ALTER key RESTART {key}")).await;
        let payment = json!({ "user_id": user, "paid_at": "2026-06-01", "status": "PAID" });
        world.put(&format!("/v1/payments/{user}"), payment).await.ok();
        world.give(user, json!({ "points": 10, "expires_in_days": 5 })).await;
    }
    world
}

/// The last reply, and how many there were.
async fn in_pieces(world: &World, method: &str, path: &str, body: &Value) -> (Value, usize) {
    let mut replies = vec![json!({ "next_cursor": "start" })];
    while let Some(cursor) = replies.last().unwrap()["next_cursor"].as_str() {
        let request = world.request(method, &format!("{path}?cursor={cursor}"));
        replies.push(world.send(request, body).await.ok());
    }
    (replies.pop().unwrap(), replies.len())
}

#[tokio::test]
async fn a_preview_and_the_points_outstanding_are_the_same_in_pieces_as_whole() {
    let world = far_apart().await;
    let preview = json!({ "audience": { "paid_from": "2026-01-01", "paid_through": "2026-12-31" }, "reward": { "days": 10 } });
    for (method, path) in
        [("POST", "/v1/admin/campaigns/preview"), ("GET", "/v1/admin/points/outstanding")]
    {
        let whole = world.send(world.request(method, path), &preview).await.ok();
        let (last, pieces) = in_pieces(&world, method, path, &preview).await;
        assert!(pieces >= 3 && whole["total"] == 30, "{pieces} {whole}");
        assert_eq!(last, whole);
    }

    let dev = Dev::start(&["--database-url", &world.url]);
    let command = "campaigns preview --paid-from 2026-01-01 --paid-through 2026-12-31 --days 1";
    assert!(dev.run(&command.split(' ').collect::<Vec<_>>()).contains("1 day to 3 users"));

    let session = Session::of(&world).await;
    let form = "do=preview&name=n&paid_from=2026-01-01&paid_through=2026-12-31&size=1&when=now";
    let mut page = text(&session.post("/console/campaigns/new", form).await.body);
    while page.contains("data-continue") {
        let form = format!("{form}&cursor={}", hidden(&page, "cursor"));
        page = text(&session.post("/console/campaigns/new", &form).await.body);
    }
    assert!(page.contains("Give 1 day to 3 users"));
}

#[tokio::test]
async fn a_long_list_is_counted_whole() {
    let world = far_apart().await;
    world.post("/v1/admin/lists", json!({ "name": "n", "user_ids": ["a", "c"] })).await.ok();
    world
        .execute(
            "INSERT INTO perks.list_members SELECT 1, 'b' || n FROM generate_series(1, 99998) AS n",
        )
        .await;
    let preview = json!({ "audience": { "list_id": "1" }, "reward": { "days": 1 } });
    let counted = world.post("/v1/admin/campaigns/preview", preview).await.ok();
    assert_eq!((&counted["targets"], &counted["total"]), (&json!(100_000), &json!(2)));
}

#[tokio::test]
async fn the_audit_counts_a_rules_violations_across_its_pieces() {
    let world = far_apart().await;
    world.execute("UPDATE perks.users SET gift_count = 7").await;
    assert_eq!(world.get("/v1/admin/audit").await.ok()["data"], json!([]));
    let mut findings = world.all("/v1/admin/audit", 1).await;
    findings.retain(|finding| finding["violations"] != 0);
    assert_eq!(field(&findings, "examples"), json!([["user a", "user b", "user c"]]));
}

#[tokio::test]
async fn expiring_points_are_listed_for_every_user_who_is_not_closed() {
    let world = far_apart().await;
    world.user("b", json!({ "closed": true })).await;
    let listed = world.all("/v1/admin/points/expiring?days=30", 1).await;
    assert_eq!(field(&listed, "user_id"), json!(["a", "c"]));
}
