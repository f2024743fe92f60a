//! No request waits without end, and each is answered with a problem document.

use std::time::Duration;

use futures_util::future::join_all;
use perks_core::job::Hint;
use perks_core::{Db, Jobs};
use perks_tests::world::{World, eventually};
use serde_json::json;
use tokio::time::{Instant, timeout};

#[tokio::test]
async fn behind_a_table_lock_every_call_is_turned_away_while_the_lock_is_still_held() {
    let world = World::new().await;
    world.earn(100, None).await;
    let code = world.codes(json!({})).await.remove(0);
    let _lock = world.holding("LOCK perks.users").await;
    // A warm connection waits as it runs a statement, and a new one as it prepares it.
    let calls = [world.clone(), world.through(&world.url, 8)].map(async |world| {
        let (tier, earn, spend, redeem) = tokio::join!(
            world.get("/v1/users/ann/tier"),
            world.points("earn", json!({ "amount": 1 })),
            world.spend(1, "o"),
            world.redeem("ann", &code),
        );
        [tier, earn, spend, redeem]
    });
    let answers = timeout(Duration::from_secs(20), join_all(calls)).await.expect("no answer came");
    for answer in answers.iter().flatten() {
        answer.refused(503, "unavailable");
        assert!(answer.headers.contains_key("retry-after"));
    }
}

#[tokio::test]
async fn a_request_that_would_outlive_its_function_is_answered_and_its_query_stops() {
    let world = World::new().await;
    world.execute("CREATE VIEW perks_audience.slow AS SELECT pg_sleep(600)::text AS user_id").await;
    let preview = json!({ "audience": { "view": "slow" }, "reward": { "days": 1 } });
    let deadline = perks_api::Deadline(Instant::now() + Duration::from_secs(2));
    let request = world.request("POST", "/v1/admin/campaigns/preview").extension(deadline);
    let answer = world.send(request, preview).await;
    answer.refused(503, "unavailable");
    assert!(answer.headers.contains_key("retry-after"));
    let sleeping = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'";
    eventually("the query stops", async || world.count(sleeping).await == 0).await;
}

#[tokio::test]
async fn a_worker_outwaits_a_database_that_is_waking() {
    let world = World::new().await;
    let role = format!("waking_{}", world.database);
    let db = Db::from_url(&world.url.replacen("postgres@", &format!("{role}@"), 1), 1).unwrap();
    let run = |db| {
        let jobs = Jobs::new(db, world.queues.clone());
        async move { jobs.run(Hint::Daily, Instant::now() + Duration::from_secs(60)).await }
    };
    assert!(run(db.clone()).await.unwrap_err().is_transient());
    let wake = async {
        world
            .execute(&format!("SELECT pg_sleep(0.3); CREATE ROLE {role} LOGIN IN ROLE perks_app"))
            .await;
    };
    tokio::join!(run(db.with_patience(Duration::from_secs(60))), wake).0.unwrap();
}
