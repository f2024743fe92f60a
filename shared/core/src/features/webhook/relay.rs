//! Handing each endpoint's next batch to the courier, and taking in its answer.
//!
//! An endpoint has one delivery in hand at a time, which keeps its events in order. Each answer sends the
//! next. If none comes, a delayed message sends the same batch again.

use std::time::Duration;

use chrono::{TimeDelta, Utc};
use serde_json::value::to_raw_value;

use super::delivery::{Delivery, DeliveryReport};
use super::endpoint::{self, EndpointStatus};
use super::signing;
use super::state::EndpointState;
use crate::db::sql;
use crate::event::feed::{self, Event};
use crate::event::upkeep;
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
const LONGEST_DELAY_SECONDS: u32 = 900;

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
pub(crate) async fn prune_feed(jobs: &Jobs, now: Time) -> Result<()> {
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
    upkeep::prune(&jobs.db, now, jobs.db.query(slowest).await?.value()?).await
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
        let Some(mut endpoint) = read.optional::<EndpointState>()? else { return Ok(()) };
        let has_answer =
            report.is_some_and(|report| endpoint.take_in(report)) || endpoint.fail_if_timed_out();
        let progress = |endpoint: &EndpointState| {
            (endpoint.delivered_through, endpoint.look_at, endpoint.status)
        };
        let before = progress(&endpoint);
        let (delivery, has_more) = endpoint.next_delivery(jobs).await?;
        endpoint.schedule_wake_up(jobs).await?;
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

impl EndpointState {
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
        let (bounds, is_whole) = upkeep::number_some(&jobs.db).await?;
        let (after, until) =
            (self.delivered_through, self.batch_through.unwrap_or(bounds.last_number));
        if after >= until {
            return Ok((None, false));
        } else if after < bounds.pruned_through {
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
            return Ok((None, batch.through < bounds.last_number || !is_whole));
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

    /// Sends a delayed message that wakes the relay when the current delivery times out, or else when the next retry is
    /// due. Sends none if a message is already due by then.
    async fn schedule_wake_up(&mut self, jobs: &Jobs) -> Result<()> {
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
}
