//! What the entries of the admin log were about, by name.

use crate::admin_log::LogEntry;
use crate::db::{column, sql};
use crate::{Db, Result};

/// An id and a name. A user's name is their id.
pub struct Subject {
    pub kind: SubjectKind,
    pub id: String,
    pub name: String,
}

#[derive(Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum SubjectKind {
    User,
    /// It is named by its user.
    Gift,
    Campaign,
    Batch,
    Offer,
    List,
    Key,
    Endpoint,
    Other,
}

impl SubjectKind {
    fn of(action: &str) -> Self {
        match action.split_once('.').unwrap_or_default() {
            ("gift", "revoke") => Self::Gift,
            ("points", "sweep") => Self::Other,
            ("user" | "points" | "gift" | "coupon" | "subscription" | "deferral", _) => Self::User,
            ("campaign" | "grants", _) => Self::Campaign,
            ("batch" | "codes" | "code", _) | ("import", "codes") => Self::Batch,
            ("offer", _) => Self::Offer,
            ("list", _) => Self::List,
            ("key", _) => Self::Key,
            ("webhook", _) => Self::Endpoint,
            _ => Self::Other,
        }
    }
}

/// One for each entry. What has no name keeps its id.
pub async fn of(db: &Db, entries: &[LogEntry]) -> Result<Vec<Subject>> {
    let kinds = column(entries, |entry| SubjectKind::of(&entry.action));
    let names = sql!(
        "SELECT coalesce(CASE
            WHEN kind = 'gift' THEN (SELECT id FROM perks.users WHERE key = number)
            WHEN kind = 'campaign' THEN (SELECT name FROM perks.campaigns WHERE id = number)
            WHEN kind IN ('batch', 'offer') THEN (SELECT name FROM perks.batches WHERE id = number)
            WHEN kind = 'list' THEN (SELECT name FROM perks.lists WHERE id = number)
            WHEN kind = 'key' THEN (SELECT name FROM perks.api_keys WHERE id = number)
        END, subject)
        FROM unnest($1::text[], $2::text[]) WITH ORDINALITY AS entry (kind, subject, position),
            LATERAL (SELECT substring(subject FROM '^[0-9]{1,18}')::bigint) AS parsed (number)
        ORDER BY position",
        column(&kinds, ToString::to_string),
        column(entries, |entry| entry.subject.clone()),
    );
    let named = entries.iter().zip(kinds).zip(db.query(names).await?.values()?);
    Ok(named
        .map(|((entry, kind), name)| Subject { kind, id: entry.subject.clone(), name })
        .collect())
}
