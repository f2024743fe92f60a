//! Random work on a wallet, against a model that shares nothing with the product: it follows each
//! single point, and points simply vanish when their time comes.

use chrono::TimeDelta;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Value, json};

use perks_core::time::Time;

use crate::world::{Answer, World, text};

#[derive(Default)]
pub struct Model {
    pub today: i64,
    /// The day on which each credit expires, and whether it has been revoked.
    credits: Vec<(Option<i64>, bool)>,
    /// For each point: the credit that it came from.
    held: Vec<usize>,
    lapsed: Vec<usize>,
    pub debt: i64,
    /// By order.
    spent: Vec<Vec<usize>>,
    /// By credit.
    not_clawed_back: Vec<i64>,
}

impl Model {
    pub fn balance(&self) -> i64 {
        self.held.len() as i64
    }

    fn receive(&mut self, credit: usize) {
        match self.credits[credit] {
            _ if self.debt > 0 => self.debt -= 1,
            (_, true) => {}
            (Some(expiry), _) if expiry <= self.today => self.lapsed.push(credit),
            _ => self.held.push(credit),
        }
    }

    fn next_to_spend(&mut self) -> Option<usize> {
        let order = |&credit: &usize| (self.credits[credit].0.unwrap_or(i64::MAX), credit);
        let credit = self.held.iter().copied().min_by_key(order)?;
        remove(&mut self.held, credit).then_some(credit)
    }

    /// Returns the number of the credit.
    pub fn earn(&mut self, amount: i64, days: Option<i64>) -> usize {
        self.credits.push((days.map(|days| self.today + days), false));
        self.not_clawed_back.push(amount);
        (0..amount).for_each(|_| self.receive(self.credits.len() - 1));
        self.credits.len() - 1
    }

    /// Returns the number of the order.
    pub fn spend(&mut self, amount: i64) -> Option<usize> {
        if amount > self.balance() {
            return None;
        }
        let points = (0..amount).flat_map(|_| self.next_to_spend()).collect();
        self.spent.push(points);
        Some(self.spent.len() - 1)
    }

    pub fn refund(&mut self, order: usize, amount: i64) -> bool {
        let allowed = amount <= self.spent[order].len() as i64;
        for _ in (0..amount).filter(|_| allowed) {
            let credit = self.spent[order].pop().unwrap();
            self.receive(credit);
        }
        allowed
    }

    fn claw_back(&mut self, credit: usize, amount: i64) -> bool {
        let allowed = amount <= self.not_clawed_back[credit];
        for _ in (0..amount).filter(|_| allowed) {
            self.not_clawed_back[credit] -= 1;
            if !remove(&mut self.held, credit)
                && !remove(&mut self.lapsed, credit)
                && self.next_to_spend().is_none()
            {
                self.debt += 1;
            }
        }
        allowed
    }

    fn revoke(&mut self, credit: usize) {
        self.credits[credit].1 = true;
        self.held.retain(|&from| from != credit);
    }

    pub fn wait(&mut self, days: i64) {
        self.today += days;
        let due =
            |credit: &mut usize| self.credits[*credit].0.is_some_and(|expiry| expiry <= self.today);
        self.lapsed.extend(self.held.extract_if(.., due));
    }
}

fn remove(points: &mut Vec<usize>, credit: usize) -> bool {
    points.iter().position(|&from| from == credit).map(|position| points.remove(position)).is_some()
}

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

/// Runs a property on seeded cases, each with the number that makes its user's id its own.
pub fn check<S: Strategy>(cases: u32, strategy: S, property: impl AsyncFn(&World, u32, S::Value)) {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let world = runtime.block_on(World::new());
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(2027),
        failure_persistence: None,
        max_shrink_iters: 200,
        ..Config::default()
    };
    let outcome = TestRunner::new(config).run(&strategy, |case| {
        runtime.block_on(property(&world, crate::world::unique(), case));
        Ok(())
    });
    outcome.unwrap();
    runtime.block_on(world.audit());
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

    fn in_days(&self, days: i64) -> Time {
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

#[test]
fn a_wallet_agrees_with_the_model_whatever_is_done_to_it() {
    check(30, prop::collection::vec(step(), 20..70), async |world, user, steps| {
        let mut player = Player::new(user.to_string(), world.now().await);
        world.user(&player.user, json!({})).await;
        for step in steps {
            match step {
                Step::Sweep => world.sweep().await,
                Step::Wait(days) => {
                    player.model.wait(days);
                    world.set_instant(player.in_days(0)).await;
                }
                step => player.play(step, &async |path, body| world.post(&path, body).await).await,
            }
            assert_eq!(
                world.wallet(&player.user).await,
                (player.model.balance(), player.model.debt)
            );
        }
    });
}
