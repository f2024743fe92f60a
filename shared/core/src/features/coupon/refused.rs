//! A user's latest refused codes, so that support can say why one did not work.

use chrono::{DateTime, Utc};
use postgres_from_row::FromRow;
use postgres_types::Json;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Code;
use crate::db::{Changes, sql};
use crate::ids::{BatchId, UserKey};
use crate::message::{self, Message};
use crate::page::Page;
use crate::time::Time;
use crate::values::UserId;
use crate::{Db, Error, Result};

const KEPT: i64 = 20;
const MOST_CHARS_SHOWN: usize = 4;

#[derive(Debug, FromRow, Serialize, Deserialize, ToSchema)]
pub struct RefusedCode {
    pub at: DateTime<Utc>,
    /// What the user typed, with all but its start hidden, since it may be one slip away from an unused code.
    pub typed: String,
    /// The code that it was, if it exists.
    pub batch_id: Option<BatchId>,
    pub batch_name: Option<String>,
    pub serial: Option<i32>,
    /// The `code` of the refusal, such as `coupon_expired`.
    pub reason: String,
    #[from_row(rename = "refusal", from = "Json<Message>")]
    #[serde(with = "message::as_text")]
    #[schema(value_type = String)]
    pub detail: Message,
}

impl From<Json<Self>> for Message {
    fn from(stored: Json<Self>) -> Self {
        stored.0
    }
}

pub(super) fn record(
    changes: &mut Changes,
    user: UserKey,
    typed: &Code,
    coupon: Option<(BatchId, i32)>,
    refusal: &Error,
    now: Time,
) {
    let spelling = typed.spelling();
    let shown = (spelling.chars().count() / 3).min(MOST_CHARS_SHOWN);
    let masked: String = spelling
        .chars()
        .enumerate()
        .map(|(position, c)| if position < shown { c } else { '•' })
        .collect();
    let (batch, serial) = coupon.unzip();
    changes.write(sql!(
        "INSERT INTO perks.refused_codes (user_key, at, batch_id, serial, typed, refusal) VALUES ($1, $2, $3, $4, $5, $6)",
        user,
        now,
        batch,
        serial,
        masked,
        Json(refusal.message()),
    ));
    changes.write(sql!(
        "DELETE FROM perks.refused_codes
        WHERE user_key = $1 AND id <= (SELECT id FROM perks.refused_codes WHERE user_key = $1 ORDER BY id DESC OFFSET $2 LIMIT 1)",
        user,
        KEPT - 1,
    ));
}

/// Newest first, with those of the users who were merged into this one.
pub async fn of_user(db: &Db, user: &UserId) -> Result<Page<RefusedCode>> {
    let refused = sql!(
        "SELECT refused.*, refusal ->> 'key' AS reason, (SELECT name FROM perks.batches WHERE id = batch_id) AS batch_name
        FROM (SELECT key FROM perks.users WHERE id = perks.current_id($1)) AS survivor (current),
            LATERAL (SELECT current UNION ALL SELECT user_key FROM perks.merges WHERE current_key = current) AS family (key),
            LATERAL (SELECT * FROM perks.refused_codes WHERE user_key = key OFFSET 0) AS refused
        ORDER BY refused.id DESC LIMIT $2",
        user.clone(),
        KEPT,
    );
    Ok(Page { data: db.query(refused).await?.all()?, next_cursor: None })
}
