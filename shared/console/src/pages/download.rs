//! Downloads, in numbered parts that each fit Lambda's 6 MB and a request's time.

use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use maud::{Markup, html};
use perks_core::admin_log::{self, Export as Logged};
use perks_core::coupon::{batch, codes};
use perks_core::page::{Page, Paging};
use perks_core::points::books::statement;
use perks_core::points::{expiring, feed};
use perks_core::time::{Moment, Period};
use perks_core::values::Days;
use perks_core::words::Unit;
use perks_core::{Error, Result, campaign, words};
use perks_files::{Cell, Export, Format, StatementRow, Writer};

use crate::controls::{Optional, Required};
use crate::fields::{Fields, link};
use crate::text;
use crate::visit::Visit;

pub const FROM: Optional<Moment> = Optional::date("from", text::FIRST_DAY);
pub const THROUGH: Optional<Moment> = Optional::date("through", text::LAST_DAY);
pub const WITHIN_DAYS: Required<Days> = Required::number("days", text::WITHIN_THIS_MANY_DAYS);

const PART_ROWS: usize = 25_000;
/// With one more page of the longest rows on top, a part is still within 6 MB once encoded.
const PART_BYTES: usize = 1_800_000;
const PAGE_ROWS: i64 = 500;
/// What says which data is wanted.
const SELECTION: [&str; 6] = ["what", "id", "status", FROM.name, THROUGH.name, WITHIN_DAYS.name];

#[derive(Default)]
struct Part {
    header: &'static [&'static str],
    rows: Vec<Vec<Cell>>,
    /// Where the next part starts.
    next: Option<String>,
}

impl Part {
    fn of<T: Export>(v: &Visit, page: Page<T>) -> Self {
        Self {
            header: T::HEADER,
            rows: page.data.into_iter().map(|row| row.cells(v.zone)).collect(),
            next: page.next_cursor,
        }
    }
}

pub fn period(fields: &Fields) -> Result<Period> {
    Ok(Period { from: FROM.read(fields)?, through: THROUGH.read(fields)? })
}

async fn read_page(v: &Visit, paging: Paging) -> Result<Part> {
    let (db, fields) = (v.db(), &v.fields);
    Ok(match fields.text("what") {
        "grants" => Part::of(
            v,
            campaign::grants(db, fields.exact("id")?, fields.exact_if_any("status")?, &paging)
                .await?,
        ),
        "list" => Part::of(v, campaign::lists::members(db, fields.exact("id")?, &paging).await?),
        "expiring" => Part::of(v, expiring::list(db, WITHIN_DAYS.read(fields)?, &paging).await?),
        "codes" => {
            let batch = batch::get(db, fields.exact("id")?).await?;
            let page =
                codes::list(db, &v.plain_call(), v.key.role.into(), batch.id, &paging).await?;
            Part::of(v, page.map(|coupon| (&batch, coupon)))
        }
        "ledger" => {
            let feed = feed::read(db, period(fields)?, &paging).await?;
            Part::of(v, Page { data: feed.data, next_cursor: feed.next_cursor })
        }
        "statement" => {
            let data = StatementRow::all(statement::read(db, period(fields)?).await?, v.zone);
            Part::of(v, Page { data, next_cursor: None })
        }
        "log" => Part::of(v, admin_log::in_period(db, period(fields)?, v.zone, &paging).await?),
        _ => return Err(Error::NotFound("page")),
    })
}

async fn read_part(v: &Visit) -> Result<Part> {
    let (mut part, mut bytes) =
        (Part { next: v.fields.exact_if_any("start")?, ..Part::default() }, 0);
    loop {
        let page = read_page(v, Paging::new(part.next.take(), PAGE_ROWS)).await?;
        bytes += page.rows.iter().flatten().map(|cell| cell.text().len() + 1).sum::<usize>();
        part.rows.extend(page.rows);
        (part.header, part.next) = (page.header, page.next);
        if part.next.is_none() || part.rows.len() >= PART_ROWS || bytes >= PART_BYTES {
            return Ok(part);
        }
    }
}

fn with_selection(v: &Visit, path: &str, more: &[(&str, &str)]) -> String {
    link(path, &[&SELECTION.map(|name| (name, v.fields.text(name))), more].concat())
}

pub async fn show(v: &Visit) -> Result<Markup> {
    Ok(v.page(
        text::DOWNLOAD,
        html! {
            section.card {
                p.quiet {
                    (v.t(text::ABOUT_PARTS))
                }
                (v.lazy_load(&with_selection(v, "/download/part", &[("number", "1")])))
            }
        },
    ))
}

/// The links to one part, and then the means to find the next.
pub async fn part(v: &Visit) -> Result<Markup> {
    let (part, number): (_, u32) = (read_part(v).await?, v.fields.exact("number")?);
    let end = part.next.as_deref().unwrap_or_default();
    let file = |format| {
        with_selection(
            v,
            "/download/file",
            &[
                ("number", &number.to_string()),
                ("start", v.fields.text("start")),
                ("end", end),
                ("format", format),
            ],
        )
    };
    Ok(html! {
        div.part {
            strong { (v.t(text::part(number))) }
            span.quiet { (v.t(words::counted(part.rows.len() as i64, Unit::Row))) }
            a.button.primary href=(file("xlsx")) aria-label={ "XLSX: " (v.t(text::part(number))) } { "XLSX" }
            a.button href=(file("csv")) aria-label={ "CSV: " (v.t(text::part(number))) } { "CSV" }
        }
        @if part.next.is_some() {
            (v.lazy_load(&with_selection(v, "/download/part", &[
                ("number", &(number + 1).to_string()),
                ("start", end),
            ])))
        } @else { p.quiet { (v.t(text::THAT_IS_ALL_OF_IT)) } }
    })
}

pub async fn file(v: &Visit) -> Result<Response> {
    let (part, number): (_, u32) = (read_part(v).await?, v.fields.exact("number")?);
    // Otherwise rows would fall between this part and the next.
    if part.next != v.fields.exact_if_any("end")? {
        return Err(Error::invalid("download", text::DATA_CHANGED));
    }
    let id = v.fields.exact_if_any::<u64>("id")?.map_or_default(|id| format!("-{id}"));
    let name = format!("{}{id}-part-{number}", v.fields.text("what"));
    admin_log::record_export(
        v.db(),
        &v.plain_call(),
        Logged { what: name.parse().or(Err(Error::NotFound("page")))? },
    )
    .await?;

    let (format, extension) = match v.fields.text("format") {
        "csv" => (Format::CsvForExcel, "csv"),
        _ => (Format::Xlsx, "xlsx"),
    };
    let mut bytes = Vec::new();
    let write = |bytes| {
        let mut writer = Writer::new(bytes, format, part.header)?;
        part.rows.iter().try_for_each(|row| writer.row(row))?;
        writer.finish()
    };
    write(&mut bytes).map_err(|error| Error::Internal(error.to_string()))?;
    let disposition = format!("attachment; filename=\"{name}.{extension}\"");
    // As bytes even for CSV: the Lambda runtime would take the BOM off text.
    Ok(([(CONTENT_TYPE, "application/octet-stream"), (CONTENT_DISPOSITION, &disposition)], bytes)
        .into_response())
}
