//! The billing providers of `perks dev`, as its environment describes them.

use perks_core::Result;
use perks_core::access::Connector;
use perks_core::connector::messages::{Round, RoundReport};
use perks_core::connector::webhook::Secrets;
use perks_courier::{Courier, Provider};

/// Its variables.
pub const HELP: &str = "\
Environment:
  PERKS_STRIPE_WEBHOOK_SECRET, PERKS_REVENUECAT_WEBHOOK_SECRET  Take that provider's webhooks
  PERKS_STRIPE_KEY, PERKS_REVENUECAT_KEY                        Move charges at that provider
  PERKS_STRIPE_URL, PERKS_REVENUECAT_URL                        Call a stand-in, not the provider itself";

#[derive(Default)]
pub struct Providers {
    pub secrets: Secrets,
    pub stripe: Option<Connection>,
    pub revenuecat: Option<Connection>,
}

pub struct Connection {
    courier: Courier,
    provider: Provider,
    key: String,
}

fn variable(connector: Connector, name: &str) -> Option<String> {
    let name = format!("PERKS_{connector}_{name}").to_uppercase();
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

impl Providers {
    pub fn from_env() -> Result<Self> {
        let connect = |connector| -> Result<_> {
            let with_key = |key| {
                let provider = Provider::new(connector, variable(connector, "URL").as_deref())?;
                Ok(Connection { courier: Courier::new()?, provider, key })
            };
            variable(connector, "KEY").map(with_key).transpose()
        };
        let [stripe, revenuecat] = [Connector::Stripe, Connector::RevenueCat]
            .map(|connector| variable(connector, "WEBHOOK_SECRET"));
        Ok(Self {
            secrets: Secrets { stripe, revenuecat },
            stripe: connect(Connector::Stripe)?,
            revenuecat: connect(Connector::RevenueCat)?,
        })
    }

    pub async fn carry_out(&self, round: &Round) -> RoundReport {
        match self.connection(round.connector) {
            Ok(Connection { courier, provider, key }) => {
                courier.carry_out(round, provider, key).await
            }
            Err(why) => round.undone(why),
        }
    }

    pub async fn try_key(&self, connector: Connector) -> Result<(), String> {
        let Connection { courier, provider, key } = self.connection(connector)?;
        courier.try_key(connector, provider, key).await
    }

    fn connection(&self, connector: Connector) -> Result<&Connection, &'static str> {
        let connection =
            if connector == Connector::Stripe { &self.stripe } else { &self.revenuecat };
        connection.as_ref().ok_or(perks_courier::NO_KEY)
    }
}
