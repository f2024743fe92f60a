//! Uploading a file that needs choices, and approving what another key asked for.

use fantoccini::key::Key;
use perks_tests::commands::{dev, file, name};
use serde_json::{Value, json};

use super::Browser;

#[tokio::test]
#[ignore = "needs .ci/install-tools; run with `cargo test-tools`"]
async fn an_upload_keeps_its_file_while_its_columns_and_values_are_chosen() {
    let dev = dev().await;
    let browser = Browser::open(&dev, json!({})).await;
    browser.sign_in(&dev.key).await;
    browser.go("/files").await;
    let orders = file("id,Member,paid_at,status\np1,ann,2026-05-01,Done\np2,bob,2026-05-02,Lost\n");
    browser.fill(&[("kind", "payments"), ("file", name(&orders))]).await;
    browser.find("//*[@data-review]//td[.='Lost']").await;
    browser.click("Check and load").await;
    browser.find("//main/p[@role='alert'][contains(., 'no column is named user_id')]").await;
    browser.fill(&[("column:user_id", "Member")]).await;
    browser.shows("Lines that cannot be read: 2").await;
    browser.fill(&[("value:status:Done", "PAID")]).await;
    browser.shows("Lines that cannot be read: 1").await;
    browser.fill(&[("value:status:Lost", "skip")]).await;
    browser.shows("The file is ready to load: 1 row.").await;
    browser.click("Check and load").await;
    browser.shows("The file was loaded").await;

    browser.fill(&[("search", "p1\n")]).await;
    browser.click("ann").await;
    browser.shows("Latest payments").await;
    browser.click("Give a gift").await;
    browser.fill(&[("size", &Key::Escape.to_string())]).await;
    browser.find("//details[not(@open)]/summary[.='Give a gift']").await;
}

#[tokio::test]
#[ignore = "needs .ci/install-tools; run with `cargo test-tools`"]
async fn an_owner_limits_a_key_and_approves_what_it_asks_for() {
    let mut dev = dev().await;
    let browser = Browser::open(&dev, json!({})).await;
    browser.sign_in(&dev.key).await;
    browser.go("/settings").await;
    browser.fill(&[("approval_over_points", "1000\n")]).await;
    browser.shows("Done.").await;
    browser.click("New key").await;
    browser
        .fill(&[("role", "operator"), ("points_per_day", "5000"), ("name", "marketing\n")])
        .await;
    dev.key = browser.find("//code[@class='secret']").await.text().await.unwrap();
    dev.run(&["coupons", "issue", "Fair", "--points", "1000", "--count", "4"]);
    let more = json!({ "count": 2 });
    assert!(
        dev.client()
            .post::<Value>(&["admin", "coupon-batches", "1", "codes"], &more)
            .await
            .is_err()
    );

    browser.go("").await;
    browser.click("Fair").await;
    browser
        .shows("marketing asks for approval. In all, this could give 4,000 points (four thousand).")
        .await;
    browser.click("Approve").await;
    browser.click("Approve it now").await;
    browser.shows("Approved by").await;
    browser.go("/settings").await;
    browser.click("Edit").await;
    browser.fill(&[("points_per_day", &format!("{}0\n", Key::End))]).await;
    browser.shows("50,000 points").await;
    dev.client().post::<Value>(&["admin", "coupon-batches", "1", "codes"], &more).await.unwrap();
    browser.go("/log").await;
    browser.shows("approved the batch Fair.").await;
}
