//! The old ledger's rows, coming in through the API.

use postgres_from_row::FromRow;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Phase, Refusal};
use crate::call::Outcome;
use crate::clock::Clock;
use crate::daily_limits::{self, Worth};
use crate::db::{Sql, column, retrying, sql};
use crate::message;
use crate::message::Message;
use crate::points::EntryKind;
use crate::time::Moment;
use crate::user::Aliases;
use crate::values::{Imported, Piece, Reference, SignedAmount, UserId};
use crate::{Call, Db, Error, Result, admin_log};

#[serde_with::skip_serializing_none]
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct LedgerRow {
    /// Its id in the old ledger.
    pub id: Reference,
    pub user_id: UserId,
    /// Signed.
    pub amount: SignedAmount,
    pub created_at: Moment,
    /// Without it, `EARN` or `USE` by the sign.
    pub kind: Option<EntryKind>,
    pub order_id: Option<Reference>,
}

impl LedgerRow {
    /// An export with unsigned amounts would otherwise turn every debit into a credit.
    pub fn check_sign(&self) -> Result<(), Message> {
        match (self.kind, self.amount.get()) {
            (Some(kind @ (EntryKind::Earn | EntryKind::Refund)), ..0) => {
                let kind = kind.to_string();
                Err(message!("must_not_be_negative", "must not be negative for {kind}", kind))
            }
            (Some(kind @ (EntryKind::Use | EntryKind::Expired | EntryKind::Clawback)), 1..) => {
                let kind = kind.to_string();
                Err(message!("must_not_be_positive", "must not be positive for {kind}", kind))
            }
            _ => Ok(()),
        }
    }
}

#[derive(FromRow)]
struct Added {
    added: i64,
    conflict: Option<String>,
}

pub async fn import(db: &Db, call: &Call, piece: Piece<LedgerRow>) -> Result<Outcome<Imported>> {
    let rows = piece.into_rows()?;
    for (position, row) in rows.iter().enumerate() {
        row.check_sign()
            .map_err(|problem| Error::invalid(format!("rows[{position}].amount"), problem))?;
    }
    retrying(|| async {
        call.once(db.begin(), async |tx| {
            // The function below has plain joins, so a plan that it made on a small ledger must not be kept.
            tx.defer(Sql::script("DISCARD PLANS"));
            let aliases = Aliases::among(tx, column(&rows, |row| row.user_id.clone())).await?;
            // Held to the end, so that no row arrives behind an abort.
            tx.defer(sql!("SELECT FROM perks.settings FOR SHARE"));
            let clock: Clock = tx.query(Clock::read()).await?.one()?;
            if clock.settings.phase == Phase::None {
                return Err(Refusal::WrongPhase { phase: Phase::None }.into());
            }
            let add = sql!(
                "SELECT * FROM perks.add_old_rows($1, $2, $3, $4, $5, $6, 'import')",
                column(&rows, |row| row.id.clone()),
                column(&rows, |row| aliases.current(&row.user_id).clone()),
                column(&rows, |row| row.amount.get()),
                column(&rows, |row| row.created_at.start(clock.zone())),
                column(&rows, |row| row.kind.map(|kind| kind.to_string())),
                column(&rows, |row| row.order_id.clone()),
            );
            let add = Sql { wakes_relay: clock.settings.has_endpoints, ..add };
            let Added { added, conflict } = tx.query(add).await?.one()?;
            if let Some(id) = conflict {
                return Err(Refusal::LegacyRowConflict { id }.into());
            }
            let imported = Imported::of(rows.len(), added as usize);
            tx.defer(daily_limits::charge(call, Worth::ANY_POINTS));
            tx.defer(admin_log::entry(call, "import.ledger", "", &imported));
            Ok(imported)
        })
        .await
    })
    .await
}
