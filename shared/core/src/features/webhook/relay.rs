//! Handing each endpoint's next batch to the courier, and taking in its answer.
//!
//! An endpoint has one delivery in hand at a time, which keeps its events in order. Each answer sends the
//! next. If none comes, a delayed message sends the same batch again.

use std::time::Duration;

use chrono::{TimeDelta, Utc};
use postgres_from_row::FromRow;
use postgres_types::Json;
use serde_json::value::to_raw_value;

use super::delivery::{Attempt, Delivery, DeliveryReport, Ticket};
use super::endpoint::{self, Attempts, EndpointStatus};
use super::{retries, signing};
use crate::db::{Sql, sql};
use crate::event::feed::{self, Event};
use crate::ids::EndpointId;
use crate::job::{Hint, Worker};
use crate::time::Time;
use crate::{Jobs, Result};

/// A delivery with no answer by then is lost. The courier begins none after half of this.
const DELIVERY_TIME: TimeDelta = TimeDelta::minutes(2);
/// Below the 1 MiB of a queue's message, and of many servers' requests.
const BODY_BYTES: usize = 900_000;
/// An event's id, type, user and time, at their longest.
const ENVELOPE_BYTES: usize = 380;
const ATTEMPTS_KEPT: usize = 20;
const LONGEST_DELAY_SECONDS: u32 = 900;

/// A row of `perks.endpoints`, and the time at which it was read.
#[derive(FromRow)]
struct Record {
    id: EndpointId,
    url: String,
    types: Option<Vec<String>>,
    batch_size: i64,
    status: EndpointStatus,
    secret: String,
    old_secret: Option<String>,
    old_secret_until: Option<Time>,
    delivered_through: i64,
    batch_through: Option<i64>,
    generation: i64,
    is_test_owed: bool,
    delivery: i64,
    busy_until: Time,
    next_try_at: Time,
    look_at: Time,
    failures: i32,
    failing_since: Option<Time>,
    #[from_row(from = "Attempts")]
    attempts: Vec<Attempt>,
    now: Time,
}

/// Gives every endpoint what it is owed. One that fails here holds up no other.
pub(crate) async fn deliver(jobs: &Jobs) -> Result<()> {
    let endpoints = jobs
        .db
        .query(sql!("SELECT id FROM perks.endpoints WHERE status = 'enabled' OR is_test_owed"))
        .await?;
    let mut outcome = Ok(());
    for id in endpoints.values()? {
        outcome = outcome.and(serve(jobs, id, None).await);
    }
    outcome
}

/// Part of the daily run. It keeps the events that an enabled endpoint is still to get.
pub(crate) async fn tidy_up(jobs: &Jobs, now: Time) -> Result<()> {
    let failing = endpoint::count_failing(&jobs.db).await?;
    if failing > 0 {
        tracing::warn!(
            metric = "WebhooksFailing",
            failing,
            "endpoints are failing or were stopped"
        );
    }
    let slowest =
        sql!("SELECT min(delivered_through) FROM perks.endpoints WHERE status = 'enabled'");
    feed::prune(&jobs.db, now, jobs.db.query(slowest).await?.value()?).await
}

/// Forgets deliveries in progress and scheduled wake-ups, and starts delivering again. `perks dev` calls this at
/// start-up, because its in-memory queue loses its messages when it stops.
pub async fn restart(jobs: &Jobs) -> Result<()> {
    jobs.db
        .query(sql!("UPDATE perks.endpoints SET look_at = 'epoch', busy_until = 'epoch'"))
        .await?;
    jobs.dispatch.send(Worker::EventRelay, &[Hint::NewEvents], Duration::ZERO).await
}

/// Safe to repeat, and to take after a later report.
pub async fn take_report(jobs: &Jobs, report: &DeliveryReport) -> Result<()> {
    serve(jobs, report.ticket.endpoint, Some(report)).await
}

/// Waits out a long delay in pieces, without waking the database.
pub(crate) async fn pass_on_retry(jobs: &Jobs, seconds: u32) -> Result<()> {
    let delay = seconds.min(LONGEST_DELAY_SECONDS);
    let hint = Hint::Retry { after_seconds: seconds - delay };
    jobs.dispatch.send(Worker::EventRelay, &[hint], Duration::from_secs(delay.into())).await
}

/// It holds no lock while it reads the feed. If somebody changes the endpoint meanwhile, it starts again.
async fn serve(jobs: &Jobs, id: EndpointId, mut report: Option<&DeliveryReport>) -> Result<()> {
    loop {
        let read = jobs
            .db
            .query(sql!("SELECT *, xmin::text, perks.now() FROM perks.endpoints WHERE id = $1", id))
            .await?;
        let Some(mut endpoint) = read.optional::<Record>()? else { return Ok(()) };
        let has_answer =
            report.is_some_and(|report| endpoint.take_in(report)) || endpoint.notice_a_loss();
        let progress =
            |endpoint: &Record| (endpoint.delivered_through, endpoint.look_at, endpoint.status);
        let before = progress(&endpoint);
        let (delivery, has_more) = endpoint.next_delivery(jobs).await?;
        endpoint.have_it_looked_at_again(jobs).await?;
        let is_changed = has_answer || delivery.is_some() || before != progress(&endpoint);
        if is_changed {
            let mut tx = jobs.db.begin();
            let is_stored = !tx.query(endpoint.store(read.0[0].try_get("xmin")?)).await?.is_empty();
            tx.commit().await?;
            if !is_stored {
                continue;
            }
        }
        match delivery {
            Some(delivery) => {
                return jobs
                    .dispatch
                    .send_to_courier(&format!("endpoint-{id}"), serde_json::to_string(&delivery)?)
                    .await;
            }
            None if has_more => report = None,
            None => return Ok(()),
        }
    }
}

impl Record {
    /// Returns whether the report is about the delivery in hand.
    fn take_in(&mut self, report: &DeliveryReport) -> bool {
        let (ticket, succeeded) = (report.ticket, report.is_success());
        if ticket.delivery != self.delivery || self.busy_until == Time::UNIX_EPOCH {
            return false;
        }
        self.busy_until = Time::UNIX_EPOCH;
        let DeliveryReport { status, answer, milliseconds, .. } = report.clone();
        let (at, is_test) = (self.now, ticket.through.is_none());
        self.attempts.insert(
            0,
            Attempt { at, succeeded, is_test, events: ticket.events, status, answer, milliseconds },
        );
        self.attempts.truncate(ATTEMPTS_KEPT);
        match ticket.through.filter(|_| ticket.generation == self.generation) {
            Some(through) if succeeded => {
                (self.delivered_through, self.batch_through) = (through, None);
                (self.failures, self.failing_since) = (0, None);
            }
            Some(_) => self.fail(report),
            None => {}
        }
        true
    }

    /// A delivery that was never reported on counts as a failure, so that it too backs off and raises the alarm.
    fn notice_a_loss(&mut self) -> bool {
        let answer = "the courier did not report".into();
        let ticket = self.ticket(self.batch_through, 0);
        self.busy_until <= self.now
            && self.take_in(&DeliveryReport {
                ticket,
                status: None,
                answer,
                retry_after_seconds: None,
                milliseconds: 0,
            })
    }

    fn fail(&mut self, report: &DeliveryReport) {
        self.failures += 1;
        self.next_try_at = self.now + retries::wait(self.failures, report.retry_after_seconds);
        let failing_for = self.now - *self.failing_since.get_or_insert(self.now);
        if report.status == Some(410) {
            self.status = EndpointStatus::Gone;
        } else if failing_for >= retries::GIVE_UP_AFTER {
            self.status = EndpointStatus::GivenUp;
        }
        if failing_for >= retries::ALARM_AFTER || self.status == EndpointStatus::Gone {
            tracing::warn!(metric = "WebhooksFailing", endpoint = %self.id, status = %self.status, "an endpoint keeps failing");
        }
    }

    /// What to post now, if anything, and otherwise whether the feed has more to look through.
    async fn next_delivery(&mut self, jobs: &Jobs) -> Result<(Option<Delivery>, bool)> {
        if self.busy_until > self.now {
            return Ok((None, false));
        } else if std::mem::take(&mut self.is_test_owed) {
            let (id, data) =
                (format!("test-{}", self.delivery), to_raw_value(&serde_json::json!({}))?);
            let test = Event {
                id: id.clone(),
                r#type: "webhook.test".into(),
                user_id: None,
                at: self.now,
                data,
            };
            return Ok((Some(self.begin(&id, &[&test], None)?), false));
        } else if self.status != EndpointStatus::Enabled || self.next_try_at > self.now {
            return Ok((None, false));
        }
        let (extent, is_whole) = feed::number_some(&jobs.db).await?;
        let (after, until) =
            (self.delivered_through, self.batch_through.unwrap_or(extent.last_number));
        if after >= until {
            return Ok((None, false));
        } else if after < extent.pruned_through {
            // It was enabled just as its next events were being removed.
            self.status = EndpointStatus::GivenUp;
            return Ok((None, false));
        }
        let mut batch =
            feed::stretch(&jobs.db, self.types.clone(), after, until, self.batch_size).await?;
        let sizes = batch.events.iter().scan(0, |bytes, (_, event)| {
            *bytes += event.data.get().len() + ENVELOPE_BYTES;
            Some(*bytes)
        });
        let fitting = sizes.take_while(|&bytes| bytes <= BODY_BYTES).count();
        if fitting < batch.events.len() {
            batch.events.truncate(fitting.max(1));
            batch.through = batch.events[batch.events.len() - 1].0;
        }
        if batch.events.is_empty() {
            self.delivered_through = batch.through;
            return Ok((None, batch.through < extent.last_number || !is_whole));
        }
        self.batch_through = Some(batch.through);
        let name = format!("{}-{after}-{}", self.generation, batch.through);
        let events = Vec::from_iter(batch.events.iter().map(|(_, event)| event));
        Ok((Some(self.begin(&name, &events, Some(batch.through))?), false))
    }

    fn begin(&mut self, name: &str, events: &[&Event], through: Option<i64>) -> Result<Delivery> {
        (self.delivery, self.busy_until) = (self.delivery + 1, self.now + DELIVERY_TIME);
        let old_secret =
            self.old_secret.as_ref().filter(|_| self.old_secret_until > Some(self.now));
        let secrets = [&self.secret].into_iter().chain(old_secret);
        let body = signing::body(events)?;
        Ok(Delivery {
            ticket: self.ticket(through, events.len()),
            url: self.url.clone(),
            expires_at: Utc::now() + DELIVERY_TIME / 2,
            headers: signing::headers(format!("msg_{}-{name}", self.id), body.get(), secrets)?,
            body,
        })
    }

    fn ticket(&self, through: Option<i64>, events: usize) -> Ticket {
        Ticket {
            endpoint: self.id,
            delivery: self.delivery,
            generation: self.generation,
            through,
            events,
        }
    }

    /// Sends a delayed message that wakes the relay when the current delivery times out, or else when the next retry is
    /// due. Sends none if a message is already due by then.
    async fn have_it_looked_at_again(&mut self, jobs: &Jobs) -> Result<()> {
        let retry_at = (self.status == EndpointStatus::Enabled).then_some(self.next_try_at);
        let Some(at) =
            [Some(self.busy_until), retry_at].into_iter().flatten().find(|&at| at > self.now)
        else {
            return Ok(());
        };
        if self.look_at <= self.now || at < self.look_at {
            self.look_at = at;
            // A second late, since the message must not come early.
            pass_on_retry(jobs, (at - self.now).num_seconds() as u32 + 1).await?;
        }
        Ok(())
    }

    /// Returns a row unless the endpoint has changed since it was read.
    fn store(&self, version: String) -> Sql {
        sql!(
            "UPDATE perks.endpoints
             SET status = $3, delivered_through = $4, batch_through = $5, is_test_owed = $6, delivery = $7, busy_until = $8,
                 next_try_at = $9, look_at = $10, failures = $11, failing_since = $12, attempts = $13
             WHERE id = $1 AND xmin::text = $2 RETURNING true",
            self.id,
            version,
            self.status,
            self.delivered_through,
            self.batch_through,
            self.is_test_owed,
            self.delivery,
            self.busy_until,
            self.next_try_at,
            self.look_at,
            self.failures,
            self.failing_since,
            Json(self.attempts.clone()),
        )
    }
}
