//! Posting a batch of events to a webhook endpoint.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use chrono::Utc;
use perks_core::error::with_causes;
use perks_core::webhook::address;
use perks_core::webhook::delivery::{Delivery, DeliveryReport};
use perks_core::{Result, words};
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::header::CONTENT_TYPE;
use reqwest::{RequestBuilder, Response, Url};

const CALL_TIME: Duration = Duration::from_secs(15);
/// Many servers close a connection that has been idle for five seconds.
const IDLE_TIME: Duration = Duration::from_secs(4);
const USER_AGENT: &str = concat!("Perks/", env!("CARGO_PKG_VERSION"));

pub struct WebhookSender {
    http: reqwest::Client,
    is_local: bool,
}

impl WebhookSender {
    /// `is_local` allows plain HTTP and private addresses.
    pub fn new(is_local: bool) -> Result<Self> {
        // A proxy would choose the address itself.
        let http = crate::client(CALL_TIME, |client| {
            client
                .no_proxy()
                .dns_resolver(AllowedAddresses { is_local })
                .pool_idle_timeout(IDLE_TIME)
                .user_agent(USER_AGENT)
        })?;
        Ok(Self { http, is_local })
    }

    /// A delivery that has expired is not posted, and has no report.
    pub async fn post(&self, delivery: Delivery) -> Option<DeliveryReport> {
        if Utc::now() > delivery.expires_at {
            return None;
        }
        let (ticket, started) = (delivery.ticket, Instant::now());
        let (status, retry_after, answer) = match self.send(delivery).await {
            Ok(mut response) => {
                // Only its start is read, since it may have no end.
                let start = response.chunk().await.ok().flatten().unwrap_or_default();
                (
                    Some(response.status().as_u16()),
                    crate::retry_after(&response),
                    String::from_utf8_lossy(&start).into_owned(),
                )
            }
            Err(why) => (None, None, why),
        };
        Some(DeliveryReport {
            ticket,
            status,
            answer: words::excerpt(answer.trim()),
            retry_after_seconds: retry_after
                .map(|wait| wait.as_secs().try_into().unwrap_or(u32::MAX)),
            milliseconds: started.elapsed().as_millis() as u32,
        })
    }

    /// Any answer will do, since it shows that the courier can resolve a name, connect and verify a certificate.
    pub async fn try_address(&self, url: &str) -> Result<(), String> {
        answer_to(self.http.get(self.checked(url)?)).await.map(drop)
    }

    fn checked(&self, url: &str) -> Result<Url, String> {
        address::check(url, self.is_local).map_err(|problem| format!("the address {problem}"))
    }

    async fn send(&self, delivery: Delivery) -> Result<Response, String> {
        let url = self.checked(&delivery.url)?;
        let request = self.http.post(url).header(CONTENT_TYPE, "application/json");
        let request = delivery
            .headers
            .into_iter()
            .fold(request, |request, (name, value)| request.header(name, value));
        let body = String::from(Box::<str>::from(delivery.body));
        answer_to(request.body(body)).await
    }
}

async fn answer_to(request: RequestBuilder) -> Result<Response, String> {
    request.send().await.map_err(|error| with_causes(&error.without_url()))
}

/// The connection is made to the very addresses that were checked, so a name cannot change in between.
struct AllowedAddresses {
    is_local: bool,
}

impl Resolve for AllowedAddresses {
    fn resolve(&self, name: Name) -> Resolving {
        let is_local = self.is_local;
        Box::pin(async move {
            let found = tokio::net::lookup_host((name.as_str(), 0)).await?;
            let allowed: Vec<SocketAddr> =
                found.filter(|found| address::is_allowed(found.ip(), is_local)).collect();
            if allowed.is_empty() {
                return Err("the name has no public address".into());
            }
            Ok(Box::new(allowed.into_iter()) as Addrs)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_name_for_a_private_address_resolves_only_locally() {
        for is_local in [false, true] {
            let resolved =
                AllowedAddresses { is_local }.resolve("localhost".parse().unwrap()).await;
            assert_eq!(resolved.is_ok(), is_local);
        }
    }
}
