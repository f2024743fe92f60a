//! Moving a provider's subscriptions from one user to another.

use super::facts::Transfer;
use super::revenuecat;
use crate::access::{Biller, Connector};
use crate::db::{LockSpace, Session, column, sql};
use crate::subscription::{Subscriber, store};
use crate::time::Time;
use crate::user::Aliases;
use crate::values::{Reference, UserId};
use crate::{Error, Result};

/// Follows the transfers dated after `at`, and returns who now owns this user's subscriptions from the store. Webhooks
/// arrive in any order, so a late event can name a user who has since transferred them away.
pub(super) async fn follow(
    tx: &mut Session,
    user: &UserId,
    store: Option<Biller>,
    at: Time,
) -> Result<UserId> {
    tx.defer(LockSpace::Transfers.shared(0));
    let (mut user, mut at) = (user.clone(), at);
    loop {
        let next = sql!(
            "SELECT to_id, at FROM perks.transfers WHERE from_id = $1 AND at > $2 AND (biller = $3) IS NOT false
             ORDER BY at LIMIT 1",
            user.clone(),
            at,
            store,
        );
        match tx.query(next).await?.0.pop() {
            Some(transfer) => (user, at) = (transfer.try_get(0)?, transfer.try_get(1)?),
            None => return Ok(user),
        }
    }
}

/// Returns the users on both sides, locked, if anything moved.
pub(super) async fn apply(tx: &mut Session, transfer: &Transfer) -> Result<Vec<Subscriber>> {
    let Transfer { from, to, biller, at } = transfer;
    let to = to.iter().min_by_key(|id| revenuecat::is_anonymous(id));
    let to = to.ok_or_else(|| Error::invalid("transferred_to", "names nobody"))?;
    tx.defer(LockSpace::Transfers.exclusive(0));
    tx.defer(sql!(
        "INSERT INTO perks.transfers SELECT unnest($1::text[]), $2, $3, $4 ON CONFLICT DO NOTHING",
        from.clone(),
        *at,
        to.clone(),
        *biller,
    ));
    let customer = follow(tx, to, *biller, *at).await?;
    let aliases = Aliases::among(tx, from.iter().chain([&customer]).cloned().collect()).await?;
    let to = aliases.current(&customer).clone();
    // Between two ids of one merged user, only the id that RevenueCat has the subscription under changes.
    tx.defer(sql!(
        "UPDATE perks.subscriptions SET customer_id = $2
         WHERE user_key = (SELECT key FROM perks.users WHERE id = $1) AND customer_id = ANY($3)
             AND (biller = $5 AND as_of <= $4) IS NOT false",
        to.clone(),
        customer.clone(),
        from.clone(),
        *at,
        *biller,
    ));
    let from = column(from, |id| aliases.current(id).clone());
    let held = sql!(
        "SELECT users.id, held.id FROM perks.users, LATERAL (
             SELECT id FROM perks.subscriptions
             WHERE user_key = key AND biller NOT IN ('host', 'provider', 'stripe') AND (biller = $4 AND as_of <= $2) IS NOT false
             OFFSET 0
         ) AS held
         WHERE users.id = ANY($1) AND users.id <> $3",
        from,
        *at,
        to.clone(),
        *biller,
    );
    let moves = Vec::from_iter(tx.query(held).await?.0.iter().map(|row| (row.get(0), row.get(1))));
    if moves.is_empty() {
        return Ok(Vec::new());
    }
    move_to(tx, &to, &customer, &moves, &Connector::RevenueCat.to_string()).await
}

/// Gives a user these subscriptions from their holders, and returns all those users, locked. `customer` is the id
/// that the provider named, which may have been merged into `user`.
pub(super) async fn move_to(
    tx: &mut Session,
    user: &UserId,
    customer: &UserId,
    moves: &[(UserId, Reference)],
    actor: &str,
) -> Result<Vec<Subscriber>> {
    let users = || moves.iter().map(|(holder, _)| holder).chain([user]).cloned().collect();
    let subscribers = store::lock(tx, users(), actor).await?;
    if moves.is_empty() {
        return Ok(subscribers);
    }
    tx.defer(sql!(
        "UPDATE perks.subscriptions SET user_key = (SELECT key FROM perks.users WHERE id = $1), customer_id = $3
         WHERE id = ANY($2) AND biller > 'provider'",
        user.clone(),
        column(moves, |(_, id)| id.clone()),
        customer.clone(),
    ));
    let mut subscribers = store::lock(tx, users(), actor).await?;
    for subscriber in &mut subscribers {
        let own = subscriber.account.id.clone();
        for (_, id) in moves.iter().filter(|(holder, _)| own == *holder || own == *user) {
            subscriber.note_transfer(id);
        }
    }
    Ok(subscribers)
}
