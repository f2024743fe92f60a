//! Random work on a wallet, done in the product and in the model alike.

use chrono::TimeDelta;
use perks_core::time::Time;
use proptest::prelude::*;
use serde_json::{Value, json};

use super::model::Model;
use super::world::{Answer, text};

#[derive(Clone, Debug)]
pub enum Step {
    Earn(i64, Option<i64>),
    Gift(i64, Option<i64>),
    Spend(i64),
    Refund(usize, i64),
    ClawBack(usize, i64),
    Revoke(usize),
    Sweep,
    Wait(i64),
}

pub fn step() -> impl Strategy<Value = Step> {
    let (amount, life, which) = (1..20_i64, || prop::option::weighted(0.7, 1..6_i64), 0..12_usize);
    prop_oneof![
        3 => (amount.clone(), life()).prop_map(|(amount, days)| Step::Earn(amount, days)),
        1 => (amount.clone(), life()).prop_map(|(amount, days)| Step::Gift(amount, days)),
        3 => amount.prop_map(Step::Spend),
        3 => (which.clone(), 1..10_i64).prop_map(|(which, amount)| Step::Refund(which, amount)),
        3 => (which.clone(), 1..12_i64).prop_map(|(which, amount)| Step::ClawBack(which, amount)),
        1 => which.prop_map(Step::Revoke),
        1 => Just(Step::Sweep),
        2 => (1..3_i64).prop_map(Step::Wait),
    ]
}

/// One user, whose every step is taken in the product and in the model.
pub struct Player {
    pub user: String,
    pub model: Model,
    day_zero: Time,
    earns: Vec<usize>,
    gifts: Vec<(String, usize)>,
}

impl Player {
    pub fn new(user: String, day_zero: Time) -> Self {
        Self { user, model: Model::default(), day_zero, earns: Vec::new(), gifts: Vec::new() }
    }

    pub fn in_days(&self, days: i64) -> Time {
        self.day_zero + TimeDelta::days(self.model.today + days)
    }

    /// The product must accept the step exactly if the model does. One that has nothing to act on is a spend.
    pub async fn play(&mut self, step: Step, post: &impl AsyncFn(String, Value) -> Answer) {
        let points = |action| format!("/v1/users/{}/points/{action}", self.user);
        let (path, body, allowed) = match step {
            Step::Earn(amount, days) => {
                let (expiry, credit) =
                    (days.map(|days| self.in_days(days)), self.model.earn(amount, days));
                self.earns.push(credit);
                (
                    points("earn"),
                    json!({ "amount": amount, "expires_at": expiry, "order_id": format!("e{credit}") }),
                    true,
                )
            }
            Step::Gift(amount, days) => {
                let gift = json!({ "reward": { "points": amount, "expires_in_days": days }, "reason": "sorry" });
                let given = post(format!("/v1/admin/users/{}/gifts", self.user), gift).await.ok();
                return self.gifts.push((text(&given["id"]), self.model.earn(amount, days)));
            }
            Step::Refund(which, amount) if !self.model.spent.is_empty() => {
                let order = recent(which, self.model.spent.len());
                (
                    points("refund"),
                    json!({ "amount": amount, "order_id": order.to_string() }),
                    self.model.refund(order, amount),
                )
            }
            Step::ClawBack(which, amount) if !self.earns.is_empty() => {
                let credit = self.earns[recent(which, self.earns.len())];
                (
                    points("clawback"),
                    json!({ "amount": amount, "order_id": format!("e{credit}") }),
                    self.model.claw_back(credit, amount),
                )
            }
            Step::Revoke(which) if !self.gifts.is_empty() => {
                let (id, credit) = &self.gifts[recent(which, self.gifts.len())];
                self.model.revoke(*credit);
                (format!("/v1/admin/gifts/{id}/revoke"), json!({ "reason": "a mistake" }), true)
            }
            other => {
                let amount = if let Step::Spend(amount) = other { amount } else { 3 };
                let spend =
                    json!({ "amount": amount, "order_id": self.model.spent.len().to_string() });
                (points("spend"), spend, self.model.spend(amount).is_some())
            }
        };
        let answer = post(path.clone(), body.clone()).await;
        assert_eq!(
            answer.status,
            if allowed { 200 } else { 409 },
            "{path} {body}: {}",
            answer.body
        );
        assert!(
            answer.body["balance"].as_i64().is_none_or(|balance| balance == self.model.balance()),
            "{path} {body}: {}",
            answer.body
        );
    }
}

fn recent(which: usize, count: usize) -> usize {
    count - 1 - which % count
}
