//! What a report from billing does to a subscription and to its deferrals.

use std::cmp::Ordering;

use chrono::TimeDelta;

use super::subscriber::SubscriptionRecord;
use super::{DeferralRecord, DeferralStatus, Refusal, Subscriber};
use crate::access::log::{CancelCause, SubscriptionChange, SubscriptionEvent};
use crate::access::{AsOf, Biller};
use crate::limits;
use crate::time::{FOREVER, Time};
use crate::values::{Reference, UserId};

/// Apple charges up to a day before a period ends.
const EARLY_RENEWAL: TimeDelta = TimeDelta::days(1);

const MONTHS_DIFFER_BY: TimeDelta = TimeDelta::days(3);

#[derive(Clone, Debug)]
pub(crate) struct SubscriptionReport {
    pub id: Reference,
    /// Absent leaves it unchanged. A new subscription is the host's.
    pub biller: Option<Biller>,
    pub paid_from: Option<Time>,
    pub paid_until: Time,
    /// Absent leaves it unchanged. A new subscription renews.
    pub renews: Option<bool>,
    pub as_of: AsOf,
    pub provider: ProviderFacts,
}

/// What only a connector knows.
#[derive(Clone, Debug, Default)]
pub(crate) struct ProviderFacts {
    /// The period was cut short, by a failed charge, a refund or a deletion.
    pub is_stopped: bool,
    pub is_deferrable: Option<bool>,
    /// The period runs on while the store retries a charge, which is no extension.
    pub is_in_store_grace: bool,
    /// The start of the period, if a charge began it.
    pub charged_at: Option<Time>,
    /// Stripe's.
    pub trial_end: Option<Time>,
    /// A store's.
    pub product_id: Option<Reference>,
    pub transaction_id: Option<Reference>,
    /// RevenueCat's.
    pub customer_id: Option<UserId>,
}

impl SubscriptionReport {
    /// Whether it is about a later charge than the one that began the deferral's period.
    fn is_later_charge(&self, deferral: &DeferralRecord) -> bool {
        let charged_at = self.provider.charged_at;
        let is_other = match (&self.provider.transaction_id, &deferral.transaction_id) {
            (Some(reported), Some(deferred)) => {
                reported != deferred && charged_at > deferral.period_start
            }
            // An import may have known only the day on which that period began.
            _ => {
                charged_at
                    > deferral
                        .period_start
                        .max(Some(deferral.created_at.min(deferral.starts_at - EARLY_RENEWAL * 2)))
            }
        };
        is_other && self.paid_until > deferral.starts_at
    }

    /// Whether it says that a period began when the deferral should have. A provider may describe the
    /// deferral itself in that way, so one that ends with it counts only if a renewal would too.
    fn begins_anew(&self, deferral: &DeferralRecord, now: Time) -> bool {
        let DeferralRecord { starts_at, ends_at, period_start, .. } = *deferral;
        let is_a_periods_length =
            |start: Time| ((ends_at - starts_at) - (starts_at - start)).abs() <= MONTHS_DIFFER_BY;
        self.paid_from.is_some_and(|from| (starts_at..=now).contains(&from))
            && (!deferral.ends_about(self.paid_until)
                || period_start.is_none_or(is_a_periods_length))
    }

    /// Whether the report shows that the provider applied this deferral. A matching `paid_until` alone is not enough: a
    /// gift of one month ends on the same day as a real monthly renewal.
    fn proves(&self, deferral: &DeferralRecord) -> bool {
        match self.provider.transaction_id {
            None => self.provider.trial_end >= Some(deferral.ends_at),
            Some(_) if self.provider.is_in_store_grace || self.is_later_charge(deferral) => false,
            Some(_) if deferral.transaction_id.is_none() => deferral.ends_about(self.paid_until),
            Some(_) => self.paid_until >= deferral.ends_at,
        }
    }
}

impl SubscriptionRecord {
    /// Applies the parts of the report that are not out of date. Returns whether the report's period was applied.
    fn update(&mut self, report: &SubscriptionReport, now: Time) -> bool {
        let SubscriptionReport { provider, .. } = report;
        // A store can speak of an earlier period after it has reported the next.
        let periods = provider
            .transaction_id
            .as_ref()
            .and(report.paid_from)
            .zip(self.transaction_id.as_ref().and(self.paid_from));
        let by_period = periods.map_or(Ordering::Equal, |(reported, stored)| reported.cmp(&stored));
        if provider.is_stopped {
            self.cut_to = self.cut_to.max(Some(report.paid_until));
        }
        if by_period.is_lt() {
            return false;
        } else if by_period.is_gt() {
            (self.as_of, self.renews_as_of) = (None, None);
        }
        // What is paid for ever has no next charge.
        if let Some(renews) = if report.paid_until == FOREVER { Some(false) } else { report.renews }
        {
            let mut is_cancelled = !self.renews;
            report.as_of.update(&mut is_cancelled, &mut self.renews_as_of, !renews, now);
            self.renews = !is_cancelled;
        }
        let tie = (provider.is_stopped, report.paid_until).cmp(&(self.is_stopped, self.paid_until));
        if report.as_of.advance(&mut self.as_of, now).then(tie).is_lt() {
            return false;
        }
        self.biller = match report.biller {
            // The host's word for any provider.
            Some(Biller::Provider) if self.biller.connector().is_some() => self.biller,
            reported => reported.unwrap_or(self.biller),
        };
        if report.paid_until < self.paid_until {
            self.cut_to = Some(report.paid_until);
        }
        (self.paid_until, self.is_stopped) = (report.paid_until, provider.is_stopped);
        self.paid_from = report.paid_from.or(self.paid_from);
        self.is_deferrable = provider.is_deferrable.unwrap_or(self.is_deferrable);
        self.product_id = provider.product_id.clone().or(self.product_id.take());
        self.transaction_id = provider.transaction_id.clone().or(self.transaction_id.take());
        self.customer_id = provider.customer_id.clone().or(self.customer_id.take());
        true
    }
}

impl Subscriber {
    /// Returns whether anything changed.
    pub fn report(&mut self, report: &SubscriptionReport) -> Result<bool, Refusal> {
        let (before, events) = (self.subscription(&report.id).cloned(), self.events.len());
        let moved_from = self.host_charge_that_was_moved(&report.id);
        let position = self.position_for(report)?;
        let is_current = self.subscriptions[position].update(report, self.clock.now);
        let after = self.subscriptions[position].clone();
        if before.as_ref().map(|before| (before.paid_until, before.renews))
            != Some((after.paid_until, after.renews))
        {
            let facts = SubscriptionEvent {
                to: Some(after.paid_until),
                renews: Some(after.renews),
                ..SubscriptionEvent::default()
            };
            self.log(SubscriptionChange::Reported, &after.id, facts);
        }
        self.summarize();
        self.judge_deferrals(report, &after, is_current);
        if let Some(from) = report.paid_from.filter(|_| !report.provider.is_stopped) {
            // A report that is out of date does not know that its period was cut short.
            let cut_to = after.cut_to.filter(|&cut_to| !is_current && cut_to >= from);
            self.give_back(from, report.paid_until.min(cut_to.unwrap_or(after.paid_until)));
            if let Some(moved_from) = moved_from.filter(|_| is_current) {
                self.keep_for_the_gift(&after, moved_from, from);
            }
        }
        Ok(before != Some(after) || self.events.len() > events)
    }

    /// When the host would have charged this subscription, if free time has moved that charge.
    fn host_charge_that_was_moved(&self, id: &Reference) -> Option<Time> {
        let own = self.subscription(id).filter(|own| own.renews && own.biller == Biller::Host)?;
        self.access().charge(self.clock.now).obstacle().is_none().then(|| self.charge_at(own))
    }

    fn position_for(&mut self, report: &SubscriptionReport) -> Result<usize, Refusal> {
        if let Some(position) = self.subscriptions.iter().position(|known| known.id == report.id) {
            return Ok(position);
        } else if self.subscriptions.len() >= limits::SUBSCRIPTIONS {
            return Err(Refusal::TooManySubscriptions { most: limits::SUBSCRIPTIONS });
        }
        self.subscriptions.push(SubscriptionRecord {
            user_key: self.account.user.key,
            id: report.id.clone(),
            biller: Biller::Host,
            paid_from: None,
            paid_until: report.paid_until,
            renews: true,
            cut_to: None,
            is_stopped: false,
            is_deferrable: true,
            product_id: None,
            transaction_id: None,
            customer_id: None,
            as_of: None,
            renews_as_of: None,
        });
        Ok(self.subscriptions.len() - 1)
    }

    fn judge_deferrals(
        &mut self,
        report: &SubscriptionReport,
        subscription: &SubscriptionRecord,
        is_current: bool,
    ) {
        let (now, paid_until) = (self.clock.now, subscription.paid_until);
        let is_a_charge = |deferral: &DeferralRecord| {
            report.is_later_charge(deferral) || report.begins_anew(deferral, now)
        };
        if let Some(pending) = self.pending(&report.id) {
            let deferral = &self.deferrals[pending];
            if report.proves(deferral) {
                self.confirm(pending);
            } else if is_a_charge(deferral)
                || paid_until > deferral.starts_at && !deferral.ends_about(paid_until)
            {
                self.cancel(pending, CancelCause::Charged, None);
            }
        }
        for position in 0..self.deferrals.len() {
            let deferral = &self.deferrals[position];
            if deferral.subscription_id != report.id
                || deferral.ends_at <= now && deferral.status != DeferralStatus::Pending
            {
                continue;
            } else if deferral.status == DeferralStatus::Cancelled || deferral.cut_at.is_some() {
                // The subscription may have come back, as it does when a refund is reversed.
                let is_restored =
                    is_current && deferral.confirmed_at.is_some() && !is_a_charge(deferral);
                if deferral.ends_about(report.paid_until)
                    && (is_restored || report.proves(deferral))
                {
                    self.confirm_after_all(position);
                }
            } else if is_current
                && report.is_later_charge(deferral)
                && report
                    .provider
                    .charged_at
                    .is_some_and(|at| at + EARLY_RENEWAL * 2 < deferral.ends_at)
            {
                self.end_early(position, now, CancelCause::Charged);
            } else if self.is_abandoned(deferral, subscription)
                && !self.is_reported_elsewhere(deferral)
            {
                self.end_early(position, paid_until.max(now), CancelCause::Ended);
            }
        }
    }

    /// Whether the subscription will no longer deliver the rest of this deferral.
    fn is_abandoned(&self, deferral: &DeferralRecord, subscription: &SubscriptionRecord) -> bool {
        let has_ended = !subscription.renews && subscription.paid_until < deferral.ends_at;
        let has_left_its_provider =
            subscription.biller == Biller::Host && deferral.biller != Biller::Host;
        has_ended || has_left_its_provider || self.charge_at(subscription) < deferral.starts_at
    }

    /// Whether the end of this deferral, or of a later one, is also the `paid_until` of the user or of another
    /// subscription. If so, ending it early would turn its remaining free time into paid time.
    fn is_reported_elsewhere(&self, deferral: &DeferralRecord) -> bool {
        let others = self.subscriptions.iter().filter(|other| other.id != deferral.subscription_id);
        let mut reported = others.map(|other| other.paid_until).chain(self.access().paid_until);
        reported.any(|until| {
            self.deferrals_of(&deferral.subscription_id).any(|own| {
                own.number >= deferral.number
                    && own.status == DeferralStatus::Confirmed
                    && own.ends_at == until
            })
        })
    }

    /// Sets the end of a period to what the provider itself has just said. No stamp moves, so that a
    /// webhook which is on its way still applies.
    pub fn correct(&mut self, id: &Reference, paid_until: Time) {
        if let Some(subscription) = self.subscriptions.iter_mut().find(|known| known.id == *id) {
            // It may be another period by now.
            (subscription.paid_from, subscription.transaction_id) = (None, None);
            subscription.paid_until = paid_until;
            let facts = SubscriptionEvent {
                to: Some(paid_until),
                renews: Some(subscription.renews),
                ..SubscriptionEvent::default()
            };
            self.log(SubscriptionChange::Reported, id, facts);
            self.summarize();
        }
    }
}
