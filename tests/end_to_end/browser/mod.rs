//! The console in headless Chromium, doing what its users do.

mod every_page;
mod marketing;
mod staff;

use std::process::Command;

use fantoccini::elements::Element;
use fantoccini::{Client, ClientBuilder, Locator};
use hyper_util::client::legacy::connect::HttpConnector;
use perks_tests::commands::{dev, file, name};
use perks_tests::emulator::Service;
use perks_tests::process::Dev;
use perks_tests::process::ROOT;
use perks_tests::process::free_port;
use perks_tests::world::{eventually, text};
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
        self.find("//header").await;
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

    /// What axe finds wrong, and any name that two buttons share.
    async fn barriers(&self) -> Value {
        let axe = std::fs::read_to_string(format!(
            "{ROOT}/target/tools/axe/axe_playwright_python/axe.min.js"
        ))
        .unwrap();
        let check = "const buttons = [...document.querySelectorAll('main :is(button, summary, .button)')].filter((button) => button.checkVisibility());
            const names = buttons.map((button) => button.ariaLabel ?? button.textContent);
            return axe.run({ resultTypes: ['violations'], preload: false }).then(({ violations }) => [
                ...violations.map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`),
                ...names.filter((name, position) => names.indexOf(name) < position),
            ]);";
        self.client.execute(&format!("{axe};\n{check}"), vec![]).await.unwrap()
    }

    /// Saves the whole page in target/screenshots, once it has loaded, and returns its text.
    async fn photograph(&self, name: &str) -> String {
        let loaded =
            "return document.readyState == 'complete' && !document.querySelector('[data-load]')";
        eventually("it has loaded", async || self.script(loaded, vec![]).await == true).await;
        let spills = self.script("return [document.documentElement, ...document.querySelectorAll('.scroll:not(.sheet)')].some((box) => box.scrollWidth > box.clientWidth)", vec![]).await;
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

    browser.fill(&[("search", "lee\n")]).await;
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
    browser.shows("140 days (one hundred forty)").await;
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
