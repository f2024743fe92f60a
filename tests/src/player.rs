//! Random work on a wallet, done in the product and in the model alike.

use chrono::TimeDelta;
use perks_core::time::Time;
use proptest::prelude::*;
use serde_json::{Value, json};

use super::model::{Hold, Model, PendingEarn};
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
    /// For so many days.
    Hold(i64, i64),
    Capture(usize, i64),
    Release(usize),
    /// In so many days or on confirmation, and expiring so many days from now.
    EarnLater(i64, Option<i64>, Option<i64>),
    Confirm(usize),
    ClawBackPending(usize, i64),
    /// Taken by a second user, who is merged into the first by `Merge`.
    AsGuest(Box<Step>),
    Merge,
    Sweep,
    Wait(i64),
}

impl Step {
    /// For while a ledger migration lets nothing expire.
    pub fn without_expiry(self) -> Self {
        match self {
            Self::Earn(amount, _) | Self::Gift(amount, _) => Self::Earn(amount, None),
            Self::EarnLater(amount, wait, _) => Self::EarnLater(amount, wait, None),
            Self::AsGuest(step) => Self::AsGuest(step.without_expiry().into()),
            other => other,
        }
    }
}

pub fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        20 => wallet_step(),
        7 => wallet_step().prop_map(|step| Step::AsGuest(step.into())),
        1 => Just(Step::Merge),
        1 => Just(Step::Sweep),
        2 => (1..3_i64).prop_map(Step::Wait),
    ]
}

fn wallet_step() -> impl Strategy<Value = Step> {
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
        1 => which.clone().prop_map(Step::RevokeAdjustment),
        2 => (1..12_i64, 1..4_i64).prop_map(|(amount, days)| Step::Hold(amount, days)),
        1 => (which.clone(), 1..8_i64).prop_map(|(which, amount)| Step::Capture(which, amount)),
        1 => which.clone().prop_map(Step::Release),
        2 => (1..20_i64, prop::option::of(1..3_i64), prop::option::of(3..6_i64)).prop_map(|(amount, wait, days)| Step::EarnLater(amount, wait, days)),
        1 => which.clone().prop_map(Step::Confirm),
        1 => (which, 1..9_i64).prop_map(|(which, amount)| Step::ClawBackPending(which, amount)),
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
    /// By order: the path, the idempotency key and the body of its spend or capture.
    spends: Vec<(String, String, Value)>,
    guest: Option<Box<Self>>,
    adjustments: Vec<(String, Adjustment)>,
}

enum Adjustment {
    Added { credit: usize },
    Removed { points: Vec<usize> },
}

impl Player {
    pub fn new(user: String, day_zero: Time) -> Self {
        let (earns, gifts, spends, adjustments) = Default::default();
        Self {
            user,
            model: Model::default(),
            day_zero,
            earns,
            gifts,
            spends,
            adjustments,
            guest: None,
        }
    }

    /// This player, and their guest if they have one.
    pub fn with_guest(&self) -> impl Iterator<Item = &Self> {
        [self].into_iter().chain(self.guest.as_deref())
    }

    pub fn begin_next_day(&mut self) {
        self.model.begin_next_day();
        self.earns.append(&mut self.model.matured);
        self.guest.iter_mut().for_each(|guest| guest.begin_next_day());
    }

    /// A guest's adjustments stay behind, and can no longer be revoked.
    fn absorb(&mut self, guest: Self) {
        let offset = self.model.absorb(guest.model);
        self.earns.extend(guest.earns.into_iter().map(|(order, credit)| (order, credit + offset)));
        self.gifts.extend(guest.gifts.into_iter().map(|(id, credit)| (id, credit + offset)));
        self.spends.extend(guest.spends);
    }

    pub fn in_days(&self, days: i64) -> Time {
        self.day_zero + TimeDelta::days(self.model.today + days)
    }

    /// The product must accept the step exactly if the model does. A step with nothing to act on, such as
    /// a refund before any order, becomes a spend.
    pub async fn play(&mut self, step: Step, post: &impl AsyncFn(String, String, Value) -> Answer) {
        let (key, new_order) = (format!("step-{}", unique()), format!("o{}", unique()));
        let user = self.user.clone();
        let points = |action| format!("/v1/users/{user}/points/{action}");
        let (path, body, allowed) = match step {
            Step::Earn(amount, days) => {
                let (expiry, credit) =
                    (days.map(|days| self.in_days(days)), self.model.earn(amount, days));
                self.earns.push((new_order.clone(), credit));
                (
                    points("earn"),
                    json!({ "amount": amount, "expires_at": expiry, "order_id": new_order }),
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
                    json!({ "amount": amount, "order_id": self.spends[order].2["order_id"] }),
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
                let (path, key, spend) = self.spends[order].clone();
                let status = post(path, key, spend).await.status;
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
            Step::Hold(amount, days) => {
                let (held, ends_on) = (self.model.withdraw(amount), self.model.today + days);
                let allowed = held.is_some();
                self.model.holds.extend(held.map(|points| Hold {
                    order: new_order.clone(),
                    points,
                    ends_on,
                }));
                (
                    points("hold"),
                    json!({ "amount": amount, "order_id": new_order, "minutes": days * 1_440 }),
                    allowed,
                )
            }
            Step::Capture(which, amount) if !self.model.holds.is_empty() => {
                let which = recent(which, self.model.holds.len());
                let capture =
                    json!({ "order_id": self.model.holds[which].order, "amount": amount });
                let allowed = amount as usize <= self.model.holds[which].points.len();
                if allowed {
                    self.model.end_hold(which, amount as usize);
                    self.spends.push((points("capture"), key.clone(), capture.clone()));
                }
                (points("capture"), capture, allowed)
            }
            Step::Release(which) if !self.model.holds.is_empty() => {
                let which = recent(which, self.model.holds.len());
                let release = json!({ "order_id": self.model.holds[which].order });
                self.model.end_hold(which, 0);
                (points("release"), release, true)
            }
            Step::EarnLater(amount, wait, days) => {
                let [available_on, expiry] =
                    [wait, days].map(|days| days.map(|days| self.model.today + days));
                self.model.pending.push(PendingEarn {
                    order: new_order.clone(),
                    amount,
                    available_on,
                    expiry,
                });
                let available_at =
                    wait.map_or(json!("on_confirm"), |wait| json!(self.in_days(wait)));
                let expires_at = days.map(|days| self.in_days(days));
                (
                    points("earn"),
                    json!({ "amount": amount, "order_id": new_order, "available_at": available_at, "expires_at": expires_at }),
                    true,
                )
            }
            Step::Confirm(which) if !self.model.pending.is_empty() => {
                let which = recent(which, self.model.pending.len());
                let confirm = json!({ "order_id": self.model.pending[which].order });
                self.model.mature(which);
                self.earns.append(&mut self.model.matured);
                (points("confirm"), confirm, true)
            }
            Step::ClawBackPending(which, amount) if !self.model.pending.is_empty() => {
                let which = recent(which, self.model.pending.len());
                let earn = &mut self.model.pending[which];
                let (clawback, allowed) =
                    (json!({ "order_id": earn.order, "amount": amount }), amount <= earn.amount);
                earn.amount -= if allowed { amount } else { 0 };
                self.model.pending.retain(|earn| earn.amount > 0);
                (points("clawback"), clawback, allowed)
            }
            Step::AsGuest(step) => {
                let step = if self.guest.is_some() { *step } else { Step::Earn(9, None) };
                let guest = self.guest.get_or_insert_with(|| {
                    Self::new(format!("guest{}", unique()), self.day_zero).into()
                });
                guest.model.today = self.model.today;
                return Box::pin(guest.play(step, post)).await;
            }
            Step::Merge if self.guest.is_some() => {
                let (path, guest) =
                    (format!("/v1/users/{}/merge", self.user), self.guest.take().unwrap());
                let merge = json!({ "from": guest.user });
                self.absorb(*guest);
                (path, merge, true)
            }
            other => {
                let amount = if let Step::Spend(amount) = other { amount } else { 3 };
                let spend = json!({ "amount": amount, "order_id": new_order });
                let allowed = self.model.spend(amount).is_some();
                self.spends.extend(allowed.then(|| (points("spend"), key.clone(), spend.clone())));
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
