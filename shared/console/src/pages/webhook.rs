//! One webhook endpoint: how far behind it is, its last attempts, and what an owner can do to it.

use axum::response::Response;
use maud::{Markup, html};
use perks_core::time::Moment;
use perks_core::webhook::delivery::Attempt;
use perks_core::webhook::endpoint::{
    self, Endpoint, EndpointEdit, EndpointIn, EndpointStatus, ReplayIn,
};
use perks_core::{Error, Result, words};

use super::webhooks::{self, PAGE};
use crate::components::Column::{Numbers, Times, Words};
use crate::components::{number_cell, plain};
use crate::controls::Required;
use crate::forms::Tone;
use crate::text;
use crate::visit::{Visit, done};

const FROM: Required<Moment> = Required::new("datetime-local", "from", text::REPLAY_FROM);

pub async fn show(v: &Visit) -> Result<Markup> {
    let endpoint = endpoint::get(v.db(), v.fields.exact("id")?).await?;
    let types = endpoint.types.as_ref().map_or_else(
        || plain(v.t(text::EVERY_TYPE)),
        |types| html! { code { (types.join(", ")) } },
    );
    let facts = [
        (text::ENDPOINT_URL, html! { code { (endpoint.url) } }),
        (text::EVENTS_TO_SEND, types),
        (text::EVENTS_BEHIND, plain(words::number(endpoint.events_behind))),
        (text::OLDEST_WAITING, v.zoned(v.time(endpoint.behind_since))),
        (text::FAILING_SINCE, v.zoned(v.time(endpoint.failing_since))),
        (text::NEXT_TRY, v.zoned(v.time(endpoint.next_try_at))),
    ];
    let why_stopped = match endpoint.status {
        EndpointStatus::Gone => Some(text::WHY_GONE),
        EndpointStatus::GivenUp => Some(text::WHY_GIVEN_UP),
        EndpointStatus::Enabled | EndpointStatus::Disabled => None,
    };
    Ok(v.page_of(
        &v.t(text::endpoint_number(endpoint.id.to_string())),
        webhooks::status(v, &endpoint),
        html! {
            @if let Some(why) = why_stopped { p.notice.warn { (v.t(why)) } }
            section.card { (v.facts(&facts)) (actions(v, &endpoint)) }
            (v.card(text::LAST_ATTEMPTS, attempts(v, &endpoint.attempts)))
        },
    ))
}

fn actions(v: &Visit, endpoint: &Endpoint) -> Markup {
    let [mut edit, replay, rotate, remove] =
        ["edit", "replay", "rotate", "remove"].map(|name| v.form(name));
    webhooks::fill(&mut edit, endpoint);
    let button = |name, label, tone| v.form(name).post(label, tone, html! {});
    html! {
        div.actions {
            @if endpoint.status != EndpointStatus::Enabled {
                (button("enable", text::ENABLE, Tone::Primary))
            } @else {
                @if endpoint.failing_since.is_some() { (button("enable", text::TRY_NOW, Tone::Primary)) }
                (button("disable", text::DISABLE, Tone::Quiet))
            }
            (button("test", text::SEND_A_TEST, Tone::Quiet))
            (edit.folded(text::EDIT, text::SAVE, Tone::Primary, webhooks::controls(&edit)))
            (replay.folded(text::REPLAY, text::REPLAY_THE_EVENTS, Tone::Danger, html! { (replay.hint(text::REPLAY_WARNING)) (replay.input(FROM)) }))
            (rotate.folded(text::NEW_SECRET, text::MAKE_A_NEW_SECRET, Tone::Danger, rotate.hint(text::NEW_SECRET_WARNING)))
            (remove.folded(text::REMOVE, text::REMOVE_THE_ENDPOINT, Tone::Danger, remove.hint(text::REMOVE_WARNING)))
        }
    }
}

fn attempts(v: &Visit, attempts: &[Attempt]) -> Markup {
    let columns = [
        Times(text::WHEN),
        Words(text::STATUS),
        Numbers(text::EVENTS),
        Numbers(text::MILLISECONDS),
        Words(text::ANSWER),
    ];
    v.table(&columns, attempts, |attempt| html! {
        td { time { (v.time(attempt.at)) } }
        td { (v.badge(if attempt.succeeded { "delivered" } else { "failed" })) }
        @if attempt.is_test { td.number { (v.t(text::A_TEST)) } } @else { (number_cell(attempt.events as i64)) }
        (number_cell(attempt.milliseconds.into()))
        td { @if let Some(status) = attempt.status { strong { (status) } " " } code { (attempt.answer) } }
    })
}

pub async fn act(v: &Visit) -> Result<Response> {
    let (jobs, call, id) = (&v.jobs, &v.call(), v.fields.exact("id")?);
    match v.form_name() {
        "rotate" => {
            return Ok(webhooks::secret_page(v, endpoint::rotate_secret(jobs, call, id).await?));
        }
        "remove" => return endpoint::remove(jobs, call, id).await.map(|_| done(PAGE)),
        "test" => endpoint::send_test(jobs, call, id).await?,
        "replay" => {
            endpoint::replay(jobs, call, id, &ReplayIn { from: FROM.read(&v.fields)? }).await?
        }
        "edit" => {
            let EndpointIn { url, types, batch_size } = webhooks::read(&v.fields)?;
            endpoint::edit(
                jobs,
                call,
                id,
                &EndpointEdit { url: Some(url), types: Some(types), batch_size, enabled: None },
            )
            .await?
        }
        name @ ("enable" | "disable") => {
            endpoint::edit(
                jobs,
                call,
                id,
                &EndpointEdit { enabled: Some(name == "enable"), ..EndpointEdit::default() },
            )
            .await?
        }
        _ => return Err(Error::NotFound("page")),
    };
    Ok(done(&format!("{PAGE}/{id}")))
}
