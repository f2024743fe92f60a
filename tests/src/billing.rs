//! A world that is connected to the stand-in providers, through the real courier.

use std::ops::Deref;

use axum::http::Request;
use chrono::{TimeDelta, Utc};
use perks_core::connector::messages::{Round, RoundReport};
use perks_core::connector::webhook::Secrets;
use perks_core::job::Hint;
use perks_core::time::Time;
use perks_core::{connector, settings};
use perks_courier::{Courier, Provider};
use serde_json::{Value, json};

use super::providers::{KEY, Providers, Store, Webhook, signature};
use super::world::{Answer, World, seoul};

pub const SECRET: &str = "whsec_stand_in";

#[derive(Clone)]
pub struct Billing {
    world: World,
    pub providers: Providers,
    pub courier: Courier,
}

impl Deref for Billing {
    type Target = World;

    fn deref(&self) -> &World {
        &self.world
    }
}

/// The path of a provider's webhooks, and the header that proves this one.
pub fn proof(store: Store, body: &str) -> (&'static str, &'static str, String) {
    match store {
        Store::Stripe => {
            ("/v1/hooks/stripe", "stripe-signature", signature(SECRET, body, Utc::now()))
        }
        _ => ("/v1/hooks/revenuecat", "authorization", SECRET.into()),
    }
}

impl Billing {
    /// With every connector on.
    pub async fn new() -> Self {
        let world = World::new().await;
        let secrets = Secrets { stripe: Some(SECRET.into()), revenuecat: Some(SECRET.into()) };
        let world = World { router: world.router.layer(axum::Extension(secrets)), ..world };
        settings::record_provider_keys(&world.jobs.db, true, true).await.unwrap();
        world.put("/v1/admin/settings", json!({ "defer_app_store": true })).await.ok();
        Self {
            providers: Providers::start(world.now().await).await,
            courier: Courier::new().unwrap(),
            world,
        }
    }

    /// Ann pays monthly, until 1 February, and it is 2 January.
    pub async fn of_ann(store: Store) -> Self {
        let billing = Self::new().await;
        billing.providers.state().subscribe("ann", store, 1);
        billing.go_to(seoul("2027-01-02")).await;
        billing.take_webhooks().await;
        billing
    }

    pub async fn hook(&self, store: Store, body: &Value) -> Answer {
        let (path, header, proof) = proof(store, &body.to_string());
        self.send(Request::post(path).header(header, proof), body).await
    }

    pub fn unsent_webhooks(&self) -> Vec<Webhook> {
        std::mem::take(&mut self.providers.state().outbox)
    }

    pub async fn take_webhooks(&self) {
        for webhook in self.unsent_webhooks() {
            assert_ne!(self.hook(webhook.store, &webhook.body).await.ok()["outcome"], "kept");
        }
    }

    /// Moves both clocks, and runs nothing of Perks.
    pub async fn go_to(&self, time: Time) {
        self.providers.state().advance(time);
        self.set_instant(time).await;
    }

    pub async fn next_round(&self) -> Option<Round> {
        self.drain().await;
        self.queues.held().rounds.pop()
    }

    pub async fn carry_out(&self, round: &Round) -> RoundReport {
        let mut provider = Provider::new(round.connector, Some(&self.providers.url)).unwrap();
        provider.calls_per_second = 100_000;
        self.courier.carry_out(round, &provider, KEY).await
    }

    /// Runs the workers and the courier until only delayed messages are left.
    pub async fn work(&self) {
        while let Some(round) = self.next_round().await {
            connector::take_report(&self.jobs, &self.carry_out(&round).await).await.unwrap();
        }
    }

    /// Lets so many minutes pass, and delivers the messages that were delayed.
    pub async fn wait(&self, minutes: i64) {
        self.go_to(self.now().await + TimeDelta::minutes(minutes)).await;
        self.deliver(self.queues.take_delayed().into_iter().map(|(hint, _)| hint)).await;
        self.work().await;
    }

    /// Goes to that day's daily run, and begins it.
    pub async fn begin_day(&self, day: &str) {
        self.go_to(seoul(day) + TimeDelta::hours(4)).await;
        self.deliver([Hint::Daily]).await;
    }

    /// Day by day, with every webhook on time, until the start of that day.
    pub async fn live_until(&self, day: &str) {
        let mut today = self.now().await.with_timezone(&chrono_tz::Asia::Seoul).date_naive();
        while seoul(&today.to_string()) < seoul(day) {
            if self.now().await < seoul(&today.to_string()) + TimeDelta::hours(4) {
                self.begin_day(&today.to_string()).await;
            }
            self.work().await;
            today = today.succ_opt().unwrap();
            self.take_webhooks().await;
            self.go_to(seoul(&today.to_string())).await;
            self.take_webhooks().await;
        }
    }
}

impl World {
    pub async fn subscribe(&self, user: &str, id: &str, report: Value) -> Value {
        self.put(&format!("/v1/users/{user}/subscriptions/{id}"), report).await.ok()
    }

    /// Of all the user's subscriptions.
    pub async fn deferrals(&self, user: &str) -> Vec<Value> {
        let subscriptions = self.all(&format!("/v1/users/{user}/subscriptions"), 100).await;
        subscriptions.iter().flat_map(|own| own["deferrals"].as_array().unwrap().clone()).collect()
    }

    pub async fn profile(&self, user: &str) -> Value {
        self.get(&format!("/v1/admin/users/{user}")).await.ok()
    }

    pub async fn free_days(&self, user: &str) -> f64 {
        self.profile(user).await["free_seconds"].as_f64().unwrap() / 86_400.0
    }
}
