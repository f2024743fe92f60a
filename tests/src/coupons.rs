//! Issuing and redeeming codes.

use serde_json::{Value, json};

use super::world::{Answer, World, merged, race, text};

pub const BATCHES: &str = "/v1/admin/coupon-batches";

/// Three codes for 7 days, with any `changes`.
pub fn batch(changes: Value) -> Value {
    merged(
        json!({ "name": "Autumn fair", "reward": { "days": 7 }, "count": 3, "prefix": "FALL" }),
        changes,
    )
}

impl World {
    pub async fn codes(&self, changes: Value) -> Vec<String> {
        let id = text(&self.post(BATCHES, batch(changes)).await.ok()["id"]);
        self.all(&format!("{BATCHES}/{id}/codes"), 1_000)
            .await
            .iter()
            .map(|coupon| text(&coupon["code"]))
            .collect()
    }

    pub async fn redeem(&self, user: &str, code: &str) -> Answer {
        self.post(&format!("/v1/users/{user}/coupons/redeem"), json!({ "code": code })).await
    }

    pub async fn revoke_code(&self, code: &str) -> Value {
        self.post("/v1/admin/coupons/revoke", json!({ "code": code, "reason": "leaked" }))
            .await
            .ok()
    }

    /// The error code of each, or "ok", sorted.
    pub async fn redeem_at_once(
        &self,
        attempts: impl IntoIterator<Item = (String, String)>,
    ) -> Vec<String> {
        let answers = race(attempts.into_iter().map(|(user, code)| {
            // Each through an instance of its own.
            let world = self.through(&self.url, 1);
            async move { world.redeem(&user, &code).await }
        }))
        .await;
        let mut outcomes: Vec<_> = answers
            .iter()
            .map(|answer| answer.body["code"].as_str().unwrap_or("ok").to_owned())
            .collect();
        outcomes.sort();
        outcomes
    }
}
