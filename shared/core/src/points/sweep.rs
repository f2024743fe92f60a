//! The sweep books what has expired. Balances are right without it; the ledger catches up through it.

use serde_json::json;

use super::load::{self, Lots};
use super::store;
use crate::db::{Session, Sql, sql};
use crate::job::{Exception, Kind, Report, control};
use crate::ledger_migration::Phase;
use crate::settings::Clock;
use crate::user::User;
use crate::{Call, Jobs, Result, admin_log};

/// Safe beside another: whichever reaches a wallet first books it, and the other finds nothing.
pub async fn start(jobs: &Jobs, call: &Call) -> Result<Report> {
    let mut tx = jobs.db.begin_call(call);
    let job = control::create(&mut tx, Kind::Sweep, None).await?;
    tx.defer(admin_log::entry(call, "points.sweep", job.id, &json!({})));
    let report = tx.query(Report::read(job.id)).await?.one()?;
    jobs.finish_with(tx, Some(job), report).await
}

/// A lot weighs two, for its own row and its move, so that a checkout seldom meets a chunk and never
/// waits long. Once a migration is active, also the wallets that the bridge has added to, to convert them.
pub(crate) fn targets() -> Sql {
    sql!(
        "SELECT key, sum(weight) AS weight, NULL::text AS unknown_id FROM (
             SELECT user_key AS key, 2 AS weight FROM perks.dated_lots
             WHERE live AND expires_at <= (SELECT perks.now())
             UNION ALL
             SELECT key, unconverted_rows FROM perks.users
             WHERE unconverted_rows > 0 AND (SELECT phase FROM perks.settings) = 'active'
         ) AS due GROUP BY key"
    )
}

pub(crate) async fn work(
    tx: &mut Session,
    clock: &Clock,
    users: Vec<User>,
) -> Result<Vec<Exception>> {
    // A later sweep will catch up.
    if clock.settings.phase == Phase::Importing {
        return Ok(Vec::new());
    }
    let mut wallets = load::open(tx, clock, users, Lots::Expired).await?;
    wallets.iter_mut().for_each(super::Wallet::expire);
    store::save(tx, &wallets).await?;
    Ok(Vec::new())
}
