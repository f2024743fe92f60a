//! One user with all their subscriptions and deferrals, and the summary of them on the user's row.

use chrono::TimeDelta;
use postgres_from_row::FromRow;
use serde::Serialize;

use super::{DeferralRecord, DeferralStatus};
use crate::access::events::{AccessChanged, ChargeMoved};
use crate::access::log::{CancelCause, SubscriptionChange, SubscriptionEvent};
use crate::access::{Account, Biller, Wait};
use crate::clock::Clock;
use crate::free_time::{Access, LEAD, Renewal};
use crate::ids::UserKey;
use crate::time::Time;
use crate::values::{Reference, UserId};

const APP_STORE_EXTENSIONS_A_YEAR: usize = 2;

/// A row of `perks.subscriptions`.
#[derive(Clone, Debug, PartialEq, FromRow, Serialize)]
pub(crate) struct SubscriptionRecord {
    pub user_key: UserKey,
    pub id: Reference,
    pub biller: Biller,
    pub paid_from: Option<Time>,
    pub paid_until: Time,
    pub cut_to: Option<Time>,
    pub renews: bool,
    pub is_stopped: bool,
    pub is_deferrable: bool,
    pub product_id: Option<Reference>,
    pub transaction_id: Option<Reference>,
    pub customer_id: Option<UserId>,
    pub as_of: Option<Time>,
    pub renews_as_of: Option<Time>,
}

pub(crate) struct Subscriber {
    pub account: Account,
    pub subscriptions: Vec<SubscriptionRecord>,
    /// By number.
    pub deferrals: Vec<DeferralRecord>,
    pub clock: Clock,
    pub(super) actor: String,
    pub(super) events: Vec<SubscriptionEvent>,
    /// Whether the account was changed in some way that has no event here.
    pub(super) has_new_facts: bool,
    /// As they were read, so that only what has changed is stored.
    pub(super) stored: (Vec<SubscriptionRecord>, Vec<DeferralRecord>),
}

impl Subscriber {
    pub(super) fn new(
        mut account: Account,
        subscriptions: Vec<SubscriptionRecord>,
        deferrals: Vec<DeferralRecord>,
        clock: Clock,
        actor: &str,
    ) -> Self {
        account.user.access.settle(clock.now);
        let stored = (subscriptions.clone(), deferrals.clone());
        Self {
            account,
            subscriptions,
            deferrals,
            clock,
            actor: actor.into(),
            events: Vec::new(),
            has_new_facts: false,
            stored,
        }
    }

    pub fn access(&self) -> &Access {
        &self.account.user.access
    }

    pub fn subscription(&self, id: &Reference) -> Option<&SubscriptionRecord> {
        self.subscriptions.iter().find(|subscription| subscription.id == *id)
    }

    pub(super) fn deferrals_of(&self, id: &Reference) -> impl Iterator<Item = &DeferralRecord> {
        self.deferrals.iter().filter(move |deferral| deferral.subscription_id == *id)
    }

    /// When its biller will charge it: after its paid time, and the confirmed deferrals that follow on.
    pub(super) fn charge_at(&self, subscription: &SubscriptionRecord) -> Time {
        let confirmed = self
            .deferrals_of(&subscription.id)
            .filter(|deferral| deferral.status == DeferralStatus::Confirmed);
        confirmed.fold(subscription.paid_until, |charge_at, deferral| {
            if deferral.starts_at <= charge_at { charge_at.max(deferral.end()) } else { charge_at }
        })
    }

    /// Brings the user's row up to date. Every change ends with this.
    pub(super) fn summarize(&mut self) {
        let renewing = || self.subscriptions.iter().filter(|subscription| subscription.renews);
        let renewal =
            renewing().min_by_key(|subscription| self.charge_at(subscription)).map(|next| {
                Renewal {
                    charge_at: Some(self.charge_at(next)),
                    charged_by: Some(next.biller),
                    charge_obstacle: if renewing().count() > 1 {
                        Some(Wait::SeveralRenew)
                    } else {
                        self.obstacle(next)
                    },
                }
            });
        let access = &mut self.account.user.access;
        access.renewal = renewal.unwrap_or_default();
        access.subscribed_until =
            self.subscriptions.iter().map(|subscription| subscription.paid_until).max();
    }

    fn obstacle(&self, subscription: &SubscriptionRecord) -> Option<Wait> {
        let charge_at = self.charge_at(subscription);
        let any = |is_so: &dyn Fn(&DeferralRecord) -> bool| {
            self.deferrals_of(&subscription.id).any(is_so)
        };
        let outlasts_it = |other: &DeferralRecord| {
            other.status == DeferralStatus::Confirmed && other.end() > charge_at
        };
        let year_before = Some(charge_at - LEAD - TimeDelta::days(365));
        let extensions = self
            .deferrals
            .iter()
            .filter(|past| past.biller == Biller::AppStore && past.confirmed_at >= year_before);
        Some(match subscription.biller {
            Biller::Host => return None,
            Biller::OtherStore => Wait::UnsupportedStore,
            _ if any(&|deferral| deferral.status == DeferralStatus::Pending) => Wait::BeingMoved,
            _ if self.deferrals.iter().any(outlasts_it) => Wait::CoveredForLonger,
            _ if !subscription.is_deferrable => Wait::NotEligible,
            _ if any(&|past| {
                past.cause == Some(CancelCause::Refused) && past.starts_at == charge_at
            }) =>
            {
                Wait::WasRefused
            }
            Biller::AppStore if extensions.count() >= APP_STORE_EXTENSIONS_A_YEAR => {
                Wait::StoreLimit
            }
            _ => return None,
        })
    }

    /// Adds to the user's history.
    pub(super) fn log(
        &mut self,
        change: SubscriptionChange,
        id: &Reference,
        rest: SubscriptionEvent,
    ) {
        self.events.push(SubscriptionEvent {
            change,
            subscription_id: Some(id.clone()),
            actor: self.actor.clone(),
            ..rest
        });
    }

    pub(super) fn give_back(&mut self, from: Time, to: Time) {
        let micros = self.account.user.access.give_back(from, to);
        self.events
            .extend((micros > 0).then(|| SubscriptionEvent::given_back(micros, &self.actor)));
    }

    pub(super) fn access_changed(&self) -> Option<(UserKey, AccessChanged)> {
        let is_about_a_move = |change| {
            matches!(
                change,
                SubscriptionChange::DeferralAsked | SubscriptionChange::DeferralConfirmed
            )
        };
        let has_changed =
            self.has_new_facts || self.events.iter().any(|event| !is_about_a_move(event.change));
        has_changed.then(|| AccessChanged::of(&self.account.user, &self.clock))
    }

    /// A `charge.moved` event for each provider deferral that this write confirmed. For a charge that the host bills,
    /// the event was already sent when the gift was given.
    pub(super) fn charges_moved(&self) -> impl Iterator<Item = (UserKey, ChargeMoved)> {
        let was_confirmed = |deferral: &DeferralRecord| {
            self.stored.1.iter().any(|stored| {
                stored.number == deferral.number && stored.status == DeferralStatus::Confirmed
            })
        };
        let confirmed =
            self.deferrals.iter().filter(|deferral| deferral.status == DeferralStatus::Confirmed);
        confirmed
            .filter(move |deferral| deferral.biller != Biller::Host && !was_confirmed(deferral))
            .map(|deferral| {
                let subscription_id = Some(deferral.subscription_id.clone());
                (
                    deferral.user_key,
                    ChargeMoved { from: deferral.starts_at, to: deferral.ends_at, subscription_id },
                )
            })
    }

    /// After a subscription's row has been moved to or from this user. A charge that was already moved
    /// stays moved, so a confirmed deferral goes on using the time of the user who had it.
    pub fn note_transfer(&mut self, id: &Reference) {
        let change = match self.subscription(id) {
            Some(_) => SubscriptionChange::TransferredIn,
            None => SubscriptionChange::TransferredOut,
        };
        self.log(change, id, SubscriptionEvent::default());
        if let Some(pending) = self.pending(id) {
            self.cancel(pending, CancelCause::Ended, None);
        }
        self.summarize();
    }
}
