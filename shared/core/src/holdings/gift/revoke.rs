//! Revoking: only the unused part of that one gift goes, and later gifts move up.

use postgres_from_row::FromRow;

use super::events::GiftRevoked;
use super::{Gift, GiftId, queue, record};
use crate::access::events::ChargeMoved;
use crate::call::Outcome;
use crate::clock::Clock;
use crate::db::{Session, Sql, column, retrying, sql};
use crate::ids::{BatchId, CampaignId, LotId, UserKey};
use crate::points::load::{self, Purpose};
use crate::points::store;
use crate::points::{EntryDetails, Wallet};
use crate::time::MICROS_PER_SECOND;
use crate::user::{self, User};
use crate::values::Reason;
use crate::{Call, Db, Error, Result, admin_log, event};

/// Which of a user's gifts to revoke.
pub(crate) enum Target {
    Gift(GiftId),
    /// A campaign, or the runs of one.
    Campaigns(Vec<CampaignId>),
    /// From a batch, between two serials.
    Codes(BatchId, i32, i32),
}

#[derive(Clone, FromRow)]
pub(crate) struct Revoker {
    pub actor: String,
    pub reason: String,
}

#[derive(FromRow)]
struct Revocable {
    user_key: UserKey,
    number: i32,
    campaign_id: Option<CampaignId>,
    lot_number: Option<LotId>,
    code_batch_id: Option<BatchId>,
    code_serial: Option<i32>,
    title: Option<String>,
}

/// Revokes the matching gifts of locked users, and what a merge carried over of them. A gift that is already
/// revoked stays as it is.
pub(crate) async fn revoke(
    tx: &mut Session,
    clock: &Clock,
    mut users: Vec<User>,
    target: Target,
    by: Revoker,
) -> Result<()> {
    lock_survivors(tx, &mut users).await?;
    let keys = column(&users, |user| user.key);
    let (mut gift, mut campaigns, mut batch, mut serials) = (None, Vec::new(), None, (0, 0));
    match target {
        Target::Gift(id) => gift = Some(id),
        Target::Campaigns(ids) => campaigns = ids,
        Target::Codes(id, first, last) => (batch, serials) = (Some(id), (first, last)),
    }
    let revocable = sql!(
        include_str!("revocable.sql"),
        keys.clone(),
        gift.map(|id| id.number),
        campaigns,
        batch,
        serials.0,
        serials.1,
        gift.map(|id| id.user)
    );
    let gifts: Vec<Revocable> = tx.query(revocable).await?.all()?;
    let mut queues = queue::of_users(tx, keys).await?;
    let lots: Vec<_> =
        gifts.iter().filter_map(|gift| Some((gift.user_key, gift.lot_number?))).collect();
    let purpose = if lots.is_empty() { Purpose::FreeTimeOnly } else { Purpose::Points };
    let mut wallets = load::partial(tx, clock, users, purpose).await?;
    load::chosen_lots(tx, &mut wallets, &lots).await?;

    let (mut removals, mut events, mut charges_moved) = (Vec::new(), Vec::new(), Vec::new());
    for gift in &gifts {
        let (key, queue) = (gift.user_key, queues.entry(gift.user_key).or_default());
        let wallet = Wallet::find(&mut wallets, key);
        let charge_before = wallet.user.access.next_charge_at(clock.now);
        let removal = wallet.user.access.remove(gift.number, queue, clock.now);
        let removed_points =
            gift.lot_number.map(|lot| wallet.revoke(lot, EntryDetails::gift(gift.number)));
        removals.push(removal);
        charges_moved.extend(
            ChargeMoved::since(charge_before, &wallet.user.access, clock.now)
                .map(|moved| (key, moved)),
        );
        let event = GiftRevoked {
            gift_id: GiftId { user: key, number: gift.number },
            title: gift.title.clone(),
            removed_seconds: removal.removed_micros / MICROS_PER_SECOND,
            deferred_seconds: removal.deferred_micros / MICROS_PER_SECOND,
            removed_points: removed_points.unwrap_or(0),
            access_until: wallet.user.access.until(clock.now),
            balance: removed_points.map(|_| wallet.balance()),
            debt: removed_points.map(|_| wallet.user.debt),
        };
        events.push((key, event));
    }

    tx.defer(store::wallets(&wallets, clock).into_statement());
    tx.defer(sql!(
        "INSERT INTO perks.revocations
             (user_key, gift_number, campaign_id, removed_micros, removed_points, deferred_micros, revoked_at, actor, reason)
         SELECT unnest($1::bigint[]), unnest($2::integer[]), unnest($3::bigint[]), unnest($4::bigint[]),
                unnest($5::bigint[]), unnest($6::bigint[]), $7::timestamptz, $8::text, $9::text",
        column(&gifts, |gift| gift.user_key),
        column(&gifts, |gift| gift.number),
        column(&gifts, |gift| gift.campaign_id),
        column(&removals, |removal| removal.removed_micros),
        column(&events, |(_, event)| event.removed_points),
        column(&removals, |removal| removal.deferred_micros),
        clock.now,
        by.actor,
        by.reason,
    ));
    tx.defer(withdraw_codes(&gifts));
    tx.defer(event::record(clock, events));
    tx.defer(event::record(clock, charges_moved));
    Ok(())
}

/// A code that was a gift stops working, unless it has been used. Only its locked owner could redeem it meanwhile.
fn withdraw_codes(gifts: &[Revocable]) -> Option<Sql> {
    let (batches, serials): (Vec<_>, Vec<_>) =
        gifts.iter().filter_map(|gift| gift.code_batch_id.zip(gift.code_serial)).unzip();
    (!batches.is_empty()).then(|| sql!(
        "UPDATE perks.coupons SET is_withdrawn = true FROM (SELECT unnest($1::bigint[]), unnest($2::integer[])) AS given (batch, number)
        WHERE batch_id = ANY(ARRAY[given.batch]) AND serial = given.number AND redeemed = 0",
        batches,
        serials,
    ))
}

/// Locks and appends the users that these users were merged into. It loops because a survivor may itself be merged
/// before it is locked.
async fn lock_survivors(tx: &mut Session, users: &mut Vec<User>) -> Result<()> {
    let mut followed = 0;
    loop {
        let closed = Vec::from_iter(
            users[followed..].iter().filter(|user| user.closed).map(|user| user.key),
        );
        if closed.is_empty() {
            return Ok(());
        }
        let survivors = sql!(
            "SELECT * FROM perks.accounts
             WHERE key = ANY(ARRAY(SELECT current_key FROM perks.merges WHERE user_key = ANY($1))) AND key <> ALL($2) FOR NO KEY UPDATE",
            closed,
            column(users, |user| user.key),
        );
        followed = users.len();
        users.extend(tx.query(survivors).await?.all::<User>()?);
    }
}

/// Revokes a support gift, or one user's grant. A merge's copy of it stands for the same gift.
pub async fn revoke_one(db: &Db, call: &Call, id: GiftId, input: &Reason) -> Result<Outcome<Gift>> {
    retrying(|| async {
        call.once(db.begin(), async |tx| {
            let first = sql!(
                "SELECT carried_key, carried_number FROM perks.gifts WHERE user_key = $1 AND number = $2 AND carried_key IS NOT NULL",
                id.user,
                id.number,
            );
            let id = gift_id(tx, first).await?.unwrap_or(id);
            let [user, clock] = tx.pipeline([user::lock_key(id.user), Clock::read()]).await?;
            let user = user.optional()?.ok_or(Error::NotFound("gift"))?;
            let by = Revoker { actor: call.actor.clone(), reason: input.reason.to_string() };
            revoke(tx, &clock.one()?, vec![user], Target::Gift(id), by).await?;
            tx.defer(admin_log::entry(call, "gift.revoke", id, input));
            let carried = sql!(
                "SELECT user_key, number FROM perks.gifts
                 WHERE user_key = (SELECT current_key FROM perks.merges WHERE user_key = $1) AND (carried_key, carried_number) = ($1, $2)",
                id.user,
                id.number,
            );
            let latest = gift_id(tx, carried).await?.unwrap_or(id);
            record::read(tx, latest).await
        })
        .await
    })
    .await
}

async fn gift_id(tx: &mut Session, query: Sql) -> Result<Option<GiftId>> {
    Ok(tx.query(query).await?.0.pop().map(|row| GiftId { user: row.get(0), number: row.get(1) }))
}
