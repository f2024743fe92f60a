//! Calls to one provider: paced, and held back for as long as it asks.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use perks_core::connector::messages::Answer;
use perks_core::error::with_causes;
use perks_core::words;
use reqwest::{Method, RequestBuilder, Response, StatusCode};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::time::{Instant, sleep_until};

use crate::{Provider, retry_after};

/// A longer wait ends the round, and the next one is sent when it is over.
const SHORT_WAIT: Duration = Duration::from_secs(5);
/// For a provider that does not say how long, as Stripe does not.
const USUAL_WAIT: Duration = Duration::from_secs(2);
const LONGEST_WAIT: Duration = Duration::from_hours(6);
const TRIES: usize = 3;
/// No timer is finer than this.
const TIMER_GRAIN: Duration = Duration::from_millis(1);

pub(crate) struct PacedClient<'a> {
    http: &'a reqwest::Client,
    provider: &'a Provider,
    key: &'a str,
    /// When the provider may next be called.
    free_at: Mutex<Instant>,
}

impl<'a> PacedClient<'a> {
    pub fn new(http: &'a reqwest::Client, provider: &'a Provider, key: &'a str) -> Self {
        Self { http, provider, key: key.trim(), free_at: Mutex::new(Instant::now()) }
    }

    /// How many seconds remain of a wait that the provider asked for, or 0 if there is none.
    pub fn seconds_to_wait(&self) -> u32 {
        let wait = self.free_at().saturating_duration_since(Instant::now());
        if wait > self.gap() { wait.as_secs_f64().ceil() as u32 } else { 0 }
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &[&str]) -> Result<T, Answer> {
        let response = self.send(Method::GET, path, |request| request).await?;
        response.json().await.map_err(|error| unknown("its reply could not be read", error))
    }

    pub async fn post(
        &self,
        path: &[&str],
        body: impl Fn(RequestBuilder) -> RequestBuilder,
    ) -> Result<(), Answer> {
        self.send(Method::POST, path, body).await.map(drop)
    }

    /// `path` follows `/v1`, a segment at a time.
    async fn send(
        &self,
        method: Method,
        path: &[&str],
        body: impl Fn(RequestBuilder) -> RequestBuilder,
    ) -> Result<Response, Answer> {
        let mut url = self.provider.origin.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().push("v1").extend(path);
        }
        for _ in 0..TRIES {
            self.take_turn().await?;
            let request =
                body(self.http.request(method.clone(), url.clone()).bearer_auth(self.key));
            let response =
                request.send().await.map_err(|error| unknown("it did not answer", error))?;
            let status = response.status();
            if status.is_success() {
                return Ok(response);
            }
            if let Some(wait) = retry_after(&response)
                .or((status == StatusCode::TOO_MANY_REQUESTS).then_some(USUAL_WAIT))
            {
                let mut free_at = self.free_at();
                *free_at = (*free_at).max(Instant::now() + wait.min(LONGEST_WAIT));
            }
            match status.as_u16() {
                429 => {}
                // The reply to a bad key quotes part of it.
                401 | 403 => {
                    return Err(Answer::Unknown("the provider did not accept the key".into()));
                }
                400..500 if ![408, 409].contains(&status.as_u16()) => {
                    return Err(Answer::Refused(self.reason(response).await));
                }
                _ => return Err(Answer::Unknown(format!("the provider answered {status}"))),
            }
        }
        Err(Answer::NotTried)
    }

    async fn take_turn(&self) -> Result<(), Answer> {
        loop {
            let wait_until = {
                let (mut free_at, now) = (self.free_at(), Instant::now());
                if *free_at <= now + TIMER_GRAIN {
                    *free_at = (*free_at).max(now) + self.gap();
                    return Ok(());
                } else if *free_at > now + SHORT_WAIT {
                    return Err(Answer::NotTried);
                }
                *free_at
            };
            sleep_until(wait_until).await;
        }
    }

    async fn reason(&self, response: Response) -> String {
        let status = response.status();
        let reply: Value = response.json().await.unwrap_or_default();
        let message = reply["error"]["message"].as_str().or(reply["message"].as_str());
        message.map_or_else(
            || format!("the provider answered {status}"),
            |text| words::excerpt(&text.replace(self.key, "…")),
        )
    }

    fn gap(&self) -> Duration {
        Duration::from_secs(1) / self.provider.calls_per_second
    }

    fn free_at(&self) -> MutexGuard<'_, Instant> {
        self.free_at.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn unknown(what: &str, error: reqwest::Error) -> Answer {
    Answer::Unknown(words::excerpt(&format!("{what}: {}", with_causes(&error.without_url()))))
}
