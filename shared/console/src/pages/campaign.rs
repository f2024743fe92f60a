//! Campaigns: the list, and one campaign's progress, grants and actions.

use axum::response::Response;
use chrono::TimeDelta;
use maud::{Markup, html};
use perks_core::campaign::{
    self, Action, Campaign, CampaignEdit, Explanation, Grant, GrantStatus, Status,
};
use perks_core::ids::CampaignId;
use perks_core::values::UserId;
use perks_core::{Error, Result, words};
use strum::VariantArray;

use crate::charts;
use crate::fields::link;
use crate::forms::Tone;
use crate::parts::{live, number_cell, text, user_link};
use crate::visit::{Visit, done};

pub fn status(v: &Visit, campaign: &Campaign) -> Markup {
    match campaign.status {
        _ if campaign.paused => v.badge("Paused"),
        Status::Produced if !campaign.is_moving() => v.badge("Held"),
        status => v.badge(status),
    }
}

pub fn table(v: &Visit, campaigns: &[Campaign]) -> Markup {
    v.table(
        &["Campaign", "Status", "Reward", "@Start", "#Granted", "#Targets"],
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
    html! { @if v.may_write() { a.button.primary href="/console/campaigns/new" { (v.t("New campaign")) } } }
}

pub async fn list(v: &Visit) -> Result<Markup> {
    let page = campaign::list(v.db(), &v.paging()).await?;
    Ok(v.page_of(
        &v.t("Campaigns"),
        new_button(v),
        html! { section.card { (table(v, &page.data)) (v.next_page(&page.next_cursor)) } },
    ))
}

pub async fn show(v: &Visit) -> Result<Markup> {
    let campaign = campaign::get(v.db(), v.fields.exact("id")?).await?;
    let plan = v.facts(&[
        ("Title that customers see", text(campaign.title.clone().unwrap_or_default())),
        ("Reward", text(v.t(campaign.reward))),
        ("Audience", text(v.t(words::audience(&campaign.audience, v.zone)))),
        ("Start", v.zoned(v.time(campaign.scheduled_at))),
        ("Ended", v.zoned(v.time(campaign.ended_at))),
        ("Description", text(campaign.description.clone().unwrap_or_default())),
        ("Created by", text(&campaign.created_by)),
        ("Revoked by", text(campaign.revoked_by.clone().unwrap_or_default())),
        ("Reason", text(campaign.revoke_reason.clone().unwrap_or_default())),
    ]);
    let why = v.form("why");
    let answer = match why.values.optional("user")? {
        Some(user) => explanation(v, campaign.id, &user).await?,
        None => html! {},
    };
    let grants = grants(v, &campaign).await?;
    Ok(v.page_of(
        &campaign.name,
        status(v, &campaign),
        html! {
            @if let Some(reason) = &campaign.pause_reason {
                p.notice.warn { (v.t(format!("It paused itself: {reason}"))) }
            }
            section.card { (counts(v, &campaign)) @if v.may_write() { (actions(v, &campaign)) } }
            div.columns {
                (v.card("Plan", plan))
                (v.card("Why didn't this user get it?", html! {
                    (why.get(v.uri.path(), "Explain", why.input("text", "user", "User id")))
                    (answer)
                }))
            }
            @if campaign.produced_at.is_some() { (v.card("Grants", grants)) }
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
                    ("Targets", counts.targets),
                    ("Granted", counts.completed),
                    ("PENDING", counts.pending),
                    ("FAILED", counts.failed),
                    ("SKIPPED", counts.skipped),
                    ("REVOKED", counts.revoked),
                ]))
                (charts::strip(&shares))
            } @else { p.quiet { (v.t("The audience is fixed when the campaign starts.")) } }
        },
    )
}

fn actions(v: &Visit, campaign: &Campaign) -> Markup {
    let (open, revoking) = (
        campaign.ended_at.is_none(),
        matches!(campaign.status, Status::Revoking | Status::Revoked),
    );
    let at_once = |name, label| v.form(name).post(label, Tone::Quiet, html! {});
    let (dismiss, cancel, revoke) = (v.form("dismiss"), v.form("cancel"), v.form("revoke"));
    let mut title = v.form("title");
    title.start_with("title", campaign.title.as_deref().unwrap_or_default());
    html! {
        div.actions {
            @if campaign.status == Status::Reserved {
                (v.button_link("Edit", &format!("/console/campaigns/{}/edit", campaign.id)))
            } @else { (title.folded("Change the title", "Save", Tone::Primary, title.title())) }
            @if open && campaign.paused { (at_once("resume", "Resume")) } @else if open { (at_once("pause", "Pause")) }
            @if campaign.counts.failed + campaign.failed_revocations > 0 { (at_once("retry", "Retry the failures")) }
            @if campaign.counts.failed > 0 {
                @let warning = dismiss.hint("These users will not get the reward.");
                (dismiss.folded("Dismiss the failures", "Dismiss them", Tone::Danger, warning))
            }
            @if open && !revoking {
                @let warning = cancel.hint("Granting stops for good. What was granted is kept.");
                (cancel.folded("Cancel", "Cancel the campaign", Tone::Danger, warning))
            }
            @if !revoking && campaign.counts.completed > 0 {
                @let users = words::counted(campaign.counts.completed, "user");
                (revoke.folded("Revoke", "Revoke the campaign", Tone::Danger, html! {
                    (revoke.hint(&format!("Whatever is unused is taken back from {users}.")))
                    (revoke.reason())
                }))
            }
        }
    }
}

async fn grants(v: &Visit, campaign: &Campaign) -> Result<Markup> {
    // Failures come first in the whole list, so they are what an operator sees without asking.
    let chosen: Option<GrantStatus> = v.fields.optional("status")?;
    v.log_paging("grants.read", campaign.id).await?;
    let page = campaign::grants(v.db(), campaign.id, chosen, &v.paging()).await?;
    let (id, status) = (campaign.id.to_string(), v.fields.text("status"));
    let download = link("/download", &[("what", "grants"), ("id", &id), ("status", status)]);
    let columns = ["User", "Status", "@Access before", "@Access after", "Note"];
    Ok(html! {
        nav.tabs {
            a href=(v.uri.path()) aria-current=[chosen.is_none().then_some("page")] { (v.t("All")) }
            @for &status in GrantStatus::VARIANTS {
                a href={ "?status=" (status) } aria-current=[(chosen == Some(status)).then_some("page")] { (v.t(status)) }
            }
            a.end href=(download) { (v.t("Download")) }
        }
        (v.table(&columns, &page.data, |grant| grant_cells(v, grant)))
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
        td { @if let Some(note) = note { (v.t(note)) } }
    }
}

pub async fn explanation(v: &Visit, id: CampaignId, user: &UserId) -> Result<Markup> {
    Ok(match campaign::explain(v.db(), id, user).await? {
        Explanation::NotATarget { reason, .. } => {
            html! { p.notice.warn role="status" { (v.t(format!("Not a target: {reason}."))) } }
        }
        Explanation::Target { grant, .. } => v.facts(&[
            ("User", user_link(&grant.user_id)),
            ("Status", v.badge(grant.status)),
            ("Access before", v.zoned(v.time(grant.before))),
            ("Access after", v.zoned(v.time(grant.after))),
            ("Note", text(v.t(grant.last_failed_message.unwrap_or_default()))),
        ]),
    })
}

pub async fn act(v: &Visit) -> Result<Response> {
    let (id, page) = (v.fields.exact("id")?, v.uri.path());
    let action = match v.form_name() {
        "title" => {
            let edit = CampaignEdit {
                title: Some(v.fields.optional("title")?),
                ..CampaignEdit::default()
            };
            return done(campaign::edit(&v.jobs, &v.call(), id, edit).await, page);
        }
        "pause" => Action::Pause,
        "resume" => Action::Resume,
        "cancel" => Action::Cancel,
        "retry" => Action::Retry,
        "dismiss" => Action::Dismiss,
        "revoke" => Action::Revoke(v.fields.required("reason")?),
        _ => return Err(Error::NotFound("page")),
    };
    done(campaign::act(&v.jobs, &v.call(), id, action).await, page)
}
