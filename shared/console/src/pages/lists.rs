//! Uploaded lists, and who is on one.

use maud::{Markup, html};
use perks_core::campaign::{Audience, lists};
use perks_core::ids::ListId;
use perks_core::page::Paging;
use perks_core::{Result, describe};

use crate::components::Column::{Numbers, Times, Words};
use crate::components::{number_cell, user_link};
use crate::fields::link;
use crate::text;
use crate::visit::Visit;

const UPLOAD: &str = "/console/files?do=upload&kind=list";

/// The latest that can be used, for a menu.
pub async fn options(v: &Visit) -> Result<Vec<(ListId, String)>> {
    let sealed =
        lists::list(v.db(), &Paging::default()).await?.data.into_iter().filter(|list| list.sealed);
    Ok(sealed.map(|list| (list.id, v.t(describe::list(&list, v.zone)))).collect())
}

pub async fn named_in(v: &Visit, audience: &Audience) -> Result<Vec<lists::List>> {
    let mut named = Vec::new();
    for id in audience.list_ids() {
        named.push(lists::get(v.db(), id).await?);
    }
    Ok(named)
}

/// In words, with a link to each list that it names.
pub async fn audience(v: &Visit, audience: &Audience) -> Result<Markup> {
    let named = named_in(v, audience).await?;
    Ok(html! {
        (v.t(describe::audience(audience, &named, v.zone)))
        @for list in &named { div { a href={ "/console/campaigns/lists/" (list.id) } { (v.t(text::see_list(&list.name))) } } }
    })
}

pub fn upload_hint(v: &Visit) -> Markup {
    html! { p.quiet { a href=(UPLOAD) target="_blank" { (v.t(text::UPLOAD_A_LIST)) } " · " (v.t(text::UPLOAD_A_LIST_HINT)) } }
}

pub async fn all(v: &Visit) -> Result<Markup> {
    let page = lists::list(v.db(), &v.paging()).await?;
    let columns =
        &[Words(text::LIST), Numbers(text::USERS), Times(text::CREATED), Words(text::CREATED_BY)];
    let table = v.table(columns, &page.data, |list| {
        html! {
            td { a href={ "/console/campaigns/lists/" (list.id) } { (list.name) } }
            @if list.sealed { (number_cell(list.size)) } @else { td.number { "–" } }
            td { time { (v.time(list.created_at)) } }
            td { (list.created_by) }
        }
    });
    let upload = html! { @if v.may_write() { a.button.primary href=(UPLOAD) { (v.t(text::UPLOAD_A_LIST)) } } };
    Ok(v.page_of(
        &v.t(text::LISTS),
        upload,
        html! { section.card { (table) (v.next_page(&page.next_cursor)) } },
    ))
}

pub async fn show(v: &Visit) -> Result<Markup> {
    let list = lists::get(v.db(), v.fields.exact("id")?).await?;
    v.log_paging("list.read", list.id).await?;
    let page = lists::members(v.db(), list.id, &v.paging()).await?;
    let table = v.table(&[Words(text::USER), Words(text::LABEL)], &page.data, |member| html! {
        @if member.known {
            td { (user_link(&member.user_id)) } td { (member.label.as_deref().unwrap_or_default()) }
        } @else {
            td.id { (member.user_id) } td.quiet { (v.t(text::value("unknown_user"))) }
        }
    });
    let download = link("/download", &[("what", "list"), ("id", &list.id.to_string())]);
    Ok(v.page_of(&list.name, v.button_link(text::DOWNLOAD, &download), html! {
        section.card { (v.figures(&[(text::USERS, list.size)])) (table) (v.next_page(&page.next_cursor)) }
    }))
}
