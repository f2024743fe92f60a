//! The one place where outcomes become HTTP.

use axum::Json;
use axum::http::header::{CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use perks_core::Error;
use perks_core::call::Outcome;
use perks_core::error::RefusalKind;
use serde::Serialize;
use utoipa::ToSchema;

pub type Reply<T> = Result<Success<T>, Problem>;

/// A reply of 200, which a repeated write marks as such.
pub struct Success<T>(Outcome<T>);

impl<T> From<T> for Success<T> {
    fn from(reply: T) -> Self {
        Self(Outcome::Fresh(reply))
    }
}

impl<T> From<Outcome<T>> for Success<T> {
    fn from(outcome: Outcome<T>) -> Self {
        Self(outcome)
    }
}

impl<T: Serialize> IntoResponse for Success<T> {
    fn into_response(self) -> Response {
        match self.0 {
            Outcome::Fresh(reply) => Json(reply).into_response(),
            Outcome::Replayed(json) => {
                ([("content-type", "application/json"), ("idempotent-replayed", "true")], json)
                    .into_response()
            }
        }
    }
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
    code: Box<str>,
    detail: String,
    /// The request field at fault, if one is.
    #[serde(skip_serializing_if = "Option::is_none")]
    field: Option<String>,
    #[serde(skip)]
    retry_after_seconds: Option<u32>,
}

impl Problem {
    pub fn new(status: StatusCode, code: &str, detail: impl Into<String>) -> Self {
        Self {
            r#type: "about:blank",
            title: status.canonical_reason().unwrap_or_default(),
            status: status.as_u16(),
            code: code.into(),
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

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        let (status, retry_after_seconds) = match error {
            Error::Invalid { .. } | Error::BadData(_) => (StatusCode::UNPROCESSABLE_ENTITY, None),
            Error::NotFound(_) => (StatusCode::NOT_FOUND, None),
            Error::Refused { kind, .. } => match kind {
                RefusalKind::Conflict => (StatusCode::CONFLICT, None),
                RefusalKind::Mistaken => (StatusCode::UNPROCESSABLE_ENTITY, None),
                RefusalKind::Missing => (StatusCode::NOT_FOUND, None),
                RefusalKind::Forbidden => (StatusCode::FORBIDDEN, None),
                RefusalKind::Gone => (StatusCode::GONE, None),
                RefusalKind::TooSoon { retry_after_seconds } => {
                    (StatusCode::TOO_MANY_REQUESTS, Some(retry_after_seconds))
                }
            },
            Error::Contended(_) => (StatusCode::SERVICE_UNAVAILABLE, Some(1)),
            Error::Unavailable(_) => (StatusCode::SERVICE_UNAVAILABLE, Some(10)),
            Error::Internal(_) => (StatusCode::INTERNAL_SERVER_ERROR, None),
        };
        let problem = Self::new(status, error.code(), error.for_caller().to_string());
        let field = if let Error::Invalid { field, .. } = error { Some(field) } else { None };
        Self { field, retry_after_seconds, ..problem }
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
