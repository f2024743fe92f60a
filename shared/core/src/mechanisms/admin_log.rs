//! Who did what, written in the transaction that did it.

use chrono::{DateTime, Utc};
use chrono_tz::Tz;
use postgres_from_row::FromRow;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::{IntoParams, ToSchema};

use crate::call::Outcome;
use crate::db::{Sql, sql};
use crate::page::{Page, Paging};
use crate::time::Period;
use crate::values::Name;
use crate::{Call, Db, Result};

#[derive(Debug, FromRow, Serialize, Deserialize, ToSchema)]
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

/// The backend's own calls are in each user's history. Only those that staff make are logged too.
pub(crate) fn if_by_staff(
    call: &Call,
    action: &str,
    subject: impl ToString,
    detail: &impl Serialize,
) -> Option<Sql> {
    call.by_staff.then(|| entry(call, action, subject, detail))
}

/// Logs that somebody is reading many users' data: one entry a minute, however many pages they read.
pub async fn record_reading(
    db: &Db,
    actor: &str,
    action: &'static str,
    subject: impl ToString,
) -> Result<()> {
    let entry = sql!(
        "INSERT INTO perks.admin_log (actor, action, subject, detail)
         SELECT $1, $2, $3, '{}' WHERE NOT EXISTS (
             SELECT FROM (SELECT * FROM perks.admin_log WHERE id > 0 ORDER BY id DESC LIMIT 100) AS latest
             WHERE (actor, action, subject) = ($1::text, $2::text, $3::text)
                 AND at > (SELECT perks.now() - interval '1 minute')
         )",
        actor.to_owned(),
        action,
        subject.to_string(),
    );
    db.query(entry).await.map(drop)
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Export {
    /// What is being exported, in a few words.
    pub what: Name,
}

/// Names what a run of reads is for. The reads themselves are logged whether or not this is called.
pub async fn record_export(db: &Db, call: &Call, export: Export) -> Result<Outcome<Export>> {
    call.once(db.begin(), async |tx| {
        tx.defer(entry(call, "export", &export.what, &json!({})));
        Ok(export)
    })
    .await
}

#[derive(Clone, Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct LogFilter {
    /// The name of a key.
    #[param(value_type = Option<String>, min_length = 1)]
    pub actor: Option<Name>,
    /// An action, or its start, such as `campaign.`. Separate several with commas.
    #[param(value_type = Option<String>, min_length = 1)]
    pub action: Option<Name>,
    /// The id of a user, or of something else that was acted on.
    #[param(value_type = Option<String>, min_length = 1)]
    pub subject: Option<Name>,
}

/// Newest first.
pub async fn list(
    db: &Db,
    filter: LogFilter,
    period: Period,
    zone: Tz,
    paging: &Paging,
) -> Result<Page<LogEntry>> {
    let entries = sql!(
        include_str!("admin_log.sql"),
        paging.after()?.unwrap_or(i64::MAX),
        filter.actor,
        filter.action,
        filter.subject,
        period.from.map(|from| from.start(zone)),
        period.through.map(|through| through.end(zone)),
        paging.fetch(),
    );
    Ok(paging.page(db.scan(entries).await?.all()?, |entry: &LogEntry| entry.id))
}

/// Oldest first, so that an export's parts stay as they are while the log grows.
pub async fn in_period(
    db: &Db,
    period: Period,
    zone: Tz,
    paging: &Paging,
) -> Result<Page<LogEntry>> {
    let entries = sql!(
        "SELECT * FROM perks.admin_log
         WHERE id > $1 AND at >= coalesce($2::timestamptz, '-infinity') AND at < coalesce($3::timestamptz, 'infinity')
         ORDER BY id LIMIT $4",
        paging.after()?.unwrap_or(0_i64),
        period.from.map(|from| from.start(zone)),
        period.through.map(|through| through.end(zone)),
        paging.fetch(),
    );
    Ok(paging.page(db.query(entries).await?.all()?, |entry: &LogEntry| entry.id))
}
