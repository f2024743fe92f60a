//! Why a call did not go through: a refusal that the caller can act on, or a fault that they cannot.

use std::error::Error as _;
use std::fmt::Display;

use itertools::Itertools;
use serde::Serialize;
use tokio_postgres::error::SqlState;

use crate::message;
use crate::message::Message;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{field}: {problem}")]
    Invalid { field: String, problem: Message },
    #[error("no such {0}")]
    NotFound(&'static str),
    /// A rule said no. The message's key is the code that programs tell refusals apart by.
    #[error("{message}")]
    Refused { kind: RefusalKind, message: Message },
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

/// Each module lists its refusals in an enum that implements this.
pub trait Refuses: Serialize + Display {
    fn kind(&self) -> RefusalKind {
        RefusalKind::Conflict
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RefusalKind {
    /// The request is sound, but not with things as they are.
    Conflict,
    /// The request itself is at fault.
    Mistaken,
    Missing,
    /// The key may not, though another might.
    Forbidden,
    /// It was there once.
    Gone,
    TooSoon {
        retry_after_seconds: u32,
    },
}

impl<R: Refuses> From<R> for Error {
    fn from(refusal: R) -> Self {
        Self::Refused { kind: refusal.kind(), message: Message::of_variant(&refusal) }
    }
}

impl Error {
    pub fn invalid(field: impl Into<String>, problem: impl Into<Message>) -> Self {
        Self::Invalid { field: field.into(), problem: problem.into() }
    }

    /// The stable name that programs tell errors apart by.
    pub fn code(&self) -> &str {
        match self {
            Self::Invalid { .. } | Self::BadData(_) => "invalid_request",
            Self::NotFound(_) => "not_found",
            Self::Refused { message, .. } => &message.key,
            Self::Unavailable(_) | Self::Contended(_) => "unavailable",
            Self::Internal(_) => "internal_error",
        }
    }

    pub fn is(&self, refusal: impl Refuses) -> bool {
        self.code() == Self::from(refusal).code()
    }

    /// Everything that is known, for staff and for the log.
    pub fn message(&self) -> Message {
        match self {
            Self::Invalid { field, problem } => {
                let (field, problem) = (
                    Message::new(format!("field_{}", field.replace('.', "_")), field.clone()),
                    problem.clone(),
                );
                message!("invalid_field", "{field}: {problem}", field, problem)
            }
            Self::NotFound(what) => {
                let what = Message::new(format!("thing_{what}"), what.to_string());
                message!("not_found", "no such {what}", what)
            }
            Self::Refused { message, .. } => message.clone(),
            fault => fault.to_string().into(),
        }
    }

    /// What the caller is told. The text of a fault is for the log alone, and is logged here.
    pub fn for_caller(&self) -> Message {
        match self {
            Self::Unavailable(_) | Self::Contended(_) => {
                tracing::warn!(error = %self, "request turned away");
                message!("unavailable", "the database is waking or busy; try again shortly")
            }
            Self::BadData(_) => {
                tracing::warn!(error = %self, "the database refused a request");
                message!("bad_data", "the database refused these values")
            }
            Self::Internal(_) => {
                tracing::error!(metric = "ApiErrors", error = %self, "request failed");
                message!("internal_error", "something went wrong on our side; it has been logged")
            }
            refusal => refusal.message(),
        }
    }

    /// Whether the same work may succeed later with nobody's help.
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Unavailable(_) | Self::Contended(_))
    }
}

/// Constraints that settle a race. The loser tries again, and then sees what the winner did.
const RACED_FOR: [&str; 6] = [
    "within_cap",
    "batches_offer_key_key",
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
            _ if refusal.constraint() == Some("within_daily_limit") => Self::Refused {
                kind: RefusalKind::Forbidden,
                message: message!(
                    "over_limit",
                    "this would give more than is left of the key's daily limit, or has no upper bound"
                ),
            },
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
