//! The list of batches, and issuing a new one.

use axum::response::Response;
use maud::{Markup, html};
use perks_core::coupon::batch;
use perks_core::coupon::issue::{self, BatchIn};
use perks_core::{Result, words};

use crate::forms::Tone;
use crate::parts::number_cell;
use crate::visit::{Visit, done, or_first_reply};

pub async fn list(v: &Visit) -> Result<Markup> {
    let page = batch::list(v.db(), &v.paging()).await?;
    let buttons = html! {
        (v.button_link("Look up a code", "/console/coupons/code"))
        @if v.may_write() { a.button.primary href="/console/coupons/new" { (v.t("Issue coupons")) } }
    };
    Ok(v.page_of(&v.t("Coupons"), buttons, html! {
        section.card {
            (v.table(&["Batch", "Reward", "#Codes", "@Last day", "@Created"], &page.data, |batch| html! {
                td {
                    a href={ "/console/coupons/" (batch.id) } { (batch.name) }
                    @if batch.shared { " " (v.badge("Shared")) }
                }
                td { (v.t(batch.reward)) }
                (number_cell(batch.count.into()))
                td { time { (words::bound(batch.valid_until, v.zone, true)) } }
                td { time { (v.time(batch.created_at)) } }
            }))
            (v.next_page(&page.next_cursor))
        }
    }))
}

pub async fn new(v: &Visit) -> Result<Markup> {
    let mut form = v.form("issue");
    form.start_with("per_user_limit", 1);
    let controls = html! {
        (form.names())
        h2 { (v.t("Codes")) }
        (form.choice("kind", "Kind", &[
            ("single", "Many codes, each used once"),
            ("shared", "One code that many can use"),
        ]))
        (form.when("kind", "single", html! {
            (form.input("number", "count", "How many, up to 250,000"))
            (form.input("text", "prefix", "Prefix?"))
            (form.input("number", "per_user_limit", "Codes for one user"))
        }))
        (form.when("kind", "shared", html! {
            (form.input("text", "code", "The code"))
            (form.input("number", "max_redemptions", "How many can use it"))
        }))
        h2 { (v.t("Reward")) }
        (form.reward())
        h2 { (v.t("Limits")) }
        div.row {
            (form.input("date", "valid_from", "First day?"))
            (form.input("date", "valid_until", "Last day?"))
        }
        div.row {
            (form.choice("allow_subscribers", "Free time for those who are paying", &[
                ("false", "Refuse, and keep their code"),
                ("true", "Add it after their paid time"),
            ]))
        }
    };
    Ok(v.page(
        "Issue coupons",
        html! { section.card.narrow { (form.post("Issue", Tone::Primary, controls)) } },
    ))
}

pub async fn issue(v: &Visit) -> Result<Response> {
    let mut fields = v.fields.clone();
    let other_kind = if fields.text("kind") == "shared" {
        ["count", "prefix"]
    } else {
        ["code", "max_redemptions"]
    };
    fields.values.retain(|name, _| !other_kind.contains(&name.as_str()));
    let input = BatchIn {
        name: fields.required("name")?,
        title: fields.optional("title")?,
        reward: v.reward()?,
        count: fields.optional("count")?,
        prefix: fields.optional("prefix")?,
        length: None,
        code: fields.optional("code")?,
        max_redemptions: fields.optional("max_redemptions")?,
        valid_from: fields.optional("valid_from")?,
        valid_until: fields.optional("valid_until")?,
        per_user_limit: fields.optional("per_user_limit")?,
        allow_subscribers: fields.optional("allow_subscribers")?,
    };
    let batch = or_first_reply(issue::create(v.db(), &v.call(), input).await)?;
    done(Ok(()), &format!("/console/coupons/{}", batch.id))
}
