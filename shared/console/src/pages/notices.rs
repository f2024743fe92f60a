//! Expiry notices: when they are made, and those that one user was given.

use std::str::FromStr;

use axum::response::Response;
use itertools::Itertools;
use maud::{Markup, html};
use perks_core::keys::Permission;
use perks_core::message::Message;
use perks_core::page::Paging;
use perks_core::settings::{self, AllSettings, SettingsIn};
use perks_core::values::{LeadDays, UserId};
use perks_core::words::{self, Unit};
use perks_core::{Result, notice};

use super::webhooks;
use crate::components::Column::{Times, Words};
use crate::components::plain;
use crate::controls::Optional;
use crate::forms::Tone;
use crate::text;
use crate::visit::{Visit, done};

pub const FORM: &str = "notices";

const NOTICES_SHOWN: i64 = 10;
const POINTS: Optional<Leads> = Optional::text("points_notice_days", text::POINTS_NOTICE_DAYS);
const FREE_TIME: Optional<Leads> =
    Optional::text("free_time_notice_days", text::FREE_TIME_NOTICE_DAYS);

/// Numbers of days, with commas or spaces between them.
#[derive(Default)]
struct Leads(Vec<LeadDays>);

impl FromStr for Leads {
    type Err = Message;

    fn from_str(text: &str) -> Result<Self, Message> {
        let numbers = text.split([',', ' ']).filter(|number| !number.is_empty());
        numbers.map(str::parse).try_collect().map(Self)
    }
}

pub fn settings_card(v: &Visit, stored: &AllSettings) -> Markup {
    let [points, free_time] = [&stored.points_notice_days, &stored.free_time_notice_days]
        .map(|days| days.iter().join(", "));
    if !v.may(Permission::Manage) {
        return v.card(
            text::EVENTS,
            v.facts(&[(POINTS.label, plain(points)), (FREE_TIME.label, plain(free_time))]),
        );
    }
    let mut form = v.form(FORM);
    form.start_with(POINTS, Some(points));
    form.start_with(FREE_TIME, Some(free_time));
    v.card(
        text::EVENTS,
        html! {
            (v.button_link(text::WEBHOOKS, webhooks::PAGE))
            (form.post(text::SAVE_THE_NOTICES, Tone::Primary, html! {
                div.row { (form.input(POINTS)) (form.input(FREE_TIME)) }
                (form.hint(text::NOTICE_DAYS_HINT))
            }))
        },
    )
}

pub async fn save(v: &Visit) -> Result<Response> {
    let input = SettingsIn {
        points_notice_days: Some(POINTS.read(&v.fields)?.unwrap_or_default().0),
        free_time_notice_days: Some(FREE_TIME.read(&v.fields)?.unwrap_or_default().0),
        ..SettingsIn::default()
    };
    settings::update(v.db(), &v.call(), input).await?;
    Ok(done("/console/settings"))
}

/// Nothing if there are none.
pub async fn of_user(v: &Visit, user: &UserId) -> Result<Markup> {
    let notices = notice::of_user(v.db(), user, &Paging::new(None, NOTICES_SHOWN)).await?.data;
    let table = v.table(&[Words(text::LAST_DAY), Words(text::WHAT), Times(text::CREATED)], &notices, |notice| html! {
        td { time { (notice.last_day) } }
        td { (notice.points.map_or_else(|| v.t(text::FREE_TIME), |points| v.t(words::counted(points, Unit::Point)))) }
        td { time { (v.time(notice.made_at)) } }
    });
    Ok(html! {
        @if !notices.is_empty() { (v.card(text::EXPIRY_NOTICES, html! { p.quiet { (v.t(text::EXPIRY_NOTICES_HINT)) } (table) })) }
    })
}
