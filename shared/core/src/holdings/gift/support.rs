//! A gift from staff to one user.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Gift, Origin, Reward, Source, give, load_wallet, store};
use crate::call::Outcome;
use crate::clock::Clock;
use crate::db::{Changes, Session};
use crate::points::{Partial, Wallet};
use crate::time::MICROS_PER_SECOND;
use crate::user::{self, UserWrite};
use crate::values::{Note, UserId};
use crate::{Call, Jobs, Result, admin_log, daily_limits, subscription};

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct GiftIn {
    pub reward: Reward,
    pub reason: Note,
}

pub async fn give_one(
    jobs: &Jobs,
    call: &Call,
    user: &UserId,
    input: &GiftIn,
) -> Result<Outcome<Gift>> {
    input.reward.check_is_no_code()?;
    let gift = user::write(&jobs.db, call, user, &SupportGift { call, user, input }).await?;
    if input.reward.is_time() {
        subscription::defer_if_ready(jobs, user).await;
    }
    Ok(gift)
}

struct SupportGift<'a> {
    call: &'a Call,
    user: &'a UserId,
    input: &'a GiftIn,
}

impl UserWrite for SupportGift<'_> {
    type State = (Wallet<Partial>, Clock);
    type Reply = Gift;

    const CREATES_USER: bool = false;

    async fn read(&self, session: &mut Session, user: &UserId) -> Result<Option<Self::State>> {
        let rows = session.query(user::read(user)).await?;
        let Some((user, clock)) = rows.optional()?.zip(rows.optional()?) else { return Ok(None) };
        Ok(Some((load_wallet(session, &clock, user, self.input.reward).await?, clock)))
    }

    fn decide(&self, (mut wallet, clock): Self::State, changes: &mut Changes) -> Result<Gift> {
        let (GiftIn { reward, reason }, actor) = (self.input, Some(self.call.actor.clone()));
        let origin =
            Origin { actor: actor.clone(), reason: Some(reason.clone()), ..Origin::default() };
        let given = give(&mut wallet, *reward, &origin, &clock)?;
        let gift = Gift {
            id: given.id,
            user_id: self.user.clone(),
            source: Source::Support,
            campaign_id: None,
            batch_id: None,
            serial: None,
            reference: None,
            code_serial: None,
            name: None,
            title: None,
            reward: *reward,
            seconds: given.length_micros / MICROS_PER_SECOND,
            lot_id: given.lot,
            given_at: clock.now,
            before: given.before,
            after: given.after,
            actor,
            reason: Some(reason.to_string()),
            revoked: None,
        };
        store(changes, &[wallet], &[given], *reward, origin, &clock);
        changes.write(daily_limits::charge(self.call, reward.worth()));
        changes.write(admin_log::entry(self.call, "gift.give", self.user, self.input));
        Ok(gift)
    }
}
