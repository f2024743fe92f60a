//! One batch: its counts, its terms, and recalling it after a dry run.

use axum::response::{IntoResponse, Response};
use maud::{Markup, html};
use perks_core::coupon::batch::{self, Batch, BatchEdit};
use perks_core::coupon::issue::{self, MoreCodes};
use perks_core::coupon::recall::{self, Recall, RecallIn, Serials};
use perks_core::ids::BatchId;
use perks_core::{Error, Result, job, words};

use crate::fields::link;
use crate::forms::{Tone, hidden};
use crate::parts::text;
use crate::visit::{Visit, done};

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
        v.button_link("Download for the printer", &download),
        html! {
            @for job in &held {
            div.notice.warn {
                (v.t("A recall has not taken back every benefit yet."))
                " " (v.t(job.pause_reason.clone().unwrap_or_default()))
                @if v.may_write() {
                    (v.form("resume").post("Resume", Tone::Quiet, hidden("job", &job.id.to_string())))
                }
            }
        }
        section.card {
                (v.later(&format!("/console/coupons/{}/counts", batch.id)))
                @if v.may_write() { (actions(v, &batch)) }
            }
            (v.card("Terms", terms(v, &batch)))
            @if !recalls.is_empty() { (v.card("Recalls", recall_table(v, &recalls))) }
        },
    ))
}

pub async fn counts(v: &Visit) -> Result<Markup> {
    let counts = batch::counted(v.db(), v.fields.exact("id")?).await?.counts;
    Ok(v.figures(&[
        ("Issued", counts.issued),
        ("UNUSED", counts.unused),
        ("USED", counts.used),
        ("DISABLED", counts.disabled),
        ("REVOKED", counts.revoked),
    ]))
}

fn terms(v: &Visit, batch: &Batch) -> Markup {
    let payers = if batch.allow_subscribers {
        "Add it after their paid time"
    } else {
        "Refuse, and keep their code"
    };
    v.facts(&[
        ("Title that customers see", text(batch.title.clone().unwrap_or_default())),
        ("Reward", text(v.t(batch.reward))),
        (
            "How many can use it",
            text(batch.max_redemptions.map(|cap| words::number(cap.into())).unwrap_or_default()),
        ),
        ("Prefix", text(&batch.prefix)),
        ("First day", v.zoned(words::bound(batch.valid_from, v.zone, false))),
        ("Last day", v.zoned(words::bound(batch.valid_until, v.zone, true))),
        ("Codes for one user", text(words::number(batch.per_user_limit))),
        ("Free time for those who are paying", text(v.t(payers))),
        ("Created by", text(&batch.created_by)),
    ])
}

pub fn recall_table(v: &Visit, recalls: &[Recall]) -> Markup {
    v.table(&["@When", "Serials", "Scope", "Why", "Who"], recalls, |recall| {
        html! {
            td { time { (v.time(recall.at)) } }
            td { (recall.first_serial) "–" (recall.last_serial) }
            td { (v.t(SCOPES[usize::from(recall.takes_benefits)].1)) }
            td { (recall.reason) }
            td { (recall.actor) }
        }
    })
}

const SCOPES: [(&str, &str); 2] =
    [("unused", "Stop unused codes only"), ("all", "Also take back what used codes gave")];

fn actions(v: &Visit, batch: &Batch) -> Markup {
    let (mut extend, add, recall) = (v.form("extend"), v.form("add"), v.form("dry-run"));
    if let Some(until) = batch.valid_until {
        extend.start_with("valid_until", words::as_typed(until, v.zone, true));
    }
    let (mut title, mut cap) = (v.form("title"), v.form("cap"));
    title.start_with("title", batch.title.as_deref().unwrap_or_default());
    cap.start_with("max_redemptions", batch.max_redemptions.unwrap_or(1));
    html! {
        div.actions {
            (title.folded("Change the title", "Save", Tone::Primary, title.title()))
            (extend.folded("Change the last day", "Save", Tone::Primary, extend.input("date", "valid_until", "Last day?")))
            @if batch.shared {
                (cap.folded("Change the cap", "Save", Tone::Primary, cap.input("number", "max_redemptions", "How many can use it")))
            } @else {
                (add.folded("Add codes", "Add", Tone::Primary, add.input("number", "count", "How many, up to 250,000")))
            }
            (recall.folded("Recall", "See what it would do", Tone::Primary, html! {
                (recall.choice("scope", "Scope", &SCOPES))
                div.row {
                    (recall.input("number", "from", "First serial?"))
                    (recall.input("number", "to", "Last serial?"))
                }
                (recall.reason())
            }))
        }
    }
}

fn recall_input(v: &Visit, dry_run: bool) -> Result<RecallIn> {
    let serials = match (v.fields.optional("from")?, v.fields.optional("to")?) {
        (Some(from), Some(to)) => Some(Serials { from, to }),
        (None, None) => None,
        _ => return Err(Error::invalid("serials", "give both the first and the last, or neither")),
    };
    Ok(RecallIn {
        scope: v.fields.required("scope")?,
        reason: v.fields.required("reason")?,
        serials,
        dry_run: Some(dry_run),
    })
}

async fn dry_run(v: &Visit, id: BatchId) -> Result<Markup> {
    let reach = recall::recall_batch(&v.jobs, &v.plain_call(), id, &recall_input(v, true)?).await?;
    let carried = html! { @for name in ["scope", "from", "to", "reason"] { (hidden(name, v.fields.text(name))) } };
    Ok(v.page(
        "Check and confirm",
        html! {
            section.card {
                h2 { (batch::get(v.db(), id).await?.name) }
                (v.figures(&[
                    ("Codes that will stop working", reach.disabled),
                    ("Benefits that will be taken back", reach.revoked),
                ]))
                p.quiet { (v.t("Nothing has changed yet. A recall cannot be undone.")) }
                div.actions {
                    (v.form("recall").post("Recall them", Tone::Danger, carried))
                    (v.button_link("Go back", v.uri.path()))
                }
            }
        },
    ))
}

pub async fn act(v: &Visit) -> Result<Response> {
    let (id, call, page) = (v.fields.exact("id")?, v.call(), v.uri.path());
    match v.form_name() {
        "dry-run" => Ok(dry_run(v, id).await?.into_response()),
        "recall" => {
            done(recall::recall_batch(&v.jobs, &call, id, &recall_input(v, false)?).await, page)
        }
        "add" => done(
            issue::add(v.db(), &call, id, MoreCodes { count: v.fields.required("count")? }).await,
            page,
        ),
        "resume" => done(job::resume(&v.jobs, &call, v.fields.required("job")?).await, page),
        form @ ("extend" | "title" | "cap") => {
            let mut edit = BatchEdit::default();
            match form {
                "extend" => edit.valid_until = Some(v.fields.optional("valid_until")?),
                "title" => edit.title = Some(v.fields.optional("title")?),
                _ => edit.max_redemptions = Some(v.fields.required("max_redemptions")?),
            }
            done(batch::edit(v.db(), &call, id, edit).await, page)
        }
        _ => Err(Error::NotFound("page")),
    }
}
