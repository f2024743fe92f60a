//! One batch: its counts, its results and its terms.

use axum::response::Response;
use maud::{Markup, html};
use perks_core::coupon::approval::{BatchStatus, approve};
use perks_core::coupon::batch::{self, Batch, BatchEdit, Cap, CountedBatch};
use perks_core::coupon::codes::{self, CodeStatus, Coupon};
use perks_core::coupon::issue::{self, MoreCodes, MoreCount};
use perks_core::coupon::recall::of_batch;
use perks_core::page::Paging;
use perks_core::{Error, Result, words};

use super::approval;
use super::coupons::{FOR_PAYERS, FOR_WHOM, VALID_UNTIL};
use super::recall::{self, recall_table};
use crate::components::plain;
use crate::controls::Required;
use crate::fields::link;
use crate::forms::{TITLE, Tone};
use crate::text;
use crate::visit::{Visit, done};

const CAP: Required<Cap> = Required::number("max_redemptions", text::HOW_MANY_CAN_USE_IT);
const COUNT: Required<MoreCount> = Required::number("count", text::CODE_COUNT);

pub async fn show(v: &Visit) -> Result<Markup> {
    let batch = batch::get(v.db(), v.fields.exact("id")?).await?;
    let recalls = of_batch(v.db(), batch.id).await?;
    let unfinished = recall::unfinished(v, &recalls).await?;
    let download = link("/download", &[("what", "codes"), ("id", &batch.id.to_string())]);
    Ok(v.page_of(
        &batch.name,
        html! { @if !batch.shared { (v.button_link(text::DOWNLOAD_FOR_THE_PRINTER, &download)) } },
        html! {
            @if batch.status == BatchStatus::AwaitingApproval {
                (approval::notice(v, &batch.approval, Some(batch.reward.size().saturating_mul(batch.uses().into())), batch.reward.unit()))
            }
            (unfinished)
            section.card {
                (v.lazy_load(&format!("/console/coupons/{}/counts", batch.id)))
                @if v.may_write() { (actions(v, &batch)) }
            }
            (v.card(text::RESULTS, v.lazy_load(&format!("/console/coupons/{}/results", batch.id))))
            (v.card(text::TERMS, terms(v, &batch)))
            @if !recalls.is_empty() { (v.card(text::RECALLS, recall_table(v, &recalls))) }
        },
    ))
}

pub async fn counts(v: &Visit) -> Result<Markup> {
    let CountedBatch { batch, counts } = batch::counted(v.db(), v.fields.exact("id")?).await?;
    if batch.shared {
        return shared_code(v, &batch).await;
    }
    Ok(v.figures(&[
        (text::ISSUED, counts.issued),
        (text::TOTAL_UNUSED, counts.unused),
        (text::TOTAL_USED, counts.used),
        (text::TOTAL_DISABLED, counts.disabled),
        (text::TOTAL_REVOKED, counts.revoked),
    ]))
}

async fn shared_code(v: &Visit, batch: &Batch) -> Result<Markup> {
    let codes =
        codes::list(v.db(), &v.plain_call(), v.key.role.into(), batch.id, &Paging::default())
            .await?
            .data;
    let coupon = codes.first().ok_or(Error::NotFound("batch"))?;
    let (used, cap) = (i64::from(coupon.redeemed), i64::from(coupon.max_redemptions));
    let left = if coupon.status == CodeStatus::Unused { cap - used } else { 0 };
    Ok(html! {
        p {
            @match &coupon.code { Some(code) => code.large { (code.printed()) }, None => span.quiet { (v.t(text::CODE_IS_HIDDEN)) } }
            " " (code_status(v, coupon))
        }
        (v.figures(&[(text::HOW_MANY_CAN_USE_IT, cap), (text::TOTAL_USED, used), (text::LEFT, left)]))
    })
}

/// A shared code that has room left is not "unused".
pub fn code_status(v: &Visit, coupon: &Coupon) -> Markup {
    if coupon.status == CodeStatus::Unused && coupon.max_redemptions > 1 {
        v.badge("open")
    } else {
        v.badge(coupon.status)
    }
}

fn terms(v: &Visit, batch: &Batch) -> Markup {
    v.facts(&[
        (text::PUBLIC_TITLE, plain(batch.title.clone().unwrap_or_default())),
        (text::REWARD, plain(v.t(batch.reward))),
        (text::PREFIX, plain(&batch.prefix)),
        (text::FIRST_DAY, v.zoned(words::bound(batch.valid_from, v.zone, false))),
        (text::LAST_DAY, v.zoned(words::bound(batch.valid_until, v.zone, true))),
        (text::CODES_FOR_ONE_USER, plain(words::number(batch.per_user_limit))),
        (FOR_WHOM.label, plain(v.t(FOR_WHOM.shown_for(batch.only_new_users)))),
        (FOR_PAYERS.label, plain(v.t(FOR_PAYERS.shown_for(batch.allow_subscribers)))),
        (text::CREATED_BY, plain(&batch.created_by)),
        (text::APPROVED_BY, plain(batch.approval.approved_by.as_deref().unwrap_or_default())),
    ])
}

fn actions(v: &Visit, batch: &Batch) -> Markup {
    let (mut extend, add) = (v.form("extend"), v.form("add"));
    extend.start_with(
        VALID_UNTIL,
        batch.valid_until.map(|until| words::as_typed(until, v.zone, true)),
    );
    let (mut title, mut cap) = (v.form("title"), v.form("cap"));
    title.start_with(TITLE, batch.title.as_ref());
    cap.start_with(CAP, batch.max_redemptions);
    html! {
        div.actions {
            (title.folded(text::CHANGE_THE_TITLE, text::SAVE, Tone::Primary, title.input(TITLE)))
            (extend.folded(text::CHANGE_THE_LAST_DAY, text::SAVE, Tone::Primary, extend.input(VALID_UNTIL)))
            @if batch.shared {
                (cap.folded(text::CHANGE_THE_CAP, text::SAVE, Tone::Primary, cap.input(CAP)))
            } @else {
                (add.folded(text::ADD_CODES, text::ADD, Tone::Primary, add.input(COUNT)))
            }
            (recall::batch_form(v))
        }
    }
}

pub async fn act(v: &Visit) -> Result<Response> {
    let (id, fields, mut edit) = (v.fields.exact("id")?, &v.fields, BatchEdit::default());
    let confirm_more = async |batch: Batch, uses| {
        v.confirm_giving(text::ADD, (text::BATCH, &batch.name), batch.reward, Some(uses)).await
    };
    match v.form_name() {
        approval::FORM => {
            return approve(v.db(), &v.call(), id, approval::read(v)?)
                .await
                .map(|_| done(v.uri.path()));
        }
        "add" => {
            let count = COUNT.read(fields)?;
            if let Some(question) = confirm_more(batch::get(v.db(), id).await?, count.get()).await?
            {
                return Ok(question);
            }
            issue::add(v.db(), &v.call(), id, MoreCodes { count }).await?;
            return Ok(done(v.uri.path()));
        }
        "extend" => edit.valid_until = Some(VALID_UNTIL.read(fields)?),
        "title" => edit.title = Some(TITLE.read(fields)?),
        "cap" => {
            let cap = CAP.read(fields)?;
            let batch = batch::get(v.db(), id).await?;
            let more = cap.get() - i64::from(batch.uses());
            if let Some(question) = confirm_more(batch, more).await? {
                return Ok(question);
            }
            edit.max_redemptions = Some(cap);
        }
        _ => return recall::act(v, id).await,
    }
    batch::edit(v.db(), &v.call(), id, edit).await?;
    Ok(done(v.uri.path()))
}
