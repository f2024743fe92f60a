//! Stand-ins for Stripe, and for Apple and Google behind RevenueCat. They keep subscriptions, charge
//! them, send webhooks, and fail when told to. They share nothing with the product.

mod revenuecat;
mod server;
mod stripe;

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard};

use chrono::{Months, TimeDelta};
use chrono_tz::Asia::Seoul;
use perks_core::time::Time;
use serde_json::Value;

pub use self::stripe::signature;

pub const KEY: &str = "sk_stand_in";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Store {
    Stripe,
    Apple,
    Google,
}

/// What goes wrong with a call that would move a charge.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// It works, and the reply is a 500.
    LostReply,
    /// The same, and the next read fails too.
    LostReplyAndRead,
    Down,
    Refusal,
    /// The key may only read.
    Forbidden,
    Throttle(u32),
}

#[derive(Clone, Debug)]
pub struct Subscription {
    pub id: String,
    pub user: String,
    pub store: Store,
    months: u32,
    pub period_start: Time,
    pub period_end: Time,
    pub renews: bool,
    pub ended_at: Option<Time>,
    trial_end: Option<Time>,
    pub charges: Vec<Time>,
    /// When each was made, and the charge from and to.
    pub moves: Vec<(Time, Time, Time)>,
    next_read_fails: bool,
}

#[derive(Clone, Debug)]
pub struct Webhook {
    pub store: Store,
    pub user: String,
    /// Whether it only says that a charge was moved.
    pub is_echo: bool,
    pub body: Value,
}

#[derive(Clone, Copy, PartialEq)]
enum Happening {
    Charge,
    Move,
    Cancellation,
    Expiry,
    Refund,
}

#[derive(Default)]
pub struct State {
    pub now: Time,
    pub subscriptions: BTreeMap<String, Subscription>,
    by_user: BTreeMap<String, String>,
    pub outbox: Vec<Webhook>,
    /// For the next calls, in turn.
    pub faults: VecDeque<Option<Fault>>,
    /// The path and the body of each call to move a charge, and when it really came.
    pub calls: Vec<(String, String, std::time::Instant)>,
}

#[derive(Clone)]
pub struct Providers {
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl Providers {
    pub async fn start(now: Time) -> Self {
        let providers = Self {
            url: String::new(),
            state: Arc::new(Mutex::new(State { now, ..State::default() })),
        };
        Self { url: crate::loopback::serve(server::router(providers.clone())).await, ..providers }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

impl Subscription {
    fn transaction(&self) -> String {
        format!("{}-{}", self.id, self.charges.len())
    }

    /// Apple charges a day before the period ends.
    fn renews_at(&self) -> Time {
        self.period_end - TimeDelta::days((self.store == Store::Apple && self.renews).into())
    }

    fn charge(&mut self, at: Time) {
        self.period_start = at;
        self.period_end =
            (self.period_end.with_timezone(&Seoul) + Months::new(self.months)).to_utc();
        self.charges.push(at);
    }
}

impl State {
    pub fn of(&self, user: &str) -> &Subscription {
        &self.subscriptions[&self.by_user[user]]
    }

    /// The user is charged at once. Returns the subscription's id.
    pub fn subscribe(&mut self, user: &str, store: Store, months: u32) -> String {
        let (id, now) = (format!("sub_{}", self.subscriptions.len() + 1), self.now);
        let mut subscription = Subscription {
            id: id.clone(),
            user: user.into(),
            store,
            months,
            period_start: now,
            period_end: now,
            renews: true,
            ended_at: None,
            trial_end: None,
            charges: Vec::new(),
            moves: Vec::new(),
            next_read_fails: false,
        };
        subscription.charge(now);
        self.outbox.extend(webhooks(&subscription, Happening::Charge, now));
        self.subscriptions.insert(id.clone(), subscription);
        self.by_user.insert(user.into(), id.clone());
        id
    }

    /// At the end of its period.
    pub fn cancel(&mut self, user: &str) {
        self.change(user, Happening::Cancellation, |subscription, _| subscription.renews = false);
    }

    /// It ends at once.
    pub fn refund(&mut self, user: &str) {
        self.change(user, Happening::Refund, |subscription, now| {
            (subscription.renews, subscription.ended_at) = (false, Some(now));
        });
    }

    fn change(
        &mut self,
        user: &str,
        happening: Happening,
        change: impl FnOnce(&mut Subscription, Time),
    ) {
        let subscription = self.subscriptions.get_mut(&self.by_user[user]).unwrap();
        change(subscription, self.now);
        self.outbox.extend(webhooks(subscription, happening, self.now));
    }

    /// Charges or ends whatever falls due until then.
    pub fn advance(&mut self, to: Time) {
        self.now = to;
        for subscription in self.subscriptions.values_mut() {
            while subscription.ended_at.is_none() && subscription.renews_at() <= to {
                let (at, renews) = (subscription.renews_at(), subscription.renews);
                if renews {
                    subscription.charge(at);
                } else {
                    subscription.ended_at = Some(at);
                }
                self.outbox.extend(webhooks(
                    subscription,
                    if renews { Happening::Charge } else { Happening::Expiry },
                    at,
                ));
            }
        }
    }

    /// An error is the provider's reason.
    fn move_charge(&mut self, id: &str, to: Time) -> Result<(), &'static str> {
        let (subscription, now) = (&self.subscriptions[id], self.now);
        let this_year =
            subscription.moves.iter().filter(|(at, ..)| now - *at < TimeDelta::days(365)).count();
        let days = (to - subscription.period_end).num_days();
        match subscription.store {
            _ if subscription.ended_at.is_some() => return Err("This subscription has ended."),
            Store::Stripe if to > now + TimeDelta::days(730) => {
                return Err("A trial can last at most 730 days.");
            }
            Store::Apple if this_year >= 2 || !(1..=90).contains(&days) => {
                return Err("This extension is not allowed.");
            }
            Store::Google if !(1..=365).contains(&days) => {
                return Err("This deferral is not allowed.");
            }
            _ => {}
        }
        self.change(&subscription.user.clone(), Happening::Move, |subscription, now| {
            subscription.moves.push((now, subscription.period_end, to));
            subscription.period_end = to;
            if subscription.store == Store::Stripe {
                (subscription.period_start, subscription.trial_end) = (now, Some(to));
            }
        });
        Ok(())
    }
}

fn webhooks(subscription: &Subscription, happening: Happening, at: Time) -> Vec<Webhook> {
    let bodies = match subscription.store {
        Store::Stripe => stripe::events(subscription, happening, at),
        _ => vec![revenuecat::event(subscription, happening, at)],
    };
    let (store, user, is_echo) =
        (subscription.store, &subscription.user, happening == Happening::Move);
    bodies.into_iter().map(|body| Webhook { store, user: user.clone(), is_echo, body }).collect()
}
