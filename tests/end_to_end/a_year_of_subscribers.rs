//! A year of many subscribers at the stand-in providers, with webhooks, replies and rounds lost,
//! repeated and reordered. Everything happens at 04:00, so every length is whole days.
//!
//! What a user has used is counted without asking Perks how much: it is the time by which their
//! provider really moved a charge, and the days on which they had no subscription and the tier `gift`.

use std::collections::{BTreeMap, BTreeSet};

use chrono::TimeDelta;
use futures_util::future::join_all;
use itertools::Itertools;
use perks_core::connector;
use perks_core::job::Hint;
use perks_core::time::Time;
use perks_tests::billing::Billing;
use perks_tests::providers::{Fault, Store, Subscription, Webhook};
use perks_tests::world::{race, seoul, text};
use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};
use serde_json::json;

const DAY: i64 = 86_400;
const DAYS: i64 = 365;
/// After the year nothing more goes wrong, and what is on its way arrives.
const CALM_DAYS: i64 = 5;
const AT_ONCE: usize = 8;

/// In seconds.
#[derive(Default)]
struct Account {
    given: i64,
    revoked: i64,
    used_unsubscribed: i64,
    gifts: Vec<String>,
    subscriptions: Vec<String>,
}

struct Simulation {
    billing: Billing,
    random: StdRng,
    is_calm: bool,
    accounts: BTreeMap<String, Account>,
    /// Webhooks, each with the day on which it arrives.
    on_their_way: Vec<(i64, Webhook)>,
    faults: BTreeMap<&'static str, u32>,
}

/// The part of a subscription's moves that its user has had by now.
fn delivered(subscription: &Subscription, now: Time) -> i64 {
    let end = subscription.ended_at.unwrap_or(now).min(now);
    subscription.moves.iter().map(|&(_, from, to)| (to.min(end) - from).num_seconds().max(0)).sum()
}

impl Simulation {
    fn fault(&mut self, name: &'static str, chance: f64) -> bool {
        let happens = !self.is_calm && self.random.random_bool(chance);
        *self.faults.entry(name).or_default() += u32::from(happens);
        happens
    }

    fn subscribe(&mut self, user: &str) {
        let store = *[Store::Stripe, Store::Apple, Store::Google].choose(&mut self.random).unwrap();
        let months = *[1, 1, 3, 12].choose(&mut self.random).unwrap();
        let id = self.billing.providers.state().subscribe(user, store, months);
        self.accounts.entry(user.into()).or_default().subscriptions.push(id);
    }

    fn left(&self, user: &str, now: Time) -> i64 {
        let (account, state) = (&self.accounts[user], self.billing.providers.state());
        let delivered: i64 =
            account.subscriptions.iter().map(|id| delivered(&state.subscriptions[id], now)).sum();
        account.given - account.revoked - account.used_unsubscribed - delivered
    }

    /// A provider sends a lost webhook again, up to three days later. One that only echoes a move may never come.
    async fn pass_on_webhooks(&mut self, day: i64) {
        for webhook in self.billing.unsent_webhooks() {
            if webhook.is_echo && self.fault("webhook lost for good", 0.3) {
                continue;
            }
            for _ in 0..=u8::from(self.fault("webhook repeated", 0.05)) {
                let delay = if self.fault("webhook lost and sent again", 0.2) {
                    self.random.random_range(1..=3)
                } else {
                    0
                };
                self.on_their_way.push((day + delay, webhook.clone()));
            }
        }
        let mut arriving = Vec::from_iter(self.on_their_way.extract_if(.., |(due, _)| *due <= day));
        arriving.shuffle(&mut self.random);
        let lanes = arriving
            .chunks(arriving.len().div_ceil(AT_ONCE).max(1))
            .map(|lane| (self.billing.clone(), lane.to_vec()));
        race(lanes.map(async |(billing, lane)| {
            for (_, webhook) in lane {
                assert_ne!(
                    billing.hook(webhook.store, &webhook.body).await.ok()["outcome"],
                    "kept"
                );
            }
        }))
        .await;
    }

    async fn run_the_courier(&mut self) {
        while let Some(round) = self.billing.next_round().await {
            if self.fault("round lost", 0.05) {
                continue;
            }
            let faults = Vec::from_iter(round.deferrals.iter().map(|_| {
                let kinds = [
                    ("reply lost", Fault::LostReply),
                    ("reply and read lost", Fault::LostReplyAndRead),
                    ("provider down", Fault::Down),
                    ("refused", Fault::Refusal),
                    ("throttled", Fault::Throttle(60)),
                ];
                kinds.into_iter().find(|&(name, _)| self.fault(name, 0.04)).map(|(_, fault)| fault)
            }));
            self.billing.providers.state().faults = faults.into();
            for _ in 0..=u8::from(self.fault("round repeated", 0.1)) {
                let report = self.billing.carry_out(&round).await;
                if !self.fault("report lost", 0.1) {
                    connector::take_report(&self.billing.jobs, &report).await.unwrap();
                }
            }
        }
    }

    /// Staff and users act only on somebody whose news has all arrived. Otherwise Perks is entitled to
    /// use time that this account would not see.
    async fn act(&mut self, count: usize) {
        let users = Vec::from_iter(self.accounts.keys().cloned());
        let unheard =
            BTreeSet::from_iter(self.on_their_way.iter().map(|(_, webhook)| webhook.user.clone()));
        for user in Vec::from_iter(users.sample(&mut self.random, count)) {
            let own = self.billing.providers.state().of(user).clone();
            let account = self.accounts.get_mut(user).unwrap();
            match (self.random.random_range(0..12), own.ended_at) {
                (0..=6, _) => {
                    let rewards = [
                        json!({ "days": self.random.random_range(1..=20) }),
                        json!({ "months": self.random.random_range(1..=4) }),
                    ];
                    let gift =
                        json!({ "reward": rewards.choose(&mut self.random), "reason": "thanks" });
                    let gift = self
                        .billing
                        .post(&format!("/v1/admin/users/{user}/gifts"), gift)
                        .await
                        .ok();
                    account.given += gift["seconds"].as_i64().unwrap();
                    account.gifts.push(text(&gift["id"]));
                }
                (7 | 8, _) if !unheard.contains(user) && !account.gifts.is_empty() => {
                    let gift =
                        account.gifts.swap_remove(self.random.random_range(0..account.gifts.len()));
                    account.revoked +=
                        self.billing.revoke_gift(&gift).await["removed_seconds"].as_i64().unwrap();
                }
                (9, None) if own.renews => self.billing.providers.state().cancel(user),
                (10, None) => self.billing.providers.state().refund(user),
                (_, Some(_)) if !unheard.contains(user) => self.subscribe(user),
                _ => {}
            }
        }
    }

    async fn watch_the_unsubscribed(&mut self, now: Time) {
        let has_ended = |user: &&String| self.billing.providers.state().of(user).ended_at.is_some();
        let watched = Vec::from_iter(
            self.accounts.keys().filter(has_ended).filter(|user| self.left(user, now) > 0).cloned(),
        );
        for users in watched.chunks(AT_ONCE) {
            for (user, status) in
                users.iter().zip(join_all(users.iter().map(|user| self.billing.tier(user))).await)
            {
                self.accounts.get_mut(user).unwrap().used_unsubscribed +=
                    DAY * i64::from(status["tier"] == "gift");
            }
        }
    }

    async fn check(&self, user: &str, now: Time) {
        let queued = self.billing.profile(user).await["free_seconds"].as_i64().unwrap();
        let history = async || {
            self.billing
                .all(&format!("/v1/admin/users/{user}/history"), 100)
                .await
                .iter()
                .join("\n")
        };
        let own = Vec::from_iter(
            self.accounts[user]
                .subscriptions
                .iter()
                .map(|id| self.billing.providers.state().subscriptions[id].clone()),
        );
        assert_eq!(
            queued,
            self.left(user, now),
            "given, less used and revoked, is not what is queued: {own:?}\n{}",
            history().await
        );

        for deferral in self
            .billing
            .deferrals(user)
            .await
            .iter()
            .filter(|deferral| deferral["status"] == "confirmed")
        {
            let subscription =
                own.iter().find(|own| deferral["subscription_id"] == own.id).unwrap();
            let [from, to] =
                ["from", "to"].map(|end| text(&deferral[end]).parse::<Time>().unwrap());
            // Apple's charge is for the period that starts a day later.
            let early = TimeDelta::days((subscription.store == Store::Apple).into());
            assert!(
                !subscription.charges.iter().any(|&at| (from..to).contains(&(at + early))),
                "charged inside {deferral}: {subscription:?}"
            );
            assert!(
                subscription
                    .moves
                    .iter()
                    .any(|&(_, moved_from, moved_to)| (moved_from, moved_to) == (from, to))
            );
        }
    }
}

async fn live_a_year(users: usize, seed: u64) {
    let (billing, random) = (Billing::new().await, StdRng::seed_from_u64(seed));
    let (accounts, on_their_way, faults) = Default::default();
    let mut run = Simulation { billing, random, is_calm: false, accounts, on_their_way, faults };
    let time = |day: i64| seoul("2027-02-01T04:00") + TimeDelta::days(day);
    // They sign up over the month before the year.
    for day in -28..DAYS + CALM_DAYS {
        run.is_calm = day >= DAYS;
        run.billing.go_to(time(day)).await;
        for number in (0..users).filter(|number| (number % 28) as i64 == day + 28) {
            run.billing.user(&format!("u{number}"), json!({})).await;
            run.subscribe(&format!("u{number}"));
        }
        run.pass_on_webhooks(day).await;
        if !run.is_calm {
            run.act(users.div_ceil(100)).await;
        }
        run.pass_on_webhooks(day).await;
        run.billing.deliver([Hint::NearCharges]).await;
        for minutes in [0, 11, 22] {
            run.billing.go_to(time(day) + TimeDelta::minutes(minutes)).await;
            run.billing.deliver([Hint::SendDeferrals]).await;
            run.run_the_courier().await;
        }
        run.billing.queues.take_delayed();
        run.watch_the_unsubscribed(time(day)).await;
    }

    let end = time(DAYS + CALM_DAYS);
    run.billing.go_to(end).await;
    run.pass_on_webhooks(DAYS + CALM_DAYS).await;
    for users in Vec::from_iter(run.accounts.keys()).chunks(AT_ONCE) {
        join_all(users.iter().map(|user| run.check(user, end))).await;
    }
    run.billing.audit().await;
    let moves: usize =
        run.billing.providers.state().subscriptions.values().map(|own| own.moves.len()).sum();
    println!("{users} subscriber-years, {moves} charges moved, faults: {:?}", run.faults);
    assert!(moves > users / 2 && run.faults.values().all(|&count| count > 0));
}

/// `PERKS_FAULT_SEED` makes it another year.
fn seed() -> u64 {
    std::env::var("PERKS_FAULT_SEED").map_or(1, |seed| seed.parse().unwrap())
}

#[tokio::test(flavor = "multi_thread")]
async fn time_given_is_time_used_queued_and_revoked_for_300_subscribers() {
    live_a_year(300, seed()).await;
}

/// `PERKS_SUBSCRIBERS` says how many.
#[tokio::test(flavor = "multi_thread")]
#[ignore = "takes minutes; run with `cargo test-tools`"]
async fn time_given_is_time_used_queued_and_revoked_for_thousands_of_subscribers() {
    let users = std::env::var("PERKS_SUBSCRIBERS").map_or(3_000, |users| users.parse().unwrap());
    live_a_year(users, seed()).await;
}
