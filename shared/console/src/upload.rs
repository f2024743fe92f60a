//! Checking an uploaded file whole, with the choices that its form made.

use std::io::Cursor;

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use maud::{Markup, html};
use perks_core::{Error, Result, time, words};
use perks_files::{BadLine, Options, Row, Summary};

use crate::parts::number_cell;
use crate::visit::Visit;

/// What is loaded well inside a request's time.
const MOST_ROWS: usize = 200_000;
pub const LINES_SHOWN: usize = 5_000;

/// What was made of a file, or its bad lines, each with the summary of reading it.
pub type Checked<T> = std::result::Result<(T, Summary), (Vec<BadLine>, Summary)>;

/// What stands between the commas of a control.
fn items<'a>(v: &'a Visit, name: &str) -> impl Iterator<Item = &'a str> {
    v.fields.text(name).split(',').map(str::trim).filter(|item| !item.is_empty())
}

/// Those of a control that holds `field=value, field=value`.
fn pairs(v: &Visit, name: &str) -> Result<Vec<(String, String)>> {
    let pairs = items(v, name).map(|pair| {
        pair.split_once('=').map(|(field, value)| (field.trim().into(), value.trim().into()))
    });
    pairs.collect::<Option<_>>().ok_or_else(|| {
        Error::invalid("Columns", "must be written as field=value, with commas between")
    })
}

fn options(v: &Visit) -> Result<Options> {
    let (fields, mut map) = (&v.fields, pairs(v, "map")?);
    map.extend(fields.optional("column")?.map(|column| ("user_id".into(), column)));
    let values = fields.text("values").lines().filter(|line| !line.trim().is_empty());
    let zone = fields.optional::<String>("time_zone")?.map(|name| time::zone(&name));
    Ok(Options {
        map,
        set: pairs(v, "set")?,
        ignore: items(v, "ignore").map(String::from).collect(),
        values: values
            .map(str::parse)
            .collect::<Result<_, _>>()
            .map_err(|problem| Error::invalid("values", problem))?,
        encoding: fields.optional("encoding")?,
        date_format: fields.optional("date_format")?,
        time_zone: zone.transpose().map_err(|problem| Error::invalid("time_zone", problem))?,
        currency: fields.optional("currency")?,
        amounts: fields.optional("amounts")?,
        sheet: fields.optional("sheet")?,
        hidden_rows: fields.optional("hidden_rows")?,
        now: Some(v.now),
    })
}

pub fn check<R: Row>(v: &Visit) -> Result<Checked<Vec<R>>> {
    let file = v.fields.file.as_ref().ok_or_else(|| Error::invalid("file", "is required"))?;
    let (mut rows, mut bad_lines) = (Vec::new(), Vec::new());
    let summary = perks_files::read(Cursor::new(&file.bytes), &options(v)?, |line| {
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
    bad_lines.sort_by_key(|bad| bad.line);
    match (rows.is_empty(), bad_lines.is_empty()) {
        (_, false) => Ok(Err((bad_lines, summary))),
        (true, _) => Err(Error::invalid("file", "has no rows below its header")),
        _ => Ok(Ok((rows, summary))),
    }
}

/// What of a file was not loaded, though nothing was wrong with it.
pub fn notes(v: &Visit, summary: &Summary) -> Markup {
    let ignored = summary.ignored_columns.join(", ");
    html! {
        @for note in summary.left_out() { p.notice.warn { (v.t(note)) } }
        @if !ignored.is_empty() {
            p.notice.warn {
                (v.t(format!("These columns were not used: {ignored}. If one should have been, upload the file again with its name given.")))
            }
        }
    }
}

pub fn refuse(v: &Visit, (bad_lines, summary): &(Vec<BadLine>, Summary)) -> Response {
    let shown = &bad_lines[..bad_lines.len().min(LINES_SHOWN)];
    let translations =
        v.table(&["Translation", "#Rows", "Values"], &summary.unknown_words, |word| {
            html! {
                td { code { (word.skipping()) } } (number_cell(word.rows)) td { (word.choices()) }
            }
        });
    let page = v.page("Nothing was loaded", html! {
        p.notice.bad role="alert" {
            (v.t(format!("Lines that cannot be read: {}. Mend them, go back, and upload the file again.", words::number(bad_lines.len() as i64))))
        }
        @if !summary.unknown_words.is_empty() {
            (v.card("Cells that were not understood", html! {
                p { (v.t("Go back and copy these under Translations, to leave those rows out. To keep them, write a value in place of skip.")) }
                (translations)
            }))
        }
        @if shown.len() < bad_lines.len() { p.quiet { (v.t("The first 5,000 are shown.")) } }
        section.card {
            (v.table(&["#Line", "Why"], shown, |bad| html! { td.number { (bad.line) } td { (v.t(&bad.problem)) } }))
        }
    });
    (StatusCode::UNPROCESSABLE_ENTITY, page).into_response()
}
