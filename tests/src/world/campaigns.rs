//! Shorthand for campaigns.

use serde_json::{Value, json};

use super::{Answer, World, merged, text};

pub fn plan(changes: Value) -> Value {
    let plan = json!({
        "name": "Chuseok",
        "audience": { "paid_from": "2026-01-01", "paid_through": "2026-12-31" },
        "reward": { "days": 30 },
        "scheduled_at": "now",
    });
    merged(plan, changes)
}

impl World {
    /// Users `u1`, `u2` and so on, who each paid in 2026.
    pub async fn payers(&self, count: usize) {
        self.execute(&format!(
            "INSERT INTO perks.users (id, free_from) SELECT 'u' || n, 'epoch' FROM generate_series(1, {count}) AS n;
             INSERT INTO perks.payments (id, user_key, paid_at, amount, status)
             SELECT id, key, '2026-06-01', 100, 'PAID' FROM perks.users"
        ))
        .await;
    }

    /// Registers 30 days, now, for those who paid in 2026, with any `changes`. Returns its path.
    pub async fn campaign(&self, changes: Value) -> String {
        let created = self.post("/v1/admin/campaigns", plan(changes)).await.ok();
        format!("/v1/admin/campaigns/{}", text(&created["id"]))
    }

    pub async fn act(&self, campaign: &str, action: &str) -> Answer {
        let body = if action == "revoke" { json!({ "reason": "a mistake" }) } else { json!({}) };
        self.post(&format!("{campaign}/{action}"), body).await
    }

    /// Its status, and its pending, completed, failed, skipped and revoked counts.
    pub async fn progress(&self, campaign: &str) -> (String, [i64; 5]) {
        let campaign = self.get(campaign).await.ok();
        let count = |name: &str| campaign["counts"][name].as_i64().unwrap();
        let counts = ["pending", "completed", "failed", "skipped", "revoked"].map(count);
        assert_eq!(counts.iter().sum::<i64>(), count("targets"));
        (text(&campaign["status"]), counts)
    }
}
