//! Revoking: only the unused part of that one gift goes, and later gifts move up.

use std::collections::HashMap;

use postgres_from_row::FromRow;

use super::{Gift, GiftId, record};
use crate::access::{Queue, read_queues};
use crate::db::{Session, column, sql};
use crate::ids::{CampaignId, UserKey};
use crate::settings::Clock;
use crate::user::{self, User};
use crate::values::Reason;
use crate::{Call, Db, Error, Result, admin_log};

/// Which of a user's gifts to revoke.
pub(crate) enum Target {
    Number(i32),
    Campaign(CampaignId),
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
}

/// Revokes the matching gifts of locked users. A gift that is already revoked stays as it is.
pub(crate) async fn revoke(
    tx: &mut Session,
    clock: &Clock,
    mut users: Vec<User>,
    target: Target,
    by: Revoker,
) -> Result<()> {
    let keys = column(&users, |user| user.key);
    let (number, campaign) = match target {
        Target::Number(number) => (Some(number), None),
        Target::Campaign(campaign) => (None, Some(campaign)),
    };
    let revocable = sql!(include_str!("revocable.sql"), keys.clone(), number, campaign);
    let [gifts, queues] = tx.flight([revocable, read_queues(keys)]).await?;
    let gifts: Vec<Revocable> = gifts.all()?;
    let mut queues: HashMap<_, _> =
        queues.all::<Queue>()?.into_iter().map(|queue| (queue.key, queue.newest_first())).collect();

    users.sort_unstable_by_key(|user| user.key);
    let mut removed_micros = Vec::with_capacity(gifts.len());
    for gift in &gifts {
        let position = users.partition_point(|user| user.key < gift.user_key);
        let queue = queues.entry(gift.user_key).or_default();
        removed_micros.push(users[position].access.remove(gift.number, queue, clock.now));
    }

    tx.defer(user::save(&users));
    tx.defer(sql!(
        "INSERT INTO perks.revocations
             (user_key, gift_number, campaign_id, removed_micros, revoked_at, actor, reason)
         SELECT *, $5::timestamptz, $6::text, $7::text
         FROM unnest($1::bigint[], $2::integer[], $3::bigint[], $4::bigint[])",
        column(&gifts, |gift| gift.user_key),
        column(&gifts, |gift| gift.number),
        column(&gifts, |gift| gift.campaign_id),
        removed_micros,
        clock.now,
        by.actor,
        by.reason,
    ));
    Ok(())
}

/// Revokes a support gift, or one user's grant.
pub async fn revoke_one(db: &Db, call: &Call, id: GiftId, input: &Reason) -> Result<Gift> {
    let mut tx = db.begin_call(call);
    let [user, clock] = tx.flight([user::lock_key(id.user), Clock::read()]).await?;
    let user = user.optional()?.ok_or(Error::NotFound("gift"))?;
    let by = Revoker { actor: call.actor.clone(), reason: input.reason.to_string() };
    revoke(&mut tx, &clock.one()?, vec![user], Target::Number(id.number), by).await?;
    tx.defer(admin_log::entry(call, "gift.revoke", id, input));
    let gift = record::read(&mut tx, id).await?;
    tx.finish(gift).await
}
