//! The function binaries against what a real deployment puts around them.

use std::process::Command;

use perks_tests::emulator::{Cloud, Service, tool};
use perks_tests::gateway::with_claims;
use perks_tests::loopback;
use perks_tests::process::connect;
use perks_tests::process::free_port;
use perks_tests::tls_postgres::{TlsPostgres, authority};
use perks_tests::world::{World, empty_database, server, text};
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;

use crate::template::Template;

async fn my_tier(cloud: &mut Cloud) -> u64 {
    cloud
        .answer("app-api", with_claims(cloud.event("GET", "/v1/me/tier", json!({})), "ann"))
        .await
        .0
}

async fn over_tls(postgres: &TlsPostgres) -> Cloud {
    let mut cloud = Cloud::empty(postgres.tls_url("postgres")).await;
    cloud.environment.insert("SSL_CERT_FILE", postgres.trusted_roots().display().to_string());
    assert!(cloud.invoke("schema", json!({ "do": "migrate" })).await["version"].is_number());
    cloud
}

#[tokio::test]
#[ignore = "needs .ci/install-tools; run with `cargo test-tools`"]
async fn tls_works_and_a_wrong_name_or_authority_is_refused() {
    let postgres = TlsPostgres::start().await;
    let mut cloud = over_tls(&postgres).await;
    assert_eq!(my_tier(&mut cloud).await, 200);

    let stranger = perks_tests::commands::file(&authority().pem());
    let right = cloud.environment.clone();
    for (variable, wrong) in [
        ("PERKS_DATABASE_URL", postgres.tls_url("postgres").replace("localhost", "127.0.0.1")),
        ("SSL_CERT_FILE", stranger.display().to_string()),
    ] {
        cloud.environment = right.clone();
        cloud.environment.insert(variable, wrong);
        cloud.stop_functions();
        assert_eq!(my_tier(&mut cloud).await, 503, "{variable}");
    }
}

#[tokio::test]
#[ignore = "needs .ci/install-tools; run with `cargo test-tools`"]
async fn a_warm_function_survives_the_rotation_of_its_secret() {
    let postgres = TlsPostgres::start().await;
    let admin = connect(&postgres.socket_url()).await;
    admin.batch_execute("CREATE ROLE perks_app LOGIN").await.unwrap();
    let mut cloud = over_tls(&postgres).await;
    cloud.environment.extend([
        ("PERKS_DATABASE_URL", postgres.tls_url("perks_app")),
        ("PERKS_DATABASE_LOGIN", "app".into()),
    ]);
    for (action, password) in [("CreateSecret", "first"), ("PutSecretValue", "second")] {
        let secret = json!({ "Name": "app", "SecretId": "app", "SecretString": json!({ "password": password }).to_string() });
        cloud.call("secretsmanager", &format!("secretsmanager.{action}"), secret).await;
        let rotate = format!(
            "ALTER ROLE perks_app PASSWORD '{password}';
             SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE usename = 'perks_app'"
        );
        admin.batch_execute(&rotate).await.unwrap();
        assert_eq!(my_tier(&mut cloud).await, 200);
    }
}

#[tokio::test]
#[ignore = "needs .ci/install-tools; run with `cargo test-tools`"]
async fn the_iam_token_is_the_one_that_amazons_own_library_signs() {
    // Asks for a password, as RDS does, and keeps what it is given.
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    let captured = tokio::spawn(async move {
        let (mut client, _) = listener.accept().await.unwrap();
        let mut startup = vec![0; client.read_u32().await.unwrap() as usize - 4];
        client.read_exact(&mut startup).await.unwrap();
        client.write_all(b"R\0\0\0\x08\0\0\0\x03").await.unwrap();
        assert_eq!(client.read_u8().await.unwrap(), b'p');
        let mut password = vec![0; client.read_u32().await.unwrap() as usize - 5];
        client.read_exact(&mut password).await.unwrap();
        String::from_utf8(password).unwrap()
    });
    let mut cloud = Cloud::empty(format!("postgresql://perks_app@127.0.0.1:{port}/perks")).await;
    cloud
        .environment
        .extend([("PERKS_DATABASE_LOGIN", "iam".into()), ("AWS_SESSION_TOKEN", "a/b+c=".into())]);
    assert_eq!(my_tier(&mut cloud).await, 503);

    let token = captured.await.unwrap();
    let signed_at = &token.split("X-Amz-Date=").nth(1).unwrap()[..16];
    let script = format!(
        "import boto3, botocore.auth, datetime
botocore.auth.get_current_datetime = lambda: datetime.datetime.strptime('{signed_at}', '%Y%m%dT%H%M%SZ')
print(boto3.client('rds', 'us-east-1').generate_db_auth_token('127.0.0.1', {port}, 'perks_app'), end='')"
    );
    let expected = tool("python")
        .args(["-c", &script])
        .envs(&cloud.environment)
        .env("BOTO_DISABLE_CRT", "true")
        .output()
        .unwrap()
        .stdout;
    let parts = |token: &str| {
        token.split(['?', '&']).map(String::from).collect::<std::collections::BTreeSet<_>>()
    };
    assert_eq!(parts(&token), parts(&String::from_utf8(expected).unwrap()));
}

#[tokio::test]
#[ignore = "needs .ci/install-tools; run with `cargo test-tools`"]
async fn cloudformation_is_answered_whether_the_migration_works_or_not() {
    let (sender, mut answers) = tokio::sync::mpsc::unbounded_channel();
    let bucket = axum::routing::put(async move |body: String| {
        sender.send(serde_json::from_str::<Value>(&body).unwrap()).unwrap();
    });
    let url = loopback::serve(axum::Router::new().route("/", bucket)).await;

    let database_url = server().await.url(&empty_database().await);
    let mut cloud = Cloud::empty(database_url.clone()).await;
    let sql = connect(&database_url).await;
    let from_a_later_build =
        "INSERT INTO perks.migrations SELECT max(version) + 1 FROM perks.migrations";
    for (before, kind, old_zone, zone, status, stored) in [
        ("", "Create", None, "UTC", "SUCCESS", "UTC"),
        ("", "Create", None, "Asia/Seoul", "FAILED", "UTC"),
        ("", "Update", Some("UTC"), "Mars/Olympus", "FAILED", "UTC"),
        ("", "Update", Some("UTC"), "Asia/Seoul", "SUCCESS", "Asia/Seoul"),
        (from_a_later_build, "Update", Some("Asia/Seoul"), "UTC", "SUCCESS", "Asia/Seoul"),
        ("", "Delete", None, "", "SUCCESS", "Asia/Seoul"),
    ] {
        sql.batch_execute(before).await.unwrap();
        let request = json!({
            "RequestType": kind, "ResponseURL": url, "StackId": "s", "RequestId": kind, "LogicalResourceId": "Migration",
            "ResourceProperties": { "TimeZone": zone }, "OldResourceProperties": { "TimeZone": old_zone },
        });
        cloud.invoke("schema", request).await;
        let answer = answers.try_recv().unwrap();
        assert_eq!(
            (text(&answer["RequestId"]), text(&answer["Status"])),
            (kind.into(), status.into())
        );
        let zone = sql.query_one("SELECT time_zone FROM perks.settings", &[]).await.unwrap();
        assert_eq!(zone.get::<_, &str>(0), stored);
    }
}

#[tokio::test]
#[ignore = "needs .ci/install-tools; run with `cargo test-tools`"]
async fn staying_active_needs_no_database() {
    let mut cloud = Cloud::empty("postgresql://nobody@/none?host=/nonexistent".into()).await;
    let has_no_such_event = ["expiry-sweep", "courier"];
    for function in Template::read()
        .functions()
        .filter(|function| !has_no_such_event.contains(&&*function.name))
    {
        let event = text(&function.properties["Events"]["StayActive"]["Properties"]["Input"]);
        let reply = cloud.invoke(&function.name, serde_json::from_str(&event).unwrap()).await;
        assert!(
            reply.is_object() && reply["errorType"].is_null() && reply["statusCode"] != 503,
            "{}: {reply}",
            function.name
        );
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs .ci/install-tools; run with `cargo test-tools`"]
async fn everything_works_behind_pgbouncer_in_transaction_mode() {
    let (world, port) = (World::new().await, free_port());
    let settings = perks_tests::commands::file(&format!(
        "[databases]\n* = host={} user=perks_app\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\n\
         unix_socket_dir =\nauth_type = any\npool_mode = transaction\ndefault_pool_size = 2\n\
         server_round_robin = 1\nmax_prepared_statements = 200\n",
        server().await.socket_dir.display()
    ));
    std::fs::set_permissions(&settings, std::os::unix::fs::PermissionsExt::from_mode(0o644))
        .unwrap();
    let mut pgbouncer = Command::new(format!(
        "{}/target/tools/pgbouncer/bin/pgbouncer",
        perks_tests::process::ROOT
    ));
    pgbouncer.args(rustix::process::geteuid().is_root().then_some("--user=nobody")).arg(&settings);
    let _pgbouncer = Service::start(&mut pgbouncer, port).await;

    let url = format!("postgresql://perks_app@127.0.0.1:{port}/{}", world.database);
    let world = world.through(&url, 8);
    world.payers(6_000).await;
    let campaign = world.campaign(json!({ "reward": { "points": 100 } })).await;
    world.drain().await;
    let codes = world.codes(json!({ "count": 30 })).await;
    perks_tests::world::race((1..).zip(codes).map(|(user, code)| {
        let world = world.clone();
        async move {
            world.redeem(&format!("u{user}"), &code).await.ok();
            world
                .post(
                    &format!("/v1/users/u{user}/points/spend"),
                    json!({ "amount": 40, "order_id": "o" }),
                )
                .await
                .ok();
        }
    }))
    .await;
    assert_eq!(world.all("/v1/admin/points/ledger", 1_000).await.len(), 6_030);
    world.audit().await;

    let mut cloud = Cloud::empty(url).await;
    cloud.key = world.key.clone();
    assert_eq!(
        cloud.api("POST", &format!("{campaign}/revoke"), json!({ "reason": "r" })).await["status"],
        "REVOKING"
    );
    cloud.pump().await;
    assert_eq!(cloud.api("GET", "/v1/users/u1/points", json!({})).await["balance"], 0);
}

#[tokio::test]
async fn the_functions_role_can_neither_change_the_schema_nor_rewrite_history() {
    let world = World::new().await;
    let app = connect(&world.url.replacen("postgres@", "perks_app@", 1)).await;
    let mut forbidden = vec![
        "CREATE TABLE perks.mine ()".to_owned(),
        "DROP VIEW perks.access".into(),
        "UPDATE perks.api_keys SET secret_hash = secret_hash".into(),
    ];
    for (table, column) in [
        ("ledger", "amount"),
        ("gifts", "number"),
        ("revocations", "reason"),
        ("billing_changes", "actor"),
        ("admin_log", "actor"),
        ("recalls", "reason"),
        ("holds", "amount"),
        ("pending_points", "amount"),
        ("merges", "actor"),
        ("notices", "points"),
        ("idempotency", "reply"),
        ("migrations", "version"),
    ] {
        forbidden.extend([
            format!("UPDATE perks.{table} SET {column} = {column}"),
            format!("DELETE FROM perks.{table}"),
            format!("TRUNCATE perks.{table}"),
            format!("ALTER TABLE perks.{table} DROP {column}"),
        ]);
    }
    for statement in forbidden {
        let error = app.batch_execute(&statement).await.unwrap_err();
        assert_eq!(
            error.code(),
            Some(&tokio_postgres::error::SqlState::INSUFFICIENT_PRIVILEGE),
            "{statement}"
        );
    }
}

#[tokio::test]
async fn iam_login_gets_a_role_whose_idle_connections_are_closed() {
    let postgres = perks::postgres::Postgres::start(None, "").await.unwrap();
    connect(&postgres.url("postgres")).await.batch_execute("CREATE ROLE rds_iam").await.unwrap();
    let db = perks_core::Db::from_url(&postgres.url("postgres"), 1).unwrap();
    for _ in 0..2 {
        perks_core::schema::create_iam_role(&db).await.unwrap();
    }
    let app = connect(&postgres.url("postgres").replacen("postgres@", "perks_app@", 1)).await;
    let row = app
        .query_one(
            "SELECT pg_has_role('rds_iam', 'member'), current_setting('idle_session_timeout')",
            &[],
        )
        .await
        .unwrap();
    assert_eq!((row.get(0), row.get(1)), (true, "1min"));
}
