//! Settings, keys and the admin log.

use axum::response::{IntoResponse, Response};
use maud::{Markup, html};
use perks_core::keys::{self, Key, KeyIn, Permission};
use perks_core::settings::{self, SettingsIn};
use perks_core::{Error, Result, admin_log};

use crate::forms::{Tone, hidden};
use crate::parts::text;
use crate::visit::{Visit, done};

const PAGE: &str = "/console/settings";
const EXPIRY: &str = "Days that points last, unless another expiry is given?";
const TARGETS: &str = "Pause any campaign with more users than?";

pub async fn show(v: &Visit) -> Result<Markup> {
    let stored = settings::get(v.db()).await?;
    let shown = |number: Option<i64>| number.map_or_else(String::new, |number| number.to_string());
    let mut facts = vec![("Time zone", html! { code { (stored.time_zone) } })];
    if !v.may(Permission::Manage) {
        facts.extend(
            [(EXPIRY, stored.default_expiry_days), (TARGETS, stored.default_max_targets)]
                .map(|(name, value)| (name.trim_end_matches('?'), text(shown(value)))),
        );
        return Ok(v.page("Settings", html! {
            section.card { (v.facts(&facts)) p.quiet { (v.t("Only an owner can change settings and keys.")) } }
        }));
    }

    let (mut save, create) = (v.form("save"), v.form("create"));
    save.start_with("default_expiry_days", shown(stored.default_expiry_days));
    save.start_with("default_max_targets", shown(stored.default_max_targets));
    let keys = keys::list(v.db(), &v.paging()).await?;
    let roles = [
        ("viewer", "Viewer: reads, and sees no unused code"),
        ("operator", "Operator: also gives and revokes"),
        ("owner", "Owner: also manages keys and settings"),
        ("service", "Service: for your backend, not for a person"),
    ];
    Ok(v.page("Settings", html! {
        section.card {
            (v.facts(&facts))
            (save.post("Save", Tone::Primary, html! {
                div.row {
                    (save.input("number", "default_expiry_days", EXPIRY))
                    (save.input("number", "default_max_targets", TARGETS))
                }
            }))
        }
        (v.card("Keys", html! {
            (v.table(&["Name", "Role", "@Created", ""], &keys.data, |key| key_cells(v, key)))
            (v.next_page(&keys.next_cursor))
            div.actions {
                (create.folded("New key", "Create", Tone::Primary, html! {
                    div.row { (create.input("text", "name", "Name")) (create.choice("role", "Role", &roles)) }
                }))
            }
        }))
    }))
}

fn key_cells(v: &Visit, key: &Key) -> Markup {
    let name = format!("revoke {}", key.id);
    let form = v.form(&name);
    html! {
        td { (key.name) }
        td { (v.t(key.role)) }
        td { time { (v.time(key.created_at)) } }
        td {
            @if key.revoked_at.is_some() { (v.badge("REVOKED")) } @else {
                (form.folded("Revoke", "Revoke this key", Tone::Danger, hidden("key_id", &key.id.to_string())))
            }
        }
    }
}

pub async fn act(v: &Visit) -> Result<Response> {
    let (db, call, fields) = (v.db(), v.call(), &v.fields);
    match v.form_name() {
        "save" => {
            let input = SettingsIn {
                default_max_targets: Some(fields.optional("default_max_targets")?),
                default_expiry_days: Some(fields.optional("default_expiry_days")?),
            };
            done(settings::update(db, &call, input).await, PAGE)
        }
        "create" => {
            let shown = match keys::create(
                db,
                &call,
                KeyIn { name: fields.required("name")?, role: fields.required("role")? },
            )
            .await
            {
                Ok(new) => {
                    html! { p { (v.t("Copy it now. It is not shown again.")) } p { code.secret { (new.key) } } }
                }
                Err(Error::Replayed(_)) => {
                    html! {
                        p { (v.t("This key was shown once already. If it is lost, revoke it and make another.")) }
                    }
                }
                Err(error) => return Err(error),
            };
            Ok(v.page(
                "New key",
                html! { section.card { (shown) (v.button_link("Go back", PAGE)) } },
            )
            .into_response())
        }
        _ => done(keys::revoke(db, &call, fields.required("key_id")?).await, PAGE),
    }
}

pub async fn log(v: &Visit) -> Result<Markup> {
    let page = admin_log::list(v.db(), &v.paging()).await?;
    Ok(v.page("Admin log", html! {
        section.card {
            (v.table(&["@When", "Who", "What", "On", "Detail"], &page.data, |entry| html! {
                td { time { (v.time(entry.at)) } }
                td { (entry.actor) }
                td.short { (v.t(&entry.action)) }
                td.id { (entry.subject) }
                td {
                    @if entry.detail.as_object().is_some_and(|detail| !detail.is_empty()) {
                        details.raw { summary { (v.t("Show")) } code { (entry.detail.to_string()) } }
                    }
                }
            }))
            (v.next_page(&page.next_cursor))
        }
    }))
}
