//! The API against its own OpenAPI document, and against its stated limits.

use std::process::Command;
use std::time::Duration;

use perks_tests::commands::{dev, file, name};
use perks_tests::coupons::batch;
use perks_tests::emulator::tool;
use perks_tests::process::Dev;
use perks_tests::world::{empty_database, plan, server};
use reqwest::Method;
use serde_json::{Value, json};

fn assert_succeeds(command: &mut Command) {
    let output = command.output().unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&[output.stdout, output.stderr].concat())
    );
}

#[tokio::test]
#[ignore = "needs .ci/install-tools; run with `cargo test-tools`"]
async fn generated_requests_meet_no_fault_and_no_reply_outside_its_schema() {
    let dev = Dev::start(&[
        "--trust-app-tokens",
        "--database-url",
        &server().await.url(&empty_database().await),
    ]);
    // Something of every kind with the id 1, which generated paths often hold.
    dev.run(&[
        "import",
        "payments",
        name(&file("id,user_id,paid_at,status\n1,1,2026-05-01,PAID\n")),
    ]);
    for (path, body) in [
        ("admin/campaigns", plan(json!({}))),
        ("admin/coupon-batches", batch(json!({}))),
        ("admin/lists", json!({ "name": "List" })),
        ("users/1/points/earn", json!({ "amount": 500, "order_id": "1" })),
        ("users/1/points/spend", json!({ "amount": 50, "order_id": "1" })),
    ] {
        dev.client().post::<Value>(&path.split('/').collect::<Vec<_>>(), &body).await.unwrap();
    }
    let folder = tempfile::tempdir().unwrap();
    let settings = file(
        "[parameters]\n\"path.id\" = \"1\"\n\"path.user\" = \"1\"\n\"path.lot\" = \"1\"\n\"path.order\" = \"1\"\n",
    );
    for config in [file(""), settings] {
        let mut schemathesis = tool("schemathesis");
        schemathesis.args([
            "--config-file",
            name(&config),
            "run",
            &format!("{}/openapi.json", dev.url),
        ]);
        schemathesis.args([
            "--header",
            &format!("Authorization: Bearer {}", dev.key),
            "--seed=1",
            "--max-examples=15",
        ]);
        schemathesis.args(["--checks=not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"]);
        // It would revoke its own key.
        schemathesis.args([
            "--exclude-path=/v1/admin/keys/{id}/revoke",
            "--phases=examples,coverage,fuzzing",
            "--suppress-health-check=all",
        ]);
        assert_succeeds(schemathesis.current_dir(&folder));
    }
    dev.run(&["audit"]);
}

#[tokio::test]
#[ignore = "needs .ci/install-tools; run with `cargo test-tools`"]
async fn a_client_generated_from_the_document_works() {
    const PROGRAM: &str = "
import sys
from generated import AuthenticatedClient
from generated.api.backend import get_tier, put_user
from generated.api.points import earn_points, spend_points
from generated.api.users import give_gift
from generated.models import EarnIn, GiftIn, RewardType0, SpendIn, UserIn

client = AuthenticatedClient(sys.argv[1], sys.argv[2])
put_user.sync('ann', client=client, body=UserIn(label='Ann'))
give_gift.sync('ann', client=client, body=GiftIn(reward=RewardType0(days=7), reason='sorry'), idempotency_key='1')
assert get_tier.sync('ann', client=client).tier == 'gift'
earn_points.sync('ann', client=client, body=EarnIn(amount=100), idempotency_key='2')
assert spend_points.sync('ann', client=client, body=SpendIn(amount=70, order_id='a'), idempotency_key='3').balance == 30
assert spend_points.sync('ann', client=client, body=SpendIn(amount=70, order_id='b'), idempotency_key='4').code == 'insufficient_points'
";
    let (dev, folder) = (dev().await, tempfile::tempdir().unwrap());
    std::fs::write(folder.path().join("settings.json"), r#"{"post_hooks": []}"#).unwrap();
    let mut generate = tool("openapi-python-client");
    generate.args([
        "generate",
        "--url",
        &format!("{}/openapi.json", dev.url),
        "--config=settings.json",
        "--meta=none",
        "--output-path=generated",
        "--fail-on-warning",
    ]);
    assert_succeeds(generate.current_dir(&folder));
    assert_succeeds(tool("python").args(["-c", PROGRAM, &dev.url, &dev.key]).current_dir(&folder));
}

#[tokio::test]
#[ignore = "needs .ci/install-tools; run with `cargo test-tools`"]
async fn each_limit_refuses_at_once_under_a_cap_on_memory() {
    let dev = dev().await;
    assert_succeeds(Command::new("prlimit").args([
        "--data=268435456",
        "--pid",
        &dev.process.0.id().to_string(),
    ]));
    let client = dev.client();
    client.put::<Value>(&["users", "ann"], &json!({})).await.unwrap();
    let gift =
        |reward: Value, reason: String| json!({ "reward": reward, "reason": reason }).to_string();
    for _ in 0..10 {
        client
            .post::<Value>(
                &["admin", "users", "ann", "gifts"],
                &json!({ "reward": { "days": 3_660 }, "reason": "r" }),
            )
            .await
            .unwrap();
    }
    for (path, body, status) in [
        ("admin/users/ann/gifts", gift(json!({ "days": 3_661 }), "r".into()), 422),
        ("admin/users/ann/gifts", gift(json!({ "days": 2 }), "r".into()), 409),
        ("admin/users/ann/gifts", gift(json!({ "points": 1 }), "r".repeat(4_001)), 422),
        ("admin/users/ann/gifts", gift(json!({ "points": 1 }), "r".repeat(4_200_000)), 413),
        ("admin/users/ann/gifts", format!(r#"{{"reward": {}"#, r#"{"days":"#.repeat(400_000)), 422),
        ("users/ann/points/earn", json!({ "amount": 1_000_000_000_001_i64 }).to_string(), 422),
        (
            "users/ann/points/earn",
            json!({ "amount": 1, "order_id": "o".repeat(129) }).to_string(),
            422,
        ),
        (
            "users/ann/coupons/redeem",
            json!({ "code": "\u{fdfa}".repeat(1_000_000) }).to_string(),
            422,
        ),
        ("admin/coupon-batches", batch(json!({ "count": 250_001 })).to_string(), 422),
        ("admin/coupon-batches", batch(json!({ "count": 250_000, "length": 6 })).to_string(), 422),
        ("admin/coupon-batches", batch(json!({ "name": "n".repeat(301) })).to_string(), 422),
        (
            "admin/imports/users",
            json!({ "rows": vec![json!({ "user_id": "a" }); 200_000] }).to_string(),
            422,
        ),
    ] {
        let request = client
            .request(Method::POST, &path.split('/').collect::<Vec<_>>())
            .header("idempotency-key", "k");
        let response = request.body(body).timeout(Duration::from_secs(20)).send().await.unwrap();
        assert_eq!(response.status(), status, "{path}");
    }
}
