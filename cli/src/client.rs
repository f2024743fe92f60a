//! Calling the API, of `perks dev` or a deployed stack alike.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use chrono_tz::Tz;
use futures_util::{Stream, stream};
use perks_core::page::Page;
use perks_core::path_id;
use reqwest::header::{CONTENT_TYPE, RETRY_AFTER};
use reqwest::{Method, RequestBuilder, Response, StatusCode, Url};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Longer than a database takes to wake from a long pause.
const PATIENCE: Duration = Duration::from_secs(90);

#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    base: Url,
    key: String,
}

impl Client {
    pub fn from_env() -> Result<Self> {
        let variable = |name| {
            std::env::var(name)
                .map_err(|_| anyhow!("set {name}; `perks dev` prints it when it starts"))
        };
        Self::new(&variable("PERKS_URL")?, &variable("PERKS_KEY")?)
    }

    pub fn new(url: &str, key: &str) -> Result<Self> {
        perks_core::tls::install();
        let base = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        Ok(Self {
            http: reqwest::Client::builder().timeout(Duration::from_mins(2)).build()?,
            base: base.context("PERKS_URL must start with http:// or https://")?,
            key: key.trim().to_owned(),
        })
    }

    /// `path` follows `/v1`, a segment at a time, so that an id stays one segment whatever it holds.
    pub fn request(&self, method: Method, path: &[&str]) -> RequestBuilder {
        self.request_under("v1", method, path)
    }

    pub fn clock_request(&self, method: Method) -> RequestBuilder {
        self.request_under("dev", method, &["clock"])
    }

    /// With no key, and with `path` exactly as it is spelled.
    pub fn anonymous_request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, self.address_of(path))
    }

    /// With the key, and with `path` exactly as it is spelled.
    pub fn literal_request(&self, method: Method, path: &str) -> RequestBuilder {
        self.anonymous_request(method, path).bearer_auth(&self.key)
    }

    pub fn address_of(&self, path: &str) -> String {
        format!("{}{path}", self.base.as_str().trim_end_matches('/'))
    }

    fn request_under(&self, root: &str, method: Method, path: &[&str]) -> RequestBuilder {
        let mut url = self.base.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().push(root).extend(path.iter().map(|part| path_id::spell(part)));
        }
        self.http.request(method, url).bearer_auth(&self.key)
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &[&str]) -> Result<T> {
        send(self.request(Method::GET, path)).await
    }

    pub async fn put<T: DeserializeOwned>(
        &self,
        path: &[&str],
        body: &impl Serialize,
    ) -> Result<T> {
        send(self.request(Method::PUT, path).json(body)).await
    }

    /// Under a fresh idempotency key, so that a retry cannot do it twice.
    pub async fn post<T: DeserializeOwned>(
        &self,
        path: &[&str],
        body: &impl Serialize,
    ) -> Result<T> {
        self.post_once(path, &format!("{:032x}", rand::random::<u128>()), body).await
    }

    pub async fn post_once<T: DeserializeOwned>(
        &self,
        path: &[&str],
        key: &str,
        body: &impl Serialize,
    ) -> Result<T> {
        send(self.request(Method::POST, path).header("idempotency-key", key).json(body)).await
    }

    /// For a piece of an import, which is safe to repeat as it is.
    pub async fn post_json<T: DeserializeOwned>(&self, path: &[&str], json: Vec<u8>) -> Result<T> {
        send(self.request(Method::POST, path).header(CONTENT_TYPE, "application/json").body(json))
            .await
    }

    /// The business time zone, in which times are shown.
    pub async fn zone(&self) -> Result<Tz> {
        #[derive(serde::Deserialize)]
        struct Settings {
            time_zone: Tz,
        }
        Ok(self.get::<Settings>(&["admin", "settings"]).await?.time_zone)
    }

    /// Every page of a list.
    pub fn pages<T: DeserializeOwned>(
        &self,
        path: &[&str],
        query: &[(&str, Option<String>)],
    ) -> impl Stream<Item = Result<Vec<T>>> + use<T> {
        let first = self.request(Method::GET, path).query(query).query(&[("limit", 1_000)]);
        stream::try_unfold(Some((first, None::<String>)), async |next| {
            let Some((first, cursor)) = next else { return Ok(None) };
            let page: Page<T> = send(copy(&first)?.query(&[("cursor", cursor)])).await?;
            Ok(Some((page.data, page.next_cursor.map(|cursor| (first, Some(cursor))))))
        })
    }
}

/// Repeats a long read with each cursor that it gives, and returns its last reply.
pub async fn in_pieces<T: DeserializeOwned>(
    request: RequestBuilder,
    take_cursor: impl Fn(&mut T) -> Option<String>,
) -> Result<T> {
    let mut cursor = "start".to_owned();
    loop {
        let mut so_far = send(copy(&request)?.query(&[("cursor", cursor)])).await?;
        match take_cursor(&mut so_far) {
            Some(next) => cursor = next,
            None => return Ok(so_far),
        }
    }
}

fn copy(request: &RequestBuilder) -> Result<RequestBuilder> {
    request.try_clone().context("PERKS_KEY holds characters that no key has")
}

pub async fn send<T: DeserializeOwned>(request: RequestBuilder) -> Result<T> {
    let (started, mut broke_off) = (Instant::now(), false);
    loop {
        // Every request here is safe to repeat, and one that broke off may have been carried out.
        let response = match copy(&request)?.send().await {
            Ok(response) => response,
            Err(error) if error.is_connect() && !broke_off => {
                return Err(error).context("cannot reach Perks at PERKS_URL");
            }
            Err(error) if started.elapsed() > PATIENCE => {
                return Err(error)
                    .context("no answer came; check whether it was done before trying again");
            }
            Err(_) => {
                broke_off = true;
                tokio::time::sleep(Duration::from_secs(1)).await;
                continue;
            }
        };
        match pause_before_retry(&response) {
            Some(pause) if started.elapsed() + pause < PATIENCE => tokio::time::sleep(pause).await,
            _ if response.status().is_success() => return Ok(response.json().await?),
            _ => bail!(explain(response).await),
        }
    }
}

fn pause_before_retry(response: &Response) -> Option<Duration> {
    let passing = response.status() == StatusCode::TOO_MANY_REQUESTS
        || (502..=504).contains(&response.status().as_u16());
    let asked =
        response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
    passing.then(|| Duration::from_secs(asked.unwrap_or(2)))
}

async fn explain(response: Response) -> String {
    #[derive(serde::Deserialize)]
    struct Problem {
        code: String,
        detail: String,
    }
    let status = response.status();
    match response.json::<Problem>().await {
        Ok(problem) => format!("{} ({})", problem.detail, problem.code),
        Err(_) => format!("the server answered {status}; is PERKS_URL right?"),
    }
}
