//! The queues and schedules of `perks dev`: tasks in this process.

use std::collections::HashSet;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use chrono::{NaiveTime, Utc};
use chrono_tz::Tz;
use perks_core::checkup::probe::Target;
use perks_core::job::{Dispatch, Hint, Worker};
use perks_core::time::{Moment, Time};
use perks_core::{Db, Jobs, Result, checkup, connector, webhook};
use perks_courier::{CourierMessage, WebhookSender};
use tokio::runtime::Runtime;
use tokio::sync::{Semaphore, mpsc, watch};
use tokio::time::{Instant, sleep};

use crate::providers::Providers;

/// As the template has them.
const CHUNKS_AT_ONCE: usize = 2;
const DAILY_AT: NaiveTime = NaiveTime::from_hms_opt(4, 0, 0).unwrap();
const TIME_LIMIT: Duration = Duration::from_mins(15);
const DELIVERIES: u32 = 5;

/// Threads of their own, as functions have, so that a chunk being worked never holds up a request.
static WORKERS: LazyLock<Runtime> =
    LazyLock::new(|| Runtime::new().expect("threads can be started"));

enum Mail {
    Hint(Hint),
    ForTheCourier(String),
}

pub struct LocalDispatch {
    inbox: mpsc::UnboundedSender<(Mail, Duration)>,
    /// How much mail is waiting or being worked.
    in_hand: watch::Sender<usize>,
    timetable: Mutex<Timetable>,
}

/// What is to run later.
pub struct Timetable {
    /// Under a test clock, the time that it shows.
    pub test_clock_time: Option<Time>,
    hints: HashSet<(Time, Hint)>,
    zone: Tz,
}

impl Timetable {
    fn now(&self) -> Time {
        self.test_clock_time.unwrap_or_else(Utc::now)
    }

    pub fn next(&self) -> Option<Time> {
        self.hints.iter().map(|&(at, _)| at).min()
    }

    fn add_daily_run(&mut self) {
        let (now, zone) = (self.now(), self.zone);
        let days = now.with_timezone(&zone).date_naive().iter_days();
        let next =
            days.map(|day| Moment::Local(day.and_time(DAILY_AT)).start(zone)).find(|&at| at > now);
        self.hints.extend(next.map(|at| (at, Hint::Daily)));
    }
}

impl LocalDispatch {
    /// Starts the workers on connections of their own, and picks up whatever an earlier run left unfinished.
    pub async fn start(
        db: Db,
        providers: Providers,
        zone: Tz,
        test_clock_time: Option<Time>,
    ) -> Result<Arc<Self>> {
        let (inbox, mut mail) = mpsc::unbounded_channel();
        let timetable = Mutex::new(Timetable { test_clock_time, hints: HashSet::new(), zone });
        let local = Arc::new(Self { inbox, in_hand: watch::Sender::new(0), timetable });
        let jobs = Jobs::new(db, local.clone());
        jobs.restart().await?;
        webhook::restart(&jobs).await?;
        local.post(Mail::Hint(Hint::SendDeferrals), Duration::ZERO);
        local.run_what_is_due();

        let workers = Arc::new(Workers {
            jobs,
            providers,
            webhook_sender: WebhookSender::new(true)?,
            slots: Semaphore::new(CHUNKS_AT_ONCE),
            local: local.clone(),
        });
        tokio::spawn(async move {
            while let Some((mail, delay)) = mail.recv().await {
                WORKERS.spawn(workers.clone().deliver(mail, delay));
            }
        });
        if test_clock_time.is_none() {
            let local = local.clone();
            tokio::spawn(async move {
                // By the wall clock, because timers stand still while a laptop sleeps.
                loop {
                    sleep(Duration::from_secs(1)).await;
                    local.run_what_is_due();
                }
            });
        }
        Ok(local)
    }

    pub fn timetable(&self) -> MutexGuard<'_, Timetable> {
        self.timetable.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn run_what_is_due(&self) {
        let mut timetable = self.timetable();
        let now = timetable.now();
        timetable
            .hints
            .extract_if(|&(at, _)| at <= now)
            .for_each(|(_, hint)| self.post(Mail::Hint(hint), Duration::ZERO));
        timetable.add_daily_run();
    }

    pub async fn until_idle(&self) {
        self.in_hand.subscribe().wait_for(|&count| count == 0).await.ok();
    }

    fn post(&self, mail: Mail, delay: Duration) {
        self.in_hand.send_modify(|count| *count += 1);
        self.inbox.send((mail, delay)).ok();
    }
}

#[async_trait]
impl Dispatch for LocalDispatch {
    async fn send(&self, _: Worker, hints: &[Hint], delay: Duration) -> Result<()> {
        let mut timetable = self.timetable();
        for &hint in hints {
            match timetable.test_clock_time {
                // The test clock does not hold back Chunk or NewEvents hints: they wait for real transactions to end.
                Some(now)
                    if !delay.is_zero()
                        && !matches!(hint, Hint::Chunk { .. } | Hint::NewEvents) =>
                {
                    timetable.hints.insert((now + delay, hint));
                }
                _ => self.post(Mail::Hint(hint), delay),
            }
        }
        Ok(())
    }

    async fn schedule(&self, _: Worker, hint: Hint, at: Time) -> Result<()> {
        self.timetable().hints.insert((at, hint));
        Ok(())
    }

    async fn send_to_courier(&self, _: &str, message: String) -> Result<()> {
        self.post(Mail::ForTheCourier(message), Duration::ZERO);
        Ok(())
    }

    fn event_delay(&self) -> Duration {
        Duration::from_millis(if self.does_time_pass() { 1_000 } else { 10 })
    }

    fn is_local(&self) -> bool {
        true
    }

    fn does_time_pass(&self) -> bool {
        self.timetable().test_clock_time.is_none()
    }
}

struct Workers {
    jobs: Jobs,
    providers: Providers,
    webhook_sender: WebhookSender,
    slots: Semaphore,
    local: Arc<LocalDispatch>,
}

impl Workers {
    async fn deliver(self: Arc<Self>, mail: Mail, delay: Duration) {
        if !delay.is_zero() {
            sleep(delay).await;
        }
        match mail {
            Mail::Hint(hint) => self.run(hint).await,
            Mail::ForTheCourier(message) => {
                if let Err(error) = Box::pin(self.carry(&message)).await {
                    tracing::warn!(%error, "the courier's message will be sent again");
                }
            }
        }
        self.local.in_hand.send_modify(|count| *count -= 1);
    }

    async fn run(&self, hint: Hint) {
        for delivery in 1..=DELIVERIES {
            let slot = match hint {
                Hint::Chunk { .. } => self.slots.acquire().await.ok(),
                _ => None,
            };
            let Err(error) = Box::pin(self.jobs.run(hint, Instant::now() + TIME_LIMIT)).await
            else {
                return;
            };
            drop(slot);
            tracing::warn!(%error, ?hint, delivery, "a worker failed");
            sleep(Duration::from_secs(1) * delivery).await;
        }
    }

    async fn carry(&self, message: &str) -> Result<()> {
        match CourierMessage::read(message)? {
            CourierMessage::Round(round) => {
                connector::take_report(&self.jobs, &self.providers.carry_out(&round).await).await
            }
            CourierMessage::Probe(probe) => {
                let problem = match &probe.target {
                    Target::Address(url) => self.webhook_sender.try_address(url).await,
                    Target::Provider(connector) => self.providers.try_key(*connector).await,
                    Target::Nothing => Ok(()),
                };
                checkup::take_report(&self.jobs, &probe.report(problem)).await
            }
            CourierMessage::Delivery(delivery) => match self.webhook_sender.post(delivery).await {
                Some(report) => webhook::take_report(&self.jobs, &report).await,
                None => Ok(()),
            },
        }
    }
}
