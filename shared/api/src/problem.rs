//! The one place where outcomes become HTTP.

use axum::Json;
use axum::http::header::{CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use perks_core::Error;
use perks_core::coupon::Refusal;
use serde::Serialize;
use utoipa::ToSchema;

pub type Reply<T> = Result<Json<T>, Stop>;

/// Why a handler ended early.
pub enum Stop {
    Refused(Problem),
    /// The reply that this same call got the first time.
    Replayed(String),
}

/// An RFC 9457 problem document.
#[derive(Debug, Serialize, ToSchema)]
pub struct Problem {
    #[schema(example = "about:blank")]
    r#type: &'static str,
    title: &'static str,
    status: u16,
    /// Stable: programs should branch on this.
    #[schema(example = "invalid_request")]
    code: &'static str,
    detail: String,
    /// The request field at fault, if one is.
    #[serde(skip_serializing_if = "Option::is_none")]
    field: Option<String>,
    #[serde(skip)]
    retry_after_seconds: Option<u32>,
}

impl Problem {
    pub fn new(status: StatusCode, code: &'static str, detail: impl Into<String>) -> Self {
        Self {
            r#type: "about:blank",
            title: status.canonical_reason().unwrap_or_default(),
            status: status.as_u16(),
            code,
            detail: detail.into(),
            field: None,
            retry_after_seconds: None,
        }
    }

    pub fn out_of_time() -> Self {
        let detail = "this request took too long and was stopped; it is safe to send it again";
        let problem = Self::new(StatusCode::SERVICE_UNAVAILABLE, "unavailable", detail);
        Self { retry_after_seconds: Some(10), ..problem }
    }
}

impl From<Problem> for Stop {
    fn from(problem: Problem) -> Self {
        Self::Refused(problem)
    }
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        let (status, retry_after_seconds) = match error {
            Error::Replayed(reply) => return Self::Replayed(reply),
            Error::Invalid { .. } | Error::BadData(_) | Error::IdempotencyKeyReused => {
                (StatusCode::UNPROCESSABLE_ENTITY, None)
            }
            Error::NotFound(_) | Error::Coupon(Refusal::CouponNotFound) => {
                (StatusCode::NOT_FOUND, None)
            }
            Error::Coupon(Refusal::TooManyAttempts { retry_after_seconds }) => {
                (StatusCode::TOO_MANY_REQUESTS, Some(retry_after_seconds))
            }
            Error::Campaign(_)
            | Error::Coupon(_)
            | Error::Gift(_)
            | Error::Key(_)
            | Error::Migration(_)
            | Error::Points(_)
            | Error::Schema(_) => (StatusCode::CONFLICT, None),
            Error::Contended(_) => (StatusCode::SERVICE_UNAVAILABLE, Some(1)),
            Error::Unavailable(_) => (StatusCode::SERVICE_UNAVAILABLE, Some(10)),
            Error::Internal(_) => (StatusCode::INTERNAL_SERVER_ERROR, None),
        };
        let problem = Problem::new(status, error.code(), error.for_caller());
        let field = if let Error::Invalid { field, .. } = error { Some(field) } else { None };
        Self::Refused(Problem { field, retry_after_seconds, ..problem })
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let mut response = (status, Json(&self)).into_response();
        let headers = response.headers_mut();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/problem+json"));
        headers.extend(self.retry_after_seconds.map(|seconds| (RETRY_AFTER, seconds.into())));
        if status == StatusCode::UNAUTHORIZED {
            headers.insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}

impl IntoResponse for Stop {
    fn into_response(self) -> Response {
        match self {
            Self::Refused(problem) => problem.into_response(),
            Self::Replayed(reply) => {
                let headers =
                    [("content-type", "application/json"), ("idempotent-replayed", "true")];
                (headers, reply).into_response()
            }
        }
    }
}
