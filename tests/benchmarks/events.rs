//! How fast events are delivered, and notices are made.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use axum::body::Bytes;
use perks_tests::loopback;
use perks_tests::process::Dev;
use serde_json::{Value, json};

use crate::campaign::{give, users_with_payments};
use crate::lab::{Database, Lab, compare, median, note, peak_mib, timed};

const USERS: i64 = 1_000_000;

/// Adds an endpoint on loopback, which only counts the events and the requests that it gets.
async fn count_at_an_endpoint(dev: &Dev, kind: &str) -> Arc<[AtomicI64; 2]> {
    let counts = Arc::<[AtomicI64; 2]>::default();
    let counted = counts.clone();
    let count = async move |body: Bytes| {
        counted[0].fetch_add(
            str::from_utf8(&body).unwrap().matches(r#""user_id""#).count() as i64,
            Relaxed,
        );
        counted[1].fetch_add(1, Relaxed);
    };
    let url = loopback::serve(axum::Router::new().fallback(count)).await;
    let endpoint = json!({ "url": url, "types": [kind], "batch_size": 1_000 });
    dev.client().post::<Value>(&["admin", "webhooks"], &endpoint).await.unwrap();
    counts
}

async fn until_counted(count: &AtomicI64, events: i64) {
    while count.load(Relaxed) < events {
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
    assert_eq!(count.load(Relaxed), events);
}

pub async fn delivering(lab: &Lab) {
    let seeded = lab.seeded(&users_with_payments(USERS)).await;
    let (mut alone, mut delivered, mut mib, mut requests) = (Vec::new(), Vec::new(), 0.0, 0);
    for _ in 0..3 {
        let database = lab.copy(&seeded).await;
        alone.push(give(&database.serve(), json!({ "months": 3 }), USERS).await);
        database.remove().await;

        let database = lab.copy(&seeded).await;
        let dev = database.serve();
        let (counts, started) = (count_at_an_endpoint(&dev, "gift.given").await, Instant::now());
        give(&dev, json!({ "months": 3 }), USERS).await;
        until_counted(&counts[0], USERS).await;
        delivered.push(started.elapsed().as_secs_f64());
        (mib, requests) = (peak_mib(dev.process.0.id()).max(mib), counts[1].load(Relaxed));
        database.remove().await;
    }
    compare(
        "A campaign to 1,000,000, until its last event arrives",
        median(delivered),
        "the campaign with no endpoint",
        median(alone),
        "s",
    );
    note("Requests; peak memory of every worker together", format!("{requests}; {mib:.0} MiB"));
    notices(lab, &seeded).await;
    seeded.remove().await;
}

async fn notices(lab: &Lab, seeded: &Database) {
    let database = lab.copy(seeded).await;
    let dev = database.serve();
    let seconds = give(&dev, json!({ "points": 10, "expires_in_days": 40 }), USERS).await;
    let counts = count_at_an_endpoint(&dev, "points.changed").await;
    let mut waits = Vec::new();
    for events in 1..=5 {
        dev.client()
            .post::<Value>(&["users", "ann", "points", "earn"], &json!({ "amount": 1 }))
            .await
            .unwrap();
        waits.push(timed(until_counted(&counts[0], events)).await.as_secs_f64());
    }
    note(
        "One write's event, of which 1 s is the delay of `perks dev`",
        format!("{:.2} s", median(waits)),
    );
    drop(dev);

    let jobs = perks_core::Jobs::new(
        perks_core::Db::from_url(&database.url, 2).unwrap(),
        Arc::new(perks_tests::queues::Queues::default()),
    );
    let daily = async || {
        jobs.run(
            perks_core::job::Hint::Daily,
            tokio::time::Instant::now() + Duration::from_secs(900),
        )
        .await
        .unwrap();
    };
    note(
        "A daily run that finds no notice among them",
        format!("{:.2} s", timed(daily()).await.as_secs_f64()),
    );
    let later = "CREATE OR REPLACE FUNCTION perks.now() RETURNS timestamptz LANGUAGE sql AS $$SELECT clock_timestamp() + interval '12 days'$$";
    database.time(later).await;
    daily().await;
    let (_dev, started) = (database.serve(), Instant::now());
    while database
        .count("SELECT count(*) FROM perks.jobs WHERE kind = 'notify' AND state = 'done'")
        .await
        == 0
    {
        tokio::time::sleep(Duration::from_millis(250)).await;
    }
    compare(
        "Notices to 1,000,000",
        started.elapsed().as_secs_f64(),
        "the campaign that gave their points",
        seconds,
        "s",
    );
    assert_eq!(database.count("SELECT count(*) FROM perks.notices").await, USERS);
    note(
        "The next daily run, which finds them all made",
        format!("{:.2} s", timed(daily()).await.as_secs_f64()),
    );
    database.remove().await;
}
