//! Revoking: only the unused part of that one gift goes, and later gifts move up.

use std::collections::HashMap;

use postgres_from_row::FromRow;

use super::{Gift, GiftId, record};
use crate::access::Reading;
use crate::db::{Session, column, retrying, sql};
use crate::ids::{BatchId, CampaignId, LotId, UserKey};
use crate::points::Memo;
use crate::points::load::{self, Lots};
use crate::points::store;
use crate::settings::Clock;
use crate::user::{self, User};
use crate::values::Reason;
use crate::{Call, Db, Error, Result, admin_log};

/// Which of a user's gifts to revoke.
pub(crate) enum Target {
    Number(i32),
    Campaign(CampaignId),
    /// From a batch, between two serials.
    Codes(BatchId, i32, i32),
}

#[derive(FromRow)]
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
}

/// Revokes the matching gifts of locked users. A gift that is already revoked stays as it is.
pub(crate) async fn revoke(
    tx: &mut Session,
    clock: &Clock,
    users: Vec<User>,
    target: Target,
    by: Revoker,
) -> Result<()> {
    let keys = column(&users, |user| user.key);
    let (mut number, mut campaign, mut batch, mut serials) = (None, None, None, (0, 0));
    match target {
        Target::Number(only) => number = Some(only),
        Target::Campaign(id) => campaign = Some(id),
        Target::Codes(id, first, last) => (batch, serials) = (Some(id), (first, last)),
    }
    let revocable = sql!(
        include_str!("revocable.sql"),
        keys.clone(),
        number,
        campaign,
        batch,
        serials.0,
        serials.1
    );
    let [gifts, readings] = tx.flight([revocable, Reading::of_keys(keys)]).await?;
    let (gifts, readings): (Vec<Revocable>, Vec<Reading>) = (gifts.all()?, readings.all()?);
    let mut queues: HashMap<_, _> =
        readings.into_iter().map(|reading| (reading.key, reading.holdings.queue())).collect();

    let lots: Vec<_> =
        gifts.iter().filter_map(|gift| Some((gift.user_key, gift.lot_number?))).collect();
    let needs = if lots.is_empty() { Lots::Untouched } else { Lots::None };
    let mut wallets = load::open(tx, clock, users, needs).await?;
    load::load_lots(tx, &mut wallets, &lots).await?;

    let (mut removed_micros, mut removed_points) = (Vec::new(), Vec::new());
    for gift in &gifts {
        let wallet = load::find(&mut wallets, gift.user_key);
        let queue = queues.entry(gift.user_key).or_default();
        removed_micros.push(wallet.user.access.remove(gift.number, queue, clock.now));
        removed_points
            .push(gift.lot_number.map_or(0, |lot| wallet.revoke(lot, Memo::gift(gift.number))));
    }

    store::save(tx, &wallets).await?;
    tx.defer(sql!(
        "INSERT INTO perks.revocations
             (user_key, gift_number, campaign_id, removed_micros, removed_points, revoked_at, actor, reason)
         SELECT unnest($1::bigint[]), unnest($2::integer[]), unnest($3::bigint[]), unnest($4::bigint[]),
                unnest($5::bigint[]), $6::timestamptz, $7::text, $8::text",
        column(&gifts, |gift| gift.user_key),
        column(&gifts, |gift| gift.number),
        column(&gifts, |gift| gift.campaign_id),
        removed_micros,
        removed_points,
        clock.now,
        by.actor,
        by.reason,
    ));
    Ok(())
}

/// Revokes a support gift, or one user's grant.
pub async fn revoke_one(db: &Db, call: &Call, id: GiftId, input: &Reason) -> Result<Gift> {
    retrying(|| async {
        let mut tx = db.begin_call(call);
        let [user, clock] = tx.flight([user::lock_key(id.user), Clock::read()]).await?;
        let user = user.optional()?.ok_or(Error::NotFound("gift"))?;
        let by = Revoker { actor: call.actor.clone(), reason: input.reason.to_string() };
        revoke(&mut tx, &clock.one()?, vec![user], Target::Number(id.number), by).await?;
        tx.defer(admin_log::entry(call, "gift.revoke", id, input));
        let gift = record::read(&mut tx, id).await?;
        tx.finish(gift).await
    })
    .await
}
