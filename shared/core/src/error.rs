//! Why a call did not go through: a refusal that the caller can act on, or a fault that they cannot.

use std::error::Error as _;

use itertools::Itertools;
use tokio_postgres::error::SqlState;

use crate::{campaign, coupon, gift, keys, ledger_migration, points, schema};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{field}: {problem}")]
    Invalid { field: String, problem: String },
    #[error("no such {0}")]
    NotFound(&'static str),

    /// This very call has already succeeded; here is its reply, as JSON.
    #[error("this request was already carried out")]
    Replayed(String),
    #[error("this idempotency key was used for a different request")]
    IdempotencyKeyReused,

    #[error(transparent)]
    Campaign(#[from] campaign::Refusal),
    #[error(transparent)]
    Coupon(#[from] coupon::Refusal),
    #[error(transparent)]
    Gift(#[from] gift::Refusal),
    #[error(transparent)]
    Key(#[from] keys::Refusal),
    #[error(transparent)]
    Migration(#[from] ledger_migration::Refusal),
    #[error(transparent)]
    Points(#[from] points::Refusal),
    #[error(transparent)]
    Schema(#[from] schema::Refusal),

    /// The database or a queue is away or waking. Trying again later is right.
    #[error("unavailable: {0}")]
    Unavailable(String),
    /// The transaction lost a race and was rolled back. Trying again at once is right.
    #[error("contended: {0}")]
    Contended(String),
    /// The database refused the rows themselves, and will again.
    #[error("{0}")]
    BadData(String),
    #[error("{0}")]
    Internal(String),
}

impl Error {
    pub fn invalid(field: impl Into<String>, problem: impl ToString) -> Self {
        Self::Invalid { field: field.into(), problem: problem.to_string() }
    }

    /// The stable name that programs tell errors apart by.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Invalid { .. } | Self::BadData(_) => "invalid_request",
            Self::NotFound(_) => "not_found",
            Self::Replayed(_) => "replayed",
            Self::IdempotencyKeyReused => "idempotency_key_reused",
            Self::Campaign(refusal) => refusal.into(),
            Self::Coupon(refusal) => refusal.into(),
            Self::Gift(refusal) => refusal.into(),
            Self::Key(refusal) => refusal.into(),
            Self::Migration(refusal) => refusal.into(),
            Self::Points(refusal) => refusal.into(),
            Self::Schema(refusal) => refusal.into(),
            Self::Unavailable(_) | Self::Contended(_) => "unavailable",
            Self::Internal(_) => "internal_error",
        }
    }

    /// What the caller is told. The text of a fault is for the log alone, and is logged here.
    pub fn for_caller(&self) -> String {
        match self {
            Self::Unavailable(_) | Self::Contended(_) => {
                tracing::warn!(error = %self, "request turned away");
                "the database is waking or busy; try again shortly".into()
            }
            Self::BadData(_) => {
                tracing::warn!(error = %self, "the database refused a request");
                "the database refused these values".into()
            }
            Self::Internal(_) => {
                tracing::error!(metric = "ApiErrors", error = %self, "request failed");
                "something went wrong on our side; it has been logged".into()
            }
            refusal => refusal.to_string(),
        }
    }

    /// Whether the same work may succeed later with nobody's help.
    pub fn is_passing(&self) -> bool {
        matches!(self, Self::Unavailable(_) | Self::Contended(_))
    }
}

/// Constraints that settle a race. The loser tries again, and then sees what the winner did.
const RACED_FOR: [&str; 5] = [
    "within_cap",
    "idempotency_pkey",
    "users_id_key",
    "payments_pkey",
    "coupons_folded_spelling_key",
];

impl From<tokio_postgres::Error> for Error {
    fn from(error: tokio_postgres::Error) -> Self {
        let Some(refusal) = error.as_db_error() else {
            let broken = error.source().is_some_and(|source| source.is::<std::io::Error>());
            let text = with_causes(&error);
            return if broken || error.is_closed() {
                Self::Unavailable(text)
            } else {
                Self::Internal(text)
            };
        };
        // The detail line is left out: it quotes rows, and a row may hold a coupon code.
        let text = refusal.message().to_owned();
        match *refusal.code() {
            SqlState::LOCK_NOT_AVAILABLE => Self::Contended(text),
            _ if refusal.constraint().is_some_and(|name| RACED_FOR.contains(&name)) => {
                Self::Contended(text)
            }
            // A migration changed a table under a prepared statement; a new connection mends that.
            _ if refusal.routine() == Some("RevalidateCachedQuery") => Self::Unavailable(text),
            ref state => match &state.code()[..2] {
                "40" => Self::Contended(text),
                "08" | "25" | "53" | "57" | "58" => Self::Unavailable(text),
                "22" | "23" | "54" | "P0" => Self::BadData(text),
                _ => Self::Internal(text),
            },
        }
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::Internal(error.to_string())
    }
}

/// An error and everything beneath it, on one line.
pub fn with_causes(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |&error| error.source()).join(": ")
}
