//! What could give a lot waits for a second key.

use perks_tests::coupons::BATCHES;
use perks_tests::world::{World, race, text};
use serde_json::{Value, json};

/// Above 100 days or 100 points. Returns the author and another operator.
async fn two_keys() -> (World, World) {
    let world = World::new().await;
    world
        .put("/v1/admin/settings", json!({ "approval_over": { "points": 100, "days": 100 } }))
        .await
        .ok();
    world.payers(4).await;
    let second = world.with_role("operator").await;
    (world, second)
}

async fn status(world: &World, path: &str) -> Value {
    world.get(path).await.ok()["status"].take()
}

const GIFTS: &str = "SELECT count(*) FROM perks.gifts";

#[tokio::test]
async fn an_author_cannot_approve_and_an_edit_needs_approval_again() {
    let (author, second) = two_keys().await;
    let campaign = author.campaign(json!({ "scheduled_at": "2027-01-05" })).await;
    assert_eq!(author.get(&campaign).await.ok()["could_give"], 120);
    author.act(&campaign, "approve").await.refused(403, "own_approval");
    author.act(&campaign, "resume").await.refused(409, "awaiting_approval");
    let seen = second.act(&campaign, "approve").await.ok();
    assert_eq!(seen["status"], "RESERVED");

    author.put(&campaign, json!({ "reward": { "days": 300 } })).await.ok();
    author.settle().await;
    assert_eq!(
        (status(&author, &campaign).await, author.count(GIFTS).await),
        ("AWAITING_APPROVAL".into(), 0)
    );
    second
        .post(&format!("{campaign}/approve"), json!({ "revision": seen["approval"]["revision"] }))
        .await
        .refused(409, "changed_meanwhile");
    second.act(&campaign, "approve").await.ok();
    author.settle().await;
    assert_eq!(author.progress(&campaign).await, ("COMPLETED".into(), [0, 4, 0, 0, 0]));
    author.audit().await;
}

#[tokio::test]
async fn a_campaign_whose_audience_outgrows_the_threshold_waits_before_its_first_gift() {
    let (author, second) = two_keys().await;
    let campaign =
        author.campaign(json!({ "reward": { "days": 25 }, "scheduled_at": "2027-01-05" })).await;
    second.act(&campaign, "approve").await.refused(409, "nothing_to_approve");
    author.pay("late", "2026-07-01", 100).await;
    author.settle().await;
    assert_eq!(
        (status(&author, &campaign).await, author.count(GIFTS).await),
        ("AWAITING_APPROVAL".into(), 0)
    );
    second.act(&campaign, "approve").await.ok();
    author.settle().await;
    assert_eq!(author.count(GIFTS).await, 5);
}

#[tokio::test]
async fn a_repeat_with_no_budget_waits_and_can_be_cancelled_meanwhile() {
    let (author, second) = two_keys().await;
    let daily =
        json!({ "reward": { "points": 1 }, "repeat": { "every": "day", "until": "2027-01-03" } });
    let (kept, dropped) = (author.campaign(daily.clone()).await, author.campaign(daily).await);
    author.drain().await;
    assert_eq!(author.count(GIFTS).await, 0);
    assert_eq!(author.all("/v1/admin/campaigns?status=AWAITING_APPROVAL", 1).await.len(), 2);
    assert_eq!(author.act(&dropped, "cancel").await.ok()["status"], "CANCELLED");
    second.act(&dropped, "approve").await.refused(409, "nothing_to_approve");
    second.act(&kept, "approve").await.ok();
    author.settle().await;
    assert_eq!(author.count(GIFTS).await, 12);
    author.audit().await;
}

#[tokio::test]
async fn added_codes_wait_while_the_earlier_ones_go_on_working() {
    let (author, second) = two_keys().await;
    let (earlier, batch) =
        (author.codes(json!({ "reward": { "days": 30 } })).await, format!("{BATCHES}/1"));
    author.post(&format!("{batch}/codes"), json!({ "count": 1 })).await.ok();
    let added = text(&author.all(&format!("{batch}/codes"), 10).await[3]["code"]);
    assert_eq!(status(&author, &batch).await, "AWAITING_APPROVAL");
    author.redeem("u1", &earlier[0]).await.ok();
    author.redeem("u2", &added).await.refused(409, "awaiting_approval");
    author.act(&batch, "approve").await.refused(403, "own_approval");
    second.act(&batch, "approve").await.ok();
    author.redeem("u2", &added).await.ok();
    author.audit().await;
}

#[tokio::test(flavor = "multi_thread")]
async fn an_offer_gives_no_more_than_was_approved_until_its_higher_budget_is() {
    let (author, second) = two_keys().await;
    let offer = author.offer(json!({ "budget": 50 })).await;
    assert_eq!(
        author.put(&offer, json!({ "budget": null })).await.ok()["status"],
        "AWAITING_APPROVAL"
    );
    let claims = race((0..20).map(|user| {
        let world = author.clone();
        async move { world.claim(&format!("c{user}"), "1").await.status }
    }));
    assert_eq!(claims.await.iter().filter(|&&status| status == 200).count(), 5);
    author.audit().await;
    second.act(&offer, "approve").await.ok();
    author.claim("u1", "1").await.ok();
}

#[tokio::test]
async fn an_approval_covers_a_little_growth_and_a_new_title_makes_nobody_the_author() {
    let (author, second) = two_keys().await;
    let (near, far) = (
        author.campaign(json!({ "scheduled_at": "2027-01-05" })).await,
        author.campaign(json!({ "scheduled_at": "2027-01-09" })).await,
    );
    second.put(&near, json!({ "title": "Thanks" })).await.ok();
    author.act(&near, "approve").await.refused(403, "own_approval");
    for campaign in [&near, &far] {
        second.act(campaign, "approve").await.ok();
    }
    for (newcomers, day) in [(0..4, "2027-01-06"), (4..5, "2027-01-10")] {
        for user in newcomers {
            author.pay(&format!("late{user}"), "2026-07-01", 100).await;
        }
        author.jump_to(day).await;
    }
    assert_eq!(
        (status(&author, &far).await, author.count(GIFTS).await),
        ("AWAITING_APPROVAL".into(), 8)
    );
}

#[tokio::test]
async fn a_repeat_that_is_approved_a_week_late_makes_only_its_latest_run() {
    let (author, second) = two_keys().await;
    let daily =
        author.campaign(json!({ "reward": { "points": 1 }, "repeat": { "every": "day" } })).await;
    author.jump_to("2027-01-08 12:00").await;
    second.act(&daily, "approve").await.ok();
    author.drain().await;
    let runs = author.runs(&daily).await;
    assert_eq!((runs.len(), author.count(GIFTS).await), (1, 4));
    assert_eq!(
        author.get(&runs[0]).await.ok()["approval"],
        author.get(&daily).await.ok()["approval"]
    );
}

#[tokio::test]
async fn an_approval_lifts_no_other_pause() {
    let (author, second) = two_keys().await;
    let too_many = author.campaign(json!({ "max_targets": 2, "budget": 60 })).await;
    let later = || author.campaign(json!({ "scheduled_at": "2027-01-05" }));
    let (paused_meanwhile, paused_before) = (later().await, later().await);
    author.drain().await;
    let over_max_targets = author.get(&too_many).await.ok()["pause_reason"].take();
    assert_eq!(
        author.put(&too_many, json!({ "budget": 9_000 })).await.ok()["status"],
        "AWAITING_APPROVAL"
    );
    second.act(&paused_before, "approve").await.ok();
    for campaign in [&paused_meanwhile, &paused_before] {
        author.act(campaign, "pause").await.ok();
    }
    author.put(&paused_before, json!({ "reward": { "days": 31 } })).await.ok();

    let mut reasons = Vec::new();
    for campaign in [&too_many, &paused_meanwhile, &paused_before] {
        reasons.push(second.act(campaign, "approve").await.ok()["pause_reason"].take());
    }
    assert_eq!(reasons, [over_max_targets, Value::Null, Value::Null]);
    author.jump_to("2027-01-06").await;
    assert_eq!(author.count(GIFTS).await, 0);
    for campaign in [&too_many, &paused_meanwhile, &paused_before] {
        author.act(campaign, "resume").await.ok();
    }
    author.settle().await;
    assert_eq!(author.count(GIFTS).await, 12);
}

#[tokio::test]
async fn resuming_a_campaigns_job_gets_round_neither_its_approval_nor_its_pause() {
    let (author, second) = two_keys().await;
    let daily =
        author.campaign(json!({ "reward": { "points": 1 }, "repeat": { "every": "day" } })).await;
    author.act("/v1/admin/jobs/1", "resume").await.refused(409, "awaiting_approval");
    second.act(&daily, "approve").await.ok();
    author.act(&daily, "pause").await.ok();
    author.act("/v1/admin/jobs/1", "resume").await.refused(409, "job_repeats");
}

#[tokio::test]
async fn a_batch_that_waits_is_listed_unless_all_of_it_is_recalled() {
    let (author, _) = two_keys().await;
    author.codes(json!({ "reward": { "days": 50 } })).await;
    for (last, listed) in [(1, 1), (3, 0)] {
        let recall =
            json!({ "scope": "unused", "serials": { "from": 1, "to": last }, "reason": "r" });
        author.post(&format!("{BATCHES}/1/revoke"), recall).await.ok();
        assert_eq!(
            perks_core::coupon::approval::awaited(&author.jobs.db).await.unwrap().len(),
            listed
        );
    }
}
