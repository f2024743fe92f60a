//! Everything that happened to one user, in one timeline.

use std::collections::HashMap;

use chrono::{DateTime, Utc};
use itertools::Itertools;
use postgres_from_row::FromRow;
use postgres_types::Json;
use serde::{Deserialize, Serialize};
use utoipa::openapi::{ObjectBuilder, RefOr, Schema};
use utoipa::{PartialSchema, ToSchema, schema};

use crate::access::PaidUntil;
use crate::access::log::SubscriptionEvent;
use crate::db::{Session, sql};
use crate::gift::Gift;
use crate::ids::UserKey;
use crate::page::{Page, Paging};
use crate::points::set_aside::{Hold, Pending};
use crate::points::{LedgerEntry, entries};
use crate::time::Time;
use crate::values::UserId;
use crate::{Db, Error, Result};

#[derive(Debug, Serialize, Deserialize)]
pub struct Event {
    pub at: DateTime<Utc>,
    #[serde(flatten)]
    pub what: What,
}

impl Event {
    /// Whether this is the ledger entry behind a gift or a revocation. The history already lists that as its own event,
    /// so showing both would look like two gifts.
    pub fn repeats_a_gift(&self) -> bool {
        matches!(&self.what, What::Points(entry) if entry.gift_id.is_some())
    }
}

/// Each kind of [`What`] with `at` added, since client generators cannot read `allOf` around `oneOf`.
impl PartialSchema for Event {
    fn schema() -> RefOr<Schema> {
        let at = ObjectBuilder::new().property("at", schema!(DateTime<Utc>)).required("at").build();
        let mut schema = What::schema();
        if let RefOr::T(Schema::OneOf(kinds)) = &mut schema {
            for kind in &mut kinds.items {
                if let RefOr::T(Schema::AllOf(parts)) = kind {
                    parts.items.push(at.clone().into());
                }
            }
        }
        schema
    }
}

impl ToSchema for Event {
    fn schemas(schemas: &mut Vec<(String, RefOr<Schema>)>) {
        What::schemas(schemas);
    }
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum What {
    /// The host changed the billing facts to these.
    Billing(#[schema(inline)] Facts),
    Gift(#[schema(inline)] Gift),
    /// This gift was revoked.
    Revocation(#[schema(inline)] Gift),
    Points(#[schema(inline)] LedgerEntry),
    /// A subscription was reported, a charge was moved, or free time was given back.
    Subscription(#[schema(inline)] SubscriptionEvent),
    Hold(#[schema(inline)] Hold),
    Pending(#[schema(inline)] Pending),
    /// One user was merged into another. The history has that of both.
    Merge(#[schema(inline)] Merge),
}

#[derive(Debug, FromRow, Serialize, Deserialize, ToSchema)]
pub struct Merge {
    pub merged_id: UserId,
    pub into_id: UserId,
    pub actor: String,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Facts {
    #[schema(value_type = Option<String>)]
    pub paid_until: Option<PaidUntil>,
    pub organization: bool,
    pub closed: bool,
    pub actor: String,
}

/// The values of `source` in `history.sql`.
const PENDING: i32 = -2;
const HOLD: i32 = -1;
const BILLING: i32 = 0;
const GIFT: i32 = 1;
const REVOCATION: i32 = 2;
const POINTS: i32 = 3;
const SUBSCRIPTION: i32 = 4;
const MERGE: i32 = 5;

#[derive(Clone, Copy, FromRow, Serialize, Deserialize)]
struct EventKey {
    at: Time,
    source: i32,
    number: i64,
    #[serde(default)]
    key: UserKey,
}

#[derive(FromRow)]
struct BillingChange {
    version: i64,
    paid_until: Option<Time>,
    organization: bool,
    closed: bool,
    actor: String,
}

#[derive(FromRow)]
struct Logged {
    id: i64,
    entry: Json<SubscriptionEvent>,
}

/// Newest first. A user that Perks has never seen has an empty history.
pub async fn of_user(db: &Db, user: &UserId, paging: &Paging) -> Result<Page<Event>> {
    let (mut tx, after) = (db.begin_snapshot(), paging.after::<EventKey>()?);
    let keys = sql!(
        include_str!("history.sql"),
        user.clone(),
        after.map(|event| event.at),
        after.map(|event| event.source),
        after.map(|event| event.number),
        paging.fetch(),
        after.map(|event| event.key),
    );
    let keys = paging.page(tx.query(keys).await?.all()?, |event: &EventKey| *event);
    let mut found = HashMap::new();
    for (key, events) in keys.data.iter().into_group_map_by(|event| event.key) {
        found.extend(
            describe(&mut tx, key, &events)
                .await?
                .into_iter()
                .map(|(source, number, what)| ((key, source, number), what)),
        );
    }
    let event = |event: &EventKey| {
        Some(Event { at: event.at, what: found.remove(&(event.key, event.source, event.number))? })
    };
    let data = keys.data.iter().map(event).collect::<Option<_>>();
    let data = data.ok_or_else(|| Error::Internal("a record of history is missing".into()))?;
    Ok(Page { data, next_cursor: keys.next_cursor })
}

/// One user's events, each with its source and number.
async fn describe(
    tx: &mut Session,
    key: UserKey,
    events: &[&EventKey],
) -> Result<Vec<(i32, i64, What)>> {
    let numbers = |source: i32| {
        Vec::from_iter(
            events.iter().filter(|event| event.source == source).map(|event| event.number),
        )
    };
    let rows = |table: &str, column: &str, source| {
        sql!(
            format!("SELECT * FROM perks.{table} WHERE user_key = $1 AND {column} = ANY($2)"),
            key,
            numbers(source)
        )
    };
    let gift_numbers =
        [GIFT, REVOCATION].into_iter().flat_map(numbers).map(|number| number as i32).collect();
    let [changes, gifts, entries, logged, holds, pending, merge] = tx
        .pipeline([
            rows("billing_changes", "version", BILLING),
            Gift::numbered(key, gift_numbers),
            entries!("WHERE user_key = $1 AND id = ANY($2)", key, numbers(POINTS)),
            rows("subscription_log", "id", SUBSCRIPTION),
            rows("holds", "id", HOLD),
            rows("pending_points", "id", PENDING),
            sql!("SELECT *, (SELECT id FROM perks.users WHERE key = into_key) AS into_id FROM perks.merges WHERE user_key = $1", key),
        ])
        .await?;
    let mut found = Vec::from_iter(
        changes
            .all::<BillingChange>()?
            .iter()
            .map(|change| (BILLING, change.version, billing(change))),
    );
    for gift in Gift::all(&gifts)? {
        let number = gift.id.number.into();
        found.extend([
            (GIFT, number, What::Gift(gift.clone())),
            (REVOCATION, number, What::Revocation(gift)),
        ]);
    }
    found.extend(
        LedgerEntry::all(&entries)?
            .into_iter()
            .map(|entry| (POINTS, entry.id.0, What::Points(entry))),
    );
    found.extend(
        logged
            .all::<Logged>()?
            .into_iter()
            .map(|logged| (SUBSCRIPTION, logged.id, What::Subscription(logged.entry.0))),
    );
    found.extend(
        holds.all::<Hold>()?.into_iter().map(|hold| (HOLD, hold.id.unwrap_or(0), What::Hold(hold))),
    );
    found.extend(
        pending
            .all::<Pending>()?
            .into_iter()
            .map(|row| (PENDING, row.id.unwrap_or(0), What::Pending(row))),
    );
    found.extend(merge.optional()?.map(|merge| (MERGE, 0, What::Merge(merge))));
    Ok(found)
}

fn billing(change: &BillingChange) -> What {
    What::Billing(Facts {
        paid_until: change.paid_until.map(PaidUntil::stored),
        organization: change.organization,
        closed: change.closed,
        actor: change.actor.clone(),
    })
}
