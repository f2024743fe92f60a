//! Giving: the same rule and the same store serve one user and a chunk of thousands.

use std::collections::HashMap;

use postgres_types::Json;

use super::events::{GiftEffect, WhatWasGiven};
use super::{Refusal, Reward, Source};
use crate::access::events::ChargeMoved;
use crate::clock::Clock;
use crate::db::{Changes, Session, for_rows};
use crate::free_time::Tier;
use crate::ids::{BatchId, CampaignId, GiftId, LotId, UserKey};
use crate::points::load::{self, Purpose};
use crate::points::{self, EntryDetails, Partial, PointsSource, Wallet};
use crate::time::{MICROS_PER_SECOND, Time};
use crate::user::User;
use crate::values::{Note, OfferKey, Reference};
use crate::{Error, Result, event};

#[derive(Default)]
pub(crate) struct Origin {
    pub campaign: Option<CampaignId>,
    /// The repeating campaign, if that campaign is one of its runs.
    pub series: Option<CampaignId>,
    /// For a reward of a code, each recipient's.
    pub codes: HashMap<UserKey, OwnCode>,
    /// A batch and a serial.
    pub coupon: Option<(BatchId, i32)>,
    /// If that batch is an offer, its key and what it was claimed for.
    pub claim: Option<(OfferKey, Reference)>,
    /// What the user is told it is.
    pub title: Option<String>,
    pub actor: Option<String>,
    pub reason: Option<Note>,
}

/// A code that only one user can redeem.
pub(crate) struct OwnCode {
    pub serial: i32,
    pub printed: String,
    pub valid_until: Option<Time>,
}

impl Origin {
    fn source(&self) -> PointsSource {
        match (self.series.or(self.campaign), self.coupon) {
            (Some(id), _) => PointsSource::Campaign(id),
            (_, Some(_)) => PointsSource::Coupons,
            _ => PointsSource::Staff,
        }
    }
}

pub(crate) struct Given {
    pub id: GiftId,
    pub length_micros: i64,
    pub lot: Option<LotId>,
    pub before: Option<Time>,
    pub after: Option<Time>,
    code_serial: Option<i32>,
    /// Of its points or its code.
    expires_at: Option<Time>,
    effect: GiftEffect,
    charge_moved: Option<ChargeMoved>,
}

/// The rule. A user who is refused is left as they were.
pub(crate) fn give(
    wallet: &mut Wallet<Partial>,
    reward: Reward,
    origin: &Origin,
    clock: &Clock,
) -> Result<Given> {
    let points = reward.points(clock)?;
    if wallet.user.closed {
        return Err(Refusal::UserClosed.into());
    }
    let id = GiftId { user: wallet.user.key, number: wallet.user.gift_count + 1 };
    let (before, charge_before) =
        (wallet.user.access.until(clock.now), wallet.user.access.next_charge_at(clock.now));
    let source = if origin.coupon.is_some() { Tier::Coupon } else { Tier::Gift };
    let length_micros = reward.extend(&mut wallet.user.access, source, clock)?;
    let earn = |(points, expires_at)| {
        wallet.earn(points, expires_at, origin.source(), EntryDetails::gift(id.number))
    };
    let lot = points.map(earn).transpose()?;
    wallet.user.gift_count = id.number;
    let (after, is_time) = (wallet.user.access.until(clock.now), reward.is_time());
    let code = origin.codes.get(&id.user);
    let effect = GiftEffect {
        gift_id: id,
        seconds: is_time.then_some(length_micros / MICROS_PER_SECOND),
        access_until: after.filter(|_| is_time),
        balance: lot.map(|_| wallet.balance()),
        debt: lot.map(|_| wallet.user.debt),
        code: code.map(|code| code.printed.clone()),
    };
    let expires_at =
        points.and_then(|(_, expires_at)| expires_at).or(code.and_then(|code| code.valid_until));
    let code_serial = code.map(|code| code.serial);
    let charge_moved = ChargeMoved::since(charge_before, &wallet.user.access, clock.now);
    Ok(Given {
        id,
        length_micros,
        lot,
        before,
        after,
        code_serial,
        expires_at,
        effect,
        charge_moved,
    })
}

fn purpose(reward: Reward) -> Purpose {
    if reward.is_points() { Purpose::Points } else { Purpose::FreeTimeOnly }
}

/// As much of one user's wallet as [`give`] needs for this reward.
pub(crate) async fn load_wallet(
    session: &mut Session,
    clock: &Clock,
    user: User,
    reward: Reward,
) -> Result<Wallet<Partial>> {
    Ok(load::partial(session, clock, vec![user], purpose(reward)).await?.remove(0))
}

/// Stores the wallets, the gifts that went into them, and their events.
pub(crate) fn store(
    changes: &mut Changes,
    wallets: &[Wallet<Partial>],
    gifts: &[Given],
    reward: Reward,
    origin: Origin,
    clock: &Clock,
) {
    points::store::add(changes, wallets, clock);
    let batch_id = origin.coupon.map(|(batch, _)| batch);
    let (offer, reference) = origin.claim.unzip();
    let what = WhatWasGiven {
        source: Source::of(origin.campaign, batch_id, offer.is_some()),
        campaign_id: origin.campaign,
        series_id: origin.series,
        offer,
        batch_id,
        title: origin.title,
        reward,
        expires_at: gifts.first().and_then(|gift| gift.expires_at),
    };
    changes.add_events(event::record_sharing(
        clock,
        &what,
        gifts.iter().map(|gift| (gift.id.user, gift.effect.clone())),
    ));
    changes.add_events(event::record(
        clock,
        gifts.iter().filter_map(|gift| Some((gift.id.user, gift.charge_moved.clone()?))),
    ));
    changes.write(wallets.first().map(|wallet| for_rows!(
        "INSERT INTO perks.gifts (
             user_key, number, length_micros, lot_number, access_before, access_after, code_serial,
             given_at, reward, campaign_id, actor, reason, batch_id, serial, reference, reference_hash
         )
         SELECT unnest($1::bigint[]), unnest($2::integer[]), unnest($3::bigint[]), unnest($4::integer[]),
             unnest($5::timestamptz[]), unnest($6::timestamptz[]), unnest($7::integer[]),
             $8::timestamptz, $9::jsonb, $10::bigint, $11::text, $12::text, $13::bigint, $14::integer, $15::text,
            sha256(convert_to($15, 'UTF8'))",
        gifts,
        |gift| [
            gift.id.user,
            gift.id.number,
            gift.length_micros,
            gift.lot,
            gift.before,
            gift.after,
            gift.code_serial,
        ],
        wallet.now,
        Json(reward),
        origin.campaign,
        origin.actor,
        origin.reason,
        batch_id,
        origin.coupon.map(|(_, serial)| serial),
        reference,
    )));
}

/// Gives the reward to locked users, and returns those who were refused.
pub(crate) async fn give_to_all(
    tx: &mut Session,
    clock: &Clock,
    users: Vec<User>,
    reward: Reward,
    origin: Origin,
) -> Result<Vec<(UserKey, Error)>> {
    // A reward that cannot be given now refuses the whole job, and not each user.
    reward.points(clock)?;
    let mut wallets = load::partial(tx, clock, users, purpose(reward)).await?;
    let (mut gifts, mut refused) = (Vec::with_capacity(wallets.len()), Vec::new());
    wallets.retain_mut(|wallet| {
        let given = give(wallet, reward, &origin, clock).map(|given| gifts.push(given));
        given.map_err(|why| refused.push((wallet.user.key, why))).is_ok()
    });
    let mut changes = Changes::default();
    store(&mut changes, &wallets, &gifts, reward, origin, clock);
    tx.defer(changes.into_statement());
    Ok(refused)
}
