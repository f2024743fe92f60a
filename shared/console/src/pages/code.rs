//! Looking up one code, and recalling it. The code is posted, so that it is in no URL or history.

use axum::response::{IntoResponse, Response};
use maud::{Markup, html};
use perks_core::coupon::codes::{self, CodeStatus, CouponDetail};
use perks_core::coupon::recall::{self, CodeRecallIn};
use perks_core::{Result, words};

use super::batch::recall_table;
use crate::forms::{Tone, hidden};
use crate::parts::{text, user_link};
use crate::visit::{Visit, or_first_reply};

fn page(v: &Visit, found: Markup) -> Markup {
    let mut form = v.form("look-up");
    form.values.set("code", v.fields.text("code"));
    v.page("Look up a code", html! {
        section.card.narrow { (form.post("Look up", Tone::Primary, form.input("text", "code", "The code"))) }
        (found)
    })
}

pub async fn show(v: &Visit) -> Result<Markup> {
    Ok(page(v, html! {}))
}

pub async fn act(v: &Visit) -> Result<Response> {
    let code = v.fields.required("code")?;
    let found = match v.form_name() {
        "revoke" if !v.may_write() => return Ok(v.forbidden()),
        "revoke" => {
            let input = CodeRecallIn {
                code,
                reason: v.fields.required("reason")?,
                scope: None,
                dry_run: None,
            };
            or_first_reply(recall::recall_code(&v.jobs, &v.call(), &input).await)?
        }
        _ => codes::look_up(v.db(), &v.plain_call(), v.key.role.into(), &code).await?,
    };
    Ok(page(v, detail(v, &found)).into_response())
}

fn detail(v: &Visit, found: &CouponDetail) -> Markup {
    let (coupon, revoke) = (&found.coupon, v.form("revoke"));
    let redemptions = v.table(&["User", "@When", ""], &found.redemptions, |gift| {
        html! {
            td { (user_link(&gift.user_id)) }
            td { time { (v.time(gift.given_at)) } }
            td { @if gift.revoked.is_some() { (v.badge("REVOKED")) } }
        }
    });
    html! {
        section.card {
            (v.facts(&[
                ("Status", v.badge(coupon.status)),
                ("Batch", html! { a href={ "/console/coupons/" (coupon.batch_id) } { (found.batch.name) } }),
                ("Serial", text(coupon.serial.to_string())),
                ("Reward", text(v.t(found.batch.reward))),
                ("USED", text(format!("{} / {}", words::number(coupon.redeemed.into()), words::number(coupon.max_redemptions.into())))),
                ("Last day", v.zoned(words::bound(found.batch.valid_until, v.zone, true))),
            ]))
            @if v.may_write() && coupon.status != CodeStatus::Revoked {
                div.actions { (revoke.folded("Recall", "Recall this code", Tone::Danger, html! {
                    (revoke.hint("It stops working, and whatever it gave that is unused is taken back."))
                    (hidden("code", v.fields.text("code")))
                    (revoke.reason())
                })) }
            }
        }
        @if !found.redemptions.is_empty() { (v.card("Who used it", redemptions)) }
        @if !found.recalls.is_empty() { (v.card("Recalls", recall_table(v, &found.recalls))) }
    }
}
