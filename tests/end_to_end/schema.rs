//! A build refuses a database that is not its own, and a zone changes only on purpose.

use std::process::Stdio;

use perks_tests::process::{Dev, Running, perks};
use perks_tests::world::{World, eventually};
use serde_json::Value;

/// What a command says as it fails.
async fn refusal(args: &[&str]) -> String {
    let mut command = perks();
    let mut running =
        Running(command.args(args).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap());
    eventually("it stops", async || running.0.try_wait().unwrap().is_some()).await;
    assert!(!running.0.wait().unwrap().success());
    std::io::read_to_string(running.0.stderr.take().unwrap()).unwrap()
}

#[tokio::test]
async fn a_newer_or_different_schema_stops_perks_dev_and_the_audit() {
    for (change, code, complaint) in [
        (
            "INSERT INTO perks.migrations SELECT max(version) + 1 FROM perks.migrations",
            "schema_newer",
            "newer than this build",
        ),
        (
            "UPDATE perks.migrations SET checksum = 'x' WHERE version = 3",
            "schema_differs",
            "migration 3",
        ),
    ] {
        let world = World::new().await;
        world.execute(change).await;
        world.get("/v1/admin/audit").await.refused(409, code);
        for command in [&["dev", "--port", "0"][..], &["audit"]] {
            let said = refusal(&[command, &["--database-url", &world.url]].concat()).await;
            assert!(said.contains(complaint), "{said}");
        }
    }
}

#[tokio::test]
async fn a_stored_zone_changes_only_when_that_is_asked_for_and_is_logged() {
    let world = World::new().await;
    world.execute("UPDATE perks.settings SET time_zone = 'UTC'").await;
    let said =
        refusal(&["dev", "--port", "0", "--time-zone", "Asia/Seoul", "--database-url", &world.url])
            .await;
    assert!(
        said.contains("is UTC, not Asia/Seoul") && said.contains("--change-time-zone"),
        "{said}"
    );
    assert_eq!(world.get("/v1/admin/settings").await.ok()["time_zone"], "UTC");

    let _dev = Dev::start(&["--database-url", &world.url, "--change-time-zone"]);
    assert_eq!(world.get("/v1/admin/settings").await.ok()["time_zone"], "Asia/Seoul");
    let log = world.all("/v1/admin/log", 10).await;
    assert!(
        log.iter().any(|entry: &Value| entry["action"] == "settings.time_zone"
            && entry["detail"]["from"] == "UTC")
    );
}
