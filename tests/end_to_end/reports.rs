//! What finance reads.

use perks_tests::world::{World, field, text};
use serde_json::json;

#[tokio::test]
async fn finance_sees_what_is_outstanding_and_who_is_about_to_lose_points() {
    let world = World::new().await;
    for (user, amount, expires) in [
        ("ann", 1, Some("2027-01-31")),
        ("ann", 2, Some("2027-02-01")),
        ("bob", 4, Some("2027-01-05")),
        ("cy", 8, None),
    ] {
        world
            .post(
                &format!("/v1/users/{user}/points/earn"),
                json!({ "amount": amount, "expires_at": expires }),
            )
            .await
            .ok();
    }
    let months = json!([{ "month": "2027-01", "points": 5 }, { "month": "2027-02", "points": 2 }, { "month": null, "points": 8 }]);
    assert_eq!(
        world.get("/v1/admin/points/outstanding").await.ok(),
        json!({ "total": 15, "debt": 0, "unconverted": 0, "months": months })
    );
    assert_eq!(
        field(&world.all("/v1/admin/points/expiring?days=31", 1).await, "points"),
        json!([1, 4])
    );
    world.set_time("2027-01-06").await;
    world.sweep().await;
    assert_eq!(
        field(
            &world.all("/v1/admin/points/ledger?from=2027-01-02&through=2027-01-06", 1).await,
            "amount"
        ),
        json!([-4])
    );
}

#[tokio::test]
async fn a_month_ends_at_midnight_in_a_zone_that_is_off_by_three_quarters_of_an_hour() {
    let world = World::new().await;
    world.execute("UPDATE perks.settings SET time_zone = 'Asia/Kathmandu'").await;
    world.earn(1, Some("2027-02-01T00:00:00+05:45")).await;
    world.earn(2, Some("2027-02-01T00:00:00.000001+05:45")).await;
    assert_eq!(
        world.get("/v1/admin/points/outstanding").await.ok()["months"],
        json!([{ "month": "2027-01", "points": 1 }, { "month": "2027-02", "points": 2 }])
    );
}

#[tokio::test]
async fn a_period_is_found_beyond_what_one_page_searches() {
    let world = World::new().await;
    world.earn(1, None).await;
    world.execute("SELECT setval('perks.ledger_id_seq', 25000000)").await;
    world.set_time("2027-02-01").await;
    world.earn(2, None).await;
    let february = "/v1/admin/points/ledger?from=2027-02-01";
    assert_eq!(world.get(february).await.ok()["data"], json!([]));
    assert_eq!(field(&world.all(february, 100).await, "amount"), json!([2]));
}

#[tokio::test]
async fn reading_the_ledger_onward_never_misses_an_entry_that_commits_late() {
    let world = World::new().await;
    world.earn(1, None).await;
    let cursor = text(&world.get("/v1/admin/points/ledger").await.ok()["resume_cursor"]);
    let slow = world.holding("INSERT INTO perks.ledger (user_key, kind, amount, created_at) VALUES (1, 'EARN', 2, now())").await;
    world.earn(3, None).await;

    let reader = world.clone();
    let read = tokio::spawn(async move {
        reader.get(&format!("/v1/admin/points/ledger?cursor={cursor}")).await.ok()
    });
    let waiting = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND query LIKE 'SELECT virtualtransaction%'";
    perks_tests::world::eventually("the reader has met the writer", async || {
        world.count(waiting).await > 0
    })
    .await;
    slow.batch_execute("COMMIT").await.unwrap();
    assert_eq!(field(read.await.unwrap()["data"].as_array().unwrap(), "amount"), json!([2, 3]));
}
