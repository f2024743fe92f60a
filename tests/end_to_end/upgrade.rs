//! Data that a release stored opens, whole, in this build.
//!
//! `released/` holds a dump that the release made, and the replies that it gave, one to a line. The
//! dump has campaigns in every state, an open recall, a ledger migration with its bridge, debts and
//! idempotency records. Neither file is ever edited.

use std::process::{Command, Stdio};

use perks_core::schema::{self, Zone};
use perks_core::{Call, Db};
use perks_tests::old_ledger::MIGRATION;
use perks_tests::process::{ROOT, connect};
use perks_tests::world::{World, at, empty_database, eventually, includes, server, text};
use serde_json::{Value, json};

const CALLS: &str = include_str!("released/schema-8.jsonl");

/// The keys of the spends that were refunded in full. A repeat of one is the only answer that differs.
const REFUNDED_SPENDS: [&str; 2] = ["once-8", "once-10"];

/// The address of a database as the release left it.
pub async fn released_database() -> (String, String) {
    let (server, database) = (server().await, empty_database().await);
    let (url, dump) =
        (server.url(&database), format!("{ROOT}/tests/end_to_end/released/schema-8.sql"));
    let mut psql = Command::new(server.bin.join("psql"));
    psql.args(["--set=ON_ERROR_STOP=1", "--file", &dump, &url]).stdout(Stdio::null());
    assert!(psql.status().unwrap().success());
    (database, url)
}

fn calls() -> impl Iterator<Item = Value> {
    // The release left the actor of a gift's ledger entry empty.
    CALLS.lines().map(|line| {
        serde_json::from_str(&line.replace(r#""actor":null,"amount""#, r#""amount""#)).unwrap()
    })
}

async fn upgraded() -> World {
    let (database, url) = released_database().await;
    World::open(database, url, text(&calls().next().unwrap()["key"])).await
}

#[tokio::test]
async fn every_read_and_every_repeated_write_is_answered_as_the_release_answered_it() {
    let world = upgraded().await;
    // The log comes first, since reading other lists now adds to it.
    let (log, others): (Vec<_>, Vec<_>) = calls().partition(|call| call["path"] == "/v1/admin/log");
    for call in log.into_iter().chain(others) {
        let (caller, path) =
            (World { key: text(&call["key"]), ..world.clone() }, text(&call["path"]));
        let answer = match call["once"].as_str() {
            Some(key) => caller.post_once(&path, key, call["body"].clone()).await,
            None => caller.get(&path).await,
        };
        if REFUNDED_SPENDS.iter().any(|&key| call["once"] == key) {
            answer.refused(409, "spend_refunded");
            continue;
        }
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

/// They refuse to read a value of an enum that has gained a label, unless it is a job's kind.
#[tokio::test]
async fn the_released_functions_can_still_read_every_enum_and_every_key() {
    let enums = "SELECT enumtypid::regtype::text, array_agg(enumlabel::text ORDER BY enumsortorder)
                 FROM pg_enum WHERE enumtypid <> 'perks.job_kind'::regtype GROUP BY 1";
    let labels = async |url: &str| {
        let rows = connect(url).await.query(enums, &[]).await.unwrap();
        Vec::from_iter(rows.iter().map(|row| (row.get(0), row.get(1))))
    };
    let released: Vec<(String, Vec<String>)> = labels(&released_database().await.1).await;
    let world = upgraded().await;
    let now = labels(&world.url).await;
    assert_eq!(released.len(), 6);
    for before in released {
        assert!(now.contains(&before), "{before:?} has changed");
    }

    world.post("/v1/admin/keys", json!({ "name": "new", "role": "support" })).await.ok();
    let viewers = "SELECT count(*) FROM perks.api_keys WHERE name = 'new' AND role = 'viewer'";
    assert_eq!(world.count(viewers).await, 1);
    let as_released =
        "INSERT INTO perks.api_keys (name, role, secret_hash) VALUES ('old', 'operator', '')";
    world.execute(as_released).await;
    let keys = world.get("/v1/admin/keys").await.ok();
    assert_eq!([&keys["data"][0]["role"], &keys["data"][1]["role"]], ["operator", "support"]);
}

#[tokio::test]
async fn an_upgraded_database_moves_no_charge_until_it_is_told_to() {
    for (world, is_on) in [(upgraded().await, false), (World::new().await, true)] {
        let settings = world.get("/v1/admin/settings").await.ok();
        assert_eq!([&settings["defer_charges"], &settings["defer_app_store"]], [is_on, false]);
    }
}

#[tokio::test]
async fn stamps_that_the_release_stored_in_the_future_block_nothing() {
    let world = upgraded().await;
    world.set_time("2027-01-13 12:00").await;
    for user in ["typo", "soon"] {
        let renewal = json!({ "paid_until": "2027-02-01T00:00", "as_of": "2027-01-06" });
        assert_eq!(world.user(user, renewal).await["access_until"], at("2027-02-01"));
    }
    let refund = json!({ "user_id": "typo", "paid_at": "2026-06-01", "status": "REFUNDED", "as_of": "2027-01-06" });
    assert_eq!(world.put("/v1/payments/typo", refund).await.ok()["status"], "REFUNDED");
}

#[tokio::test]
async fn an_adjustment_that_the_release_made_can_be_revoked() {
    let world = upgraded().await;
    let ledger = world.all("/v1/users/ann/points/ledger", 100).await;
    let id = text(&ledger.iter().find(|entry| entry["amount"] == 5_000).unwrap()["id"]);
    let path = format!("/v1/admin/users/ann/points/adjustments/{id}/revoke");
    assert_eq!(world.post(&path, json!({ "reason": "a typo" })).await.ok()["amount"], -5_000);
    world.audit().await;
}

#[tokio::test(flavor = "multi_thread")]
async fn checkout_writes_while_an_index_is_built_and_a_build_that_was_cut_off_is_made_again() {
    let world = upgraded().await;
    world.execute("DROP INDEX perks.lots_by_expiry").await;
    let migrate = || {
        let db = Db::from_url(&world.url, 1).unwrap();
        tokio::spawn(async move { schema::migrate(&db, &Call::by("test"), Zone::Stored).await })
    };
    let (slow_write, cut_off) =
        (world.holding("LOCK perks.lots IN ROW EXCLUSIVE MODE").await, migrate());
    world.until_blocked(1).await;
    world.post("/v1/users/new/points/earn", json!({ "amount": 5 })).await.ok();

    let builder = "FROM pg_stat_progress_create_index WHERE datname = current_database()";
    world.execute(&format!("SELECT pg_terminate_backend(pid) {builder}")).await;
    assert!(cut_off.await.unwrap().is_err());
    drop(slow_write);
    let valid = "SELECT indisvalid::integer FROM pg_index WHERE indexrelid = 'perks.lots_by_expiry'::regclass";
    assert_eq!(world.count(valid).await, 0);
    migrate().await.unwrap().unwrap();
    assert_eq!(world.count(valid).await, 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_migration_that_meets_a_long_transaction_lets_requests_by_and_tries_again() {
    let (_, url) = released_database().await;
    let (holder, checkout) = (connect(&url).await, connect(&url).await);
    holder.batch_execute("BEGIN; SELECT FROM perks.campaigns").await.unwrap();
    let db = Db::from_url(&url, 1).unwrap();
    let migration =
        tokio::spawn(async move { schema::migrate(&db, &Call::by("test"), Zone::Stored).await });
    let waiting =
        "SELECT FROM pg_locks WHERE NOT granted AND relation = 'perks.campaigns'::regclass
        AND database = (SELECT oid FROM pg_database WHERE datname = current_database())";
    eventually("it waits", async || !checkout.query(waiting, &[]).await.unwrap().is_empty()).await;

    checkout.batch_execute("SELECT FROM perks.idempotency").await.unwrap();
    assert!(!migration.is_finished());
    drop(holder);
    assert!(migration.await.unwrap().unwrap() > 8);
}
