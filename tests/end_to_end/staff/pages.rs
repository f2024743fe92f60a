//! What the console's pages tell staff, and what the commands do for them.

use perks_tests::commands::{dev, file, name};
use perks_tests::console::{Session, assert_says};
use perks_tests::sources::found_in;
use perks_tests::world::{World, text};
use serde_json::json;

const ANN: &str = "/console/user?id=ann";

#[tokio::test]
async fn a_billion_points_need_a_second_press_on_a_page_that_spells_them() {
    let world = World::new().await;
    world.user("ann", json!({})).await;
    let session = Session::of(&world).await;
    for (page, form) in [
        (ANN, "do=give&size=1000000000&unit=points&reason=r"),
        ("/console/user/points?id=ann", "do=adjust&amount=1000000000&reason=r"),
        ("/console/coupons/new", "do=issue&name=n&count=1000&size=1000000&unit=points"),
        (
            "/console/offers/new",
            "do=create&title=t&key=k&size=5&unit=points&per_user_limit=1&budget=1000000000",
        ),
    ] {
        let writes = "SELECT count(*) FROM perks.admin_log";
        let before = world.count(writes).await;
        assert_says(
            &text(&session.post(page, form).await.body),
            &["1,000,000,000 points (one billion)", "will never expire"],
        );
        assert_eq!(world.count(writes).await, before);
        assert_eq!(session.post(page, &format!("{form}&confirmed=1")).await.status, 303);
    }
}

#[tokio::test]
async fn a_gift_of_points_shows_once_and_is_revocable_only_while_some_is_left() {
    let world = World::new().await;
    world.user("ann", json!({})).await;
    world.give("ann", json!({ "points": 300 })).await;
    let session =
        Session::of(&world.with_limits("support", json!({ "points_per_day": 500 })).await).await;
    let spend = async |amount, order| {
        world
            .post("/v1/users/ann/points/spend", json!({ "amount": amount, "order_id": order }))
            .await
            .ok()
    };
    spend(100, "1").await;
    let page = session.page(ANN).await;
    assert_eq!(page.matches("<td>300 points").count(), 1, "{page}");
    assert_says(
        &page,
        &["This takes back 200 points (two hundred)", "still give this much today: 500 points"],
    );
    spend(200, "2").await;
    assert!(!session.page(ANN).await.contains("Revoke"));
    assert_eq!(session.post(ANN, "do=give&size=501&unit=points&reason=r").await.status, 403);
}

#[tokio::test]
async fn support_can_use_only_the_forms_for_one_user() {
    let world = World::new().await;
    let code = world.codes(json!({})).await.remove(0);
    let support = Session::of(&world.with_role("support").await).await;
    for page in found_in("shared/console/src/lib.rs", r#""(/console[^"]*)",\s*page!\([\w:]+,"#) {
        let answer = support
            .post(&page.replace("{id}", "1"), &format!("do=revoke&code={code}&reason=r"))
            .await;
        assert_eq!(
            answer.status != 403,
            ["/console/user", "/console/user/points"].contains(&&*page),
            "{page}"
        );
    }
    assert_eq!(support.post("/console/user/points?id=ann", "release=1").await.status, 403);
}

#[tokio::test]
async fn a_shared_code_and_a_revoked_campaign_show_what_really_happened() {
    let world = World::new().await;
    world.payers(2).await;
    world
        .codes(json!({ "count": null, "prefix": null, "code": "WELCOME", "max_redemptions": 50 }))
        .await;
    world.redeem("u1", "WELCOME").await.ok();
    let campaign = world.campaign(json!({ "name": "<b>", "reward": { "points": 5 } })).await;
    world.drain().await;
    world.act(&campaign, "revoke").await.ok();
    world.drain().await;
    let (owner, viewer) =
        (Session::of(&world).await, Session::of(&world.with_role("viewer").await).await);
    assert_says(
        &owner.page("/console/coupons/1/counts").await,
        &["WELCOME", "use it</dt><dd>50", "Used</dt><dd>1", "Left</dt><dd>49"],
    );
    assert!(!viewer.page("/console/coupons/1/counts").await.contains("WELCOME"));
    let page = owner.page("/console/campaigns/1").await;
    assert!(page.contains("Granted</dt><dd>2") && !page.contains("Access before"));
    assert_says(
        &viewer.page("/console/log").await,
        &[
            r#"</a> revoked the campaign <a href="/console/campaigns/1">&lt;b&gt;</a>."#,
            "Reason: a mistake",
        ],
    );
}

#[test]
fn every_action_in_the_log_has_its_sentence() {
    let logged = found_in(
        "shared/*/src/**/*.rs",
        r#"(?:admin_log::\w+|log_paging|Checkout::of)\([^"]{0,80}"([a-z_]+\.[a-z_]+)""#,
    );
    let sentences =
        found_in("shared/console/assets/text/en/product.ftl", r"(?m)^action_(\w+) = \{ \$who \}");
    assert!(logged.len() > 40);
    assert_eq!(
        Vec::from_iter(
            logged.iter().filter(|action| !sentences.contains(&action.replace('.', "_")))
        ),
        [""; 0]
    );
}

#[tokio::test]
async fn keys_approval_and_search_work_from_the_command_line() {
    let mut dev = dev().await;
    dev.run(&["import", "users", name(&file("user_id,label\nann,Ann Lee\nbob,Bob\n"))]);
    dev.client()
        .put::<serde_json::Value>(
            &["admin", "settings"],
            &json!({ "approval_over": { "points": 100 } }),
        )
        .await
        .unwrap();
    let key = dev.run(&["keys", "create", "second", "--role", "support"]);
    dev.run(&["keys", "role", "second", "operator"]);
    assert_says(
        &dev.run(&["keys", "limit", "second", "--days-per-day", "1000"]),
        &["operator", "1,000"],
    );
    assert_says(
        &dev.run(&["campaigns", "create", "Spring", "--everyone", "--points", "60", "--at", "now"]),
        &["AWAITING_APPROVAL", "120 points"],
    );
    dev.run(&["coupons", "issue", "Fair", "--points", "60", "--count", "2"]);
    dev.run(&["offers", "create", "invited", "--title", "Thanks", "--points", "60"]);
    dev.key = key.trim().into();
    dev.run(&["campaigns", "approve", "1"]);
    assert!(
        !(dev.run(&["coupons", "approve", "1"]) + &dev.run(&["offers", "approve", "invited"]))
            .contains("awaiting")
    );
    assert_says(&dev.run(&["campaigns", "show", "1", "--watch"]), &["COMPLETED", "second"]);
    assert_says(&dev.run(&["search", "lee"]), &["ann", "Ann Lee"]);
    assert_eq!(dev.run(&["user", "history", "ann"]).matches("60 points").count(), 1);
}
