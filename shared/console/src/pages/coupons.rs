//! The list of batches, and issuing a new one.

use axum::response::Response;
use maud::{Markup, html};
use perks_core::coupon::Code;
use perks_core::coupon::approval::BatchStatus;
use perks_core::coupon::batch::{self, Batch, BatchFilter, Cap};
use perks_core::coupon::issue::{self, BatchIn, Count};
use perks_core::time::Moment;
use perks_core::{Result, words};

use crate::components::Column::{Numbers, Times, Words};
use crate::components::number_cell;
use crate::controls::{Choice, Optional, Required};
use crate::forms::{FILTER, FIND, NAME, TITLE, Tone};
use crate::reward;
use crate::text;
use crate::visit::{Visit, done};

const COUNT: Required<Count> = Required::number("count", text::CODE_COUNT);
const PREFIX: Optional<String> = Optional::text("prefix", text::PREFIX);
const PER_USER_LIMIT: Required<Cap> = Required::number("per_user_limit", text::CODES_FOR_ONE_USER);
const CODE: Required<Code> = Required::text("code", text::THE_CODE);
const CAP: Required<Cap> = Required::number("max_redemptions", text::HOW_MANY_CAN_USE_IT);
pub const VALID_FROM: Optional<Moment> = Optional::date("valid_from", text::FIRST_DAY);
pub const VALID_UNTIL: Optional<Moment> = Optional::date("valid_until", text::LAST_DAY);

const IS_SHARED: Choice<bool> = Choice {
    name: "kind",
    label: text::KIND,
    options: &[(false, "single", text::SINGLE_USE_CODES), (true, "shared", text::SHARED_CODE)],
};
pub const FOR_WHOM: Choice<bool> = Choice {
    name: "only_new_users",
    label: text::WHO_CAN_USE_THEM,
    options: &[(false, "false", text::EVERYONE), (true, "true", text::ONLY_NEW_USERS)],
};
pub const FOR_PAYERS: Choice<bool> = Choice {
    name: "allow_subscribers",
    label: text::FOR_PAYERS,
    options: &[(false, "false", text::REFUSE_PAYERS), (true, "true", text::QUEUE_FOR_PAYERS)],
};

const SHOWN: Choice<(Option<bool>, Option<bool>)> = Choice {
    name: "status",
    label: text::STATUS,
    // Whether it has expired, and whether it awaits approval.
    options: &[
        ((None, None), "", text::ALL),
        ((Some(false), None), "current", text::NOT_EXPIRED),
        ((Some(true), None), "expired", text::PAST_ITS_LAST_DAY),
        ((None, Some(true)), "awaiting_approval", text::AWAITING_APPROVAL_ONLY),
    ],
};

pub async fn list(v: &Visit) -> Result<Markup> {
    let form = v.form(FILTER);
    let (q, (expired, awaiting_approval)) = (FIND.read(&form.values)?, SHOWN.read(&form.values)?);
    let page =
        batch::list(v.db(), BatchFilter { q, expired, awaiting_approval }, &v.paging()).await?;
    let buttons = html! {
        (v.button_link(text::LOOK_UP_A_CODE, super::code::PAGE))
        @if v.may_write() { a.button.primary href="/console/coupons/new" { (v.t(text::ISSUE_COUPONS)) } }
    };
    Ok(v.page_of(&v.t(text::COUPONS), buttons, html! {
        section.card {
            (form.get(v.uri.path(), text::FILTER, html! { (form.input(FIND)) (form.choice(SHOWN)) }))
            (table(v, &page.data))
            (v.next_page(&page.next_cursor))
        }
    }))
}

pub fn table(v: &Visit, batches: &[Batch]) -> Markup {
    let columns = &[
        Words(text::BATCH),
        Words(text::REWARD),
        Numbers(text::MOST_USES),
        Times(text::LAST_DAY),
        Times(text::CREATED),
    ];
    v.table(columns, batches, |batch| html! {
        td {
            a href={ "/console/coupons/" (batch.id) } { (batch.name) }
            @if batch.shared { " " (v.badge("shared")) }
            @if batch.status == BatchStatus::AwaitingApproval { " " (v.badge("awaiting_approval")) }
        }
        td { (v.t(batch.reward)) }
        (number_cell(batch.uses().into()))
        td { time { (words::bound(batch.valid_until, v.zone, true)) } }
        td { time { (v.time(batch.created_at)) } }
    })
}

pub async fn new(v: &Visit) -> Result<Markup> {
    let mut form = v.form("issue");
    form.start_with(PER_USER_LIMIT, Some(1));
    let controls = html! {
        (form.input(NAME)) (form.input(TITLE))
        h2 { (v.t(text::CODES)) }
        (form.choice(IS_SHARED))
        (form.when(IS_SHARED, false, html! {
            (form.input(COUNT))
            (form.input(PREFIX))
            (form.input(PER_USER_LIMIT))
            (form.hint(text::EMPTY_BATCH_HINT))
        }))
        (form.when(IS_SHARED, true, html! {
            (form.input(CODE))
            (form.input(CAP))
        }))
        h2 { (v.t(text::REWARD)) }
        (reward::controls(&form))
        h2 { (v.t(text::LIMITS)) }
        div.row {
            (form.input(VALID_FROM))
            (form.input(VALID_UNTIL))
        }
        div.row {
            (form.choice(FOR_WHOM))
            (form.choice(FOR_PAYERS))
        }
    };
    Ok(v.page(
        text::ISSUE_COUPONS,
        html! { section.card.narrow { (form.post(text::ISSUE, Tone::Primary, controls)) } },
    ))
}

pub async fn issue(v: &Visit) -> Result<Response> {
    let (fields, is_shared) = (&v.fields, IS_SHARED.read(&v.fields)?);
    let mut input = BatchIn {
        name: NAME.read(fields)?,
        title: TITLE.read(fields)?,
        reward: reward::read(fields)?,
        count: None,
        prefix: None,
        length: None,
        code: None,
        max_redemptions: None,
        valid_from: VALID_FROM.read(fields)?,
        valid_until: VALID_UNTIL.read(fields)?,
        per_user_limit: None,
        allow_subscribers: Some(FOR_PAYERS.read(fields)?),
        only_new_users: Some(FOR_WHOM.read(fields)?),
    };
    if is_shared {
        (input.code, input.max_redemptions) = (Some(CODE.read(fields)?), Some(CAP.read(fields)?));
    } else {
        (input.count, input.prefix) = (Some(COUNT.read(fields)?), PREFIX.read(fields)?);
        input.per_user_limit = PER_USER_LIMIT.if_filled(fields)?;
    }
    let uses = input.max_redemptions.map(Cap::get).or(input.count.map(Count::get));
    if let Some(question) =
        v.confirm_giving(text::ISSUE, (text::BATCH, &input.name), input.reward, uses).await?
    {
        return Ok(question);
    }
    let batch = issue::create(v.db(), &v.call(), input).await?.reply()?;
    Ok(done(&format!("/console/coupons/{}", batch.id)))
}
