//! The queues and schedules of `perks dev`: tasks in this process.

use std::collections::HashSet;
use std::sync::{Arc, LazyLock, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use perks_core::ids::JobId;
use perks_core::job::{Dispatch, Hint, Worker};
use perks_core::time::Time;
use perks_core::{Db, Jobs, Result};
use tokio::runtime::Runtime;
use tokio::sync::{Semaphore, mpsc};
use tokio::time::{Instant, sleep};

/// As the template's default.
const CHUNKS_AT_ONCE: usize = 2;
const TIME_LIMIT: Duration = Duration::from_secs(900);
const DELIVERIES: u32 = 5;
const DAY: Duration = Duration::from_secs(86_400);

/// Threads of their own, as functions have, so that a chunk being worked never holds up a request.
static WORKERS: LazyLock<Runtime> =
    LazyLock::new(|| Runtime::new().expect("threads can be started"));

/// Starts the workers on connections of their own, and picks up whatever an earlier run left
/// unfinished. Returns the API's handle on them.
pub async fn start(for_api: Db, for_workers: Db) -> Result<Jobs> {
    let (inbox, mut hints) = mpsc::unbounded_channel();
    let local = Arc::new(Local { inbox, schedules: Arc::default() });
    let (jobs, runner) = (Jobs::new(for_api, local.clone()), Jobs::new(for_workers, local.clone()));
    jobs.restart().await?;

    let slots = Arc::new(Semaphore::new(CHUNKS_AT_ONCE));
    tokio::spawn(async move {
        while let Some(hint) = hints.recv().await {
            WORKERS.spawn(deliver(runner.clone(), hint, slots.clone()));
        }
    });
    tokio::spawn(async move {
        loop {
            sleep(DAY).await;
            local.inbox.send(Hint::Daily).ok();
        }
    });
    Ok(jobs)
}

async fn deliver(jobs: Jobs, hint: Hint, slots: Arc<Semaphore>) {
    for delivery in 1..=DELIVERIES {
        let slot = match hint {
            Hint::Chunk { .. } => slots.acquire().await.ok(),
            _ => None,
        };
        let Err(error) = Box::pin(jobs.run(hint, Instant::now() + TIME_LIMIT)).await else {
            return;
        };
        drop(slot);
        tracing::warn!(%error, ?hint, delivery, "a worker failed");
        sleep(Duration::from_secs(1) * delivery).await;
    }
}

struct Local {
    inbox: mpsc::UnboundedSender<Hint>,
    schedules: Arc<Mutex<HashSet<(JobId, Time)>>>,
}

#[async_trait]
impl Dispatch for Local {
    async fn send(&self, _: Worker, hints: &[Hint], delay: Duration) -> Result<()> {
        let (inbox, hints) = (self.inbox.clone(), hints.to_vec());
        tokio::spawn(async move {
            sleep(delay).await;
            hints.into_iter().try_for_each(|hint| inbox.send(hint))
        });
        Ok(())
    }

    async fn schedule(&self, _: Worker, job: JobId, at: Time) -> Result<()> {
        let (inbox, schedules) = (self.inbox.clone(), self.schedules.clone());
        if schedules.lock().is_ok_and(|mut schedules| schedules.insert((job, at))) {
            tokio::spawn(async move {
                // In short steps, because timers stand still while a laptop sleeps.
                while let Ok(left) = (at - chrono::Utc::now()).to_std() {
                    sleep(left.min(Duration::from_secs(20))).await;
                }
                schedules.lock().map(|mut schedules| schedules.remove(&(job, at))).ok();
                inbox.send(Hint::Advance { job })
            });
        }
        Ok(())
    }
}
