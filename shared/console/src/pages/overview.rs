//! What needs attention, what is running and what is scheduled.

use chrono::TimeDelta;
use maud::{Markup, html};
use perks_core::campaign::{self, Campaign, Status};
use perks_core::coupon::{approval, batch};
use perks_core::keys::Permission;
use perks_core::long_read::InPieces;
use perks_core::message::Message;
use perks_core::points::books::outstanding;
use perks_core::webhook::endpoint;
use perks_core::words::Unit;
use perks_core::{Result, connector, words};

use super::campaigns::{new_button, status, table};
use crate::charts;
use crate::components::Column::Words;
use crate::fields::link;
use crate::text;
use crate::visit::Visit;

const LATE_AFTER: TimeDelta = TimeDelta::minutes(5);
const MONTHS_SHOWN: usize = 12;

fn trouble(v: &Visit, campaign: &Campaign) -> Option<Message> {
    let failed = campaign.counts.failed + campaign.failed_revocations;
    let unstarted = matches!(campaign.status, Status::Reserved | Status::Producing);
    let is_late = unstarted && v.now - campaign.scheduled_at > LATE_AFTER;
    match campaign.pause_cause.message() {
        Some(cause) => Some(cause),
        None if campaign.status == Status::AwaitingApproval => {
            Some(text::ANOTHER_KEY_APPROVES.into())
        }
        None if campaign.paused => Some(text::IT_IS_PAUSED.into()),
        None if failed > 0 => Some(text::failed_for(words::counted(failed, Unit::User))),
        None => is_late.then(|| text::IT_IS_LATE.into()),
    }
}

pub async fn show(v: &Visit) -> Result<Markup> {
    let open = campaign::unfinished(v.db()).await?;
    let (troubled, well): (Vec<_>, Vec<_>) =
        open.into_iter().partition(|campaign| trouble(v, campaign).is_some());
    let (scheduled, running): (Vec<_>, Vec<_>) =
        well.into_iter().partition(|campaign| campaign.status == Status::Reserved);
    let attention = v.table(
        &[Words(text::CAMPAIGN), Words(text::STATUS), Words(text::WHY)],
        &troubled,
        |campaign| {
            html! {
                td { a href={ "/console/campaigns/" (campaign.id) } { (campaign.name) } }
                td { (status(v, campaign)) }
                td { @if let Some(why) = trouble(v, campaign) { (v.t(why)) } }
            }
        },
    );
    let in_billing = connector::trouble::count(v.db()).await?;
    let in_billing = [
        (text::REFUSED_DEFERRALS, in_billing.refused_deferrals),
        (text::STUCK_DEFERRALS, in_billing.stuck_deferrals),
        (text::KEPT_WEBHOOKS, in_billing.kept_webhooks),
    ];
    let in_billing = Vec::from_iter(in_billing.into_iter().filter(|&(_, count)| count > 0));
    let failing = endpoint::count_failing(v.db()).await?;
    let awaited = approval::awaited(v.db()).await?;
    let to_approve = v.table(&[Words(text::BATCH_OR_OFFER), Words(text::STATUS), Words(text::REWARD)], &awaited, |batch| html! {
        td { a href={ "/console/" (if batch.offer_key.is_some() { "offers/" } else { "coupons/" }) (batch.id) } { (batch.name) } }
        td { (v.badge("awaiting_approval")) }
        td { (v.t(batch.reward)) }
    });
    let attention = html! {
        @if !troubled.is_empty() { (attention) }
        @if !awaited.is_empty() { (to_approve) }
        @if !in_billing.is_empty() {
            (v.figures(&in_billing))
            (v.button_link(text::BILLING_TROUBLE, super::billing::PAGE))
        }
        @if failing > 0 {
            (v.figures(&[(text::FAILING_ENDPOINTS, failing)]))
            @if v.may(Permission::Manage) { (v.button_link(text::WEBHOOKS, super::webhooks::PAGE)) }
        }
    };
    Ok(v.page_of(
        &v.t(text::OVERVIEW),
        new_button(v),
        html! {
            @if attention.0.is_empty() {
                p.notice.good { (v.t(text::NOTHING_NEEDS_ATTENTION)) }
            } @else { (v.card(text::NEEDS_ATTENTION, attention)) }
            @if !running.is_empty() { (v.card(text::RUNNING, table(v, &running))) }
            (v.card(text::SCHEDULED, table(v, &scheduled)))
            div.columns {
                (v.card(text::POINTS_CHART, v.lazy_load("/console/charts/points")))
                (v.card(text::REDEMPTIONS_CHART, v.lazy_load("/console/charts/redemptions")))
            }
        },
    ))
}

pub async fn points_chart(v: &Visit) -> Result<Markup> {
    let outstanding =
        outstanding::read(v.db(), &InPieces::starting_at(v.fields.exact_if_any("cursor")?)).await?;
    if let Some(cursor) = &outstanding.next_cursor {
        return Ok(v.lazy_load(&link("/charts/points", &[("cursor", cursor)])));
    }
    let mut bars: Vec<(String, i64)> = Vec::new();
    for month in outstanding.months {
        let label = match month.month {
            Some(month) if bars.len() < MONTHS_SHOWN => month,
            Some(_) => v.t(text::LATER),
            None => v.t(text::NEVER),
        };
        match bars.last_mut().filter(|(last, _)| *last == label) {
            Some((_, points)) => *points += month.points,
            None => bars.push((label, month.points)),
        }
    }
    Ok(html! {
        (v.figures(&[(text::IN_ALL, outstanding.total), (text::DEBT, outstanding.debt)]))
        (charts::bars(&v.t(text::POINTS_CHART), &bars))
    })
}

pub async fn redemptions_chart(v: &Visit) -> Result<Markup> {
    let days = batch::redemptions_by_day(v.db()).await?;
    let bars: Vec<_> =
        days.iter().map(|day| (day.day.format("%m-%d").to_string(), day.redemptions)).collect();
    let (total, today) = (
        days.iter().map(|day| day.redemptions).sum(),
        days.last().map_or(0, |day| day.redemptions),
    );
    Ok(html! {
        (v.figures(&[(text::IN_30_DAYS, total), (text::TODAY, today)]))
        (charts::bars(&v.t(text::REDEMPTIONS_CHART), &bars))
    })
}
