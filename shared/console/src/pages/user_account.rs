//! Merging another user into this one, and erasing this one. Each first shows what it would do.

use axum::response::{IntoResponse, Response};
use maud::{Markup, html};
use perks_core::access::users;
use perks_core::erasure::{self, DryRun};
use perks_core::merge::{self, MergeIn};
use perks_core::points::WalletTotals;
use perks_core::values::UserId;
use perks_core::{Result, words};

use super::user::frame;
use crate::components::plain;
use crate::controls::{Required, carried};
use crate::fields::link;
use crate::forms::Tone;
use crate::text::{self, Text};
use crate::visit::{Visit, done};

const FROM: Required<UserId> = Required::text("from", text::USER_TO_MERGE);

pub async fn show(v: &Visit) -> Result<Markup> {
    let profile = users::profile(v.db(), &v.fields.exact("id")?).await?;
    let (merge, erase) = (v.form("merge"), v.form("erase"));
    Ok(frame(
        v,
        &profile,
        html! {
            (v.card(text::MERGE_ANOTHER_USER, html! {
                p.quiet { (v.t(text::ABOUT_MERGING)) }
                @if v.may_write() { (merge.post(text::SEE_WHAT_WOULD_MOVE, Tone::Quiet, merge.input(FROM))) }
            }))
            (v.card(text::ERASE_THIS_USER, html! {
                p.quiet { (v.t(text::ABOUT_ERASING)) }
                @if v.may_write() { (erase.post(text::SEE_WHAT_WOULD_BE_LOST, Tone::Quiet, html! {})) }
            }))
        },
    ))
}

pub async fn act(v: &Visit) -> Result<Response> {
    let id: UserId = v.fields.exact("id")?;
    let dry_run = Some(!v.form_name().ends_with("confirmed"));
    let (preview, form, button) = if v.form_name().starts_with("merge") {
        let input = MergeIn { from: FROM.read(&v.fields)?, dry_run };
        let merged = merge::merge(&v.jobs, &v.call(), &id, &input).await?.reply()?;
        if !merged.dry_run {
            return Ok(done(&link("/user", &[("id", &id)])));
        }
        let subscriptions = [(text::SUBSCRIPTIONS, plain(merged.moved.subscriptions.to_string()))];
        let preview = html! {
            h2 { (v.t(text::would_move(&*input.from, &*merged.user_id))) }
            (holdings(v, merged.moved.points, merged.moved.free_seconds, &subscriptions))
            h2 { (v.t(text::would_then_have(&*merged.user_id))) " " (v.badge(merged.status.tier)) }
            (v.figures(&[(text::BALANCE, merged.points.balance), (text::DEBT, merged.points.debt)]))
        };
        (preview, "merge confirmed", text::MERGE_FOR_GOOD)
    } else {
        let had = erasure::erase(v.db(), &v.plain_call(), &id, DryRun { dry_run }).await?;
        if !had.dry_run {
            return Ok(done("/console/users"));
        }
        let others = html! { @for id in &had.merged_ids { code { (id) } " " } };
        let rest =
            [(text::PAID_UNTIL, v.zoned(v.time(had.paid_until))), (text::THEIR_OTHER_IDS, others)];
        let preview = html! {
            h2 { (v.t(text::would_forfeit(&*had.user_id))) }
            (holdings(v, had.points, had.free_seconds, &rest))
        };
        (preview, "erase confirmed", text::ERASE_FOR_GOOD)
    };
    let page = html! {
        section.card {
            (preview)
            p.notice.warn { (v.t(text::CANNOT_BE_UNDONE)) }
            div.actions {
                (v.form(form).post(button, Tone::Danger, carried(&v.fields, &[FROM.name])))
                (v.button_link(text::GO_BACK, &link("/user/account", &[("id", &id)])))
            }
        }
    };
    Ok(v.page(text::CHECK_AND_CONFIRM, page).into_response())
}

fn holdings(v: &Visit, points: WalletTotals, free_seconds: i64, rest: &[(Text, Markup)]) -> Markup {
    let free_time =
        (text::FREE_TIME, html! { @if free_seconds > 0 { (v.t(words::span(free_seconds))) } });
    let balance = (text::POINTS, plain(v.t(v.in_words(points.balance as f64, words::Unit::Point))));
    html! {
        (v.figures(&[(text::BALANCE, points.balance), (text::HELD, points.held), (text::PENDING, points.pending), (text::DEBT, points.debt)]))
        (v.facts(&[&[balance, free_time], rest].concat()))
    }
}
