//! The one mechanism for bulk work.
//!
//! A job freezes its users into chunks in the database, and each chunk is worked in a transaction
//! that also records its progress. Messages and schedules are only [`Hint`]s: losing, repeating or
//! delaying one changes no result, because a watchdog looks at every runnable job until it ends.

mod advance;
mod chunk;
pub(crate) mod control;
mod freeze;
mod kind;
mod report;
mod scheduling;
mod timer;
mod timing;
mod waker;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures_util::future::BoxFuture;
use postgres_from_row::FromRow;
use postgres_types::{FromSql, ToSql};
use serde::{Deserialize, Serialize};
use tokio::time::Instant;
use tracing::Instrument;

pub(crate) use self::chunk::Exception;
pub use self::control::PauseCause;
pub use self::kind::KindName;
pub(crate) use self::kind::{AnyKind, JobKind, Lockable, Spec, TimerKind, register};
pub use self::report::{JobReport, report, resume};
pub(crate) use self::timing::soonest_schedule;
use crate::db::{Sql, sql};
use crate::ids::{CheckupId, JobId};
use crate::time::Time;
use crate::{Db, Error, Result};

/// "Have a look at this." It carries ids and nothing that a result could depend on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "do", rename_all = "snake_case")]
pub enum Hint {
    /// Do whatever the job needs next: start it, re-send its chunks, retry its failures, or end it.
    Advance { job: JobId },
    /// Work one chunk. `round` counts how often it has come back for locked users.
    Chunk { job: JobId, number: i32, round: u8 },
    /// Do what is done once a day.
    Daily,
    /// Defer the charges that are near, without waiting for the daily run.
    NearCharges,
    /// Hand the courier the calls that are owed.
    SendDeferrals,
    /// Deliver whatever the endpoints are owed.
    NewEvents,
    /// The same, once this hint has been passed on for so much longer. A queue's own delay is short.
    Retry { after_seconds: u32 },
    /// Record that this hint reached its worker, by a schedule or else by its queue.
    Probe { checkup: CheckupId, to: Worker, is_scheduled: bool },
}

/// The function that a hint is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[derive(strum::Display, strum::VariantArray)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Worker {
    GrantProducer,
    GrantConsumer,
    ExpirySweep,
    LedgerMigration,
    EventRelay,
}

/// Runs hints now or later: SQS and Scheduler on Lambda, tasks in `perks dev`.
#[async_trait]
pub trait Dispatch: Send + Sync {
    /// `delay` is at most 15 minutes.
    async fn send(&self, to: Worker, hints: &[Hint], delay: Duration) -> Result<()>;

    /// Runs the hint within a minute after `at`, which is a whole minute at least two ahead. Asking twice
    /// for one hint and time makes one schedule.
    async fn schedule(&self, to: Worker, hint: Hint, at: Time) -> Result<()>;

    /// The courier takes the messages of one lane one at a time.
    async fn send_to_courier(&self, lane: &str, message: String) -> Result<()>;

    /// How long new events are gathered before they are delivered.
    fn event_delay(&self) -> Duration {
        Duration::from_secs(5)
    }

    /// Whether the courier may be sent to a private address, or use plain HTTP.
    fn is_local(&self) -> bool {
        false
    }

    /// False under a test clock, where waiting brings no instant nearer.
    fn does_time_pass(&self) -> bool {
        true
    }
}

#[derive(Clone)]
pub struct Jobs {
    pub db: Db,
    pub(crate) dispatch: Arc<dyn Dispatch>,
    registry: Arc<Registry>,
}

/// What the layers above give the mechanism to run.
pub(crate) struct Registry {
    pub kinds: Vec<Box<dyn AnyKind>>,
    pub timers: Vec<Box<dyn TimerKind>>,
    /// Acts on a hint that names no job.
    pub other_work: fn(&Jobs, Hint) -> BoxFuture<'_, Result<()>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ToSql, FromSql)]
#[derive(Serialize, Deserialize, utoipa::ToSchema)]
#[postgres(name = "job_state", rename_all = "snake_case", allow_mismatch)]
#[serde(rename_all = "snake_case")]
#[schema(as = JobState)]
pub enum State {
    Waiting,
    Freezing,
    Running,
    Done,
    Cancelled,
}

/// A job's row, and the time at which it was read.
#[derive(Clone, Debug, FromRow)]
pub(crate) struct Job {
    pub id: JobId,
    pub kind: KindName,
    pub state: State,
    pub paused: bool,
    #[from_row(flatten)]
    pub pause_cause: PauseCause,
    pub due_at: Time,
    pub max_targets: Option<i64>,
    pub now: Time,
}

impl Job {
    pub fn read(id: JobId) -> Sql {
        sql!("SELECT *, perks.now() FROM perks.jobs WHERE id = $1", id)
    }

    pub fn is<K: JobKind>(&self) -> bool {
        self.kind.0 == K::SPEC.name
    }

    pub fn has_ended(&self) -> bool {
        matches!(self.state, State::Done | State::Cancelled)
    }
}

impl Jobs {
    pub(crate) fn with_registry(db: Db, dispatch: Arc<dyn Dispatch>, registry: Registry) -> Self {
        let db = db.with_waker(waker::QueueWaker::new(dispatch.clone()));
        Self { db, dispatch, registry: Arc::new(registry) }
    }

    fn kind(&self, job: &Job) -> Result<&dyn AnyKind> {
        let kind = self.registry.kinds.iter().find(|kind| kind.spec().name == job.kind.0);
        let unknown =
            || Error::Internal(format!("this build has no job of the kind {}", job.kind.0));
        kind.map(|kind| &**kind).ok_or_else(unknown)
    }

    fn spec(&self, job: &Job) -> Result<Spec> {
        self.timer(job).map_or_else(|| self.kind(job).map(AnyKind::spec), |timer| Ok(timer.spec()))
    }

    fn timer(&self, job: &Job) -> Option<&dyn TimerKind> {
        self.registry
            .timers
            .iter()
            .map(|timer| &**timer)
            .find(|timer| timer.spec().name == job.kind.0)
    }

    fn names_of_kinds(&self, is_wanted: impl Fn(Spec) -> bool) -> Vec<&'static str> {
        let specs = self.registry.kinds.iter().map(|kind| kind.spec());
        specs.filter(|&spec| is_wanted(spec)).map(|spec| spec.name).collect()
    }

    /// Acts on a hint. At `deadline` it stops, and the transaction in hand rolls back.
    pub async fn run(&self, hint: Hint, deadline: Instant) -> Result<()> {
        let work = async {
            match hint {
                Hint::Advance { job } => self.advance(job, deadline).await,
                Hint::Chunk { job, number, round } => self.work_chunk(job, number, round).await,
                other => (self.registry.other_work)(self, other).await,
            }
        };
        let out_of_time = || Err(Error::Unavailable("out of time".into()));
        if Instant::now() >= deadline {
            return out_of_time();
        }
        let span = tracing::info_span!("job", ?hint, campaign_id = tracing::field::Empty);
        tokio::time::timeout_at(deadline, work.instrument(span))
            .await
            .unwrap_or_else(|_| out_of_time())
    }
}
