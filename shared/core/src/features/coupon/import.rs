//! Taking over codes that another system issued, so that those already printed go on working.

use std::collections::HashMap;

use postgres_from_row::FromRow;
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use super::codes::CodeStatus;
use super::{Code, Refusal, approval, batch, issue};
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
    let mut stored: HashMap<_, _> = tx
        .query(alike)
        .await?
        .all()?
        .into_iter()
        .map(|stored: StoredCode| (stored.spelling.clone(), stored))
        .collect();

    let (mut last_serial, mut changed, mut collisions) = (batch.count, HashMap::new(), Vec::new());
    for (position, row) in rows.iter().enumerate() {
        let before = last_serial;
        let code = stored.entry(row.code.spelling()).or_insert_with_key(|spelling| {
            last_serial += 1;
            StoredCode {
                batch_id: id,
                serial: last_serial,
                code: row.code.printed().to_owned(),
                spelling: spelling.clone(),
                folded: row.code.folded(),
                used_elsewhere: false,
                disabled_elsewhere: false,
            }
        });
        if code.batch_id != id || code.code != row.code.printed() {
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

    let changed: Vec<_> = changed.into_values().collect();
    if changed.iter().any(|code| code.serial <= batch.count) {
        batch::hold_off_redemptions(tx, id);
    }
    tx.defer(sql!(
        "INSERT INTO perks.coupons (batch_id, serial, code, spelling, folded, used_elsewhere, disabled_elsewhere)
         SELECT $1, * FROM unnest($2::integer[], $3::text[], $4::text[], $5::text[], $6::boolean[], $7::boolean[])
         ON CONFLICT (batch_id, serial) DO UPDATE
         SET used_elsewhere = excluded.used_elsewhere, disabled_elsewhere = excluded.disabled_elsewhere",
        id,
        column(&changed, |code| code.serial),
        column(&changed, |code| code.code.clone()),
        column(&changed, |code| code.spelling.clone()),
        column(&changed, |code| code.folded.clone()),
        column(&changed, |code| code.used_elsewhere),
        column(&changed, |code| code.disabled_elsewhere),
    ));
    issue::grow(tx, id, last_serial - batch.count).await?;
        approval::review(tx, call, id, batch.count).await?;
    let imported = Imported::of(rows.len() - collisions.len(), changed.len());
    tx.defer(admin_log::entry(
        call,
        "import.codes",
        id,
        &json!({ "rows": imported, "collisions": collisions.len() }),
    ));
    Ok(CodesImported { imported, collisions })
}).await
}
