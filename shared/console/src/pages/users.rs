//! Finding a user.

use maud::{Markup, html};
use perks_core::Result;
use perks_core::access::users;

use crate::parts::user_link;
use crate::visit::Visit;

pub async fn search(v: &Visit) -> Result<Markup> {
    v.log_paging("users.read", "").await?;
    let page = users::search(v.db(), v.fields.optional("q")?.as_ref(), &v.paging()).await?;
    let form = v.form("search");
    Ok(v.page("Users", html! {
        section.card {
            (form.get("/console/users", "Search", form.input("search", "q", "The start of an id or a label")))
            (v.table(&["User", "Label", ""], &page.data, |user| html! {
                td { (user_link(&user.user_id)) }
                td { (user.label.as_deref().unwrap_or_default()) }
                td { @if user.closed { (v.badge("Closed")) } }
            }))
            (v.next_page(&page.next_cursor))
        }
    }))
}
