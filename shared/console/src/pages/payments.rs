//! A user's payments, as the backend or an import reported them.

use maud::{Markup, html};
use perks_core::access::payments::{self, UsersPayment};
use perks_core::access::users;
use perks_core::page::Paging;
use perks_core::values::UserId;
use perks_core::{Result, words};

use super::user::frame;
use crate::components::Column::{Numbers, Times, Words};
use crate::fields::link;
use crate::text;
use crate::visit::Visit;

const LATEST: i64 = 5;

pub async fn show(v: &Visit) -> Result<Markup> {
    let id: UserId = v.fields.exact("id")?;
    let (profile, page) =
        (users::profile(v.db(), &id).await?, payments::of_user(v.db(), &id, &v.paging()).await?);
    Ok(frame(
        v,
        &profile,
        html! { section.card { (table(v, &page.data)) (v.next_page(&page.next_cursor)) } },
    ))
}

/// The card on a user's page. There is none for a user who has no payments.
pub async fn latest(v: &Visit, user: &UserId) -> Result<Markup> {
    let page = payments::of_user(v.db(), user, &Paging::new(None, LATEST)).await?;
    let rest = html! { @if page.next_cursor.is_some() { (v.button_link(text::ALL_PAYMENTS, &link("/user/payments", &[("id", user)]))) } };
    Ok(
        html! { @if !page.data.is_empty() { (v.card(text::LATEST_PAYMENTS, html! { (table(v, &page.data)) (rest) })) } },
    )
}

pub fn table(v: &Visit, payments: &[UsersPayment]) -> Markup {
    v.table(&[Times(text::WHEN), Numbers(text::AMOUNT), Words(text::STATUS), Words(text::PAYMENT_ID)], payments, |payment| html! {
        td { time { (v.time(payment.paid_at)) } }
        td.number { @if let Some(amount) = payment.amount { (words::money(amount, payment.currency.as_ref())) } }
        td { (v.badge(payment.status)) }
        td.id { (payment.id) }
    })
}
