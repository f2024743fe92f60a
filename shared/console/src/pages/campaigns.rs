//! The list of campaigns.

use maud::{Markup, html};
use perks_core::Result;
use perks_core::campaign::{self, Campaign, CampaignFilter, Status};
use strum::VariantArray;

use crate::components::Column::{Numbers, Times, Words};
use crate::components::number_cell;
use crate::controls::Optional;
use crate::forms::{FILTER, FIND};
use crate::text;
use crate::visit::Visit;

const STATUS: Optional<String> = Optional::text("status", text::STATUS);

pub async fn list(v: &Visit) -> Result<Markup> {
    let form = v.form(FILTER);
    let filter = CampaignFilter {
        q: FIND.read(&form.values)?,
        status: form.values.exact_if_any(STATUS.name)?,
    };
    let page = campaign::list(v.db(), filter, &v.paging()).await?;
    let statuses =
        Status::VARIANTS.iter().map(|status| (status.to_string(), v.t(text::value(status))));
    let buttons =
        html! { (v.button_link(text::LISTS, "/console/campaigns/lists")) (new_button(v)) };
    Ok(v.page_of(
        &v.t(text::CAMPAIGNS),
        buttons,
        html! {
            section.card {
                (form.get(v.uri.path(), text::FILTER, html! { (form.input(FIND)) (form.select_or(STATUS, text::ALL, statuses)) }))
                (table(v, &page.data))
                (v.next_page(&page.next_cursor))
            }
        },
    ))
}

pub fn status(v: &Visit, campaign: &Campaign) -> Markup {
    match campaign.status {
        _ if campaign.paused => v.badge("paused"),
        _ if campaign.paused_runs > 0 => v.badge("run_paused"),
        Status::Reserved if campaign.repeat.is_some() => v.badge("repeating"),
        Status::Produced if !campaign.is_moving() => v.badge("held"),
        status => v.badge(status),
    }
}

pub fn table(v: &Visit, campaigns: &[Campaign]) -> Markup {
    v.table(
        &[
            Words(text::CAMPAIGN),
            Words(text::STATUS),
            Words(text::REWARD),
            Times(text::START),
            Numbers(text::GRANTED),
            Numbers(text::TARGETS),
        ],
        campaigns,
        |campaign| {
            html! {
                td { a href={ "/console/campaigns/" (campaign.id) } { (campaign.name) } }
                td { (status(v, campaign)) }
                td { (v.t(campaign.reward)) }
                td { time { (v.time(campaign.scheduled_at)) } }
                @if campaign.produced_at.is_some() {
                    (number_cell(campaign.granted())) (number_cell(campaign.counts.targets))
                } @else { td.number { "–" } td.number { "–" } }
            }
        },
    )
}

pub fn new_button(v: &Visit) -> Markup {
    html! { @if v.may_write() { a.button.primary href="/console/campaigns/new" { (v.t(text::NEW_CAMPAIGN)) } } }
}
