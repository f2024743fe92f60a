//! Hints as SQS messages and one-time schedules.

use std::time::Duration;

use async_trait::async_trait;
use aws_config::SdkConfig;
use aws_sdk_scheduler::types::{
    ActionAfterCompletion, DeadLetterConfig, FlexibleTimeWindow, FlexibleTimeWindowMode,
    RetryPolicy, Target,
};
use perks_core::job::{Dispatch, Hint, Worker};
use perks_core::time::Time;
use perks_core::{Error, Result};
use tokio::sync::OnceCell;

use crate::sqs::{Delivery, Queues};
use crate::{required, unavailable};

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
    queues: Queues,
    /// Built on first use, since most invocations schedule nothing.
    scheduler: OnceCell<aws_sdk_scheduler::Client>,
    addresses: Addresses,
}

impl AwsDispatch {
    pub fn new(addresses: Addresses) -> Self {
        Self {
            queues: Queues::new(addresses.queue_url_prefix.clone()),
            scheduler: OnceCell::new(),
            addresses,
        }
    }

    pub fn with_config(self, config: &SdkConfig) -> Self {
        let (queues, scheduler) =
            (self.queues.with_config(config), aws_sdk_scheduler::Client::new(config).into());
        Self { queues, scheduler, ..self }
    }
}

#[async_trait]
impl Dispatch for AwsDispatch {
    async fn send(&self, to: Worker, hints: &[Hint], delay: Duration) -> Result<()> {
        let bodies: Vec<_> = hints.iter().map(serde_json::to_string).collect::<Result<_, _>>()?;
        self.queues.send(&to.to_string(), &bodies, Delivery::After(delay)).await
    }

    async fn send_to_courier(&self, lane: &str, message: String) -> Result<()> {
        self.queues.send("courier.fifo", &[message], Delivery::InTurn(lane)).await
    }

    async fn schedule(&self, to: Worker, hint: Hint, at: Time) -> Result<()> {
        let name = match hint {
            Hint::Advance { job } => format!("job-{job}"),
            Hint::Probe { checkup, .. } => format!("checkup-{checkup}-{to}"),
            _ => return Err(Error::Internal(format!("{hint:?} cannot be scheduled"))),
        };
        let addresses = &self.addresses;
        let target = Target::builder()
            .arn(format!("{}{to}", addresses.function_arn_prefix))
            .role_arn(&addresses.schedule_role_arn)
            .input(serde_json::to_string(&hint)?)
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
        let connect = || async { aws_sdk_scheduler::Client::new(crate::sdk_config().await) };
        let client = self.scheduler.get_or_init(connect).await;
        let created = client
            .create_schedule()
            .group_name(&addresses.schedule_group)
            // Each firing time gets its own name. Creating it twice is then a harmless conflict, and Perks never
            // updates a schedule that Scheduler may be deleting after it has fired.
            .name(format!("{name}-{}", at.format("%Y%m%dT%H%M")))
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
