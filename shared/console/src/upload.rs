//! Checking an uploaded file whole, with the choices that its form made.

use std::io::Cursor;

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use maud::{Markup, html};
use perks_core::message::Message;
use perks_core::values::Currency;
use perks_core::{Error, Result, time, words};
use perks_files::{Amounts, BadLine, HiddenRows, Options, Row, Summary};

use crate::controls::{Choice, Optional};
use crate::fields::{Fields, UPLOAD_BYTES};
use crate::forms::Form;
use crate::parts::Column::{Numbers, Words};
use crate::parts::number_cell;
use crate::text;
use crate::visit::Visit;

/// What is loaded well inside a request's time.
const MOST_ROWS: usize = 200_000;
pub const LINES_SHOWN: usize = 5_000;

/// What was made of a file, or its bad lines, each with the summary of reading it.
pub type Checked<T> = std::result::Result<(T, Summary), (Vec<BadLine>, Summary)>;

const ENCODING: Choice<Option<&str>> = Choice {
    name: "encoding",
    label: text::ENCODING_OF_A_CSV_FILE,
    options: &[
        (None, "", text::UTF_8),
        (Some("cp949"), "cp949", text::KOREAN_EXCEL_CP949),
        (Some("shift_jis"), "shift_jis", text::JAPANESE_EXCEL_SHIFT_JIS),
        (Some("windows-1252"), "windows-1252", text::WESTERN_EXCEL_1252),
    ],
};
const SHEET: Optional<String> = Optional::text("sheet", text::SHEET);
const HIDDEN_ROWS: Choice<Option<HiddenRows>> = Choice {
    name: "hidden_rows",
    label: text::HIDDEN_ROWS_OF_A_WORKBOOK,
    options: &[
        (None, "", text::ASK_ME),
        (Some(HiddenRows::Include), "include", text::INCLUDE_THEM),
        (Some(HiddenRows::Skip), "skip", text::LEAVE_THEM_OUT),
    ],
};
const TRANSLATIONS: Optional<String> = Optional::text("values", text::TRANSLATIONS);

pub const ID_COLUMN: Optional<String> = Optional::text("column", text::ID_COLUMN);
pub const CURRENCY: Optional<Currency> = Optional::text("currency", text::FILE_CURRENCY);
pub const AMOUNTS: Choice<Option<Amounts>> = Choice {
    name: "amounts",
    label: text::UNIT_OF_AMOUNTS,
    options: &[
        (None, "", text::TELL_FROM_THE_FILE),
        (Some(Amounts::Major), "major", text::MAJOR_UNITS),
        (Some(Amounts::Minor), "minor", text::MINOR_UNITS),
    ],
};
pub const DATE_FORMAT: Choice<Option<&str>> = Choice {
    name: "date_format",
    label: text::ORDER_OF_DATES,
    options: &[
        (None, "", text::YEAR_FIRST),
        (Some("%d/%m/%Y"), "%d/%m/%Y", text::DAY_MONTH_YEAR),
        (Some("%m/%d/%Y"), "%m/%d/%Y", text::MONTH_DAY_YEAR),
        (Some("%d.%m.%Y"), "%d.%m.%Y", text::DOTTED_DAY_MONTH_YEAR),
        (Some("%s"), "%s", text::SECONDS_SINCE_1970),
    ],
};
pub const TIME_ZONE: Optional<String> = Optional::text("time_zone", text::FILE_TIME_ZONE);
pub const IGNORE: Optional<String> = Optional::text("ignore", text::FIELDS_TO_IGNORE);
pub const MAP: Optional<String> = Optional::text("map", text::COLUMN_MAP);
pub const SET: Optional<String> = Optional::text("set", text::FIXED_VALUES);

/// The file, and the choices that a file of any kind may need.
pub fn controls(v: &Visit, form: &Form) -> Markup {
    html! {
        label {
            span { (v.t(text::FILE_LABEL)) }
            input type="file" name="file" accept=".csv,.tsv,.txt,.xlsx" required data-limit=(UPLOAD_BYTES)
                data-too-large=(v.t(Error::invalid("file", text::FILE_TOO_LARGE).message()));
        }
        div.row { (form.choice(ENCODING)) (form.input(SHEET)) (form.choice(HIDDEN_ROWS)) }
        label {
            span { (v.t(TRANSLATIONS.label)) " " span.zone { (v.t(text::OPTIONAL)) } }
            textarea name=(TRANSLATIONS.name) rows="2" placeholder="status:succeeded=PAID" { (form.values.text(TRANSLATIONS.name)) }
        }
    }
}

/// What stands between the commas, or other separators, of a control.
fn items<'a>(
    fields: &'a Fields,
    control: &Optional<String>,
    separator: char,
) -> impl Iterator<Item = &'a str> + use<'a> {
    fields.text(control.name).split(separator).map(str::trim).filter(|item| !item.is_empty())
}

/// Those of a control that holds `field=value, field=value`.
fn pairs(fields: &Fields, control: &Optional<String>) -> Result<Vec<(String, String)>> {
    let pairs = items(fields, control, ',').map(|pair| {
        pair.split_once('=').map(|(field, value)| (field.trim().into(), value.trim().into()))
    });
    pairs.collect::<Option<_>>().ok_or_else(|| control.refuse(text::NOT_PAIRS))
}

fn options(v: &Visit) -> Result<Options> {
    let (fields, mut map) = (&v.fields, pairs(&v.fields, &MAP)?);
    map.extend(ID_COLUMN.read(fields)?.map(|column| ("user_id".into(), column)));
    let values: Result<_, _> = items(fields, &TRANSLATIONS, '\n').map(str::parse).collect();
    let zone = TIME_ZONE.read(fields)?.map(|name| time::zone(&name)).transpose();
    Ok(Options {
        map,
        set: pairs(fields, &SET)?,
        ignore: items(fields, &IGNORE, ',').map(String::from).collect(),
        values: values.map_err(|problem| TRANSLATIONS.refuse(problem))?,
        encoding: ENCODING.read(fields)?.map(String::from),
        date_format: DATE_FORMAT.read(fields)?.map(String::from),
        time_zone: zone.map_err(|problem| TIME_ZONE.refuse(problem))?,
        currency: CURRENCY.read(fields)?,
        amounts: AMOUNTS.read(fields)?,
        sheet: SHEET.read(fields)?,
        hidden_rows: HIDDEN_ROWS.read(fields)?,
        now: Some(v.now),
    })
}

pub fn check<R: Row>(v: &Visit) -> Result<Checked<Vec<R>>> {
    let file =
        v.fields.file.as_ref().ok_or_else(|| Error::invalid("file", text::MUST_BE_FILLED))?;
    let (mut rows, mut bad_lines) = (Vec::new(), Vec::new());
    let summary = perks_files::read(Cursor::new(&file.bytes), &options(v)?, |line| {
        match line {
            _ if rows.len() + bad_lines.len() == MOST_ROWS => {
                return Err(std::io::Error::other(Message::from(text::TOO_MANY_ROWS)));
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
        (true, _) => Err(Error::invalid("file", text::NO_ROWS)),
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
                (v.t(text::columns_not_used(&ignored)))
            }
        }
    }
}

pub fn refuse(v: &Visit, (bad_lines, summary): &(Vec<BadLine>, Summary)) -> Response {
    let shown = &bad_lines[..bad_lines.len().min(LINES_SHOWN)];
    let translations = v.table(
        &[Words(text::TRANSLATION), Numbers(text::ROWS), Words(text::VALUES)],
        &summary.unknown_words,
        |word| {
            html! {
                td { code { (word.skipping()) } } (number_cell(word.rows)) td { (word.choices()) }
            }
        },
    );
    let page = v.page(text::NOTHING_WAS_LOADED, html! {
        p.notice.bad role="alert" {
            (v.t(text::bad_lines(words::number(bad_lines.len() as i64))))
        }
        @if !summary.unknown_words.is_empty() {
            (v.card(text::UNKNOWN_CELLS, html! {
                p { (v.t(text::HOW_TO_TRANSLATE)) }
                (translations)
            }))
        }
        @if shown.len() < bad_lines.len() { p.quiet { (v.t(text::FIRST_LINES_SHOWN)) } }
        section.card {
            (v.table(&[Numbers(text::LINE), Words(text::WHY)], shown, |bad| html! { td.number { (bad.line) } td { (v.t(bad.problem.clone())) } }))
        }
    });
    (StatusCode::UNPROCESSABLE_ENTITY, page).into_response()
}
