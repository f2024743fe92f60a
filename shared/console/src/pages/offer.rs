//! One offer: its claims, its results and its terms.

use axum::response::Response;
use maud::{Markup, html};
use perks_core::coupon::approval::BatchStatus;
use perks_core::coupon::offer::{self, Offer, OfferEdit};
use perks_core::coupon::recall::of_batch;
use perks_core::{Result, words};

use super::coupons::VALID_UNTIL;
use super::offers::{TITLE, status};
use super::{approval, recall};
use crate::components::plain;
use crate::forms::{BUDGET, Tone};
use crate::text;
use crate::visit::{Visit, done};

pub async fn show(v: &Visit) -> Result<Markup> {
    let offer = offer::get(v.db(), v.fields.exact("id")?).await?;
    let recalls = of_batch(v.db(), offer.id).await?;
    let given = words::number(offer.reward.size().saturating_mul(offer.claims.into()));
    let terms = v.facts(&[
        (text::OFFER_KEY, html! { code { (offer.key) } }),
        (text::REWARD, plain(v.t(offer.reward))),
        (text::TIMES_FOR_ONE_USER, plain(words::number(offer.per_user_limit))),
        (
            text::BUDGET,
            v.if_any(
                offer.budget.map(|budget| {
                    text::given_of(given, words::counted(budget, offer.reward.unit()))
                }),
            ),
        ),
        (text::FIRST_DAY, v.zoned(words::bound(offer.valid_from, v.zone, false))),
        (text::LAST_DAY, v.zoned(words::bound(offer.valid_until, v.zone, true))),
        (text::CREATED_BY, plain(&offer.created_by)),
        (text::APPROVED_BY, plain(offer.approval.approved_by.as_deref().unwrap_or_default())),
        (
            text::REVOKED_BY,
            html! { @if let Some(recall) = recalls.last() { (recall.actor) ": " (recall.reason) } },
        ),
    ]);
    let unfinished = recall::unfinished(v, &recalls).await?;
    Ok(v.page_of(&offer.title, status(v, &offer), html! {
        @if offer.status == BatchStatus::AwaitingApproval && !offer.stopped { (approval::notice(v, &offer.approval, offer.budget, offer.reward.unit())) }
        (unfinished)
        section.card { (v.figures(&[(text::CLAIMS, offer.claims.into())])) @if v.may_write() { (actions(v, &offer)) } }
        (v.card(text::RESULTS, v.lazy_load(&format!("/console/coupons/{}/results", offer.id))))
        (v.card(text::TERMS, terms))
    }))
}

fn actions(v: &Visit, offer: &Offer) -> Markup {
    let (mut title, mut budget, mut extend) = (v.form("title"), v.form("budget"), v.form("extend"));
    title.start_with(TITLE, Some(&offer.title));
    budget.start_with(BUDGET, offer.budget);
    extend.start_with(
        VALID_UNTIL,
        offer.valid_until.map(|until| words::as_typed(until, v.zone, true)),
    );
    html! {
        div.actions {
            (title.folded(text::CHANGE_THE_TITLE, text::SAVE, Tone::Primary, title.input(TITLE)))
            @if !offer.stopped {
                (budget.folded(text::CHANGE_THE_BUDGET, text::SAVE, Tone::Primary, budget.input(BUDGET)))
                (extend.folded(text::CHANGE_THE_LAST_DAY, text::SAVE, Tone::Primary, extend.input(VALID_UNTIL)))
            }
            (recall::offer_form(v))
        }
    }
}

pub async fn act(v: &Visit) -> Result<Response> {
    let (id, mut edit) = (v.fields.exact("id")?, OfferEdit::default());
    match v.form_name() {
        approval::FORM => {
            return offer::approve(v.db(), &v.call(), id, approval::read(v)?)
                .await
                .map(|_| done(v.uri.path()));
        }
        "title" => edit.title = Some(TITLE.read(&v.fields)?),
        "budget" => edit.budget = Some(BUDGET.read(&v.fields)?),
        "extend" => edit.valid_until = Some(VALID_UNTIL.read(&v.fields)?),
        _ => return recall::act(v, id).await,
    }
    offer::edit(v.db(), &v.call(), id, edit).await?;
    Ok(done(v.uri.path()))
}
