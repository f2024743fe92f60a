//! SQS batches and schedules into hints.

use std::time::{Duration, SystemTime};

use aws_lambda_events::sqs::{SqsBatchResponse, SqsEvent};
use lambda_runtime::{LambdaEvent, service_fn};
use perks_core::Jobs;
use perks_core::checkup::{self, probe::ProbeReport};
use perks_core::connector::{self, messages::RoundReport};
use perks_core::job::Hint;
use perks_core::webhook::{self, delivery::DeliveryReport};
use serde::Deserialize;
use tokio::time::Instant;

use crate::Error;

/// Kept back from the invocation, to roll back and reply before Lambda cuts it off.
const MARGIN: Duration = Duration::from_secs(2);

/// A paused database takes 15 to 30 seconds to wake, and longer after a day asleep.
const WAKING_TIME: Duration = Duration::from_secs(90);

#[derive(Deserialize)]
#[serde(untagged, expecting = "an SQS batch or a schedule's hint")]
pub enum Event {
    Schedule(Hint),
    Queue(SqsEvent),
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a hint or the courier's report")]
enum Message {
    Hint(Hint),
    AboutARound(RoundReport),
    AboutADelivery(DeliveryReport),
    AboutAProbe(ProbeReport),
}

pub async fn run() -> Result<(), Error> {
    crate::start_logging();
    let mut jobs = crate::jobs().await?;
    jobs.db = jobs.db.with_patience(WAKING_TIME);
    lambda_runtime::run(service_fn(|event: LambdaEvent<Event>| {
        handle(&jobs, event.payload, deadline(event.context.deadline()))
    }))
    .await
}

pub(crate) fn deadline(cut_off: SystemTime) -> Instant {
    Instant::now()
        + cut_off.duration_since(SystemTime::now()).unwrap_or_default().saturating_sub(MARGIN)
}

/// A schedule's failure fails the invocation, which Lambda retries. A message's is reported by its
/// id, as are those that the deadline left no time for, so that only they come back.
pub async fn handle(
    jobs: &Jobs,
    event: Event,
    deadline: Instant,
) -> Result<SqsBatchResponse, Error> {
    let mut response = SqsBatchResponse::default();
    match event {
        Event::Schedule(hint) => jobs.run(hint, deadline).await?,
        Event::Queue(batch) => {
            for message in batch.records {
                let id = message.message_id.unwrap_or_default();
                if let Err(error) = handle_message(jobs, message.body.as_deref(), deadline).await {
                    tracing::warn!(message_id = id, %error, "the message will come back");
                    response.add_failure(id);
                }
            }
        }
    }
    Ok(response)
}

async fn handle_message(jobs: &Jobs, body: Option<&str>, deadline: Instant) -> Result<(), Error> {
    match serde_json::from_str(body.unwrap_or_default())? {
        Message::Hint(hint) => Ok(jobs.run(hint, deadline).await?),
        Message::AboutARound(report) => Ok(connector::take_report(jobs, &report).await?),
        Message::AboutAProbe(report) => Ok(checkup::take_report(jobs, &report).await?),
        Message::AboutADelivery(report) => Ok(webhook::take_report(jobs, &report).await?),
    }
}
