//! Recalling a batch or stopping an offer, after a dry run.

use axum::response::{IntoResponse, Response};
use maud::{Markup, html};
use perks_core::coupon::batch;
use perks_core::coupon::recall::{self, Recall, RecallIn, Scope, Serial, Serials};
use perks_core::ids::BatchId;
use perks_core::{Error, Result, job};

use crate::components::Column::{Times, Words};
use crate::controls::{Choice, Optional, carried};
use crate::forms::{REASON, Tone};
use crate::text;
use crate::visit::{Visit, done};

const FIRST_SERIAL: Optional<Serial> = Optional::number("from", text::FIRST_SERIAL);
const LAST_SERIAL: Optional<Serial> = Optional::number("to", text::LAST_SERIAL);

const SCOPE: Choice<Scope> = Choice {
    name: "scope",
    label: text::SCOPE,
    options: &[(Scope::Unused, "unused", text::SCOPE_UNUSED), (Scope::All, "all", text::SCOPE_ALL)],
};

const OFFER_SCOPE: Choice<Scope> = Choice {
    options: &[
        (Scope::Unused, "unused", text::KEEP_WHAT_WAS_GIVEN),
        (Scope::All, "all", text::TAKE_BACK_WHAT_IS_UNUSED),
    ],
    ..SCOPE
};

pub fn batch_form(v: &Visit) -> Markup {
    let form = v.form("dry-run");
    form.folded(
        text::RECALL,
        text::SEE_WHAT_IT_WOULD_DO,
        Tone::Primary,
        html! {
            (form.choice(SCOPE))
            div.row { (form.input(FIRST_SERIAL)) (form.input(LAST_SERIAL)) }
            (form.input(REASON))
        },
    )
}

pub fn offer_form(v: &Visit) -> Markup {
    let form = v.form("dry-run");
    form.folded(
        text::STOP_FOR_GOOD,
        text::SEE_WHAT_IT_WOULD_DO,
        Tone::Primary,
        html! { (form.choice(OFFER_SCOPE)) (form.input(REASON)) },
    )
}

/// A notice for each recall that cannot finish by itself.
pub async fn unfinished(v: &Visit, recalls: &[Recall]) -> Result<Markup> {
    let mut jobs = Vec::new();
    for id in recalls.iter().filter_map(|recall| recall.job_id) {
        jobs.push(job::report(v.db(), id).await?);
    }
    Ok(html! { @for job in &jobs { (v.stalled_job_notice(job, text::RECALL_UNFINISHED)) } })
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
    let batch = batch::get(v.db(), id).await?;
    let codes = batch.offer_key.is_none().then_some((text::CODES_TO_STOP, counted.disabled));
    let figures =
        Vec::from_iter(codes.into_iter().chain([(text::BENEFITS_TO_TAKE_BACK, counted.revoked)]));
    let button = if codes.is_some() { text::RECALL_THEM } else { text::STOP_THE_OFFER };
    let carried =
        carried(&v.fields, &[SCOPE.name, FIRST_SERIAL.name, LAST_SERIAL.name, REASON.name]);
    Ok(v.page(
        text::CHECK_AND_CONFIRM,
        html! {
            section.card {
                h2 { (batch.name) }
                (v.figures(&figures))
                p { (v.t(text::this_takes_back_at_most(v.in_words(counted.revoked as f64 * batch.reward.size() as f64, batch.reward.unit())))) }
                p.quiet { (v.t(text::RECALL_WARNING)) }
                div.actions {
                    (v.form("recall").post(button, Tone::Danger, carried))
                    (v.button_link(text::GO_BACK, v.uri.path()))
                }
            }
        },
    ))
}

/// The forms above.
pub async fn act(v: &Visit, id: BatchId) -> Result<Response> {
    match v.form_name() {
        "dry-run" => return Ok(dry_run(v, id).await?.into_response()),
        "recall" => {
            drop(recall::recall_batch(&v.jobs, &v.call(), id, &recall_input(v, false)?).await?);
        }
        "resume-job" => drop(job::resume(&v.jobs, &v.call(), v.fields.exact("job")?).await?),
        _ => return Err(Error::NotFound("page")),
    }
    Ok(done(v.uri.path()))
}
