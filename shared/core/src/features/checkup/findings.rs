//! How a checkup stands: what has arrived, what is still awaited, and what is overdue.

use std::collections::HashMap;

use chrono::TimeDelta;
use postgres_from_row::FromRow;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Plan;
use super::checks::{Check, providers_with_keys};
use crate::clock::Clock;
use crate::db::sql;
use crate::ids::CheckupId;
use crate::{Error, Jobs, Result, indexes};

/// Long enough for three cold starts in a row, or for a schedule that fires a minute late.
const PATIENCE: TimeDelta = TimeDelta::minutes(2);

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Checkup {
    /// Ask again while any is `waiting`.
    pub checks: Vec<CheckResult>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct CheckResult {
    #[schema(example = "queue.grant-producer")]
    pub name: String,
    /// What is true if the check passes.
    pub claim: String,
    pub status: CheckStatus,
    /// Why it failed or was skipped.
    pub detail: Option<String>,
    /// What to do, if it failed.
    pub mend: Option<String>,
}

impl CheckResult {
    /// Only a failure keeps its mend.
    pub fn new(
        name: &str,
        claim: &str,
        mend: &str,
        (status, detail): (CheckStatus, Option<String>),
    ) -> Self {
        let mend = (status == CheckStatus::Failed).then(|| mend.into());
        Self { name: name.into(), claim: claim.into(), status, detail, mend }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum CheckStatus {
    Waiting,
    Passed,
    Failed,
    Skipped,
}

#[derive(FromRow)]
struct RoleSetup {
    keeps_history: bool,
    closes_idle_sessions: bool,
    has_settings: bool,
}

struct Evidence {
    plan: Plan,
    clock: Clock,
    role: RoleSetup,
    has_search_index: bool,
    is_local: bool,
    /// By the name of the check, the problem that its probe met, if any.
    outcomes: HashMap<String, Option<String>>,
}

pub async fn get(jobs: &Jobs, id: CheckupId) -> Result<Checkup> {
    let [plan, clock, role, index, outcomes] = (jobs.db.session())
        .pipeline([
            Plan::read(id),
            Clock::read(),
            sql!(include_str!("role.sql")),
            indexes::is_valid(indexes::FOR_USER_SEARCH),
            sql!("SELECT name, problem FROM perks.checkup_outcomes WHERE checkup_id = $1", id),
        ])
        .await?;
    let evidence = Evidence {
        plan: plan.optional()?.ok_or(Error::NotFound("checkup"))?,
        clock: clock.one()?,
        role: role.one()?,
        has_search_index: index.optional_value()? == Some(true),
        is_local: jobs.dispatch.is_local(),
        outcomes: outcomes.0.iter().map(|row| (row.get(0), row.get(1))).collect(),
    };
    let result = |check: Check| {
        CheckResult::new(&check.to_string(), &check.claim(), &check.mend(), evidence.judge(check))
    };
    Ok(Checkup { checks: Check::all().map(result).collect() })
}

impl Evidence {
    fn judge(&self, check: Check) -> (CheckStatus, Option<String>) {
        let holds = |is_so| (if is_so { CheckStatus::Passed } else { CheckStatus::Failed }, None);
        let skipped = |why: &str| (CheckStatus::Skipped, Some(why.into()));
        let has_key = |wanted| providers_with_keys(&self.clock.settings).any(|has| has == wanted);
        let due_at = match check {
            Check::History | Check::IdleSessions if self.is_local => {
                return skipped("this is not a deployed stack");
            }
            Check::History => return holds(self.role.keeps_history),
            Check::IdleSessions => return holds(self.role.closes_idle_sessions),
            Check::SessionSettings => return holds(self.role.has_settings),
            Check::SearchIndex => return holds(self.has_search_index),
            Check::Internet if self.plan.url.is_none() => {
                return skipped("no public HTTPS address was given to call");
            }
            Check::Provider(connector) if !has_key(connector) => {
                return skipped("the stack has no key for this provider");
            }
            Check::Schedule(_) => match self.plan.schedules_at {
                Some(at) => at,
                None => return skipped("schedules were left out, or the clock stands still"),
            },
            _ => self.plan.started_at,
        };
        let is_blocked =
            |first| matches!(self.judge(first).0, CheckStatus::Failed | CheckStatus::Skipped);
        match self.outcomes.get(&check.to_string()) {
            Some(None) => holds(true),
            Some(problem) => (CheckStatus::Failed, problem.clone()),
            None if check.prerequisite().is_some_and(is_blocked) => {
                skipped("it depends on a check that failed")
            }
            None if self.clock.now < due_at + PATIENCE => (CheckStatus::Waiting, None),
            None => (CheckStatus::Failed, Some("nothing arrived within two minutes".into())),
        }
    }
}
