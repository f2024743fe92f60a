//! Each operation through each interface, on a small database and on a large, aged and skewed one,
//! and then with the millisecond between function and database that a real deployment has.

use std::cell::Cell;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::net::UnixStream;
use std::process::{Command, Stdio};
use std::time::Duration;

use reqwest::Method;
use serde_json::{Value, json};

use crate::campaign;
use crate::cold_start::{ROOT, function};
use crate::lab::{Database, Lab, compare, note, peak_mib, timed};
use crate::load::latency;
use crate::points::{keyed_call, wallets};
use crate::process::{Dev, Running};
use crate::secured::free_port;

const CALLS: usize = 31;

/// `{u}` is another user at each call, and `{n}` that call's number. `user-1` has the longest history.
const API: [(&str, &str, &str); 22] = [
    ("GET", "/v1/users/{u}/tier", ""),
    ("PUT", "/v1/users/{u}", r#"{"paid_until": "2030-01-01"}"#),
    (
        "PUT",
        "/v1/payments/new-{n}",
        r#"{"user_id": "{u}", "paid_at": "2020-01-01", "status": "PAID"}"#,
    ),
    ("GET", "/v1/users/{u}/points", ""),
    ("GET", "/v1/users/{u}/points/lots", ""),
    ("GET", "/v1/users/user-1/points/ledger?limit=10", ""),
    ("POST", "/v1/users/{u}/points/earn", r#"{"amount": 9, "order_id": "e{n}"}"#),
    ("POST", "/v1/users/{u}/points/spend", r#"{"amount": 9, "order_id": "s{n}"}"#),
    ("POST", "/v1/users/{u}/points/refund", r#"{"order_id": "s{n}"}"#),
    ("POST", "/v1/users/{u}/points/clawback", r#"{"order_id": "e{n}"}"#),
    ("POST", "/v1/users/{u}/coupons/redeem", r#"{"code": "WELCOME"}"#),
    ("POST", "/v1/admin/users/{u}/gifts", r#"{"reward": {"days": 1}, "reason": "r"}"#),
    ("POST", "/v1/admin/gifts/{n}-1/revoke", r#"{"reason": "r"}"#),
    ("GET", "/v1/admin/users/user-1/history?limit=20", ""),
    ("GET", "/v1/admin/campaigns/1", ""),
    ("GET", "/v1/admin/campaigns/1/grants", ""),
    ("GET", "/v1/admin/campaigns/1/users/{u}", ""),
    ("POST", "/v1/admin/coupons/lookup", r#"{"code": "WELCOME"}"#),
    ("GET", "/v1/admin/points/ledger", ""),
    ("GET", "/v1/admin/points/expiring?days=30", ""),
    ("GET", "/v1/admin/points/outstanding", ""),
    (
        "POST",
        "/v1/admin/campaigns/preview",
        r#"{"reward": {"days": 1}, "audience": {"paid_from": "2020-01-01", "paid_through": "2999-01-01"}}"#,
    ),
];

const PAGES: [&str; 14] = [
    "",
    "/campaigns",
    "/campaigns/1",
    "/campaigns/new",
    "/users?q=user-5",
    "/user?id=user-1",
    "/user/points?id=user-1",
    "/coupons",
    "/coupons/1",
    "/files",
    "/download?what=ledger",
    "/migration",
    "/settings",
    "/log",
];

const COMMANDS: [&str; 4] =
    ["campaigns list", "user show user-1", "coupons lookup WELCOME", "migration status"];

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

/// Returns the seconds that each of its ten campaigns took.
async fn age(database: &Database, users: u32) -> Vec<f64> {
    let (dev, mut seconds) = (database.serve(), Vec::new());
    for _ in 0..10 {
        seconds.push(
            campaign::finish(
                &dev,
                campaign::start(&dev, json!({ "days": 3 }), json!("now")).await,
                users.into(),
            )
            .await,
        );
    }
    let batch = json!({ "name": "Bench", "reward": { "days": 7 }, "code": "WELCOME", "max_redemptions": 9_999, "allow_subscribers": true });
    dev.client().post::<Value>(&["admin", "coupon-batches"], &batch).await.unwrap();
    database.settle().await;
    seconds
}

/// The median milliseconds of each operation, through `send`. Each run has users of its own.
async fn api_times(run: usize, send: impl AsyncFn(&str, String, String) -> u16) -> Vec<f64> {
    let mut times = Vec::new();
    for (method, path, body) in API {
        let number = Cell::new(100 + run * CALLS);
        let whole_database = path.ends_with("preview") || path.ends_with("outstanding");
        let call = async || {
            let n = number.replace(number.get() + 1);
            let fill = |text: &str| text.replace("{u}", "user-{n}").replace("{n}", &n.to_string());
            assert_eq!(send(method, fill(path), fill(body)).await, 200, "{path}");
        };
        times.push(latency(if whole_database { 3 } else { CALLS }, call).await);
    }
    times
}

/// The API, then the console's pages, then the commands.
async fn times_of(dev: &Dev, run: usize) -> Vec<f64> {
    let _installs_tls = dev.client();
    let http =
        reqwest::Client::builder().redirect(reqwest::redirect::Policy::none()).build().unwrap();
    let fetch = async |request: reqwest::RequestBuilder| {
        let response = request.send().await.unwrap();
        let status = response.status().as_u16();
        response.bytes().await.map(|_| status).unwrap()
    };
    let mut times = api_times(run, async |method, path, body| {
        let request = http.request(Method::try_from(method).unwrap(), format!("{}{path}", dev.url));
        fetch(request.bearer_auth(&dev.key).header("idempotency-key", keyed_call().1).body(body))
            .await
    })
    .await;

    let signed_in = http
        .post(format!("{}/console/sign-in", dev.url))
        .body(format!("key={}", dev.key))
        .send()
        .await
        .unwrap();
    let cookie = signed_in.headers()["set-cookie"].to_str().unwrap().split(';').next().unwrap();
    for page in PAGES {
        let get = || http.get(format!("{}/console{page}", dev.url)).header("cookie", cookie);
        times.push(latency(CALLS, async || assert_eq!(fetch(get()).await, 200, "{page}")).await);
    }
    for command in COMMANDS {
        times.push(
            latency(5, async || drop(dev.run(&command.split(' ').collect::<Vec<_>>()))).await,
        );
    }
    times
}

async fn times_under_the_emulator(database: &Database, key: &str, run: usize) -> Vec<f64> {
    let pattern =
        format!("{ROOT}/target/tools/lib/*/site-packages/samcli/local/rapid/aws-lambda-rie-x86_64");
    let emulator = glob::glob(&pattern).unwrap().next().expect("run .ci/install-tools").unwrap();
    let functions = ["app-api", "admin-api", "coupon-redeem"].map(|name| {
        let (binary, port) = (function(name, &database.url), free_port());
        let mut command = Command::new(&emulator);
        command
            .arg(format!("--runtime-interface-emulator-address=127.0.0.1:{port}"))
            .arg(format!("--runtime-api-address=127.0.0.1:{}", free_port()));
        command
            .arg(binary.get_program())
            .envs(binary.get_envs().filter_map(|(name, value)| Some((name, value?))));
        let process = Running(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
        while TcpStream::connect(("127.0.0.1", port)).is_err() {
            std::thread::sleep(Duration::from_millis(10));
        }
        (process, port)
    });
    let http = reqwest::Client::new();
    api_times(run, async |method, path, body| {
        let (_, port) = &functions[if path.ends_with("/redeem") { 2 } else { usize::from(path.starts_with("/v1/admin")) }];
        let (path, query) = path.split_once('?').unwrap_or((&path, ""));
        let event = json!({
            "version": "2.0", "rawPath": path, "rawQueryString": query, "body": body,
            "headers": { "authorization": format!("Bearer {key}"), "idempotency-key": keyed_call().1 },
            "requestContext": { "timeEpoch": 0, "http": { "method": method } },
        });
        let reply = http.post(format!("http://127.0.0.1:{port}/2015-03-31/functions/function/invocations")).json(&event).send().await;
        reply.unwrap().json::<Value>().await.unwrap()["statusCode"].as_u64().unwrap() as u16
    })
    .await
}

/// The database's address behind a link that takes half a millisecond each way.
fn far_away(lab: &Lab, database: &Database) -> String {
    fn carry(mut from: impl Read + Send + 'static, mut to: impl Write + Send + 'static) {
        let (sender, on_the_way) = std::sync::mpsc::channel();
        std::thread::spawn(move || {
            let mut buffer = vec![0; 1 << 18];
            while let Ok(length @ 1..) = from.read(&mut buffer) {
                sender
                    .send((
                        std::time::Instant::now() + Duration::from_micros(500),
                        buffer[..length].to_vec(),
                    ))
                    .ok();
            }
        });
        std::thread::spawn(move || {
            for (arrival, bytes) in on_the_way {
                std::thread::sleep(arrival.saturating_duration_since(std::time::Instant::now()));
                to.write_all(&bytes).ok();
            }
        });
    }
    let (listener, socket) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), lab.postgres.socket_dir.join(".s.PGSQL.5432"));
    let url = format!("postgresql://postgres@{}/{}", listener.local_addr().unwrap(), database.name);
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            client.set_nodelay(true).unwrap();
            let server = UnixStream::connect(&socket).unwrap();
            carry(client.try_clone().unwrap(), server.try_clone().unwrap());
            carry(server, client);
        }
    });
    url
}

pub async fn small_and_large(lab: &Lab) {
    let (small, large) = (lab.seeded(&aged(1_000)).await, lab.seeded(&aged(1_000_000)).await);
    age(&small, 1_000).await;
    let campaigns = age(&large, 1_000_000).await;
    compare("A tenth campaign, 1,000,000 users", campaigns[9], "the first", campaigns[0], "s");

    let (near, far) = (large.serve(), Dev::start(&["--database-url", &far_away(lab, &large)]));
    let (at_small, at_large, delayed) =
        (times_of(&small.serve(), 0).await, times_of(&near, 0).await, times_of(&far, 1).await);
    let emulated = times_under_the_emulator(&large, &near.key, 2).await;
    let names = API.iter().map(|(method, path, _)| format!("{method} {path}"));
    let names = names
        .chain(PAGES.map(|page| format!("/console{page}")))
        .chain(COMMANDS.map(|command| format!("perks {command}")));
    println!(
        "| Milliseconds | 1,000 users | 1,000,000 | Ratio | With 1 ms of delay | Under the emulator |"
    );
    for (index, name) in names.enumerate() {
        let (small, large, emulated) = (
            at_small[index],
            at_large[index],
            emulated.get(index).map_or(String::new(), |ms| format!("{ms:.1}")),
        );
        println!(
            "| `{name}` | {small:.1} | {large:.1} | {:.1}× | {:.1} | {emulated} |",
            large / small,
            delayed[index]
        );
    }

    let delayed = campaign::finish(
        &far,
        campaign::start(&far, json!({ "days": 3 }), json!("now")).await,
        1_000_000,
    )
    .await;
    compare("An eleventh, with 1 ms of delay", delayed, "the tenth", campaigns[9], "s");
    for file in ["grants.csv", "grants.xlsx"] {
        let path = lab.folder.path().join(file).display().to_string();
        let mut export = near
            .command(&["export", "grants", "1", "-o", &path])
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let mut peak = 0.0;
        let seconds = timed(async {
            while let (mib, None) = (peak_mib(export.id()), export.try_wait().unwrap()) {
                peak = mib.max(peak);
                tokio::time::sleep(Duration::from_millis(50)).await;
            }
        })
        .await;
        assert!(export.wait().unwrap().success());
        note(
            &format!("Export of 1,000,000 rows to {file}"),
            format!("{seconds:.1?}, {peak:.0} MiB"),
        );
    }
    large.remove().await;
}
