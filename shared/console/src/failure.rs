//! Telling a visitor what went wrong.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use maud::html;
use perks_core::Error;
use perks_core::error::RefusalKind;

use crate::language::Language;
use crate::layout::bare_page;
use crate::text;

pub fn explain(language: Language, error: &Error) -> String {
    capitalized(&language.translate(error.for_caller()))
}

pub fn capitalized(said: &str) -> String {
    said.chars().take(1).flat_map(char::to_uppercase).chain(said.chars().skip(1)).collect()
}

pub fn status(error: &Error) -> StatusCode {
    match error {
        Error::NotFound(_) => StatusCode::NOT_FOUND,
        Error::Refused { kind: RefusalKind::Forbidden, .. } => StatusCode::FORBIDDEN,
        Error::Internal(_) => StatusCode::INTERNAL_SERVER_ERROR,
        _ if error.is_transient() => StatusCode::SERVICE_UNAVAILABLE,
        _ => StatusCode::UNPROCESSABLE_ENTITY,
    }
}

/// A page for somebody who may not be signed in.
pub fn failure(language: Language, status: StatusCode, said: &str) -> Response {
    let body = html! {
        p.notice.bad role="alert" { (said) }
        a href="/console" { (language.translate(text::OVERVIEW)) }
    };
    let retry = (status == StatusCode::SERVICE_UNAVAILABLE).then_some([("retry-after", "10")]);
    (status, retry, bare_page(language, text::THAT_DID_NOT_WORK, body)).into_response()
}
