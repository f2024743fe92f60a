//! Uploads, checked whole before anything is loaded, and the way to the downloads.

use std::io::Cursor;

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use maud::{Markup, html};
use perks_core::access::{billing, payments};
use perks_core::campaign::lists::{self, List, ListIn, MemberRow};
use perks_core::coupon::batch;
use perks_core::coupon::import::{self as codes, CodeRow};
use perks_core::ledger_migration::import as ledger;
use perks_core::page::Paging;
use perks_core::values::{Imported, Piece};
use perks_core::{Error, Result, limits, words};
use perks_files::{BadLine, Options, Row};

use crate::forms::{Tone, hidden};
use crate::visit::{Visit, or_first_reply};

/// What is loaded well inside the gateway's 30 seconds.
const MOST_ROWS: usize = 200_000;
const BAD_LINES_SHOWN: usize = 5_000;

type Checked<T> = std::result::Result<T, Vec<BadLine>>;

pub async fn show(v: &Visit) -> Result<Markup> {
    let (upload, ledger, mut expiring) = (v.form("upload"), v.form("ledger"), v.form("expiring"));
    expiring.start_with("days", 30);
    let batches = batch::list(v.db(), &Paging::new(None, limits::PAGE_ROWS))
        .await?
        .data
        .into_iter()
        .filter(|batch| !batch.shared);
    let kinds = [
        ("users", "Users"),
        ("payments", "Payments"),
        ("list", "A list for a campaign"),
        ("codes", "Coupon codes"),
        ("ledger", "An old ledger"),
    ];
    let dates = [
        ("", "Year first"),
        ("%d/%m/%Y", "Day/month/year"),
        ("%m/%d/%Y", "Month/day/year"),
        ("%d.%m.%Y", "Day.month.year"),
    ];
    let controls = html! {
        (upload.choice("kind", "What the file holds", &kinds))
        @for (kind, columns) in [
            ("users", columns::<billing::UserRow>()),
            ("payments", columns::<payments::PaymentRow>()),
            ("list", columns::<MemberRow>()),
            ("codes", columns::<CodeRow>()),
            ("ledger", columns::<ledger::LedgerRow>()),
        ] {
            (upload.when("kind", kind, html! { p.quiet { (v.t("Columns")) ": " code { (columns) } } }))
        }
        (upload.when("kind", "codes", upload.select("batch", "Batch", batches.map(|batch| (batch.id.to_string(), batch.name)))))
        div.row { (upload.file()) }
        div.row {
            (upload.choice("date_format", "Order of dates", &dates))
            (upload.input("text", "map", "Other column names, as user_id=Member?"))
            (upload.input("text", "set", "One value for every row, as status=PAID?"))
        }
    };
    Ok(v.page("Files", html! {
        @if v.may_write() { (v.card("Upload", upload.post("Check and load", Tone::Primary, controls))) }
        div.columns {
            (v.card("Download the ledger", ledger.get("/console/download", "Download", html! {
                (hidden("what", "ledger"))
                (ledger.input("date", "from", "First day?"))
                (ledger.input("date", "through", "Last day?"))
            })))
            (v.card("Download expiring points", expiring.get("/console/download", "Download", html! {
                (hidden("what", "expiring")) (expiring.input("number", "days", "Within this many days"))
            })))
        }
    }))
}

fn columns<R: Row>() -> String {
    let names = R::FIELDS
        .iter()
        .map(|field| if field.required { field.name.into() } else { format!("[{}]", field.name) });
    names.collect::<Vec<_>>().join(", ")
}

/// Those of a control that holds `field=value, field=value`.
fn pairs(v: &Visit, name: &str) -> Result<Vec<(String, String)>> {
    let typed = v.fields.text(name).split(',').filter(|pair| !pair.trim().is_empty());
    let pairs = typed.map(|pair| {
        pair.split_once('=').map(|(field, value)| (field.trim().into(), value.trim().into()))
    });
    pairs.collect::<Option<_>>().ok_or_else(|| {
        Error::invalid("Columns", "must be written as field=value, with commas between")
    })
}

/// The rows, and the columns that were not used.
fn check<R: Row>(v: &Visit) -> Result<Checked<(Vec<R>, Vec<String>)>> {
    let file = v.fields.file.as_ref().ok_or_else(|| Error::invalid("file", "is required"))?;
    let mut map = pairs(v, "map")?;
    map.extend(v.fields.optional("column")?.map(|column| ("user_id".into(), column)));
    let options = Options {
        map,
        set: pairs(v, "set")?,
        encoding: v.fields.optional("encoding")?,
        date_format: v.fields.optional("date_format")?,
        sheet: v.fields.optional("sheet")?,
    };
    let (mut rows, mut bad_lines) = (Vec::new(), Vec::new());
    let summary = perks_files::read(Cursor::new(&file.bytes), &options, |line| {
        match line {
            _ if rows.len() + bad_lines.len() == MOST_ROWS => {
                return Err(std::io::Error::other(
                    "has over 200,000 rows; ask an engineer to load it with `perks import`",
                ));
            }
            Ok(row) => rows.push(row),
            Err(bad) => bad_lines.push(bad),
        }
        Ok(())
    })
    .map_err(|error| Error::invalid("file", error))?;
    match (rows.is_empty(), bad_lines.is_empty()) {
        (_, false) => Ok(Err(bad_lines)),
        (true, _) => Err(Error::invalid("file", "has no rows below its header")),
        _ => Ok(Ok((rows, summary.ignored_columns))),
    }
}

pub fn refuse(v: &Visit, bad_lines: &[BadLine]) -> Response {
    let shown = &bad_lines[..bad_lines.len().min(BAD_LINES_SHOWN)];
    let page = v.page("Nothing was loaded", html! {
        p.notice.bad role="alert" {
            (v.t(format!("Lines that cannot be read: {}. Mend them, go back, and upload the file again.", words::number(bad_lines.len() as i64))))
        }
        @if shown.len() < bad_lines.len() { p.quiet { (v.t("The first 5,000 are shown.")) } }
        section.card {
            (v.table(&["#Line", "Why"], shown, |bad| html! { td.number { (bad.line) } td { (v.t(&bad.problem)) } }))
        }
    });
    (StatusCode::UNPROCESSABLE_ENTITY, page).into_response()
}

pub async fn upload_list(v: &Visit) -> Result<Checked<List>> {
    let user_ids: Vec<_> = match check::<MemberRow>(v)? {
        Ok((rows, _)) => rows.into_iter().map(|row| row.user_id).collect(),
        Err(bad_lines) => return Ok(Err(bad_lines)),
    };
    let name = v
        .fields
        .file
        .as_ref()
        .map_or("", |file| &file.name)
        .parse()
        .map_err(|problem| Error::invalid("file", problem))?;
    let list = ListIn { name, user_ids: Some(user_ids) };
    // By its content, since going back and choosing another file sends the same form.
    let call = v.call_for(&list);
    or_first_reply(lists::create(v.db(), &call, list).await).map(Ok)
}

async fn load<R: Row, F: Future<Output = Result<Imported>>>(
    v: &Visit,
    import: impl Fn(Piece<R>) -> F,
) -> Result<Checked<(Imported, Vec<String>)>> {
    let (mut rows, ignored) = match check::<R>(v)? {
        Ok((rows, ignored)) => (rows.into_iter().peekable(), ignored),
        Err(bad_lines) => return Ok(Err(bad_lines)),
    };
    let mut total = Imported::default();
    while rows.peek().is_some() {
        total = total
            + import(Piece { rows: rows.by_ref().take(limits::PIECE_ROWS).collect() }).await?;
    }
    Ok(Ok((total, ignored)))
}

pub async fn upload(v: &Visit) -> Result<Response> {
    let (db, call) = (v.db(), &v.plain_call());
    let collided = &std::sync::Mutex::new(Vec::new());
    let import_codes = |piece: Piece<CodeRow>| async move {
        let printed: Vec<_> = piece.rows.iter().map(|row| row.code.printed().to_owned()).collect();
        let reply = codes::import(db, call, v.fields.required("batch")?, piece).await?;
        let named = reply
            .collisions
            .into_iter()
            .map(|collision| (printed[collision.row].clone(), collision));
        collided.lock().expect("nothing panics while it is held").extend(named);
        Ok(reply.imported)
    };
    let loaded = match v.fields.text("kind") {
        "users" => load(v, |piece| billing::import(db, call, piece)).await?,
        "payments" => load(v, |piece| payments::import(db, call, piece)).await?,
        "ledger" => load(v, |piece| ledger::import(db, call, piece)).await?,
        "codes" => load(v, import_codes).await?,
        _ => upload_list(v)
            .await?
            .map(|list| (Imported { changed: list.size as usize, unchanged: 0 }, Vec::new())),
    };
    let (Imported { changed, unchanged }, ignored) = match loaded {
        Ok(imported) => imported,
        Err(bad_lines) => return Ok(refuse(v, &bad_lines)),
    };
    let collided = collided.lock().expect("nothing panics while it is held");
    let collisions = v.table(
        &["The code", "Batch", "#Serial"],
        &collided[..collided.len().min(BAD_LINES_SHOWN)],
        |(code, collision)| {
            html! {
                td.id { (code) }
                td { a href={ "/console/coupons/" (collision.batch_id) } { (collision.batch_id) } }
                td.number { (collision.serial) }
            }
        },
    );
    let mut figures = vec![("Stored", changed as i64), ("Already there", unchanged as i64)];
    figures.extend((!collided.is_empty()).then_some(("Collisions", collided.len() as i64)));
    Ok(v.page("The file was loaded", html! {
        @if !ignored.is_empty() {
            p.notice.warn {
                (v.t(format!("These columns were not used: {}. If one should have been, upload the file again with its name given.", ignored.join(", "))))
            }
        }
        section.card { (v.figures(&figures)) (v.button_link("Go back", "/console/files")) }
        @if !collided.is_empty() { (v.card("Not loaded, because these codes exist already", collisions)) }
    })
    .into_response())
}
