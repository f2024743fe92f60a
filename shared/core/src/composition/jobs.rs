//! Every kind of job, and what is done once a day.

use std::sync::Arc;

use futures_util::FutureExt;

use crate::campaign::{GrantCampaign, RepeatCampaign, RevokeCampaign};
use crate::connector::{self, Defer};
use crate::coupon::recall::Recall;
use crate::job::{Dispatch, Hint, Registry, register};
use crate::ledger_migration::jobs::{Convert, Reconcile};
use crate::notice::{self, Notify};
use crate::points::books;
use crate::points::sweep::{self, Sweep};
use crate::{Call, Db, Jobs, Result, checkup, clock, webhook};

impl Jobs {
    pub fn new(db: Db, dispatch: Arc<dyn Dispatch>) -> Self {
        let kinds = vec![
            register::<GrantCampaign>(),
            register::<RevokeCampaign>(),
            register::<Recall>(),
            register::<Sweep>(),
            register::<Defer>(),
            register::<Notify>(),
            register::<Convert>(),
            register::<Reconcile>(),
        ];
        Self::with_registry(
            db,
            dispatch,
            Registry {
                kinds,
                timers: vec![Box::new(RepeatCampaign)],
                other_work: |jobs, hint| other_work(jobs, hint).boxed(),
            },
        )
    }
}

async fn other_work(jobs: &Jobs, hint: Hint) -> Result<()> {
    match hint {
        Hint::NearCharges => connector::start_deferring(jobs).await,
        Hint::SendDeferrals => connector::send_deferrals(jobs).await,
        Hint::NewEvents | Hint::Retry { after_seconds: 0 } => webhook::deliver(jobs).await,
        Hint::Retry { after_seconds } => webhook::pass_on_retry(jobs, after_seconds).await,
        Hint::Probe { checkup, to, is_scheduled } => {
            checkup::take_probe(jobs, checkup, to, is_scheduled).await
        }
        Hint::Daily => daily_run(jobs).await,
        Hint::Advance { .. } | Hint::Chunk { .. } => {
            unreachable!("the job mechanism takes these itself")
        }
    }
}

/// No duty is left out because an earlier one failed.
async fn daily_run(jobs: &Jobs) -> Result<()> {
    let clock = clock::read(&jobs.db).await?;
    let duties = [
        jobs.wake_open_jobs().await,
        sweep::start(jobs, &Call::by_schedule()).await.map(drop),
        connector::start_deferring(jobs).await,
        connector::send_deferrals(jobs).await,
        connector::trouble::report_stuck(&jobs.db).await,
        notice::start(jobs, &clock).await,
        webhook::deliver(jobs).await,
        webhook::prune_feed(jobs, clock.now).await,
        books::bring_up_to_date(&jobs.db).await,
    ];
    duties.into_iter().collect()
}
