//! A user's subscriptions as they are shown, and the list of those that the host should charge.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::subscriber::SubscriptionRecord;
use super::{BilledBy, DeferralRecord, DeferralStatus, Subscriber, store};
use crate::access::log::CancelCause;
use crate::access::{Biller, PaidUntil};
use crate::ids::DeferralId;
use crate::page::{Page, Paging};
use crate::values::{Reference, UserId};
use crate::{Db, Result};

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Subscription {
    pub id: Reference,
    /// A time, or `"forever"`.
    #[schema(value_type = String)]
    pub paid_until: PaidUntil,
    pub renews: bool,
    pub billed_by: BilledBy,
    /// The same, naming the provider if a connector reports it.
    pub biller: Biller,
    /// Null unless it renews.
    pub next_charge_at: Option<DateTime<Utc>>,
    /// Oldest first.
    pub deferrals: Vec<Deferral>,
}

/// A subscription is not to be charged from one instant to another.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Deferral {
    pub id: DeferralId,
    pub subscription_id: Reference,
    pub from: DateTime<Utc>,
    pub to: DateTime<Utc>,
    pub status: DeferralStatus,
    pub created_at: DateTime<Utc>,
    /// Set if the subscription ended while the deferral ran. The rest of its time went back to the queue.
    pub cut_at: Option<DateTime<Utc>>,
    /// Why it was cancelled or cut.
    pub reason: Option<CancelCause>,
    /// What the provider last said, if that was not yes.
    pub detail: Option<String>,
}

impl From<&DeferralRecord> for Deferral {
    fn from(record: &DeferralRecord) -> Self {
        Self {
            id: record.id(),
            subscription_id: record.subscription_id.clone(),
            from: record.starts_at,
            to: record.ends_at,
            status: record.status,
            created_at: record.created_at,
            cut_at: record.cut_at,
            reason: record.cause,
            detail: record.detail.clone(),
        }
    }
}

impl Subscriber {
    fn shown(&self, record: &SubscriptionRecord) -> Subscription {
        let charge_at = self.charge_at(record);
        let (billed_by, charge_at) = match record.biller {
            Biller::Host => {
                (BilledBy::Host, self.access().host_charge_at(charge_at, self.clock.now))
            }
            _ => (BilledBy::Provider, charge_at),
        };
        Subscription {
            id: record.id.clone(),
            paid_until: PaidUntil::stored(record.paid_until),
            renews: record.renews,
            billed_by,
            biller: record.biller,
            next_charge_at: record.renews.then_some(charge_at),
            deferrals: self.deferrals_of(&record.id).map(Deferral::from).collect(),
        }
    }
}

/// By id. A user that Perks has never seen has none.
pub async fn of_user(db: &Db, user: &UserId, paging: &Paging) -> Result<Page<Subscription>> {
    let after: Option<Reference> = paging.after()?;
    let subscriber = store::read(&mut db.begin_snapshot(), user, "").await?;
    let shown =
        subscriber.iter().flat_map(|own| own.subscriptions.iter().map(|record| own.shown(record)));
    let rest = shown.filter(|subscription| Some(&subscription.id) > after.as_ref());
    Ok(paging.page(rest.collect(), |last| last.id.clone()))
}
