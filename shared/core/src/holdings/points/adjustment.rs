//! Corrections by staff, and revoking one that was a mistake.

use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use super::earning::expiry;
use super::load::{self, Loaded};
use super::{
    EntryDetails, EntryKind, LedgerEntry, PointsSource, WalletTotals, entries, old_ledger, store,
};
use crate::call::Outcome;
use crate::daily_limits::{self, Worth};
use crate::db::{Changes, Session, Sql, column, sql};
use crate::ids::EntryId;
use crate::message;
use crate::time::Moment;
use crate::user::{self, UserWrite};
use crate::values::{Note, Reason, SignedAmount, UserId};
use crate::{Call, Db, Error, Result, admin_log};

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct AdjustmentIn {
    /// Up or down, but not below a balance of zero.
    pub amount: SignedAmount,
    pub reason: Note,
    /// Of points that are added.
    pub expires_at: Option<Moment>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Adjusted {
    /// The ledger entry that this call made. An adjustment is revoked by this id.
    pub id: EntryId,
    /// How much the call changed the points by.
    pub amount: i64,
    #[serde(flatten)]
    pub totals: WalletTotals,
}

pub async fn adjust(
    db: &Db,
    call: &Call,
    user: &UserId,
    input: &AdjustmentIn,
) -> Result<Outcome<Adjusted>> {
    user::write(db, call, user, &Correction { call, user, action: Action::Adjust(input) }).await
}

/// Revoking it again changes nothing, and is answered with the entry that revoked it.
pub async fn revoke(
    db: &Db,
    call: &Call,
    user: &UserId,
    id: EntryId,
    input: &Reason,
) -> Result<Outcome<Adjusted>> {
    user::write(
        db,
        call,
        user,
        &Correction { call, user, action: Action::Revoke(id, &input.reason) },
    )
    .await
}

struct Correction<'a> {
    call: &'a Call,
    user: &'a UserId,
    action: Action<'a>,
}

enum Action<'a> {
    Adjust(&'a AdjustmentIn),
    Revoke(EntryId, &'a Note),
}

struct State {
    loaded: Loaded,
    /// The reply names the new entry, so its id is drawn before it is stored.
    new_id: EntryId,
    to_revoke: Option<LedgerEntry>,
}

impl UserWrite for Correction<'_> {
    type State = State;
    type Reply = Adjusted;

    const CREATES_USER: bool = false;
    const NEEDS_TRANSACTION: bool = true;

    fn earlier_lock(&self, user: &UserId) -> Option<Sql> {
        Some(old_ledger::lock_host_row(user))
    }

    async fn read(&self, session: &mut Session, user: &UserId) -> Result<Option<State>> {
        // Readers of the ledger wait for those who hold this lock, so that they miss no id that was drawn.
        session.defer(Sql::script("LOCK perks.ledger IN ROW EXCLUSIVE MODE"));
        let [wallet, new_id] = session
            .pipeline([load::read(user, None), sql!("SELECT nextval('perks.ledger_id_seq')")])
            .await?;
        let Some(mut loaded) = load::whole(session, wallet, None).await? else { return Ok(None) };
        let mut to_revoke = None;
        if let Action::Revoke(id, _) = self.action {
            let key = loaded.wallet.user.key;
            to_revoke = LedgerEntry::all(
                &session.query(entries!("WHERE user_key = $1 AND id = $2", key, id)).await?,
            )?
            .pop();
            let lots =
                to_revoke.as_ref().map(|entry| column(&entry.moves, |moved| (key, moved.lot)));
            load::chosen_lots(
                session,
                std::slice::from_mut(&mut loaded.wallet),
                &lots.unwrap_or_default(),
            )
            .await?;
        }
        Ok(Some(State { loaded, new_id: new_id.value()?, to_revoke }))
    }

    fn decide(
        &self,
        State { mut loaded, new_id: id, to_revoke }: State,
        changes: &mut Changes,
    ) -> Result<Adjusted> {
        old_ledger::check_writable(&loaded.clock)?;
        let details = |reason| EntryDetails {
            id: Some(id),
            ..EntryDetails::of(self.call, None, Some(reason))
        };
        let amount = match self.action {
            Action::Adjust(input) => {
                apply(&mut loaded, input, details(&input.reason))?;
                changes.write(admin_log::entry(self.call, "points.adjust", self.user, input));
                input.amount.get()
            }
            Action::Revoke(_, reason) => {
                let adjustment = to_revoke
                    .filter(LedgerEntry::is_adjustment)
                    .ok_or(Error::NotFound("adjustment"))?;
                if let Some(id) = adjustment.revoked_by {
                    let totals = loaded.wallet.totals();
                    // Store the unchanged wallet for its version check. Otherwise the reply could carry totals that
                    // were read before a concurrent revocation committed.
                    store::add_whole(changes, loaded);
                    return Ok(Adjusted { id, amount: 0, totals });
                }
                changes.write(sql!(
                    "INSERT INTO perks.revoked_adjustments VALUES ($1, $2)",
                    adjustment.id,
                    id
                ));
                let detail = json!({ "adjustment": adjustment.id, "reason": reason });
                changes.write(admin_log::entry(
                    self.call,
                    "points.revoke_adjustment",
                    self.user,
                    &detail,
                ));
                loaded.wallet.undo(&adjustment, details(reason))
            }
        };
        changes.write(daily_limits::charge(self.call, Worth::of_points(amount)));
        let totals = loaded.wallet.totals();
        store::add_whole(changes, loaded);
        Ok(Adjusted { id, amount, totals })
    }
}

fn apply(
    Loaded { wallet, clock, .. }: &mut Loaded,
    input: &AdjustmentIn,
    details: EntryDetails,
) -> Result<()> {
    match input.amount.get() {
        0 => Err(Error::invalid("amount", message!("must_not_be_zero", "must not be zero"))),
        up @ 1.. => Ok(wallet
            .earn(up, expiry(input.expires_at, clock.now, clock)?, PointsSource::Staff, details)
            .map(drop)?),
        _ if input.expires_at.is_some() => Err(Error::invalid(
            "expires_at",
            message!("only_for_added", "applies only to points that are added"),
        )),
        down => Ok(wallet.withdraw(EntryKind::Clawback, -down, details).map(drop)?),
    }
}
