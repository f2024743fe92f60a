//! The events about a user's access and their next charge.

use chrono::{DateTime, Utc};
use serde::Serialize;
use utoipa::ToSchema;

use crate::clock::Clock;
use crate::event::{EventData, EventType};
use crate::free_time::{Access, AccessStatus};
use crate::ids::UserKey;
use crate::time::Time;
use crate::user::User;
use crate::values::Reference;

/// Billing changed what the user has paid for, whether it renews, or whether they are closed.
#[derive(Serialize, ToSchema)]
pub struct AccessChanged {
    premium: bool,
    access_until: Option<DateTime<Utc>>,
    next_charge_at: Option<DateTime<Utc>>,
    closed: bool,
}

impl EventData for AccessChanged {
    const TYPE: EventType = EventType::AccessChanged;
}

impl AccessChanged {
    pub(crate) fn of(user: &User, clock: &Clock) -> (UserKey, Self) {
        let AccessStatus { premium, access_until, next_charge_at, .. } = user.access.status(clock);
        (user.key, Self { premium, access_until, next_charge_at, closed: user.closed })
    }
}

/// Free time moved the next charge, or a revocation moved it back.
#[serde_with::skip_serializing_none]
#[derive(Clone, Serialize, ToSchema)]
pub struct ChargeMoved {
    pub from: DateTime<Utc>,
    pub to: DateTime<Utc>,
    /// Only for a provider's charge. A charge of the host's moves only while one subscription renews.
    pub subscription_id: Option<Reference>,
}

impl EventData for ChargeMoved {
    const TYPE: EventType = EventType::ChargeMoved;
}

impl ChargeMoved {
    /// If the next charge is no longer when it was.
    pub(crate) fn since(before: Option<Time>, access: &Access, now: Time) -> Option<Self> {
        let (from, to) = (before?, access.next_charge_at(now)?);
        (from != to).then_some(Self { from, to, subscription_id: None })
    }
}
