//! Data that a release stored opens, whole, in this build.
//!
//! `released/` holds a dump that the release made, and the replies that it gave, one to a line. The
//! dump has campaigns in every state, an open recall, a ledger migration with its bridge, debts and
//! idempotency records. Neither file is ever edited.

use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::migration::MIGRATION;
use crate::support::process::ROOT;
use crate::support::world::{World, empty_database, includes, server, text};

const CALLS: &str = include_str!("released/schema-8.jsonl");

/// The address of a database as the release left it.
pub async fn released_database() -> (String, String) {
    let (server, database) = (server().await, empty_database().await);
    let (url, dump) =
        (server.url(&database), format!("{ROOT}/cli/tests/perks/released/schema-8.sql"));
    let mut psql = Command::new(server.bin.join("psql"));
    psql.args(["--set=ON_ERROR_STOP=1", "--file", &dump, &url]).stdout(Stdio::null());
    assert!(psql.status().unwrap().success());
    (database, url)
}

fn calls() -> impl Iterator<Item = Value> {
    CALLS.lines().map(|line| serde_json::from_str(line).unwrap())
}

async fn upgraded() -> World {
    let (database, url) = released_database().await;
    World::open(database, url, text(&calls().next().unwrap()["key"])).await
}

#[tokio::test]
async fn every_read_and_every_repeated_write_is_answered_as_the_release_answered_it() {
    let world = upgraded().await;
    for call in calls() {
        let (caller, path) =
            (World { key: text(&call["key"]), ..world.clone() }, text(&call["path"]));
        let answer = match call["once"].as_str() {
            Some(key) => caller.post_once(&path, key, call["body"].clone()).await,
            None => caller.get(&path).await,
        };
        assert_eq!(
            answer.headers.contains_key("idempotent-replayed"),
            call["method"] == "POST",
            "{path}"
        );
        assert!(
            includes(&answer.body, &call["reply"]),
            "{path}: {} is not {}",
            answer.body,
            call["reply"]
        );
    }
    world.audit().await;
}

#[tokio::test]
async fn the_jobs_that_the_release_left_open_end_and_its_bridge_goes_on_working() {
    let world = upgraded().await;
    world.jobs.restart().await.unwrap();
    world.settle().await;
    world.act("/v1/admin/campaigns/3", "dismiss").await.ok();
    assert_eq!(world.count("SELECT count(*) FROM perks.jobs WHERE ended_at IS NULL").await, 0);
    for campaign in ["/v1/admin/campaigns/4", "/v1/admin/campaigns/5"] {
        assert_eq!(world.progress(campaign).await, ("COMPLETED".into(), [0, 5, 0, 1, 0]));
    }
    assert_eq!(world.get("/v1/admin/coupon-batches/2").await.ok()["counts"]["revoked"], 2);

    world.execute("INSERT INTO q_money (user_id, type, amount) VALUES ('old1', 'USE', -500)").await;
    world.post("/v1/users/old1/points/refund", json!({ "order_id": "o1" })).await.ok();
    let mirrored = "SELECT sum(amount) FROM q_money WHERE user_id = 'old1'";
    assert_eq!((world.wallet("old1").await, world.count(mirrored).await), ((7_500, 0), 7_500));
    assert_eq!([world.wallet("bob").await, world.wallet("old3").await], [(0, 250), (0, 60)]);
    world.activate(json!({})).await.ok();
    assert_eq!(world.get(MIGRATION).await.ok()["legacy_wallets"], 0);
    world.audit().await;
}
