//! Deferring just in time: the job that finds the charges that are near, and sets free time aside for them.

use std::time::Duration;

use async_trait::async_trait;
use postgres_from_row::FromRow;

use crate::access::{Account, Biller};
use crate::clock::{self, Clock};
use crate::db::{Session, Sql, sql};
use crate::free_time::{LAST_CALL, LEAD};
use crate::job::{Exception, Hint, JobKind, Spec, Worker};
use crate::settings::{self, Settings};
use crate::subscription::{self, store};
use crate::{Jobs, Result};

#[derive(FromRow)]
pub(crate) struct Defer {}

#[async_trait]
impl JobKind for Defer {
    const SPEC: Spec = Spec::new("defer", Worker::ExpirySweep, Worker::ExpirySweep);

    type User = Account;

    async fn targets(&self, _: &mut Session, clock: &Clock) -> Result<Sql> {
        Ok(near_charges(clock))
    }

    async fn work(
        &self,
        tx: &mut Session,
        clock: &Clock,
        accounts: Vec<Account>,
    ) -> Result<Vec<Exception>> {
        let mut subscribers = store::load(tx, accounts, clock, "schedule").await?;
        for subscriber in &mut subscribers {
            subscriber.defer_if_ready()?;
        }
        store::all(tx, &subscribers);
        Ok(Vec::new())
    }

    async fn afterwards(jobs: &Jobs) -> Result<()> {
        subscription::wake_the_courier(jobs).await;
        Ok(())
    }
}

fn billers_that_are_on(settings: &Settings) -> Vec<Biller> {
    let billers = [Biller::Stripe, Biller::AppStore, Biller::PlayStore].into_iter();
    billers.filter(|biller| biller.disabled_reason(settings).is_none()).collect()
}

/// The users whose next charge is near enough to defer. This only finds candidates: `defer_if_ready` decides for each,
/// under the user's lock.
fn near_charges(clock: &Clock) -> Sql {
    sql!(
        "SELECT key, 4 AS weight, NULL::text AS unknown_id FROM perks.access_ends
         WHERE charge_at > $1 AND charge_at <= $2 AND charged_by = ANY($3)
             AND charge_obstacle IS NULL AND NOT is_covered_for_longer AND ends_at > charge_at",
        clock.now + LAST_CALL,
        clock.now + LEAD,
        billers_that_are_on(&clock.settings),
    )
}

pub(crate) async fn start_deferring(jobs: &Jobs) -> Result<()> {
    let clock = clock::read(&jobs.db).await?;
    if billers_that_are_on(&clock.settings).is_empty() {
        return Ok(());
    }
    jobs.start_if_any::<Defer>(near_charges(&clock)).await
}

/// Asks for the deferral job to run now. After a campaign, some recipients may be due a charge before the next daily
/// run.
pub(crate) async fn defer_soon(jobs: &Jobs) -> Result<()> {
    if billers_that_are_on(&settings::get(&jobs.db).await?).is_empty() {
        return Ok(());
    }
    jobs.dispatch.send(Worker::ExpirySweep, &[Hint::NearCharges], Duration::ZERO).await
}
