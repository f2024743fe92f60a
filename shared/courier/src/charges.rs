//! Moving charges at Stripe and RevenueCat.
//!
//! Every request begins by reading the subscription. So a call that may have worked is never made again
//! blindly, and a charge is moved only from the instant at which Perks believes it to be.

use std::time::Duration;

use chrono::{TimeDelta, Utc};
use futures_util::{StreamExt, stream};
use perks_core::access::Connector;
use perks_core::connector::messages::{Answer, DeferralRequest, Round, RoundReport};
use perks_core::time::Time;
use perks_core::{Error, Result};
use reqwest::Url;
use serde::de::IgnoredAny;

use crate::paced_client::PacedClient;
use crate::{revenuecat, stripe};

const REQUESTS_AT_ONCE: usize = 8;
const CALL_TIME: Duration = Duration::from_secs(10);
/// No request is begun after this, so that the report is sent before the function is stopped.
const ROUND_TIME: TimeDelta = TimeDelta::seconds(60);

/// Where a provider is, and how fast it may be called.
#[derive(Clone)]
pub struct Provider {
    pub(crate) origin: Url,
    pub calls_per_second: u32,
}

impl Provider {
    /// With no origin, the real one. The rate leaves most of a provider's limit to the host's own calls.
    pub fn new(connector: Connector, origin: Option<&str>) -> Result<Self> {
        let (real, calls_per_second) = match connector {
            Connector::Stripe => ("https://api.stripe.com", 20),
            Connector::RevenueCat => ("https://api.revenuecat.com", 5),
        };
        let origin = Url::parse(origin.unwrap_or(real))
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"));
        let origin = origin.ok_or_else(|| {
            Error::invalid(format!("the URL of {connector}"), "must start with http:// or https://")
        })?;
        Ok(Self { origin, calls_per_second })
    }
}

#[derive(Clone)]
pub struct Courier(reqwest::Client);

/// What reading a subscription shows.
pub(crate) enum ChargeState {
    Moved,
    /// The charge is where the request expects it. A store's reply names the transaction to extend.
    Ready {
        transaction: Option<String>,
    },
    /// It is not, and its period may be known to end at another time.
    Changed(Option<Time>),
}

impl Courier {
    pub fn new() -> Result<Self> {
        crate::client(CALL_TIME, |client| client).map(Self)
    }

    /// Reads a subscription that nobody has, to find out whether the provider answers and accepts the key.
    /// RevenueCat creates an empty customer for an id that it does not know, and has no read that does not.
    pub async fn try_key(
        &self,
        connector: Connector,
        provider: &Provider,
        key: &str,
    ) -> Result<(), String> {
        let path = match connector {
            Connector::Stripe => ["subscriptions", "sub_perks_doctor"],
            Connector::RevenueCat => ["subscribers", "perks-doctor"],
        };
        match PacedClient::new(&self.0, provider, key).get::<IgnoredAny>(&path).await {
            Ok(_) | Err(Answer::Refused(_)) => Ok(()),
            Err(Answer::Unknown(why)) => Err(why),
            Err(_) => Err("the provider asked the courier to wait".into()),
        }
    }

    pub async fn carry_out(&self, round: &Round, provider: &Provider, key: &str) -> RoundReport {
        let (api, last_start) = (
            PacedClient::new(&self.0, provider, key),
            round.expires_at.min(Utc::now() + ROUND_TIME),
        );
        let deferrals = round.deferrals.iter().map(|(id, deferral)| async {
            if Utc::now() > last_start {
                return (*id, Answer::NotTried);
            }
            let answer = run(&api, round.connector, deferral).await.unwrap_or_else(|answer| answer);
            (*id, answer)
        });
        let answers =
            stream::iter(Vec::from_iter(deferrals)).buffered(REQUESTS_AT_ONCE).collect().await;
        RoundReport {
            connector: round.connector,
            round: round.round,
            retry_after_seconds: api.seconds_to_wait(),
            answers,
        }
    }
}

/// A call that fails gives its answer as the error.
async fn run(
    api: &PacedClient<'_>,
    connector: Connector,
    deferral: &DeferralRequest,
) -> Result<Answer, Answer> {
    let read = async || match connector {
        Connector::Stripe => stripe::read(api, deferral).await,
        Connector::RevenueCat => revenuecat::read(api, deferral).await,
    };
    let state = read().await;
    if deferral.is_cancelled
        && matches!(state, Ok(ChargeState::Changed(_)) | Err(Answer::Refused(_)))
    {
        return Ok(Answer::NotMoved);
    }
    let moved = match state? {
        ChargeState::Moved => return Ok(Answer::Moved),
        ChargeState::Changed(period_end) => return Ok(Answer::Changed(period_end)),
        ChargeState::Ready { .. } if !deferral.may_change => return Ok(Answer::NotMoved),
        ChargeState::Ready { transaction } => match connector {
            Connector::Stripe => stripe::move_charge(api, deferral).await,
            Connector::RevenueCat => revenuecat::move_charge(api, deferral, transaction).await,
        },
    };
    match moved {
        Err(Answer::Unknown(_)) if matches!(read().await, Ok(ChargeState::Moved)) => {
            Ok(Answer::Moved)
        }
        moved => moved.map(|()| Answer::Moved),
    }
}
