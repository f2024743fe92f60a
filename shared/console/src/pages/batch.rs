//! One batch: its counts, its terms, and recalling it after a dry run.

use axum::response::{IntoResponse, Response};
use maud::{Markup, html};
use perks_core::coupon::batch::{self, Batch, BatchEdit, Cap};
use perks_core::coupon::issue::{self, MoreCodes, MoreCount};
use perks_core::coupon::recall::{self, Recall, RecallIn, Scope, Serial, Serials};
use perks_core::ids::BatchId;
use perks_core::time::Moment;
use perks_core::{Error, Result, job, words};

use super::coupons::FOR_PAYERS;
use crate::controls::{Choice, Optional, Required, carried, hidden};
use crate::fields::link;
use crate::forms::{REASON, TITLE, Tone};
use crate::parts::Column::{Times, Words};
use crate::text;

use crate::parts::plain;
use crate::visit::{Visit, done};

const VALID_UNTIL: Optional<Moment> = Optional::date("valid_until", text::LAST_DAY);
const CAP: Required<Cap> = Required::number("max_redemptions", text::HOW_MANY_CAN_USE_IT);
const COUNT: Required<MoreCount> = Required::number("count", text::CODE_COUNT);
const FIRST_SERIAL: Optional<Serial> = Optional::number("from", text::FIRST_SERIAL);
const LAST_SERIAL: Optional<Serial> = Optional::number("to", text::LAST_SERIAL);

const SCOPE: Choice<Scope> = Choice {
    name: "scope",
    label: text::SCOPE,
    options: &[(Scope::Unused, "unused", text::SCOPE_UNUSED), (Scope::All, "all", text::SCOPE_ALL)],
};

pub async fn show(v: &Visit) -> Result<Markup> {
    let batch = batch::get(v.db(), v.fields.exact("id")?).await?;
    let recalls = recall::of_batch(v.db(), batch.id).await?;
    let mut held = Vec::new();
    for id in recalls.iter().filter_map(|recall| recall.job_id) {
        held.extend(
            Some(job::report(v.db(), id).await?).filter(|job| job.paused || job.failed > 0),
        );
    }
    let download = link("/download", &[("what", "codes"), ("id", &batch.id.to_string())]);
    Ok(v.page_of(
        &batch.name,
        v.button_link(text::DOWNLOAD_FOR_THE_PRINTER, &download),
        html! {
            @for job in &held {
                div.notice.warn {
                    (v.t(text::RECALL_UNFINISHED))
                    @if let Some(cause) = job.pause_cause.message() { " " (v.t(cause)) }
                    @if v.may_write() {
                        (v.form("resume").post(text::RESUME, Tone::Quiet, hidden("job", &job.id.to_string())))
                    }
                }
            }
            section.card {
                (v.later(&format!("/console/coupons/{}/counts", batch.id)))
                @if v.may_write() { (actions(v, &batch)) }
            }
            (v.card(text::TERMS, terms(v, &batch)))
            @if !recalls.is_empty() { (v.card(text::RECALLS, recall_table(v, &recalls))) }
        },
    ))
}

pub async fn counts(v: &Visit) -> Result<Markup> {
    let counts = batch::counted(v.db(), v.fields.exact("id")?).await?.counts;
    Ok(v.figures(&[
        (text::ISSUED, counts.issued),
        (text::TOTAL_UNUSED, counts.unused),
        (text::TOTAL_USED, counts.used),
        (text::TOTAL_DISABLED, counts.disabled),
        (text::TOTAL_REVOKED, counts.revoked),
    ]))
}

fn terms(v: &Visit, batch: &Batch) -> Markup {
    v.facts(&[
        (text::PUBLIC_TITLE, plain(batch.title.clone().unwrap_or_default())),
        (text::REWARD, plain(v.t(batch.reward))),
        (
            text::HOW_MANY_CAN_USE_IT,
            plain(batch.max_redemptions.map(|cap| words::number(cap.into())).unwrap_or_default()),
        ),
        (text::PREFIX, plain(&batch.prefix)),
        (text::FIRST_DAY, v.zoned(words::bound(batch.valid_from, v.zone, false))),
        (text::LAST_DAY, v.zoned(words::bound(batch.valid_until, v.zone, true))),
        (text::CODES_FOR_ONE_USER, plain(words::number(batch.per_user_limit))),
        (FOR_PAYERS.label, plain(v.t(FOR_PAYERS.shown_for(batch.allow_subscribers)))),
        (text::CREATED_BY, plain(&batch.created_by)),
    ])
}

pub fn recall_table(v: &Visit, recalls: &[Recall]) -> Markup {
    v.table(&[Times(text::WHEN), Words(text::SERIALS), Words(text::SCOPE), Words(text::WHY), Words(text::WHO)], recalls, |recall| {
        html! {
            td { time { (v.time(recall.at)) } }
            td { (recall.first_serial) "–" (recall.last_serial) }
            td { (v.t(SCOPE.shown_for(if recall.takes_benefits { Scope::All } else { Scope::Unused }))) }
            td { (recall.reason) }
            td { (recall.actor) }
        }
    })
}

fn actions(v: &Visit, batch: &Batch) -> Markup {
    let (mut extend, add, recall) = (v.form("extend"), v.form("add"), v.form("dry-run"));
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
            (recall.folded(text::RECALL, text::SEE_WHAT_IT_WOULD_DO, Tone::Primary, html! {
                (recall.choice(SCOPE))
                div.row {
                    (recall.input(FIRST_SERIAL))
                    (recall.input(LAST_SERIAL))
                }
                (recall.input(REASON))
            }))
        }
    }
}

fn recall_input(v: &Visit, dry_run: bool) -> Result<RecallIn> {
    let serials = match (FIRST_SERIAL.read(&v.fields)?, LAST_SERIAL.read(&v.fields)?) {
        (Some(from), Some(to)) => Some(Serials { from, to }),
        (None, None) => None,
        _ => return Err(Error::invalid("serials", text::BOTH_SERIALS_OR_NEITHER)),
    };
    Ok(RecallIn {
        scope: SCOPE.read(&v.fields)?,
        reason: REASON.read(&v.fields)?,
        serials,
        dry_run: Some(dry_run),
    })
}

async fn dry_run(v: &Visit, id: BatchId) -> Result<Markup> {
    let counted = recall::recall_batch(&v.jobs, &v.plain_call(), id, &recall_input(v, true)?)
        .await?
        .reply()?;
    let carried =
        carried(&v.fields, &[SCOPE.name, FIRST_SERIAL.name, LAST_SERIAL.name, REASON.name]);
    Ok(v.page(
        text::CHECK_AND_CONFIRM,
        html! {
            section.card {
                h2 { (batch::get(v.db(), id).await?.name) }
                (v.figures(&[
                    (text::CODES_TO_STOP, counted.disabled),
                    (text::BENEFITS_TO_TAKE_BACK, counted.revoked),
                ]))
                p.quiet { (v.t(text::RECALL_WARNING)) }
                div.actions {
                    (v.form("recall").post(text::RECALL_THEM, Tone::Danger, carried))
                    (v.button_link(text::GO_BACK, v.uri.path()))
                }
            }
        },
    ))
}

pub async fn act(v: &Visit) -> Result<Response> {
    let (id, call, fields) = (v.fields.exact("id")?, v.call(), &v.fields);
    match v.form_name() {
        "dry-run" => return Ok(dry_run(v, id).await?.into_response()),
        "recall" => drop(recall::recall_batch(&v.jobs, &call, id, &recall_input(v, false)?).await?),
        "add" => {
            drop(issue::add(v.db(), &call, id, MoreCodes { count: COUNT.read(fields)? }).await?);
        }
        "resume" => drop(job::resume(&v.jobs, &call, fields.exact("job")?).await?),
        _ => drop(batch::edit(v.db(), &call, id, edit(v)?).await?),
    }
    Ok(done(v.uri.path()))
}

fn edit(v: &Visit) -> Result<BatchEdit> {
    let mut edit = BatchEdit::default();
    match v.form_name() {
        "extend" => edit.valid_until = Some(VALID_UNTIL.read(&v.fields)?),
        "title" => edit.title = Some(TITLE.read(&v.fields)?),
        "cap" => edit.max_redemptions = Some(CAP.read(&v.fields)?),
        _ => return Err(Error::NotFound("page")),
    }
    Ok(edit)
}
