//! A checkup tries the parts of a deployed stack that no request shows: its queues, schedules and courier, and the
//! setup of its database role. It reads and changes nothing of any user.
//!
//! `probe.rs` sends a probe down each route and records its arrival, `checks.rs` words each check and its mend, and
//! `findings.rs` says how a checkup stands.

mod checks;
mod findings;
pub mod probe;

use postgres_from_row::FromRow;
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

pub use self::findings::{CheckResult, CheckStatus, Checkup, get};
pub(crate) use self::probe::take_probe;
pub use self::probe::take_report;
use crate::call::Outcome;
use crate::db::sql;
use crate::ids::CheckupId;
use crate::time::Time;
use crate::webhook::address;
use crate::{Call, Jobs, Result, admin_log, clock, job};

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CheckupIn {
    /// A public HTTPS address for the courier to call, such as this stack's own `/health`. With none, or with one that
    /// a webhook endpoint could not have, that check is skipped.
    pub url: Option<String>,
    /// Leaves out the schedules, which take two to four minutes to fire.
    #[serde(default)]
    pub skip_schedules: bool,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct CheckupStarted {
    pub id: CheckupId,
}

/// A row of `perks.checkups`.
#[derive(FromRow)]
struct Plan {
    started_at: Time,
    url: Option<String>,
    schedules_at: Option<Time>,
}

impl Plan {
    fn read(id: CheckupId) -> crate::db::Sql {
        sql!("SELECT * FROM perks.checkups WHERE id = $1", id)
    }
}

pub async fn start(jobs: &Jobs, call: &Call, input: CheckupIn) -> Result<Outcome<CheckupStarted>> {
    let url = input.url.and_then(|url| address::check(&url, jobs.dispatch.is_local()).ok());
    let schedules_at = if input.skip_schedules || !jobs.dispatch.does_time_pass() {
        None
    } else {
        Some(job::soonest_schedule(clock::read(&jobs.db).await?.now))
    };
    let outcome = call
        .once(jobs.db.begin(), async |tx| {
            let insert = sql!(
                "INSERT INTO perks.checkups (url, schedules_at) VALUES ($1, $2) RETURNING id",
                url.map(String::from),
                schedules_at,
            );
            let id = tx.query(insert).await?.value()?;
            tx.defer(admin_log::entry(call, "checkup.start", "", &json!({})));
            Ok(CheckupStarted { id })
        })
        .await?;
    if let Outcome::Fresh(CheckupStarted { id }) = outcome {
        probe::send_first(jobs, id, schedules_at).await?;
    }
    Ok(outcome)
}
