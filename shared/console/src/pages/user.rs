//! One user: their tier and why, their time ahead, and everything that has happened to them.

use axum::response::Response;
use maud::{Markup, html};
use perks_core::access::Tier;
use perks_core::access::users::{self, Profile};
use perks_core::gift::{self, GiftIn};
use perks_core::ids::CampaignId;
use perks_core::keys::Permission;
use perks_core::page::Paging;
use perks_core::time::Time;
use perks_core::values::{Reason, UserId};
use perks_core::{Result, campaign, describe, path_id, words};

use super::campaign_grants::explanation;
use super::{billing, payments, user_history};
use crate::charts;
use crate::components::Column::{Times, Words};
use crate::controls::{Required, hidden};
use crate::fields::link;
use crate::forms::{REASON, Tone};
use crate::reward;
use crate::text;

use crate::components::plain;
use crate::visit::{Visit, done};

const CAMPAIGN: Required<CampaignId> = Required::text("campaign", text::CAMPAIGN);

/// The heading and tabs that a user's pages share.
pub fn frame(v: &Visit, profile: &Profile, content: Markup) -> Markup {
    let id = &*profile.summary.user_id;
    let beside = html! {
        @if profile.summary.label.is_some() { span.id.quiet { (id) } }
        (v.badge(profile.status.tier))
        @if profile.summary.closed { (v.badge("closed")) }
    };
    v.page_of(profile.summary.label.as_deref().unwrap_or(id), beside, html! {
        nav.tabs aria-label=(v.t(text::USER)) {
            @for (path, name) in [("/user", text::ACCESS_AND_HISTORY), ("/user/points", text::POINTS), ("/user/payments", text::PAYMENTS), ("/user/account", text::ACCOUNT)] {
                a href=(link(path, &[("id", id)])) aria-current=[v.uri.path().ends_with(path).then_some("page")] { (v.t(name)) }
            }
        }
        (content)
    })
}

pub async fn show(v: &Visit) -> Result<Markup> {
    let id: UserId = v.fields.exact("id")?;
    let profile = users::profile(v.db(), &id).await?;
    let (history, refused) =
        (user_history::history(v, &id).await?, user_history::refused_codes(v, &id).await?);
    let (access, missed) = (access(v, &profile).await?, missed_campaign(v, &id).await?);
    let subscriptions = billing::of_user(v, &profile).await?;
    let notices = super::notices::of_user(v, &id).await?;
    let (payments, left_today, give) =
        (payments::latest(v, &id).await?, v.left_today().await?, v.form("give"));
    Ok(frame(
        v,
        &profile,
        html! {
            (v.card(text::ACCESS, html! {
                (access)
                @if v.may(Permission::Help) {
                    div.actions {
                        (give.folded(text::GIVE_A_GIFT, text::GIVE, Tone::Primary, html! { (reward::controls(&give)) (give.input(REASON)) (left_today) }))
                    }
                }
            }))
            (subscriptions)
            (payments)
            (refused)
            (history)
            (notices)
            (v.card(text::WHY_NOT_THIS_USER, missed))
        },
    ))
}

/// A stretch of access. Free time under open-ended cover has no dates yet.
struct EventBatch {
    class: &'static str,
    name: String,
    seconds: i64,
    until: Option<Time>,
}

/// Paid time and gifts, in the order in which they run. Deferred time can lie inside what was reported as paid.
async fn time_ahead(v: &Visit, profile: &Profile) -> Result<Vec<EventBatch>> {
    let gifts =
        gift::with_time_left(v.db(), &profile.summary.user_id, &Paging::new(None, i64::MAX))
            .await?
            .data;
    let paid_until = profile.covered_until.filter(|_| profile.status.access_until.is_some());
    let paid = |from: Time, to: Option<Time>| {
        let until = paid_until.min(to).filter(|&until| until > from)?;
        Some(EventBatch {
            class: "premium",
            name: v.t(text::PAID_TIME),
            seconds: (until - from).num_seconds(),
            until: Some(until),
        })
    };
    let (mut ahead, mut reached) = (Vec::new(), v.now);
    for (gift, left) in gifts.into_iter().rev().filter(|(_, left)| left.seconds > 0) {
        ahead.extend(paid(reached, left.starts_at));
        let class = if gift.batch_id.is_some() { "coupon" } else { "gift" };
        let name = gift.name.unwrap_or_else(|| v.t(describe::source(gift.source)));
        ahead.push(EventBatch { class, name, seconds: left.seconds, until: left.ends_at });
        reached = left.ends_at.unwrap_or(reached);
    }
    ahead.extend(paid(reached, paid_until));
    Ok(ahead)
}

async fn access(v: &Visit, profile: &Profile) -> Result<Markup> {
    let ahead = time_ahead(v, profile).await?;
    let is_in_grace = profile.covered_until <= Some(v.now);
    let why = match profile.status.tier {
        Tier::Organization => text::WHY_ORGANIZATION,
        Tier::Premium if is_in_grace => text::WHY_GRACE,
        Tier::Premium if profile.status.next_charge_at.is_some() => text::WHY_SUBSCRIBED,
        Tier::Premium => text::WHY_PREMIUM,
        Tier::Gift | Tier::Coupon if profile.status.next_charge_at.is_some() => {
            text::WHY_FREE_BETWEEN_CHARGES
        }
        Tier::Gift => text::WHY_GIFT,
        Tier::Coupon => text::WHY_COUPON,
        Tier::Free => text::WHY_FREE,
    };
    let until = match profile.status.access_until {
        None if profile.status.premium => plain(v.t(text::NO_END)),
        until => v.zoned(v.time(until)),
    };
    Ok(html! {
        (v.facts(&[(text::WHY_THIS_TIER, plain(v.t(why))), (text::ACCESS_UNTIL, until), (text::NEXT_CHARGE, v.zoned(v.time(profile.status.next_charge_at))),
            (text::BIRTHDAY, html! { @if let Some(birthday) = profile.birthday { (birthday) } })]))
        @if !ahead.is_empty() {
            (charts::strip(&ahead.iter().map(|stretch| (stretch.class, stretch.seconds)).collect::<Vec<_>>()))
            (v.table(&[Words(text::IN_TURN), Words(text::LEFT), Times(text::UNTIL)], &ahead, |stretch| html! {
                td { span class={ "dot " (stretch.class) } {} (stretch.name) }
                td { (v.t(words::span(stretch.seconds))) }
                td { time { (v.time(stretch.until)) } }
            }))
        }
    })
}

async fn missed_campaign(v: &Visit, user: &UserId) -> Result<Markup> {
    let form = v.form("why");
    let campaigns = campaign::names(v.db()).await?;
    if campaigns.is_empty() {
        return Ok(html! { p.quiet { (v.t(text::NOTHING_HERE)) } });
    }
    let campaigns =
        campaigns.into_iter().map(|(id, name, start)| (id, format!("{name} ({})", v.time(start))));
    let answer = match CAMPAIGN.if_filled(&form.values)? {
        Some(campaign) => explanation(v, campaign, user).await?,
        None => html! {},
    };
    let controls =
        html! { (hidden("id", &path_id::spell(user))) (form.select(CAMPAIGN, campaigns)) };
    Ok(html! { (form.get("/console/user#why", text::EXPLAIN, controls)) div #why { (answer) } })
}

pub async fn act(v: &Visit) -> Result<Response> {
    let (id, reason): (UserId, _) = (v.fields.exact("id")?, REASON.read(&v.fields)?);
    if v.form_name() == "give" {
        let reward = reward::read(&v.fields)?;
        if let Some(question) =
            v.confirm_giving(text::GIVE, (text::USER, &id), reward, Some(1)).await?
        {
            return Ok(question);
        }
        gift::give_one(&v.jobs, &v.call(), &id, &GiftIn { reward, reason }).await?;
    } else {
        gift::revoke_one(v.db(), &v.call(), v.fields.exact("gift")?, &Reason { reason }).await?;
    }
    Ok(done(&link("/user", &[("id", &id)])))
}
