//! Signing in and out, and the two cookies: the session and the language.

use axum::extract::{Path, Request, State};
use axum::http::header::{ACCEPT_LANGUAGE, COOKIE, REFERER, SET_COOKIE};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Redirect, Response};
use cookie::time::Duration;
use cookie::{Cookie, SameSite};
use maud::{Markup, html};
use perks_core::keys::{Keyring, Permission};
use perks_core::{Jobs, Result, sessions};

use crate::Language;
use crate::fields::Fields;
use crate::layout::{bare_page, language_switch};
use crate::visit::{Visit, explain, is_cross_site, status};

const SESSION: &str = "perks_session";
const LANGUAGE: &str = "perks_language";

fn cookie(headers: &HeaderMap, name: &str) -> Option<String> {
    let sent = headers
        .get_all(COOKIE)
        .iter()
        .flat_map(|header| header.to_str())
        .flat_map(Cookie::split_parse);
    sent.flatten().find(|cookie| cookie.name() == name).map(|cookie| cookie.value().to_owned())
}

fn redirect_with(name: &str, value: String, lifetime: Duration, to: &str) -> Response {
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

pub async fn choose_language(Path(code): Path<String>, headers: HeaderMap) -> Response {
    let came_from = headers.get(REFERER).and_then(|referer| Uri::try_from(referer.as_bytes()).ok());
    let back = came_from
        .as_ref()
        .and_then(Uri::path_and_query)
        .map(|path| path.as_str())
        .filter(|path| path.starts_with("/console"));
    let language = code.parse().unwrap_or(Language::English);
    redirect_with(LANGUAGE, language.to_string(), Duration::days(365), back.unwrap_or("/console"))
}

pub async fn show(headers: HeaderMap) -> Markup {
    form(language(&headers), None)
}

fn form(language: Language, refusal: Option<String>) -> Markup {
    let t = |english| language.translate(english);
    let body = html! {
        @if let Some(refusal) = refusal { p.notice.bad role="alert" { (refusal) } }
        form method="post" action="/console/sign-in" {
            label {
                (t("Your key"))
                input type="password" name="key" required autofocus autocomplete="current-password";
            }
            button.primary { (t("Sign in")) }
        }
        p.quiet { (t("An owner can make you a key under Settings.")) }
        (language_switch(language))
    };
    bare_page(language, "Sign in", body)
}

pub async fn sign_in(State(jobs): State<Jobs>, request: Request) -> Response {
    let language = language(request.headers());
    match open_session(&jobs, request).await {
        Ok(Some(token)) => redirect_with(
            SESSION,
            token,
            Duration::hours(sessions::LIFETIME_HOURS.into()),
            "/console",
        ),
        Ok(None) => {
            let refusal =
                language.translate("That is not a live key of a viewer, an operator or an owner.");
            (StatusCode::UNAUTHORIZED, form(language, Some(refusal))).into_response()
        }
        Err(error) => {
            (status(&error), form(language, Some(explain(language, &error)))).into_response()
        }
    }
}

async fn open_session(jobs: &Jobs, request: Request) -> Result<Option<String>> {
    if is_cross_site(request.headers()) {
        return Ok(None);
    }
    let fields = Fields::read(request).await?;
    match Keyring::new(jobs.db.clone()).verify(fields.text("key")).await? {
        Some(key) if key.role.may(Permission::Read) => {
            sessions::open(&jobs.db, &key).await.map(Some)
        }
        _ => Ok(None),
    }
}

pub async fn sign_out(visit: Visit) -> Response {
    match sessions::close(visit.db(), &visit.session).await {
        Ok(()) => redirect_with(SESSION, String::new(), Duration::ZERO, "/console/sign-in"),
        Err(error) => visit.respond(Err::<Markup, _>(error)),
    }
}
