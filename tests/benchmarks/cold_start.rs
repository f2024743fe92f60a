//! From starting a function's process to its first reply, with a query over TLS, beside Node with `pg`.

use std::process::{Command, Stdio};
use std::time::Instant;

use axum::routing::{get, post};
use perks_core::keys::{self, KeyIn, Role};
use perks_core::{Call, Db, schema};
use perks_tests::gateway::{gateway_event, with_claims};
use perks_tests::process::{ROOT, Running};
use perks_tests::tls_postgres::TlsPostgres;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use crate::lab::{median, peak_mib};

/// The least that a Node function can be: no SDK and no framework.
const NODE: &str = "
    const http = require('http'), { Client } = require('pg');
    const api = `http://${process.env.AWS_LAMBDA_RUNTIME_API}/2018-06-01/runtime/invocation`;
    http.get(`${api}/next`, async () => {
        const ssl = { ca: require('fs').readFileSync(process.env.SSL_CERT_FILE) };
        const client = new Client({ host: 'localhost', port: process.env.PORT, user: 'postgres', ssl });
        await client.connect();
        const { rows } = await client.query('SELECT * FROM perks.users WHERE id = $1', ['ann']);
        http.request(`${api}/1/response`, { method: 'POST' }).end(JSON.stringify(rows));
    });";

/// Milliseconds and MiB, the median of 15 starts. This process plays Lambda's runtime API.
async fn start(mut command: Command, event: Value) -> (f64, f64) {
    let (mut times, mut memory) = (Vec::new(), Vec::new());
    for _ in 0..15 {
        let (replies, mut reply) = mpsc::unbounded_channel();
        let pending = std::sync::Arc::new(std::sync::Mutex::new(Some(event.to_string())));
        let next = async move || {
            let Some(event) = pending.lock().unwrap().take() else {
                return std::future::pending().await;
            };
            let deadline = (chrono::Utc::now().timestamp_millis() + 60_000).to_string();
            (
                [
                    ("lambda-runtime-aws-request-id", "1".to_owned()),
                    ("lambda-runtime-deadline-ms", deadline),
                ],
                event,
            )
        };
        let runtime =
            axum::Router::new().route("/2018-06-01/runtime/invocation/next", get(next)).route(
                "/2018-06-01/runtime/invocation/1/response",
                post(async move |body: String| replies.send(body).unwrap()),
            );
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        command.env("AWS_LAMBDA_RUNTIME_API", listener.local_addr().unwrap().to_string());
        let server = tokio::spawn(axum::serve(listener, runtime).into_future());

        let started = Instant::now();
        let process = Running(command.stdout(Stdio::null()).spawn().unwrap());
        let reply = tokio::time::timeout(std::time::Duration::from_secs(10), reply.recv()).await;
        times.push(started.elapsed().as_secs_f64() * 1e3);
        let reply =
            reply.unwrap_or_else(|_| panic!("{:?} did not reply", command.get_program())).unwrap();
        let failures = [r#""statusCode":5"#, r#""statusCode":401"#, "itemIdentifier"];
        assert!(!failures.iter().any(|failure| reply.contains(failure)), "{reply}");
        memory.push(peak_mib(process.0.id()));
        server.abort();
    }
    (median(times), median(memory))
}

/// A function's own binary, with the environment of a local run.
pub fn function(name: &str, database_url: &str) -> Command {
    let local: Value = serde_json::from_str(include_str!("../../local/env.json")).unwrap();
    let mut command = Command::new(perks_tests::process::binary(name));
    command.envs(
        local["Parameters"]
            .as_object()
            .unwrap()
            .iter()
            .map(|(name, value)| (name, value.as_str().unwrap())),
    );
    command.env("PERKS_ENDPOINT_URL", "http://127.0.0.1:9").env("PERKS_DATABASE_URL", database_url);
    command.env("PERKS_TIME_ZONE", "UTC");
    command
}

pub async fn against_node() {
    let postgres = TlsPostgres::start().await;
    let db = Db::from_url(&postgres.socket_url(), 1).unwrap();
    schema::migrate(&db, &Call::by("bench"), schema::Zone::Stored).await.unwrap();
    let key = keys::create(
        &db,
        &Call::by("bench"),
        KeyIn { name: "bench".parse().unwrap(), role: Role::Owner, limits: None },
    )
    .await
    .unwrap()
    .reply()
    .unwrap()
    .key;

    let mut node = Command::new("node");
    node.args(["--eval", NODE])
        .env_clear()
        .env("PATH", std::env::var("PATH").unwrap())
        .env("NODE_PATH", std::env::var("NODE_PATH").expect("set NODE_PATH to where `pg` is"));
    node.env("PORT", postgres.port.to_string()).env("SSL_CERT_FILE", postgres.trusted_roots());
    let (node_ms, node_mib) = start(node, json!({})).await;

    // The functions load as many roots as they do for RDS.
    let roots = tempfile::NamedTempFile::new().unwrap();
    let bundle =
        [format!("{ROOT}/shared/aws/src/rds-global-bundle.pem").into(), postgres.trusted_roots()];
    std::fs::write(&roots, bundle.map(|path| std::fs::read_to_string(path).unwrap()).join("\n"))
        .unwrap();
    let request =
        |method, path| with_claims(gateway_event(&key, method, path, r#"{"code": "NONE"}"#), "ann");
    let hint = json!({ "do": "advance", "job": "1" });
    for (name, event) in [
        ("app-api", request("GET", "/v1/me/tier")),
        ("admin-api", request("GET", "/v1/admin/settings")),
        ("coupon-redeem", request("POST", "/v1/me/coupons/redeem")),
        ("grant-producer", hint.clone()),
        ("grant-consumer", json!({ "do": "chunk", "job": "1", "number": 0, "round": 0 })),
        ("expiry-sweep", hint.clone()),
        ("ledger-migration", hint),
        ("event-relay", json!({ "do": "new_events" })),
        ("schema", json!({ "do": "migrate" })),
    ] {
        let mut command = function(name, &postgres.tls_url("postgres"));
        command.env("SSL_CERT_FILE", roots.path()).env_remove("SSL_CERT_DIR");
        command.envs(
            ["NAME", "MEMORY_SIZE", "VERSION"]
                .map(|key| (format!("AWS_LAMBDA_FUNCTION_{key}"), "1")),
        );
        let (ms, mib) = start(command, event).await;
        println!(
            "| Cold start, {name} | {ms:.1} ms, {mib:.0} MiB | Node | {node_ms:.1} ms, {node_mib:.0} MiB | {:.1}× faster |",
            node_ms / ms
        );
    }
}
