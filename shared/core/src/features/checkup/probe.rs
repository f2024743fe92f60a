//! Probes take the routes that real work takes, under the same roles, and each records that it arrived.

use std::time::Duration;

use futures_util::future::{try_join, try_join_all};
use serde::{Deserialize, Serialize};

use super::Plan;
use super::checks::{Check, SCHEDULED_WORKERS, providers_with_keys};
use crate::access::Connector;
use crate::db::sql;
use crate::ids::CheckupId;
use crate::job::Hint;
use crate::job::Worker::{
    self, EventRelay, ExpirySweep, GrantConsumer, GrantProducer, LedgerMigration,
};
use crate::time::Time;
use crate::{Jobs, Result, settings, words};

/// Asks the courier to call something, and to say whether it could.
#[derive(Debug, Serialize, Deserialize)]
pub struct CourierProbe {
    checkup: CheckupId,
    pub target: Target,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Target {
    /// The courier only answers.
    Nothing,
    Address(String),
    Provider(Connector),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ProbeReport {
    probe: CourierProbe,
    problem: Option<String>,
}

impl CourierProbe {
    pub fn report(self, outcome: Result<(), String>) -> ProbeReport {
        ProbeReport { probe: self, problem: outcome.err().map(|why| words::excerpt(&why)) }
    }
}

impl Target {
    /// The worker that sends the courier such calls, and takes its reports on them.
    pub fn sender(&self) -> Worker {
        match self {
            Self::Address(_) => EventRelay,
            Self::Nothing | Self::Provider(_) => ExpirySweep,
        }
    }

    fn check(&self) -> Check {
        match *self {
            Self::Nothing => Check::CourierQueue,
            Self::Address(_) => Check::Internet,
            Self::Provider(connector) => Check::Provider(connector),
        }
    }
}

/// The API's own role may reach these workers. They pass probes on to the consumer and the courier.
pub(super) async fn send_first(
    jobs: &Jobs,
    checkup: CheckupId,
    schedules_at: Option<Time>,
) -> Result<()> {
    let messages =
        [GrantProducer, ExpirySweep, LedgerMigration, EventRelay].map(|to| send(jobs, checkup, to));
    let schedules = schedules_at
        .into_iter()
        .flat_map(|at| SCHEDULED_WORKERS.map(|to| schedule(jobs, checkup, to, at)));
    try_join(try_join_all(messages), try_join_all(Vec::from_iter(schedules))).await.map(drop)
}

pub(crate) async fn take_probe(
    jobs: &Jobs,
    checkup: CheckupId,
    at: Worker,
    is_scheduled: bool,
) -> Result<()> {
    let Some(plan) = jobs.db.query(Plan::read(checkup)).await?.optional::<Plan>()? else {
        return Ok(());
    };
    if is_scheduled {
        return record(jobs, checkup, Check::Schedule(at), None).await;
    }
    record(jobs, checkup, Check::Queue(at), None).await?;
    if at == GrantProducer {
        return send(jobs, checkup, GrantConsumer).await;
    }
    let providers = providers_with_keys(&settings::get(&jobs.db).await?).map(Target::Provider);
    let targets =
        Vec::from_iter(providers.chain(plan.url.map(Target::Address)).chain([Target::Nothing]));
    for target in targets.into_iter().filter(|target| target.sender() == at) {
        let check = target.check();
        let probe = serde_json::to_string(&CourierProbe { checkup, target })?;
        record_failure(jobs, checkup, check, jobs.dispatch.send_to_courier("checkup", probe).await)
            .await?;
    }
    Ok(())
}

pub async fn take_report(jobs: &Jobs, report: &ProbeReport) -> Result<()> {
    record(jobs, report.probe.checkup, report.probe.target.check(), report.problem.clone()).await
}

async fn send(jobs: &Jobs, checkup: CheckupId, to: Worker) -> Result<()> {
    let probe = [Hint::Probe { checkup, to, is_scheduled: false }];
    let sent = jobs.dispatch.send(to, &probe, Duration::ZERO).await;
    record_failure(jobs, checkup, Check::Queue(to), sent).await
}

/// Asks twice, because every job relies on a second schedule of one name being harmless.
async fn schedule(jobs: &Jobs, checkup: CheckupId, to: Worker, at: Time) -> Result<()> {
    let probe = Hint::Probe { checkup, to, is_scheduled: true };
    let made = async {
        jobs.dispatch.schedule(to, probe, at).await?;
        jobs.dispatch.schedule(to, probe, at).await
    };
    record_failure(jobs, checkup, Check::Schedule(to), made.await).await
}

async fn record_failure(
    jobs: &Jobs,
    checkup: CheckupId,
    check: Check,
    sent: Result<()>,
) -> Result<()> {
    let Err(error) = sent else { return Ok(()) };
    record(
        jobs,
        checkup,
        check,
        Some(format!("it could not be sent: {}", words::excerpt(&error.to_string()))),
    )
    .await
}

async fn record(
    jobs: &Jobs,
    checkup: CheckupId,
    check: Check,
    problem: Option<String>,
) -> Result<()> {
    let insert = sql!(
        "INSERT INTO perks.checkup_outcomes SELECT id, $2, $3 FROM perks.checkups WHERE id = $1 ON CONFLICT DO NOTHING",
        checkup,
        check.to_string(),
        problem,
    );
    jobs.db.query(insert).await.map(drop)
}
