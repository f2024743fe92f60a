//! What a campaign would do, shown before it is confirmed.

use maud::{Markup, html};
use perks_core::campaign::{CampaignIn, Preview, Start};
use perks_core::words::Unit;
use perks_core::{describe, words};

use super::billing;
use crate::components::Column::{Times, Words};
use crate::components::{plain, user_link};
use crate::forms::Tone;
use crate::text;
use crate::visit::Visit;

/// `carried` is the form that made the plan.
pub fn confirmation(
    v: &Visit,
    carried: Markup,
    audience: Markup,
    plan: &CampaignIn,
    preview: &Preview,
    left_out: &str,
) -> Markup {
    let button = match plan.repeat {
        Some(_) => text::START_REPEATING.into(),
        None => text::give_to(plan.reward, words::counted(preview.recipients(), Unit::User)),
    };
    let sample = v.table(
        &[Words(text::USER), Times(text::ACCESS_BEFORE), Times(text::ACCESS_AFTER)],
        &preview.sample,
        |sample| {
            html! {
                td { (user_link(&sample.user_id)) }
                td { time { (v.time(sample.before)) } }
                td { time { (v.time(sample.after)) } }
            }
        },
    );
    let mut figures = vec![
        (text::TARGETS, preview.targets),
        (text::UNKNOWN, preview.unknown),
        (text::CLOSED, preview.closed),
        (text::PAYING_NOW, preview.paying_now),
    ];
    figures.extend(preview.held_out.map(|count| (text::ABOUT_HELD_OUT, count)));
    v.page(text::CHECK_AND_CONFIRM, html! {
        @for note in left_out.lines() { p.notice.warn { (note) } }
        (warnings(v, plan, preview))
        section.card {
            (v.figures(&figures))
            (facts(v, plan, audience, preview))
            p.quiet { (v.t(if plan.repeat.is_some() { text::FIGURES_OF_THE_FIRST_RUN } else { text::AUDIENCE_FIXED_AT_START })) }
            div.actions {
                (v.form("confirm").post(button, Tone::Primary, carried.clone()))
                (v.form("change").post(text::CHANGE_SOMETHING, Tone::Quiet, carried))
            }
        }
        @if preview.charges.charges_to_move + preview.charges.gifts_waiting > 0 {
            (v.card(text::SUBSCRIPTIONS, billing::charge_counts(v, &preview.charges)))
        }
        @if plan.reward.is_time() { (v.card(text::SAMPLE, sample)) }
    })
}

fn warnings(v: &Visit, plan: &CampaignIn, preview: &Preview) -> Markup {
    let repeats_for_the_same_users =
        plan.repeat.is_some_and(|repeat| repeat.once_per_user_days.is_none());
    html! {
        @if preview.recipients() == 0 && plan.repeat.is_none() { p.notice.warn { (v.t(text::NOBODY_MATCHES)) } }
        (v.if_points_never_expire(preview.points_never_expire))
        @if preview.unknown > 0 { p.notice.warn { (v.t(text::UNKNOWN_IDS)) } }
        @if plan.budget.is_some_and(|budget| budget.get() / plan.reward.size() < preview.safe_count()) {
            p.notice.warn { (v.t(text::may_be_over_budget(plan.reward.times(preview.safe_count())))) }
        }
        @if repeats_for_the_same_users { p.notice.warn { (v.t(text::GIVES_AT_EVERY_RUN)) } }
        @for similar in &preview.similar_campaigns {
            p.notice.warn {
                (v.t(text::SAME_AS_ANOTHER)) " "
                a href={ "/console/campaigns/" (similar.id) } { (similar.name) } " · " (v.zoned(v.time(similar.scheduled_at)))
            }
        }
    }
}

fn facts(v: &Visit, plan: &CampaignIn, audience: Markup, preview: &Preview) -> Markup {
    let start = match plan.scheduled_at {
        Start::Now => plain(v.t(text::AT_ONCE)),
        Start::At(moment) => v.zoned(v.time(moment.start(v.zone))),
    };
    v.facts(&[
        (text::NAME, plain(&*plan.name)),
        (text::PUBLIC_TITLE, plain(plan.title.as_deref().unwrap_or_default())),
        (text::AUDIENCE, audience),
        (text::REWARD, plain(v.t(plan.reward))),
        (
            text::IN_ALL,
            html! { strong { (v.t(v.in_words(preview.total as f64, plan.reward.unit()))) } },
        ),
        (
            text::BUDGET,
            v.if_any(plan.budget.map(|budget| words::counted(budget.get(), plan.reward.unit()))),
        ),
        (text::START, start),
        (text::REPEAT, v.if_any(plan.repeat.map(|repeat| describe::repeat(repeat, v.zone)))),
        (text::HOLDOUT, v.if_any(preview.detectable_effect.map(describe::detectable))),
    ])
}
