//! A CSV or XLSX file as numbered lines of text cells.

mod hidden_rows;
mod number_format;
mod text;
mod text_guard;
mod workbook;

use std::io::{Read, Seek};
use std::ops::ControlFlow;

use csv::StringRecord;

use crate::{Options, ReadError};

/// More than the 32,767 characters that a spreadsheet's cell holds.
const CELL_BYTES: usize = 128 * 1024;
const ROW_BYTES: usize = 1024 * 1024;

pub struct SourceLine<'a> {
    pub number: u64,
    pub cells: &'a StringRecord,
    pub is_hidden: bool,
}

type Visitor<'a> = dyn FnMut(SourceLine) -> Result<ControlFlow<()>, ReadError> + 'a;

/// Visits every line from the start, until the visitor breaks off. `score` says how much a line looks
/// like the header, which is what tells a text file's delimiter.
pub fn read(
    file: &mut (impl Read + Seek),
    options: &Options,
    score: impl Fn(&StringRecord) -> usize,
    visit: &mut Visitor,
) -> Result<(), ReadError> {
    let mut magic = Vec::new();
    file.rewind()?;
    file.take(4).read_to_end(&mut magic)?;
    file.rewind()?;
    match &magic[..] {
        b"\xD0\xCF\x11\xE0" => Err(ReadError::OldWorkbook),
        b"PK\x03\x04" => workbook::read(file, options.sheet.as_deref(), visit),
        _ => text::read(file, options.encoding.as_deref(), score, visit),
    }
}
