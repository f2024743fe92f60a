//! The `courier` function: deliveries and rounds of deferrals in, and a report on each out.

use std::time::Duration;

use aws_lambda_events::sqs::{SqsBatchResponse, SqsEvent};
use lambda_runtime::{LambdaEvent, service_fn};
use perks_core::access::Connector;
use perks_core::checkup::probe::Target;
use perks_core::connector::messages::{Round, RoundReport};
use perks_core::job::Worker;
use perks_courier::{Courier, CourierMessage, NO_KEY, Provider, WebhookSender};

use crate::sqs::{Delivery, Queues};
use crate::{Error, optional, required};

struct Function {
    courier: Courier,
    webhook_sender: WebhookSender,
    queues: Queues,
}

pub async fn run() -> Result<(), Error> {
    crate::start_logging();
    let queues = Queues::new(required("PERKS_QUEUE_URL_PREFIX")?);
    let function =
        Function { courier: Courier::new()?, webhook_sender: WebhookSender::new(false)?, queues };
    lambda_runtime::run(service_fn(|event: LambdaEvent<SqsEvent>| function.handle(event.payload)))
        .await
}

impl Function {
    /// A message that fails is not delivered again. Whoever sent it makes a new one.
    async fn handle(&self, batch: SqsEvent) -> Result<SqsBatchResponse, Error> {
        for message in batch.records {
            let (to, report) =
                match CourierMessage::read(message.body.as_deref().unwrap_or_default())? {
                    CourierMessage::Round(round) => {
                        (Worker::ExpirySweep, serde_json::to_string(&self.carry_out(&round).await)?)
                    }
                    CourierMessage::Probe(probe) => {
                        let outcome = self.try_target(&probe.target).await;
                        (probe.target.sender(), serde_json::to_string(&probe.report(outcome))?)
                    }
                    CourierMessage::Delivery(delivery) => {
                        match self.webhook_sender.post(delivery).await {
                            Some(report) => (Worker::EventRelay, serde_json::to_string(&report)?),
                            None => continue,
                        }
                    }
                };
            self.queues.send(&to.to_string(), &[report], Delivery::After(Duration::ZERO)).await?;
        }
        Ok(SqsBatchResponse::default())
    }

    async fn carry_out(&self, round: &Round) -> RoundReport {
        match provider_and_key(round.connector).await {
            Ok((provider, key)) => self.courier.carry_out(round, &provider, &key).await,
            Err(why) => round.undone(&why),
        }
    }

    async fn try_target(&self, target: &Target) -> Result<(), String> {
        match *target {
            Target::Nothing => Ok(()),
            Target::Address(ref url) => self.webhook_sender.try_address(url).await,
            Target::Provider(connector) => {
                let (provider, key) = provider_and_key(connector).await?;
                self.courier.try_key(connector, &provider, &key).await
            }
        }
    }
}

/// The error is for staff to read.
async fn provider_and_key(connector: Connector) -> Result<(Provider, String), String> {
    let (origin, secret) = match connector {
        Connector::Stripe => (optional("PERKS_STRIPE_URL"), optional("PERKS_STRIPE_KEY_SECRET")),
        Connector::RevenueCat => {
            (optional("PERKS_REVENUECAT_URL"), optional("PERKS_REVENUECAT_KEY_SECRET"))
        }
    };
    let provider =
        Provider::new(connector, origin.as_deref()).map_err(|error| error.to_string())?;
    let key = crate::secret(&secret.ok_or(NO_KEY)?).await.map_err(|error| {
        tracing::error!(%error, %connector, "cannot read the provider's key");
        "the courier cannot read this provider's key"
    })?;
    Ok((provider, key))
}
