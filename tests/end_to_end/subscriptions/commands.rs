//! Subscriptions through `perks dev` on its test clock, through the command, and through the functions.

use perks_tests::billing::{SECRET, proof};
use perks_tests::commands::{dev, file, name};
use perks_tests::emulator::{Cloud, http};
use perks_tests::process::{Dev, perks};
use perks_tests::providers::{Fault, KEY, Providers, Store};
use perks_tests::world::{assert_has, at, seoul};
use reqwest::Method;
use serde_json::{Value, json};

fn json_of(dev: &Dev, args: &[&str]) -> Value {
    dev.run(&[args, &["--json"]].concat()).parse().unwrap()
}

fn error_of(dev: &Dev, args: &[&str]) -> String {
    let output = dev.command(args).output().unwrap();
    assert!(!output.status.success());
    String::from_utf8(output.stderr).unwrap()
}

#[tokio::test]
async fn the_test_clock_runs_what_falls_due_at_its_own_instant_and_only_goes_forward() {
    let stopped = Dev::start(&["--test-clock", "2027-01-02"]);
    let rows = file(
        "id,user_id,paid_until,renews,billed_by\nmonthly,ann,2027-01-31,Y,Host\nmonthly,bob,2027-01-31,no,\n",
    );
    assert_eq!(
        stopped.run(&["import", "subscriptions", name(&rows)]),
        "2 rows: 2 stored, 0 unchanged.\n"
    );
    assert_eq!(
        stopped.run(&["import", "subscriptions", name(&rows)]),
        "2 rows: 0 stored, 2 unchanged.\n"
    );
    let list = stopped.run(&["import", "list", name(&file("user_id\nann\nbob\n"))]);
    let plan = json!({ "name": "n", "audience": { "list_id": list.trim() }, "reward": { "months": 3 }, "scheduled_at": "2027-01-10T09:30:15.5" });
    stopped.client().post::<Value>(&["admin", "campaigns"], &plan).await.unwrap();

    assert_eq!(stopped.run(&["clock", "--days", "8"]), "It is 2027-01-10 00:00 Asia/Seoul.\n");
    assert_eq!(
        json_of(&stopped, &["subscriptions", "due", "--through", "2027-02-01"])[0]["user_id"],
        "ann"
    );
    for _ in 0..2 {
        stopped.run(&["clock", "2027-03-01"]);
    }
    assert_eq!(
        json_of(&stopped, &["user", "history", "ann"])[0]["at"],
        at("2027-01-10T09:30:15.5")
    );
    assert_has(
        &json_of(&stopped, &["user", "show", "ann"])["user"],
        json!({ "tier": "gift", "next_charge_at": at("2027-05-01") }),
    );
    assert_eq!(json_of(&stopped, &["subscriptions", "due"]), json!([]));
    let sweeps = "SELECT count(*) FROM perks.jobs WHERE kind = 'sweep' AND state = 'done'";
    let sweeps = perks_tests::process::connect(&stopped.database_url)
        .await
        .query_one(sweeps, &[])
        .await
        .unwrap();
    assert_eq!(sweeps.get::<_, i64>(0), 58);
    assert!(error_of(&stopped, &["clock", "2027-02-01"]).contains("must be from the clock's"));

    let operator: Value = stopped
        .client()
        .post(&["admin", "keys"], &json!({ "name": "v", "role": "operator" }))
        .await
        .unwrap();
    let operator =
        perks::client::Client::new(&stopped.url, operator["key"].as_str().unwrap()).unwrap();
    assert_eq!(operator.clock_request(Method::POST).send().await.unwrap().status(), 403);
    assert!(error_of(&dev().await, &["clock"]).contains("--test-clock"));
}

#[tokio::test]
async fn a_file_that_could_get_somebody_charged_wrongly_is_refused() {
    let dev = dev().await;
    for (rows, why) in [
        ("id,user_id,paid_until\nm,ann,2027-01-31\n", "renews"),
        (
            "id,user_id,paid_until,renews,billed_by\nm,ann,2027-01-31,yes,toss\n",
            "billed_by:toss=skip",
        ),
        ("id,user_id,paid_until,renews\nm,ann,2027-01-31,yes\nm,ann,2027-01-31,no\n", "m of ann"),
    ] {
        let error = error_of(&dev, &["import", "subscriptions", name(&file(rows))]);
        assert!(error.contains(why), "{error}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn perks_dev_takes_webhooks_and_runs_the_courier() {
    let providers = Providers::start(seoul("2027-01-01")).await;
    let mut command = perks();
    for connector in ["STRIPE", "REVENUECAT"] {
        command.envs(
            [("WEBHOOK_SECRET", SECRET), ("KEY", KEY), ("URL", &providers.url)]
                .map(|(name, value)| (format!("PERKS_{connector}_{name}"), value)),
        );
    }
    let dev = Dev::start_program(command, &["--test-clock", "2027-01-02"]);
    for (user, store) in [("ann", Store::Stripe), ("bob", Store::Google), ("cy", Store::Apple)] {
        providers.state().subscribe(user, store, 1);
        let webhook = providers.state().outbox.drain(..).next().unwrap();
        let (path, header, proof) = proof(store, &webhook.body.to_string());
        let taken = http()
            .post(format!("{}{path}", dev.url))
            .header(header, proof)
            .body(webhook.body.to_string());
        assert_eq!(taken.send().await.unwrap().status(), 200);
        dev.run(&["user", "give", user, "--months", "3", "--reason", "thanks"]);
    }
    assert!(
        dev.run(&["subscriptions", "preview"])
            .starts_with("Charges that would move: 2. Gifts that would wait: 1.")
    );

    providers.state().faults.extend([Some(Fault::Down); 2]);
    dev.run(&["clock", "2027-01-28T05:00"]);
    for (user, next_charge) in [("ann", "2027-05-01"), ("bob", "2027-05-01"), ("cy", "2027-02-01")]
    {
        assert_eq!(
            json_of(&dev, &["user", "show", user])["user"]["next_charge_at"],
            at(next_charge),
            "{user}"
        );
    }
    assert!(dev.run(&["user", "show", "cy"]).contains("moving App Store charges is turned off"));
    assert_eq!(
        json_of(&dev, &["subscriptions", "trouble"]),
        json!({ "deferrals": [], "webhooks": [] })
    );
    dev.run(&["audit"]);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs .ci/install-tools; run with `cargo test-tools`"]
async fn the_courier_function_moves_a_charge_with_a_key_from_secrets_manager_and_no_database() {
    let mut cloud = Cloud::deployed().await;
    let start =
        chrono::SubsecRound::trunc_subsecs(chrono::Utc::now(), 0) - chrono::TimeDelta::days(29);
    let providers = Providers::start(start).await;
    providers.state().subscribe("ann", Store::Stripe, 1);
    let charge_at = start + chrono::TimeDelta::days(31);
    providers.state().subscriptions.get_mut("sub_1").unwrap().period_end = charge_at;

    cloud
        .call(
            "secretsmanager",
            "secretsmanager.CreateSecret",
            json!({ "Name": "stripe", "SecretString": format!("{KEY}\n") }),
        )
        .await;
    cloud.environment.extend([
        ("PERKS_STRIPE_KEY_SECRET", "stripe".into()),
        ("PERKS_STRIPE_URL", providers.url.clone()),
        ("PERKS_STRIPE_WEBHOOK_SECRET", SECRET.into()),
    ]);
    let db = perks_core::Db::from_url(&cloud.environment["PERKS_DATABASE_URL"], 1).unwrap();
    perks_core::settings::record_provider_keys(&db, true, false).await.unwrap();

    let webhook = super::webhooks::stripe_event(
        "active",
        start.timestamp(),
        [start.timestamp(), charge_at.timestamp()],
    );
    let (path, header, proof) = proof(Store::Stripe, &webhook.to_string());
    let mut event = cloud.event("POST", path, webhook);
    event["headers"] = json!({ header: proof });
    assert_eq!(cloud.answer("app-api", event).await, (200, json!({ "outcome": "applied" })));
    cloud
        .api(
            "POST",
            "/v1/admin/users/ann/gifts",
            json!({ "reward": { "days": 7 }, "reason": "sorry" }),
        )
        .await;
    cloud.pump().await;
    assert_eq!(
        cloud.api("GET", "/v1/users/ann/tier", json!({})).await["next_charge_at"],
        json!(charge_at + chrono::TimeDelta::days(7))
    );
}
