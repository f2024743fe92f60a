//! Marketing's jobs, done in the console alone. Only what a backend would report goes through the API.

use perks_tests::commands::{file, name};
use perks_tests::process::Dev;
use perks_tests::world::{eventually, text};
use serde_json::{Value, json};

use super::Browser;

async fn signed_in(dev: &Dev) -> Browser {
    let browser = Browser::open(dev, json!({})).await;
    browser.sign_in(&dev.key).await;
    browser
}

impl Browser {
    async fn upload(&self, kind: &str, content: &str) {
        self.go("/files").await;
        let file = file(content);
        self.fill(&[("kind", kind), ("file", name(&file))]).await;
        self.click("Check and load").await;
        self.shows("The file was loaded").await;
    }

    async fn preview(&self, values: &[(&str, &str)]) {
        self.go("/campaigns/new").await;
        self.fill(&[&[("when", "now")], values].concat()).await;
        self.click("Preview").await;
    }

    /// A session does not last that long.
    async fn come_back_after(&self, dev: &Dev, days: &str, page: &str) {
        dev.run(&["clock", "--days", days]);
        self.sign_in(&dev.key).await;
        self.go(page).await;
    }
}

#[tokio::test]
#[ignore = "needs .ci/install-tools; run with `cargo test-tools`"]
async fn a_win_back_leaves_out_staff_shows_what_it_achieved_and_is_mended_for_a_list() {
    let dev = Dev::start(&["--test-clock", "2027-01-10"]);
    let browser = signed_in(&dev).await;
    let payments: String = (1..=1_000).map(|n| format!("{n},u{n},2026-05-01,PAID\n")).collect();
    browser.upload("payments", &format!("id,user_id,paid_at,status\n{payments}")).await;
    browser.upload("users", "user_id,paid_until\nu1,2027-12-31\n").await;
    browser.upload("list", "user_id\nu2\nu3\n").await;

    let window = [
        ("paid_from", "2026-01-01"),
        ("paid_through", "2026-12-31"),
        ("paying", "no"),
        ("except_list_id", "1"),
    ];
    browser
        .preview(
            &[&window[..], &[("name", "Win-back"), ("size", "60"), ("holdout_percent", "20")]]
                .concat(),
        )
        .await;
    browser.shows("It can show a change of 11.1 percentage points or more").await;
    browser.click("Give 60 days to 798 users").await;
    browser.shows("It is too early to tell").await;
    browser.fill(&[("user", "u2\n")]).await;
    browser.shows("the user is on the list of those to leave out").await;

    let granted = dev.run(&["export", "grants", "1", "--status", "completed"]);
    let granted =
        Vec::from_iter(granted.lines().skip(1).map(|line| line.split(',').next().unwrap()));
    let returned: String = granted
        .iter()
        .step_by(4)
        .map(|user| format!("back-{user},{user},2027-01-20,9900,KRW,PAID\n"))
        .collect();
    browser
        .upload("payments", &format!("id,user_id,paid_at,amount,currency,status\n{returned}"))
        .await;
    browser.come_back_after(&dev, "31", "/campaigns/1").await;
    browser.shows("The gift made more users pay").await;
    browser.shows("Revenue for each user rose by between").await;
    browser.screenshot("light-en-win-back").await;

    browser.upload("list", &format!("user_id\n{}\n", granted[0])).await;
    browser.go("/campaigns/1").await;
    browser.click("Revoke").await;
    browser.fill(&[("list_id", "2"), ("reason", "A contractor\n")]).await;
    browser.shows("Already used\n31 days").await;
    browser.screenshot("light-en-dry-run").await;
    browser.click("Take back 29 days").await;
    browser.shows("A contractor").await;

    browser.click("Copy").await;
    browser.fill(&[("when", "now")]).await;
    browser.click("Preview").await;
    browser.click("Give 60 days to 798 users").await;
    browser.click("Copy").await;
    browser.fill(&[("when", "now")]).await;
    browser.click("Preview").await;
    browser.shows("Another campaign has this same audience and reward").await;

    browser.go("/campaigns/lists/1").await;
    browser.click("Download").await;
    browser.click("CSV").await;
    eventually("it has downloaded", async || {
        browser.downloads.path().join("list-1-part-1.csv").exists()
    })
    .await;
    dev.run(&["audit"]);
}

#[tokio::test]
#[ignore = "needs .ci/install-tools; run with `cargo test-tools`"]
async fn birthday_points_run_by_themselves_until_the_budget_has_to_be_raised() {
    let dev = Dev::start(&["--test-clock", "2027-02-26"]);
    let browser = signed_in(&dev).await;
    browser.upload("users", "user_id,birthday\nann,1992-02-29\nbob,03-01\n").await;
    let who = [("name", "Birthdays"), ("audience", "everyone"), ("birthday", "today")];
    let rest = [
        ("size", "500"),
        ("unit", "points"),
        ("every", "day"),
        ("once_per_user_days", "300"),
        ("budget", "900"),
    ];
    browser.preview(&[&who[..], &rest].concat()).await;
    browser.click("Start this repeating campaign").await;
    browser.shows("Done.").await;

    browser.come_back_after(&dev, "4", "/campaigns/1").await;
    browser.shows("it needs 500, and only 400 of the budget is left").await;
    browser.screenshot("light-en-over-budget").await;
    browser.click("Change the budget").await;
    browser.find("//*[@name='budget']").await.clear().await.unwrap();
    browser.fill(&[("budget", "9000\n")]).await;
    browser.shows("500 given, of 9,000 points").await;
    browser.click("Resume").await;
    browser.shows("1,000 given, of 9,000 points").await;
    dev.run(&["audit"]);
}

#[tokio::test]
#[ignore = "needs .ci/install-tools; run with `cargo test-tools`"]
async fn an_offer_a_code_for_new_users_and_a_code_for_each_recipient_are_set_up() {
    let dev = Dev::start(&["--test-clock", "2027-01-10"]);
    let (browser, backend) = (signed_in(&dev).await, dev.client());
    let redeem = async |user, code: &str| {
        backend.post::<Value>(&["users", user, "coupons", "redeem"], &json!({ "code": code })).await
    };
    browser.upload("payments", "id,user_id,paid_at,status\n1,ann,2027-01-01,PAID\n").await;

    browser.go("/offers/new").await;
    browser
        .fill(&[
            ("title", "Invite a friend"),
            ("key", "invited"),
            ("size", "7"),
            ("budget", "700\n"),
        ])
        .await;
    browser.shows("700 days (seven hundred)").await;
    browser.click("Create").await;
    browser.shows("0 given, of 700 days").await;
    backend
        .post::<Value>(
            &["users", "ann", "offers", "invited", "claim"],
            &json!({ "reference": "1" }),
        )
        .await
        .unwrap();
    browser.client.refresh().await.unwrap();
    browser.shows("Given\n7 days").await;
    browser.click("Stop for good").await;
    browser.fill(&[("reason", "It is over\n")]).await;
    browser.click("Stop the offer").await;
    browser.shows("Stopped").await;

    browser.go("/coupons/new").await;
    let shared =
        [("name", "Welcome"), ("kind", "shared"), ("code", "HELLO"), ("max_redemptions", "99")];
    browser.fill(&[&shared[..], &[("only_new_users", "true"), ("size", "7\n")]].concat()).await;
    browser.shows("693 days").await;
    browser.click("Issue").await;
    browser.shows("Only those who have never paid").await;
    assert!(redeem("ann", "HELLO").await.unwrap_err().to_string().contains("not_a_new_user"));
    redeem("bob", "HELLO").await.unwrap();

    browser.go("/coupons/new").await;
    browser.fill(&[("name", "Thanks"), ("count", "0"), ("size", "14\n")]).await;
    browser.shows("Done.").await;
    browser
        .preview(&[
            ("name", "Thanks"),
            ("audience", "paid_lately"),
            ("paid_within_days", "30"),
            ("unit", "code"),
        ])
        .await;
    browser.click("Give a coupon code to 1 user").await;
    browser.shows("Given\n1 code").await;
    let events: Value = backend.get(&["events"]).await.unwrap();
    let code = events["data"]
        .as_array()
        .unwrap()
        .iter()
        .map(|event| &event["data"]["code"])
        .find(|code| code.is_string())
        .unwrap();
    assert!(redeem("bob", &text(code)).await.is_err());
    redeem("ann", &text(code)).await.unwrap();
    dev.run(&["audit"]);
}
