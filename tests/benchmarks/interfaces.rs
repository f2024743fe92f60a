//! Each operation through each interface, on a small database and on a large, aged and skewed one,
//! and then with the millisecond between function and database that a real deployment has.

use std::process::Stdio;
use std::time::{Duration, Instant};

use perks_tests::process::{Dev, ROOT, perks};
use serde_json::{Value, json};

use crate::callers::{Functions, Request, Visitor, WEBHOOK_SECRETS};
use crate::campaign;
use crate::delay::delay;
use crate::lab::{Database, Lab, compare, median, note, peak_mib, timed};
use crate::points::{keyed_call, wallets};

const CALLS: usize = 31;
const CAMPAIGNS: usize = 3;

fn operations() -> impl Iterator<Item = &'static str> {
    let lines = std::fs::read_to_string(format!("{ROOT}/tests/benchmarks/operations.txt"))
        .unwrap()
        .leak()
        .lines();
    lines.filter(|line| !line.is_empty() && !line.starts_with('#'))
}

/// Ten entries for each user on average, with a few users holding most of the spends.
fn aged(users: u32) -> String {
    format!(
        "{}
         INSERT INTO perks.ledger (user_key, kind, amount, created_at, order_id)
         SELECT 1 + floor(power(random(), 4) * {users}), 'USE', -1, now() - random() * interval '300 days', n
         FROM generate_series(1, 5 * {users}) AS n;
         INSERT INTO perks.payments (id, user_key, paid_at, status) SELECT key, key, now() - interval '1 day', 'PAID' FROM perks.users",
        wallets(users)
    )
}

async fn campaign_for(dev: &Dev, users: u32) -> f64 {
    campaign::give(dev, json!({ "days": 3 }), users.into()).await
}

/// Returns the seconds that each of its campaigns took.
async fn age(database: &Database, users: u32) -> Vec<f64> {
    let (dev, mut seconds) = (database.serve(), Vec::new());
    for _ in 0..CAMPAIGNS {
        seconds.push(campaign_for(&dev, users).await);
    }
    let shared = json!({ "name": "Shared", "reward": { "days": 7 }, "code": "WELCOME", "max_redemptions": 9_999, "allow_subscribers": true });
    let printed = json!({ "name": "Printed", "reward": { "days": 7 }, "count": users / 4 });
    for batch in [shared, printed] {
        dev.client().post::<Value>(&["admin", "coupon-batches"], &batch).await.unwrap();
    }
    let last = format!("gifts/{users}-1/revoke");
    let path: Vec<_> = ["admin"].into_iter().chain(last.split('/')).collect();
    dev.client().post::<Value>(&path, &json!({ "reason": "r" })).await.unwrap();
    // As the daily run would have, this totals the ledger.
    let totalling = timed(async {
        for _ in 0..20 {
            if dev.client().get::<Value>(&["admin", "points", "statement"]).await.is_ok() {
                return;
            }
        }
        panic!("the ledger was never totalled");
    });
    note(&format!("The first statement, {users} users"), format!("{:.1?}", totalling.await));
    database.settle().await;
    seconds
}

/// The median milliseconds of each operation. Each `run` on a database has users of its own.
async fn times(dev: &Dev, functions: Option<&Functions>, run: usize) -> Vec<f64> {
    let second_key = json!({ "name": keyed_call().1, "role": "operator" });
    let second_key: Value = dev.client().post(&["admin", "keys"], &second_key).await.unwrap();
    let (visitor, mut made, mut times) =
        (Visitor::at(dev).await, vec![String::new(); CALLS], vec![]);
    for line in operations() {
        let key =
            if line.starts_with('!') { second_key["key"].as_str().unwrap() } else { &dev.key };
        let (line, calls) =
            line.strip_prefix(['*', '!']).map_or((line, CALLS), |line| (line.trim(), 3));
        let mut samples = Vec::new();
        for (n, made) in (100 + run * CALLS..).zip(&mut made).take(calls) {
            let user = format!("user-{n}");
            let filled =
                line.replace("{u}", &user).replace("{n}", &n.to_string()).replace("{made}", made);
            let (method, rest) = filled.split_once(' ').unwrap();
            let (path, body) = rest.split_once(' ').unwrap_or((rest, ""));
            let (request, started) =
                (Request { method, path, body, user: &user, key }, Instant::now());
            let (status, reply) = match functions {
                _ if method == "perks" => (200, dev.run(&rest.split(' ').collect::<Vec<_>>())),
                Some(functions) => visitor.as_an_event(functions, &request).await,
                None => visitor.over_http(dev, &request).await,
            };
            samples.push(started.elapsed().as_secs_f64() * 1e3);
            if ![200, 303].contains(&status) {
                // The other operations are still worth timing, after minutes of seeding.
                eprintln!("{filled}: {status} {reply}");
                samples = vec![f64::NAN];
                break;
            }
            let reply: Value = serde_json::from_str(&reply).unwrap_or_default();
            if let Some(id) = reply["id"].as_str().filter(|_| method == "POST") {
                *made = id.into();
            }
        }
        times.push(median(samples));
    }
    times
}

async fn export(lab: &Lab, dev: &Dev, file: &str) {
    let path = lab.folder.path().join(file).display().to_string();
    let mut export = dev.command(&["export", "grants", "1", "-o", &path]);
    let (mut export, mut peak) = (export.stderr(Stdio::null()).spawn().unwrap(), 0.0);
    let seconds = timed(async {
        while let (mib, None) = (peak_mib(export.id()), export.try_wait().unwrap()) {
            peak = mib.max(peak);
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    })
    .await;
    assert!(export.wait().unwrap().success());
    note(&format!("Export of 1,000,000 rows to {file}"), format!("{seconds:.1?}, {peak:.0} MiB"));
}

pub async fn small_and_large(lab: &Lab) {
    const LARGE: u32 = 1_000_000;
    let serve = |url: &str| {
        let mut command = perks();
        command.envs(WEBHOOK_SECRETS);
        Dev::start_program(command, &["--trust-app-tokens", "--database-url", url])
    };
    let small = lab.seeded(&aged(1_000)).await;
    age(&small, 1_000).await;
    let when_small = times(&serve(&small.url), None, 0).await;

    let large = lab.seeded(&aged(LARGE)).await;
    let campaigns = age(&large, LARGE).await;

    let (near, far) = (serve(&large.url), serve(&delay(lab, &large)));
    let columns = [
        when_small,
        times(&near, None, 0).await,
        times(&far, None, 1).await,
        times(&near, Some(&Functions::beside(&near).await), 2).await,
    ];
    println!(
        "| Milliseconds | 1,000 users | 1,000,000 | Ratio | With 1 ms of delay | As a function |"
    );
    for (row, line) in operations().enumerate() {
        let [small, large, delayed, function] = columns.each_ref().map(|column| column[row]);
        let (name, ratio) = (line.split(" {\"").next().unwrap(), large / small);
        let function = if line.contains("perks ") { "".into() } else { format!("{function:.1}") };
        println!(
            "| `{name}` | {small:.1} | {large:.1} | {ratio:.1}× | {delayed:.1} | {function} |"
        );
    }

    let delayed = campaign_for(&far, LARGE).await;
    compare("A campaign with 1 ms of delay", delayed, "one without", median(campaigns), "s");
    export(lab, &near, "grants.csv").await;
    export(lab, &near, "grants.xlsx").await;
    large.remove().await;
    assert!(!columns.iter().flatten().any(|time| time.is_nan()), "an operation failed");
}
