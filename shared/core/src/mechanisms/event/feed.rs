//! Reading events in order. A cursor is the number of the last event that was read.

use std::collections::HashMap;

use chrono::{DateTime, Utc};
use itertools::Itertools;
use postgres_from_row::FromRow;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::IntoParams;

use super::EventType;
use super::upkeep::{number_all, number_some};
use crate::db::{Sql, sql};
use crate::error::{RefusalKind, Refuses};
use crate::ids::UserKey;
use crate::page::{self, Paging};
use crate::time::Time;
use crate::{Db, Error, Result, limits, message};

/// One read looks through at most this many events for those of its types.
const EVENTS_SEARCHED: i64 = 200_000;

#[derive(Debug, Serialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum Refusal {
    #[error("events are kept for {days} days, and some after that point have been removed")]
    CursorExpired { days: i64 },
}

impl Refuses for Refusal {
    fn kind(&self) -> RefusalKind {
        RefusalKind::Gone
    }
}

pub(crate) const EXPIRED: Refusal = Refusal::CursorExpired { days: limits::EVENT_DAYS };

#[derive(Debug, Serialize, Deserialize)]
pub struct Event {
    pub id: String,
    pub r#type: String,
    pub user_id: Option<String>,
    pub at: DateTime<Utc>,
    pub data: Box<RawValue>,
}

#[derive(Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Filter {
    /// Only these types, with commas between them.
    pub types: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct EventPage {
    pub data: Vec<Event>,
    pub next_cursor: Option<String>,
    pub resume_cursor: String,
}

#[derive(Clone, Copy, FromRow)]
pub(crate) struct FeedBounds {
    pub last_number: i64,
    pub pruned_through: i64,
}

impl FeedBounds {
    pub fn read() -> Sql {
        sql!("SELECT * FROM perks.feed WHERE only_row")
    }
}

/// Some events with their numbers, and the number up to which there are no others of their types.
pub(crate) struct EventBatch {
    pub events: Vec<(i64, Event)>,
    pub through: i64,
}

/// With no cursor it starts at the oldest event that is kept, and with `now` after the latest.
pub async fn read(db: &Db, filter: &Filter, paging: &Paging) -> Result<EventPage> {
    let types = filter
        .types
        .as_deref()
        .map(|types| types.split(',').map(parse_type).collect::<Result<Vec<_>>>())
        .transpose()?;
    let (bounds, is_whole) = match paging.cursor.as_deref() {
        Some("now") => (number_all(db).await?, true),
        _ => number_some(db).await?,
    };
    let after = match paging.cursor.as_deref() {
        Some("now") => bounds.last_number,
        _ => paging.after()?.unwrap_or(bounds.pruned_through),
    };
    if !(0..=bounds.last_number).contains(&after) {
        return Err(Error::invalid(
            "cursor",
            message!("cursor_ahead", "is past the end of the feed, as it can be after a restore"),
        ));
    }
    let EventBatch { events, through } =
        stretch(db, types, after, bounds.last_number, paging.fetch() - 1).await?;
    let resume_cursor = page::cursor(&through);
    Ok(EventPage {
        data: events.into_iter().map(|(_, event)| event).collect(),
        next_cursor: (through < bounds.last_number || !is_whole).then(|| resume_cursor.clone()),
        resume_cursor,
    })
}

fn parse_type(name: &str) -> Result<String> {
    let known = name.trim().parse::<EventType>().map(|known| known.to_string());
    known.map_err(|_| {
        Error::invalid(
            "types",
            message!("not_an_event_type", "{name} is not a type of event", name),
        )
    })
}

#[derive(FromRow)]
struct Row {
    last_number: i64,
    at: Time,
    count: i32,
    #[from_row(rename = "type")]
    kind: String,
    shared: Option<String>,
    items: String,
}

/// Up to `most` events after one number, and not after another.
pub(crate) async fn stretch(
    db: &Db,
    types: Option<Vec<String>>,
    after: i64,
    until: i64,
    most: i64,
) -> Result<EventBatch> {
    let until = until.min(after.saturating_add(EVENTS_SEARCHED));
    let mut session = db.session();
    // The bounds is read after the rows, so that a prune which removed some of them is always noticed.
    let [rows, bounds] = session
        .pipeline([
            sql!(include_str!("stretch.sql"), after, until, types, most),
            FeedBounds::read(),
        ])
        .await?;
    if after < bounds.one::<FeedBounds>()?.pruned_through {
        return Err(EXPIRED.into());
    }
    let (rows, mut found) = (rows.all::<Row>()?, Vec::new());
    for row in &rows {
        let items: Vec<(UserKey, &RawValue)> = serde_json::from_str(&row.items)?;
        let numbered = (row.last_number - i64::from(row.count) + 1..).zip(items);
        found.extend(
            numbered
                .filter(|&(number, _)| after < number && number <= until)
                .map(|(number, item)| (number, row, item)),
        );
    }
    found.truncate(most as usize);
    let through = found.get(most as usize - 1).map_or(until, |&(number, ..)| number);

    let keys = Vec::from_iter(found.iter().map(|&(_, _, (key, _))| key).unique());
    let ids =
        session.query(sql!("SELECT key, id FROM perks.users WHERE key = ANY($1)", keys)).await?;
    let ids: HashMap<UserKey, &str> = ids.0.iter().map(|row| (row.get(0), row.get(1))).collect();
    let event = |(number, row, (key, own)): (i64, &Row, (UserKey, &RawValue))| {
        let data = match &row.shared {
            // Joins the shared fields and the event's own: `{"a":1}` and `{"b":2}` become `{"a":1,"b":2}`.
            Some(shared) => RawValue::from_string(format!(
                "{},{}",
                &shared[..shared.len() - 1],
                &own.get()[1..]
            ))?,
            None => own.to_owned(),
        };
        let user_id = ids.get(&key).map(|&id| id.to_owned());
        Ok((
            number,
            Event { id: number.to_string(), r#type: row.kind.clone(), user_id, at: row.at, data },
        ))
    };
    Ok(EventBatch { events: found.into_iter().map(event).collect::<Result<_>>()?, through })
}

/// The cursor from which every event at or after this time follows. Times are not quite in the order
/// of numbers, but no transaction lasts an hour.
pub(crate) fn cursor_at(time: Time) -> Sql {
    sql!(
        "SELECT coalesce(min(last_number - count), (SELECT last_number FROM perks.feed WHERE only_row)) FROM perks.events
         WHERE at >= $1 AND at <= (SELECT min(at) + interval '1 hour' FROM perks.events WHERE at >= $1)",
        time,
    )
}
