//! Hints as SQS messages and one-time schedules.

use std::time::Duration;

use async_trait::async_trait;
use aws_config::SdkConfig;
use aws_sdk_scheduler::types::{
    ActionAfterCompletion, DeadLetterConfig, FlexibleTimeWindow, FlexibleTimeWindowMode,
    RetryPolicy, Target,
};
use aws_sdk_sqs::types::SendMessageBatchRequestEntry;
use futures_util::{StreamExt, TryStreamExt, stream};
use perks_core::error::with_causes;
use perks_core::ids::JobId;
use perks_core::job::{Dispatch, Hint, Worker};
use perks_core::time::Time;
use perks_core::{Error, Result};
use tokio::sync::OnceCell;

use crate::required;

const BATCH_ENTRIES: usize = 10;
const PARALLEL_BATCHES: usize = 8;
const BATCH_TRIES: u32 = 4;

/// A worker's queue and function are named by a prefix and the worker's name, so no function's
/// environment has to refer to itself.
pub struct Addresses {
    pub queue_url_prefix: String,
    pub function_arn_prefix: String,
    pub schedule_group: String,
    pub schedule_role_arn: String,
    pub dead_letter_arn: String,
}

impl Addresses {
    pub(crate) fn from_env() -> Result<Self, crate::Error> {
        Ok(Self {
            queue_url_prefix: required("PERKS_QUEUE_URL_PREFIX")?,
            function_arn_prefix: required("PERKS_FUNCTION_ARN_PREFIX")?,
            schedule_group: required("PERKS_SCHEDULE_GROUP")?,
            schedule_role_arn: required("PERKS_SCHEDULE_ROLE_ARN")?,
            dead_letter_arn: required("PERKS_DEAD_LETTER_ARN")?,
        })
    }
}

pub struct AwsDispatch {
    /// Built on first use, since most invocations send nothing.
    clients: OnceCell<Clients>,
    addresses: Addresses,
}

struct Clients {
    sqs: aws_sdk_sqs::Client,
    scheduler: aws_sdk_scheduler::Client,
}

impl From<&SdkConfig> for Clients {
    fn from(config: &SdkConfig) -> Self {
        Self {
            sqs: aws_sdk_sqs::Client::new(config),
            scheduler: aws_sdk_scheduler::Client::new(config),
        }
    }
}

impl AwsDispatch {
    pub fn new(addresses: Addresses) -> Self {
        Self { clients: OnceCell::new(), addresses }
    }

    pub fn with_config(self, config: &SdkConfig) -> Self {
        Self { clients: Clients::from(config).into(), ..self }
    }

    async fn clients(&self) -> &Clients {
        self.clients.get_or_init(|| async { crate::sdk_config().await.into() }).await
    }

    /// SQS answers 200 even when it turns some entries down, so those are sent again.
    async fn send_batch(&self, queue_url: &str, hints: &[Hint], delay: Duration) -> Result<()> {
        let mut entries = Vec::new();
        for (id, hint) in hints.iter().enumerate() {
            let entry = SendMessageBatchRequestEntry::builder()
                .id(id.to_string())
                .message_body(serde_json::to_string(hint)?)
                .delay_seconds(delay.as_secs() as i32);
            entries.push(entry.build().map_err(unavailable)?);
        }
        for tries in 1..=BATCH_TRIES {
            let request = self.clients().await.sqs.send_message_batch().queue_url(queue_url);
            let reply =
                request.set_entries(Some(entries.clone())).send().await.map_err(unavailable)?;
            entries.retain(|entry| reply.failed().iter().any(|failed| failed.id() == entry.id()));
            if entries.is_empty() {
                return Ok(());
            }
            tokio::time::sleep(Duration::from_millis(50) * tries).await;
        }
        Err(Error::Unavailable(format!("SQS kept refusing {} messages", entries.len())))
    }
}

#[async_trait]
impl Dispatch for AwsDispatch {
    async fn send(&self, to: Worker, hints: &[Hint], delay: Duration) -> Result<()> {
        let queue_url = format!("{}{to}", self.addresses.queue_url_prefix);
        let batches: Vec<_> = hints
            .chunks(BATCH_ENTRIES)
            .map(|batch| self.send_batch(&queue_url, batch, delay))
            .collect();
        stream::iter(batches).buffer_unordered(PARALLEL_BATCHES).try_collect().await
    }

    async fn schedule(&self, to: Worker, job: JobId, at: Time) -> Result<()> {
        let addresses = &self.addresses;
        let target = Target::builder()
            .arn(format!("{}{to}", addresses.function_arn_prefix))
            .role_arn(&addresses.schedule_role_arn)
            .input(serde_json::to_string(&Hint::Advance { job })?)
            .retry_policy(
                RetryPolicy::builder()
                    .maximum_retry_attempts(20)
                    .maximum_event_age_in_seconds(3_600)
                    .build(),
            )
            .dead_letter_config(
                DeadLetterConfig::builder().arn(&addresses.dead_letter_arn).build(),
            );
        let on_time = FlexibleTimeWindow::builder().mode(FlexibleTimeWindowMode::Off);
        let created = self
            .clients()
            .await
            .scheduler
            .create_schedule()
            .group_name(&addresses.schedule_group)
            // A name for each firing: a repeat is a conflict, and no update can race the deletion.
            .name(format!("job-{job}-{}", at.format("%Y%m%dT%H%M")))
            .schedule_expression(at.format("at(%Y-%m-%dT%H:%M:%S)").to_string())
            .schedule_expression_timezone("UTC")
            .flexible_time_window(on_time.build().map_err(unavailable)?)
            .action_after_completion(ActionAfterCompletion::Delete)
            .target(target.build().map_err(unavailable)?)
            .send()
            .await;
        match created {
            Err(error) if !error.as_service_error().is_some_and(|e| e.is_conflict_exception()) => {
                Err(unavailable(error))
            }
            _ => Ok(()),
        }
    }
}

fn unavailable(error: impl std::error::Error + 'static) -> Error {
    Error::Unavailable(with_causes(&error))
}
