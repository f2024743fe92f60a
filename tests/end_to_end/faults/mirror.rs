//! The webhook receiver of a fault run. It rebuilds what each user holds from the events alone.

use std::collections::HashMap;

use perks_core::job::Hint;
use perks_core::webhook;
use perks_core::webhook::delivery::{Delivery, DeliveryReport};
use perks_tests::world::text;
use serde_json::{Value, json};

use super::chaos::Chaos;

#[derive(Default)]
pub struct UserState {
    /// The sum of every change, which is the balance and the held points less the debt.
    pub points: i64,
    pub on_hold: i64,
    pub pending: i64,
    /// What is left of each gift of free time, in seconds.
    gifts: HashMap<String, i64>,
    pub next_charge_at: Value,
    /// Those that campaigns gave them.
    pub codes: Vec<String>,
}

impl UserState {
    pub fn free_days(&self) -> i64 {
        self.gifts.values().sum::<i64>() / 86_400
    }
}

#[derive(Default)]
pub struct Mirror {
    pub users: HashMap<String, UserState>,
    last_id: i64,
}

impl Mirror {
    pub async fn new(chaos: &Chaos) -> Self {
        chaos.post("/v1/admin/webhooks", json!({ "url": "http://127.0.0.1:9/" })).await.ok();
        Self::default()
    }

    /// Looks for new events, and does the courier's work badly.
    pub async fn receive(&mut self, chaos: &Chaos) {
        chaos.run(Hint::NewEvents).await;
        while let Some(delivery) = { chaos.world.queues.held().deliveries.pop() } {
            if chaos.fault("delivery lost", 0.02) {
                continue;
            }
            let report = self.answer(chaos, &delivery);
            let copies = if chaos.fault("report lost", 0.02) {
                0
            } else {
                1 + u8::from(chaos.fault("report repeated", 0.2))
            };
            for _ in 0..copies {
                if let Err(error) = webhook::take_report(&chaos.world.jobs, &report).await {
                    assert!(error.is_transient(), "{error}");
                }
            }
        }
    }

    /// Lets the retries' time pass, until the endpoint is not behind.
    pub async fn catch_up(&mut self, chaos: &Chaos) {
        for _ in 0..100 {
            self.receive(chaos).await;
            let behind = "SELECT FROM perks.endpoints, perks.feed WHERE delivered_through < last_number OR EXISTS (TABLE perks.outbox)";
            if chaos.sql(behind).await.is_empty() {
                return;
            }
            chaos.sql("UPDATE public.clock SET at = at + '3 minutes'").await;
        }
        panic!("the endpoint does not catch up");
    }

    fn answer(&mut self, chaos: &Chaos, delivery: &Delivery) -> DeliveryReport {
        let body: Value = delivery.body.get().parse().unwrap();
        let events = body["data"].as_array().unwrap();
        let fails = chaos.fault("receiver failed halfway", 0.02);
        events[..events.len() / if fails { 2 } else { 1 }]
            .iter()
            .for_each(|event| self.apply(event));
        let status = Some(if fails { 500 } else { 200 });
        DeliveryReport {
            ticket: delivery.ticket,
            status,
            answer: String::new(),
            retry_after_seconds: None,
            milliseconds: 0,
        }
    }

    fn apply(&mut self, event: &Value) {
        let id: i64 = text(&event["id"]).parse().unwrap();
        if id <= self.last_id {
            return;
        }
        assert_eq!(id, self.last_id + 1, "an event was missed");
        self.last_id = id;
        let (Some(user), data) = (event["user_id"].as_str(), &event["data"]) else { return };
        let (held, number) = (self.users.entry(user.into()).or_default(), |value: &Value| {
            value.as_i64().unwrap_or(0)
        });
        match &*text(&event["type"]) {
            "points.changed" => held.points += number(&data["amount"]),
            "hold.placed" => held.on_hold += number(&data["amount"]),
            "hold.ended" => held.on_hold -= number(&data["amount"]),
            "pending.changed" => held.pending += number(&data["amount"]),
            "gift.given" => {
                held.points += number(&data["reward"]["points"]);
                held.codes.extend(data["code"].as_str().map(String::from));
                assert!(
                    held.gifts.insert(text(&data["gift_id"]), number(&data["seconds"])).is_none()
                );
            }
            "gift.revoked" => {
                held.points -= number(&data["removed_points"]);
                *held.gifts.entry(text(&data["gift_id"])).or_default() -=
                    number(&data["removed_seconds"]);
            }
            "access.changed" => held.next_charge_at = data["next_charge_at"].clone(),
            "charge.moved" => held.next_charge_at = data["to"].clone(),
            _ => {}
        }
    }
}
