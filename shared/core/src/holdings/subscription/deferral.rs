//! The life of a deferral. Its time is set aside from the moment that it is asked for.

use chrono::TimeDelta;
use postgres_from_row::FromRow;
use postgres_types::{FromSql, ToSql};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::subscriber::SubscriptionRecord;
use super::{Refusal, Subscriber};
use crate::access::log::{CancelCause, SubscriptionChange, SubscriptionEvent};
use crate::access::{Biller, Connector, Wait};
use crate::free_time::micros;
use crate::ids::{DeferralId, UserKey};
use crate::time::{FOREVER, Time, add_days};
use crate::values::{Days, Reference};
use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, ToSql, FromSql)]
#[derive(Serialize, Deserialize, ToSchema, strum::Display)]
#[postgres(name = "deferral_status", rename_all = "snake_case", allow_mismatch)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum DeferralStatus {
    /// The provider is being asked.
    Pending,
    Confirmed,
    Cancelled,
}

/// A row of `perks.deferrals`.
#[derive(Clone, Debug, PartialEq, FromRow, Serialize)]
pub(crate) struct DeferralRecord {
    pub user_key: UserKey,
    pub number: i32,
    pub subscription_id: Reference,
    pub biller: Biller,
    pub starts_at: Time,
    pub ends_at: Time,
    pub status: DeferralStatus,
    pub cause: Option<CancelCause>,
    pub detail: Option<String>,
    pub created_at: Time,
    pub confirmed_at: Option<Time>,
    pub cut_at: Option<Time>,
    pub period_start: Option<Time>,
    pub transaction_id: Option<Reference>,
    pub connector: Option<Connector>,
}

impl DeferralRecord {
    pub fn id(&self) -> DeferralId {
        DeferralId { user: self.user_key, number: self.number }
    }

    pub fn end(&self) -> Time {
        self.cut_at.unwrap_or(self.ends_at)
    }

    /// A provider, or a host that sends a bare date, may round its end up to the day.
    pub(super) fn ends_about(&self, time: Time) -> bool {
        (self.ends_at..=self.ends_at + TimeDelta::days(1)).contains(&time)
    }
}

/// A deferral is named here by its position among the user's.
impl Subscriber {
    pub fn position_of(&self, id: DeferralId) -> Result<usize> {
        self.deferrals
            .iter()
            .position(|deferral| deferral.id() == id)
            .ok_or(Error::NotFound("deferral"))
    }

    pub(super) fn pending(&self, subscription: &Reference) -> Option<usize> {
        self.deferrals.iter().position(|deferral| {
            deferral.subscription_id == *subscription && deferral.status == DeferralStatus::Pending
        })
    }

    /// Sets free time aside to move a subscription's next charge, unless a deferral is pending already.
    /// With no `connector`, the host will call the provider.
    pub(super) fn defer(
        &mut self,
        id: &Reference,
        most: Option<Days>,
        connector: Option<Connector>,
    ) -> Result<usize> {
        let subscription = self.subscription(id).ok_or(Error::NotFound("subscription"))?;
        if let Some(pending) = self.pending(id) {
            return Ok(pending);
        }
        let (now, from) = (self.clock.now, self.charge_at(subscription));
        let free = self.access().undeferred(now);
        let most =
            most.map_or(free, |days| micros(add_days(from, days.get(), self.clock.zone()) - from));
        let length = subscription.biller.deferrable(free.min(most));
        let why = match self.access().charge(now).obstacle() {
            _ if !subscription.renews || from == FOREVER => {
                Some("this subscription does not renew".into())
            }
            _ if subscription.biller == Biller::Host => {
                Some("the host bills it, so its next_charge_at moves by itself".into())
            }
            _ if free == 0 => Some("the user has no free time that is not deferred already".into()),
            obstacle => obstacle
                .or((length == 0).then_some(Wait::TooLittleLeft))
                .map(|wait| wait.to_string()),
        };
        if let Some(why) = why {
            return Err(Refusal::NothingToDefer { why }.into());
        }
        let position = self.add_deferral(&subscription.clone(), from, length, connector);
        self.log_deferral(SubscriptionChange::DeferralAsked, position);
        Ok(position)
    }

    /// Records a confirmed deferral when the host charges early, for a period that starts after the free time. Without
    /// it the gap would count as paid time, the gift would never be used up, and it would move every later charge too.
    pub(super) fn keep_for_the_gift(
        &mut self,
        subscription: &SubscriptionRecord,
        moved_from: Time,
        paid_from: Time,
    ) {
        let from = moved_from.max(self.clock.now);
        let length = micros(paid_from - from).min(self.access().undeferred(self.clock.now));
        if length > 0 {
            let position = self.add_deferral(subscription, from, length, None);
            self.confirm(position);
        }
    }

    fn add_deferral(
        &mut self,
        subscription: &SubscriptionRecord,
        from: Time,
        micros: i64,
        connector: Option<Connector>,
    ) -> usize {
        let (now, to) = (self.clock.now, from + TimeDelta::microseconds(micros));
        self.deferrals.push(DeferralRecord {
            user_key: self.account.user.key,
            number: self.deferrals.len() as i32 + 1,
            subscription_id: subscription.id.clone(),
            biller: subscription.biller,
            starts_at: from,
            ends_at: to,
            status: DeferralStatus::Pending,
            cause: None,
            detail: None,
            created_at: now,
            confirmed_at: None,
            cut_at: None,
            period_start: subscription.paid_from,
            transaction_id: subscription.transaction_id.clone(),
            connector,
        });
        self.account.user.access.defer(from, to, now);
        self.deferrals.len() - 1
    }

    /// Makes the deferral that a connector owes now, and returns whether there was one.
    pub fn defer_if_ready(&mut self) -> Result<bool> {
        let renewing = self.subscriptions.iter().find(|subscription| subscription.renews);
        let Some(subscription) = renewing.filter(|_| self.access().is_ready_to_defer(&self.clock))
        else {
            return Ok(false);
        };
        self.defer(&subscription.id.clone(), None, subscription.biller.connector()).map(|_| true)
    }

    pub fn confirm(&mut self, position: usize) {
        let deferral = &mut self.deferrals[position];
        deferral.status = DeferralStatus::Confirmed;
        deferral.confirmed_at.get_or_insert(self.clock.now);
        (deferral.cause, deferral.detail, deferral.cut_at) = (None, None, None);
        self.log_deferral(SubscriptionChange::DeferralConfirmed, position);
    }

    /// The provider delivers a deferral that was cancelled or cut meanwhile. Unless its time is set
    /// aside again, the user would have it twice.
    pub fn confirm_after_all(&mut self, position: usize) {
        let deferral = self.deferrals[position].clone();
        let (id, from, to) = (
            &deferral.subscription_id,
            deferral.cut_at.unwrap_or(deferral.starts_at),
            deferral.ends_at,
        );
        let still_holds = self.subscription(id).is_some_and(|subscription| {
            deferral.ends_about(subscription.paid_until)
                || subscription.renews && self.charge_at(subscription) == from
        });
        let is_taken = self.deferrals_of(id).any(|other| {
            other.status == DeferralStatus::Confirmed && other.starts_at < to && from < other.end()
        });
        if still_holds && !is_taken {
            if let Some(pending) = self.pending(id) {
                self.cancel(pending, CancelCause::Changed, None);
            }
            self.account.user.access.defer(from, to, self.clock.now);
            self.confirm(position);
        }
    }

    /// Its time goes back to the queue, but for what has run meanwhile with nothing else to cover the user.
    pub fn cancel(&mut self, position: usize, cause: CancelCause, detail: Option<String>) {
        let deferral = &mut self.deferrals[position];
        (deferral.status, deferral.cause, deferral.detail) =
            (DeferralStatus::Cancelled, Some(cause), detail);
        let DeferralRecord { subscription_id, starts_at, ends_at, .. } = deferral.clone();
        self.account.user.access.stop_deferring(starts_at, ends_at, self.clock.now);
        self.log_deferral(SubscriptionChange::DeferralCancelled, position);

        let paid_from =
            self.subscription(&subscription_id).and_then(|subscription| subscription.paid_from);
        match self.access().paid_end() {
            _ if self.access().organization => self.give_back(starts_at, ends_at),
            Some(paid_end) => {
                self.give_back(
                    paid_from.unwrap_or(starts_at).max(starts_at),
                    paid_end.min(ends_at),
                );
            }
            None => {}
        }
    }

    /// What the deferral has not delivered by then goes back to the queue.
    pub(super) fn end_early(&mut self, position: usize, at: Time, cause: CancelCause) {
        let deferral = &mut self.deferrals[position];
        if at <= deferral.starts_at || deferral.status == DeferralStatus::Pending {
            self.cancel(position, cause, None);
        } else if at < deferral.end() {
            self.account.user.access.stop_deferring(at, deferral.end(), self.clock.now);
            (deferral.cut_at, deferral.cause) = (Some(at), Some(cause));
            self.log_deferral(SubscriptionChange::DeferralCut, position);
        }
    }

    fn log_deferral(&mut self, change: SubscriptionChange, position: usize) {
        let DeferralRecord { subscription_id, starts_at, ends_at, cut_at, cause, detail, .. } =
            self.deferrals[position].clone();
        let (from, to) = (Some(cut_at.unwrap_or(starts_at)), Some(ends_at));
        self.log(
            change,
            &subscription_id,
            SubscriptionEvent { from, to, reason: cause, detail, ..SubscriptionEvent::default() },
        );
        self.summarize();
    }
}
