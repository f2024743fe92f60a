//! What a user's history shows of their subscriptions, deferrals and time that was given back.

use chrono::{DateTime, Utc};
use postgres_types::{FromSql, Json, ToSql};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::db::{Sql, for_rows};
use crate::ids::UserKey;
use crate::time::{MICROS_PER_SECOND, Time};
use crate::values::Reference;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum SubscriptionChange {
    /// It is now paid until `to`.
    #[default]
    Reported,
    TransferredIn,
    TransferredOut,
    DeferralAsked,
    DeferralConfirmed,
    DeferralCancelled,
    /// A deferral that was running ended early, at `from`.
    DeferralCut,
    /// Free time had run in a period that turned out to be paid for.
    TimeGivenBack,
}

/// Why a deferral was cancelled, or ended early.
#[derive(Clone, Copy, Debug, PartialEq, ToSql, FromSql)]
#[derive(Serialize, Deserialize, ToSchema)]
#[postgres(name = "deferral_cause", rename_all = "snake_case", allow_mismatch)]
#[serde(rename_all = "snake_case")]
#[schema(as = DeferralReason)]
pub enum CancelCause {
    /// The provider said no.
    Refused,
    /// The subscription was no longer as Perks knew it.
    Changed,
    /// The user was charged first.
    Charged,
    /// The subscription was cancelled, refunded or transferred.
    Ended,
    /// The host or staff cancelled it, or deferring was turned off.
    Withdrawn,
}

#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct SubscriptionEvent {
    pub change: SubscriptionChange,
    pub subscription_id: Option<Reference>,
    pub from: Option<DateTime<Utc>>,
    pub to: Option<DateTime<Utc>>,
    pub renews: Option<bool>,
    /// What was given back.
    pub seconds: Option<i64>,
    pub reason: Option<CancelCause>,
    /// What the provider said.
    pub detail: Option<String>,
    pub actor: String,
}

impl SubscriptionEvent {
    pub(crate) fn given_back(micros: i64, actor: &str) -> Self {
        let (change, seconds) =
            (SubscriptionChange::TimeGivenBack, Some(micros / MICROS_PER_SECOND));
        Self { change, seconds, actor: actor.into(), ..Self::default() }
    }
}

pub(crate) fn store(events: &[(UserKey, Time, SubscriptionEvent)]) -> Option<Sql> {
    (!events.is_empty()).then(|| {
        for_rows!(
            "INSERT INTO perks.subscription_log (user_key, at, entry)
             SELECT unnest($1::bigint[]), unnest($2::timestamptz[]), unnest($3::jsonb[])",
            events,
            |event| [event.0, event.1, Json(event.2.clone())],
        )
    })
}
