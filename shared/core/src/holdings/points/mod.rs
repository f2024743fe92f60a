//! Points: a ledger of what happened, lots that hold what is left, and the moves that link them.

pub mod adjustment;
pub mod books;
pub mod checkout;
pub mod earning;
mod entry;
pub mod events;
pub mod expiring;
pub mod feed;
pub mod holding;
pub(crate) mod load;
mod lot;
pub(crate) mod old_ledger;
mod order;
pub mod reads;
mod replay;
pub mod set_aside;
mod source;
pub(crate) mod store;
pub mod sweep;
pub mod trace;
mod wallet;
mod write;

pub(crate) use self::entry::{EntryDetails, SELECT_ENTRIES, entries};
pub use self::entry::{EntryKind, LedgerEntry, Move, OwnEntry};
pub use self::order::Usage;
pub use self::source::PointsSource;
pub use self::wallet::WalletTotals;
pub(crate) use self::wallet::{Partial, Wallet, Whole};
use crate::error::Refuses;

#[derive(Debug, PartialEq, serde::Serialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum Refusal {
    #[error("the balance is only {balance}")]
    InsufficientPoints { balance: i64 },
    #[error("this order has already earned points")]
    OrderAlreadyEarned,
    #[error("this order has already spent points")]
    OrderAlreadySpent,
    #[error(
        "this spend has since been refunded in full; to spend again, use a new idempotency key"
    )]
    SpendRefunded,
    #[error("points are held for this order; capture or release them first")]
    OrderIsHeld,
    #[error("this order's hold has been captured or released, or has run out")]
    HoldEnded,
    #[error("this order holds only {held}")]
    CaptureExceedsHold { held: i64 },
    #[error("this order has only {left} left to refund")]
    RefundExceedsSpend { left: i64 },
    #[error("this order has only {left} left to claw back")]
    ClawbackExceedsEarn { left: i64 },
    #[error("the balance would be over its limit")]
    BalanceLimit,
    #[error("points cannot change while the old ledger is being imported")]
    LedgerImporting,
    #[error("points cannot be given an expiry until the ledger migration is activated")]
    ExpiryNotActive,
}

impl Refuses for Refusal {}
