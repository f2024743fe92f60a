//! Uploads, checked whole before anything is loaded, and the way to the downloads.

use axum::response::{IntoResponse, Response};
use maud::{Markup, html};
use perks_core::access::{billing, payments};
use perks_core::campaign::lists::MemberRow;
use perks_core::coupon::batch::{self, BatchFilter};
use perks_core::coupon::import::CodeRow;
use perks_core::ids::BatchId;
use perks_core::ledger_migration::import as ledger;
use perks_core::page::Paging;
use perks_core::values::Imported;
use perks_core::{Result, limits, subscription};
use perks_files::Row;

use super::download::{FROM, THROUGH, WITHIN_DAYS};
use crate::components::Column::{Numbers, Words};
use crate::controls::{Choice, Required, hidden};
use crate::forms::{Form, Tone};
use crate::text;
use crate::upload::{self, LINES_SHOWN, load, notes};
use crate::visit::Visit;

const BATCH: Required<BatchId> = Required::text("batch", text::BATCH);
const KIND: Choice<Kind> = Choice {
    name: "kind",
    label: text::WHAT_THE_FILE_HOLDS,
    options: &[
        (Kind::Users, "users", text::USERS),
        (Kind::Payments, "payments", text::PAYMENTS),
        (Kind::Subscriptions, "subscriptions", text::SUBSCRIPTIONS),
        (Kind::List, "list", text::A_LIST_FOR_A_CAMPAIGN),
        (Kind::Codes, "codes", text::COUPON_CODES),
        (Kind::Ledger, "ledger", text::AN_OLD_LEDGER),
    ],
};

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Users,
    Payments,
    Subscriptions,
    List,
    Codes,
    Ledger,
}

/// What the form shows of one kind of row.
struct Reader {
    columns: String,
    review: fn(&Visit, &Form) -> Markup,
}

impl Reader {
    fn of<R: Row>() -> Self {
        let names = R::FIELDS.iter().map(|field| {
            if field.required { field.name.into() } else { format!("[{}]", field.name) }
        });
        Self { columns: Vec::from_iter(names).join(", "), review: upload::review::<R> }
    }
}

impl Kind {
    fn reader(self) -> Reader {
        match self {
            Self::Users => Reader::of::<billing::UserRow>(),
            Self::Payments => Reader::of::<payments::PaymentRow>(),
            Self::Subscriptions => Reader::of::<subscription::SubscriptionRow>(),
            Self::List => Reader::of::<MemberRow>(),
            Self::Codes => Reader::of::<CodeRow>(),
            Self::Ledger => Reader::of::<ledger::LedgerRow>(),
        }
    }
}

pub async fn show(v: &Visit) -> Result<Markup> {
    let (form, ledger, mut expiring) = (
        v.form("upload"),
        v.form("ledger").about(v.t(text::LEDGER)),
        v.form("expiring").about(v.t(text::NEXT_TO_EXPIRE)),
    );
    expiring.start_with(WITHIN_DAYS, Some(30));
    let batches =
        batch::list(v.db(), BatchFilter::default(), &Paging::new(None, limits::PAGE_ROWS))
            .await?
            .data
            .into_iter()
            .filter(|batch| !batch.shared);
    let controls = html! {
        (form.choice(KIND))
        @for (kind, _, _) in KIND.options {
            (form.when(KIND, *kind, html! { p.quiet { (v.t(text::COLUMNS)) ": " code { (kind.reader().columns) } } }))
        }
        (form.when(KIND, Kind::Codes, form.select(BATCH, batches.map(|batch| (batch.id, batch.name)))))
        (upload::controls(v, &form, html! {
            (form.when(KIND, Kind::Payments, html! { (form.input(upload::CURRENCY)) (form.choice(upload::AMOUNTS)) }))
            div.row { (form.choice(upload::DATE_FORMAT)) (form.input(upload::TIME_ZONE)) }
        }, (KIND.read(&form.values)?.reader().review)(v, &form)))
    };
    Ok(v.page(text::FILES, html! {
        @if v.may_write() { (v.card(text::UPLOAD, form.post(text::CHECK_AND_LOAD, Tone::Primary, controls))) }
        div.columns {
            (v.card(text::DOWNLOAD_THE_LEDGER, ledger.get("/console/download", text::DOWNLOAD, html! {
                (hidden("what", "ledger"))
                (ledger.input(FROM))
                (ledger.input(THROUGH))
            })))
            (v.card(text::DOWNLOAD_EXPIRING_POINTS, expiring.get("/console/download", text::DOWNLOAD, html! {
                (hidden("what", "expiring")) (expiring.input(WITHIN_DAYS))
            })))
        }
    }))
}

pub async fn upload(v: &Visit) -> Result<Response> {
    if upload::is_preview(v) {
        return Ok(show(v).await?.into_response());
    }
    let (db, call) = (v.db(), &v.plain_call());
    let mut collided = Vec::new();
    let (Imported { changed, unchanged }, summary) = match KIND.read(&v.fields)? {
        Kind::Users => {
            load::rows(v, |piece| async { billing::import(db, call, piece).await?.reply() }).await?
        }
        Kind::Payments => {
            load::rows(v, |piece| async { payments::import(db, call, piece).await?.reply() })
                .await?
        }
        Kind::Subscriptions => {
            load::rows(v, |piece| async { subscription::import(db, call, piece).await?.reply() })
                .await?
        }
        Kind::Ledger => {
            load::rows(v, |piece| async { ledger::import(db, call, piece).await?.reply() }).await?
        }
        Kind::Codes => {
            let (imported, summary, collisions) = load::codes(v, BATCH.read(&v.fields)?).await?;
            collided = collisions;
            (imported, summary)
        }
        Kind::List => {
            let (list, summary) = load::list(v).await?;
            (Imported { changed: list.size as usize, unchanged: 0 }, summary)
        }
    };
    let collisions = v.table(
        &[Words(text::THE_CODE), Words(text::BATCH), Numbers(text::SERIAL)],
        &collided[..collided.len().min(LINES_SHOWN)],
        |(code, collision)| {
            html! {
                td.id { (code) }
                td { a href={ "/console/coupons/" (collision.batch_id) } { (collision.batch_id) } }
                td.number { (collision.serial) }
            }
        },
    );
    let mut figures = vec![(text::STORED, changed as i64), (text::ALREADY_THERE, unchanged as i64)];
    figures.extend((!collided.is_empty()).then_some((text::COLLISIONS, collided.len() as i64)));
    Ok(v.page(
        text::THE_FILE_WAS_LOADED,
        html! {
            (notes(v, &summary))
            section.card { (v.figures(&figures)) (v.button_link(text::GO_BACK, "/console/files")) }
            @if !collided.is_empty() { (v.card(text::EXISTING_CODES, collisions)) }
        },
    )
    .into_response())
}
