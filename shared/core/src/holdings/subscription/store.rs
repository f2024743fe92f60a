//! Loading and storing subscribers, one or thousands alike.

use std::collections::HashMap;

use itertools::Itertools;
use postgres_types::{Json, ToSql};

use super::subscriber::SubscriptionRecord;
use super::{DeferralRecord, Subscriber};
use crate::access::Account;
use crate::access::log::{self, SubscriptionChange};
use crate::clock::Clock;
use crate::db::{Changes, Rows, Session, Sql, column, sql};
use crate::time::Time;
use crate::values::{Reference, UserId};
use crate::{Result, event, user};

/// One user, with no lock. Their row is read first, so its version also vouches for the rest.
pub(super) async fn read(
    session: &mut Session,
    user: &UserId,
    actor: &str,
) -> Result<Option<Subscriber>> {
    let [subscriptions, deferrals] = records_where("id = perks.current_id($1)", user.clone());
    let [account, subscriptions, deferrals] =
        session.pipeline([Account::read(user), subscriptions, deferrals]).await?;
    let Some(clock) = account.optional()? else { return Ok(None) };
    Ok(assemble(account.all()?, [subscriptions, deferrals], clock, actor)?.pop())
}

/// Creates the users who are new, and locks them all. None may have been merged away. They come in the order of their ids.
pub(crate) async fn lock(
    tx: &mut Session,
    users: Vec<UserId>,
    actor: &str,
) -> Result<Vec<Subscriber>> {
    tx.defer(user::create_missing(users.clone()));
    let [subscriptions, deferrals] = records_of(users.clone());
    let [accounts, subscriptions, deferrals, clock] =
        tx.pipeline([Account::lock(users), subscriptions, deferrals, Clock::read()]).await?;
    assemble(accounts.all()?, [subscriptions, deferrals], clock.one()?, actor)
}

/// For accounts that are locked already.
pub(crate) async fn load(
    tx: &mut Session,
    accounts: Vec<Account>,
    clock: &Clock,
    actor: &str,
) -> Result<Vec<Subscriber>> {
    let records = tx.pipeline(records_of(column(&accounts, |account| account.id.clone()))).await?;
    assemble(accounts, records, *clock, actor)
}

/// Who holds each of these subscriptions, of those that a connector reports, and the time of its last report.
pub(crate) async fn holders(
    tx: &mut Session,
    ids: Vec<Reference>,
) -> Result<HashMap<Reference, (UserId, Option<Time>)>> {
    let holders = sql!(
        "SELECT id, (SELECT id FROM perks.users WHERE key = user_key), as_of FROM perks.subscriptions
         WHERE id = ANY($1) AND biller > 'provider'",
        ids,
    );
    Ok(tx
        .query(holders)
        .await?
        .0
        .iter()
        .map(|row| (row.get(0), (row.get(1), row.get(2))))
        .collect())
}

fn records_of(users: Vec<UserId>) -> [Sql; 2] {
    records_where("id = ANY($1)", users)
}

fn records_where(filter: &str, users: impl ToSql + Clone + Send + Sync + 'static) -> [Sql; 2] {
    ["subscriptions", "deferrals"].map(|table| {
        let text = format!(
            "SELECT records.* FROM perks.users,
                 LATERAL (SELECT * FROM perks.{table} WHERE user_key = key OFFSET 0) AS records
             WHERE users.{filter}"
        );
        sql!(text, users.clone())
    })
}

fn assemble(
    accounts: Vec<Account>,
    [subscriptions, deferrals]: [Rows; 2],
    clock: Clock,
    actor: &str,
) -> Result<Vec<Subscriber>> {
    let subscriptions =
        subscriptions.all::<SubscriptionRecord>()?.into_iter().sorted_by(|a, b| a.id.cmp(&b.id));
    let mut subscriptions = subscriptions.into_group_map_by(|subscription| subscription.user_key);
    let deferrals =
        deferrals.all::<DeferralRecord>()?.into_iter().sorted_by_key(|deferral| deferral.number);
    let mut deferrals = deferrals.into_group_map_by(|deferral| deferral.user_key);
    let subscriber = |account: Account| {
        let key = account.user.key;
        let (subscriptions, deferrals) = (subscriptions.remove(&key), deferrals.remove(&key));
        Subscriber::new(
            account,
            subscriptions.unwrap_or_default(),
            deferrals.unwrap_or_default(),
            clock,
            actor,
        )
    };
    Ok(accounts.into_iter().map(subscriber).collect())
}

/// Stores whatever has changed, in a transaction that holds the users' locks.
pub(crate) fn all(tx: &mut Session, subscribers: &[Subscriber]) {
    let mut changes = Changes::default();
    add(&mut changes, subscribers);
    tx.defer(changes.into_statement());
}

pub(super) fn add(changes: &mut Changes, subscribers: &[Subscriber]) {
    let (mut accounts, mut subscriptions, mut deferrals, mut events) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for subscriber in subscribers {
        let Subscriber { account, stored, clock, .. } = subscriber;
        if !subscriber.has_new_facts
            && subscriber.events.is_empty()
            && subscriber.subscriptions == stored.0
        {
            continue;
        }
        let was_given_back =
            subscriber.events.iter().any(|event| event.change == SubscriptionChange::TimeGivenBack);
        accounts.push((account, was_given_back));
        subscriptions.extend(
            subscriber.subscriptions.iter().filter(|record| !stored.0.contains(record)).cloned(),
        );
        deferrals.extend(
            subscriber.deferrals.iter().filter(|record| !stored.1.contains(record)).cloned(),
        );
        events.extend(
            subscriber.events.iter().map(|event| (account.user.key, clock.now, event.clone())),
        );
    }
    if !accounts.is_empty() {
        changes.guard(Account::store(&accounts));
    }
    changes.write(
        (!subscriptions.is_empty())
            .then(|| sql!(include_str!("store_subscriptions.sql"), Json(subscriptions))),
    );
    changes.write(
        (!deferrals.is_empty()).then(|| sql!(include_str!("store_deferrals.sql"), Json(deferrals))),
    );
    changes.write(log::store(&events));
    if let Some(Subscriber { clock, .. }) = subscribers.first() {
        changes.add_events(event::record(
            clock,
            subscribers.iter().filter_map(Subscriber::access_changed),
        ));
        changes.add_events(event::record(
            clock,
            subscribers.iter().flat_map(Subscriber::charges_moved),
        ));
    }
}
