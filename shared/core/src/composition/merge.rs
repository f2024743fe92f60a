//! Merging one user into another. No history is rewritten: what the one holds is booked out, and booked in
//! for the other.

use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use crate::access::AccessStatus;
use crate::call::Outcome;
use crate::clock::Clock;
use crate::db::{LockSpace, Session, retrying, sql};
use crate::error::Refuses;
use crate::event::{self, EventData, EventType};
use crate::points::{WalletTotals, load, store};
use crate::subscription::{self, merge_and_erase};
use crate::time::MICROS_PER_SECOND;
use crate::user::{self, Aliases, User};
use crate::values::UserId;
use crate::{Call, Error, Jobs, Result, admin_log, gift, limits, message, points};

#[derive(Debug, Serialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum Refusal {
    #[error("the user {from} has already been merged into {into}")]
    AlreadyMerged { from: String, into: String },
    #[error("users cannot be merged while the bridge to an old ledger is installed")]
    BridgeIsInUse,
}

impl Refuses for Refusal {}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct MergeIn {
    /// The user who goes. Afterwards their id leads to the survivor.
    pub from: UserId,
    /// Say what would come of it, and change nothing.
    pub dry_run: Option<bool>,
}

/// The survivor afterwards.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Merged {
    pub dry_run: bool,
    pub user_id: UserId,
    #[serde(flatten)]
    pub status: AccessStatus,
    #[serde(flatten)]
    pub points: WalletTotals,
    pub moved: Moved,
}

/// What the user who went had.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
pub struct Moved {
    #[serde(flatten)]
    pub points: WalletTotals,
    pub free_seconds: i64,
    pub subscriptions: usize,
}

/// Another user was merged into this one. The points that moved have events of their own, under both users.
#[derive(Serialize, ToSchema)]
pub struct UserMerged {
    merged_user_id: Option<UserId>,
    free_seconds: i64,
}

impl EventData for UserMerged {
    const TYPE: EventType = EventType::UserMerged;
}

/// The survivor is created if need be.
pub async fn merge(
    jobs: &Jobs,
    call: &Call,
    into: &UserId,
    input: &MergeIn,
) -> Result<Outcome<Merged>> {
    if input.from == *into {
        return Err(Error::invalid(
            "from",
            message!("must_be_another_user", "must be another user"),
        ));
    }
    let merge = async |tx: &mut Session| merge_once(tx, call, into, input).await;
    if input.dry_run == Some(true) {
        // It is done, and rolled back.
        return retrying(|| async { merge(&mut jobs.db.begin()).await }).await.map(Outcome::Fresh);
    }
    let merged = retrying(|| call.once(jobs.db.begin(), merge)).await?;
    subscription::defer_if_ready(jobs, into).await;
    Ok(merged)
}

async fn merge_once(
    tx: &mut Session,
    call: &Call,
    into: &UserId,
    input: &MergeIn,
) -> Result<Merged> {
    tx.defer((input.dry_run != Some(true)).then(|| LockSpace::Identities.exclusive(0)));
    let (into, [leaver, survivor], clock) = lock_both(tx, &input.from, into).await?;
    let (from_key, into_key) = (leaver.key, survivor.key);
    let mut leaver = load::with_every_lot(tx, &clock, leaver).await?;
    let mut survivor = load::all_whole(tx, &clock, vec![survivor]).await?.remove(0);
    let lot_offset = survivor.user.lot_count;
    let had = survivor.absorb(&mut leaver, &call.actor);
    let points = survivor.totals();
    if points.balance > limits::BALANCE {
        return Err(points::Refusal::BalanceLimit.into());
    }
    let (micros, gifts) =
        gift::carry_over(tx, &mut leaver.user, &mut survivor.user, lot_offset, clock.now).await?;
    tx.defer(
        store::wallets(&[leaver.into_partial(), survivor.into_partial()], &clock).into_statement(),
    );
    tx.defer(gifts);
    let subscriptions =
        merge_and_erase::hand_over(tx, from_key, into_key, &clock, &call.actor).await?;

    let moved = Moved { points: had, free_seconds: micros / MICROS_PER_SECOND, subscriptions };
    let merged =
        UserMerged { merged_user_id: Some(input.from.clone()), free_seconds: moved.free_seconds };
    tx.defer(sql!(
        include_str!("merge.sql"),
        from_key,
        input.from.clone(),
        into_key,
        into.clone(),
        lot_offset,
        clock.now,
        call.actor.clone()
    ));
    tx.defer(event::record(&clock, [(into_key, merged)]));
    tx.defer(admin_log::entry(call, "user.merge", &into, &json!({ "from": input.from })));
    let status = tx.query(user::read(&into)).await?.one::<User>()?.access.status(&clock);
    Ok(Merged { dry_run: input.dry_run == Some(true), user_id: into, status, points, moved })
}

/// The survivor's id, both users, and the time.
async fn lock_both(
    tx: &mut Session,
    from: &UserId,
    into: &UserId,
) -> Result<(UserId, [User; 2], Clock)> {
    let aliases = Aliases::among(tx, vec![from.clone(), into.clone()]).await?;
    let already = |id: &UserId| Refusal::AlreadyMerged {
        from: id.to_string(),
        into: aliases.current(id).to_string(),
    };
    if aliases.current(from) != from {
        return Err(already(from).into());
    } else if aliases.current(into) == from {
        return Err(already(into).into());
    }
    let into = aliases.current(into).clone();
    tx.defer(user::create_missing(vec![into.clone()]));
    let lock = sql!(
        "SELECT * FROM perks.accounts WHERE id IN ($1, $2) ORDER BY id FOR NO KEY UPDATE",
        from.clone(),
        into.clone()
    );
    let [users, clock, has_bridge] = tx
        .pipeline([lock, Clock::read(), sql!("SELECT to_regnamespace('perks_bridge') IS NOT NULL")])
        .await?;
    if has_bridge.value()? {
        return Err(Refusal::BridgeIsInUse.into());
    }
    let mut users: [User; 2] = users.all()?.try_into().map_err(|_| Error::NotFound("user"))?;
    if *from > into {
        users.reverse();
    }
    Ok((into, users, clock.one()?))
}
