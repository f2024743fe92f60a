//! Every page, in both languages and at both widths.

use std::cell::RefCell;

use perks_tests::commands::{dev, file, name};
use perks_tests::process::{Dev, connect};
use perks_tests::receiver::Receiver;
use perks_tests::world::{plan, text};
use serde_json::{Value, json};

use super::Browser;

/// A few weeks of use. Names are in the page's language, so any English on a Korean page is ours.
async fn lived_in(language: &str) -> Dev {
    let own = |english: &'static str, korean| if language == "en" { english } else { korean };
    let (dev, now) = (dev().await, chrono::Utc::now());
    let (client, days) = (dev.client(), |days| now + chrono::TimeDelta::days(days));
    let post = async |path: &str, body: Value| {
        client.post::<Value>(&path.split('/').collect::<Vec<_>>(), &body).await.unwrap()
    };
    let payments: String =
        (1..=8_332).map(|n| format!("{n},{n:05},2026-05-01,PAID,9900,KRW\n")).collect();
    dev.run(&[
        "import",
        "payments",
        name(&file(&format!("id,user_id,paid_at,status,amount,currency\n{payments}"))),
    ]);
    client
        .put::<Value>(
            &["users", "00001"],
            &json!({ "label": own("customer@example.com", "김서연"), "paid_until": days(24) }),
        )
        .await
        .unwrap();
    post("admin/campaigns", plan(json!({ "name": own("Chuseok: 3 free months", "추석 3개월 무료"), "reward": { "months": 3 }, "holdout_percent": 10 })))
        .await;
    let list = post(
        "admin/lists",
        json!({ "name": own("Outage list", "장애 보상 대상"), "user_ids": ["00002", "00003", "99999"] }),
    )
    .await;
    post("admin/campaigns", plan(json!({ "name": own("Sorry for the outage", "장애 보상"), "audience": { "list_id": list["id"] }, "reward": { "days": 7 } }))).await;
    post("admin/campaigns", plan(json!({ "name": own("New Year points", "설날 포인트"), "reward": { "points": 3_000, "expires_in_days": 30 }, "scheduled_at": format!("{} 02:00", days(35).date_naive()) }))).await;
    dev.run(&["campaigns", "show", "1", "--watch"]);
    let daily = json!({
        "name": own("Birthday points", "생일 포인트"), "audience": { "everyone": true, "birthday": "today", "except_list_id": "1" },
        "reward": { "points": 1_000 }, "budget": 5_000_000, "repeat": { "every": "day", "once_per_user_days": 300 },
    });
    let later = "INSERT INTO perks.payments (id, user_key, paid_at, amount, currency, status)
        SELECT 'later' || key, key, now(), 9900, 'KRW', 'PAID' FROM perks.users WHERE key % 100 < 9 + 4 * gift_count;
        UPDATE perks.users SET birthday = to_char(now() AT TIME ZONE 'Asia/Seoul', 'MMDD')::smallint WHERE key % 365 = 1";
    connect(&dev.database_url).await.batch_execute(later).await.unwrap();
    post("admin/campaigns", plan(daily)).await;
    dev.run(&["campaigns", "show", "4", "--watch"]);
    for month in 1..=6 {
        post("users/00001/points/earn", json!({ "amount": 1_500 + month * 3_700 % 9_000, "expires_at": days(month * 30), "order_id": format!("10{month}") })).await;
    }
    post("users/00001/points/spend", json!({ "amount": 6_000, "order_id": "2001" })).await;
    post("users/00001/points/hold", json!({ "amount": 2_500, "order_id": "2002" })).await;
    post(
        "users/00001/points/earn",
        json!({ "amount": 420, "order_id": "2001", "available_at": "on_confirm" }),
    )
    .await;
    post("admin/coupon-batches", json!({ "name": own("Autumn fair", "가을 박람회"), "reward": { "days": 14 }, "count": 500, "prefix": "FALL", "valid_until": days(60).date_naive(), "allow_subscribers": true })).await;
    for (user, line) in (1..).zip(dev.run(&["export", "codes", "1"]).lines().skip(1).take(140)) {
        post(&format!("users/{user:05}/coupons/redeem"), json!({ "code": line.split(',').nth(1) }))
            .await;
    }
    post("admin/coupon-batches/1/revoke", json!({ "scope": "unused", "serials": { "from": 401, "to": 500 }, "reason": own("A box was lost", "인쇄물 분실") })).await;
    post("admin/offers", json!({ "key": "invited_friend", "title": own("Invite a friend", "친구 초대"), "reward": { "points": 2_000 }, "budget": 1_000_000 })).await;
    post("users/00001/offers/invited_friend/claim", json!({ "reference": "8841" })).await;
    let spread = "UPDATE perks.gifts SET given_at = given_at - floor(power(user_key * 37 % 140 / 140.0, 1.6) * 29) * interval '1 day'
                  WHERE batch_id IS NOT NULL AND user_key > 1";
    connect(&dev.database_url).await.batch_execute(spread).await.unwrap();
    let renewing = json!({ "paid_until": days(1), "billed_by": "provider" });
    client.put::<Value>(&["users", "00002", "subscriptions", "2027-01"], &renewing).await.unwrap();
    let moved =
        post("users/00002/subscriptions/2027-01/deferrals", json!({ "max_days": 30 })).await;
    post(&format!("deferrals/{}/confirm", text(&moved["id"])), json!({})).await;
    post("users/00002/subscriptions/2027-01/deferrals", json!({ "max_days": 30 })).await;
    let stuck = "UPDATE perks.deferrals SET tries = 3 WHERE status = 'pending';
                 INSERT INTO perks.provider_events (id, connector, problem, body) VALUES ('evt_1', 'stripe', 'current_period_end', '{}')";
    connect(&dev.database_url).await.batch_execute(stuck).await.unwrap();
    let receiver = Receiver::start().await;
    receiver.script().status = 502;
    post("admin/webhooks", json!({ "url": receiver.url })).await;
    post("admin/webhooks/1/test", json!({})).await;
    let noticed = "INSERT INTO perks.notices SELECT key, now(), 30, 5200, current_date + 29 FROM perks.users WHERE id = '00001'";
    connect(&dev.database_url).await.batch_execute(noticed).await.unwrap();
    post("admin/coupon-batches", json!({ "name": own("Welcome code", "가입 환영 코드"), "reward": { "points": 500 }, "code": "WELCOME", "max_redemptions": 1_000 })).await;
    for code in ["WELCOME", "WELCOME", "FALL-7K2M-99XA"] {
        client
            .post::<Value>(&["users", "00001", "coupons", "redeem"], &json!({ "code": code }))
            .await
            .ok();
    }
    client
        .put::<Value>(&["admin", "settings"], &json!({ "approval_over": { "days": 10_000 } }))
        .await
        .unwrap();
    let marketer = post("admin/keys", json!({ "name": own("marketing", "마케팅"), "role": "operator", "limits": { "points_per_day": 100_000 } })).await;
    let large = plan(json!({ "name": own("Tenth anniversary", "10주년 감사") }));
    perks::client::Client::new(&dev.url, &text(&marketer["key"]))
        .unwrap()
        .post::<Value>(&["admin", "campaigns"], &large)
        .await
        .unwrap();
    dev.run(&["migration", "begin"]);
    dev.run(&[
        "import",
        "ledger",
        name(&file(
            "id,user_id,amount,created_at\n1,00007,500,2020-01-01\n2,00008,-200,2020-01-01\n",
        )),
    ]);
    dev.run(&["migration", "convert", "--rows", "2", "--sum", "300"]);
    dev
}

#[tokio::test]
#[ignore = "needs .ci/install-tools; run with `cargo test-tools`"]
async fn every_page_fits_its_screen_is_accessible_and_is_wholly_in_its_language() {
    let phone = json!({ "mobileEmulation": { "deviceMetrics": { "width": 390, "height": 1500, "pixelRatio": 1 } } });
    let english = regex::Regex::new(r"\b[A-Za-z][a-z]{2,}\b").unwrap();
    let ours_anyway = regex::Regex::new(
        r"Perks|English|http://\S+|Stripe|RevenueCat|App Store|Apple|Asia/Seoul|perks export|dev-\w+|perks dev|\w+_\w+.*|invited-a-friend|Shift|label|birthday|closed|organization|import|codes-1|later\d+|\{.*",
    )
    .unwrap();
    let (in_english, in_korean) = (lived_in("en").await, lived_in("ko").await);
    let faults = RefCell::new(Vec::new());
    for (look, language, dev, options) in [
        ("light", "en", &in_english, json!({})),
        ("dark", "ko", &in_korean, json!({ "args": ["--force-dark-mode"] })),
        ("phone", "en", &in_english, phone.clone()),
        ("phone", "ko", &in_korean, phone),
    ] {
        let browser = Browser::open(dev, options).await;
        let check = async |page: &str| {
            let shown = browser.screenshot(&format!("{look}-{language}-{page}")).await;
            let shown = ours_anyway.replace_all(&shown, "");
            let foreign = english
                .find_iter(&shown)
                .filter(|_| language != "en")
                .map(|word| json!(word.as_str()));
            let barriers = browser.accessibility_violations().await.as_array().unwrap().clone();
            faults.borrow_mut().extend(
                foreign.chain(barriers).map(|fault| format!("{look}-{language}-{page}: {fault}")),
            );
        };
        browser.go(&format!("/language/{language}")).await;
        check("sign-in").await;
        browser.sign_in(&dev.key).await;
        for (page, path) in [
            ("overview", ""),
            ("campaigns", "/campaigns"),
            ("campaign", "/campaigns/2?do=why&user=00001"),
            ("users", "/users"),
            ("search", "/search?search=2001"),
            ("payments", "/user/payments?id=00001"),
            ("shared", "/coupons/3"),
            ("approval", "/campaigns/6"),
            ("older-log", "/log?do=filter&action=campaign."),
            ("user", "/user?id=00001"),
            ("subscriber", "/user?id=00002"),
            ("billing", "/billing"),
            ("points", "/user/points?id=00001"),
            ("account", "/user/account?id=00001"),
            ("statement", "/statement"),
            ("coupons", "/coupons"),
            ("issue", "/coupons/new"),
            ("batch", "/coupons/1"),
            ("code", "/coupons/code"),
            ("files", "/files"),
            ("download", "/download?what=ledger"),
            ("migration", "/migration"),
            ("settings", "/settings"),
            ("webhooks", "/settings/webhooks"),
            ("webhook", "/settings/webhooks/1"),
            ("log", "/log"),
            ("missing", "/campaigns/99"),
            ("results", "/campaigns/1"),
            ("repeating", "/campaigns/4"),
            ("run", "/campaigns/5"),
            ("revoke", "/campaigns/1/revoke"),
            ("lists", "/campaigns/lists"),
            ("list", "/campaigns/lists/1"),
            ("offers", "/offers"),
            ("new-offer", "/offers/new"),
            ("offer", "/offers/2"),
            ("edit", "/campaigns/3/edit"),
        ] {
            browser.go(path).await;
            check(page).await;
        }
        browser.fill(&[("unit", "days"), ("name", "\n")]).await;
        browser.find("//dl[@class='figures']").await;
        check("confirm").await;
        browser.go("/user?id=00001").await;
        browser.find("//summary").await.click().await.unwrap();
        browser.fill(&[("size", "25000"), ("unit", "points"), ("reason", "1\n")]).await;
        browser.find("//section[contains(@class, 'narrow')]").await;
        check("large-gift").await;
        browser.go("/files").await;
        browser.fill(&[("file", name(&file("user_id,label\n00001,김서연\n00002,이도윤\n")))]).await;
        browser.find("//*[@data-review]//table").await;
        check("upload").await;
    }
    assert!(faults.borrow().is_empty(), "{}", faults.take().join("\n"));
}
