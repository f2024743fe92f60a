//! The list of users.

use maud::{Markup, html};
use perks_core::Result;
use perks_core::access::users::{self, UserSummary};

use crate::components::Column::{Unnamed, Words};
use crate::components::user_link;
use crate::text;
use crate::visit::Visit;

pub async fn list(v: &Visit) -> Result<Markup> {
    v.log_paging("users.read", "").await?;
    let page = users::search(v.db(), None, &v.paging()).await?;
    Ok(v.page(text::USERS, html! {
        section.card { p.quiet { (v.t(text::SEARCH_HINT)) } (table(v, &page.data)) (v.next_page(&page.next_cursor)) }
    }))
}

pub fn table(v: &Visit, users: &[UserSummary]) -> Markup {
    v.table(&[Words(text::USER), Words(text::LABEL), Unnamed], users, |user| {
        html! {
            td { (user_link(&user.user_id)) }
            td { (user.label.as_deref().unwrap_or_default()) }
            td { @if user.closed { (v.badge("closed")) } }
        }
    })
}
