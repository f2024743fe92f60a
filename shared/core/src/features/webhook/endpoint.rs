//! Adding endpoints, and what an owner can do to one.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use chrono::{DateTime, Utc};
use itertools::Itertools;
use postgres_from_row::FromRow;
use postgres_types::{FromSql, Json, ToSql};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::delivery::Attempt;
use super::{Refusal, address};
use crate::call::Outcome;
use crate::clock::Clock;
use crate::db::{Session, Sql, sql};
use crate::event::EventType;
use crate::event::feed::{self, FeedBounds};
use crate::event::upkeep;
use crate::ids::EndpointId;
use crate::job::{Hint, Worker};
use crate::page::{Page, Paging};
use crate::time::Moment;
use crate::values::BoundedInt;
use crate::{Call, Db, Error, Jobs, Result, admin_log, limits, message};

pub type BatchSize = BoundedInt<1, 1_000>;

const USUAL_BATCH_SIZE: i64 = 100;

#[derive(Clone, Copy, Debug, PartialEq, ToSql, FromSql)]
#[derive(Serialize, Deserialize, ToSchema, strum::Display)]
#[postgres(name = "endpoint_status", rename_all = "snake_case", allow_mismatch)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum EndpointStatus {
    Enabled,
    /// By an owner.
    Disabled,
    /// It answered 410.
    Gone,
    /// It failed for three days.
    GivenUp,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct EndpointIn {
    pub url: String,
    /// Without it, every type, including those that are added later.
    pub types: Option<Vec<EventType>>,
    /// The most events in one request; 100 unless given.
    pub batch_size: Option<BatchSize>,
}

/// An absent field is unchanged.
#[derive(Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct EndpointEdit {
    pub url: Option<String>,
    /// Null for every type.
    #[serde(default, with = "serde_with::rust::double_option")]
    #[schema(value_type = Option<Vec<EventType>>)]
    pub types: Option<Option<Vec<EventType>>>,
    pub batch_size: Option<BatchSize>,
    /// True also tries it again at once. It goes on from where it stopped.
    pub enabled: Option<bool>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ReplayIn {
    /// Every event from then on is delivered, whether or not it was before.
    pub from: Moment,
}

#[derive(Debug, FromRow, Serialize, Deserialize, ToSchema)]
pub struct Endpoint {
    pub id: EndpointId,
    pub url: String,
    pub types: Option<Vec<String>>,
    pub batch_size: i64,
    pub status: EndpointStatus,
    pub created_at: DateTime<Utc>,
    /// How many events of any type it has still to pass, and the time of the oldest.
    pub events_behind: i64,
    pub behind_since: Option<DateTime<Utc>>,
    pub failing_since: Option<DateTime<Utc>>,
    /// Only while it is failing.
    #[from_row(rename = "retry_at")]
    pub next_try_at: Option<DateTime<Utc>>,
    /// The last 20, newest first.
    #[from_row(from = "Attempts")]
    pub attempts: Vec<Attempt>,
}

#[derive(Debug, FromSql)]
#[postgres(transparent)]
pub(super) struct Attempts(Json<Vec<Attempt>>);

impl From<Attempts> for Vec<Attempt> {
    fn from(Attempts(Json(attempts)): Attempts) -> Self {
        attempts
    }
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct EndpointWithSecret {
    #[serde(flatten)]
    pub endpoint: Endpoint,
    /// Shown this once. A repeat of the call lacks it.
    #[serde(default)]
    #[schema(required = false)]
    pub secret: String,
}

fn shown(id: Option<EndpointId>, after: i64, rows: i64) -> Sql {
    sql!(include_str!("shown.sql"), id, after, rows)
}

pub async fn list(db: &Db, paging: &Paging) -> Result<Page<Endpoint>> {
    upkeep::number_some(db).await?;
    let endpoints = db.query(shown(None, paging.after()?.unwrap_or(0), paging.fetch())).await?;
    Ok(paging.page(endpoints.all()?, |last: &Endpoint| last.id.0))
}

pub async fn get(db: &Db, id: EndpointId) -> Result<Endpoint> {
    upkeep::number_some(db).await?;
    db.query(shown(Some(id), 0, 1)).await?.optional()?.ok_or(Error::NotFound("endpoint"))
}

/// How many have been failing for long enough to need attention, or were stopped for that.
pub async fn count_failing(db: &Db) -> Result<i64> {
    let failing = sql!(
        "SELECT count(*) FROM perks.endpoints
         WHERE status IN ('gone', 'given_up') OR status = 'enabled' AND failing_since <= perks.now() - $1 * interval '1 second'",
        super::retries::ALARM_AFTER.as_seconds_f64(),
    );
    db.query(failing).await?.value()
}

/// It gets the events that are made from now on.
pub async fn create(
    jobs: &Jobs,
    call: &Call,
    input: &EndpointIn,
) -> Result<Outcome<EndpointWithSecret>> {
    let (url, secret) = (check_url(jobs, &input.url)?, new_secret());
    let detail =
        json!({ "host": url.host_str(), "types": input.types, "batch_size": input.batch_size });
    let start = upkeep::number_all(&jobs.db).await?.last_number;
    let created = change(jobs, call, "webhook.create", detail, async |tx| {
        let insert = sql!(
            "INSERT INTO perks.endpoints (url, types, batch_size, secret, delivered_through)
             SELECT $1, $2, $3, $4, $5 WHERE (SELECT count(*) FROM perks.endpoints) < $6 RETURNING id",
            url.to_string(),
            type_names(input.types.as_deref())?,
            input.batch_size.map_or(USUAL_BATCH_SIZE, BoundedInt::get),
            secret.clone(),
            start,
            limits::ENDPOINTS as i64,
        );
        Ok(tx
            .query(insert)
            .await?
            .optional_value()?
            .ok_or(Refusal::TooManyEndpoints { most: limits::ENDPOINTS })?)
    });
    Ok(created.await?.map(|endpoint| EndpointWithSecret { endpoint, secret }))
}

pub async fn edit(
    jobs: &Jobs,
    call: &Call,
    id: EndpointId,
    input: &EndpointEdit,
) -> Result<Outcome<Endpoint>> {
    let url = input.url.as_deref().map(|url| check_url(jobs, url)).transpose()?;
    let host = url.as_ref().and_then(|url| url.host_str());
    let detail = json!({ "host": host, "types": input.types, "batch_size": input.batch_size, "enabled": input.enabled });
    change(jobs, call, "webhook.edit", detail, async |tx| {
        let edit = sql!(
            include_str!("edit.sql"),
            id,
            url.as_ref().map(ToString::to_string),
            input.types.is_some(),
            type_names(input.types.as_ref().and_then(Option::as_deref))?,
            input.batch_size.map(BoundedInt::get),
            input.enabled,
        );
        let has_missed_some = tx.query(edit).await?.optional_value()? == Some(true);
        if has_missed_some { Err(feed::EXPIRED.into()) } else { Ok(id) }
    })
    .await
}

/// For a day, each request is signed with the old secret too.
pub async fn rotate_secret(
    jobs: &Jobs,
    call: &Call,
    id: EndpointId,
) -> Result<Outcome<EndpointWithSecret>> {
    let secret = new_secret();
    let rotated = change(jobs, call, "webhook.rotate_secret", json!({}), async |tx| {
        tx.defer(sql!(
            "UPDATE perks.endpoints SET secret = $2, old_secret = secret, old_secret_until = perks.now() + interval '24 hours'
             WHERE id = $1",
            id,
            secret.clone(),
        ));
        Ok(id)
    });
    Ok(rotated.await?.map(|endpoint| EndpointWithSecret { endpoint, secret }))
}

/// Its outcome appears among the endpoint's attempts.
pub async fn send_test(jobs: &Jobs, call: &Call, id: EndpointId) -> Result<Outcome<Endpoint>> {
    change(jobs, call, "webhook.test", json!({}), async |tx| {
        tx.defer(sql!("UPDATE perks.endpoints SET is_test_owed = true WHERE id = $1", id));
        Ok(id)
    })
    .await
}

/// Moves the endpoint's cursor, backwards or forwards, and enables it.
pub async fn replay(
    jobs: &Jobs,
    call: &Call,
    id: EndpointId,
    input: &ReplayIn,
) -> Result<Outcome<Endpoint>> {
    upkeep::number_all(&jobs.db).await?;
    change(jobs, call, "webhook.replay", json!(input), async |tx| {
        let [clock, bounds] = tx.pipeline([Clock::read(), FeedBounds::read()]).await?;
        let (clock, bounds): (Clock, FeedBounds) = (clock.one()?, bounds.one()?);
        let from = input.from.start(clock.zone());
        if from < upkeep::kept_since(clock.now) && bounds.pruned_through > 0 {
            return Err(feed::EXPIRED.into());
        }
        let cursor: i64 = tx.query(feed::cursor_at(from)).await?.value()?;
        tx.defer(sql!(
            "UPDATE perks.endpoints SET delivered_through = $2 WHERE id = $1",
            id,
            cursor
        ));
        tx.defer(sql!(
            include_str!("edit.sql"),
            id,
            None::<String>,
            false,
            None::<Vec<String>>,
            None::<i64>,
            Some(true)
        ));
        Ok(id)
    })
    .await
}

/// Returns it as it was.
pub async fn remove(jobs: &Jobs, call: &Call, id: EndpointId) -> Result<Outcome<Endpoint>> {
    call.once(begin_changing(jobs), async |tx| {
        let endpoint = finish_changing(tx, call, "webhook.remove", id, &json!({})).await?;
        tx.defer(sql!("DELETE FROM perks.endpoints WHERE id = $1", id));
        tx.defer(sql!(UPDATE_HAS_ENDPOINTS));
        Ok(endpoint)
    })
    .await
}

const UPDATE_HAS_ENDPOINTS: &str =
    "UPDATE perks.settings SET has_endpoints = EXISTS (SELECT FROM perks.endpoints)";

/// One change at a time, so that the count of endpoints and the setting stay right.
fn begin_changing(jobs: &Jobs) -> Session {
    let mut tx = jobs.db.begin();
    tx.defer(sql!("SELECT FROM perks.settings FOR NO KEY UPDATE"));
    tx
}

async fn finish_changing(
    tx: &mut Session,
    call: &Call,
    action: &str,
    id: EndpointId,
    detail: &Value,
) -> Result<Endpoint> {
    tx.defer(admin_log::entry(call, action, id, detail));
    tx.query(shown(Some(id), 0, 1)).await?.optional()?.ok_or(Error::NotFound("endpoint"))
}

/// Makes a change that may leave the endpoint with something to be sent.
async fn change(
    jobs: &Jobs,
    call: &Call,
    action: &str,
    detail: Value,
    make: impl AsyncFnOnce(&mut Session) -> Result<EndpointId>,
) -> Result<Outcome<Endpoint>> {
    let changing = async |tx: &mut Session| {
        let id = make(tx).await?;
        // `wakes_relay` makes the commit send a delayed message to the relay. That picks up the events of concurrent
        // writes, which saw no endpoint yet and so sent no message themselves.
        tx.defer(Sql { wakes_relay: true, ..sql!(UPDATE_HAS_ENDPOINTS) });
        finish_changing(tx, call, action, id, &detail).await
    };
    let outcome = call.once(begin_changing(jobs), changing).await?;
    if let Err(error) =
        jobs.dispatch.send(Worker::EventRelay, &[Hint::NewEvents], Duration::ZERO).await
    {
        tracing::warn!(%error, "the endpoint is left to a later message");
    }
    Ok(outcome)
}

fn check_url(jobs: &Jobs, url: &str) -> Result<url::Url> {
    address::check(url.trim(), jobs.dispatch.is_local())
        .map_err(|problem| Error::invalid("url", problem))
}

fn type_names(types: Option<&[EventType]>) -> Result<Option<Vec<String>>> {
    if types.is_some_and(<[_]>::is_empty) {
        return Err(Error::invalid(
            "types",
            message!("no_event_type", "must name at least one type of event"),
        ));
    }
    Ok(types.map(|types| types.iter().unique().map(ToString::to_string).collect()))
}

fn new_secret() -> String {
    format!("whsec_{}", BASE64_STANDARD.encode(rand::random::<[u8; 32]>()))
}
