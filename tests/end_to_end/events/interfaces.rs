//! Events through the console, the command, the functions and the manual's own receiver.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use perks_tests::commands::dev;
use perks_tests::console::{Session, assert_says};
use perks_tests::emulator::{Cloud, tool};
use perks_tests::process::{Dev, ROOT, Running, free_port};
use perks_tests::receiver::Receiver;
use perks_tests::world::{World, assert_has, eventually, field, text};
use serde_json::{Value, json};

const PAGE: &str = "/console/settings/webhooks";

#[tokio::test]
async fn an_owner_adds_an_endpoint_sees_it_fail_and_mends_it_and_others_see_only_that_it_fails() {
    let (world, receiver) = (World::new().await, Receiver::start().await);
    let (owner, operator) =
        (Session::of(&world).await, Session::of(&world.with_role("operator").await).await);
    let add = format!("do=add&url={}&types=some", receiver.url);
    assert_says(
        &text(&owner.post(PAGE, &add).await.body),
        &["Events to send: must name at least one"],
    );
    assert_says(
        &text(&owner.post(PAGE, &format!("{add}&points.changed=on")).await.ok()),
        &["whsec_"],
    );
    receiver.script().status = 502;
    receiver.script().answer = "<h1>Bad Gateway".into();
    world.earn(1, None).await;
    world.relay_until("2027-01-01 00:20").await;

    let page = format!("{PAGE}/1");
    assert_says(&operator.page("/console").await, &["Failing webhook endpoints"]);
    for path in [PAGE, &page] {
        assert_eq!(
            [operator.get(path).await.status, operator.post(path, "do=remove").await.status],
            [403; 2]
        );
    }
    assert_says(
        &owner.page(&page).await,
        &[
            "&lt;h1&gt;Bad Gateway",
            "<dt>Events behind</dt><dd>1</dd>",
            r#"name="points.changed" checked"#,
        ],
    );
    receiver.script().status = 200;
    let edit = format!("do=edit&url={}&types=all&batch_size=5", receiver.url);
    for form in ["do=enable", "do=test", "do=replay&from=2027-01-01T00:00", &edit, "do=disable"] {
        assert_eq!(owner.post(&page, form).await.status, 303, "{form}");
        world.run_courier().await;
    }
    assert_eq!(
        field(&receiver.events(), "type"),
        json!(["points.changed", "webhook.test", "points.changed"])
    );
    assert_has(
        &world.all("/v1/admin/webhooks", 9).await,
        json!([{ "types": null, "batch_size": 5, "status": "disabled" }]),
    );
    assert_says(&owner.page("/console").await, &["Nothing needs attention"]);
    assert_says(&text(&owner.post(&page, "do=rotate").await.ok()), &["whsec_"]);
    assert_eq!(owner.post(&page, "do=remove").await.status, 303);
    assert_eq!(owner.get(&page).await.status, 404);
}

#[tokio::test]
async fn the_leads_are_set_in_the_console_and_support_sees_a_users_notices() {
    let world = World::new().await;
    let save = "do=notices&points_notice_days=7,+14&free_time_notice_days=";
    assert_eq!(Session::of(&world).await.post("/console/settings", save).await.status, 303);
    world.earn(1_200, Some("2027-02-01")).await;
    world.daily_run("2027-01-18").await;
    let viewer = Session::of(&world.with_role("viewer").await).await;
    assert_says(&viewer.page("/console/settings").await, &["14, 7"]);
    assert_says(
        &viewer.page("/console/user?id=ann").await,
        &["Expiry notices", "2027-01-31", "1,200 points"],
    );
}

async fn earn(dev: &Dev, user: &str, body: Value) {
    dev.client().post::<Value>(&["users", user, "points", "earn"], &body).await.unwrap();
}

#[tokio::test(flavor = "multi_thread")]
async fn perks_dev_delivers_a_write_by_itself_and_tail_follows_the_feed() {
    let (dev, receiver) = (dev().await, Receiver::start().await);
    assert!(
        dev.run(&["webhooks", "add", &receiver.url, "--types", "points.changed,gift.given"])
            .contains("whsec_")
    );
    earn(&dev, "bob", json!({ "amount": 1 })).await;
    let mut tail = dev.command(&["events", "tail", "--from-start", "--user", "ann", "--json"]);
    let mut tail = Running(tail.stdout(Stdio::piped()).spawn().unwrap());
    eventually("the first is delivered", async || receiver.events().len() == 1).await;
    earn(&dev, "ann", json!({ "amount": 2 })).await;
    let line = BufReader::new(tail.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    eventually("the second is delivered", async || receiver.events().len() == 2).await;
    assert_eq!(line.parse::<Value>().unwrap(), receiver.events()[1]);

    assert_eq!(dev.run(&["events", "tail", "--no-follow"]), "");
    assert_eq!(dev.run(&["events", "tail", "--no-follow", "--from-start"]).lines().count(), 2);
    dev.run(&["webhooks", "replay", "1", "--from", "2020-01-01"]);
    eventually("both come again", async || receiver.events().len() == 4).await;
    assert!(dev.run(&["webhooks", "disable", "1"]).contains("disabled"));
    dev.run(&["webhooks", "remove", "1"]);
    assert_eq!(dev.run(&["webhooks", "list"]), "None.\n");
}

#[tokio::test]
#[ignore = "needs .ci/install-tools; run with `cargo test-tools`"]
async fn the_manuals_receiver_verifies_with_the_python_package_and_says_when_points_expire() {
    let page = std::fs::read_to_string(format!("{ROOT}/docs/events.md")).unwrap();
    let program = page.split("```python\n").nth(1).unwrap().split("```").next().unwrap();
    let (dev, port) = (Dev::start(&["--test-clock", "2027-01-02"]), free_port());
    let added: Value = dev
        .run(&["webhooks", "add", &format!("http://127.0.0.1:{port}"), "--json"])
        .parse()
        .unwrap();
    let mut python = tool("python");
    python
        .args(["-uc", &program.replace("9000", &port.to_string())])
        .env("SECRET", text(&added["secret"]));
    let mut python = Running(python.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap());
    eventually("it listens", async || std::net::TcpStream::connect(("127.0.0.1", port)).is_ok())
        .await;

    earn(&dev, "앤", json!({ "amount": 500, "expires_at": "2027-02-28" })).await;
    dev.run(&["clock", "2027-01-31"]);
    let attempts = || {
        dev.run(&["webhooks", "show", "1", "--json"]).parse::<Value>().unwrap()["attempts"].take()
    };
    assert_eq!(field(attempts().as_array().unwrap(), "succeeded"), json!([true, true]));
    let line = BufReader::new(python.0.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
    assert_eq!(line, "앤: your 500 points expire in 30 days, after 2027-02-28");

    // It knows only the first secret, which signs for a day after a rotation.
    dev.run(&["webhooks", "rotate-secret", "1"]);
    for (time, is_accepted) in [("2027-01-31", true), ("2027-02-02", false)] {
        dev.run(&["clock", time]);
        dev.run(&["webhooks", "test", "1"]);
        dev.run(&["clock", time]);
        assert_eq!(attempts()[0]["succeeded"], is_accepted);
    }
}

#[tokio::test]
#[ignore = "needs .ci/install-tools; run with `cargo test-tools`"]
async fn a_write_reaches_the_courier_function_through_sqs_and_its_report_comes_back() {
    let mut cloud = Cloud::deployed().await;
    let private =
        cloud.event("POST", "/v1/admin/webhooks", json!({ "url": "https://127.0.0.1:9/" }));
    assert_eq!(cloud.answer("admin-api", private).await.0, 422);
    // Put there by hand, so that the courier's own check is what stops it.
    let endpoint = "INSERT INTO perks.endpoints (url, batch_size, secret, delivered_through) VALUES ('https://127.0.0.1:9/', 9, 'whsec_AAAA', 0);
                    UPDATE perks.settings SET has_endpoints = true";
    perks_tests::process::connect(&cloud.environment["PERKS_DATABASE_URL"])
        .await
        .batch_execute(endpoint)
        .await
        .unwrap();
    cloud.api("POST", "/v1/users/ann/points/earn", json!({ "amount": 5 })).await;
    let mut attempt = Value::Null;
    eventually("it has been tried", async || {
        cloud.pump().await;
        attempt = cloud.api("GET", "/v1/admin/webhooks/1", json!({})).await["attempts"][0].clone();
        attempt.is_object()
    })
    .await;
    assert_has(&attempt, json!({ "events": 1, "answer": "the address must be a public address" }));
    assert_eq!(cloud.api("GET", "/v1/events", json!({})).await["data"][0]["user_id"], "ann");
}
