//! Each function's own binary, driven by the events that AWS would send it.

use base64::prelude::{BASE64_STANDARD, Engine};
use perks_tests::console::{hidden, multipart};
use perks_tests::emulator::Cloud;
use perks_tests::gateway::with_claims;
use perks_tests::world::{eventually, plan, text};
use serde_json::json;

#[tokio::test]
#[ignore = "needs .ci/install-tools; run with `cargo test-tools`"]
async fn a_campaign_runs_from_its_schedule_through_sqs() {
    let mut cloud = Cloud::deployed().await;
    let payment = |n| json!({ "id": format!("p{n}"), "user_id": format!("u{n}"), "paid_at": "2026-05-01", "status": "PAID" });
    cloud
        .api(
            "POST",
            "/v1/admin/imports/payments",
            json!({ "rows": (0..6_000).map(payment).collect::<Vec<_>>() }),
        )
        .await;
    cloud.invoke("grant-producer", json!({ "do": "advance", "job": "999" })).await;
    let due = chrono::Utc::now() + chrono::TimeDelta::seconds(4);
    cloud.api("POST", "/v1/admin/campaigns", plan(json!({ "scheduled_at": due }))).await;

    // Fired early, as a real schedule is: the producer waits for the instant.
    let target = cloud.schedules().await.remove(0)["Target"].clone();
    assert!(text(&target["Arn"]).ends_with(":perks-grant-producer"));
    cloud.invoke("grant-producer", serde_json::from_str(&text(&target["Input"])).unwrap()).await;
    assert!(cloud.pump().await >= 3);

    let campaign = cloud.api("GET", "/v1/admin/campaigns/1", json!({})).await;
    assert_eq!(
        (&campaign["status"], &campaign["counts"]["completed"]),
        (&json!("COMPLETED"), &json!(6_000))
    );
    assert!(text(&campaign["produced_at"]).parse::<perks_core::time::Time>().unwrap() >= due);
    assert_eq!(cloud.api("GET", "/v1/users/u7/tier", json!({})).await["tier"], "gift");

    let me = cloud.event("GET", "/v1/me/tier", json!({}));
    assert_eq!(cloud.answer("app-api", with_claims(me.clone(), "u7")).await.1["tier"], "gift");
    assert_eq!(cloud.answer("app-api", me.clone()).await.0, 401);
    cloud.environment.remove("PERKS_USER_CLAIM");
    cloud.stop_functions();
    assert_eq!(cloud.answer("app-api", with_claims(me, "u7")).await.0, 401);
}

#[tokio::test]
#[ignore = "needs .ci/install-tools; run with `cargo test-tools`"]
async fn the_daily_schedule_sweeps_expired_points() {
    let mut cloud = Cloud::deployed().await;
    cloud.api("GET", "/v1/users/ann/points", json!({})).await;
    let soon = chrono::Utc::now() + chrono::TimeDelta::seconds(3);
    cloud
        .api("POST", "/v1/users/ann/points/earn", json!({ "amount": 100, "expires_at": soon }))
        .await;
    eventually("they expire", async || {
        cloud.api("GET", "/v1/users/ann/points", json!({})).await["balance"] == 0
    })
    .await;

    cloud.invoke("expiry-sweep", json!({ "do": "daily" })).await;
    assert_eq!(cloud.pump().await, 2);
    let newest = &cloud.api("GET", "/v1/users/ann/points/ledger", json!({})).await["data"][0];
    assert_eq!((&newest["kind"], &newest["amount"]), (&json!("EXPIRED"), &json!(-100)));
}

#[tokio::test]
#[ignore = "needs .ci/install-tools; run with `cargo test-tools`"]
async fn a_checkups_probes_pass_through_every_queue_and_schedule() {
    let mut cloud = Cloud::deployed().await;
    cloud.api("POST", "/v1/admin/checkups", json!({})).await;
    cloud.pump().await;
    for schedule in cloud.schedules().await {
        let (arn, input) = (text(&schedule["Target"]["Arn"]), text(&schedule["Target"]["Input"]));
        cloud.invoke(arn.rsplit_once(":perks-").unwrap().1, input.parse().unwrap()).await;
    }
    let checkup = cloud.api("GET", "/v1/admin/checkups/1", json!({})).await;
    let routes = checkup["checks"].as_array().unwrap().iter().filter(|check| {
        ["queue.", "schedule."].iter().any(|kind| text(&check["name"]).starts_with(kind))
    });
    assert_eq!(Vec::from_iter(routes.map(|check| text(&check["status"]))), ["passed"; 9]);
}

#[tokio::test]
#[ignore = "needs .ci/install-tools; run with `cargo test-tools`"]
async fn a_code_is_redeemed_only_by_an_event_with_claims() {
    let mut cloud = Cloud::deployed().await;
    let batch =
        json!({ "name": "Fair", "reward": { "days": 7 }, "code": "WELCOME", "max_redemptions": 1 });
    cloud.api("POST", "/v1/admin/coupon-batches", batch).await;
    let event = cloud.event("POST", "/v1/me/coupons/redeem", json!({ "code": "welcome" }));
    assert_eq!(cloud.answer("coupon-redeem", event.clone()).await.0, 401);
    assert_eq!(cloud.answer("coupon-redeem", with_claims(event, "ann")).await.1["tier"], "coupon");
}

#[tokio::test]
#[ignore = "needs .ci/install-tools; run with `cargo test-tools`"]
async fn an_old_ledger_is_converted_and_reconciled() {
    let mut cloud = Cloud::deployed().await;
    let row = |n| json!({ "id": format!("{n}"), "user_id": format!("u{n}"), "amount": 2, "created_at": "2020-01-01" });
    cloud.api("POST", "/v1/admin/ledger-migration/begin", json!({})).await;
    cloud
        .api(
            "POST",
            "/v1/admin/imports/ledger",
            json!({ "rows": (0..3_000).map(row).collect::<Vec<_>>() }),
        )
        .await;
    for (step, body) in
        [("convert", json!({ "rows": 3_000, "sum": 6_000 })), ("reconcile", json!({}))]
    {
        cloud.api("POST", &format!("/v1/admin/ledger-migration/{step}"), body).await;
        assert_eq!(cloud.pump().await, 3);
    }
    let status = cloud.api("POST", "/v1/admin/ledger-migration/activate", json!({})).await;
    assert_eq!((&status["phase"], &status["converted_wallets"]), (&json!("active"), &json!(3_000)));
}

#[tokio::test]
#[ignore = "needs .ci/install-tools; run with `cargo test-tools`"]
async fn the_console_signs_in_takes_a_file_and_gives_one_through_gateway_events() {
    let mut cloud = Cloud::deployed().await;
    let mut sign_in = cloud.event("POST", "/console/sign-in", json!({}));
    sign_in["body"] = json!(format!("key={}", cloud.key));
    let cookie = text(&cloud.invoke("admin-api", sign_in).await["cookies"][0]);
    let event = |cloud: &Cloud, method, path| {
        let mut event = cloud.event(method, path, json!({}));
        event["cookies"] = json!(["other=1", cookie.split(';').next()]);
        event
    };

    let page =
        text(&cloud.invoke("admin-api", event(&cloud, "GET", "/console/files")).await["body"]);
    let fields = [
        ("token", &*hidden(&page, "token")),
        ("do", "upload"),
        ("kind", "users"),
        ("encoding", "cp949"),
    ];
    let (body, kind) = multipart(&fields, b"user_id,label\n00123,\xB1\xE8\n");
    let mut upload = event(&cloud, "POST", "/console/files");
    (upload["body"], upload["isBase64Encoded"], upload["headers"]["content-type"]) =
        (json!(BASE64_STANDARD.encode(body)), json!(true), json!(kind));
    assert_eq!(cloud.invoke("admin-api", upload).await["statusCode"], 200);
    assert_eq!(cloud.api("GET", "/v1/admin/users/00123", json!({})).await["label"], "김");

    cloud.api("POST", "/v1/users/00123/points/earn", json!({ "amount": 5 })).await;
    let download = cloud
        .invoke(
            "admin-api",
            event(&cloud, "GET", "/console/download/file?what=ledger&number=1&format=xlsx"),
        )
        .await;
    let csv = cloud
        .invoke(
            "admin-api",
            event(&cloud, "GET", "/console/download/file?what=ledger&number=1&format=csv"),
        )
        .await;
    assert!(
        BASE64_STANDARD.decode(text(&csv["body"])).unwrap().starts_with("\u{feff}id,".as_bytes())
    );
    let bytes = std::io::Cursor::new(BASE64_STANDARD.decode(text(&download["body"])).unwrap());
    let mut workbook: calamine::Xlsx<_> = calamine::open_workbook_from_rs(bytes).unwrap();
    assert_eq!(
        calamine::Reader::worksheet_range_at(&mut workbook, 0).unwrap().unwrap()[1][1],
        "00123"
    );
}
