//! Random work on a wallet, done in the product and in the model alike.

use chrono::TimeDelta;
use perks_core::time::Time;
use proptest::prelude::*;
use serde_json::{Value, json};

use super::model::Model;
use super::world::{Answer, text, unique};

#[derive(Clone, Debug)]
pub enum Step {
    Earn(i64, Option<i64>),
    Gift(i64, Option<i64>),
    Spend(i64),
    Refund(usize, i64),
    ClawBack(usize, i64),
    Revoke(usize),
    EarnAgain(usize, i64),
    RepeatSpend(usize),
    Adjust(i64),
    RevokeAdjustment(usize),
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
        1 => which.clone().prop_map(Step::Revoke),
        2 => (which.clone(), 1..4_i64).prop_map(|(which, amount)| Step::EarnAgain(which, amount)),
        1 => which.clone().prop_map(Step::RepeatSpend),
        2 => prop_oneof![-9..0_i64, 1..9_i64].prop_map(Step::Adjust),
        1 => which.prop_map(Step::RevokeAdjustment),
        1 => Just(Step::Sweep),
        2 => (1..3_i64).prop_map(Step::Wait),
    ]
}

/// One user, whose every step is taken in the product and in the model.
pub struct Player {
    pub user: String,
    pub model: Model,
    day_zero: Time,
    /// Each order that earned, with its latest credit.
    earns: Vec<(String, usize)>,
    gifts: Vec<(String, usize)>,
    /// By order: the idempotency key and the body of its spend.
    spends: Vec<(String, Value)>,
    adjustments: Vec<(String, Adjustment)>,
}

enum Adjustment {
    Added { credit: usize },
    Removed { points: Vec<usize> },
}

impl Player {
    pub fn new(user: String, day_zero: Time) -> Self {
        let (earns, gifts, spends, adjustments) = Default::default();
        Self { user, model: Model::default(), day_zero, earns, gifts, spends, adjustments }
    }

    pub fn in_days(&self, days: i64) -> Time {
        self.day_zero + TimeDelta::days(self.model.today + days)
    }

    /// The product must accept the step exactly if the model does. One that has nothing to act on is a spend.
    pub async fn play(&mut self, step: Step, post: &impl AsyncFn(String, String, Value) -> Answer) {
        let key = format!("step-{}", unique());
        let points = |action| format!("/v1/users/{}/points/{action}", self.user);
        let (path, body, allowed) = match step {
            Step::Earn(amount, days) => {
                let (expiry, credit) =
                    (days.map(|days| self.in_days(days)), self.model.earn(amount, days));
                self.earns.push((format!("e{credit}"), credit));
                (
                    points("earn"),
                    json!({ "amount": amount, "expires_at": expiry, "order_id": format!("e{credit}") }),
                    true,
                )
            }
            Step::Gift(amount, days) => {
                let gift = json!({ "reward": { "points": amount, "expires_in_days": days }, "reason": "sorry" });
                let given =
                    post(format!("/v1/admin/users/{}/gifts", self.user), key, gift).await.ok();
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
                let (order, credit) = &self.earns[recent(which, self.earns.len())];
                (
                    points("clawback"),
                    json!({ "amount": amount, "order_id": order }),
                    self.model.claw_back(*credit, amount),
                )
            }
            Step::EarnAgain(which, amount) if !self.earns.is_empty() => {
                // An order that was clawed back in full, if there is one.
                let undone = self
                    .earns
                    .iter()
                    .position(|&(_, credit)| self.model.not_clawed_back[credit] == 0);
                let chosen = undone.unwrap_or(recent(which, self.earns.len()));
                let (order, credit) = &mut self.earns[chosen];
                if undone.is_some() {
                    *credit = self.model.earn(amount, None);
                }
                (points("earn"), json!({ "amount": amount, "order_id": order }), undone.is_some())
            }
            Step::RepeatSpend(which) if !self.spends.is_empty() => {
                let order = recent(which, self.spends.len());
                let (key, spend) = self.spends[order].clone();
                let status = post(points("spend"), key, spend).await.status;
                return assert_eq!(
                    status,
                    if self.model.spent[order].is_empty() { 409 } else { 200 }
                );
            }
            Step::Adjust(amount) => {
                let path = format!("/v1/admin/users/{}/points/adjust", self.user);
                let answer = post(path, key, json!({ "amount": amount, "reason": "r" })).await;
                let adjustment = match amount {
                    1.. => Some(Adjustment::Added { credit: self.model.earn(amount, None) }),
                    _ => self.model.withdraw(-amount).map(|points| Adjustment::Removed { points }),
                };
                assert_eq!(answer.status, if adjustment.is_some() { 200 } else { 409 });
                return self
                    .adjustments
                    .extend(adjustment.map(|made| (text(&answer.body["id"]), made)));
            }
            Step::RevokeAdjustment(which) if !self.adjustments.is_empty() => {
                let chosen = recent(which, self.adjustments.len());
                let (id, adjustment) = &mut self.adjustments[chosen];
                match adjustment {
                    Adjustment::Added { credit } => self.model.revoke(*credit),
                    Adjustment::Removed { points } => self.model.put_back(std::mem::take(points)),
                }
                let path = format!("/v1/admin/users/{}/points/adjustments/{id}/revoke", self.user);
                (path, json!({ "reason": "a typo" }), true)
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
                let allowed = self.model.spend(amount).is_some();
                self.spends.extend(allowed.then(|| (key.clone(), spend.clone())));
                (points("spend"), spend, allowed)
            }
        };
        let answer = post(path.clone(), key, body.clone()).await;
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
