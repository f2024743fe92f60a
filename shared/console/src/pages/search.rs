//! What the search box finds.

use axum::response::{IntoResponse, Redirect, Response};
use maud::{Markup, html};
use perks_core::Result;
use perks_core::search::{self, Found, MOST_FOUND, SearchIn};
use perks_core::values::Name;

use super::{campaigns, code, coupons, offers, payments, users};
use crate::components::Column::Words;
use crate::components::user_link;
use crate::controls::Required;
use crate::fields::link;
use crate::text;
use crate::visit::Visit;

pub const PAGE: &str = "/console/search";
const TEXT: Required<Name> = Required::text("search", text::SEARCH);

async fn find(v: &Visit, q: Name) -> Result<Found> {
    search::search(v.db(), &v.plain_call(), v.key.role.into(), SearchIn { q }).await
}

pub async fn show(v: &Visit) -> Result<Markup> {
    Ok(match TEXT.if_filled(&v.fields).ok().flatten() {
        Some(q) => results(v, &find(v, q).await?),
        None => v.page(text::SEARCH, html! { p.quiet { (v.t(text::SEARCH_HINT)) } }),
    })
}

/// Text that is known not to be a code goes into the address, so that Back returns to the results.
pub async fn act(v: &Visit) -> Result<Response> {
    let q = TEXT.read(&v.fields)?;
    let found = find(v, q.clone()).await?;
    if found.code.is_some() || found.codes_skipped || found.count() == 0 {
        return Ok(results(v, &found).into_response());
    }
    let page = match (&found.users[..], found.count()) {
        ([user], 1) => link("/user", &[("id", &user.user_id)]),
        _ => link("/search", &[(TEXT.name, &q)]),
    };
    Ok(Redirect::to(&page).into_response())
}

fn results(v: &Visit, found: &Found) -> Markup {
    let orders = v.table(&[Words(text::USER), Words(text::POINTS)], &found.order_of, |user| html! {
        td { (user_link(user)) }
        td { a href=(link("/user/points", &[("id", user)])) { (v.t(text::ledger_of(&**user))) } }
    });
    let lengths = [
        found.users.len(),
        found.order_of.len(),
        found.campaigns.len(),
        found.batches.len(),
        found.offers.len(),
    ];
    v.page(text::SEARCH, html! {
        @if found.codes_skipped { p.notice.warn { (v.t(text::CODES_WERE_SKIPPED)) } }
        @if found.count() == 0 { section.card { p role="status" { (v.t(text::NOTHING_WAS_FOUND)) } p.quiet { (v.t(text::SEARCH_HINT)) } } }
        @if let Some(found) = &found.code { (code::detail(v, found, v.fields.text(TEXT.name))) }
        @if let Some(payment) = &found.payment { (v.card(text::PAYMENTS, html! { (v.facts(&[(text::USER, user_link(&payment.user_id))])) (payments::table(v, std::slice::from_ref(payment))) })) }
        @if !found.order_of.is_empty() { (v.card(text::USERS_WITH_THIS_ORDER, orders)) }
        @if !found.users.is_empty() { (v.card(text::USERS, users::table(v, &found.users))) }
        @if !found.campaigns.is_empty() { (v.card(text::CAMPAIGNS, campaigns::table(v, &found.campaigns))) }
        @if !found.batches.is_empty() { (v.card(text::COUPONS, coupons::table(v, &found.batches))) }
        @if !found.offers.is_empty() { (v.card(text::OFFERS, offers::table(v, &found.offers))) }
        @if lengths.contains(&(MOST_FOUND as usize)) { p.quiet { (v.t(text::more_may_match(MOST_FOUND))) } }
    })
}
