//! The ledger migration: its phase, its progress, its troubled wallets and its next step.

use axum::response::Response;
use maud::{Markup, html};
use perks_core::keys::Permission::Manage;
use perks_core::ledger_migration::{self, Activation, HostTotals, Phase, Status, Step};
use perks_core::time::Moment;
use perks_core::values::{BoundedInt, Reference};
use perks_core::{Error, Result};

use crate::charts;
use crate::components::Column::Words;
use crate::controls::{Optional, Required};
use crate::forms::Tone;
use crate::text::{self, Text};

use crate::components::{live, user_link};
use crate::visit::{Visit, done};

type Total = BoundedInt<{ i64::MIN }, { i64::MAX }>;

const ROWS: Required<Total> = Required::number("rows", text::ROWS_IN_THE_OLD_LEDGER);
const SUM: Required<Total> = Required::number("sum", text::THEIR_SUM);
const THROUGH_ID: Optional<Reference> = Optional::number("through_id", text::HIGHEST_ID_COUNTED);
const LEGACY_EXPIRES_AT: Optional<Moment> =
    Optional::date("legacy_expires_at", text::LEGACY_LAST_DAY);

const STATUS: &str = "/console/migration/status";

pub async fn show(v: &Visit) -> Result<Markup> {
    // A refused form has to come back in the page itself, with what was typed.
    let content = if v.refusal.is_some() || v.fields.values.contains_key("cursor") {
        status(v).await?
    } else {
        v.lazy_load(STATUS)
    };
    Ok(v.page(text::LEDGER_MIGRATION, content))
}

pub async fn status(v: &Visit) -> Result<Markup> {
    let status = ledger_migration::status(v.db()).await?;
    v.log_paging("wallets.read", "").await?;
    let troubled = ledger_migration::troubled(v.db(), None, &v.paging()).await?;
    let job = status.open_job();
    let mut figures = vec![
        (text::NOT_CONVERTED, status.legacy_wallets),
        (text::CONVERTED, status.converted_wallets),
        (text::IN_DEBT, status.negative_wallets),
    ];
    figures.extend(status.mismatches.map(|count| (text::MISMATCHES, count)));
    let wallets = v.table(&[Words(text::USER), Words(text::STATUS), Words(text::WHY)], &troubled.data, |wallet| html! {
        td { (user_link(&wallet.user_id)) } td { (v.badge(wallet.trouble)) } td { (v.t(wallet.detail.clone())) }
    });
    Ok(live(
        STATUS,
        job.is_some_and(|job| !job.paused),
        html! {
            section.card {
                ol.steps {
                    @for phase in [Phase::None, Phase::Importing, Phase::Converting, Phase::Active] {
                        li aria-current=[(phase == status.phase).then_some("step")] { (v.t(text::value(phase))) }
                    }
                }
                (v.figures(&figures))
                @if let Some(job) = job {
                    (charts::strip(&[
                        ("completed", job.targets.unwrap_or(0) - job.pending),
                        ("pending", job.pending),
                    ]))
                }
                (v.facts(&[(text::CONVERTED_POINTS_EXPIRE, v.zoned(v.time(status.legacy_expires_at)))]))
            }
            (v.card(text::NEXT_STEP, html! {
                p { (v.t(status.advice())) }
                @if v.may_write() {
                    div.actions {
                        (next_step(v, &status))
                        @if status.phase == Phase::Importing && v.may(Manage) { (abort(v)) }
                    }
                }
            }))
            @if !troubled.data.is_empty() {
                (v.card(text::WALLETS_TO_LOOK_AT, html! { (wallets) (v.next_page(&troubled.next_cursor)) }))
            }
        },
    ))
}

fn next_step(v: &Visit, status: &Status) -> Markup {
    let at_once = |name, label: Text| v.form(name).post(label, Tone::Primary, html! {});
    let (begin, convert, activate) = (v.form("begin"), v.form("convert"), v.form("activate"));
    match (status.phase, status.open_job()) {
        (Phase::None, _) if !v.may(Manage) => begin.hint(text::ONLY_OWNER_BEGINS),
        (Phase::None, _) => begin.folded(
            text::BEGIN,
            text::BEGIN_IMPORTING,
            Tone::Danger,
            begin.hint(text::BEGIN_WARNING),
        ),
        (Phase::Importing, _) => convert.post(
            text::CHECK_AND_CONVERT,
            Tone::Primary,
            html! {
                div.row {
                    (convert.input(ROWS))
                    (convert.input(SUM))
                    (convert.input(THROUGH_ID))
                }
            },
        ),
        (_, Some(job)) if job.paused => at_once("resume", text::RESUME),
        (_, Some(_)) => at_once("pause", text::PAUSE),
        (phase, None) => html! {
            (at_once("reconcile", text::RECONCILE))
            @if phase == Phase::Converting && status.mismatches == Some(0) {
                (activate.folded(text::ACTIVATE, text::TURN_EXPIRY_ON_FOR_GOOD, Tone::Danger, activate.input(LEGACY_EXPIRES_AT)))
            }
        },
    }
}

fn abort(v: &Visit) -> Markup {
    let form = v.form("abort");
    let warning = form.hint(text::ABORT_WARNING);
    form.folded(text::CALL_IT_OFF, text::CALL_THE_MIGRATION_OFF, Tone::Danger, warning)
}

pub async fn act(v: &Visit) -> Result<Response> {
    let fields = &v.fields;
    let step = match v.form_name() {
        "begin" | "abort" if !v.may(Manage) => return Ok(v.forbidden()),
        "begin" => Step::Begin,
        "abort" => Step::Abort,
        "convert" => Step::Convert(HostTotals {
            rows: ROWS.read(fields)?.get(),
            sum: SUM.read(fields)?.get(),
            through_id: THROUGH_ID.read(fields)?,
        }),
        "pause" => Step::Pause,
        "resume" => Step::Resume,
        "reconcile" => Step::Reconcile,
        "activate" => {
            Step::Activate(Activation { legacy_expires_at: LEGACY_EXPIRES_AT.read(fields)? })
        }
        _ => return Err(Error::NotFound("page")),
    };
    ledger_migration::take(&v.jobs, &v.call(), step).await?;
    Ok(done("/console/migration"))
}
