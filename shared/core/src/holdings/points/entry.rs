//! Ledger entries: as the rules book them, and as they are shown.

use chrono::{DateTime, Utc};
use postgres_from_row::FromRow;
use postgres_types::{FromSql, Json, ToSql};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::PointsSource;
use crate::db::Rows;
use crate::ids::{EntryId, GiftId, LotId, UserKey};
use crate::time::Time;
use crate::values::{Note, Reference, UserId};
use crate::{Call, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, ToSql, FromSql)]
#[derive(Serialize, Deserialize, ToSchema, strum::Display)]
#[postgres(name = "entry_kind", rename_all = "UPPERCASE", allow_mismatch)]
#[serde(rename_all = "UPPERCASE")]
#[strum(serialize_all = "UPPERCASE")]
pub enum EntryKind {
    Earn,
    Use,
    Refund,
    Expired,
    Clawback,
}

/// An entry's effect on one lot.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Move {
    pub lot: LotId,
    /// Signed, as the entry is.
    pub amount: i64,
    /// The part of a credit that repaid debt, and so never reached the lot.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub repaid: i64,
    /// The lot's expiry at the time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<DateTime<Utc>>,
    /// Where the lot came from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<PointsSource>,
}

fn is_zero(amount: &i64) -> bool {
    *amount == 0
}

/// What an entry is about, who asked for it and why.
#[derive(Clone, Debug, Default)]
pub(crate) struct EntryDetails {
    /// The entry's id, if it was drawn beforehand.
    pub id: Option<EntryId>,
    pub order_id: Option<Reference>,
    pub line_id: Option<Reference>,
    /// Only where nothing else of the entry says it.
    pub source: Option<PointsSource>,
    pub gift_number: Option<i32>,
    pub actor: Option<String>,
    pub reason: Option<Note>,
}

impl EntryDetails {
    pub fn of(call: &Call, order_id: Option<&Reference>, reason: Option<&Note>) -> Self {
        let actor = Some(call.actor.clone());
        Self { order_id: order_id.cloned(), actor, reason: reason.cloned(), ..Self::default() }
    }

    /// The gift's own record says who and why.
    pub fn gift(number: i32) -> Self {
        Self { gift_number: Some(number), ..Self::default() }
    }
}

#[derive(Debug)]
pub(crate) struct Entry {
    /// Earlier than the write, for something that the clock had already brought about.
    pub at: Time,
    pub kind: EntryKind,
    pub amount: i64,
    pub waived: Option<i64>,
    pub moves: Vec<Move>,
    pub details: EntryDetails,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct LedgerEntry {
    pub id: EntryId,
    pub user_id: UserId,
    pub kind: EntryKind,
    /// Signed.
    pub amount: i64,
    pub order_id: Option<String>,
    pub line_id: Option<Reference>,
    pub created_at: DateTime<Utc>,
    /// Of an expiry, that of its first lot.
    pub source: PointsSource,
    /// The public title of its gift.
    pub title: Option<String>,
    /// The gift that these points were, or were taken back from.
    pub gift_id: Option<GiftId>,
    /// The part of a clawback that was set against points that had already expired.
    pub waived: i64,
    pub moves: Vec<Move>,
    /// Its id in the old ledger, if it came from there.
    pub legacy_id: Option<String>,
    #[serde(skip)]
    pub(crate) kind_assumed: bool,
    pub actor: Option<String>,
    pub reason: Option<String>,
    /// Of an adjustment that was revoked: the entry that revoked it.
    pub revoked_by: Option<EntryId>,
    /// The adjustment that this entry revoked.
    pub revokes: Option<EntryId>,
}

/// An entry as its user sees it: no staff names and no reasons.
#[derive(Debug, Serialize, ToSchema)]
pub struct OwnEntry {
    pub id: EntryId,
    pub kind: EntryKind,
    /// Signed.
    pub amount: i64,
    pub order_id: Option<String>,
    pub created_at: DateTime<Utc>,
    /// `orders`, `campaign`, `coupons`, `staff`, `old_ledger` or `merge`.
    pub source: &'static str,
    /// That of the campaign or the batch, if it has one.
    pub title: Option<String>,
}

impl From<LedgerEntry> for OwnEntry {
    fn from(
        LedgerEntry { id, kind, amount, order_id, created_at, source, title, .. }: LedgerEntry,
    ) -> Self {
        Self { id, kind, amount, order_id, created_at, source: source.kind(), title }
    }
}

pub(crate) const SELECT_ENTRIES: &str =
    concat!("SELECT ledger.*, ", include_str!("entry_source.sql"), include_str!("entries.sql"));

/// Selects what [`LedgerEntry::all`] reads, with a filter and an order of the caller's.
macro_rules! entries {
    ($rest:literal $(, $param:expr)* $(,)?) => {
        $crate::db::sql!(format!("{}{}", $crate::points::SELECT_ENTRIES, $rest) $(, $param)*)
    };
}
pub(crate) use entries;

#[derive(FromRow)]
struct Record {
    id: EntryId,
    user_key: UserKey,
    user_id: UserId,
    kind: EntryKind,
    amount: i64,
    order_id: Option<String>,
    line_id: Option<Reference>,
    created_at: Time,
    source: PointsSource,
    lot_sources: Vec<Option<PointsSource>>,
    title: Option<String>,
    gift_number: Option<i32>,
    waived: Option<i64>,
    moves: Option<Json<Vec<Move>>>,
    legacy_id: Option<String>,
    kind_assumed: Option<bool>,
    actor: Option<String>,
    gift_actor: Option<String>,
    reason: Option<String>,
    revoked_by: Option<EntryId>,
    revokes: Option<EntryId>,
}

impl LedgerEntry {
    /// Whether somebody added or removed these points for a reason of their own, and not for an
    /// order or a gift.
    pub fn is_adjustment(&self) -> bool {
        let has_source =
            self.order_id.is_some() || self.gift_id.is_some() || self.revokes.is_some();
        matches!(self.kind, EntryKind::Earn | EntryKind::Clawback)
            && self.reason.is_some()
            && !has_source
    }

    pub(crate) fn all(rows: &Rows) -> Result<Vec<Self>> {
        let entry = |record: Record| Self {
            id: record.id,
            user_id: record.user_id,
            kind: record.kind,
            amount: record.amount,
            order_id: record.order_id,
            line_id: record.line_id,
            created_at: record.created_at,
            source: record.source,
            title: record.title,
            gift_id: record.gift_number.map(|number| GiftId { user: record.user_key, number }),
            waived: record.waived.unwrap_or(0),
            moves: record
                .moves
                .into_iter()
                .flat_map(|moves| moves.0)
                .zip(record.lot_sources)
                .map(|(moved, source)| Move { source, ..moved })
                .collect(),
            legacy_id: record.legacy_id,
            kind_assumed: record.kind_assumed.unwrap_or(false),
            actor: record.actor.or(record.gift_actor),
            reason: record.reason,
            revoked_by: record.revoked_by,
            revokes: record.revokes,
        };
        Ok(rows.all()?.into_iter().map(entry).collect())
    }
}
