//! A second key's approval, for a campaign, a batch or an offer that could give a lot.

use postgres_from_row::FromRow;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::daily_limits::Worth;
use crate::error::{RefusalKind, Refuses};
use crate::values::AmountOrZero;
use crate::{Call, Result};

#[derive(Debug, PartialEq, Serialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum Refusal {
    #[error("this is waiting for a second key's approval")]
    AwaitingApproval,
    #[error("the key that made or last changed this cannot also approve it")]
    OwnApproval,
    #[error("this is not waiting for approval")]
    NothingToApprove,
    #[error("this has changed since that revision; look at it again")]
    ChangedMeanwhile,
}

impl Refuses for Refusal {
    fn kind(&self) -> RefusalKind {
        if *self == Self::OwnApproval { RefusalKind::Forbidden } else { RefusalKind::Conflict }
    }
}

/// Whatever could give more than this in all needs approval. An absent unit never does.
#[serde_with::skip_serializing_none]
#[derive(Clone, Copy, Debug, Default, PartialEq, FromRow, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ApprovalOver {
    #[from_row(rename = "approval_over_points")]
    pub points: Option<AmountOrZero>,
    /// A month counts as 30 days.
    #[from_row(rename = "approval_over_days")]
    pub days: Option<AmountOrZero>,
}

impl ApprovalOver {
    /// How many rewards of this worth can be given with no approval, unless that is any number.
    pub(crate) fn most_rewards(self, each: Worth) -> Option<i64> {
        let most = |threshold: Option<AmountOrZero>, each: i64| threshold?.get().checked_div(each);
        most(self.points, each.points).or(most(self.days, each.days))
    }
}

#[derive(Clone, Debug, Default, FromRow, Serialize, Deserialize, ToSchema)]
pub struct Approval {
    /// The key that cannot approve it, because it made or last changed it.
    pub requested_by: Option<String>,
    pub approved_by: Option<String>,
    pub revision: i64,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ApprovalIn {
    /// The `approval.revision` that you looked at, so that you approve no change that you have not seen.
    pub revision: Option<i64>,
}

impl Approval {
    /// Whether this call has anything to approve. Approving again succeeds and changes nothing.
    pub(crate) fn is_due(&self, is_awaited: bool, call: &Call, input: ApprovalIn) -> Result<bool> {
        let refusal = if self.requested_by.as_ref() == Some(&call.actor)
            && (is_awaited || self.approved_by.is_some())
        {
            Refusal::OwnApproval
        } else if !is_awaited && self.approved_by.is_none() {
            Refusal::NothingToApprove
        } else if is_awaited && input.revision.is_some_and(|seen| seen != self.revision) {
            Refusal::ChangedMeanwhile
        } else {
            return Ok(is_awaited);
        };
        Err(refusal.into())
    }
}
