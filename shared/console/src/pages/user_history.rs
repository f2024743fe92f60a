//! What has happened to a user, and the codes that they were refused.

use maud::{Markup, html};
use perks_core::coupon::refused;
use perks_core::gift::{Gift, cost};
use perks_core::history::{self, Event, What};
use perks_core::keys::Permission;
use perks_core::values::UserId;
use perks_core::words::Unit;
use perks_core::{Result, describe};

use crate::components::Column::{Times, Unnamed, Words};
use crate::controls::hidden;
use crate::forms::{REASON, Tone};
use crate::text;
use crate::visit::Visit;

pub async fn history(v: &Visit, user: &UserId) -> Result<Markup> {
    let mut page = history::of_user(v.db(), user, &v.paging()).await?;
    page.data.retain(|event| !event.repeats_a_gift());
    let gifts = Vec::from_iter(page.data.iter().filter_map(|event| Some(revocable(v, event)?.id)));
    let unused = Vec::from_iter(gifts.iter().copied().zip(cost::unused(v.db(), &gifts).await?));
    let columns = &[
        Times(text::WHEN),
        Words(text::WHAT),
        Words(text::EFFECT),
        Words(text::WHY),
        Words(text::WHO),
        Unnamed,
    ];
    let events = v.table(columns, &page.data, |event| {
        let line = describe::event(&event.what, v.zone);
        let left = revocable(v, event).and_then(|gift| {
            Some((gift, unused.iter().find(|(id, left)| *id == gift.id && *left > 0.0)?.1))
        });
        html! {
            td { time { (v.time(event.at)) } }
            td.short { (v.t(line.what)) }
            td { (v.t(line.effect)) }
            td { (line.why) }
            td.short { (line.who) }
            td { @if let Some((gift, left)) = left { (revoke_form(v, gift, left)) } }
        }
    });
    Ok(v.card(text::HISTORY, html! { (events) (v.next_page(&page.next_cursor)) }))
}

fn revocable<'a>(v: &Visit, event: &'a Event) -> Option<&'a Gift> {
    let What::Gift(gift) = &event.what else { return None };
    (gift.revoked.is_none() && v.may(Permission::Help)).then_some(gift)
}

fn revoke_form(v: &Visit, gift: &Gift, left: f64) -> Markup {
    let name = format!("revoke {}", gift.id);
    let form = v.form(&name).about(format_args!(
        "{}, {} ({})",
        v.t(gift.reward),
        v.time(gift.given_at),
        gift.id
    ));
    let left = if gift.reward.is_time() {
        v.in_words(left / gift.reward.size() as f64 * gift.seconds as f64 / 86_400.0, Unit::Day)
    } else {
        v.in_words(left, gift.reward.unit())
    };
    form.folded(
        text::REVOKE,
        text::TAKE_BACK_WHAT_IS_UNUSED,
        Tone::Danger,
        html! {
            p { (v.t(text::this_takes_back(left))) }
            (hidden("gift", &gift.id.to_string()))
            (form.input(REASON))
        },
    )
}

/// Nothing if there are none.
pub async fn refused_codes(v: &Visit, user: &UserId) -> Result<Markup> {
    let refused = refused::of_user(v.db(), user).await?.data;
    let table = v.table(&[Times(text::WHEN), Words(text::WHAT_THEY_TYPED), Words(text::WHY), Words(text::BATCH)], &refused, |code| html! {
        td { time { (v.time(code.at)) } }
        td.id { (code.typed) }
        td { (v.t(code.detail.clone())) }
        td { @if let Some((id, name)) = code.batch_id.zip(code.batch_name.as_ref()) { a href={ "/console/coupons/" (id) } { (name) } } }
    });
    Ok(html! { @if !refused.is_empty() { (v.card(text::REFUSED_CODES, table)) } })
}
