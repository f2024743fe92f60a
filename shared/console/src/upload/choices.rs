//! What a person can say about a file that they upload.

use maud::{Markup, html};
use perks_core::values::Currency;
use perks_core::{Error, Result, time};
use perks_files::{Amounts, HiddenRows, Options, Row};

use crate::controls::{Choice, Optional};
use crate::fields::UPLOAD_BYTES;
use crate::forms::Form;
use crate::text;
use crate::visit::Visit;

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
pub const TRANSLATIONS: Optional<String> = Optional::text("values", text::TRANSLATIONS);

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

/// Prefixes of the review's control names, as in `column:user_id`, `fixed:status` and `value:status:succeeded`.
pub const COLUMN: &str = "column:";
pub const FIXED: &str = "fixed:";
pub const VALUE: &str = "value:";
/// In place of a column.
pub const NOT_READ: &str = "-";

/// The file, the choices that a file of any kind may need, those of its `own` kind, and its review.
pub fn controls(v: &Visit, form: &Form, own: Markup, review: Markup) -> Markup {
    html! {
        div.upload {
            label {
                span { (v.t(text::FILE_LABEL)) }
                input type="file" name="file" accept=".csv,.tsv,.txt,.xlsx" required data-limit=(UPLOAD_BYTES)
                    data-too-large=(v.t(Error::invalid("file", text::FILE_TOO_LARGE).message()));
            }
            div.row { (form.choice(ENCODING)) (form.input(SHEET)) (form.choice(HIDDEN_ROWS)) }
            (own)
            div data-review { (review) }
        }
    }
}

/// Only the choices without which not even the headings can be read.
pub fn to_open_the_file(v: &Visit) -> Result<Options> {
    let (encoding, sheet) = (ENCODING.read(&v.fields)?.map(String::from), SHEET.read(&v.fields)?);
    Ok(Options { encoding, sheet, ..Options::default() })
}

pub fn options<R: Row>(v: &Visit) -> Result<Options> {
    let fields = &v.fields;
    let chosen = |start: &str| -> Vec<(String, String)> {
        let pairs = R::FIELDS.iter().map(|field| {
            (field.name.to_owned(), fields.text(&format!("{start}{}", field.name)).to_owned())
        });
        pairs.filter(|(_, choice)| !choice.is_empty()).collect()
    };
    let (ignored, map): (Vec<_>, _) =
        chosen(COLUMN).into_iter().partition(|(_, column)| column == NOT_READ);
    let from_menus = fields.values.iter().filter(|(_, value)| !value.is_empty());
    let from_menus = from_menus
        .filter_map(|(name, value)| Some(format!("{}={value}", name.strip_prefix(VALUE)?)));
    let typed = fields
        .text(TRANSLATIONS.name)
        .lines()
        .filter(|line| !line.trim().is_empty())
        .map(String::from);
    let values: Result<_, _> = from_menus.chain(typed).map(|line| line.parse()).collect();
    let zone = TIME_ZONE.read(fields)?.map(|name| time::zone(&name)).transpose();
    Ok(Options {
        map,
        set: chosen(FIXED),
        ignore: ignored.into_iter().map(|(field, _)| field).collect(),
        values: values.map_err(|problem| TRANSLATIONS.refuse(problem))?,
        date_format: DATE_FORMAT.read(fields)?.map(String::from),
        time_zone: zone.map_err(|problem| TIME_ZONE.refuse(problem))?,
        currency: CURRENCY.read(fields)?,
        amounts: AMOUNTS.read(fields)?,
        hidden_rows: HIDDEN_ROWS.read(fields)?,
        now: Some(v.now),
        ..to_open_the_file(v)?
    })
}
