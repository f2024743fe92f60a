//! Shorthand for points. Unless a user is named, the wallet is Ann's.

use serde_json::{Value, json};

use super::player::Player;
use super::world::{Answer, World, at, field, text};

impl World {
    pub async fn points(&self, action: &str, body: Value) -> Answer {
        self.points_for("ann", action, body).await
    }

    pub async fn points_for(&self, user: &str, action: &str, body: Value) -> Answer {
        self.post(&format!("/v1/users/{user}/points/{action}"), body).await
    }

    /// `expires` is the instant, not the API's inclusive day.
    pub async fn earn(&self, amount: i64, expires: Option<&str>) {
        self.points("earn", json!({ "amount": amount, "expires_at": expires.map(at) })).await.ok();
    }

    pub async fn spend(&self, amount: i64, order: &str) -> Answer {
        self.points("spend", json!({ "amount": amount, "order_id": order })).await
    }

    pub async fn refund(&self, amount: Option<i64>, order: &str) -> Answer {
        self.points("refund", json!({ "amount": amount, "order_id": order })).await
    }

    /// Balance and debt.
    pub async fn wallet(&self, user: &str) -> (i64, i64) {
        let wallet = self.get(&format!("/v1/users/{user}/points")).await.ok();
        (wallet["balance"].as_i64().unwrap(), wallet["debt"].as_i64().unwrap())
    }

    pub async fn assert_agrees_with(&self, player: &Player) {
        for Player { user, model, .. } in player.with_guest() {
            let wallet = self.get(&format!("/v1/users/{user}/points")).await.ok();
            let shown =
                ["balance", "debt", "held", "pending"].map(|name| wallet[name].as_i64().unwrap());
            assert_eq!(
                shown,
                [model.balance(), model.debt, model.on_hold(), model.pending()],
                "{user}"
            );
        }
    }

    pub async fn balance_held_pending(&self) -> [i64; 3] {
        let wallet = self.get("/v1/users/ann/points").await.ok();
        ["balance", "held", "pending"].map(|name| wallet[name].as_i64().unwrap())
    }

    pub async fn hold(&self, amount: i64, order: &str) -> Answer {
        self.points("hold", json!({ "amount": amount, "order_id": order })).await
    }

    pub async fn statement(&self, from: &str, through: &str) -> Value {
        self.get(&format!("/v1/admin/points/statement?from={from}&through={through}")).await.ok()
    }

    pub async fn erase(&self, user: &str) -> Answer {
        self.send(self.request("DELETE", &format!("/v1/users/{user}")), "").await
    }

    pub async fn merge(&self, from: &str, into: &str) -> Answer {
        self.post(&format!("/v1/users/{into}/merge"), json!({ "from": from })).await
    }

    pub async fn remainders(&self) -> Value {
        field(&self.all("/v1/users/ann/points/lots", 1).await, "remaining")
    }

    /// Oldest first.
    pub async fn ledger(&self) -> String {
        let entries = self.all("/v1/users/ann/points/ledger", 2).await;
        let lines = entries
            .iter()
            .rev()
            .map(|entry| format!("{} {}", text(&entry["kind"]), entry["amount"]));
        lines.collect::<Vec<_>>().join(", ")
    }

    pub async fn sweep(&self) {
        self.post("/v1/admin/points/sweep", json!({})).await.ok();
        self.drain().await;
    }

    pub async fn adjust(&self, amount: i64) -> Value {
        let adjustment = json!({ "amount": amount, "reason": "goodwill" });
        self.post("/v1/admin/users/ann/points/adjust", adjustment).await.ok()["id"].clone()
    }

    pub async fn revoke_adjustment(&self, user: &str, id: &Value) -> Answer {
        let path = format!("/v1/admin/users/{user}/points/adjustments/{}/revoke", text(id));
        self.post(&path, json!({ "reason": "a typo" })).await
    }

    pub async fn next_expiry(&self) -> (Value, Value) {
        let wallet = self.get("/v1/users/ann/points").await.ok();
        (wallet["next_expiry"].clone(), wallet["next_expiry_amount"].clone())
    }
}
