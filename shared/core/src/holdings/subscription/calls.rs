//! The calls that change one user's subscriptions or deferrals.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::{
    Deferral, DeferralStatus, ProviderFacts, Refusal, Subscriber, SubscriptionReport, store,
};
use crate::access::log::CancelCause;
use crate::access::{AccessStatus, AsOf, Biller, PaidUntil, after_giving_back};
use crate::call::Outcome;
use crate::daily_limits::{self, Worth};
use crate::db::{Changes, Session, sql};
use crate::ids::DeferralId;
use crate::job::{Hint, Worker};
use crate::time::Moment;
use crate::user::{self, UserWrite};
use crate::values::{Days, Reference, UserId};
use crate::{Call, Db, Error, Jobs, Result, admin_log};

/// Who schedules the charges.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum BilledBy {
    /// Your own code, which charges whoever is due.
    Host,
    /// A provider, whose charge a deferral moves.
    Provider,
}

/// An absent field is unchanged.
#[serde_with::skip_serializing_none]
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SubscriptionIn {
    /// A time, or `"forever"`. A bare date includes that day.
    #[schema(value_type = String, example = "2030-03-31")]
    pub paid_until: PaidUntil,
    /// The start of the period that was paid for. Free time that ran inside it is given back.
    pub paid_from: Option<Moment>,
    /// A new subscription renews unless this is false.
    pub renews: Option<bool>,
    /// A new subscription is billed by the host unless this says otherwise.
    pub billed_by: Option<BilledBy>,
    /// When this was true, at most a day ahead. An older report is ignored. Of two with the same time,
    /// the longer period stands, and so does a cancellation.
    pub as_of: Option<Moment>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct DeferralIn {
    /// The most that the provider allows. The rest of the free time stays queued.
    pub max_days: Option<Days>,
}

pub async fn put(
    db: &Db,
    call: &Call,
    user: &UserId,
    id: &Reference,
    input: &SubscriptionIn,
) -> Result<Outcome<AccessStatus>> {
    let rule = |subscriber: &mut Subscriber| {
        let clock = subscriber.clock;
        let paid_from = input.paid_until.start(input.paid_from, clock.zone());
        subscriber.report(&SubscriptionReport {
            id: id.clone(),
            biller: input
                .billed_by
                .map(|by| if by == BilledBy::Host { Biller::Host } else { Biller::Provider }),
            paid_from: paid_from.map_err(|problem| Error::invalid("paid_from", problem))?,
            paid_until: input.paid_until.resolve(clock.zone()),
            renews: input.renews,
            as_of: AsOf::of_call(input.as_of, &clock)?,
            provider: ProviderFacts::default(),
        })?;
        Ok(subscriber.access().status(&clock))
    };
    let detail = json!({ "subscription": id, "report": input });
    let write = SubscriberWrite::<_, true> { call, action: "subscription.update", detail, rule };
    after_giving_back(db, user, input.paid_from, user::write(db, call, user, &write).await?).await
}

/// While a deferral is pending, asking again returns that one.
pub async fn defer(
    db: &Db,
    call: &Call,
    user: &UserId,
    id: &Reference,
    input: &DeferralIn,
) -> Result<Outcome<Deferral>> {
    let rule = |subscriber: &mut Subscriber| {
        let position = subscriber.defer(id, input.max_days, None)?;
        Ok(Deferral::from(&subscriber.deferrals[position]))
    };
    let detail = json!({ "subscription": id, "max_days": input.max_days });
    user::write(
        db,
        call,
        user,
        &SubscriberWrite::<_, false> { call, action: "deferral.create", detail, rule },
    )
    .await
}

pub async fn confirm(db: &Db, call: &Call, id: DeferralId) -> Result<Outcome<Deferral>> {
    settle(db, call, id, "deferral.confirm", |subscriber, position| {
        match subscriber.deferrals[position].status {
            DeferralStatus::Pending => {
                subscriber.confirm(position);
                Ok(())
            }
            DeferralStatus::Confirmed => Ok(()),
            DeferralStatus::Cancelled => Err(Refusal::DeferralCancelled),
        }
    })
    .await
}

pub async fn cancel(db: &Db, call: &Call, id: DeferralId) -> Result<Outcome<Deferral>> {
    settle(db, call, id, "deferral.cancel", |subscriber, position| {
        match subscriber.deferrals[position].status {
            DeferralStatus::Pending => {
                subscriber.cancel(position, CancelCause::Withdrawn, None);
                Ok(())
            }
            DeferralStatus::Confirmed => Err(Refusal::DeferralConfirmed),
            DeferralStatus::Cancelled => Ok(()),
        }
    })
    .await
}

async fn settle(
    db: &Db,
    call: &Call,
    id: DeferralId,
    action: &'static str,
    settle: fn(&mut Subscriber, usize) -> Result<(), Refusal>,
) -> Result<Outcome<Deferral>> {
    let user = db.query(sql!("SELECT id FROM perks.users WHERE key = $1", id.user)).await?;
    let user = user.optional_value()?.ok_or(Error::NotFound("deferral"))?;
    let rule = |subscriber: &mut Subscriber| {
        let position = subscriber.position_of(id)?;
        settle(subscriber, position)?;
        Ok(Deferral::from(&subscriber.deferrals[position]))
    };
    let detail = json!({ "deferral": id });
    user::write(db, call, &user, &SubscriberWrite::<_, false> { call, action, detail, rule }).await
}

/// For a gift that arrives after the daily run would have deferred it. If this fails, the gift is
/// still queued, and the next daily run tries again.
pub(crate) async fn defer_if_ready(jobs: &Jobs, user: &UserId) {
    let call = &Call::by_schedule();
    let write = SubscriberWrite::<_, false> {
        call,
        action: "",
        detail: Value::Null,
        rule: Subscriber::defer_if_ready,
    };
    match user::write(&jobs.db, call, user, &write).await.and_then(Outcome::reply) {
        Ok(true) => wake_the_courier(jobs).await,
        Ok(false) => {}
        Err(error) => tracing::warn!(%error, "a charge is left to the daily run"),
    }
}

/// After a connector's deferral has been committed.
pub(crate) async fn wake_the_courier(jobs: &Jobs) {
    if let Err(error) =
        jobs.dispatch.send(Worker::ExpirySweep, &[Hint::SendDeferrals], Duration::ZERO).await
    {
        tracing::warn!(%error, "a deferral is left to the daily run");
    }
}

struct SubscriberWrite<'a, R, const CREATES_USER: bool> {
    call: &'a Call,
    /// What the admin log says, if a staff key made the call.
    action: &'static str,
    detail: Value,
    rule: R,
}

impl<R, T, const CREATES_USER: bool> UserWrite for SubscriberWrite<'_, R, CREATES_USER>
where
    R: Fn(&mut Subscriber) -> Result<T> + Sync,
    T: Serialize + Send,
{
    type State = Subscriber;
    type Reply = T;

    const CREATES_USER: bool = CREATES_USER;

    async fn read(&self, session: &mut Session, user: &UserId) -> Result<Option<Subscriber>> {
        store::read(session, user, &self.call.actor).await
    }

    fn decide(&self, mut subscriber: Subscriber, changes: &mut Changes) -> Result<T> {
        let reply = (self.rule)(&mut subscriber)?;
        changes.write(daily_limits::charge(self.call, Worth::ANY_TIME));
        changes.write(admin_log::if_by_staff(
            self.call,
            self.action,
            &subscriber.account.id,
            &self.detail,
        ));
        store::add(changes, &[subscriber]);
        Ok(reply)
    }
}
