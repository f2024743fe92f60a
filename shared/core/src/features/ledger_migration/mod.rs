//! Moving a live sum-of-rows ledger onto lots: `none` → `importing` → `converting` → `active`.
//!
//! This module runs the migration. What it means for a wallet is all in `points/old_ledger.rs`.

pub mod import;
pub(crate) mod jobs;
mod phases;
mod status;

pub use self::phases::{Activation, HostTotals, Step, take};
pub use self::status::{Status, Trouble, TroubledWallet, status, troubled};
use crate::error::Refuses;
pub use crate::settings::Phase;

#[derive(Debug, serde::Serialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum Refusal {
    #[error("this step cannot be taken in the phase {phase}")]
    WrongPhase { phase: Phase },
    #[error("remove the bridge first, or the old code's writes would fail")]
    BridgeInstalled,
    #[error("row {id} is already stored with other content")]
    LegacyRowConflict { id: String },
    #[error("Perks holds {rows} rows that sum to {sum}; finish the import, or count again")]
    ImportIncomplete { rows: i64, sum: i64 },
    #[error("the conversion has not finished")]
    ConversionUnfinished,
    #[error("{wallets} wallets are not converted")]
    WalletsUnconverted { wallets: i64 },
    #[error("reconciliation must finish with no mismatch first")]
    NotReconciled,
}

impl Refuses for Refusal {}
