//! Keys, with their roles and their daily limits.

use axum::response::{IntoResponse, Response};
use maud::{Markup, html};
use perks_core::call::Outcome;
use perks_core::daily_limits::{DailyLimits, Worth};
use perks_core::keys::{self, Key, KeyEdit, KeyIn, Role};
use perks_core::values::{Budget, Name};
use perks_core::{Error, Result};

use super::settings::PAGE;
use crate::components::Column::{Times, Unnamed, Words};
use crate::controls::{Choice, Optional, Required, hidden};
use crate::forms::{Form, Tone};
use crate::text;
use crate::visit::{Visit, done};

const NAME: Required<Name> = Required::text("name", text::NAME);
const POINTS: Optional<Budget> = Optional::number("points_per_day", text::POINTS_PER_DAY);
const DAYS: Optional<Budget> = Optional::number("days_per_day", text::DAYS_PER_DAY);
const ROLE: Choice<Role> = Choice {
    name: "role",
    label: text::ROLE,
    options: &[
        (Role::Viewer, "viewer", text::ROLE_VIEWER),
        (Role::Support, "support", text::ROLE_SUPPORT),
        (Role::Operator, "operator", text::ROLE_OPERATOR),
        (Role::Owner, "owner", text::ROLE_OWNER),
        (Role::Service, "service", text::ROLE_SERVICE),
    ],
};

pub async fn card(v: &Visit) -> Result<Markup> {
    let (keys, create) = (keys::list(v.db(), &v.paging()).await?, v.form("create"));
    let columns = &[
        Words(text::NAME),
        Words(text::ROLE),
        Words(text::DAILY_LIMITS),
        Times(text::CREATED),
        Unnamed,
    ];
    Ok(v.card(text::KEYS, html! {
        (v.table(columns, &keys.data, |key| cells(v, key)))
        (v.next_page(&keys.next_cursor))
        div.actions { (create.folded(text::NEW_KEY, text::CREATE, Tone::Primary, html! { (create.input(NAME)) (controls(&create)) })) }
    }))
}

fn controls(form: &Form) -> Markup {
    html! {
        (form.choice(ROLE))
        (form.when_any(ROLE, |role| !matches!(role, Role::Viewer | Role::Owner), html! { (form.input(POINTS)) (form.input(DAYS)) }))
    }
}

fn cells(v: &Visit, key: &Key) -> Markup {
    let names = ["edit", "revoke"].map(|action| format!("{action} {}", key.id));
    let [mut edit, revoke] = names.each_ref().map(|name| v.form(name).about(&key.name));
    edit.start_with_option(ROLE, key.role);
    edit.start_with(POINTS, key.limits.points_per_day);
    edit.start_with(DAYS, key.limits.days_per_day);
    let id = hidden("key_id", &key.id.to_string());
    html! {
        td { (key.name) }
        td { (v.t(text::value(key.role))) }
        td { (v.left_of(key.limits, Worth::default())) }
        td { time { (v.time(key.created_at)) } }
        td {
            @if key.revoked_at.is_some() { (v.badge("key_revoked")) } @else {
                div.actions {
                    (edit.folded(text::EDIT, text::SAVE, Tone::Primary, html! { (id) (controls(&edit)) }))
                    (revoke.folded(text::REVOKE_A_KEY, text::REVOKE_THIS_KEY, Tone::Danger, html! { (id) p { (v.t(text::CANNOT_BE_UNDONE)) } }))
                }
            }
        }
    }
}

pub async fn act(v: &Visit) -> Result<Response> {
    let (db, call, fields) = (v.db(), v.call(), &v.fields);
    let (role, limits) = (
        ROLE.read(fields)?,
        DailyLimits { points_per_day: POINTS.read(fields)?, days_per_day: DAYS.read(fields)? },
    );
    match v.form_name().split(' ').next() {
        Some("create") => {
            return Ok(create(v, KeyIn { name: NAME.read(fields)?, role, limits: Some(limits) })
                .await?
                .into_response());
        }
        Some("edit") => {
            keys::edit(
                db,
                &call,
                fields.exact("key_id")?,
                &KeyEdit { role: Some(role), limits: Some(Some(limits)) },
            )
            .await?
        }
        Some("revoke") => keys::revoke(db, &call, fields.exact("key_id")?).await?,
        _ => return Err(Error::NotFound("page")),
    };
    Ok(done(PAGE))
}

async fn create(v: &Visit, input: KeyIn) -> Result<Markup> {
    let shown = match keys::create(v.db(), &v.call(), input).await? {
        Outcome::Fresh(new) => {
            html! { p { (v.t(text::COPY_KEY_NOW)) } p { code.secret { (new.key) } } }
        }
        Outcome::Replayed(_) => html! { p { (v.t(text::KEY_SHOWN_ALREADY)) } },
    };
    Ok(v.page(
        text::NEW_KEY,
        html! { section.card { (shown) (v.button_link(text::GO_BACK, PAGE)) } },
    ))
}
