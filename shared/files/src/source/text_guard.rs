//! Stops text that the CSV parser would accept in silence: it lets a stray quote swallow rows, and
//! holds a cell of any size in memory.

use std::io::{self, Read};

use super::{CELL_BYTES, ROW_BYTES};
use crate::ReadError;

#[derive(Clone, Copy, PartialEq)]
enum Place {
    CellStart,
    Unquoted,
    Quoted,
    /// Just after a quote inside quotes, which either closes them or is the first of a pair.
    AfterQuote,
}

pub struct TextGuard<R> {
    text: R,
    delimiter: u8,
    newline: u8,
    place: Place,
    line: u64,
    /// The line on which the present cell began.
    cell_line: u64,
    cell_bytes: usize,
    row_bytes: usize,
}

impl<R> TextGuard<R> {
    pub fn new(text: R, delimiter: u8, newline: u8) -> Self {
        let place = Place::CellStart;
        Self { text, delimiter, newline, place, line: 1, cell_line: 1, cell_bytes: 0, row_bytes: 0 }
    }

    fn check(&mut self, byte: u8) -> Result<(), ReadError> {
        let ends_cell = byte == self.delimiter || byte == self.newline;
        self.place = match (self.place, byte) {
            (_, 0) => return Err(ReadError::Nul { line: self.line }),
            (Place::Quoted, b'"') => Place::AfterQuote,
            (Place::Quoted, _) | (Place::CellStart | Place::AfterQuote, b'"') => Place::Quoted,
            _ if ends_cell => Place::CellStart,
            // A real cell of several lines ends at its closing quote.
            (Place::AfterQuote, _) if self.line > self.cell_line && byte != b'\r' => {
                return Err(ReadError::StrayQuote { line: self.cell_line });
            }
            _ => Place::Unquoted,
        };
        self.cell_bytes += 1;
        self.row_bytes += 1;
        if self.cell_bytes > CELL_BYTES {
            return Err(ReadError::CellTooLong { line: self.cell_line });
        } else if self.row_bytes > ROW_BYTES {
            return Err(ReadError::RowTooLong { line: self.cell_line });
        }
        self.line += u64::from(byte == self.newline);
        if self.place == Place::CellStart {
            (self.cell_line, self.cell_bytes) = (self.line, 0);
            self.row_bytes = if byte == self.newline { 0 } else { self.row_bytes };
        }
        Ok(())
    }
}

impl<R: Read> Read for TextGuard<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.text.read(buffer)?;
        if length == 0 && self.place == Place::Quoted {
            return Err(io::Error::other(ReadError::OpenQuote { line: self.cell_line }));
        }
        buffer[..length].iter().try_for_each(|&byte| self.check(byte)).map_err(io::Error::other)?;
        Ok(length)
    }
}
