//! Taking over codes that another system issued, so that those already printed go on working.

use std::collections::HashMap;

use postgres_from_row::FromRow;
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use super::batch::Batch;
use super::codes::CodeStatus;
use super::{Code, Refusal, approval, batch};
use crate::call::Outcome;
use crate::db::{column, retrying, sql};
use crate::ids::BatchId;
use crate::values::{Imported, Piece};
use crate::{Call, Db, Result, admin_log};

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CodeRow {
    pub code: Code,
    pub status: CodeStatus,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct CodesImported {
    #[serde(flatten)]
    pub imported: Imported,
    /// Rows that were not stored, because another code is typed the same way.
    pub collisions: Vec<Collision>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Collision {
    /// Its position in the request, from 0.
    pub row: usize,
    /// The code that it collides with.
    pub batch_id: BatchId,
    pub serial: i32,
}

#[derive(Clone, FromRow)]
struct StoredCode {
    batch_id: BatchId,
    serial: i32,
    code: String,
    spelling: String,
    folded: String,
    used_elsewhere: bool,
    disabled_elsewhere: bool,
}

/// New codes get the batch's next serials, in order. Sending one again can mark it used or
/// disabled, and never revives it.
pub async fn import(
    db: &Db,
    call: &Call,
    id: BatchId,
    piece: Piece<CodeRow>,
) -> Result<Outcome<CodesImported>> {
    let rows = piece.into_rows()?;
    retrying(|| import_once(db, call, id, &rows)).await
}

async fn import_once(
    db: &Db,
    call: &Call,
    id: BatchId,
    rows: &[CodeRow],
) -> Result<Outcome<CodesImported>> {
    call.once(db.begin(), async |tx| {
        let (batch, _) = batch::lock(tx, id).await?;
        if batch.shared {
            return Err(Refusal::BatchIsShared.into());
        }
        let alike = sql!(
            "SELECT * FROM perks.coupons WHERE folded = ANY($1)",
            column(rows, |row| row.code.folded())
        );
        let (changed, collisions) = reconcile(rows, tx.query(alike).await?.all()?, &batch);

        let added = changed.iter().filter(|code| code.serial > batch.count).count();
        if added < changed.len() {
            batch::hold_off_redemptions(tx, id);
        }
        tx.defer(sql!(
            include_str!("store_imported.sql"),
            id,
            column(&changed, |code| code.serial),
            column(&changed, |code| code.code.clone()),
            column(&changed, |code| code.spelling.clone()),
            column(&changed, |code| code.folded.clone()),
            column(&changed, |code| code.used_elsewhere),
            column(&changed, |code| code.disabled_elsewhere),
        ));
        tx.defer(batch::grow(id, added as i32));
        approval::review(tx, call, id, batch.count).await?;
        let imported = Imported::of(rows.len() - collisions.len(), changed.len());
        let detail = json!({ "rows": imported, "collisions": collisions.len() });
        tx.defer(admin_log::entry(call, "import.codes", id, &detail));
        Ok(CodesImported { imported, collisions })
    })
    .await
}

/// Returns the codes that are new or have changed, and the rows that collide with another code.
fn reconcile(
    rows: &[CodeRow],
    stored: Vec<StoredCode>,
    batch: &Batch,
) -> (Vec<StoredCode>, Vec<Collision>) {
    let mut stored: HashMap<_, _> =
        stored.into_iter().map(|code| (code.spelling.clone(), code)).collect();
    let (mut last_serial, mut changed, mut collisions) = (batch.count, HashMap::new(), Vec::new());
    for (position, row) in rows.iter().enumerate() {
        let before = last_serial;
        let code = stored.entry(row.code.spelling()).or_insert_with_key(|spelling| {
            last_serial += 1;
            StoredCode {
                batch_id: batch.id,
                serial: last_serial,
                code: row.code.printed().to_owned(),
                spelling: spelling.clone(),
                folded: row.code.folded(),
                used_elsewhere: false,
                disabled_elsewhere: false,
            }
        });
        if code.batch_id != batch.id || code.code != row.code.printed() {
            collisions.push(Collision {
                row: position,
                batch_id: code.batch_id,
                serial: code.serial,
            });
            continue;
        }
        let state = (code.used_elsewhere, code.disabled_elsewhere);
        code.used_elsewhere |= matches!(row.status, CodeStatus::Used | CodeStatus::Revoked);
        code.disabled_elsewhere |= row.status == CodeStatus::Disabled;
        if last_serial > before || state != (code.used_elsewhere, code.disabled_elsewhere) {
            changed.insert(code.serial, code.clone());
        }
    }
    (changed.into_values().collect(), collisions)
}
