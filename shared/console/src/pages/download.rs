//! Downloads, in numbered parts that each fit Lambda's 6 MB and a request's time.

use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use maud::{Markup, html};
use perks_core::admin_log::{self, Export as Logged};
use perks_core::coupon::{batch, codes};
use perks_core::page::{Page, Paging};
use perks_core::points::feed::{self, Period};
use perks_core::points::reports;
use perks_core::{Error, Result, campaign, words};
use perks_files::{Cell, Export, Format, Writer};

use crate::fields::link;
use crate::visit::Visit;

const PART_ROWS: usize = 25_000;
/// With one more page of the longest rows on top, a part is still within 6 MB once encoded.
const PART_BYTES: usize = 1_800_000;
const PAGE_ROWS: i64 = 500;
/// What says which data is wanted.
const SELECTION: [&str; 6] = ["what", "id", "status", "from", "through", "days"];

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

async fn read_page(v: &Visit, paging: Paging) -> Result<Part> {
    let (db, fields) = (v.db(), &v.fields);
    Ok(match fields.text("what") {
        "grants" => Part::of(
            v,
            campaign::grants(db, fields.exact("id")?, fields.optional("status")?, &paging).await?,
        ),
        "expiring" => Part::of(v, reports::expiring(db, fields.required("days")?, &paging).await?),
        "codes" => {
            let batch = batch::get(db, fields.exact("id")?).await?;
            let page =
                codes::list(db, &v.plain_call(), v.key.role.into(), batch.id, &paging).await?;
            Part::of(v, page.map(|coupon| (&batch, coupon)))
        }
        "ledger" => {
            let feed = feed::read(
                db,
                Period { from: fields.optional("from")?, through: fields.optional("through")? },
                &paging,
            )
            .await?;
            Part::of(v, Page { data: feed.data, next_cursor: feed.next_cursor })
        }
        _ => return Err(Error::NotFound("page")),
    })
}

async fn read_part(v: &Visit) -> Result<Part> {
    let (mut part, mut bytes) = (Part { next: v.fields.optional("start")?, ..Part::default() }, 0);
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
    Ok(v.page("Download", html! {
        section.card {
            p.quiet {
                (v.t("A large download comes in parts. XLSX keeps ids such as 00123 exact in Excel. For one whole file, an engineer can run perks export."))
            }
            (v.later(&with_selection(v, "/download/part", &[("number", "1")])))
        }
    }))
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
            strong { (v.t(format!("Part {number}"))) }
            span.quiet { (v.t(words::counted(part.rows.len() as i64, "row"))) }
            a.button.primary href=(file("xlsx")) { "XLSX" }
            a.button href=(file("csv")) { "CSV" }
        }
        @if part.next.is_some() {
            (v.later(&with_selection(v, "/download/part", &[
                ("number", &(number + 1).to_string()),
                ("start", end),
            ])))
        } @else { p.quiet { (v.t("That is all of it.")) } }
    })
}

pub async fn file(v: &Visit) -> Result<Response> {
    let (part, number): (_, u32) = (read_part(v).await?, v.fields.exact("number")?);
    // Otherwise rows would fall between this part and the next.
    if part.next != v.fields.optional("end")? {
        return Err(Error::invalid(
            "Download",
            "the data has changed since the parts were listed; go back and reload",
        ));
    }
    let id = v.fields.optional::<u64>("id")?.map(|id| format!("-{id}")).unwrap_or_default();
    let name = format!("{}{id}-part-{number}", v.fields.text("what"));
    admin_log::record_export(
        v.db(),
        &v.plain_call(),
        Logged { what: name.parse().map_err(Error::Internal)? },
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
