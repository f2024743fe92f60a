//! Moving a live sum-of-rows ledger onto lots: `none` → `importing` → `converting` → `active`.
//!
//! How a wallet is converted is in `points`, since every write there converts its wallet first.

pub mod import;
mod phases;
mod status;
pub(crate) mod work;

use postgres_types::{FromSql, ToSql};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::phases::{Activation, HostTotals, Step, take};
pub use self::status::{Status, Trouble, TroubledWallet, status, troubled};

#[derive(Clone, Copy, Debug, PartialEq, Eq, ToSql, FromSql)]
#[derive(Serialize, Deserialize, ToSchema, strum::Display)]
#[postgres(name = "migration_phase", rename_all = "snake_case")]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Phase {
    /// No migration; expiry is on.
    None,
    /// The history is coming in, and point writes are refused.
    Importing,
    /// Old and new code both write; new lots get no expiry.
    Converting,
    /// Done; expiry is on.
    Active,
}

#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Refusal {
    #[error("points cannot change while the old ledger is being imported")]
    LedgerImporting,
    #[error("points cannot be given an expiry until the ledger migration is activated")]
    ExpiryNotActive,
    #[error("this step cannot be taken in the phase {0}")]
    WrongPhase(Phase),
    #[error("remove the bridge first, or the old code's writes would fail")]
    BridgeInstalled,
    #[error("row {0} is already stored with other content")]
    LegacyRowConflict(String),
    #[error("Perks holds {rows} rows that sum to {sum}; finish the import, or count again")]
    ImportIncomplete { rows: i64, sum: i64 },
    #[error("the conversion has not finished")]
    ConversionUnfinished,
    #[error("{0} wallets are not converted")]
    WalletsUnconverted(i64),
    #[error("reconciliation must finish with no mismatch first")]
    NotReconciled,
}
