//! `perks doctor`, and the checkup that it starts.

use perks_core::checkup::{self, probe::Target};
use perks_core::job::{Hint, Worker};
use perks_tests::process::{Dev, perks};
use perks_tests::world::{World, text};
use serde_json::{Value, json};

async fn started(world: &World) -> String {
    let checkup = json!({ "url": "https://perks.example/health" });
    format!(
        "/v1/admin/checkups/{}",
        text(&world.post("/v1/admin/checkups", checkup).await.ok()["id"])
    )
}

fn with_status(checkup: &Value, status: &str) -> Vec<String> {
    let checks = checkup["checks"].as_array().unwrap().iter();
    assert!(checks.clone().all(|check| check["mend"].is_string() == (check["status"] == "failed")));
    checks.filter(|check| check["status"] == status).map(|check| text(&check["name"])).collect()
}

fn detail(checkup: &Value, name: &str) -> String {
    text(
        &checkup["checks"].as_array().unwrap().iter().find(|check| check["name"] == name).unwrap()
            ["detail"],
    )
}

async fn be_the_courier(world: &World, outcome: impl Fn(&Target) -> Result<(), String>) {
    while let Some(probe) = { world.queues.held().courier_probes.pop() } {
        let outcome = outcome(&probe.target);
        checkup::take_report(&world.jobs, &probe.report(outcome)).await.unwrap();
    }
}

#[tokio::test]
async fn a_check_waits_until_its_probe_arrives_and_no_user_is_touched() {
    let world = World::new().await;
    world.execute("UPDATE perks.settings SET has_stripe_key = true").await;
    let path = started(&world).await;
    assert_eq!(with_status(&world.get(&path).await.ok(), "waiting").len(), 11);

    world.drain().await;
    be_the_courier(&world, |_| Ok(())).await;
    let schedules =
        ["schedule.grant-producer", "schedule.expiry-sweep", "schedule.ledger-migration"];
    assert_eq!(with_status(&world.get(&path).await.ok(), "waiting"), schedules);

    let fired = std::mem::take(&mut world.queues.held().scheduled_probes);
    assert_eq!(fired.len(), 2 * schedules.len());
    world.deliver(fired).await;
    let checkup = world.get(&path).await.ok();
    assert_eq!(with_status(&checkup, "passed").len(), 13);
    assert_eq!(
        with_status(&checkup, "skipped"),
        ["database.history", "database.idle_sessions", "courier.revenuecat"]
    );
    assert_eq!(
        world
            .count("(SELECT count(*) FROM perks.users) + (SELECT count(*) FROM perks.outbox)")
            .await,
        0
    );
}

#[tokio::test]
async fn each_broken_part_fails_its_own_check_and_those_behind_it_are_skipped() {
    let world = World::new().await;
    world
        .execute("UPDATE perks.settings SET has_stripe_key = true; DROP EXTENSION pg_trgm CASCADE")
        .await;
    world.execute("GRANT DELETE ON perks.ledger TO perks_app").await;
    world.queues.held().is_deployed = true;
    world.queues.held().refuse_schedules = true;
    let path = started(&world).await;
    let is_lost = |hint: &Hint| matches!(hint, Hint::Probe { to: Worker::GrantProducer, .. });
    world.deliver(world.queues.take_messages().into_iter().filter(|hint| !is_lost(hint))).await;
    let is_a_provider = |target: &Target| matches!(target, Target::Provider(_));
    be_the_courier(
        &world,
        |target| if is_a_provider(target) { Err("a wrong key".into()) } else { Ok(()) },
    )
    .await;
    assert_eq!(
        with_status(&world.get(&path).await.ok(), "waiting"),
        ["queue.grant-producer", "queue.grant-consumer"]
    );

    world.set_time("2027-01-01 00:02").await;
    let checkup = world.get(&path).await.ok();
    assert_eq!(
        with_status(&checkup, "failed").join(" "),
        "database.history database.idle_sessions database.search queue.grant-producer courier.stripe \
         schedule.grant-producer schedule.expiry-sweep schedule.ledger-migration"
    );
    assert_eq!(with_status(&checkup, "skipped"), ["queue.grant-consumer", "courier.revenuecat"]);
    assert_eq!(detail(&checkup, "courier.stripe"), "a wrong key");
    assert!(detail(&checkup, "schedule.expiry-sweep").ends_with("Scheduler is down"));
}

#[tokio::test]
async fn a_deployed_courier_is_not_sent_to_a_private_address() {
    let world = World::new().await;
    world.queues.held().is_deployed = true;
    world.post("/v1/admin/checkups", json!({ "url": "https://127.0.0.1/" })).await.ok();
    world.drain().await;
    assert!(
        matches!(&world.queues.held().courier_probes[..], [only] if matches!(only.target, Target::Nothing))
    );
}

#[tokio::test]
async fn the_command_passes_a_sound_stack_and_names_the_mend_for_what_is_wrong() {
    let sound = perks_tests::commands::dev().await;
    let printed = sound.run(&["doctor", "--skip-schedules"]);
    assert!(printed.contains("ok       The courier reaches the internet"), "{printed}");
    assert!(printed.ends_with("17 passed, 0 failed, 7 skipped.\n"), "{printed}");

    let mut with_no_provider = perks();
    with_no_provider.env("PERKS_STRIPE_KEY", "sk_test_wrong");
    let unsound = Dev::start_program(
        with_no_provider,
        &["--trust-app-tokens", "--database-url", &sound.database_url],
    );
    for (variable, value, failed) in [
        ("PERKS_KEY", &*unsound.key, &["api.strangers", "courier.stripe"][..]),
        ("PERKS_KEY", "wrong", &["api.admin"]),
        ("PERKS_URL", "http://127.0.0.1:9", &["api.health"]),
    ] {
        let output = unsound
            .command(&["doctor", "--skip-schedules", "--json"])
            .env(variable, value)
            .output()
            .unwrap();
        assert!(!output.status.success());
        assert_eq!(with_status(&serde_json::from_slice(&output.stdout).unwrap(), "failed"), failed);
    }
}
