//! Who did what, written in the transaction that did it.

use chrono::{DateTime, Utc};
use postgres_from_row::FromRow;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use crate::db::{Sql, sql};
use crate::page::{Page, Paging};
use crate::values::Name;
use crate::{Call, Db, Result};

#[derive(Debug, FromRow, Serialize, ToSchema)]
pub struct LogEntry {
    #[serde(skip)]
    id: i64,
    pub at: DateTime<Utc>,
    /// The name of the key.
    pub actor: String,
    #[schema(example = "campaign.create")]
    pub action: String,
    /// The id of what was acted on, if there is one.
    pub subject: String,
    pub detail: Value,
}

/// `detail` is readable by viewers, so it must hold no key and no coupon code.
pub(crate) fn entry(
    call: &Call,
    action: &str,
    subject: impl ToString,
    detail: &impl Serialize,
) -> Sql {
    sql!(
        "INSERT INTO perks.admin_log (actor, action, subject, detail) VALUES ($1, $2, $3, $4)",
        call.actor.clone(),
        action.to_owned(),
        subject.to_string(),
        json!(detail),
    )
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Export {
    /// What is being exported, in a few words.
    pub what: Name,
}

/// An export is made of ordinary reads, so it announces itself.
pub async fn record_export(db: &Db, call: &Call, export: Export) -> Result<Export> {
    let mut tx = db.begin_call(call);
    tx.defer(entry(call, "export", &export.what, &json!({})));
    tx.finish(export).await
}

/// Newest first.
pub async fn list(db: &Db, paging: &Paging) -> Result<Page<LogEntry>> {
    paging.newest_first(db, "admin_log", |entry: &LogEntry| entry.id).await
}
