//! Looking up one code, and recalling it. The code is posted, so that it is in no URL or history.

use axum::response::{IntoResponse, Response};
use maud::{Markup, html};
use perks_core::coupon::Code;
use perks_core::coupon::codes::{self, CodeStatus, CouponDetail};
use perks_core::coupon::recall::{self, CodeRecallIn};
use perks_core::{Result, words};

use super::recall::recall_table;

use crate::components::Column::{Times, Unnamed, Words};
use crate::components::{plain, user_link};
use crate::controls::{Required, hidden};
use crate::forms::{REASON, Tone};
use crate::text;
use crate::visit::Visit;

pub const PAGE: &str = "/console/coupons/code";
const CODE: Required<Code> = Required::text("code", text::THE_CODE);

fn page(v: &Visit, found: Markup) -> Markup {
    let mut form = v.form("look-up");
    form.values.set(CODE.name, v.fields.text(CODE.name));
    v.page(
        text::LOOK_UP_A_CODE,
        html! {
            section.card.narrow { (form.post(text::LOOK_UP, Tone::Primary, form.input(CODE))) }
            (found)
        },
    )
}

pub async fn show(v: &Visit) -> Result<Markup> {
    Ok(page(v, html! {}))
}

pub async fn act(v: &Visit) -> Result<Response> {
    let code = CODE.read(&v.fields)?;
    let found = match v.form_name() {
        "revoke" if !v.may_write() => return Ok(v.forbidden()),
        "revoke" => {
            let input =
                CodeRecallIn { code, reason: REASON.read(&v.fields)?, scope: None, dry_run: None };
            recall::recall_code(&v.jobs, &v.call(), &input).await?.reply()?
        }
        _ => codes::look_up(v.db(), &v.plain_call(), v.key.role.into(), &code).await?,
    };
    Ok(page(v, detail(v, &found, v.fields.text(CODE.name))).into_response())
}

pub fn detail(v: &Visit, found: &CouponDetail, typed: &str) -> Markup {
    let (coupon, revoke) = (&found.coupon, v.form("revoke").posting_to(PAGE));
    let redemptions =
        v.table(&[Words(text::USER), Times(text::WHEN), Unnamed], &found.redemptions, |gift| {
            html! {
                td { (user_link(&gift.user_id)) }
                td { time { (v.time(gift.given_at)) } }
                td { @if gift.revoked.is_some() { (v.badge("revoked")) } }
            }
        });
    html! {
        section.card {
            (v.facts(&[
                (text::STATUS, super::batch::code_status(v, coupon)),
                (text::BATCH, html! { a href={ "/console/coupons/" (coupon.batch_id) } { (found.batch.name) } }),
                (text::SERIAL, plain(coupon.serial.to_string())),
                (text::REWARD, plain(v.t(found.batch.reward))),
                (text::TOTAL_USED, plain(format!("{} / {}", words::number(coupon.redeemed.into()), words::number(coupon.max_redemptions.into())))),
                (text::LAST_DAY, v.zoned(words::bound(found.batch.valid_until, v.zone, true))),
            ]))
            @if v.may_write() && coupon.status != CodeStatus::Revoked {
                div.actions { (revoke.folded(text::RECALL, text::RECALL_THIS_CODE, Tone::Danger, html! {
                    (revoke.hint(text::code_recall_warning(v.in_words(found.batch.reward.size() as f64 * f64::from(coupon.redeemed), found.batch.reward.unit()))))
                    (hidden(CODE.name, typed))
                    (revoke.input(REASON))
                })) }
            }
        }
        @if !found.redemptions.is_empty() { (v.card(text::WHO_USED_IT, redemptions)) }
        @if !found.recalls.is_empty() { (v.card(text::RECALLS, recall_table(v, &found.recalls))) }
    }
}
