//! Redeeming a code. Lock order: the batch (shared), the user, the code.

use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use super::rules::{FoundCode, REDEEM_ATTEMPTS, Verdict};
use super::{Code, Refusal, refused};
use crate::call::Outcome;
use crate::clock::Clock;
use crate::db::{Changes, LockSpace, Session, Sql, sql};
use crate::event::{self, EventData, EventType};
use crate::free_time::AccessStatus;
use crate::gift::{self, Origin, Reward};
use crate::ids::{BatchId, GiftId};
use crate::points::{Partial, Wallet};
use crate::user::{self, User, UserWrite};
use crate::values::{OfferKey, Reference, UserId};
use crate::{Call, Error, Jobs, Result, admin_log, daily_limits, subscription};

pub(super) const REDEEMER: &str = include_str!("redeemer.sql");

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CodeIn {
    pub code: Code,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Redeemed {
    pub reward: Reward,
    #[serde(flatten)]
    pub status: AccessStatus,
}

/// The user redeemed a code. A `gift.given` says what came of it.
#[derive(Serialize, ToSchema)]
pub struct CouponRedeemed {
    batch_id: BatchId,
    serial: i32,
    title: Option<String>,
    reward: Reward,
    gift_id: GiftId,
}

impl EventData for CouponRedeemed {
    const TYPE: EventType = EventType::CouponRedeemed;
}

pub async fn redeem(
    jobs: &Jobs,
    call: &Call,
    user: &UserId,
    code: &Code,
) -> Result<Outcome<Redeemed>> {
    let outcome = user::write(&jobs.db, call, user, &Redemption { call, user, code }).await?;
    move_the_charge(jobs, user, outcome).await
}

pub(super) async fn move_the_charge(
    jobs: &Jobs,
    user: &UserId,
    outcome: Outcome<Redeemed>,
) -> Result<Outcome<Redeemed>> {
    if matches!(&outcome, Outcome::Fresh(redeemed) if redeemed.status.next_charge_at.is_some()) {
        subscription::defer_if_ready(jobs, user).await;
    }
    Ok(outcome)
}

struct Redemption<'a> {
    call: &'a Call,
    user: &'a UserId,
    code: &'a Code,
}

struct State {
    user: User,
    clock: Clock,
    /// Read only for a batch that cares.
    has_paid: bool,
    /// The code, with the user's wallet or the reason why that cannot take its reward now.
    found: Option<(FoundCode, Result<Wallet<Partial>>)>,
}

impl UserWrite for Redemption<'_> {
    type State = State;
    type Reply = Redeemed;

    const CREATES_USER: bool = true;

    fn earlier_lock(&self, _: &UserId) -> Option<Sql> {
        Some(sql!(
            "SELECT pg_advisory_xact_lock_shared($1, batch_id::integer) FROM perks.coupons WHERE folded = $2",
            LockSpace::Batch as i32,
            self.code.folded(),
        ))
    }

    async fn read(&self, session: &mut Session, id: &UserId) -> Result<Option<State>> {
        let typed = sql!(
            "SELECT * FROM perks.typed_coupons WHERE typed_as = $2",
            id.clone(),
            self.code.folded()
        );
        let rows = session.query(typed.inside(REDEEMER)).await?;
        let Some((user, clock)) = rows.optional::<User>()?.zip(rows.optional()?) else {
            return Ok(None);
        };
        let alike = if rows.0[0].try_get::<_, Option<i32>>("serial")?.is_some() {
            rows.all()?
        } else {
            Vec::new()
        };
        let found = match self.code.pick(alike, |code: &FoundCode| &code.spelling) {
            None => None,
            Some(code) => match gift::load_wallet(session, &clock, user.clone(), code.reward).await
            {
                wallet @ (Ok(_) | Err(Error::Refused { .. })) => Some((code, wallet)),
                Err(fault) => return Err(fault),
            },
        };
        let has_paid = found.as_ref().is_some_and(|(code, _)| code.only_new_users)
            && session.query(sql!(include_str!("has_paid.sql"), user.key)).await?.value()?;
        Ok(Some(State { user, clock, has_paid, found }))
    }

    /// Every answer but "too many attempts" stores the attempt, so that no guess is free.
    fn decide(
        &self,
        State { mut user, clock, has_paid, found }: State,
        changes: &mut Changes,
    ) -> Result<Redeemed> {
        user.redeem_attempts = Some(REDEEM_ATTEMPTS.count(user.redeem_attempts.take(), clock.now)?);
        let coupon = found.as_ref().map(|(code, _)| (code.batch_id, code.serial));
        let outcome = match found {
            None => Err(Refusal::CouponNotFound.into()),
            Some((code, wallet)) => match code.judge(&user.access, has_paid, clock.now) {
                Ok(Verdict::Grant) => match self.grant(&code, wallet, &user, &clock, changes) {
                    Ok(redeemed) => return Ok(redeemed),
                    refused => refused,
                },
                Ok(Verdict::Repeat) => {
                    self.log(&code, changes);
                    Ok(Redeemed { reward: code.reward, status: user.access.status(&clock) })
                }
                Err(refusal) => Err(refusal.into()),
            },
        };
        changes.guard(user::store(&[&user]));
        if let Err(refusal) = &outcome {
            refused::record(changes, user.key, self.code, coupon, refusal, clock.now);
        }
        outcome
    }
}

impl Redemption<'_> {
    fn grant(
        &self,
        code: &FoundCode,
        wallet: Result<Wallet<Partial>>,
        user: &User,
        clock: &Clock,
        changes: &mut Changes,
    ) -> Result<Redeemed> {
        let mut wallet = wallet?;
        wallet.user.redeem_attempts.clone_from(&user.redeem_attempts);
        let redeemed = grant(self.call, code, None, wallet, clock, changes)?;
        self.log(code, changes);
        Ok(redeemed)
    }

    fn log(&self, code: &FoundCode, changes: &mut Changes) {
        let coupon = json!({ "batch_id": code.batch_id, "serial": code.serial });
        changes.write(admin_log::if_by_staff(self.call, "coupon.redeem", self.user, &coupon));
    }
}

/// Gives a code's reward and counts the redemption. With a claim, the code is the one behind that offer.
pub(super) fn grant(
    call: &Call,
    code: &FoundCode,
    claim: Option<(OfferKey, Reference)>,
    mut wallet: Wallet<Partial>,
    clock: &Clock,
    changes: &mut Changes,
) -> Result<Redeemed> {
    let &FoundCode { batch_id, serial, reward, .. } = code;
    let origin = Origin {
        coupon: Some((batch_id, serial)),
        claim,
        title: code.title.clone(),
        ..Origin::default()
    };
    let given = gift::give(&mut wallet, reward, &origin, clock)?;
    let status = wallet.user.access.status(clock);
    changes.guard(sql!(
        "SELECT CASE WHEN NOT perks.hold_batch($1, $2, $3) THEN perks.lost_race() END",
        LockSpace::Batch as i32,
        batch_id,
        code.batch_version,
    ));
    if origin.claim.is_none() {
        let redeemed = CouponRedeemed {
            batch_id,
            serial,
            title: code.title.clone(),
            reward,
            gift_id: given.id,
        };
        changes.add_events(event::record(clock, [(wallet.user.key, redeemed)]));
    }
    // If another user took the last use meanwhile, the `within_cap` constraint fails the whole statement, and the retry
    // refuses the code as used. This write is added first because PostgreSQL runs the first write last, which keeps a
    // shared code's row locked for the shortest time.
    changes.write(sql!(
        "UPDATE perks.coupons SET redeemed = CASE WHEN redeemed >= $3 THEN perks.lost_race() ELSE redeemed + 1 END
        WHERE batch_id = $1 AND serial = $2",
        batch_id,
        serial, code.approved_redemptions
    ));
    changes.write(daily_limits::charge(call, reward.worth()));
    gift::store(changes, &[wallet], &[given], reward, origin, clock);
    Ok(Redeemed { reward, status })
}
