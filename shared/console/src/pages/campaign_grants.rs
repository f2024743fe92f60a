//! Who got a campaign's reward, and why somebody did not.

use maud::{Markup, html};
use perks_core::Result;
use perks_core::campaign::{self, Campaign, Explanation, Grant, GrantStatus};
use perks_core::ids::CampaignId;
use perks_core::values::UserId;
use strum::VariantArray;

use crate::components::Column::{Times, Words};
use crate::components::{plain, user_link};
use crate::fields::link;
use crate::text;
use crate::visit::Visit;

pub async fn grants(v: &Visit, campaign: &Campaign) -> Result<Markup> {
    let chosen: Option<GrantStatus> = v.fields.exact_if_any("status")?;
    v.log_paging("grants.read", campaign.id).await?;
    let page = campaign::grants(v.db(), campaign.id, chosen, &v.paging()).await?;
    let (id, status) = (campaign.id.to_string(), v.fields.text("status"));
    let download = link("/download", &[("what", "grants"), ("id", &id), ("status", status)]);
    let is_time = campaign.reward.is_time();
    let mut columns = vec![Words(text::USER), Words(text::STATUS), Words(text::NOTE)];
    if is_time {
        columns.splice(2..2, [Times(text::ACCESS_BEFORE), Times(text::ACCESS_AFTER)]);
    }
    Ok(html! {
        nav.tabs aria-label=(v.t(text::GRANTS)) {
            a href=(v.uri.path()) aria-current=[chosen.is_none().then_some("page")] { (v.t(text::ALL)) }
            @for &status in GrantStatus::VARIANTS {
                a href={ "?status=" (status) } aria-current=[(chosen == Some(status)).then_some("page")] { (v.t(text::value(status))) }
            }
            a.end href=(download) { (v.t(text::DOWNLOAD)) }
        }
        (v.table(&columns, &page.data, |grant| grant_cells(v, grant, is_time)))
        (v.next_page(&page.next_cursor))
    })
}

fn grant_cells(v: &Visit, grant: &Grant, is_time: bool) -> Markup {
    let note = grant.last_failed_message.as_ref().filter(|_| grant.gift_id.is_none());
    html! {
        td { (user_link(&grant.user_id)) }
        td { (v.badge(grant.status)) }
        @if is_time { td { time { (v.time(grant.before)) } } td { time { (v.time(grant.after)) } } }
        td { @if let Some(note) = note { (v.t(text::value(note))) } }
    }
}

pub async fn explanation(v: &Visit, id: CampaignId, user: &UserId) -> Result<Markup> {
    let is_time = campaign::get(v.db(), id).await?.reward.is_time();
    Ok(match campaign::explain(v.db(), id, user).await? {
        Explanation::NotATarget { reason, run_id, .. } => {
            html! { p.notice.warn role="status" { (v.t(text::not_a_target(reason))) } (v.facts(&[(text::RUN, run_link(v, run_id).await?)])) }
        }
        Explanation::Target { grant, run_id, .. } => v.facts(&[
            (text::RUN, run_link(v, run_id).await?),
            (text::USER, user_link(&grant.user_id)),
            (text::STATUS, v.badge(grant.status)),
            (text::ACCESS_BEFORE, v.zoned(v.time(grant.before.filter(|_| is_time)))),
            (text::ACCESS_AFTER, v.zoned(v.time(grant.after.filter(|_| is_time)))),
            (text::NOTE, plain(v.t(text::value(grant.last_failed_message.unwrap_or_default())))),
        ]),
    })
}

async fn run_link(v: &Visit, run: Option<CampaignId>) -> Result<Markup> {
    let Some(id) = run else { return Ok(html! {}) };
    let due = campaign::get(v.db(), id).await?.scheduled_at;
    Ok(html! { a href={ "/console/campaigns/" (id) } { (v.zoned(v.time(due))) } })
}
