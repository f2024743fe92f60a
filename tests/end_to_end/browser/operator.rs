//! An operator's campaign and coupons, from start to finish.

use perks_tests::commands::{dev, file, name};
use perks_tests::world::{eventually, text};
use serde_json::{Value, json};

use super::Browser;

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
