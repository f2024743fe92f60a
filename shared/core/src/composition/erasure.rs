//! Erasing a user: what they hold is forfeited, and then `perks.erase_user` removes what names them.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::merge::Refusal;
use crate::clock::Clock;
use crate::db::{LockSpace, retrying, sql};
use crate::event::{self, EventData, EventType, upkeep};
use crate::points::{WalletTotals, load, old_ledger, store};
use crate::subscription::merge_and_erase;
use crate::time::MICROS_PER_SECOND;
use crate::user::{self, User};
use crate::values::UserId;
use crate::{Call, Db, Error, Result, admin_log};

#[derive(Clone, Copy, Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct DryRun {
    /// Say what would be forfeited, and change nothing.
    pub dry_run: Option<bool>,
}

/// What the user had, and so forfeits. Their debt is written off.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Forfeited {
    pub dry_run: bool,
    pub user_id: UserId,
    /// The ids that were merged into this user, which are erased too.
    pub merged_ids: Vec<UserId>,
    #[serde(flatten)]
    pub points: WalletTotals,
    pub free_seconds: i64,
    /// The end of paid time that has not yet ended.
    pub paid_until: Option<chrono::DateTime<chrono::Utc>>,
}

/// A user was erased. Its `user_id`, and that of their earlier events, is now a name that starts with `erased-`.
#[derive(Serialize, ToSchema)]
pub struct UserErased {
    free_seconds: i64,
}

impl EventData for UserErased {
    const TYPE: EventType = EventType::UserErased;
}

pub async fn erase(
    db: &Db,
    call: &Call,
    id: &UserId,
    DryRun { dry_run }: DryRun,
) -> Result<Forfeited> {
    let dry_run = dry_run == Some(true);
    if !dry_run {
        // Only the feed has an index of users, so the outbox is emptied into it first.
        upkeep::number_all(db).await?;
    }
    retrying(|| erase_once(db, call, id, dry_run)).await
}

async fn erase_once(db: &Db, call: &Call, id: &UserId, dry_run: bool) -> Result<Forfeited> {
    let mut tx = db.begin();
    tx.defer((!dry_run).then(|| LockSpace::Identities.exclusive(0)));
    let survivor = user::current_id(&mut tx, id).await?;
    if survivor != *id {
        // Refuse an id that was merged away. Following it would erase the surviving user, which a caller who is
        // cleaning up old ids does not intend.
        return Err(
            Refusal::AlreadyMerged { from: id.to_string(), into: survivor.to_string() }.into()
        );
    }
    tx.defer(old_ledger::lock_host_row(id));
    let lock = sql!(
        "SELECT *, ARRAY(SELECT merged_id FROM perks.merges WHERE current_key = key) AS merged_ids
         FROM perks.accounts WHERE id = $1 FOR NO KEY UPDATE",
        id.clone(),
    );
    let [found, clock] = tx.pipeline([lock, Clock::read()]).await?;
    let (mut user, clock): (User, Clock) =
        (found.optional()?.ok_or(Error::NotFound("user"))?, clock.one()?);
    merge_and_erase::check_erasable(&mut tx, user.key).await?;

    let (key, had) = (user.key, user.access.give_up(clock.now));
    let mut wallet = load::with_every_lot(&mut tx, &clock, user).await?;
    let forfeited = Forfeited {
        dry_run,
        user_id: survivor,
        merged_ids: found.0[0].try_get("merged_ids")?,
        points: wallet.forfeit(&call.actor),
        free_seconds: had.free_micros / MICROS_PER_SECOND,
        paid_until: had.paid_end().filter(|&until| until > clock.now),
    };
    if !dry_run {
        tx.defer(store::wallets(&[wallet.into_partial()], &clock).into_statement());
        tx.defer(event::record(
            &clock,
            [(key, UserErased { free_seconds: forfeited.free_seconds })],
        ));
        let name: String = tx.query(sql!("SELECT perks.erase_user($1)", key)).await?.value()?;
        tx.defer(admin_log::entry(call, "user.erase", name, &forfeited.points));
        tx.commit().await?;
    }
    Ok(forfeited)
}
