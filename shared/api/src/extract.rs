//! Reading a request, with every mistake answered by a problem document that names it.

use axum::body::Bytes;
use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::request::Parts;
use axum::http::{Method, StatusCode};
use perks_core::call::Idempotency;
use perks_core::{Call, Error, limits};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use utoipa::IntoParams;

use crate::auth::Caller;
use crate::problem::Problem;

const KEY_BYTES: usize = 255;

pub struct Path<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned + Send> FromRequestParts<S> for Path<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        let path = axum::extract::Path::from_request_parts(parts, state).await;
        let problem = |error: &dyn std::error::Error| Error::invalid("path", innermost(error));
        Ok(Self(path.map_err(|error| problem(&error))?.0))
    }
}

pub struct Query<T>(pub T);

impl<S: Sync, T: DeserializeOwned> FromRequestParts<S> for Query<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        let query = axum::extract::Query::try_from_uri(&parts.uri);
        Ok(Self(query.map_err(|error| Error::invalid("query", error.body_text()))?.0))
    }
}

fn innermost(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), innermost)
}

/// A write by `C`, with an `Idempotency-Key` if the caller sent one.
pub struct Command<C, T = NoBody, const NEEDS_KEY: bool = false> {
    pub caller: C,
    pub call: Call,
    pub body: T,
}

/// A write that must not happen twice, and so must have an `Idempotency-Key`.
pub type Once<C, T> = Command<C, T, true>;

/// Documents the header of a route that takes [`Once`].
#[derive(IntoParams)]
#[into_params(parameter_in = Header, names("Idempotency-Key"))]
pub struct IdempotencyKey(
    /// A repeat with the same key returns the first success and does nothing more.
    #[param(min_length = 1, max_length = 255)]
    #[expect(dead_code, reason = "only its type is read, for the OpenAPI document")]
    String,
);

/// An empty body, or `{}`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NoBody {}

impl<S, C, T, const NEEDS_KEY: bool> FromRequest<S> for Command<C, T, NEEDS_KEY>
where
    S: Send + Sync,
    C: Caller,
    T: DeserializeOwned,
{
    type Rejection = Problem;

    async fn from_request(request: Request, state: &S) -> Result<Self, Problem> {
        let (mut parts, body) = request.into_parts();
        let caller = C::from_request_parts(&mut parts, &()).await?;
        // A PUT is idempotent by itself.
        let key = parts.headers.remove("idempotency-key").filter(|_| parts.method == Method::POST);
        let target = format!("{} {}", parts.method, parts.uri.path());

        let bytes = Bytes::from_request(Request::from_parts(parts, body), state).await;
        let bytes = bytes.map_err(|error| unreadable(error.status()))?;
        let json = match bytes.trim_ascii() {
            [] => b"{}",
            json => json,
        };
        let body = parse(json)?;

        let idempotency = match key.as_ref().map(|key| key.as_bytes()) {
            Some(key) if (1..=KEY_BYTES).contains(&key.len()) => {
                Some(Idempotency::new(caller.key_scope(), key, &target, parse(json)?))
            }
            None if !NEEDS_KEY => None,
            _ => {
                let detail = format!("send an Idempotency-Key header of 1 to {KEY_BYTES} bytes");
                return Err(Problem::new(
                    StatusCode::BAD_REQUEST,
                    "idempotency_key_required",
                    detail,
                ));
            }
        };
        Ok(Self { call: Call { idempotency, ..caller.call() }, caller, body })
    }
}

pub(crate) fn unreadable(status: StatusCode) -> Problem {
    if status == StatusCode::PAYLOAD_TOO_LARGE {
        let detail = format!("a body may have at most {} bytes", limits::BODY_BYTES);
        Problem::new(status, "body_too_large", detail)
    } else {
        malformed("the body could not be read".into())
    }
}

fn malformed(detail: String) -> Problem {
    Problem::new(StatusCode::BAD_REQUEST, "malformed_json", detail)
}

fn parse<T: DeserializeOwned>(json: &[u8]) -> Result<T, Problem> {
    // Serde would also fill a struct from an array, by position.
    if !json.starts_with(b"{") {
        return Err(malformed("the body must be a JSON object".into()));
    }
    // Tracking the path slows a large import, so it is done only to explain a failure.
    serde_json::from_slice(json).map_err(|error| {
        if !error.is_data() {
            return malformed(error.to_string());
        }
        let traced = serde_path_to_error::deserialize::<_, T>(
            &mut serde_json::Deserializer::from_slice(json),
        );
        let path = traced.err().map_or_default(|traced| traced.path().to_string());
        invalid_field(path.trim_start_matches('.'), &error.to_string()).into()
    })
}

fn invalid_field(path: &str, message: &str) -> Error {
    let message = message.rsplit_once(" at line ").map_or(message, |(message, _)| message);
    match message.strip_prefix("missing field `").and_then(|rest| rest.strip_suffix('`')) {
        Some(name) => {
            Error::invalid(format!("{path}.{name}").trim_start_matches('.'), "is required")
        }
        None => Error::invalid(if path.is_empty() { "body" } else { path }, message),
    }
}
