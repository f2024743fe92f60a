//! Shorthand for events and their delivery.

use perks_core::job::Hint;
use perks_core::webhook;
use perks_courier::WebhookSender;
use serde_json::{Value, json};

use super::receiver::Receiver;
use super::world::{World, merged, seoul, text};

impl World {
    /// The events of these comma-separated types.
    pub async fn events(&self, types: &str) -> Vec<Value> {
        self.all(&format!("/v1/events?types={types}"), 7).await
    }

    /// A receiver, its endpoint's path, and its secret.
    pub async fn endpoint(&self, options: Value) -> (Receiver, String, Value) {
        let receiver = Receiver::start().await;
        let mut created = self
            .post("/v1/admin/webhooks", merged(json!({ "url": receiver.url }), options))
            .await
            .ok();
        (receiver, format!("/v1/admin/webhooks/{}", text(&created["id"])), created["secret"].take())
    }

    /// Delivers what is owed now, as the message that follows a write does.
    pub async fn relay(&self) {
        self.deliver([Hint::NewEvents]).await;
        self.run_courier().await;
    }

    /// Does the courier's work until it has none.
    pub async fn run_courier(&self) {
        let webhook_sender = WebhookSender::new(true).unwrap();
        self.drain().await;
        while let Some(delivery) = { self.queues.held().deliveries.pop() } {
            webhook::take_report(&self.jobs, &webhook_sender.post(delivery).await.unwrap())
                .await
                .unwrap();
        }
    }

    /// Lets time pass, with each delayed message arriving when it is due. The daily run does not happen.
    pub async fn relay_until(&self, time: &str) {
        let (end, mut waiting) = (seoul(time), Vec::new());
        loop {
            self.run_courier().await;
            let now = self.now().await;
            waiting.extend(
                self.queues.take_delayed().into_iter().map(|(hint, delay)| (now + delay, hint)),
            );
            waiting.sort_by_key(|&(at, _)| std::cmp::Reverse(at));
            let Some((at, hint)) = waiting.pop_if(|(at, _)| *at <= end) else { break };
            self.set_instant(at).await;
            self.deliver([hint]).await;
        }
        self.set_instant(end).await;
        let left = waiting.into_iter().map(|(at, hint)| (hint, (at - end).to_std().unwrap()));
        self.queues.held().messages.extend(left);
    }

    /// The daily run of this day, at its usual hour.
    pub async fn daily_run(&self, day: &str) {
        self.set_time(&format!("{day} 04:00")).await;
        self.deliver([Hint::Daily]).await;
        self.drain().await;
    }
}
