//! Settings.

use axum::response::Response;
use maud::{Markup, html};
use perks_core::Result;
use perks_core::approval::ApprovalOver;
use perks_core::keys::Permission;
use perks_core::settings::{self, Rounding, SettingsIn};
use perks_core::values::{Amount, AmountOrZero, Days};

use super::{billing_settings, keys, notices};
use crate::components::plain;
use crate::controls::{Choice, Optional};
use crate::forms::Tone;
use crate::text;
use crate::visit::{Visit, done};

pub const PAGE: &str = "/console/settings";
const EXPIRY: Optional<Days> = Optional::number("default_expiry_days", text::DEFAULT_EXPIRY);
const ROUNDING: Choice<Rounding> = Choice {
    name: "round_expiry_to",
    label: text::THEY_THEN_EXPIRE,
    options: &[
        (Rounding::None, "none", text::ROUNDING_NONE),
        (Rounding::Day, "day", text::ROUNDING_DAY),
        (Rounding::Month, "month", text::ROUNDING_MONTH),
        (Rounding::Year, "year", text::ROUNDING_YEAR),
    ],
};
const TARGETS: Optional<Amount> =
    Optional::number("default_max_targets", text::DEFAULT_MAX_TARGETS);
const APPROVAL_POINTS: Optional<AmountOrZero> =
    Optional::number("approval_over_points", text::APPROVAL_OVER_POINTS);
const APPROVAL_DAYS: Optional<AmountOrZero> =
    Optional::number("approval_over_days", text::APPROVAL_OVER_DAYS);

pub async fn show(v: &Visit) -> Result<Markup> {
    let all = settings::all(v.db()).await?;
    let stored = all.rules;
    let shown = |number: Option<i64>| number.map_or_default(|number| number.to_string());
    let mut facts = vec![(text::TIME_ZONE, html! { code { (stored.time_zone) } })];
    if !v.may(Permission::Manage) {
        facts.extend(
            [
                (EXPIRY.label, stored.default_expiry_days),
                (TARGETS.label, stored.default_max_targets),
                (APPROVAL_POINTS.label, all.approval_over.points.map(AmountOrZero::get)),
                (APPROVAL_DAYS.label, all.approval_over.days.map(AmountOrZero::get)),
            ]
            .map(|(name, value)| (name, plain(shown(value)))),
        );
        facts.push((ROUNDING.label, plain(v.t(ROUNDING.shown_for(stored.round_expiry_to)))));
        return Ok(v.page(
            text::SETTINGS,
            html! {
                section.card { (v.facts(&facts)) p.quiet { (v.t(text::ONLY_OWNER_MANAGES)) } }
                (billing_settings::card(v, &stored))
                (notices::settings_card(v, &all))
            },
        ));
    }

    let mut save = v.form("save");
    save.start_with(EXPIRY, stored.default_expiry_days);
    save.start_with_option(ROUNDING, stored.round_expiry_to);
    save.start_with(TARGETS, stored.default_max_targets);
    save.start_with(APPROVAL_POINTS, all.approval_over.points);
    save.start_with(APPROVAL_DAYS, all.approval_over.days);
    let keys = keys::card(v).await?;
    Ok(v.page(
        text::SETTINGS,
        html! {
            section.card {
                (v.facts(&facts))
                (save.post(text::SAVE, Tone::Primary, html! {
                    div.row {
                        (save.input(EXPIRY))
                        (save.choice(ROUNDING))
                        (save.input(TARGETS))
                    }
                    div.row { (save.input(APPROVAL_POINTS)) (save.input(APPROVAL_DAYS)) }
                    (save.hint(text::APPROVAL_HINT))
                }))
            }
            (billing_settings::card(v, &stored))
            (notices::settings_card(v, &all))
            (keys)
        },
    ))
}

pub async fn act(v: &Visit) -> Result<Response> {
    let (db, call, fields) = (v.db(), v.call(), &v.fields);
    match v.form_name() {
        billing_settings::FORM | billing_settings::CONFIRMED_FORM => {
            return billing_settings::act(v).await;
        }
        notices::FORM => return notices::save(v).await,
        "save" => {
            let input = SettingsIn {
                default_max_targets: Some(TARGETS.read(fields)?),
                default_expiry_days: Some(EXPIRY.read(fields)?),
                round_expiry_to: Some(ROUNDING.read(fields)?),
                approval_over: Some(Some(ApprovalOver {
                    points: APPROVAL_POINTS.read(fields)?,
                    days: APPROVAL_DAYS.read(fields)?,
                })),
                ..SettingsIn::default()
            };
            settings::update(db, &call, input).await?;
        }
        _ => return keys::act(v).await,
    }
    Ok(done(PAGE))
}
