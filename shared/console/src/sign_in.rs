//! Signing in and out, and choosing a language.

use axum::extract::{Path, Request, State};
use axum::http::header::REFERER;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use cookie::time::Duration;
use maud::{Markup, html};
use perks_core::keys::{KeyVerifier, Permission};
use perks_core::{Jobs, Result, sessions};

use crate::cookies::{LANGUAGE, SESSION, language, redirect_with};
use crate::failure::{explain, status};
use crate::fields::Fields;
use crate::language::Language;
use crate::layout::{bare_page, language_switch};
use crate::text::{self, Text};
use crate::visit::{Visit, is_cross_site};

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
    let t = |text: Text| language.translate(text);
    let body = html! {
        @if let Some(refusal) = refusal { p.notice.bad role="alert" { (refusal) } }
        form method="post" action="/console/sign-in" {
            label {
                (t(text::YOUR_KEY))
                input type="password" name="key" required autofocus autocomplete="current-password";
            }
            button.primary { (t(text::SIGN_IN)) }
        }
        p.quiet { (t(text::ASK_AN_OWNER)) }
        (language_switch(language))
    };
    bare_page(language, text::SIGN_IN, body)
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
            let refusal = language.translate(text::NOT_A_STAFF_KEY);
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
    match KeyVerifier::new(jobs.db.clone()).verify(fields.text("key")).await? {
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
