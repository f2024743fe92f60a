//! Shorthand for users and their gifts.

use serde_json::{Value, json};

use super::world::{World, text};

impl World {
    pub async fn user(&self, id: &str, facts: Value) -> Value {
        self.put(&format!("/v1/users/{id}"), facts).await.ok()
    }

    pub async fn tier(&self, id: &str) -> Value {
        self.get(&format!("/v1/users/{id}/tier")).await.ok()
    }

    /// Returns the gift's id.
    pub async fn give(&self, id: &str, reward: Value) -> String {
        let gift = json!({ "reward": reward, "reason": "sorry" });
        text(&self.post(&format!("/v1/admin/users/{id}/gifts"), gift).await.ok()["id"])
    }

    pub async fn revoke_gift(&self, id: &str) -> Value {
        self.post(&format!("/v1/admin/gifts/{id}/revoke"), json!({ "reason": "a mistake" }))
            .await
            .ok()["revoked"]
            .clone()
    }

    /// As the app shows them.
    pub async fn own_gifts(&self, user: &str) -> Value {
        self.send(self.as_user(user, "GET", "/v1/me/gifts"), "").await.ok()
    }
}
