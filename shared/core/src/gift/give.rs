//! Giving: the same code serves one user and a chunk of thousands.

use postgres_types::Json;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Gift, GiftId, Refusal, Reward, record};
use crate::db::{Session, column, retrying, sql};
use crate::ids::{BatchId, CampaignId, LotId, UserKey};
use crate::points::load::{self, Lots};
use crate::points::store;
use crate::points::{Memo, Wallet};
use crate::settings::Clock;
use crate::time::Time;
use crate::user::{self, User};
use crate::values::{Note, UserId};
use crate::{Call, Db, Error, Result, admin_log};

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct GiftIn {
    pub reward: Reward,
    pub reason: Note,
}

#[derive(Default)]
pub(crate) struct Origin {
    pub campaign: Option<CampaignId>,
    /// A batch and a serial.
    pub coupon: Option<(BatchId, i32)>,
    pub actor: Option<String>,
    pub reason: Option<Note>,
}

pub(crate) struct Given {
    pub id: GiftId,
    pub length_micros: i64,
    pub lot: Option<LotId>,
    pub before: Option<Time>,
    pub after: Option<Time>,
}

pub(crate) fn give_to(wallet: &mut Wallet, reward: Reward, clock: &Clock) -> Result<Given> {
    if wallet.user.closed {
        return Err(Refusal::UserClosed.into());
    }
    let id = GiftId { user: wallet.user.key, number: wallet.user.gift_count + 1 };
    let before = wallet.user.access.until(clock.now);
    let length_micros = reward.extend(&mut wallet.user.access, clock.now, clock.zone())?;
    let lot = match reward.points(clock)? {
        Some((points, expires_at)) => {
            Some(wallet.earn(points, expires_at, Memo::gift(id.number))?)
        }
        None => None,
    };
    wallet.user.gift_count = id.number;
    Ok(Given { id, length_micros, lot, before, after: wallet.user.access.until(clock.now) })
}

/// Gives the reward to locked users, and returns what came of it for each.
pub(crate) async fn give(
    tx: &mut Session,
    clock: &Clock,
    users: Vec<User>,
    reward: Reward,
    origin: Origin,
) -> Result<(Vec<Given>, Vec<(UserKey, Error)>)> {
    // Asked once for all, so that a reward that cannot be given now refuses the call and not each user.
    let lots = reward.points(clock)?.map_or(Lots::Untouched, |_| Lots::NearLimit);
    let mut wallets = load::open(tx, clock, users, lots).await?;
    let (mut gifts, mut refused) = (Vec::with_capacity(wallets.len()), Vec::new());
    wallets.retain_mut(|wallet| {
        let outcome = give_to(wallet, reward, clock);
        outcome
            .map(|given| gifts.push(given))
            .map_err(|why| refused.push((wallet.user.key, why)))
            .is_ok()
    });
    store::save(tx, &wallets).await?;
    tx.defer(sql!(
        "INSERT INTO perks.gifts (
             user_key, number, length_micros, lot_number, access_before, access_after,
             given_at, reward, campaign_id, actor, reason, batch_id, serial
         )
         SELECT unnest($1::bigint[]), unnest($2::integer[]), unnest($3::bigint[]), unnest($4::integer[]),
                unnest($5::timestamptz[]), unnest($6::timestamptz[]),
                $7::timestamptz, $8::jsonb, $9::bigint, $10::text, $11::text, $12::bigint, $13::integer",
        column(&gifts, |gift| gift.id.user),
        column(&gifts, |gift| gift.id.number),
        column(&gifts, |gift| gift.length_micros),
        column(&gifts, |gift| gift.lot),
        column(&gifts, |gift| gift.before),
        column(&gifts, |gift| gift.after),
        clock.now,
        Json(reward),
        origin.campaign,
        origin.actor,
        origin.reason,
        origin.coupon.map(|(batch, _)| batch),
        origin.coupon.map(|(_, serial)| serial),
    ));
    Ok((gifts, refused))
}

/// [`give`] for one user, whose refusal is the call's.
pub(crate) async fn give_single(
    tx: &mut Session,
    clock: &Clock,
    user: User,
    reward: Reward,
    origin: Origin,
) -> Result<Given> {
    let (mut gifts, mut refused) = give(tx, clock, vec![user], reward, origin).await?;
    gifts.pop().ok_or_else(|| refused.remove(0).1)
}

/// A support gift. The user must be known: a mistyped id must not look like success.
pub async fn give_one(db: &Db, call: &Call, id: &UserId, input: &GiftIn) -> Result<Gift> {
    retrying(|| async {
        let mut tx = db.begin_call(call);
        let (user, clock) = user::lock_known(&mut tx, id).await?;
        let (actor, reason) = (Some(call.actor.clone()), Some(input.reason.clone()));
        let origin = Origin { actor, reason, ..Origin::default() };
        let given = give_single(&mut tx, &clock, user, input.reward, origin).await?;
        tx.defer(admin_log::entry(call, "gift.give", id, input));
        let gift = record::read(&mut tx, given.id).await?;
        tx.finish(gift).await
    })
    .await
}
