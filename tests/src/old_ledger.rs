//! Taking a ledger migration through its steps.

use serde_json::{Value, json};

use super::world::{Answer, World, seoul, unique};

pub const MIGRATION: &str = "/v1/admin/ledger-migration";

/// A row of the old ledger, on a day of 2020.
pub fn row(user: &str, day: i64, amount: i64) -> Value {
    let created_at = seoul("2020-01-01") + chrono::TimeDelta::days(day);
    json!({ "id": unique().to_string(), "user_id": user, "amount": amount, "created_at": created_at })
}

impl World {
    pub async fn step(&self, step: &str, body: Value) -> Answer {
        self.post(&format!("{MIGRATION}/{step}"), body).await
    }

    pub async fn import(&self, rows: &[Value]) -> Answer {
        self.post("/v1/admin/imports/ledger", json!({ "rows": rows })).await
    }

    /// In the phase `converting`, with the background job not yet run.
    pub async fn converting(rows: &[Value]) -> Self {
        let world = Self::new().await;
        world.step("begin", json!({})).await.ok();
        world.import(rows).await.ok();
        let sum: i64 = rows.iter().flat_map(|row| row["amount"].as_i64()).sum();
        world.step("convert", json!({ "rows": rows.len(), "sum": sum })).await.ok();
        world
    }

    pub async fn activate(&self, body: Value) -> Answer {
        self.drain().await;
        self.step("reconcile", json!({})).await.ok();
        self.drain().await;
        self.step("activate", body).await
    }
}
