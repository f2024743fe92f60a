//! What the courier is asked, and what it answers. It has no database, so a request says everything.

use postgres_from_row::FromRow;
use serde::{Deserialize, Serialize};

use crate::access::{Biller, Connector};
use crate::ids::DeferralId;
use crate::time::Time;
use crate::values::{Reference, UserId};

/// The deferrals for one provider that the courier has in hand.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Round {
    pub connector: Connector,
    pub round: i64,
    /// In real time, even under a test clock. The courier starts no request after this, because Perks may by then have
    /// sent the same deferrals in a new round.
    pub expires_at: Time,
    pub deferrals: Vec<(DeferralId, DeferralRequest)>,
}

impl Round {
    /// The report on a round that could not be begun.
    pub fn undone(&self, why: &str) -> RoundReport {
        let answers =
            self.deferrals.iter().map(|&(id, _)| (id, Answer::Unknown(why.into()))).collect();
        RoundReport {
            connector: self.connector,
            round: self.round,
            retry_after_seconds: 0,
            answers,
        }
    }
}

/// Move one charge.
#[derive(Clone, Debug, FromRow, Serialize, Deserialize)]
pub struct DeferralRequest {
    /// RevenueCat's app user id.
    pub customer_id: UserId,
    pub subscription_id: Reference,
    pub biller: Biller,
    pub product_id: Option<Reference>,
    pub transaction_id: Option<Reference>,
    pub period_start: Option<Time>,
    #[from_row(rename = "starts_at")]
    pub from: Time,
    #[from_row(rename = "ends_at")]
    pub to: Time,
    /// Whether an earlier call may have reached the provider.
    pub is_repeat: bool,
    /// If false, the courier only finds out whether an earlier call worked.
    pub may_change: bool,
    /// The deferral was cancelled, and the courier only checks whether an earlier call moved the charge anyway. It
    /// reports a changed subscription or a refusal as `NotMoved`.
    pub is_cancelled: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RoundReport {
    pub connector: Connector,
    pub round: i64,
    /// How long the provider asked to be left alone.
    pub retry_after_seconds: u32,
    pub answers: Vec<(DeferralId, Answer)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    Moved,
    /// No earlier call worked, and this request was not to make one.
    NotMoved,
    Refused(String),
    /// The subscription is not as the request expected. It may say when its period really ends.
    Changed(Option<Time>),
    /// The charge may or may not have moved.
    Unknown(String),
    /// Nothing was asked that could have changed anything.
    NotTried,
}
