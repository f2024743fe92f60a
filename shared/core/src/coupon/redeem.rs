//! Redeeming a code. Lock order: the batch (shared), the user, the code.

use postgres_from_row::FromRow;
use postgres_types::Json;
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use super::rules::{Offer, REDEEM_ATTEMPTS, Verdict};
use super::{Code, Refusal};
use crate::access::{Access, Holdings, Queued, Standing, Tier};
use crate::db::{Rows, Session, Sql, retrying, sql};
use crate::gift::{self, Given, Origin, Reward};
use crate::ids::BatchId;
use crate::points::Wallet;
use crate::schema::LockSpace;
use crate::settings::Clock;
use crate::time::Time;
use crate::user::{self, User};
use crate::values::UserId;
use crate::{Call, Db, Error, Result, admin_log};

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CodeIn {
    pub code: Code,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Redeemed {
    pub reward: Reward,
    #[serde(flatten)]
    pub standing: Standing,
}

/// Everything about the user that the rules look at.
#[derive(FromRow)]
struct Applicant {
    #[from_row(flatten)]
    user: User,
    version: i64,
    redeem_attempts: Option<Vec<Time>>,
    #[from_row(flatten)]
    holdings: Holdings,
    #[from_row(flatten)]
    clock: Clock,
}

fn read(user: &UserId, code: &Code) -> Sql {
    sql!(include_str!("applicant.sql"), user.clone(), code.folded())
}

fn offer(rows: &Rows, code: &Code) -> Result<Option<Offer>> {
    let found = rows.0.first().is_some_and(|row| row.get::<_, Option<i32>>("serial").is_some());
    Ok(if found { code.pick(rows.all()?, |offer: &Offer| &offer.spelling) } else { None })
}

fn reply(
    offer: &Offer,
    access: &Access,
    holdings: &Holdings,
    given: Option<&Given>,
    now: Time,
) -> Redeemed {
    let new = given.map(|given| Queued {
        number: given.id.number,
        micros: given.length_micros,
        source: Tier::Coupon,
    });
    let queue: Vec<_> = new.into_iter().chain(holdings.queue()).collect();
    Redeemed { reward: offer.reward.0, standing: Standing::of(access, &queue, now) }
}

pub async fn redeem(db: &Db, call: &Call, user: &UserId, code: &Code) -> Result<Redeemed> {
    match redeem_quickly(db, call, user, code).await? {
        Some(redeemed) => Ok(redeemed),
        None => retrying(|| redeem_locked(db, call, user, code)).await,
    }
}

/// The usual success, as one read and one conditional write. It tells a caller nothing else, since
/// any other answer must first be counted as an attempt.
async fn redeem_quickly(
    db: &Db,
    call: &Call,
    id: &UserId,
    code: &Code,
) -> Result<Option<Redeemed>> {
    let mut session = db.session();
    let rows = session.query(read(id, code)).await?;
    let Some(Applicant { user, version, redeem_attempts, holdings, clock }) = rows.optional()?
    else {
        return Ok(None);
    };
    let Ok(attempts) = REDEEM_ATTEMPTS.count(redeem_attempts, clock.now) else { return Ok(None) };
    let grants_time = |offer: &Offer| {
        !offer.reward.0.is_points()
            && offer.judge(&user.access, &holdings, clock.now) == Ok(Verdict::Grant)
    };
    let Some(offer) = offer(&rows, code)?.filter(grants_time) else { return Ok(None) };
    let mut wallet = Wallet::new(user, clock.now);
    let Ok(given) = gift::give_to(&mut wallet, offer.reward.0, &clock) else { return Ok(None) };
    let redeemed = reply(&offer, &wallet.user.access, &holdings, Some(&given), clock.now);

    let write = sql!(
        include_str!("quick_redeem.sql"),
        given.id.user,
        version,
        offer.batch_id,
        offer.batch_version,
        offer.serial,
        given.id.number,
        clock.now,
        wallet.user.access.free_micros,
        attempts,
        given.length_micros,
        given.before,
        given.after,
        Json(offer.reward.0),
        call.idempotency.map(|key| key.lock_id()),
        call.idempotency.map(|key| key.key_hash),
        call.idempotency.map(|key| key.request_hash),
        serde_json::to_string(&redeemed)?,
        LockSpace::Batch as i32,
        call.idempotency.and_then(|key| key.holder),
        call.by_staff.then(|| call.actor.clone()),
    );
    match session.query(write).await {
        Ok(written) => Ok(Some(redeemed).filter(|_| !written.is_empty())),
        Err(Error::Contended(_)) => Ok(None),
        Err(error) => Err(error),
    }
}

async fn redeem_locked(db: &Db, call: &Call, id: &UserId, code: &Code) -> Result<Redeemed> {
    let mut tx = db.begin_call(call);
    let lock_batches = sql!(
        "SELECT batch_id, pg_advisory_xact_lock_shared($1, batch_id::integer)
         FROM perks.coupons WHERE folded = $2",
        LockSpace::Batch as i32,
        code.folded(),
    );
    let [locked, _, _, rows] = tx
        .flight([
            lock_batches,
            user::create_missing(vec![id.clone()]),
            user::lock(id),
            read(id, code),
        ])
        .await?;
    let locked: Vec<BatchId> = locked.values()?;
    let applicant: Applicant = rows.one()?;
    let attempts = REDEEM_ATTEMPTS.count(applicant.redeem_attempts.clone(), applicant.clock.now)?;
    tx.defer(sql!(
        "UPDATE perks.users SET version = version + 1, redeem_attempts = $2 WHERE key = $1",
        applicant.user.key,
        attempts,
    ));

    let offer = offer(&rows, code)?.filter(|offer| locked.contains(&offer.batch_id));
    let coupon =
        offer.as_ref().map(|offer| json!({ "batch_id": offer.batch_id, "serial": offer.serial }));
    match grant(&mut tx, applicant, offer).await {
        Ok(redeemed) => {
            tx.defer(admin_log::if_by_staff(call, "coupon.redeem", id, &coupon));
            tx.finish(redeemed).await
        }
        // A refusal commits too, for the attempt that it counted.
        Err(
            refusal @ (Error::Coupon(_) | Error::Gift(_) | Error::Migration(_) | Error::Points(_)),
        ) => tx.commit().await.and(Err(refusal)),
        Err(error) => Err(error),
    }
}

async fn grant(tx: &mut Session, applicant: Applicant, offer: Option<Offer>) -> Result<Redeemed> {
    let Applicant { user, holdings, clock, .. } = applicant;
    let offer = offer.ok_or(Refusal::CouponNotFound)?;
    if offer.judge(&user.access, &holdings, clock.now)? == Verdict::Repeat {
        return Ok(reply(&offer, &user.access, &holdings, None, clock.now));
    }
    let mut access = user.access;
    let origin = Origin { coupon: Some((offer.batch_id, offer.serial)), ..Origin::default() };
    let given = gift::give_single(tx, &clock, user, offer.reward.0, origin).await?;
    access.add(given.length_micros, clock.now);
    // Last, so that a crowd on one shared code holds its row only for the commit. If the code has
    // run out meanwhile, `within_cap` fails the transaction, and the next try says so.
    tx.defer(sql!(
        "UPDATE perks.coupons SET redeemed = redeemed + 1 WHERE batch_id = $1 AND serial = $2",
        offer.batch_id,
        offer.serial,
    ));
    Ok(reply(&offer, &access, &holdings, Some(&given), clock.now))
}
