//! Everything is in PostgreSQL, so a dump is a whole backup.

use std::process::Command;

use perks::postgres::Postgres;
use perks_core::campaign::{Campaign, Status};
use perks_tests::commands::{file, name};
use perks_tests::process::Dev;
use perks_tests::world::{World, eventually, text};
use serde_json::{Value, json};

#[tokio::test]
async fn a_dump_restored_into_a_new_server_passes_the_audit_and_finishes_its_campaigns() {
    let world = World::new().await;
    world.payers(6_000).await;
    world.earn(100, None).await;
    world.spend(30, "o1").await.ok();
    world.redeem("ann", &world.codes(json!({})).await[0]).await.ok();
    let cursor = text(&world.get("/v1/admin/points/ledger").await.ok()["resume_cursor"]);
    world.campaign(json!({})).await;
    world.deliver([world.produce().await[1]]).await;

    let (new, dump) = (Postgres::start(None, "").await.unwrap(), file(""));
    let run = |program: &str, args: &[&str]| {
        assert!(Command::new(new.bin.join(program)).args(args).status().unwrap().success());
    };
    run("pg_dump", &["--no-privileges", "--format=custom", "--file", name(&dump), &world.url]);
    run("pg_restore", &["--exit-on-error", "--dbname", &new.url("postgres"), name(&dump)]);

    let dev = Dev::start(&["--database-url", &new.url("postgres")]);
    let client = dev.client();
    let campaign = async || client.get::<Campaign>(&["admin", "campaigns", "1"]).await.unwrap();
    eventually("the campaign completes", async || campaign().await.status == Status::Completed)
        .await;
    assert_eq!(campaign().await.counts.completed, 6_000);

    client
        .post::<Value>(&["users", "ann", "points", "refund"], &json!({ "order_id": "o1" }))
        .await
        .unwrap();
    let onward = client
        .request(reqwest::Method::GET, &["admin", "points", "ledger"])
        .query(&[("cursor", cursor)]);
    assert_eq!(
        onward.send().await.unwrap().json::<Value>().await.unwrap()["data"][0]["kind"],
        "REFUND"
    );
    dev.run(&["audit"]);
}
