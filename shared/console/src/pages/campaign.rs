//! Campaigns: the list, and one campaign's progress, grants and actions.

use axum::response::Response;
use chrono::TimeDelta;
use maud::{Markup, html};
use perks_core::campaign::{
    self, Action, Campaign, CampaignEdit, Explanation, Grant, GrantStatus, Status,
};
use perks_core::ids::CampaignId;
use perks_core::values::UserId;
use perks_core::words::Unit;
use perks_core::{Error, Result, describe, words};
use strum::VariantArray;

use crate::charts;
use crate::controls::Required;
use crate::fields::link;
use crate::forms::{REASON, TITLE, Tone};
use crate::parts::Column::{Numbers, Times, Words};
use crate::text::{self, Text};

use crate::parts::{live, number_cell, plain, user_link};
use crate::visit::{Visit, done};

const USER: Required<UserId> = Required::text("user", text::USER_ID);

pub fn status(v: &Visit, campaign: &Campaign) -> Markup {
    match campaign.status {
        _ if campaign.paused => v.badge("paused"),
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
                    (number_cell(campaign.counts.completed)) (number_cell(campaign.counts.targets))
                } @else { td.number { "–" } td.number { "–" } }
            }
        },
    )
}

pub fn new_button(v: &Visit) -> Markup {
    html! { @if v.may_write() { a.button.primary href="/console/campaigns/new" { (v.t(text::NEW_CAMPAIGN)) } } }
}

pub async fn list(v: &Visit) -> Result<Markup> {
    let page = campaign::list(v.db(), &v.paging()).await?;
    Ok(v.page_of(
        &v.t(text::CAMPAIGNS),
        new_button(v),
        html! { section.card { (table(v, &page.data)) (v.next_page(&page.next_cursor)) } },
    ))
}

pub async fn show(v: &Visit) -> Result<Markup> {
    let campaign = campaign::get(v.db(), v.fields.exact("id")?).await?;
    let plan = v.facts(&[
        (text::PUBLIC_TITLE, plain(campaign.title.clone().unwrap_or_default())),
        (text::REWARD, plain(v.t(campaign.reward))),
        (text::AUDIENCE, plain(v.t(describe::audience(&campaign.audience, v.zone)))),
        (text::START, v.zoned(v.time(campaign.scheduled_at))),
        (text::ENDED, v.zoned(v.time(campaign.ended_at))),
        (text::DESCRIPTION, plain(campaign.description.clone().unwrap_or_default())),
        (text::CREATED_BY, plain(&campaign.created_by)),
        (text::REVOKED_BY, plain(campaign.revoked_by.clone().unwrap_or_default())),
        (text::REASON, plain(campaign.revoke_reason.clone().unwrap_or_default())),
    ]);
    let why = v.form("why");
    let answer = match USER.if_filled(&why.values)? {
        Some(user) => explanation(v, campaign.id, &user).await?,
        None => html! {},
    };
    let grants = grants(v, &campaign).await?;
    Ok(v.page_of(
        &campaign.name,
        status(v, &campaign),
        html! {
            @if let Some(cause) = campaign.pause_cause.message() {
                p.notice.warn { (v.t(text::paused_itself(cause))) }
            }
            section.card { (counts(v, &campaign)) @if v.may_write() { (actions(v, &campaign)) } }
            div.columns {
                (v.card(text::PLAN, plan))
                (v.card(text::WHY_NOT_THIS_USER, html! {
                    (why.get(v.uri.path(), text::EXPLAIN, why.input(USER)))
                    (answer)
                }))
            }
            @if campaign.produced_at.is_some() { (v.card(text::GRANTS, grants)) }
        },
    ))
}

pub async fn progress(v: &Visit) -> Result<Markup> {
    Ok(counts(v, &campaign::get(v.db(), v.fields.exact("id")?).await?))
}

fn counts(v: &Visit, campaign: &Campaign) -> Markup {
    let counts = campaign.counts;
    // An open tab must not keep the database awake for a campaign that is days away, or held.
    let moving = campaign.is_moving() && campaign.scheduled_at - v.now < TimeDelta::minutes(5);
    let shares = [
        ("completed", counts.completed),
        ("revoked", counts.revoked),
        ("skipped", counts.skipped),
        ("failed", counts.failed),
        ("pending", counts.pending),
    ];
    live(
        &format!("/console/campaigns/{}/progress", campaign.id),
        moving,
        html! {
            @if campaign.produced_at.is_some() {
                (v.figures(&[
                    (text::TARGETS, counts.targets),
                    (text::GRANTED, counts.completed),
                    (text::TOTAL_PENDING, counts.pending),
                    (text::TOTAL_FAILED, counts.failed),
                    (text::TOTAL_SKIPPED, counts.skipped),
                    (text::TOTAL_REVOKED, counts.revoked),
                ]))
                (charts::strip(&shares))
            } @else { p.quiet { (v.t(text::AUDIENCE_FIXED_AT_START)) } }
        },
    )
}

fn actions(v: &Visit, campaign: &Campaign) -> Markup {
    let (open, revoking) = (
        campaign.ended_at.is_none(),
        matches!(campaign.status, Status::Revoking | Status::Revoked),
    );
    let at_once = |name, label: Text| v.form(name).post(label, Tone::Quiet, html! {});
    let (dismiss, cancel, revoke) = (v.form("dismiss"), v.form("cancel"), v.form("revoke"));
    let mut title = v.form("title");
    title.start_with(TITLE, campaign.title.as_ref());
    html! {
        div.actions {
            @if campaign.status == Status::Reserved {
                (v.button_link(text::EDIT, &format!("/console/campaigns/{}/edit", campaign.id)))
            } @else { (title.folded(text::CHANGE_THE_TITLE, text::SAVE, Tone::Primary, title.input(TITLE))) }
            @if open && campaign.paused { (at_once("resume", text::RESUME)) } @else if open { (at_once("pause", text::PAUSE)) }
            @if campaign.counts.failed + campaign.failed_revocations > 0 { (at_once("retry", text::RETRY_THE_FAILURES)) }
            @if campaign.counts.failed > 0 {
                @let warning = dismiss.hint(text::DISMISS_WARNING);
                (dismiss.folded(text::DISMISS_THE_FAILURES, text::DISMISS_THEM, Tone::Danger, warning))
            }
            @if open && !revoking {
                @let warning = cancel.hint(text::CANCEL_WARNING);
                (cancel.folded(text::CANCEL, text::CANCEL_THE_CAMPAIGN, Tone::Danger, warning))
            }
            @if !revoking && campaign.counts.completed > 0 {
                @let users = words::counted(campaign.counts.completed, Unit::User);
                (revoke.folded(text::REVOKE, text::REVOKE_THE_CAMPAIGN, Tone::Danger, html! {
                    (revoke.hint(text::revoke_warning(users)))
                    (revoke.input(REASON))
                }))
            }
        }
    }
}

async fn grants(v: &Visit, campaign: &Campaign) -> Result<Markup> {
    // Failures come first in the whole list, so they are what an operator sees without asking.
    let chosen: Option<GrantStatus> = v.fields.exact_if_any("status")?;
    v.log_paging("grants.read", campaign.id).await?;
    let page = campaign::grants(v.db(), campaign.id, chosen, &v.paging()).await?;
    let (id, status) = (campaign.id.to_string(), v.fields.text("status"));
    let download = link("/download", &[("what", "grants"), ("id", &id), ("status", status)]);
    let columns = &[
        Words(text::USER),
        Words(text::STATUS),
        Times(text::ACCESS_BEFORE),
        Times(text::ACCESS_AFTER),
        Words(text::NOTE),
    ];
    Ok(html! {
        nav.tabs {
            a href=(v.uri.path()) aria-current=[chosen.is_none().then_some("page")] { (v.t(text::ALL)) }
            @for &status in GrantStatus::VARIANTS {
                a href={ "?status=" (status) } aria-current=[(chosen == Some(status)).then_some("page")] { (v.t(text::value(status))) }
            }
            a.end href=(download) { (v.t(text::DOWNLOAD)) }
        }
        (v.table(columns, &page.data, |grant| grant_cells(v, grant)))
        (v.next_page(&page.next_cursor))
    })
}

fn grant_cells(v: &Visit, grant: &Grant) -> Markup {
    let note = grant.last_failed_message.as_ref().filter(|_| grant.gift_id.is_none());
    html! {
        td { (user_link(&grant.user_id)) }
        td { (v.badge(grant.status)) }
        td { time { (v.time(grant.before)) } }
        td { time { (v.time(grant.after)) } }
        td { @if let Some(note) = note { (v.t(text::value(note))) } }
    }
}

pub async fn explanation(v: &Visit, id: CampaignId, user: &UserId) -> Result<Markup> {
    Ok(match campaign::explain(v.db(), id, user).await? {
        Explanation::NotATarget { reason, .. } => {
            html! { p.notice.warn role="status" { (v.t(text::not_a_target(reason))) } }
        }
        Explanation::Target { grant, .. } => v.facts(&[
            (text::USER, user_link(&grant.user_id)),
            (text::STATUS, v.badge(grant.status)),
            (text::ACCESS_BEFORE, v.zoned(v.time(grant.before))),
            (text::ACCESS_AFTER, v.zoned(v.time(grant.after))),
            (text::NOTE, plain(v.t(text::value(grant.last_failed_message.unwrap_or_default())))),
        ]),
    })
}

pub async fn act(v: &Visit) -> Result<Response> {
    let (id, page) = (v.fields.exact("id")?, v.uri.path());
    let action = match v.form_name() {
        "title" => {
            let edit =
                CampaignEdit { title: Some(TITLE.read(&v.fields)?), ..CampaignEdit::default() };
            campaign::edit(&v.jobs, &v.call(), id, edit).await?;
            return Ok(done(page));
        }
        "pause" => Action::Pause,
        "resume" => Action::Resume,
        "cancel" => Action::Cancel,
        "retry" => Action::Retry,
        "dismiss" => Action::Dismiss,
        "revoke" => Action::Revoke(REASON.read(&v.fields)?),
        _ => return Err(Error::NotFound("page")),
    };
    campaign::act(&v.jobs, &v.call(), id, action).await?;
    Ok(done(page))
}
