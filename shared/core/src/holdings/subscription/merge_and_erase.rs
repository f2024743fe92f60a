//! What becomes of subscriptions when their user is erased, or merged into another.

use super::{Refusal, Subscriber, store};
use crate::access::Account;
use crate::access::log::{SubscriptionChange, SubscriptionEvent};
use crate::clock::Clock;
use crate::db::{Session, sql};
use crate::ids::UserKey;
use crate::{Error, Result, limits};

/// The host or the courier knows a deferral by an id that would no longer be found.
async fn check_no_deferral_is_open(tx: &mut Session, user: UserKey) -> Result<()> {
    let open = sql!(
        "SELECT FROM perks.deferrals WHERE user_key = $1 AND (status = 'pending' OR next_try_at IS NOT NULL)",
        user
    );
    tx.query(open).await?.is_empty().ok_or(Refusal::DeferralPending.into())
}

/// Somebody who is still being charged must not lose their access.
pub(crate) async fn check_erasable(tx: &mut Session, user: UserKey) -> Result<()> {
    let renewing = sql!("SELECT id FROM perks.subscriptions WHERE user_key = $1 AND renews", user);
    match tx.query(renewing).await?.optional_value()? {
        Some(id) => Err(Refusal::SubscriptionRenews { id }.into()),
        None => check_no_deferral_is_open(tx, user).await,
    }
}

async fn read_both(
    tx: &mut Session,
    keys: [UserKey; 2],
    clock: &Clock,
    actor: &str,
) -> Result<[Subscriber; 2]> {
    let accounts = sql!(
        "SELECT * FROM perks.billing_accounts WHERE key = ANY($1) ORDER BY key = $2",
        keys.to_vec(),
        keys[1]
    );
    let accounts: Vec<Account> = tx.query(accounts).await?.all()?;
    store::load(tx, accounts, clock, actor).await?.try_into().map_err(|_| Error::NotFound("user"))
}

/// Gives one locked user everything that billing has reported of another, who is then closed. Returns how many
/// subscriptions that was.
pub(crate) async fn hand_over(
    tx: &mut Session,
    from: UserKey,
    into: UserKey,
    clock: &Clock,
    actor: &str,
) -> Result<usize> {
    check_no_deferral_is_open(tx, from).await?;
    let [leaver, survivor] = read_both(tx, [from, into], clock, actor).await?;
    if leaver.subscriptions.len() + survivor.subscriptions.len() > limits::SUBSCRIPTIONS {
        return Err(Refusal::TooManySubscriptions { most: limits::SUBSCRIPTIONS }.into());
    }
    for (position, own) in leaver.subscriptions.iter().enumerate() {
        // The host will go on reporting under the id, so it stays with the one that renews.
        let renamed = match survivor.subscription(&own.id) {
            None => continue,
            Some(same) if same.renews && own.renews => {
                return Err(Refusal::BothRenew { id: own.id.to_string() }.into());
            }
            Some(_) if own.renews => into,
            Some(_) => from,
        };
        tx.defer(sql!(
            include_str!("rename.sql"),
            renamed,
            own.id.clone(),
            format!("merged-{from}-{position}")
        ));
    }
    let paid_until = leaver.access().paid_until.filter(|&until| until > clock.now);
    tx.defer(sql!(include_str!("hand_over.sql"), from, into, paid_until, format!("merged-{from}")));

    let known = survivor.subscriptions;
    let [mut leaver, mut survivor] = read_both(tx, [from, into], clock, actor).await?;
    let moved = survivor.subscriptions.len() - known.len();
    for new in survivor.subscriptions.clone().iter().filter(|own| !known.contains(own)) {
        survivor.log(SubscriptionChange::TransferredIn, &new.id, SubscriptionEvent::default());
    }
    let (left, stays) = (&mut leaver.account, &mut survivor.account);
    stays.user.access.organization |= std::mem::take(&mut left.user.access.organization);
    stays.label = stays.label.take().or(left.label.clone());
    stays.birthday = stays.birthday.or(left.birthday);
    (left.user.access.paid_until, left.user.closed) = (None, true);
    for subscriber in [&mut leaver, &mut survivor] {
        subscriber.summarize();
        subscriber.has_new_facts = true;
    }
    store::all(tx, &[leaver, survivor]);
    Ok(moved)
}
