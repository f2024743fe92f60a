//! Making calls overlap, by holding the locks that they need.

use std::time::Duration;

use tokio::time::Instant;

use super::World;
use crate::process::connect;

pub async fn eventually(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    let give_up_at = Instant::now() + Duration::from_secs(60);
    while !holds().await {
        assert!(Instant::now() < give_up_at, "still waiting until {what}");
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

/// Runs them all at once, each on a task of its own.
pub async fn race<F: Future<Output: Send> + Send + 'static>(
    racers: impl IntoIterator<Item = F>,
) -> Vec<F::Output> {
    let tasks = racers.into_iter().map(tokio::spawn);
    futures_util::future::try_join_all(tasks).await.unwrap()
}

impl World {
    /// A transaction that has run these statements and stays open until it is dropped.
    pub async fn holding(&self, statements: &str) -> tokio_postgres::Client {
        let holder = connect(&self.url).await;
        holder
            .batch_execute(&format!("BEGIN ISOLATION LEVEL READ COMMITTED; {statements}"))
            .await
            .unwrap();
        holder
    }

    pub async fn until_blocked(&self, sessions: i64) {
        let blocked = "SELECT count(*) FROM pg_stat_activity
                       WHERE datname = current_database() AND wait_event_type = 'Lock'";
        eventually("sessions are blocked", async || self.count(blocked).await == sessions).await;
    }

    /// Queues two calls, in this order, behind the locks that `hold` takes, and then lets them go.
    pub async fn in_order<A: Future, B: Future>(
        &self,
        hold: &str,
        first: A,
        second: B,
    ) -> (A::Output, B::Output) {
        let second = async {
            self.until_blocked(1).await;
            second.await
        };
        self.behind(hold, 2, async { tokio::join!(first, second) }).await
    }

    /// Stalls `work` behind the locks that `hold` takes, until so many of its sessions are waiting.
    pub async fn behind<T>(&self, hold: &str, sessions: i64, work: impl Future<Output = T>) -> T {
        let stall = self.holding(hold).await;
        let release = async {
            self.until_blocked(sessions).await;
            drop(stall);
        };
        tokio::join!(work, release).0
    }
}
