//! The events about gifts. A gift of points makes no `points.changed`, since these carry the balance.

use chrono::{DateTime, Utc};
use serde::Serialize;
use utoipa::ToSchema;

use super::{GiftId, Reward, Source};
use crate::event::{EventData, EventType};
use crate::ids::{BatchId, CampaignId};
use crate::values::OfferKey;

/// The user was given free time, points or a code: by a campaign, by support, or for a coupon or an offer.
#[derive(Serialize, ToSchema)]
pub struct GiftGiven {
    #[serde(flatten)]
    #[schema(inline)]
    what: WhatWasGiven,
    #[serde(flatten)]
    #[schema(inline)]
    effect: GiftEffect,
}

/// The part that every recipient of a campaign shares.
#[derive(Serialize, ToSchema)]
pub(super) struct WhatWasGiven {
    pub source: Source,
    pub campaign_id: Option<CampaignId>,
    /// The repeating campaign, if that campaign is one of its runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub series_id: Option<CampaignId>,
    pub batch_id: Option<BatchId>,
    /// The key of the offer that was claimed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub offer: Option<OfferKey>,
    pub title: Option<String>,
    pub reward: Reward,
    /// When its points or its code expire, if they do.
    pub expires_at: Option<DateTime<Utc>>,
}

#[serde_with::skip_serializing_none]
#[derive(Clone, Serialize, ToSchema)]
pub(super) struct GiftEffect {
    pub gift_id: GiftId,
    /// For free time: its length, and the new end of access, unless that has no end.
    pub seconds: Option<i64>,
    pub access_until: Option<DateTime<Utc>>,
    /// For points: the new totals.
    pub balance: Option<i64>,
    pub debt: Option<i64>,
    /// For a code: the code, which only this user can redeem.
    pub code: Option<String>,
}

impl EventData for GiftEffect {
    const TYPE: EventType = EventType::GiftGiven;
}

/// What was unused of a gift was taken back.
#[derive(Serialize, ToSchema)]
pub struct GiftRevoked {
    pub gift_id: GiftId,
    pub title: Option<String>,
    pub removed_seconds: i64,
    /// What stayed, because a charge had been moved for it.
    pub deferred_seconds: i64,
    pub removed_points: i64,
    pub access_until: Option<DateTime<Utc>>,
    /// The new totals, for a gift of points.
    pub balance: Option<i64>,
    pub debt: Option<i64>,
}

impl EventData for GiftRevoked {
    const TYPE: EventType = EventType::GiftRevoked;
}
