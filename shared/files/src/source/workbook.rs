//! One sheet of an XLSX workbook.

use std::borrow::Cow;
use std::io::{BufReader, Read, Seek, SeekFrom};

use calamine::{Data, DataRef, Reader, SheetType, SheetVisible, Xlsx, XlsxError};
use csv::StringRecord;
use zip::ZipArchive;

use super::number_format::NumberFormat;
use super::{CELL_BYTES, ROW_BYTES, SourceLine, Visitor, hidden_rows};
use crate::ReadError;

/// A workbook's text is held in memory, and real ones unpack to some twenty times their size.
const MOST_INFLATION: u64 = 100;
/// Cells can share one string, so their text together may be far more than was unpacked.
const MOST_TEXT_PER_BYTE: u64 = 1_000;

pub fn read(
    mut file: impl Read + Seek,
    sheet: Option<&str>,
    visit: &mut Visitor,
) -> Result<(), ReadError> {
    let packed = file.seek(SeekFrom::End(0))?;
    let mut archive = ZipArchive::new(BufReader::new(file)).map_err(XlsxError::Zip)?;
    if archive.decompressed_size().is_some_and(|bytes| bytes > (MOST_INFLATION * packed).into()) {
        return Err(ReadError::Inflated);
    }
    let hidden_by_sheet = hidden_rows::by_sheet(&mut archive)?;
    let mut file = archive.into_inner();
    file.rewind()?;
    let mut workbook = Xlsx::new(file)?;
    let name = sheet.map_or_else(|| only_sheet(&mut workbook), |name| Ok(name.to_owned()))?;
    let hidden = hidden_by_sheet.get(&name);
    let mut visit_row = |number, cells: &StringRecord| {
        visit(SourceLine {
            number,
            cells,
            is_hidden: hidden.is_some_and(|rows| rows.contains(&number)),
        })
    };

    // Cell by cell, so that a sheet with one far-off cell is not laid out whole in memory.
    let mut reader = workbook.worksheet_cells_reader(&name)?;
    let formats: Vec<_> = reader.styles().iter().map(NumberFormat::of).collect();
    let (mut line, mut cells, mut text_bytes) = (1, StringRecord::new(), 0);
    while let Some((cell, style)) = reader.next_cell_with_style_id()? {
        let (row, column) = cell.get_position();
        if u64::from(row) + 1 != line {
            if visit_row(line, &cells)?.is_break() {
                return Ok(());
            }
            cells.clear();
            line = u64::from(row) + 1;
        }
        let text =
            cell_text(cell.get_value(), formats.get(style).unwrap_or(&NumberFormat::General));
        text_bytes += text.len() as u64;
        if text.len() > CELL_BYTES {
            return Err(ReadError::CellTooLong { line });
        } else if cells.as_slice().len() + text.len() + column as usize > ROW_BYTES {
            return Err(ReadError::RowTooLong { line });
        } else if text_bytes > MOST_TEXT_PER_BYTE * packed {
            return Err(ReadError::Inflated);
        } else if !text.is_empty() {
            (cells.len()..column as usize).for_each(|_| cells.push_field(""));
            cells.push_field(&text);
        }
    }
    visit_row(line, &cells).map(drop)
}

/// Reading one sheet of several would drop the others in silence.
fn only_sheet<R: Read + Seek>(workbook: &mut Xlsx<R>) -> Result<String, ReadError> {
    let mut filled = Vec::new();
    for sheet in workbook.sheets_metadata().to_vec() {
        let is_shown = sheet.visible == SheetVisible::Visible && sheet.typ == SheetType::WorkSheet;
        if is_shown && workbook.worksheet_cells_reader(&sheet.name)?.next_cell()?.is_some() {
            filled.push(sheet.name);
        }
    }
    if filled.len() > 1 {
        return Err(ReadError::SeveralSheets { sheets: filled.join(", ") });
    }
    filled.pop().ok_or(ReadError::EmptyFile)
}

fn cell_text<'a>(cell: &'a DataRef, format: &NumberFormat) -> Cow<'a, str> {
    match cell {
        DataRef::SharedString(text) => (*text).into(),
        DataRef::String(text) => text.into(),
        DataRef::Float(number) => format.number(*number).into(),
        DataRef::DateTime(time) => {
            time.as_datetime().map_or_default(|time| format.time(time)).into()
        }
        other => Data::from(other.clone()).to_string().into(),
    }
}
