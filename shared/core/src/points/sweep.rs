//! The sweep books what has expired. Balances are right without it; the ledger catches up through it.

use serde_json::json;

use super::store::{self, Lots};
use crate::db::{Session, Sql, sql};
use crate::job::{Exception, Job, Kind, Report, control};
use crate::settings::Clock;
use crate::user::User;
use crate::{Call, Jobs, Result, admin_log};

/// Safe beside another: whichever reaches a wallet first books it, and the other finds nothing.
pub async fn start(jobs: &Jobs, call: &Call) -> Result<Report> {
    let mut tx = jobs.db.begin_call(call);
    let job: Job = tx.query(control::create_now(Kind::Sweep)).await?.one()?;
    tx.defer(admin_log::entry(call, "points.sweep", job.id, &json!({})));
    let report = tx.query(Report::read(job.id)).await?.one()?;
    jobs.finish_with(tx, Some(job), report).await
}

pub(crate) fn targets() -> Sql {
    sql!(
        "SELECT user_key AS key, count(*) AS weight, NULL::text AS unknown_id FROM perks.dated_lots
         WHERE live AND expires_at <= (SELECT perks.now()) GROUP BY user_key"
    )
}

pub(crate) async fn work(
    tx: &mut Session,
    clock: &Clock,
    users: Vec<User>,
) -> Result<Vec<Exception>> {
    let mut wallets = store::open(tx, clock, users, Lots::Expired).await?;
    wallets.iter_mut().for_each(super::Wallet::expire);
    store::save(tx, &wallets).await?;
    Ok(Vec::new())
}
