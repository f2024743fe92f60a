//! One request by somebody who is signed in. Extracting it is what checks the session and the form.

use axum::extract::{FromRequest, Request};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Redirect, Response};
use chrono_tz::Tz;
use maud::{Markup, html};
use perks_core::call::{Idempotency, KeyScope};
use perks_core::keys::{Key, Permission};
use perks_core::page::Paging;
use perks_core::sessions::{self, SignedIn};
use perks_core::time::Time;
use perks_core::{Call, Db, Error, Jobs, Result, admin_log, words};
use serde::Serialize;
use serde_json::{Value, json};

use crate::controls::hidden;
use crate::cookies;
use crate::failure::{explain, failure, status};
use crate::fields::Fields;
use crate::language::Language;
use crate::layout::Frame;
use crate::text::{self, Keyed, Text};

const PAGE_ROWS: i64 = 25;

pub struct Visit {
    pub jobs: Jobs,
    pub key: Key,
    pub session: String,
    pub language: Language,
    pub now: Time,
    pub zone: Tz,
    pub uri: Uri,
    pub fields: Fields,
    /// Why the form that was just sent did not go through.
    pub refusal: Option<Error>,
}

impl FromRequest<Jobs> for Visit {
    type Rejection = Response;

    async fn from_request(request: Request, jobs: &Jobs) -> Result<Self, Response> {
        let (headers, uri, is_post) =
            (request.headers().clone(), request.uri().clone(), request.method() == Method::POST);
        let language = cookies::language(&headers);
        let fail = |error: Error| failure(language, status(&error), &explain(language, &error));
        let session = cookies::session(&headers).unwrap_or_default();
        let Some(SignedIn { key, clock }) =
            sessions::find(&jobs.db, &session).await.map_err(fail)?
        else {
            return Err(Redirect::to("/console/sign-in").into_response());
        };
        let fields = Fields::read(request).await.map_err(fail)?;
        if is_post
            && (is_cross_site(&headers) || fields.text("token") != sessions::form_token(&session))
        {
            return Err(failure(
                language,
                StatusCode::FORBIDDEN,
                &language.translate(text::FORM_OUT_OF_DATE),
            ));
        }
        Ok(Self {
            jobs: jobs.clone(),
            key,
            session,
            language,
            now: clock.now,
            zone: clock.zone(),
            uri,
            fields,
            refusal: None,
        })
    }
}

pub fn is_cross_site(headers: &HeaderMap) -> bool {
    headers.get("sec-fetch-site").is_some_and(|site| site != "same-origin" && site != "none")
}

impl Visit {
    pub fn db(&self) -> &Db {
        &self.jobs.db
    }

    pub fn may(&self, permission: Permission) -> bool {
        self.key.role.may(permission)
    }

    pub fn may_write(&self) -> bool {
        self.may(Permission::Write)
    }

    /// In the visitor's language.
    pub fn t(&self, text: impl Keyed) -> String {
        self.language.translate(text)
    }

    pub fn time(&self, time: impl Into<Option<Time>>) -> String {
        words::time(time, self.zone)
    }

    pub fn paging(&self) -> Paging {
        Paging::new(self.fields.values.get("cursor").cloned(), PAGE_ROWS)
    }

    /// For a list through which many users' data can be read. Its plain first page is not logged.
    pub async fn log_paging(&self, action: &'static str, subject: impl ToString) -> Result<()> {
        if self.fields.text("cursor").is_empty() {
            return Ok(());
        }
        admin_log::record_reading(self.db(), &self.key.name, action, subject).await
    }

    /// Which of the page's forms was sent.
    pub fn form_name(&self) -> &str {
        self.fields.text("do")
    }

    /// Every form carries a number that is drawn when it is shown. That is the idempotency key, so a
    /// double click or a reload is a repeat.
    pub fn call(&self) -> Call {
        self.call_under(
            self.fields.text("once").as_bytes(),
            json!([self.uri.path(), self.fields.values]),
        )
    }

    /// A call that is a repeat whenever its content is the same.
    pub fn call_for(&self, content: &impl Serialize) -> Call {
        self.call_under(json!(content).to_string().as_bytes(), json!({}))
    }

    fn call_under(&self, key: &[u8], form: Value) -> Call {
        // No user's id holds a line break, so this scope is nobody else's.
        let scope = format!("console\n{}", self.key.id);
        let idempotency = Some(Idempotency::new(KeyScope::Private(&scope), key, "form", form));
        Call { idempotency, ..self.plain_call() }
    }

    /// For writes that are safe to repeat as they are.
    pub fn plain_call(&self) -> Call {
        Call::by(&self.key.name)
    }

    pub fn form_tokens(&self, name: &str) -> Markup {
        html! {
            (hidden("do", name))
            (hidden("token", &sessions::form_token(&self.session)))
            (hidden("once", &hex::encode(rand::random::<[u8; 16]>())))
        }
    }

    pub fn page(&self, title: Text, content: Markup) -> Markup {
        self.page_of(&self.t(title), html! {}, content)
    }

    /// A page whose title is somebody's own text, with something beside that title.
    pub fn page_of(&self, title: &str, beside: Markup, content: Markup) -> Markup {
        let frame = Frame {
            language: self.language,
            path: self.uri.path(),
            key: &self.key,
            sign_out: self.form_tokens("sign-out"),
            search: (self.form_tokens("search"), self.fields.text("search")),
        };
        frame.around(
            title,
            html! {
                div.heading { h1 { (title) } (beside) }
                @if let Some(refusal) = &self.refusal {
                    (self.alert(refusal))
                } @else if !self.fields.text("done").is_empty() {
                    p.notice.good role="status" { (self.t(text::DONE)) }
                }
                (content)
            },
        )
    }

    pub fn respond(&self, outcome: Result<impl IntoResponse>) -> Response {
        match outcome {
            Ok(page) => {
                (self.refusal.as_ref().map_or(StatusCode::OK, status), page).into_response()
            }
            Err(error) => {
                (status(&error), self.page(text::THAT_DID_NOT_WORK, html! { (self.alert(&error)) }))
                    .into_response()
            }
        }
    }

    pub fn forbidden(&self) -> Response {
        let said = html! { p.notice.bad role="alert" { (self.t(text::FORBIDDEN)) } };
        (StatusCode::FORBIDDEN, self.page(text::THAT_DID_NOT_WORK, said)).into_response()
    }

    pub fn alert(&self, error: &Error) -> Markup {
        html! { p.notice.bad role="alert" { (explain(self.language, error)) } }
    }
}

/// After a write: a fresh look at a page, with a word that it was done.
pub fn done(page: &str) -> Response {
    Redirect::to(&format!("{page}{}done=1", if page.contains('?') { '&' } else { '?' }))
        .into_response()
}
