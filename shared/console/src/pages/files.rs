//! Uploads, checked whole before anything is loaded, and the way to the downloads.

use axum::response::{IntoResponse, Response};
use maud::{Markup, html};
use perks_core::access::{billing, payments};
use perks_core::campaign::lists::{self, List, ListIn, MemberRow};
use perks_core::coupon::batch;
use perks_core::coupon::import::{self as codes, CodeRow};
use perks_core::ledger_migration::import as ledger;
use perks_core::page::Paging;
use perks_core::values::{Imported, Piece};
use perks_core::{Error, Result, limits};
use perks_files::Row;

use crate::forms::{Tone, hidden};
use crate::upload::{Checked, LINES_SHOWN, check, notes, refuse};
use crate::visit::{Visit, or_first_reply};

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
        ("%s", "Seconds since 1970"),
    ];
    let amounts = [
        ("", "Tell from the file"),
        ("major", "Major units, such as dollars"),
        ("minor", "Minor units, such as cents"),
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
        (upload.file())
        (upload.when("kind", "payments", html! {
            (upload.input("text", "currency", "Currency, if the file names none?"))
            (upload.choice("amounts", "Unit of amounts", &amounts))
        }))
        div.row {
            (upload.choice("date_format", "Order of dates", &dates))
            (upload.input("text", "time_zone", "Time zone of the file, such as UTC?"))
            (upload.input("text", "ignore", "Fields not to read, such as as_of?"))
        }
        div.row {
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

pub async fn upload_list(v: &Visit) -> Result<Checked<List>> {
    let (user_ids, summary) = match check::<MemberRow>(v)? {
        Ok((rows, summary)) => (rows.into_iter().map(|row| row.user_id).collect(), summary),
        Err(refused) => return Ok(Err(refused)),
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
    or_first_reply(lists::create(v.db(), &call, list).await).map(|list| Ok((list, summary)))
}

async fn load<R: Row, F: Future<Output = Result<Imported>>>(
    v: &Visit,
    import: impl Fn(Piece<R>) -> F,
) -> Result<Checked<Imported>> {
    let (mut rows, summary) = match check::<R>(v)? {
        Ok((rows, summary)) => (rows.into_iter().peekable(), summary),
        Err(refused) => return Ok(Err(refused)),
    };
    let mut total = Imported::default();
    while rows.peek().is_some() {
        total = total
            + import(Piece { rows: rows.by_ref().take(limits::PIECE_ROWS).collect() }).await?;
    }
    Ok(Ok((total, summary)))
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
        _ => upload_list(v).await?.map(|(list, summary)| {
            (Imported { changed: list.size as usize, unchanged: 0 }, summary)
        }),
    };
    let (Imported { changed, unchanged }, summary) = match loaded {
        Ok(imported) => imported,
        Err(refused) => return Ok(refuse(v, &refused)),
    };
    let collided = collided.lock().expect("nothing panics while it is held");
    let collisions = v.table(
        &["The code", "Batch", "#Serial"],
        &collided[..collided.len().min(LINES_SHOWN)],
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
        (notes(v, &summary))
        section.card { (v.figures(&figures)) (v.button_link("Go back", "/console/files")) }
        @if !collided.is_empty() { (v.card("Not loaded, because these codes exist already", collisions)) }
    })
    .into_response())
}
