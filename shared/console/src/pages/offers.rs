//! The list of offers, and making a new one.

use axum::response::Response;
use maud::{Markup, html};
use perks_core::coupon::approval::BatchStatus;
use perks_core::coupon::batch::Cap;
use perks_core::coupon::offer::{self, Offer, OfferIn};
use perks_core::values::{Name, OfferKey};
use perks_core::{Result, words};

use super::coupons::{VALID_FROM, VALID_UNTIL};
use crate::components::Column::{Numbers, Times, Words};
use crate::components::number_cell;
use crate::controls::Required;
use crate::forms::{BUDGET, Tone};
use crate::visit::{Visit, done};
use crate::{reward, text};

pub const TITLE: Required<Name> = Required::text("title", text::PUBLIC_TITLE);
const KEY: Required<OfferKey> = Required::text("key", text::OFFER_KEY);
const PER_USER_LIMIT: Required<Cap> = Required::number("per_user_limit", text::TIMES_FOR_ONE_USER);

pub fn status(v: &Visit, offer: &Offer) -> Markup {
    v.badge(if offer.stopped {
        "stopped"
    } else if offer.status == BatchStatus::AwaitingApproval {
        "awaiting_approval"
    } else if offer.valid_until.is_some_and(|until| until <= v.now) {
        "ended"
    } else if offer.budget.is_some_and(|budget| budget / offer.reward.size() <= offer.claims.into())
    {
        "budget_spent"
    } else if offer.valid_from.is_some_and(|from| v.now < from) {
        "reserved"
    } else {
        "open"
    })
}

pub async fn list(v: &Visit) -> Result<Markup> {
    let page = offer::list(v.db(), &v.paging()).await?;
    let new = html! { @if v.may_write() { a.button.primary href="/console/offers/new" { (v.t(text::NEW_OFFER)) } } };
    Ok(v.page_of(&v.t(text::OFFERS), new, html! {
        section.card { p.quiet { (v.t(text::ABOUT_OFFERS)) } (table(v, &page.data)) (v.next_page(&page.next_cursor)) }
    }))
}

pub fn table(v: &Visit, offers: &[Offer]) -> Markup {
    let columns = &[
        Words(text::OFFER),
        Words(text::STATUS),
        Words(text::REWARD),
        Numbers(text::CLAIMS),
        Times(text::LAST_DAY),
    ];
    v.table(columns, offers, |offer| html! {
        td { a href={ "/console/offers/" (offer.id) } { (offer.title) } " " code.quiet { (offer.key) } }
        td { (status(v, offer)) }
        td { (v.t(offer.reward)) }
        (number_cell(offer.claims.into()))
        td { time { (words::bound(offer.valid_until, v.zone, true)) } }
    })
}

pub async fn new(v: &Visit) -> Result<Markup> {
    let mut form = v.form("create");
    form.start_with(PER_USER_LIMIT, Some(1));
    let controls = html! {
        (form.input(TITLE)) (form.input(KEY)) (form.hint(text::OFFER_KEY_HINT))
        h2 { (v.t(text::REWARD)) }
        (reward::controls(&form))
        h2 { (v.t(text::LIMITS)) }
        div.row { (form.input(PER_USER_LIMIT)) (form.input(BUDGET)) }
        div.row { (form.input(VALID_FROM)) (form.input(VALID_UNTIL)) }
    };
    Ok(v.page(
        text::NEW_OFFER,
        html! { section.card.narrow { (form.post(text::CREATE, Tone::Primary, controls)) } },
    ))
}

pub async fn create(v: &Visit) -> Result<Response> {
    let input = OfferIn {
        key: KEY.read(&v.fields)?,
        title: TITLE.read(&v.fields)?,
        reward: reward::read(&v.fields)?,
        per_user_limit: Some(PER_USER_LIMIT.read(&v.fields)?),
        budget: BUDGET.read(&v.fields)?,
        valid_from: VALID_FROM.read(&v.fields)?,
        valid_until: VALID_UNTIL.read(&v.fields)?,
    };
    let claims = input.budget.map(|budget| budget.get() / input.reward.size());
    if let Some(question) =
        v.confirm_giving(text::CREATE, (text::OFFER, &input.title), input.reward, claims).await?
    {
        return Ok(question);
    }
    Ok(done(&format!(
        "/console/offers/{}",
        offer::create(v.db(), &v.call(), &input).await?.reply()?.id
    )))
}
