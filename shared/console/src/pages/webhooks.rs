//! The list of webhook endpoints, and the form that describes one.

use axum::response::{IntoResponse, Response};
use maud::{Markup, html};
use perks_core::Result;
use perks_core::call::Outcome;
use perks_core::event::EventType;
use perks_core::webhook::endpoint::{
    self, BatchSize, Endpoint, EndpointIn, EndpointStatus, EndpointWithSecret,
};
use strum::VariantArray;

use crate::components::Column::{Numbers, Times, Words};
use crate::components::number_cell;
use crate::controls::{Choice, Optional, Required};
use crate::fields::Fields;
use crate::forms::{Form, Tone};
use crate::text;
use crate::visit::Visit;

pub const PAGE: &str = "/console/settings/webhooks";

const URL: Required<String> = Required::new("url", "url", text::ENDPOINT_URL);
const BATCH_SIZE: Optional<BatchSize> = Optional::number("batch_size", text::EVENTS_IN_A_REQUEST);
const IS_FILTERED: Choice<bool> = Choice {
    name: "types",
    label: text::EVENTS_TO_SEND,
    options: &[(false, "all", text::EVERY_TYPE), (true, "some", text::CHOSEN_TYPES)],
};

pub async fn list(v: &Visit) -> Result<Markup> {
    let (endpoints, form) = (endpoint::list(v.db(), &v.paging()).await?, v.form("add"));
    let columns = [
        Words(text::ENDPOINT_URL),
        Words(text::STATUS),
        Numbers(text::EVENTS_BEHIND),
        Times(text::LAST_ATTEMPT),
    ];
    Ok(v.page(text::WEBHOOKS, html! {
        section.card {
            p.quiet { (v.t(text::WEBHOOKS_HINT)) }
            (v.table(&columns, &endpoints.data, |endpoint| html! {
                td { a.id href={ (PAGE) "/" (endpoint.id) } { (endpoint.url) } }
                td { (status(v, endpoint)) }
                (number_cell(endpoint.events_behind))
                td { time { (v.time(endpoint.attempts.first().map(|attempt| attempt.at))) } }
            }))
            div.actions { (form.folded(text::NEW_ENDPOINT, text::ADD, Tone::Primary, controls(&form))) }
        }
    }))
}

pub async fn add(v: &Visit) -> Result<Response> {
    Ok(secret_page(v, endpoint::create(&v.jobs, &v.call(), &read(&v.fields)?).await?))
}

pub fn status(v: &Visit, endpoint: &Endpoint) -> Markup {
    match endpoint.status {
        EndpointStatus::Enabled if endpoint.failing_since.is_some() => v.badge("failing"),
        status => v.badge(status),
    }
}

pub fn secret_page(v: &Visit, outcome: Outcome<EndpointWithSecret>) -> Response {
    let shown = match outcome {
        Outcome::Fresh(new) => {
            html! { p { (v.t(text::COPY_SECRET_NOW)) } p { code.secret { (new.secret) } } }
        }
        Outcome::Replayed(_) => html! { p { (v.t(text::SECRET_SHOWN_ALREADY)) } },
    };
    v.page(
        text::SIGNING_SECRET,
        html! { section.card { (shown) (v.button_link(text::GO_BACK, PAGE)) } },
    )
    .into_response()
}

pub fn controls(form: &Form) -> Markup {
    html! {
        (form.input(URL))
        div.row { (form.choice(IS_FILTERED)) (form.input(BATCH_SIZE)) }
        (form.when(IS_FILTERED, true, html! {
            @for kind in EventType::VARIANTS { (form.checkbox(&kind.to_string(), text::event_type(*kind))) }
        }))
    }
}

pub fn fill(form: &mut Form, endpoint: &Endpoint) {
    form.start_with(URL, Some(&endpoint.url));
    form.start_with(BATCH_SIZE, Some(endpoint.batch_size));
    form.start_with_option(IS_FILTERED, endpoint.types.is_some());
    if !form.was_sent() {
        endpoint.types.iter().flatten().for_each(|name| form.values.set(name, "on"));
    }
}

pub fn read(fields: &Fields) -> Result<EndpointIn> {
    let ticked =
        EventType::VARIANTS.iter().copied().filter(|kind| fields.is_ticked(&kind.to_string()));
    Ok(EndpointIn {
        url: URL.read(fields)?,
        types: IS_FILTERED.read(fields)?.then(|| ticked.collect()),
        batch_size: BATCH_SIZE.read(fields)?,
    })
}
