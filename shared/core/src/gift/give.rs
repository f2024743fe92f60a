//! Giving: the same code serves one user and a chunk of thousands.

use postgres_types::Json;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Gift, GiftId, Refusal, Reward, record};
use crate::db::{Session, column, sql};
use crate::ids::{CampaignId, UserKey};
use crate::settings::Clock;
use crate::time::Time;
use crate::user::{self, User};
use crate::values::{Note, UserId};
use crate::{Call, Db, Result, admin_log};

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct GiftIn {
    pub reward: Reward,
    pub reason: Note,
}

#[derive(Default)]
pub(crate) struct Origin {
    pub campaign: Option<CampaignId>,
    pub actor: Option<String>,
    pub reason: Option<Note>,
}

struct Given {
    id: GiftId,
    length_micros: i64,
    before: Option<Time>,
    after: Option<Time>,
}

fn give_to(user: &mut User, reward: Reward, clock: &Clock) -> Result<Given, Refusal> {
    if user.closed {
        return Err(Refusal::UserClosed);
    }
    let before = user.access.until(clock.now);
    let length_micros = reward.extend(&mut user.access, clock.now, clock.zone())?;
    user.gift_count += 1;
    let id = GiftId { user: user.key, number: user.gift_count };
    Ok(Given { id, length_micros, before, after: user.access.until(clock.now) })
}

/// Gives the reward to locked users. Those who cannot have it are taken out of `users` and returned.
pub(crate) async fn give(
    tx: &mut Session,
    clock: &Clock,
    users: &mut Vec<User>,
    reward: Reward,
    origin: Origin,
) -> Result<Vec<(UserKey, Refusal)>> {
    let mut gifts = Vec::with_capacity(users.len());
    let mut refused = Vec::new();
    users.retain_mut(|user| {
        let outcome = give_to(user, reward, clock);
        outcome.map(|given| gifts.push(given)).map_err(|why| refused.push((user.key, why))).is_ok()
    });
    tx.defer(user::save(users));
    tx.defer(sql!(
        "INSERT INTO perks.gifts (
             user_key, number, length_micros, access_before, access_after,
             given_at, reward, campaign_id, actor, reason
         )
         SELECT *, $6::timestamptz, $7::jsonb, $8::bigint, $9::text, $10::text
         FROM unnest($1::bigint[], $2::integer[], $3::bigint[], $4::timestamptz[], $5::timestamptz[])",
        column(&gifts, |gift| gift.id.user),
        column(&gifts, |gift| gift.id.number),
        column(&gifts, |gift| gift.length_micros),
        column(&gifts, |gift| gift.before),
        column(&gifts, |gift| gift.after),
        clock.now,
        Json(reward),
        origin.campaign,
        origin.actor,
        origin.reason,
    ));
    Ok(refused)
}

/// A support gift. The user must be known: a mistyped id must not look like success.
pub async fn give_one(db: &Db, call: &Call, id: &UserId, input: &GiftIn) -> Result<Gift> {
    let mut tx = db.begin_call(call);
    let (user, clock) = user::lock_known(&mut tx, id).await?;
    let mut users = vec![user];
    let origin = Origin {
        actor: Some(call.actor.clone()),
        reason: Some(input.reason.clone()),
        ..Origin::default()
    };
    if let Some((_, refusal)) = give(&mut tx, &clock, &mut users, input.reward, origin).await?.pop()
    {
        return Err(refusal.into());
    }
    let gift_id = GiftId { user: users[0].key, number: users[0].gift_count };
    tx.defer(admin_log::entry(call, "gift.give", id, input));
    let gift = record::read(&mut tx, gift_id).await?;
    tx.finish(gift).await
}
