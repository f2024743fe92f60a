//! One campaign's progress, grants and actions.

use axum::response::Response;
use chrono::TimeDelta;
use maud::{Markup, html};
use perks_core::campaign::{self, Action, Campaign, CampaignEdit, ListRevocation, Status};
use perks_core::coupon::batch;
use perks_core::values::UserId;
use perks_core::{Error, Result, describe, job, words};

use super::campaign_grants::{explanation, grants};
use super::campaigns::status;
use super::results::DAYS;
use super::{approval, lists};
use crate::charts;
use crate::components::Column::{Numbers, Times, Words};
use crate::controls::Required;
use crate::fields::link;
use crate::forms::{BUDGET, TITLE, Tone};
use crate::text::{self, Text};

use crate::components::{live, number_cell, plain};
use crate::visit::{Visit, done};

const USER: Required<UserId> = Required::text("user", text::USER_ID);

pub async fn show(v: &Visit) -> Result<Markup> {
    let campaign = campaign::get(v.db(), v.fields.exact("id")?).await?;
    let why = v.form("why");
    let answer = match USER.if_filled(&why.values)? {
        Some(user) => explanation(v, campaign.id, &user).await?,
        None => html! {},
    };
    let (heading, rows) = match campaign.repeat {
        Some(_) => (text::RUNS, runs(v, &campaign).await?),
        None => (text::GRANTS, grants(v, &campaign).await?),
    };
    let revocations = campaign::list_revocations(v.db(), campaign.id).await?;
    let (results, plan) = (results(v, &campaign)?, plan(v, &campaign).await?);
    Ok(v.page_of(&campaign.name, status(v, &campaign), html! {
        @if campaign.status == Status::AwaitingApproval { (approval::notice(v, &campaign.approval, campaign.could_give, campaign.reward.unit())) }
        @if let Some(cause) = campaign.pause_cause.message() { p.notice.warn { (v.t(text::paused_itself(cause))) } }
        @if campaign.paused_runs > 0 && !campaign.paused { p.notice.warn { (v.t(text::A_RUN_IS_PAUSED)) } }
        @for revocation in &revocations { (v.stalled_job_notice(&revocation.job, text::REVOCATION_UNFINISHED)) }
        section.card { (counts(v, &campaign)) @if v.may_write() { (actions(v, &campaign)) } }
        @if campaign.given > 0 { (v.card(text::RESULTS, results)) }
        div.columns {
            (v.card(text::PLAN, plan))
            (v.card(text::WHY_NOT_THIS_USER, html! { (why.get(v.uri.path(), text::EXPLAIN, why.input(USER))) (answer) }))
        }
        @if !revocations.is_empty() { (v.card(text::REVOKED_FOR_LISTS, revocation_table(v, &revocations))) }
        @if campaign.produced_at.is_some() || campaign.runs > 0 { (v.card(heading, rows)) }
    }))
}

async fn plan(v: &Visit, campaign: &Campaign) -> Result<Markup> {
    let in_units = |amount| words::counted(amount, campaign.reward.unit());
    let audience = lists::audience(v, &campaign.audience).await?;
    let reward = match campaign.reward.batch() {
        Some(id) => {
            let batch = batch::get(v.db(), id).await?;
            html! { (v.t(campaign.reward)) ": " a href={ "/console/coupons/" (id) } { (batch.name) } " (" (v.t(batch.reward)) ")" }
        }
        None => plain(v.t(campaign.reward)),
    };
    let start = if campaign.repeat.is_some() { text::NEXT_RUN } else { text::START };
    let starts_at =
        (campaign.repeat.is_none() || is_ahead(campaign)).then_some(campaign.scheduled_at);
    Ok(v.facts(&[
        (text::A_RUN_OF, html! { @if let Some(id) = campaign.series_id { a href={ "/console/campaigns/" (id) } { (campaign.name) } } }),
        (text::PUBLIC_TITLE, plain(campaign.title.as_deref().unwrap_or_default())),
        (text::REWARD, reward),
        (text::AUDIENCE, audience),
        (text::HOLDOUT, html! { @if let Some(percent) = campaign.holdout_percent { (percent) "%" } }),
        (text::BUDGET, v.if_any(campaign.budget.map(|budget| text::given_of(words::number(campaign.given), in_units(budget.get()))))),
        (text::REPEAT, v.if_any(campaign.repeat.map(|repeat| describe::repeat(repeat, v.zone)))),
        (start, v.zoned(v.time(starts_at))),
        (text::ENDED, v.zoned(v.time(campaign.ended_at))),
        (text::DESCRIPTION, plain(campaign.description.as_deref().unwrap_or_default())),
        (text::CREATED_BY, plain(&campaign.created_by)),
        (text::APPROVED_BY, plain(campaign.approval.approved_by.as_deref().unwrap_or_default())),
        (text::REVOKED_BY, plain(campaign.revoked_by.clone().unwrap_or_default())),
        (text::REASON, plain(campaign.revoke_reason.clone().unwrap_or_default())),
    ]))
}

fn is_ahead(campaign: &Campaign) -> bool {
    campaign.status == Status::Reserved
        || campaign.status == Status::AwaitingApproval
            && (campaign.repeat.is_some() || campaign.produced_at.is_none())
}

fn results(v: &Visit, campaign: &Campaign) -> Result<Markup> {
    let mut form = v.form("results");
    form.start_with(DAYS, Some(perks_core::results::USUAL_DAYS));
    let days = DAYS.read(&form.values)?.to_string();
    Ok(html! {
        (v.lazy_load(&link(&format!("/campaigns/{}/results", campaign.id), &[(DAYS.name, &days)])))
        @if campaign.holdout_percent.is_some() {
            (form.get(v.uri.path(), text::SHOW, form.input(DAYS)))
        } @else { p.quiet { (v.t(text::NO_HOLDOUT)) } }
    })
}

async fn runs(v: &Visit, campaign: &Campaign) -> Result<Markup> {
    let page = campaign::runs(v.db(), campaign.id, &v.paging()).await?;
    let columns = &[
        Times(text::RUN),
        Words(text::STATUS),
        Numbers(text::GRANTED),
        Numbers(text::TARGETS),
        Words(text::NOTE),
    ];
    let table = v.table(columns, &page.data, |run| {
        html! {
            td { a href={ "/console/campaigns/" (run.id) } { time { (v.time(run.scheduled_at)) } } }
            td { (status(v, run)) }
            (number_cell(run.granted())) (number_cell(run.counts.targets))
            td { (v.if_any(run.pause_cause.message())) }
        }
    });
    Ok(html! { (table) (v.next_page(&page.next_cursor)) })
}

fn revocation_table(v: &Visit, revocations: &[ListRevocation]) -> Markup {
    let columns = &[
        Times(text::WHEN),
        Words(text::LIST),
        Words(text::STATUS),
        Words(text::WHY),
        Words(text::WHO),
    ];
    v.table(columns, revocations, |revocation| html! {
        td { time { (v.time(revocation.job.due_at)) } }
        td { a href={ "/console/campaigns/lists/" (revocation.list_id) } { (revocation.list_name) } }
        td { (v.badge(if revocation.job.ended_at.is_some() { Status::Revoked } else { Status::Revoking })) }
        td { (revocation.reason) }
        td { (revocation.actor) }
    })
}

pub async fn progress(v: &Visit) -> Result<Markup> {
    Ok(counts(v, &campaign::get(v.db(), v.fields.exact("id")?).await?))
}

fn counts(v: &Visit, campaign: &Campaign) -> Markup {
    let counts = campaign.counts;
    // An open tab must not keep the database awake for a campaign that is days away, or held.
    let is_near = campaign.scheduled_at - v.now < TimeDelta::minutes(5);
    let moving = campaign.is_moving()
        && (is_near || campaign.counts.pending > 0 && campaign.paused_runs == 0);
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
                    (text::GRANTED, campaign.granted()),
                    (text::TOTAL_PENDING, counts.pending),
                    (text::TOTAL_FAILED, counts.failed),
                    (text::TOTAL_SKIPPED, counts.skipped),
                    (text::LATER_REVOKED, counts.revoked),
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
    let (dismiss, cancel, mut budget) = (v.form("dismiss"), v.form("cancel"), v.form("budget"));
    budget.start_with(BUDGET, campaign.budget);
    let mut title = v.form("title");
    title.start_with(TITLE, campaign.title.as_ref());
    html! {
        div.actions {
            @if is_ahead(campaign) && campaign.series_id.is_none() {
                (v.button_link(text::EDIT, &format!("/console/campaigns/{}/edit", campaign.id)))
            } @else { (title.folded(text::CHANGE_THE_TITLE, text::SAVE, Tone::Primary, title.input(TITLE))) }
            @if open && !revoking && campaign.series_id.is_none() {
                (budget.folded(text::CHANGE_THE_BUDGET, text::SAVE, Tone::Primary, budget.input(BUDGET)))
            }
            (v.button_link(text::COPY, &format!("/console/campaigns/new?copy={}", campaign.id)))
            @if open && (campaign.paused || campaign.paused_runs > 0) { (at_once("resume", text::RESUME)) }
            @if open && !campaign.paused && campaign.status != Status::AwaitingApproval { (at_once("pause", text::PAUSE)) }
            @if campaign.counts.failed + campaign.failed_revocations > 0 { (at_once("retry", text::RETRY_THE_FAILURES)) }
            @if campaign.counts.failed > 0 {
                @let warning = dismiss.hint(text::dismiss_warning(v.in_words(campaign.counts.failed as f64, words::Unit::User)));
                (dismiss.folded(text::DISMISS_THE_FAILURES, text::DISMISS_THEM, Tone::Danger, warning))
            }
            @if open && !revoking {
                @let warning = cancel.hint(text::CANCEL_WARNING);
                (cancel.folded(text::CANCEL, text::CANCEL_THE_CAMPAIGN, Tone::Danger, warning))
            }
            @if !revoking && campaign.counts.completed > 0 {
                (v.button_link(text::REVOKE, &format!("/console/campaigns/{}/revoke", campaign.id)))
            }
        }
    }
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
        "budget" => {
            let edit =
                CampaignEdit { budget: Some(BUDGET.read(&v.fields)?), ..CampaignEdit::default() };
            campaign::edit(&v.jobs, &v.call(), id, edit).await?;
            return Ok(done(page));
        }
        approval::FORM => {
            return campaign::approve(&v.jobs, &v.call(), id, approval::read(v)?)
                .await
                .map(|_| done(page));
        }
        "resume-job" => {
            job::resume(&v.jobs, &v.call(), v.fields.exact("job")?).await?;
            return Ok(done(page));
        }
        "pause" => Action::Pause,
        "resume" => Action::Resume,
        "cancel" => Action::Cancel,
        "retry" => Action::Retry,
        "dismiss" => Action::Dismiss,

        _ => return Err(Error::NotFound("page")),
    };
    campaign::act(&v.jobs, &v.call(), id, action).await?;
    Ok(done(page))
}
