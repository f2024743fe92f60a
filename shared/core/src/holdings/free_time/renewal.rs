//! Whether free time moves a user's next charge, and why not.

use chrono::TimeDelta;
use postgres_from_row::FromRow;
use postgres_types::{FromSql, ToSql};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Access, micros};
use crate::clock::Clock;
use crate::message::Message;
use crate::settings::Settings;
use crate::time::Time;

/// A connector moves a charge once it is this near, so that a gift stays revocable until then.
pub(crate) const LEAD: TimeDelta = TimeDelta::days(4);
/// No call to a provider starts this close to the charge, because it might arrive after the user has been charged.
pub(crate) const LAST_CALL: TimeDelta = TimeDelta::minutes(10);

/// Who schedules a subscription's charges.
#[derive(Clone, Copy, Debug, PartialEq, ToSql, FromSql)]
#[derive(Serialize, Deserialize, ToSchema, strum::Display, strum::EnumString)]
#[postgres(name = "biller", rename_all = "snake_case", allow_mismatch)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Biller {
    Host,
    /// A provider that the host reports and calls by itself.
    Provider,
    Stripe,
    AppStore,
    PlayStore,
    /// One that RevenueCat reports, but cannot defer.
    OtherStore,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, ToSql, FromSql)]
#[derive(Serialize, Deserialize, ToSchema, strum::Display, strum::VariantArray)]
#[postgres(name = "connector", rename_all = "lowercase", allow_mismatch)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Connector {
    Stripe,
    RevenueCat,
}

impl Biller {
    pub fn connector(self) -> Option<Connector> {
        match self {
            Self::Host | Self::Provider => None,
            Self::Stripe => Some(Connector::Stripe),
            Self::AppStore | Self::PlayStore | Self::OtherStore => Some(Connector::RevenueCat),
        }
    }

    /// How much of this free time one deferral can take, in microseconds.
    pub(crate) fn deferrable(self, free_micros: i64) -> i64 {
        let (second, day) = (TimeDelta::seconds(1), TimeDelta::days(1));
        let (unit, least, most) = match self {
            Self::Host | Self::OtherStore => return 0,
            Self::Provider => (second, second, TimeDelta::days(crate::limits::QUEUED_DAYS)),
            // Stripe allows two years from the day of the call. A few minutes are not worth a trial.
            Self::Stripe => (second, TimeDelta::hours(1), day * 730 - LEAD),
            Self::AppStore => (day, day, day * 90),
            Self::PlayStore => (day, day, day * 365),
        };
        let length = free_micros.min(micros(most)) / micros(unit) * micros(unit);
        if length < micros(least) { 0 } else { length }
    }

    /// What in the settings keeps a connector from moving such a charge.
    pub(crate) fn disabled_reason(self, settings: &Settings) -> Option<Wait> {
        let has_key = match self.connector()? {
            Connector::Stripe => settings.has_stripe_key,
            Connector::RevenueCat => settings.has_revenuecat_key,
        };
        let is_app_store_off = self == Self::AppStore && !settings.defer_app_store;
        (!has_key)
            .then_some(Wait::NoProviderKey)
            .or((!settings.defer_charges).then_some(Wait::DeferringIsOff))
            .or(is_app_store_off.then_some(Wait::AppStoreIsOff))
    }
}

/// Why free time does not move a charge now.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, ToSql, FromSql)]
#[derive(Serialize, Deserialize, ToSchema, strum::Display)]
#[postgres(name = "wait", rename_all = "snake_case", allow_mismatch)]
#[serde(rename_all = "snake_case")]
pub enum Wait {
    #[strum(to_string = "more than one subscription renews")]
    SeveralRenew,
    #[strum(to_string = "something else covers the user past that charge")]
    CoveredForLonger,
    #[strum(to_string = "the charge is already due")]
    ChargeIsDue,
    #[strum(to_string = "the provider is being asked to move the charge")]
    BeingMoved,
    #[strum(to_string = "the provider does not allow it for this subscription at present")]
    NotEligible,
    #[strum(to_string = "this store cannot move a charge")]
    UnsupportedStore,
    #[strum(to_string = "the App Store allows only two extensions a year")]
    StoreLimit,
    #[strum(to_string = "the provider refused to move this charge")]
    WasRefused,
    #[strum(to_string = "there is less free time than the provider can defer")]
    TooLittleLeft,
    #[strum(to_string = "moving charges is turned off in the settings")]
    DeferringIsOff,
    #[strum(to_string = "moving App Store charges is turned off in the settings")]
    AppStoreIsOff,
    #[strum(to_string = "Perks has no key for this provider")]
    NoProviderKey,
}

impl From<Wait> for Message {
    fn from(wait: Wait) -> Self {
        Self::of_variant(&wait)
    }
}

/// The earliest charge of the user's subscriptions. It is all null if none renews.
#[derive(Clone, Copy, Debug, Default, PartialEq, FromRow)]
pub(crate) struct Renewal {
    /// As its biller has it. Free time that moves a host's charge is not counted here.
    pub charge_at: Option<Time>,
    pub charged_by: Option<Biller>,
    /// What the subscriptions themselves put in the way of moving it.
    pub charge_obstacle: Option<Wait>,
}

/// All that decides whether a charge can be moved, so that SQL can count users by it.
#[derive(Clone, Copy, Debug, PartialEq, FromRow, Serialize, Deserialize)]
pub(crate) struct Charge {
    pub charged_by: Option<Biller>,
    charge_obstacle: Option<Wait>,
    is_covered_for_longer: bool,
    is_due: bool,
}

impl Charge {
    /// What keeps anybody from moving it.
    pub fn obstacle(self) -> Option<Wait> {
        let is_too_late = self.is_due && self.charged_by != Some(Biller::Host);
        self.charge_obstacle
            .or(self.is_covered_for_longer.then_some(Wait::CoveredForLonger))
            .or(is_too_late.then_some(Wait::ChargeIsDue))
    }

    /// What keeps it from being moved in the usual way.
    pub fn wait(self, settings: &Settings) -> Option<Wait> {
        self.obstacle().or_else(|| self.charged_by?.disabled_reason(settings))
    }
}

impl Access {
    pub fn charge(&self, now: Time) -> Charge {
        let Renewal { charge_at, charged_by, charge_obstacle } = self.renewal;
        Charge {
            charged_by,
            charge_obstacle,
            is_covered_for_longer: self.is_covered_for_longer(),
            is_due: charge_at <= Some(now),
        }
    }

    fn is_covered_for_longer(&self) -> bool {
        self.organization || self.paid_end() > self.renewal.charge_at
    }

    /// When the host should charge a subscription that is paid until then. If other cover has stopped
    /// the free time that had moved it, that is when the free time stopped.
    pub fn host_charge_at(&self, paid_until: Time, now: Time) -> Time {
        let is_moved = self.renewal.charge_obstacle.is_none() && !self.is_covered_for_longer();
        let is_covered = self.organization || self.paid_end() > Some(now);
        let moved_to =
            if is_moved { self.end() } else { self.free_ended_at.filter(|_| is_covered) };
        moved_to.map_or(paid_until, |time| time.max(paid_until))
    }

    pub fn next_charge_at(&self, now: Time) -> Option<Time> {
        let own = self.renewal.charge_at?;
        Some(if self.renewal.charged_by == Some(Biller::Host) {
            self.host_charge_at(own, now)
        } else {
            own
        })
    }

    /// None unless a subscription renews, and there is free time for which no charge has moved.
    pub fn why_free_time_waits(&self, clock: &Clock) -> Option<Wait> {
        let left = self.undeferred(clock.now);
        let biller = self.renewal.charged_by.filter(|_| left > 0)?;
        let is_too_little = biller != Biller::Host && biller.deferrable(left) == 0;
        self.charge(clock.now)
            .wait(&clock.settings)
            .or(is_too_little.then_some(Wait::TooLittleLeft))
    }

    /// Whether a connector should move the next charge now.
    pub fn is_ready_to_defer(&self, clock: &Clock) -> bool {
        let is_near =
            |charge_at| clock.now + LAST_CALL < charge_at && charge_at <= clock.now + LEAD;
        self.renewal.charged_by.and_then(Biller::connector).is_some()
            && self.renewal.charge_at.is_some_and(is_near)
            && self.undeferred(clock.now) > 0
            && self.why_free_time_waits(clock).is_none()
    }
}
