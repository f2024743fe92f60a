//! Points: a ledger of what happened, lots that hold what is left, and the moves that link them.

pub mod adjustment;
mod entry;
pub mod feed;
pub(crate) mod load;
mod lot;
mod order;
mod quick_spend;
pub mod reads;
mod replay;
pub mod reports;
pub(crate) mod store;
pub mod sweep;
pub mod trace;
mod wallet;
pub mod writes;

pub use self::entry::{EntryKind, LedgerEntry, Move, OwnEntry};
pub(crate) use self::entry::{Memo, entries};
pub use self::order::Usage;
pub(crate) use self::wallet::{Purse, Wallet};

#[derive(Debug, PartialEq, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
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
    #[error("this order has only {left} left to refund")]
    RefundExceedsSpend { left: i64 },
    #[error("this order has only {left} left to claw back")]
    ClawbackExceedsEarn { left: i64 },
    #[error("the balance would be over its limit")]
    BalanceLimit,
}
