//! Every kind of job, and what is done once a day.

use std::sync::Arc;

use futures_util::FutureExt;

use crate::campaign::jobs::{GrantCampaign, RevokeCampaign};
use crate::coupon::recall::Recall;
use crate::job::{Dispatch, Registry, register};
use crate::ledger_migration::jobs::{Convert, Reconcile};
use crate::points::sweep::{self, Sweep};
use crate::{Call, Db, Jobs, Result};

impl Jobs {
    pub fn new(db: Db, dispatch: Arc<dyn Dispatch>) -> Self {
        let kinds = vec![
            register::<GrantCampaign>(),
            register::<RevokeCampaign>(),
            register::<Recall>(),
            register::<Sweep>(),
            register::<Convert>(),
            register::<Reconcile>(),
        ];
        Self::with_registry(
            db,
            dispatch,
            Registry { kinds, daily_run: |jobs| daily_run(jobs).boxed() },
        )
    }
}

async fn daily_run(jobs: &Jobs) -> Result<()> {
    let woken = jobs.wake_open_jobs().await;
    sweep::start(jobs, &Call::by("schedule")).await.and(woken)
}
