//! Finding a user.

use maud::{Markup, html};
use perks_core::Result;
use perks_core::access::users;
use perks_core::values::Name;

use crate::controls::Required;
use crate::parts::Column::{Unnamed, Words};
use crate::parts::user_link;
use crate::text;
use crate::visit::Visit;

const QUERY: Required<Name> = Required::new("search", "q", text::SEARCH_HINT);

pub async fn search(v: &Visit) -> Result<Markup> {
    v.log_paging("users.read", "").await?;
    let page = users::search(v.db(), QUERY.if_filled(&v.fields)?.as_ref(), &v.paging()).await?;
    let form = v.form("search");
    Ok(v.page(text::USERS, html! {
        section.card {
            (form.get("/console/users", text::SEARCH, form.input(QUERY)))
            (v.table(&[Words(text::USER), Words(text::LABEL), Unnamed], &page.data, |user| html! {
                td { (user_link(&user.user_id)) }
                td { (user.label.as_deref().unwrap_or_default()) }
                td { @if user.closed { (v.badge("closed")) } }
            }))
            (v.next_page(&page.next_cursor))
        }
    }))
}
