//! The settings that move real charges. Turning one on first shows what it would do.

use axum::response::{IntoResponse, Response};
use maud::{Markup, html};
use perks_core::connector::{self, PreviewQuery};
use perks_core::keys::Permission;
use perks_core::settings::{self, Settings, SettingsIn};
use perks_core::values::GraceHours;
use perks_core::{Result, words};

use super::billing;
use crate::components::plain;
use crate::controls::{Choice, Required, carried};
use crate::forms::Tone;
use crate::text::{self, Text};
use crate::visit::{Visit, done};

pub const FORM: &str = "billing";
pub const CONFIRMED_FORM: &str = "billing confirmed";

const ON_OR_OFF: &[(bool, &str, Text)] =
    &[(false, "off", text::TURNED_OFF), (true, "on", text::TURNED_ON)];
const GRACE: Required<GraceHours> = Required::number("renewal_grace_hours", text::RENEWAL_GRACE);
const DEFER: Choice<bool> =
    Choice { name: "defer_charges", label: text::DEFER_CHARGES, options: ON_OR_OFF };
const APP_STORE: Choice<bool> =
    Choice { name: "defer_app_store", label: text::DEFER_APP_STORE, options: ON_OR_OFF };

pub fn card(v: &Visit, stored: &Settings) -> Markup {
    let key = |is_set| plain(v.t(if is_set { text::KEY_IS_SET } else { text::KEY_IS_NOT_SET }));
    let mut facts = vec![
        (text::STRIPE_KEY, key(stored.has_stripe_key)),
        (text::REVENUECAT_KEY, key(stored.has_revenuecat_key)),
    ];
    let mut form = v.form(FORM);
    form.start_with(GRACE, Some(stored.renewal_grace_hours));
    form.start_with_option(DEFER, stored.defer_charges);
    form.start_with_option(APP_STORE, stored.defer_app_store);
    if !v.may(Permission::Manage) {
        facts.extend([
            (GRACE.label, plain(stored.renewal_grace_hours.to_string())),
            (DEFER.label, plain(v.t(DEFER.shown_for(stored.defer_charges)))),
            (APP_STORE.label, plain(v.t(APP_STORE.shown_for(stored.defer_app_store)))),
        ]);
    }
    v.card(
        text::SUBSCRIPTIONS,
        html! {
            (v.facts(&facts))
            @if v.may(Permission::Manage) {
                (form.post(text::SAVE_BILLING_SETTINGS, Tone::Primary, html! {
                    div.row { (form.input(GRACE)) (form.choice(DEFER)) (form.choice(APP_STORE)) }
                    (form.hint(text::APP_STORE_HINT))
                }))
            }
        },
    )
}

pub async fn act(v: &Visit) -> Result<Response> {
    let (defers, app_store) = (DEFER.read(&v.fields)?, APP_STORE.read(&v.fields)?);
    let input = SettingsIn {
        renewal_grace_hours: Some(GRACE.read(&v.fields)?),
        defer_charges: Some(defers),
        defer_app_store: Some(app_store),
        ..SettingsIn::default()
    };
    let stored = settings::get(v.db()).await?;
    let moves_more = defers && (!stored.defer_charges || app_store && !stored.defer_app_store);
    if moves_more && v.form_name() != CONFIRMED_FORM {
        return Ok(confirmation(v, app_store).await?.into_response());
    }
    settings::update(v.db(), &v.call(), input).await?;
    Ok(done("/console/settings"))
}

async fn confirmation(v: &Visit, app_store: bool) -> Result<Markup> {
    let preview =
        connector::preview(v.db(), &PreviewQuery { defer_app_store: Some(app_store) }).await?;
    let chosen = carried(&v.fields, &[GRACE.name, DEFER.name, APP_STORE.name]);
    Ok(v.page(
        text::CHECK_AND_CONFIRM,
        html! {
            section.card {
                (billing::charge_counts(v, &preview.charges))
                p { (v.t(text::would_move_at_once(words::number(preview.at_once)))) }
                div.actions {
                    (v.form(CONFIRMED_FORM).post(text::START_MOVING_CHARGES, Tone::Danger, chosen))
                    (v.button_link(text::GO_BACK, "/console/settings"))
                }
            }
        },
    ))
}
