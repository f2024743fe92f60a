//! Daily limits and approval for batches and offers. While one waits, what was usable before goes on working.

use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use super::batch::{self, Batch};
use crate::approval::ApprovalIn;
use crate::call::Outcome;
use crate::db::{Session, sql};
use crate::ids::BatchId;
use crate::settings::AllSettings;
use crate::{Call, Db, Result, admin_log, daily_limits};

/// `ACTIVE` says only that no approval is awaited. It may have expired or been recalled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum BatchStatus {
    #[default]
    Active,
    AwaitingApproval,
}

/// From `approved_uses`.
impl From<Option<i32>> for BatchStatus {
    fn from(approved_uses: Option<i32>) -> Self {
        if approved_uses.is_some() { Self::AwaitingApproval } else { Self::Active }
    }
}

/// Charges added uses to the caller's daily limits, and holds them for approval if the batch is over the threshold.
/// Call this with the batch locked, after changing its number of uses from `before`. Returns the updated batch.
pub(super) async fn review(
    tx: &mut Session,
    call: &Call,
    id: BatchId,
    before: i32,
) -> Result<Batch> {
    let [batch, settings] = tx.pipeline([Batch::read(id), AllSettings::read()]).await?;
    let (batch, settings): (Batch, AllSettings) = (batch.one()?, settings.one()?);
    let (each, uses) = (batch.reward.worth(), batch.uses());
    let charge = daily_limits::charge(call, each.times(i64::from(uses) - i64::from(before)));
    let is_over =
        settings.approval_over.most_rewards(each).is_some_and(|most| i64::from(uses) > most);
    let change = if is_over && uses > before {
        sql!(
            "UPDATE perks.batches SET approved_uses = coalesce(approved_uses, $2), requested_by = $3, approved_by = NULL WHERE id = $1",
            id,
            before,
            call.actor.clone(),
        )
    } else if batch.status == BatchStatus::AwaitingApproval {
        sql!(
            "UPDATE perks.batches SET approved_uses = NULL WHERE id = $1 AND (NOT $2 OR approved_uses >= $3)",
            id,
            is_over,
            uses
        )
    } else {
        tx.defer(charge);
        return Ok(batch);
    };
    // In the order in which a redemption locks them.
    batch::hold_off_redemptions(tx, id);
    tx.defer(charge);
    tx.defer(change);
    tx.query(Batch::read(id)).await?.one()
}

pub async fn approve(
    db: &Db,
    call: &Call,
    id: BatchId,
    input: ApprovalIn,
) -> Result<Outcome<Batch>> {
    call.once(db.begin(), async |tx| {
        record_approval(tx, call, id, input).await?;
        tx.query(Batch::read(id)).await?.one()
    })
    .await
}

pub(super) async fn record_approval(
    tx: &mut Session,
    call: &Call,
    id: BatchId,
    input: ApprovalIn,
) -> Result<()> {
    let (batch, _) = batch::lock(tx, id).await?;
    if batch.approval.is_due(batch.status == BatchStatus::AwaitingApproval, call, input)? {
        tx.defer(sql!(
            "UPDATE perks.batches SET approved_uses = NULL, approved_by = $2 WHERE id = $1",
            id,
            call.actor.clone()
        ));
        let action = if batch.offer_key.is_some() { "offer.approve" } else { "batch.approve" };
        tx.defer(admin_log::entry(call, action, id, &json!({})));
    }
    Ok(())
}

/// Batches and offers alike, newest first.
pub async fn awaited(db: &Db) -> Result<Vec<Batch>> {
    let awaited = sql!(
        "SELECT * FROM perks.batch_terms
         WHERE approved_uses IS NOT NULL AND NOT int4range(1, count + 1) <@ disabled ORDER BY id DESC LIMIT 100"
    );
    db.scan(awaited).await?.all()
}
