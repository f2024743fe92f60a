//! Each check of the audit, shown to catch what it is for.

use perks_tests::world::World;
use serde_json::json;

#[tokio::test]
async fn the_audit_catches_each_rule_of_time_and_campaigns_broken() {
    for (damage, rule) in [
        ("UPDATE perks.payments SET user_key = 99", "belongs to a user"),
        ("UPDATE perks.users SET gift_count = 5", "numbered from 1"),
        ("UPDATE perks.users SET free_micros = free_micros + 1", "more free time"),
        ("UPDATE perks.users SET free_micros = 0", "last gift"),
        ("UPDATE perks.gifts SET access_after = access_after + '1 s'", "exactly its length"),
        (
            "INSERT INTO perks.revocations (user_key, gift_number, revoked_at, removed_micros, actor, reason) VALUES (1, 9, now(), 0, '', '')",
            "has its gift",
        ),
        ("UPDATE perks.jobs SET targets = 3", "accounted for"),
        ("UPDATE perks.chunks SET todo = done, done = '{}'", "nothing left"),
        ("UPDATE perks.chunks SET done = '{1,1}'", "exactly the users"),
        ("UPDATE perks.jobs SET due_at = due_at + '1 s'", "no earlier"),
        (
            "UPDATE perks.campaigns SET revoke_job_id = job_id, revoked_by = '', revoke_reason = ''",
            "left standing",
        ),
        ("INSERT INTO perks.list_members VALUES (1, 'u1')", "as many members"),
    ] {
        let world = World::new().await;
        world.payers(2).await;
        world.campaign(json!({})).await;
        world.drain().await;
        world.assert_audit_catches(damage, rule).await;
    }
}

#[tokio::test]
async fn the_audit_catches_each_rule_of_points_broken() {
    for (damage, rule) in [
        ("DELETE FROM perks.ledger WHERE kind = 'REFUND'", "ledger sums"),
        ("UPDATE perks.users SET debt = 1", "nobody in debt"),
        ("UPDATE perks.users SET unconverted_sum = 1", "count and sum of unconverted"),
        (
            "UPDATE perks.lots SET remaining = remaining + 3 - 2 * number",
            "exactly what the ledger and the open holds moved",
        ),
        ("UPDATE perks.lots SET original = 1", "no more than it began with"),
        ("UPDATE perks.ledger SET kind = 'USE' WHERE kind = 'REFUND'", "sign of its kind"),
        ("UPDATE perks.ledger SET created_at = '2030-01-01'", "only before their expiry"),
        ("UPDATE perks.ledger SET order_id = 'o2' WHERE kind = 'REFUND'", "an order earns once"),
        ("INSERT INTO perks.revoked_adjustments VALUES (1, 2)", "an adjustment was revoked"),
        ("UPDATE perks.ledger SET order_id = 'e' WHERE kind = 'EARN'", "an order earns once"),
        ("UPDATE perks.lots SET revoked = true", "a gift of points"),
        ("UPDATE perks.holds SET amount = 6", "parts add up"),
        ("UPDATE perks.pending_points SET amount = -1", "pending of an order"),
        (
            "INSERT INTO perks.merges SELECT key, key, now(), key, 0, id, id, '' FROM perks.users",
            "a merged user holds nothing",
        ),
    ] {
        let world = World::new().await;
        world.earn(100, Some("2027-06-01")).await;
        world
            .points("earn", json!({ "amount": 1, "order_id": "p", "available_at": "on_confirm" }))
            .await
            .ok();
        world.give("ann", json!({ "points": 100 })).await;
        world.spend(50, "o1").await.ok();
        world.refund(Some(20), "o1").await.ok();
        world.hold(5, "h").await.ok();
        world.assert_audit_catches(damage, rule).await;
    }
}

#[tokio::test]
async fn the_audit_catches_each_rule_of_coupons_broken() {
    for (damage, rule) in [
        ("DELETE FROM perks.coupons WHERE serial = 2", "serials from 1"),
        ("UPDATE perks.coupons SET redeemed = 0", "count of redemptions"),
        ("UPDATE perks.users SET stored_coupon_spans = NULL", "marked as from coupons"),
        ("UPDATE perks.batches SET per_user_limit = 0", "no more often"),
        ("UPDATE perks.batches SET disabled = '{[1,2)}'", "those of its recalls"),
        ("UPDATE perks.batches SET disabled = '{[1,2)}', revoked = '{[1,2)}'", "no benefit left"),
    ] {
        let world = World::new().await;
        world.redeem("ann", &world.codes(json!({})).await[0]).await.ok();
        world.assert_audit_catches(damage, rule).await;
    }
}

#[tokio::test]
async fn the_audit_catches_each_rule_of_runs_holdouts_and_offers_broken() {
    for (damage, rule) in [
        (
            "UPDATE perks.campaigns SET budget = 1 WHERE id = 1",
            "a campaign has given no more than its budget",
        ),
        ("UPDATE perks.campaigns SET holdout_percent = 1", "whom its draw chose"),
        ("UPDATE perks.campaigns SET once_per_user_days = 2", "once_per_user_days apart"),
        ("UPDATE perks.batches SET budget = 9", "an offer has given no more"),
        ("UPDATE perks.gifts SET code_serial = 1", "belongs to its recipient"),
        ("UPDATE perks.coupons SET owner_key = 1 WHERE batch_id = 2", "redeemed by nobody else"),
    ] {
        let world = World::new().await;
        world.payers(20).await;
        world.codes(json!({ "count": 0 })).await;
        world.offer(json!({})).await;
        world.claim("ann", "a").await.ok();
        world.campaign(json!({ "reward": { "code_from_batch": "1" }, "repeat": { "every": "day" }, "holdout_percent": 50 })).await;
        world.jump_to("2027-01-02").await;
        world.assert_audit_catches(damage, rule).await;
    }
}
