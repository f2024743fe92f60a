//! A million renewing subscribers: a campaign to them, finding those due, and moving their charges.

use chrono::{TimeDelta, Utc};
use futures_util::TryStreamExt;
use perks_core::subscription::Due;
use perks_tests::billing::{SECRET, proof};
use perks_tests::emulator::http;
use perks_tests::process::{Dev, perks};
use perks_tests::providers::Store;
use serde_json::{Value, json};

use crate::campaign::{self, AUDITED_STATEMENT, users_with_payments};
use crate::checkout::service_client;
use crate::lab::{Database, Lab, compare, median, note, peak_mib, timed};
use crate::load::{Pgbench, ROUNDS, rate, steady};
use crate::points::keyed_call;

const USERS: i64 = 1_000_000;

/// Monthly, spread over the next 30 days. Every other one is Stripe's.
async fn import_subscriptions(lab: &Lab, database: &Database) {
    let rows = "SELECT 'sub_' || key || ',' || id || ',' || to_json(date_trunc('second', now() + interval '1 day' + random() * interval '30 days'))
                    || ',true,' || CASE WHEN key % 2 = 0 THEN 'host' ELSE 'stripe' END FROM perks.users";
    let rows = database.sql().await.query(rows, &[]).await.unwrap();
    let lines = rows.iter().map(|row| row.get::<_, String>(0) + "\n");
    let path = lab.folder.path().join("subscriptions.csv");
    std::fs::write(
        &path,
        "id,user_id,paid_until,renews,billed_by\n".to_owned() + &String::from_iter(lines),
    )
    .unwrap();
    let dev = database.serve();
    let seconds = timed(async { dev.run(&["import", "subscriptions", path.to_str().unwrap()]) })
        .await
        .as_secs_f64();
    note(
        "Importing 1,000,000 subscriptions",
        format!("{seconds:.1} s, in {:.0} MiB", peak_mib(dev.process.0.id())),
    );
}

async fn compare_those_due(dev: &Dev, when: &str) {
    let (client, now) = (dev.client(), Utc::now());
    let plan = json!({ "reward": { "days": 1 }, "audience": { "paid_from": now - TimeDelta::days(365), "paid_through": now } });
    let query = [("through", Some((now + TimeDelta::days(2)).to_rfc3339()))];
    let (mut previews, mut lists, mut count) = (Vec::new(), Vec::new(), 0);
    for _ in 0..3 {
        previews.push(
            timed(async {
                client.post::<Value>(&["admin", "campaigns", "preview"], &plan).await.unwrap()
            })
            .await
            .as_secs_f64(),
        );
        let list = async {
            count = client
                .pages::<Due>(&["subscriptions", "due"], &query)
                .try_concat()
                .await
                .unwrap()
                .len();
        };
        lists.push(timed(list).await.as_secs_f64());
    }
    compare(
        &format!("The {count} who are due, {when}"),
        median(lists),
        "a preview",
        median(previews),
        "s",
    );
}

/// With a key, and a Stripe that is not there.
fn connected(database: &Database) -> Dev {
    let mut command = perks();
    command.envs([
        ("PERKS_STRIPE_KEY", "none"),
        ("PERKS_STRIPE_URL", "http://127.0.0.1:9"),
        ("PERKS_STRIPE_WEBHOOK_SECRET", SECRET),
    ]);
    Dev::start_program(command, &["--database-url", &database.url])
}

async fn one_at_a_time(lab: &Lab, database: &Database) {
    let (dev, pgbench, http) = (connected(database), Pgbench::new(lab).await, http());
    let client = service_client(&dev).await;
    let users = database
        .sql()
        .await
        .query("SELECT id, 'sub_' || key FROM perks.users WHERE key % 10 = 1", &[])
        .await
        .unwrap();
    let anybody = || -> (&str, &str) {
        let row = &users[rand::random_range(0..users.len())];
        (row.get(0), row.get(1))
    };
    let tier = async || drop(client.get::<Value>(&["users", anybody().0, "tier"]).await.unwrap());
    let report = async || {
        let ((user, id), now) = (anybody(), Utc::now());
        let renewal = json!({ "paid_from": now, "paid_until": now + TimeDelta::days(30) });
        client.put::<Value>(&["users", user, "subscriptions", id], &renewal).await.unwrap();
    };
    let webhook = async || {
        let ((user, id), now) = (anybody(), Utc::now().timestamp() + 1);
        let object = json!({
            "id": id, "status": "active", "metadata": { "user_id": user },
            "current_period_start": now, "current_period_end": now + 30 * 86_400,
        });
        let body = json!({ "id": keyed_call().1, "type": "customer.subscription.updated", "created": now, "data": { "object": object } }).to_string();
        let (path, header, proof) = proof(Store::Stripe, &body);
        let reply = http
            .post(format!("{}{path}", dev.url))
            .header(header, proof)
            .body(body)
            .send()
            .await
            .unwrap();
        assert_eq!(reply.json::<Value>().await.unwrap()["outcome"], "applied");
    };
    let mut rates = [const { Vec::new() }; 4];
    for _ in 0..ROUNDS {
        rates[0].push(pgbench.rate());
        rates[1].push(rate(tier).await);
        rates[2].push(rate(report).await);
        rates[3].push(rate(webhook).await);
    }
    let [yardstick, rates @ ..] = rates.map(steady);
    for (name, rate) in
        ["A subscriber's tier", "A subscription's report", "A Stripe webhook"].iter().zip(rates)
    {
        compare(name, rate, "pgbench", yardstick, "/s");
    }
}

/// A campaign is followed at once by the job that defers the charges that are near.
async fn deferring(database: &Database) {
    let dev = connected(database);
    campaign::give(&dev, json!({ "days": 1 }), USERS).await;
    while database
        .count("SELECT count(*) FROM perks.jobs WHERE kind = 'defer' AND state = 'done'")
        .await
        == 0
    {
        tokio::time::sleep(std::time::Duration::from_millis(250)).await;
    }
    let job = "SELECT targets, extract(epoch FROM ended_at - due_at)::float8 FROM perks.jobs WHERE kind = 'defer'";
    let job = database.sql().await.query(job, &[]).await.unwrap().remove(0);
    note(
        &format!("Setting time aside for {} charges", job.get::<_, i64>(0)),
        format!("{:.1} s", job.get::<_, f64>(1)),
    );
}

pub async fn a_million(lab: &Lab) {
    let seeded = lab.seeded(&(users_with_payments(USERS).replace("n % 3 = 0", "false"))).await;
    import_subscriptions(lab, &seeded).await;
    compare_those_due(&seeded.serve(), "just after the import").await;
    seeded.settle().await;

    let (mut ours, mut audited) = (Vec::new(), Vec::new());
    for round in 0..3 {
        let database = lab.copy(&seeded).await;
        let statement = AUDITED_STATEMENT.replace("paid_until", "subscribed_until");
        audited.push(database.time(&statement).await.as_secs_f64());
        database.remove().await;

        let database = lab.copy(&seeded).await;
        let dev = database.serve();
        ours.push(campaign::give(&dev, json!({ "months": 3 }), USERS).await);
        if round == 2 {
            compare_those_due(&dev, "after a campaign").await;
            drop(dev);
            one_at_a_time(lab, &database).await;
            deferring(&database).await;
        }
        database.remove().await;
    }
    compare(
        "Campaign, 1,000,000 subscribers",
        median(ours),
        "the audited statement",
        median(audited),
        "s",
    );
    seeded.remove().await;
}
