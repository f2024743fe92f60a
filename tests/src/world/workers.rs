//! Handing messages and schedules to the real workers.

use std::time::Duration;

use chrono::TimeDelta;
use perks_core::job::Hint;
use tokio::time::Instant;

use super::World;

impl World {
    /// With too little time to wait for an instant, since this clock does not move.
    pub async fn run(&self, hint: Hint) -> perks_core::Result<()> {
        self.jobs.run(hint, Instant::now() + Duration::from_secs(20)).await
    }

    /// Runs the producer, and returns the messages that it sent.
    pub async fn produce(&self) -> Vec<Hint> {
        self.deliver(self.queues.take_messages()).await;
        self.queues.take_messages()
    }

    pub async fn deliver(&self, hints: impl IntoIterator<Item = Hint>) {
        for hint in hints {
            self.run(hint).await.unwrap();
        }
    }

    /// Delivers messages until only delayed ones are left.
    pub async fn drain(&self) {
        let mut hints = self.queues.take_messages();
        while !hints.is_empty() {
            self.deliver(hints).await;
            hints = self.queues.take_messages();
        }
    }

    /// Fires the next schedule, as late as Scheduler may. Returns whether there was one.
    pub async fn fire_next_schedule(&self) -> bool {
        let Some((job, at)) = self.queues.take_next_schedule() else { return false };
        self.set_instant(self.now().await.max(at + TimeDelta::seconds(59))).await;
        self.deliver([Hint::Advance { job }]).await;
        self.drain().await;
        true
    }

    /// Lets time pass, losing every delayed message, until nothing is scheduled.
    pub async fn settle(&self) {
        self.drain().await;
        for _ in 0..200 {
            self.queues.take_delayed();
            if !self.fire_next_schedule().await {
                return;
            }
        }
        panic!("something is scheduled for ever");
    }
}
