//! What needs attention, what is running and what is scheduled.

use chrono::TimeDelta;
use maud::{Markup, html};
use perks_core::campaign::{self, Campaign, Status};
use perks_core::coupon::batch;
use perks_core::long_read::InPieces;
use perks_core::points::reports;
use perks_core::{Result, words};

use super::campaign::{new_button, table};
use crate::charts;
use crate::fields::link;
use crate::visit::Visit;

const LATE_AFTER: TimeDelta = TimeDelta::minutes(5);
const MONTHS_SHOWN: usize = 12;

fn trouble(v: &Visit, campaign: &Campaign) -> Option<String> {
    let failed = campaign.counts.failed + campaign.failed_revocations;
    let unstarted = matches!(campaign.status, Status::Reserved | Status::Producing);
    match &campaign.pause_reason {
        Some(reason) => Some(reason.clone()),
        None if campaign.paused => Some("It is paused.".into()),
        None if failed > 0 => Some(format!("It failed for {}.", words::counted(failed, "user"))),
        None => {
            (unstarted && v.now - campaign.scheduled_at > LATE_AFTER).then(|| "It is late.".into())
        }
    }
}

pub async fn show(v: &Visit) -> Result<Markup> {
    let open = campaign::unfinished(v.db()).await?;
    let (troubled, well): (Vec<_>, Vec<_>) =
        open.into_iter().partition(|campaign| trouble(v, campaign).is_some());
    let (scheduled, running): (Vec<_>, Vec<_>) =
        well.into_iter().partition(|campaign| campaign.status == Status::Reserved);
    let attention = v.table(&["Campaign", "Status", "Why"], &troubled, |campaign| {
        html! {
            td { a href={ "/console/campaigns/" (campaign.id) } { (campaign.name) } }
            td { (super::campaign::status(v, campaign)) }
            td { (v.t(trouble(v, campaign).unwrap_or_default())) }
        }
    });
    Ok(v.page_of(&v.t("Overview"), new_button(v), html! {
        @if troubled.is_empty() {
            p.notice.good { (v.t("Nothing needs attention.")) }
        } @else { (v.card("Needs attention", attention)) }
        @if !running.is_empty() { (v.card("Running", table(v, &running))) }
        (v.card("Scheduled", table(v, &scheduled)))
        div.columns {
            (v.card("Points outstanding, by month of expiry", v.later("/console/charts/points")))
            (v.card("Coupon redemptions, by day", v.later("/console/charts/redemptions")))
        }
    }))
}

pub async fn points_chart(v: &Visit) -> Result<Markup> {
    let outstanding =
        reports::outstanding(v.db(), &InPieces::starting_at(v.fields.optional("cursor")?)).await?;
    if let Some(cursor) = &outstanding.next_cursor {
        return Ok(v.later(&link("/charts/points", &[("cursor", cursor)])));
    }
    let mut bars: Vec<(String, i64)> = Vec::new();
    for month in outstanding.months {
        let label = match month.month {
            Some(month) if bars.len() < MONTHS_SHOWN => month,
            Some(_) => v.t("Later"),
            None => v.t("Never"),
        };
        match bars.last_mut().filter(|(last, _)| *last == label) {
            Some((_, points)) => *points += month.points,
            None => bars.push((label, month.points)),
        }
    }
    Ok(html! {
        (v.figures(&[("In all", outstanding.total), ("Debt", outstanding.debt)]))
        (charts::bars(&v.t("Points outstanding, by month of expiry"), &bars))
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
        (v.figures(&[("In 30 days", total), ("Today", today)]))
        (charts::bars(&v.t("Coupon redemptions, by day"), &bars))
    })
}
