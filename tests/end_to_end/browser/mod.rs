//! The console in headless Chromium, doing what its users do.

mod marketing;

use std::process::Command;

use fantoccini::elements::Element;
use fantoccini::{Client, ClientBuilder, Locator};
use hyper_util::client::legacy::connect::HttpConnector;
use perks_tests::commands::{dev, file, name};
use perks_tests::emulator::Service;
use perks_tests::process::ROOT;
use perks_tests::process::free_port;
use perks_tests::process::{Dev, connect};
use perks_tests::receiver::Receiver;
use perks_tests::world::{eventually, plan, text};
use serde_json::{Value, json};

struct Browser {
    client: Client,
    url: String,
    downloads: tempfile::TempDir,
    _driver: Service,
}

impl Browser {
    async fn open(dev: &Dev, options: Value) -> Self {
        let (port, downloads) = (free_port(), tempfile::tempdir().unwrap());
        let driver =
            Service::start(Command::new("chromedriver").arg(format!("--port={port}")), port).await;
        let mut options = perks_tests::world::merged(
            json!({ "args": [], "prefs": { "download.default_directory": downloads.path() } }),
            options,
        );
        options["args"].as_array_mut().unwrap().extend(
            [
                "--headless",
                "--no-sandbox",
                "--disable-dev-shm-usage",
                "--window-size=1280,900",
                "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            ]
            .map(Value::from),
        );
        let capabilities = json!({ "goog:chromeOptions": options }).as_object().unwrap().clone();
        let client = ClientBuilder::new(HttpConnector::new())
            .capabilities(capabilities)
            .connect(&driver.url)
            .await
            .unwrap();
        Self { client, url: dev.url.clone(), downloads, _driver: driver }
    }

    /// By keyboard alone: the key's field has the focus, and Enter sends it.
    async fn sign_in(&self, key: &str) {
        self.go("").await;
        self.find("//input[@name='key']").await.send_keys(&format!("{key}\n")).await.unwrap();
        self.find("//nav").await;
    }

    async fn go(&self, path: &str) {
        self.client.goto(&format!("{}/console{path}", self.url)).await.unwrap();
    }

    async fn find(&self, xpath: &str) -> Element {
        let mut found = None;
        eventually(xpath, async || {
            for element in self.client.find_all(Locator::XPath(xpath)).await.unwrap_or_default() {
                if found.is_none() && element.is_displayed().await.unwrap_or(false) {
                    found = Some(element);
                }
            }
            found.is_some()
        })
        .await;
        found.unwrap()
    }

    async fn click(&self, label: &str) {
        let xpath = format!(
            r#"//main//*[self::a or self::button or self::summary][normalize-space()="{label}"]"#
        );
        self.find(&xpath).await.click().await.unwrap();
    }

    async fn fill(&self, values: &[(&str, &str)]) {
        for (name, value) in values {
            let control = self.find(&format!("//*[@name='{name}']")).await;
            match control.prop("type").await.unwrap().unwrap().as_str() {
                "select-one" => control.select_by_value(value).await.unwrap(),
                // What a date picker takes from the keyboard depends on the browser's locale.
                "date" | "datetime-local" => drop(
                    self.script(
                        "arguments[0].value = arguments[1]",
                        vec![json!(control), json!(value)],
                    )
                    .await,
                ),
                _ => control.send_keys(value).await.unwrap(),
            }
        }
    }

    async fn script(&self, script: &str, arguments: Vec<Value>) -> Value {
        self.client.execute(script, arguments).await.unwrap_or_default()
    }

    async fn text(&self) -> String {
        self.script("return document.body.innerText", vec![])
            .await
            .as_str()
            .unwrap_or_default()
            .into()
    }

    async fn shows(&self, words: &str) {
        eventually(&format!("the page shows {words}"), async || self.text().await.contains(words))
            .await;
    }

    /// Saves the whole page in target/screenshots, once it has loaded, and returns its text.
    async fn photograph(&self, name: &str) -> String {
        let loaded =
            "return document.readyState == 'complete' && !document.querySelector('[data-load]')";
        eventually("it has loaded", async || self.script(loaded, vec![]).await == true).await;
        let spills = self.script("return document.documentElement.scrollWidth > document.documentElement.clientWidth", vec![]).await;
        assert_eq!(spills, false, "{name} is wider than the screen");
        let height = self.script("return document.querySelector('main').lastElementChild.getBoundingClientRect().bottom + scrollY", vec![]).await;
        self.client
            .set_window_size(1280, (height.as_f64().unwrap() as u32 + 215).max(760))
            .await
            .unwrap();
        std::fs::create_dir_all(format!("{ROOT}/target/screenshots")).unwrap();
        std::fs::write(
            format!("{ROOT}/target/screenshots/{name}.png"),
            self.client.screenshot().await.unwrap(),
        )
        .unwrap();
        self.text().await
    }
}

#[tokio::test]
#[ignore = "needs .ci/install-tools; run with `cargo test-tools`"]
async fn an_operator_schedules_a_list_fixes_its_failure_and_answers_a_customer() {
    let dev = dev().await;
    dev.run(&["import", "users", name(&file("user_id,label\n00123,Kim\nnot-listed,Lee\n"))]);
    let browser = Browser::open(&dev, json!({})).await;
    browser.sign_in(&dev.key).await;

    browser.click("New campaign").await;
    let (list, title) =
        (file("Members of October\n\nUser ID\n00123\nlate\n"), "<script>alert(1)</script>");
    browser
        .fill(&[
            ("name", title),
            ("audience", "file"),
            ("file", name(&list)),
            ("size", "3"),
            ("unit", "months"),
            ("scheduled_at", "2999-10-06T02:00"),
        ])
        .await;
    browser.click("Preview").await;
    browser.shows("does not know some of these ids").await;
    browser.click("Give 3 months to 1 user").await;
    browser.shows("Done.").await;
    assert!(
        browser.text().await.contains(title)
            && browser.text().await.contains("2999-10-06 02:00 Asia/Seoul")
    );

    browser.click("Edit").await;
    browser.fill(&[("when", "now")]).await;
    browser.click("Preview").await;
    browser.click("Give 3 months to 1 user").await;
    browser.shows("Perks does not know this user").await;
    dev.client().put::<Value>(&["users", "late"], &json!({})).await.unwrap();
    browser.click("Retry the failures").await;
    browser.find("//div[@class='heading']/span[.='Completed']").await;

    browser.go("/users").await;
    browser.fill(&[("q", "lee\n")]).await;
    browser.find("//table[count(tbody/tr)=1]").await;
    browser.click("not-listed").await;
    browser.click("Explain").await;
    browser.shows("Not a target: the user is not on the list.").await;
    browser.click("Give a gift").await;
    browser.fill(&[("size", "7"), ("reason", "Missed Chuseok\n")]).await;
    browser.shows("a gift of free time is running").await;
    browser.client.refresh().await.unwrap();
    assert_eq!(browser.text().await.matches("Missed Chuseok").count(), 1);
    dev.run(&["audit"]);
}

#[tokio::test]
#[ignore = "needs .ci/install-tools; run with `cargo test-tools`"]
async fn a_batch_is_issued_downloaded_and_recalled_and_a_viewer_is_offered_nothing() {
    let dev = dev().await;
    let browser = Browser::open(&dev, json!({})).await;
    browser.sign_in(&dev.key).await;
    browser.go("/coupons/new").await;
    browser
        .fill(&[
            ("name", "Fair"),
            ("count", "20"),
            ("prefix", "fall"),
            ("size", "7"),
            ("valid_until", "2999-03-31"),
        ])
        .await;
    browser.click("Issue").await;
    browser.click("Download for the printer").await;
    browser.click("CSV").await;
    let download = browser.downloads.path().join("codes-1-part-1.csv");
    eventually("it has downloaded", async || download.exists()).await;
    let code = std::fs::read_to_string(download)
        .unwrap()
        .lines()
        .nth(1)
        .unwrap()
        .split(',')
        .nth(1)
        .unwrap()
        .to_owned();
    dev.client()
        .post::<Value>(&["users", "ann", "coupons", "redeem"], &json!({ "code": code }))
        .await
        .unwrap();

    let viewer = dev
        .client()
        .post::<Value>(&["admin", "keys"], &json!({ "name": "desk", "role": "viewer" }))
        .await
        .unwrap();
    let desk = Browser::open(&dev, json!({})).await;
    desk.sign_in(&text(&viewer["key"])).await;
    for page in [
        "",
        "/coupons/1",
        "/user?id=ann",
        "/user/points?id=ann",
        "/offers",
        "/files",
        "/settings",
        "/migration",
    ] {
        desk.go(page).await;
        assert_eq!(
            desk.script(
                "return document.querySelectorAll('main form[method=post]').length",
                vec![]
            )
            .await,
            0,
            "{page}"
        );
    }
    desk.go("/coupons/code").await;
    desk.fill(&[("code", &format!("{}\n", code.to_lowercase()))]).await;
    desk.shows("Who used it").await;

    browser.go("/coupons/1").await;
    browser.click("Recall").await;
    browser.fill(&[("scope", "all"), ("reason", "Leaked\n")]).await;
    browser.shows("Codes that will stop working\n19\nBenefits that will be taken back\n1").await;
    browser.click("Recall them").await;
    browser.shows("Disabled\n19").await;
    let tier = async || {
        dev.client().get::<Value>(&["users", "ann", "tier"]).await.unwrap()["tier"] == "free"
    };
    eventually("the benefit is gone", tier).await;

    browser.go("/files").await;
    browser.fill(&[("file", name(&file(&"x".repeat(4_000_001))))]).await;
    let complaint = browser
        .script("return document.querySelector('[type=file]').validationMessage", vec![])
        .await;
    assert!(text(&complaint).contains("perks import"));
}

/// A few weeks of use. Names are in the page's language, so any English on a Korean page is ours.
async fn lived_in(language: &str) -> Dev {
    let own = |english: &'static str, korean| if language == "en" { english } else { korean };
    let (dev, now) = (dev().await, chrono::Utc::now());
    let (client, days) = (dev.client(), |days| now + chrono::TimeDelta::days(days));
    let post = async |path: &str, body: Value| {
        client.post::<Value>(&path.split('/').collect::<Vec<_>>(), &body).await.unwrap()
    };
    let payments: String = (1..=8_332).map(|n| format!("{n},{n:05},2026-05-01,PAID\n")).collect();
    dev.run(&[
        "import",
        "payments",
        name(&file(&format!("id,user_id,paid_at,status\n{payments}"))),
    ]);
    client
        .put::<Value>(
            &["users", "00001"],
            &json!({ "label": own("Kim Seoyeon", "김서연"), "paid_until": days(24) }),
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
async fn every_page_fits_its_screen_and_is_wholly_in_its_language() {
    let phone = json!({ "mobileEmulation": { "deviceMetrics": { "width": 390, "height": 1500, "pixelRatio": 1 } } });
    let english = regex::Regex::new(r"\b[A-Za-z][a-z]{2,}\b").unwrap();
    let ours_anyway = regex::Regex::new(
        r"Perks|English|http://\S+|Stripe|RevenueCat|App Store|Apple|Asia/Seoul|perks export|dev-\w+|perks dev|\w+_\w+.*|invited-a-friend|Shift|status=|import|codes-1|\{.*",
    )
    .unwrap();
    for (look, language, options) in [
        ("light", "en", json!({})),
        ("dark", "ko", json!({ "args": ["--force-dark-mode"] })),
        ("phone", "ko", phone),
    ] {
        let dev = lived_in(language).await;
        let browser = Browser::open(&dev, options).await;
        let check = async |page: &str| {
            let shown = browser.photograph(&format!("{look}-{language}-{page}")).await;
            let shown = ours_anyway.replace_all(&shown, "");
            assert!(
                language == "en" || !english.is_match(&shown),
                "{page}: {:?}",
                english.find_iter(&shown).map(|word| word.as_str()).collect::<Vec<_>>()
            );
        };
        browser.go(&format!("/language/{language}")).await;
        check("sign-in").await;
        browser.sign_in(&dev.key).await;
        for (page, path) in [
            ("overview", ""),
            ("campaigns", "/campaigns"),
            ("campaign", "/campaigns/2?do=why&user=00001"),
            ("users", "/users?q=0000"),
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
    }
}
