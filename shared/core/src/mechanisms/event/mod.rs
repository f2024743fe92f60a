//! Events: one for every change to what a user holds, stored in the transaction that makes the change.

pub mod feed;
pub(crate) mod upkeep;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::clock::Clock;
use crate::db::{Sql, sql};
use crate::ids::UserKey;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[derive(strum::Display, strum::EnumString, strum::VariantArray)]
pub enum EventType {
    #[serde(rename = "gift.given")]
    #[strum(serialize = "gift.given")]
    GiftGiven,
    #[serde(rename = "gift.revoked")]
    #[strum(serialize = "gift.revoked")]
    GiftRevoked,
    #[serde(rename = "coupon.redeemed")]
    #[strum(serialize = "coupon.redeemed")]
    CouponRedeemed,
    #[serde(rename = "points.changed")]
    #[strum(serialize = "points.changed")]
    PointsChanged,
    #[serde(rename = "hold.placed")]
    #[strum(serialize = "hold.placed")]
    HoldPlaced,
    #[serde(rename = "hold.ended")]
    #[strum(serialize = "hold.ended")]
    HoldEnded,
    #[serde(rename = "pending.changed")]
    #[strum(serialize = "pending.changed")]
    PendingChanged,
    #[serde(rename = "user.merged")]
    #[strum(serialize = "user.merged")]
    UserMerged,
    #[serde(rename = "user.erased")]
    #[strum(serialize = "user.erased")]
    UserErased,
    #[serde(rename = "access.changed")]
    #[strum(serialize = "access.changed")]
    AccessChanged,
    #[serde(rename = "charge.moved")]
    #[strum(serialize = "charge.moved")]
    ChargeMoved,
    #[serde(rename = "campaign.completed")]
    #[strum(serialize = "campaign.completed")]
    CampaignCompleted,
    #[serde(rename = "points.expiring")]
    #[strum(serialize = "points.expiring")]
    PointsExpiring,
    #[serde(rename = "free_time.ending")]
    #[strum(serialize = "free_time.ending")]
    FreeTimeEnding,
}

/// What an event says. It holds ids, amounts, times and public titles, and never a label, a reason or
/// a name that is for staff.
pub(crate) trait EventData: Serialize {
    const TYPE: EventType;
}

/// The key of an event that is about no user.
pub(crate) const NOBODY: UserKey = 0;

/// Stores these events, if there are any. It must run after the statement that locks their users,
/// so that each user's events are in the order of their writes.
pub(crate) fn record<D: EventData>(
    clock: &Clock,
    events: impl IntoIterator<Item = (UserKey, D)>,
) -> Option<Sql> {
    record_sharing(clock, &(), events)
}

/// The same, for events that all have these fields too, which are then stored once.
pub(crate) fn record_sharing<D: EventData>(
    clock: &Clock,
    shared: &impl Serialize,
    events: impl IntoIterator<Item = (UserKey, D)>,
) -> Option<Sql> {
    let events = Vec::from_iter(events);
    (!events.is_empty()).then(|| Sql {
        wakes_relay: clock.settings.has_endpoints,
        ..sql!(
            "INSERT INTO perks.outbox (at, type, count, shared, items) VALUES ($1, $2, $3, nullif($4, 'null'), $5) RETURNING true",
            clock.now,
            D::TYPE.to_string(),
            events.len() as i32,
            json(shared),
            json(&events),
        )
    })
}

fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("an event holds plain values")
}
