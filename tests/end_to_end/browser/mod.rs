//! The console in headless Chromium, doing what its users do.

mod every_page;
mod marketing;
mod operator;
mod staff;

use std::process::Command;

use fantoccini::elements::Element;
use fantoccini::{Client, ClientBuilder, Locator};
use hyper_util::client::legacy::connect::HttpConnector;
use perks_tests::emulator::Service;
use perks_tests::process::{Dev, ROOT, free_port};
use perks_tests::world::{eventually, merged};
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
        let mut options = merged(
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
    async fn accessibility_violations(&self) -> Value {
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
    async fn screenshot(&self, name: &str) -> String {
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
