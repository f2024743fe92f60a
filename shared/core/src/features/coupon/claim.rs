//! Claiming an offer, which redeems the code behind it.

use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use super::redeem::{self, REDEEMER, Redeemed};
use super::rules::{FoundCode, Verdict};
use crate::call::Outcome;
use crate::clock::Clock;
use crate::db::{Changes, LockSpace, Session, Sql, sql};
use crate::points::{Partial, Wallet};
use crate::user::{self, User, UserWrite};
use crate::values::{OfferKey, Reference, UserId};
use crate::{Call, Error, Jobs, Result, admin_log, gift};

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ClaimIn {
    /// What it is claimed for, such as the id of an invitation. The same reference again gives nothing more.
    pub reference: Reference,
}

pub async fn claim(
    jobs: &Jobs,
    call: &Call,
    user: &UserId,
    key: &OfferKey,
    input: &ClaimIn,
) -> Result<Outcome<Redeemed>> {
    let claim = Claim { call, user, key, reference: &input.reference };
    redeem::move_the_charge(jobs, user, user::write(&jobs.db, call, user, &claim).await?).await
}

struct Claim<'a> {
    call: &'a Call,
    user: &'a UserId,
    key: &'a OfferKey,
    reference: &'a Reference,
}

struct State {
    user: User,
    clock: Clock,
    offer: FoundCode,
    /// Or the reason why it cannot take the reward now.
    wallet: Result<Wallet<Partial>>,
}

const BEHIND_THE_OFFER: &str = "SELECT state.* FROM perks.batches,
    LATERAL (SELECT * FROM perks.coupon_states WHERE batch_id = batches.id AND serial = 1 OFFSET 0) AS state WHERE offer_key = $2";

impl UserWrite for Claim<'_> {
    type State = State;
    type Reply = Redeemed;
    const CREATES_USER: bool = true;

    fn earlier_lock(&self, _: &UserId) -> Option<Sql> {
        Some(sql!(
            "SELECT pg_advisory_xact_lock_shared($1, id::integer) FROM perks.batches WHERE offer_key = $2",
            LockSpace::Batch as i32,
            self.key.clone(),
        ))
    }

    async fn read(&self, session: &mut Session, id: &UserId) -> Result<Option<State>> {
        let rows = session
            .query(sql!(BEHIND_THE_OFFER, id.clone(), self.key.clone()).inside(REDEEMER))
            .await?;
        let Some((user, clock)) = rows.optional::<User>()?.zip(rows.optional()?) else {
            return Ok(None);
        };
        rows.0[0].try_get::<_, Option<i32>>("serial")?.ok_or(Error::NotFound("offer"))?;
        let offer: FoundCode = rows.one()?;
        match gift::load_wallet(session, &clock, user.clone(), offer.reward).await {
            wallet @ (Ok(_) | Err(Error::Refused { .. })) => {
                Ok(Some(State { user, clock, offer, wallet }))
            }
            Err(fault) => Err(fault),
        }
    }

    fn decide(
        &self,
        State { user, clock, offer, wallet }: State,
        changes: &mut Changes,
    ) -> Result<Redeemed> {
        if offer.judge_claim(self.reference, clock.now)? == Verdict::Repeat {
            return Ok(Redeemed { reward: offer.reward, status: user.access.status(&clock) });
        }
        let redeemed = redeem::grant(
            self.call,
            &offer,
            Some((self.key.clone(), self.reference.clone())),
            wallet?,
            &clock,
            changes,
        )?;
        changes.write(admin_log::if_by_staff(
            self.call,
            "user.claim",
            self.user,
            &json!({ "offer": self.key }),
        ));
        Ok(redeemed)
    }
}
