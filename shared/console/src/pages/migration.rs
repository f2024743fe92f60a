//! The ledger migration: its phase, its progress, its troubled wallets and its next step.

use axum::response::Response;
use maud::{Markup, html};
use perks_core::keys::Permission::Manage;
use perks_core::ledger_migration::{self, Activation, HostTotals, Phase, Status, Step};
use perks_core::{Error, Result};

use crate::charts;
use crate::forms::Tone;
use crate::parts::{live, user_link};
use crate::visit::{Visit, done};

const STATUS: &str = "/console/migration/status";

pub async fn show(v: &Visit) -> Result<Markup> {
    // A refused form has to come back in the page itself, with what was typed.
    let content = if v.refusal.is_some() || v.fields.values.contains_key("cursor") {
        status(v).await?
    } else {
        v.later(STATUS)
    };
    Ok(v.page("Ledger migration", content))
}

pub async fn status(v: &Visit) -> Result<Markup> {
    let status = ledger_migration::status(v.db()).await?;
    v.log_paging("wallets.read", "").await?;
    let troubled = ledger_migration::troubled(v.db(), None, &v.paging()).await?;
    let job = status.open_job();
    let mut figures = vec![
        ("Not converted", status.legacy_wallets),
        ("Converted", status.converted_wallets),
        ("In debt", status.negative_wallets),
    ];
    figures.extend(status.mismatches.map(|count| ("Mismatches", count)));
    let wallets = v.table(&["User", "Status", "Why"], &troubled.data, |wallet| html! {
        td { (user_link(&wallet.user_id)) } td { (v.badge(wallet.trouble)) } td { (v.t(&wallet.detail)) }
    });
    Ok(live(
        STATUS,
        job.is_some_and(|job| !job.paused),
        html! {
            section.card {
                ol.steps {
                    @for phase in [Phase::None, Phase::Importing, Phase::Converting, Phase::Active] {
                        li aria-current=[(phase == status.phase).then_some("step")] { (v.t(phase)) }
                    }
                }
                (v.figures(&figures))
                @if let Some(job) = job {
                    (charts::strip(&[
                        ("completed", job.targets.unwrap_or(0) - job.pending),
                        ("pending", job.pending),
                    ]))
                }
                (v.facts(&[("Converted points expire", v.zoned(v.time(status.legacy_expires_at)))]))
            }
            (v.card("Next step", html! {
                p { (v.t(status.advice())) }
                @if v.may_write() {
                    div.actions {
                        (next_step(v, &status))
                        @if status.phase == Phase::Importing && v.may(Manage) { (abort(v)) }
                    }
                }
            }))
            @if !troubled.data.is_empty() {
                (v.card("Wallets to look at", html! { (wallets) (v.next_page(&troubled.next_cursor)) }))
            }
        },
    ))
}

fn next_step(v: &Visit, status: &Status) -> Markup {
    let at_once = |name, label| v.form(name).post(label, Tone::Primary, html! {});
    let (begin, convert, activate) = (v.form("begin"), v.form("convert"), v.form("activate"));
    match (status.phase, status.open_job()) {
        (Phase::None, _) if !v.may(Manage) => begin.hint("Only an owner can begin a migration."),
        (Phase::None, _) => begin.folded(
            "Begin",
            "Begin importing",
            Tone::Danger,
            begin.hint(
                "Points cannot be earned or spent through Perks until the import is checked.",
            ),
        ),
        (Phase::Importing, _) => convert.post(
            "Check and convert",
            Tone::Primary,
            html! {
                div.row {
                    (convert.input("number", "rows", "Rows in the old ledger"))
                    (convert.input("number", "sum", "Their sum"))
                    (convert.input("number", "through_id", "Highest id counted?"))
                }
            },
        ),
        (_, Some(job)) if job.paused => at_once("resume", "Resume"),
        (_, Some(_)) => at_once("pause", "Pause"),
        (phase, None) => html! {
            (at_once("reconcile", "Reconcile"))
            @if phase == Phase::Converting && status.mismatches == Some(0) {
                (activate.folded("Activate", "Turn expiry on, for good", Tone::Danger, activate.input("date", "legacy_expires_at", "Last day of converted points?")))
            }
        },
    }
}

fn abort(v: &Visit) -> Markup {
    let form = v.form("abort");
    let warning =
        form.hint("The imported rows are discarded, and points can be earned and spent again.");
    form.folded("Call it off", "Call the migration off", Tone::Danger, warning)
}

pub async fn act(v: &Visit) -> Result<Response> {
    let fields = &v.fields;
    let step = match v.form_name() {
        "begin" | "abort" if !v.may(Manage) => return Ok(v.forbidden()),
        "begin" => Step::Begin,
        "abort" => Step::Abort,
        "convert" => Step::Convert(HostTotals {
            rows: fields.required("rows")?,
            sum: fields.required("sum")?,
            through_id: fields.optional("through_id")?,
        }),
        "pause" => Step::Pause,
        "resume" => Step::Resume,
        "reconcile" => Step::Reconcile,
        "activate" => {
            Step::Activate(Activation { legacy_expires_at: fields.optional("legacy_expires_at")? })
        }
        _ => return Err(Error::NotFound("page")),
    };
    done(ledger_migration::take(&v.jobs, &v.call(), step).await, "/console/migration")
}
