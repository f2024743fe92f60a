//! Subscriptions and deferrals: a user's own, what free time would do to many, and what needs attention.

use axum::response::Response;
use maud::{Markup, html};
use perks_core::access::users::Profile;
use perks_core::connector::trouble::{self, KeptWebhook, TroubledDeferral};
use perks_core::message::Message;
use perks_core::page::Paging;
use perks_core::subscription::{self, ChargeCounts, Deferral, DeferralStatus, Subscription};
use perks_core::{Call, Error, Result, describe};

use crate::components::Column::{Numbers, Times, Unnamed, Words};
use crate::components::{Column, number_cell, user_link};
use crate::controls::hidden;
use crate::forms::Tone;
use crate::text;
use crate::visit::{Visit, done};

pub const PAGE: &str = "/console/billing";

/// The card on a user's page. There is none for a user with no subscription.
pub async fn of_user(v: &Visit, profile: &Profile) -> Result<Markup> {
    let own = subscription::of_user(v.db(), &profile.summary.user_id, &Paging::new(None, i64::MAX))
        .await?
        .data;
    if own.is_empty() {
        return Ok(html! {});
    }
    let mut deferrals = Vec::from_iter(own.iter().flat_map(|subscription| &subscription.deferrals));
    deferrals.sort_by_key(|deferral| std::cmp::Reverse((deferral.created_at, deferral.from)));
    let columns = [
        Words(text::SUBSCRIPTION),
        Words(text::BILLED_BY),
        Times(text::PAID_UNTIL),
        Times(text::NEXT_CHARGE),
    ];
    Ok(v.card(text::SUBSCRIPTIONS, html! {
        @if let Some(why) = profile.free_time_waits { p.notice.warn { (v.t(text::free_time_waits(why))) } }
        (v.table(&columns, &own, |subscription| subscription_cells(v, subscription)))
        @if !deferrals.is_empty() {
            h3 { (v.t(text::DEFERRALS)) }
            (v.table(&DEFERRAL_COLUMNS, &deferrals, |deferral| deferral_cells(v, deferral)))
        }
    }))
}

fn subscription_cells(v: &Visit, subscription: &Subscription) -> Markup {
    html! {
        td.id { (subscription.id) }
        td { (v.t(text::value(subscription.biller))) }
        td { @match subscription.paid_until.time(v.zone) { Some(until) => time { (v.time(until)) }, None => (v.t(text::NO_END)) } }
        td { @match subscription.next_charge_at { Some(at) => time { (v.time(at)) }, None => (v.t(text::DOES_NOT_RENEW)) } }
    }
}

const DEFERRAL_COLUMNS: [Column; 4] =
    [Times(text::CHARGE_OF), Times(text::MOVED_TO), Words(text::STATUS), Words(text::WHY)];

fn deferral_cells(v: &Visit, deferral: &Deferral) -> Markup {
    html! {
        td { time { (v.time(deferral.from)) } }
        td { time { (v.time(deferral.cut_at.unwrap_or(deferral.to))) } }
        td { (v.badge(deferral.status)) }
        td {
            @if let Some(cause) = deferral.reason { (v.t(describe::cause(cause))) }
            @if let Some(detail) = &deferral.detail { div.quiet { (detail) } }
        }
    }
}

/// What free time would do to the charges of those who renew.
pub fn charge_counts(v: &Visit, charge_counts: &ChargeCounts) -> Markup {
    html! {
        (v.figures(&[(text::CHARGES_TO_MOVE, charge_counts.charges_to_move), (text::GIFTS_THAT_WAIT, charge_counts.gifts_waiting)]))
        @if charge_counts.gifts_waiting > 0 {
            (v.table(&[Words(text::WHY_THEY_WAIT), Numbers(text::USERS)], &charge_counts.waiting, |waiting| html! {
                td { (v.t(Message::from(waiting.reason))) }
                (number_cell(waiting.users))
            }))
        }
    }
}

pub async fn show(v: &Visit) -> Result<Markup> {
    let deferrals = trouble::deferrals(v.db(), &v.paging()).await?;
    let webhooks = trouble::webhooks(v.db(), &Paging::default()).await?;
    let counts = trouble::count(v.db()).await?;
    let columns =
        Vec::from_iter([Words(text::USER)].into_iter().chain(DEFERRAL_COLUMNS).chain([Unnamed]));
    let kept = [Times(text::WHEN), Words(text::PROVIDER), Words(text::WHY), Words(text::DETAIL)];
    Ok(v.page(text::BILLING_TROUBLE, html! {
        section.card {
            (v.figures(&[
                (text::REFUSED_DEFERRALS, counts.refused_deferrals),
                (text::STUCK_DEFERRALS, counts.stuck_deferrals),
                (text::KEPT_WEBHOOKS, counts.kept_webhooks),
            ]))
            @if v.may_write() && counts.refused_deferrals + counts.kept_webhooks > 0 {
                div.actions { (v.form("dismiss").folded(text::MARK_AS_SEEN, text::MARK_ALL_AS_SEEN, Tone::Primary, html! {})) }
            }
        }
        (v.card(text::DEFERRALS, html! {
            p.quiet { (v.t(text::TROUBLED_DEFERRALS_HINT)) }
            (v.table(&columns, &deferrals.data, |troubled| troubled_cells(v, troubled)))
            (v.next_page(&deferrals.next_cursor))
        }))
        (v.card(text::KEPT_WEBHOOKS, html! {
            p.quiet { (v.t(text::KEPT_WEBHOOKS_HINT)) }
            (v.table(&kept, &webhooks.data, |kept| webhook_cells(v, kept)))
        }))
    }))
}

fn troubled_cells(v: &Visit, TroubledDeferral { user_id, deferral }: &TroubledDeferral) -> Markup {
    let id = deferral.id.to_string();
    let (confirm, cancel) = (format!("confirm {id}"), format!("cancel {id}"));
    html! {
        td { (user_link(user_id)) }
        (deferral_cells(v, deferral))
        td {
            @if deferral.status == DeferralStatus::Pending && v.may_write() {
                (v.form(&confirm).about(user_id).folded(text::THE_CHARGE_MOVED, text::CONFIRM_THE_DEFERRAL, Tone::Danger, hidden("deferral", &id)))
                (v.form(&cancel).about(user_id).folded(text::THE_CHARGE_DID_NOT_MOVE, text::CANCEL_THE_DEFERRAL, Tone::Danger, hidden("deferral", &id)))
            }
        }
    }
}

fn webhook_cells(v: &Visit, kept: &KeptWebhook) -> Markup {
    html! {
        td { time { (v.time(kept.received_at)) } }
        td { (v.t(text::value(kept.connector))) div.quiet.id { (kept.id) } }
        td { (kept.problem) }
        td { details.raw { summary aria-label={ (v.t(text::SHOW)) ": " (kept.id) } { (v.t(text::SHOW)) } code { (kept.body) } } }
    }
}

pub async fn act(v: &Visit) -> Result<Response> {
    let (db, call) = (v.db(), Call { by_staff: true, ..v.call() });
    match v.form_name().split(' ').next() {
        Some("confirm") => {
            drop(subscription::confirm(db, &call, v.fields.exact("deferral")?).await?);
        }
        Some("cancel") => drop(subscription::cancel(db, &call, v.fields.exact("deferral")?).await?),
        Some("dismiss") => drop(trouble::dismiss(db, &call).await?),
        _ => return Err(Error::NotFound("page")),
    }
    Ok(done(PAGE))
}
