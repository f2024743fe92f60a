//! What each kind of job is for: whom it covers, and what it does to them.

use postgres_types::{FromSql, ToSql};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Exception, Job, Worker};
use crate::coupon::recall;
use crate::db::{Session, Sql};
use crate::points::sweep;
use crate::settings::Clock;
use crate::user::User;
use crate::{Result, campaign, ledger_migration};

#[derive(Clone, Copy, Debug, PartialEq, Eq, ToSql, FromSql)]
#[derive(Serialize, Deserialize, ToSchema, strum::VariantArray)]
#[serde(rename_all = "snake_case")]
#[schema(as = JobKind)]
#[postgres(name = "job_kind", rename_all = "snake_case", allow_mismatch)]
pub enum Kind {
    Grant,
    RevokeCampaign,
    Sweep,
    Recall,
    Convert,
    Reconcile,
}

impl Kind {
    /// Who advances the job, and who works its chunks.
    pub(super) fn workers(self) -> (Worker, Worker) {
        match self {
            Self::Grant | Self::RevokeCampaign | Self::Recall => {
                (Worker::GrantProducer, Worker::GrantConsumer)
            }
            Self::Sweep => (Worker::ExpirySweep, Worker::ExpirySweep),
            Self::Convert | Self::Reconcile => (Worker::LedgerMigration, Worker::LedgerMigration),
        }
    }

    /// Whether the call that makes the job stops codes or grants, which must not wait for AWS.
    pub(super) fn follows_a_stop(self) -> bool {
        matches!(self, Self::RevokeCampaign | Self::Recall)
    }

    /// Whether users who keep failing hold the job open until somebody retries or dismisses them.
    pub(super) fn waits_for_failures(self) -> bool {
        matches!(self, Self::Grant | Self::RevokeCampaign | Self::Recall)
    }
}

impl Job {
    /// A query for the job's users, each once, as `key`, `weight` and `unknown_id`. A user who is
    /// usual work weighs 1; an id that Perks does not know has no key.
    pub(super) async fn targets(&self, tx: &mut Session) -> Result<Sql> {
        match self.kind {
            Kind::Grant => campaign::work::audience(tx, self.id).await,
            Kind::RevokeCampaign => Ok(campaign::work::granted(self.id)),
            Kind::Sweep => Ok(sweep::targets()),
            Kind::Recall => Ok(recall::targets(self.id)),
            Kind::Convert => Ok(ledger_migration::work::legacy_wallets()),
            Kind::Reconcile => Ok(ledger_migration::work::all_wallets()),
        }
    }

    /// Does the job's work for locked users, and returns those for whom it was not done.
    pub(super) async fn work(
        &self,
        tx: &mut Session,
        clock: &Clock,
        users: Vec<User>,
    ) -> Result<Vec<Exception>> {
        match self.kind {
            Kind::Grant => campaign::work::grant(tx, self.id, clock, users).await,
            Kind::RevokeCampaign => campaign::work::revoke(tx, self.id, clock, users).await,
            Kind::Sweep => sweep::work(tx, clock, users).await,
            Kind::Recall => recall::work(tx, self.id, clock, users).await,
            Kind::Convert => ledger_migration::work::convert(tx, clock, users).await,
            Kind::Reconcile => ledger_migration::work::reconcile(tx, clock, users).await,
        }
    }
}
