//! Shorthand for lists, offers, repeating campaigns and results.

use serde_json::{Value, json};

use super::world::{Answer, World, merged, seoul, text};

impl World {
    /// Returns its id.
    pub async fn list(&self, user_ids: &[&str]) -> Value {
        self.post("/v1/admin/lists", json!({ "name": "Staff", "user_ids": user_ids })).await.ok()["id"].take()
    }

    pub async fn pay(&self, user: &str, at: &str, amount: i64) {
        let payment = json!({ "user_id": user, "paid_at": at, "amount": amount, "status": "PAID" });
        self.put(&format!("/v1/payments/{user}-{at}"), payment).await.ok();
    }

    /// The offer `invited`, of 10 points, with any `changes`. Returns its path.
    pub async fn offer(&self, changes: Value) -> String {
        let offer =
            json!({ "key": "invited", "title": "Thanks for inviting", "reward": { "points": 10 } });
        format!(
            "/v1/admin/offers/{}",
            text(&self.post("/v1/admin/offers", merged(offer, changes)).await.ok()["id"])
        )
    }

    pub async fn claim(&self, user: &str, reference: &str) -> Answer {
        let request = self.request("POST", &format!("/v1/users/{user}/offers/invited/claim"));
        self.send(request, json!({ "reference": reference })).await
    }

    /// Goes straight to this time, losing every schedule on the way, and lets the daily run find what is due.
    pub async fn jump_to(&self, time: &str) {
        self.set_instant(seoul(time)).await;
        self.deliver([perks_core::job::Hint::Daily]).await;
        self.drain().await;
    }

    /// The paths of a repeating campaign's runs, oldest first.
    pub async fn runs(&self, campaign: &str) -> Vec<String> {
        let runs = self.all(&format!("{campaign}/runs"), 3).await;
        runs.iter().rev().map(|run| format!("/v1/admin/campaigns/{}", text(&run["id"]))).collect()
    }

    /// The users whose grant has this status, sorted.
    pub async fn with_status(&self, campaign: &str, status: &str) -> Vec<String> {
        let grants = self.all(&format!("{campaign}/grants?status={status}"), 1_000).await;
        let mut users = Vec::from_iter(grants.iter().map(|grant| text(&grant["user_id"])));
        users.sort();
        users
    }

    pub async fn why_not(&self, campaign: &str, user: &str) -> Value {
        self.get(&format!("{campaign}/users/{user}")).await.ok()["reason"].take()
    }

    /// What was given, used, expired, taken back, and is outstanding.
    pub async fn cost(&self, path: &str) -> Value {
        let cost = self.get(&format!("{path}/results")).await.ok()["cost"].take();
        ["given", "used", "expired", "taken_back", "outstanding"]
            .iter()
            .map(|name| cost[name].clone())
            .collect()
    }
}
