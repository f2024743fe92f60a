//! The `perks` program, run as its users run it.

use std::path::Path;

use perks_core::campaign::{Campaign, Status};
use perks_tests::commands::{dev, file, name};
use perks_tests::process::{Dev, connect, perks};
use perks_tests::world::{eventually, plan, text};
use serde_json::{Value, json};

async fn completed(dev: &Dev, id: &str) -> Campaign {
    let get = async || dev.client().get::<Campaign>(&["admin", "campaigns", id]).await.unwrap();
    eventually("the campaign completes", async || get().await.status == Status::Completed).await;
    get().await
}

#[test]
fn the_demo_runs_a_campaign_and_passes_its_audit() {
    let output = perks().args(["demo", "--users", "1000"]).output().unwrap();
    let printed = String::from_utf8(output.stdout).unwrap();
    assert!(
        output.status.success()
            && printed.contains("800 granted")
            && printed.contains("invariants hold"),
        "{printed}"
    );
}

#[tokio::test]
async fn imported_files_make_a_campaign_that_starts_on_time_and_audits_clean() {
    let dev = dev().await;
    let orders: String =
        (0..25_000).map(|n| format!("{n},{:05},2026-03-01\n", n % 3_000)).collect();
    let orders = file(&format!("order,customer,date\n{orders}"));
    let import = [
        "import",
        "payments",
        name(&orders),
        "--map",
        "id=order",
        "--map",
        "user_id=customer",
        "--map",
        "paid_at=date",
        "--set",
        "status=PAID",
    ];
    assert_eq!(dev.run(&import), "25,000 rows: 25,000 stored, 0 unchanged.\n");
    assert_eq!(dev.run(&import), "25,000 rows: 0 stored, 25,000 unchanged.\n");
    let users = file("user_id,paid_until\n00001,forever\n");
    assert_eq!(dev.run(&["import", "users", name(&users)]), "1 row: 1 stored, 0 unchanged.\n");
    let list = file("user_id\n00001\n00002\n00002\n");
    assert_eq!([(); 2].map(|()| dev.run(&["import", "list", name(&list)])), ["1\n", "1\n"]);

    let due = chrono::Utc::now() + chrono::TimeDelta::milliseconds(2_500);
    for changes in [json!({ "scheduled_at": due }), json!({ "audience": { "list_id": "1" } })] {
        dev.client().post::<Value>(&["admin", "campaigns"], &plan(changes)).await.unwrap();
    }
    let scheduled = completed(&dev, "1").await;
    assert_eq!(
        (scheduled.counts.completed, completed(&dev, "2").await.counts.completed),
        (3_000, 2)
    );
    assert!(scheduled.produced_at.unwrap() >= due);
    assert!(dev.run(&["audit"]).contains("invariants hold"));

    connect(&dev.database_url)
        .await
        .batch_execute("DELETE FROM perks.gifts WHERE user_key = 9")
        .await
        .unwrap();
    let broken = perks().args(["audit", "--database-url", &dev.database_url]).output().unwrap();
    assert!(!broken.status.success() && String::from_utf8_lossy(&broken.stdout).contains("BROKEN"));
}

#[tokio::test]
async fn every_bad_line_is_named_before_anything_is_loaded() {
    let dev = dev().await;
    let line = |n| format!("u{n},{}\n", if n == 7 || n == 40_000 { "soon" } else { "2027-01-01" });
    let users =
        file(&format!("user_id,paid_until\n{}", (2..=40_001).map(line).collect::<String>()));
    let output = dev.command(&["import", "users", name(&users)]).output().unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    assert!(
        !output.status.success() && said.contains("line 7: ") && said.contains("line 40000: "),
        "{said}"
    );
    assert_eq!(dev.client().get::<Value>(&["admin", "users"]).await.unwrap()["data"], json!([]));
}

#[tokio::test]
async fn a_killed_dev_leaves_no_server_and_its_data_folder_picks_up_where_it_was() {
    // Closed to all but its owner, as a home folder is.
    let home = tempfile::Builder::new()
        .permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700))
        .tempdir()
        .unwrap();
    let data = home.path().join("my data");
    let first = Dev::start(&["--data", name(&data)]);
    let payment = json!({ "user_id": "ann", "paid_at": "2026-05-01", "status": "PAID" });
    first.client().put::<Value>(&["payments", "1"], &payment).await.unwrap();
    let checkout = connect(&first.database_url).await;
    checkout.batch_execute("BEGIN; SELECT FROM perks.users FOR UPDATE").await.unwrap();
    first.client().post::<Value>(&["admin", "campaigns"], &plan(json!({}))).await.unwrap();

    let socket_dir = first.database_url.split_once("host=").unwrap().1.to_owned();
    drop(first.process);
    eventually("the server has stopped", async || !Path::new(&socket_dir).exists()).await;
    assert!(!data.join("postgres/cluster/postmaster.pid").exists());

    let second = Dev::start(&["--data", name(&data)]);
    assert_eq!(completed(&second, "1").await.counts.completed, 1);
    let fsync = connect(&second.database_url).await.query_one("SHOW fsync", &[]).await.unwrap();
    assert_eq!(fsync.get::<_, &str>(0), "on");
}

#[tokio::test]
async fn the_everyday_commands_do_their_jobs() {
    let dev = dev().await;
    dev.run(&["import", "users", name(&file("user_id\na/b c\n"))]);
    let list = dev.run(&["import", "list", name(&file("user_id\na/b c\ntypo\n"))]);
    let plan = ["--list", list.trim(), "--months", "3"];
    assert!(
        dev.run(&[&["campaigns", "preview"][..], &plan].concat()).contains("3 months to 1 user")
    );
    assert!(
        dev.run(&[&["campaigns", "create", "Chuseok", "--at", "now"][..], &plan].concat())
            .contains("perks export failures 1")
    );
    assert!(dev.run(&["export", "failures", "1"]).contains("typo,FAILED,,,,0,unknown_user"));
    assert!(dev.run(&["campaigns", "why", "1", "nobody"]).contains("not on the list"));
    assert!(dev.run(&["campaigns", "revoke", "1", "--reason", "too soon"]).contains("REVOKED"));
    assert!(dev.run(&["campaigns", "list"]).contains("Chuseok"));
    dev.run(&["user", "give", "a/b c", "--points", "50", "--reason", "sorry"]);
    assert!(
        dev.run(&["user", "show", "a/b c"]).contains("50")
            && dev.run(&["user", "history", "a/b c"]).contains("too soon")
    );

    dev.run(&[
        "coupons",
        "issue",
        "Fair",
        "--days",
        "7",
        "--count",
        "1500",
        "--prefix",
        "fall",
        "--valid-until",
        "2999-03-31",
    ]);
    let printed = dev.run(&["export", "codes", "1"]);
    let last = regex::Regex::new(r"\n1500,(FALL-\w{4}-\w{4}),2999-03-31,UNUSED\n$")
        .unwrap()
        .captures(&printed)
        .unwrap();
    let found: Value =
        serde_json::from_str(&dev.run(&["coupons", "lookup", &last[1], "--json"])).unwrap();
    assert_eq!(text(&found["status"]), "UNUSED");
    let recall = [
        "coupons",
        "recall",
        "1",
        "--scope",
        "all",
        "--reason",
        "leaked",
        "--serials",
        "1-10",
        "--dry-run",
    ];
    assert_eq!(dev.run(&recall), "This would stop 10 codes and take back 0 benefits.\n");

    let refused = dev.command(&["export", "codes", "9"]).output().unwrap();
    assert_eq!(
        (refused.stdout, String::from_utf8(refused.stderr).unwrap()),
        (vec![], "error: no such batch (not_found)\n".into())
    );
}
