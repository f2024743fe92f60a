//! Creating a batch and drawing its codes, all or nothing.

use postgres_types::Json;
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use super::batch::{self, Batch, Cap};
use super::generate::{add_drawn, safe_length};
use super::{Code, Refusal, approval, code};
use crate::call::Outcome;
use crate::clock::Clock;
use crate::db::{Session, sql};
use crate::gift::Reward;
use crate::ids::BatchId;
use crate::message;
use crate::time::{Moment, Time};
use crate::values::{BoundedInt, Name};
use crate::{Call, Db, Error, Result, admin_log, limits};

const USUAL_LENGTH: i32 = 8;
const SHORTEST_SHARED_CODE: usize = 4;
const PREFIX_CHARS: usize = 12;

pub type Count = BoundedInt<0, { limits::CODES_PER_REQUEST }>;
pub type MoreCount = BoundedInt<1, { limits::CODES_PER_REQUEST }>;
pub type Length = BoundedInt<4, 24>;

/// Give `count` for single-use codes, or `code` and `max_redemptions` for one shared code.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct BatchIn {
    /// For staff alone.
    pub name: Name,
    /// The only name that those who redeem a code see. Without it they see none.
    pub title: Option<Name>,
    pub reward: Reward,
    /// 0 makes an empty batch, to import codes into or for a campaign to give from.
    pub count: Option<Count>,
    /// Up to 12 letters and digits.
    pub prefix: Option<String>,
    /// Random characters in each code. Unless given, 8, or more if that many are not safe.
    pub length: Option<Length>,
    pub code: Option<Code>,
    pub max_redemptions: Option<Cap>,
    pub valid_from: Option<Moment>,
    /// A bare date includes that day.
    pub valid_until: Option<Moment>,
    /// How many of the batch's codes one user may redeem; 1 unless given. A shared code gives once.
    pub per_user_limit: Option<Cap>,
    /// Queue free time for those who are paying, instead of refusing them.
    pub allow_subscribers: Option<bool>,
    /// Refuse those who have ever paid.
    pub only_new_users: Option<bool>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct MoreCodes {
    pub count: MoreCount,
}

impl BatchIn {
    fn check_shape(&self) -> Result<()> {
        let generated = self.count.is_some() || self.prefix.is_some() || self.length.is_some();
        let (field, problem) = match (&self.code, self.max_redemptions) {
            (Some(_), _) if generated => ("code", "cannot go with count, prefix or length".into()),
            (Some(_), None) => ("max_redemptions", message!("is_required", "is required")),
            (Some(code), _) if code.spelling().chars().count() < SHORTEST_SHARED_CODE => {
                ("code", message!("code_too_short", "must have at least 4 characters"))
            }
            (Some(_), _) if self.per_user_limit.is_some_and(|limit| limit.get() > 1) => (
                "per_user_limit",
                message!(
                    "shared_code_once",
                    "must be 1 for a shared code, which each user can redeem once"
                ),
            ),
            (None, Some(_)) => ("max_redemptions", "goes only with code".into()),
            (None, None) if self.count.is_none() => {
                ("count", message!("is_required", "is required"))
            }
            _ => return Ok(()),
        };
        Err(Error::invalid(field, problem))
    }

    fn prefix(&self) -> Result<String> {
        let prefix = code::spelling(self.prefix.as_deref().unwrap_or_default());
        if prefix.len() > PREFIX_CHARS || !prefix.chars().all(|c| c.is_ascii_alphanumeric()) {
            return Err(Error::invalid(
                "prefix",
                message!("bad_prefix", "must be up to 12 letters from A to Z and digits"),
            ));
        }
        Ok(prefix)
    }
}

pub async fn create(db: &Db, call: &Call, input: BatchIn) -> Result<Outcome<Batch>> {
    call.once(db.begin(), async |tx| {
        let clock: Clock = tx.query(Clock::read()).await?.one()?;
        input.check_shape()?;
        input.reward.check_is_no_code()?;
        let (prefix, count) = (input.prefix()?, input.count.map_or(0, Count::get));
        let (from, until) = window(input.valid_from, input.valid_until, &clock)?;
        let length = match input.length {
            Some(length) => length.get() as i32,
            None => safe_length(tx, &prefix, USUAL_LENGTH, count).await?,
        };
        let insert = sql!(
            "INSERT INTO perks.batches (
             name, reward, valid_from, valid_until, per_user_limit, allow_subscribers, shared,
             prefix, folded_prefix, length, created_by, title, only_new_users
         ) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13) RETURNING id",
            input.name.clone(),
            Json(input.reward),
            from,
            until,
            input.per_user_limit.map_or(1, Cap::get),
            input.allow_subscribers.unwrap_or(false),
            input.code.is_some(),
            prefix.clone(),
            code::fold(&prefix),
            length,
            call.actor.clone(),
            input.title.clone(),
            input.only_new_users.unwrap_or(false),
        );
        let id = tx.query(insert).await?.value()?;
        let batch: Batch = tx.query(Batch::read(id)).await?.one()?;
        match input.code.as_ref().zip(input.max_redemptions) {
            Some((code, cap)) => add_shared(tx, batch.id, code, cap).await?,
            None => add_drawn(tx, &batch, count, &[]).await?,
        }
        let batch = approval::review(tx, call, batch.id, 0).await?;
        tx.defer(admin_log::entry(call, "batch.create", batch.id, &batch));
        Ok(batch)
    })
    .await
}

/// The window of something new, which must not have closed already.
pub(super) fn window(
    from: Option<Moment>,
    until: Option<Moment>,
    clock: &Clock,
) -> Result<(Option<Time>, Option<Time>)> {
    let (from, until) =
        (from.map(|from| from.start(clock.zone())), until.map(|until| until.end(clock.zone())));
    batch::check_window(from, until)?;
    if until.is_some_and(|until| until <= clock.now) {
        return Err(Error::invalid(
            "valid_until",
            message!("must_be_in_the_future", "must be in the future"),
        ));
    }
    Ok((from, until))
}

pub async fn add(db: &Db, call: &Call, id: BatchId, more: MoreCodes) -> Result<Outcome<Batch>> {
    call.once(db.begin(), async |tx| {
        let (batch, _) = batch::lock(tx, id).await?;
        if batch.shared {
            return Err(Refusal::BatchIsShared.into());
        }
        add_drawn(tx, &batch, more.count.get(), &[]).await?;
        tx.defer(admin_log::entry(call, "batch.add", id, &json!({ "count": more.count })));
        approval::review(tx, call, id, batch.count).await
    })
    .await
}

async fn add_shared(tx: &mut Session, id: BatchId, code: &Code, cap: Cap) -> Result<()> {
    // Free the spelling of a shared code that was recalled before anybody redeemed it, so that it can be used again.
    // Blanking `folded` hides the old row from every look-up.
    tx.defer(sql!(
        "UPDATE perks.coupons SET folded = '', spelling = batch_id::text
         WHERE folded = $1 AND redeemed = 0
             AND (SELECT shared AND serial <@ disabled FROM perks.batches WHERE id = batch_id)",
        code.folded(),
    ));
    let insert = sql!(
        "INSERT INTO perks.coupons (batch_id, serial, code, spelling, folded, max_redemptions)
         SELECT $1, 1, $2, $3, $4, $5 WHERE NOT EXISTS (SELECT FROM perks.coupons WHERE folded = $4)
         ON CONFLICT DO NOTHING RETURNING serial",
        id,
        code.printed().to_owned(),
        code.spelling(),
        code.folded(),
        cap.get() as i32,
    );
    if tx.query(insert).await?.is_empty() {
        return Err(Refusal::CodeTaken.into());
    }
    tx.defer(batch::grow(id, 1));
    Ok(())
}
