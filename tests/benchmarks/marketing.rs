//! Filters, holdouts, birthdays and results over 1,000,000 users, and campaigns one after another.

use perks_core::campaign::{Campaign, Status};
use perks_core::page::Page;
use perks_tests::process::Dev;
use perks_tests::world::merged;
use reqwest::Method;
use serde_json::{Value, json};

use crate::campaign::{self, users_with_payments};
use crate::lab::{Lab, compare, median, note};
use crate::long_reads::time_pieces;

const USERS: i64 = 1_000_000;
const RESULTS: &[&str] = &["admin", "campaigns", "1", "results"];

/// Nobody is paying and the list is short, so the filters spare the campaign almost no work.
const BIRTHDAYS_AND_STAFF: &str = "
    UPDATE perks.users SET paid_until = paid_until - interval '1 year', birthday = to_char(date '2000-01-01' + (key * 7919 % 366)::integer, 'MMDD')::smallint;
    INSERT INTO perks.lists (name, size, sealed, created_by) VALUES ('Staff', 1000, true, '');
    INSERT INTO perks.list_members SELECT 1, id FROM perks.users WHERE key % 1000 = 0";

/// Seconds from when it is due until it, or its first run, has ended.
async fn run(dev: &Dev, changes: Value) -> f64 {
    let plan = json!({ "name": "Bench", "audience": { "paid_within_days": 365 }, "reward": { "months": 3 }, "scheduled_at": "now" });
    let client = dev.client();
    let id = client
        .post::<Campaign>(&["admin", "campaigns"], &merged(plan, changes))
        .await
        .unwrap()
        .id
        .to_string();
    loop {
        tokio::time::sleep(std::time::Duration::from_millis(250)).await;
        let mut runs: Page<Campaign> =
            client.get(&["admin", "campaigns", &id, "runs"]).await.unwrap();
        let campaign =
            runs.data.pop().unwrap_or(client.get(&["admin", "campaigns", &id]).await.unwrap());
        if campaign.status == Status::Completed {
            assert!(campaign.counts.completed > 1_000);
            return (campaign.ended_at.unwrap() - campaign.scheduled_at).as_seconds_f64();
        }
    }
}

pub async fn filters_birthdays_and_results(lab: &Lab) {
    let seeded =
        lab.seeded(&format!("{}; {BIRTHDAYS_AND_STAFF}", users_with_payments(USERS))).await;
    let filtered = json!({ "audience": { "paid_within_days": 365, "paying": false, "except_list_id": "1" }, "holdout_percent": 10 });
    let birthdays = json!({
        "audience": { "everyone": true, "birthday": "today" }, "reward": { "points": 500 },
        "repeat": { "every": "day", "once_per_user_days": 300 }, "budget": 100_000_000,
    });
    let mut seconds = [const { Vec::new() }; 3];
    for round in 0..3 {
        for (contender, plan) in [json!({}), filtered.clone()].into_iter().enumerate() {
            let database = lab.copy(&seeded).await;
            let dev = database.serve();
            seconds[contender].push(run(&dev, plan).await);
            if contender == 0 {
                seconds[2].push(run(&dev, birthdays.clone()).await);
            } else if round == 0 {
                time_pieces(
                    &dev,
                    "Results of free months to 1,000,000, with a holdout",
                    Method::GET,
                    RESULTS,
                    None,
                )
                .await;
            }
            drop(dev);
            database.remove().await;
        }
    }
    let [plain, filtered, birthdays] = seconds.map(median);
    compare("With two filters and a holdout", filtered, "without", plain, "s");
    compare("A birthday run", birthdays, "that campaign", plain, "s");
    seeded.remove().await;
}

pub async fn twenty_in_a_row(lab: &Lab) {
    for (what, reward) in [("time", json!({ "days": 1 })), ("points", json!({ "points": 5 }))] {
        let database = lab.seeded(&users_with_payments(USERS)).await;
        let (dev, mut seconds) = (database.serve(), Vec::new());
        for _ in 0..20 {
            seconds.push(campaign::give(&dev, reward.clone(), USERS).await);
        }
        note(&format!("Each campaign of {what}"), format!("{seconds:.1?}"));
        compare(
            &format!("The twentieth campaign of {what}"),
            seconds[19],
            "the first",
            seconds[0],
            "s",
        );
        time_pieces(&dev, "Results of the first of them", Method::GET, RESULTS, None).await;
        drop(dev);
        database.remove().await;
    }
}
