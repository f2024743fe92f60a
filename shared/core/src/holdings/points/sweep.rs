//! The sweep books what the clock has done: points that expired or became spendable, and holds that ran out.
//! Balances are right without it; the ledger catches up through it.

use async_trait::async_trait;
use postgres_from_row::FromRow;
use serde_json::json;

use super::load::{self, Purpose};
use super::{Wallet, old_ledger, store};
use crate::call::Outcome;
use crate::clock::Clock;
use crate::db::{Session, Sql, sql};
use crate::job::{Exception, JobKind, JobReport, Spec, Worker, control};
use crate::user::User;
use crate::{Call, Jobs, Result, admin_log};

/// Safe beside another: whichever reaches a wallet first books it, and the other finds nothing.
pub async fn start(jobs: &Jobs, call: &Call) -> Result<Outcome<JobReport>> {
    jobs.once(call, jobs.db.begin(), async |tx| {
        let job = control::create::<Sweep>(tx, None).await?;
        tx.defer(admin_log::entry(call, "points.sweep", job.id, &json!({})));
        let report = tx.query(JobReport::read(job.id)).await?.one()?;
        Ok((report, Some(job)))
    })
    .await
}

#[derive(FromRow)]
pub(crate) struct Sweep {}

#[async_trait]
impl JobKind for Sweep {
    const SPEC: Spec = Spec {
        done_metric: Some("SweepHeartbeat"),
        ..Spec::new("sweep", Worker::ExpirySweep, Worker::ExpirySweep)
    };

    type User = User;

    /// Users with expired lots, holds that ran out, or pending points that are due. Once a ledger migration is active,
    /// also users with unconverted rows from the bridge. Weights count rows written (a lot is 2: its row and its move),
    /// which keeps chunks short, so a checkout seldom waits for one.
    async fn targets(&self, _: &mut Session, _: &Clock) -> Result<Sql> {
        Ok(sql!(
            "SELECT key, sum(weight) AS weight, NULL::text AS unknown_id FROM (
                 SELECT user_key AS key, 2 AS weight FROM perks.dated_lots
                 WHERE live AND expires_at <= (SELECT perks.now())
                 UNION ALL
                 SELECT user_key, 4 FROM perks.holds WHERE ended_at IS NULL AND expires_at <= (SELECT perks.now())
                 UNION ALL
                 SELECT user_key, 4 FROM perks.pending_points WHERE ended_at IS NULL AND available_at <= (SELECT perks.now())
                 UNION ALL
                 SELECT key, unconverted_rows FROM perks.users
                 WHERE unconverted_rows > 0 AND (SELECT phase FROM perks.settings) = 'active'
             ) AS due GROUP BY key"
        ))
    }

    async fn work(
        &self,
        tx: &mut Session,
        clock: &Clock,
        users: Vec<User>,
    ) -> Result<Vec<Exception>> {
        // While points cannot change, a later sweep will catch up.
        if old_ledger::check_writable(clock).is_ok() {
            let mut wallets = load::partial(tx, clock, users, Purpose::Expiring).await?;
            wallets.iter_mut().for_each(Wallet::expire);
            tx.defer(store::wallets(&wallets, clock).into_statement());
        }
        Ok(Vec::new())
    }
}
