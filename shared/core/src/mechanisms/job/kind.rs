//! A kind of job is a type: its fields are the job's payload, and its methods say whom the job covers
//! and what it does to them. Each is registered in `composition/jobs.rs`.

use std::marker::PhantomData;

use async_trait::async_trait;
use postgres_from_row::FromRow;
use postgres_types::{FromSql, Type};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Exception, Job, Jobs, Worker};
use crate::Result;
use crate::clock::Clock;
use crate::db::record::Decoded;
use crate::db::{Rows, Session, Sql, sql};
use crate::ids::{JobId, UserKey};
use crate::time::Time;

#[async_trait]
pub(crate) trait JobKind: FromRow + Send + Sync + 'static {
    const SPEC: Spec;

    type User: Lockable;

    /// The one row that its payload is read from.
    fn payload(_job: JobId) -> Sql {
        sql!("SELECT")
    }

    /// A query for the job's users, each once, as `key`, `weight` and `unknown_id`. A user who is
    /// usual work weighs 1; an id that Perks does not know has no key.
    async fn targets(&self, tx: &mut Session, clock: &Clock) -> Result<Sql>;

    /// Does the work for locked users, and returns those for whom it was not done.
    async fn work(
        &self,
        tx: &mut Session,
        clock: &Clock,
        users: Vec<Self::User>,
    ) -> Result<Vec<Exception>>;

    /// Adds to the transaction that completes the job.
    async fn on_completion(_tx: &mut Session, _job: JobId) -> Result<()> {
        Ok(())
    }

    /// What follows once no chunk is left. It may be called again, or after a crash not at all.
    async fn afterwards(_: &Jobs) -> Result<()> {
        Ok(())
    }
}

/// A job that has no users. Each time that it is due it makes another job, and then waits again.
#[async_trait]
pub(crate) trait TimerKind: Send + Sync {
    fn spec(&self) -> Spec;

    /// Returns the job that it made, and when it is due next. The timer is locked.
    async fn ring(&self, tx: &mut Session, timer: &Job) -> Result<(Job, Option<Time>)>;
}

/// A user, as a job's work needs them.
pub(crate) trait Lockable: FromRow + Send {
    /// Locks and reads those that nobody else holds. The first column is the key.
    fn lock_available(keys: Vec<UserKey>) -> Sql;
}

/// How the mechanism treats a kind of job.
#[derive(Clone, Copy)]
pub(crate) struct Spec {
    /// Its value of the type `perks.job_kind`.
    pub name: &'static str,
    /// The function that advances the job, and the one that works its chunks.
    pub producer: Worker,
    pub consumer: Worker,
    /// Whether users who keep failing hold the job open until somebody retries or dismisses them.
    pub waits_for_failures: bool,
    /// Whether the job is made by a call that stops codes or grants. Such a call is urgent, so it commits even if
    /// Scheduler is slow or down.
    pub follows_a_stop: bool,
    /// What to count for the alarms, if the job starts late or completes.
    pub late_metric: Option<&'static str>,
    pub done_metric: Option<&'static str>,
}

impl Spec {
    pub const fn new(name: &'static str, producer: Worker, consumer: Worker) -> Self {
        Self {
            name,
            producer,
            consumer,
            waits_for_failures: false,
            follows_a_stop: false,

            late_metric: None,
            done_metric: None,
        }
    }
}

/// What a job does, such as `grant`, `revoke_campaign`, `sweep`, `recall`, `convert` or `reconcile`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = JobKind)]
pub struct KindName(pub String);

impl FromSql<'_> for KindName {
    fn from_sql(kind: &Type, name: &[u8]) -> Decoded<Self> {
        String::from_sql(kind, name).map(Self)
    }

    fn accepts(kind: &Type) -> bool {
        kind.name() == "job_kind"
    }
}

/// A [`JobKind`] with its types taken out, so that one list can hold them all.
#[async_trait]
pub(crate) trait AnyKind: Send + Sync {
    fn spec(&self) -> Spec;

    fn lock_available(&self, keys: Vec<UserKey>) -> Sql;

    fn payload(&self, job: JobId) -> Sql;

    async fn targets(&self, tx: &mut Session, clock: &Clock, payload: Rows) -> Result<Sql>;

    async fn work(
        &self,
        tx: &mut Session,
        clock: &Clock,
        payload: Rows,
        users: Rows,
    ) -> Result<Vec<Exception>>;

    async fn on_completion(&self, tx: &mut Session, job: JobId) -> Result<()>;

    async fn afterwards(&self, jobs: &Jobs) -> Result<()>;
}

pub(crate) fn register<K: JobKind>() -> Box<dyn AnyKind> {
    Box::new(PhantomData::<K>)
}

#[async_trait]
impl<K: JobKind> AnyKind for PhantomData<K> {
    fn spec(&self) -> Spec {
        K::SPEC
    }

    fn lock_available(&self, keys: Vec<UserKey>) -> Sql {
        K::User::lock_available(keys)
    }

    fn payload(&self, job: JobId) -> Sql {
        K::payload(job)
    }

    async fn targets(&self, tx: &mut Session, clock: &Clock, payload: Rows) -> Result<Sql> {
        payload.one::<K>()?.targets(tx, clock).await
    }

    async fn work(
        &self,
        tx: &mut Session,
        clock: &Clock,
        payload: Rows,
        users: Rows,
    ) -> Result<Vec<Exception>> {
        payload.one::<K>()?.work(tx, clock, users.all()?).await
    }

    async fn on_completion(&self, tx: &mut Session, job: JobId) -> Result<()> {
        K::on_completion(tx, job).await
    }

    async fn afterwards(&self, jobs: &Jobs) -> Result<()> {
        K::afterwards(jobs).await
    }
}
