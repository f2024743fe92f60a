//! The console's two cookies: the session and the language.

use axum::http::HeaderMap;
use axum::http::header::{ACCEPT_LANGUAGE, COOKIE, SET_COOKIE};
use axum::response::{IntoResponse, Redirect, Response};
use cookie::time::Duration;
use cookie::{Cookie, SameSite};

use crate::language::Language;

pub const SESSION: &str = "perks_session";
pub const LANGUAGE: &str = "perks_language";

fn cookie(headers: &HeaderMap, name: &str) -> Option<String> {
    let sent = headers
        .get_all(COOKIE)
        .iter()
        .flat_map(|header| header.to_str())
        .flat_map(Cookie::split_parse);
    sent.flatten().find(|cookie| cookie.name() == name).map(|cookie| cookie.value().to_owned())
}

pub fn redirect_with(name: &str, value: String, lifetime: Duration, to: &str) -> Response {
    let cookie = Cookie::build((name, value))
        .path("/console")
        .secure(true)
        .http_only(true)
        .same_site(SameSite::Lax);
    ([(SET_COOKIE, cookie.max_age(lifetime).to_string())], Redirect::to(to)).into_response()
}

pub fn session(headers: &HeaderMap) -> Option<String> {
    cookie(headers, SESSION)
}

/// The one that was chosen, or else the browser's.
pub fn language(headers: &HeaderMap) -> Language {
    let browsers = || headers.get(ACCEPT_LANGUAGE)?.to_str().ok()?.get(..2).map(String::from);
    cookie(headers, LANGUAGE)
        .or_else(browsers)
        .and_then(|code| code.parse().ok())
        .unwrap_or(Language::English)
}
