//! Checking an uploaded file whole, with the choices that its form made.

mod choices;
pub mod load;
mod review;

use std::io::Cursor;

use maud::{Markup, html};
use perks_core::message::Message;
use perks_core::{Error, Result, words};
use perks_files::{BadLine, Options, Row, Summary};

pub use self::choices::{AMOUNTS, CURRENCY, DATE_FORMAT, TIME_ZONE, controls};
pub use self::review::review;
use crate::text;
use crate::visit::Visit;

/// What is loaded well inside a request's time.
const MOST_ROWS: usize = 200_000;
pub const LINES_SHOWN: usize = 5_000;

/// Whether the browser sent the form by itself, only to show what the file holds.
pub fn is_preview(v: &Visit) -> bool {
    v.fields.is_ticked("look")
}

fn read<R: Row>(v: &Visit, options: &Options) -> Result<(Vec<R>, Vec<BadLine>, Summary)> {
    let file =
        v.fields.file.as_ref().ok_or_else(|| Error::invalid("file", text::MUST_BE_FILLED))?;
    let (mut rows, mut bad_lines) = (Vec::new(), Vec::new());
    let summary = perks_files::read(Cursor::new(&file.bytes), options, |line| {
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
    Ok((rows, bad_lines, summary))
}

/// Every row, or none.
fn check<R: Row>(v: &Visit) -> Result<(Vec<R>, Summary)> {
    match read(v, &choices::options::<R>(v)?)? {
        (_, bad, _) if !bad.is_empty() => {
            Err(Error::invalid("file", text::bad_lines(words::number(bad.len() as i64))))
        }
        (rows, ..) if rows.is_empty() => Err(Error::invalid("file", text::NO_ROWS)),
        (rows, _, summary) => Ok((rows, summary)),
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
