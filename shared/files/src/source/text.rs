//! Delimited text.

use std::io::{self, Read};

use csv::{StringRecord, Terminator};
use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::text_guard::TextGuard;
use super::{SourceLine, Visitor};
use crate::ReadError;

const DELIMITERS: [u8; 4] = *b",;\t|";
/// Where the header must be.
const HEAD_BYTES: u64 = 64 * 1024;

pub fn read(
    file: impl Read,
    encoding: Option<&str>,
    score: impl Fn(&StringRecord) -> usize,
    visit: &mut Visitor,
) -> Result<(), ReadError> {
    // UTF-8 passes through, to be checked a line at a time. Any other decoder marks what it cannot read.
    let encoding = encoding.map(named_encoding).transpose()?.filter(|&encoding| encoding != UTF_8);
    let mut text = DecodeReaderBytesBuilder::new()
        .encoding(encoding)
        .utf8_passthru(encoding.is_none())
        .bom_override(true)
        .strip_bom(true)
        .build(file);
    let mut head = Vec::new();
    text.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
    let newline = if head.contains(&b'\r') && !head.contains(&b'\n') { b'\r' } else { b'\n' };
    let best_line = |delimiter: &u8| {
        let lines = format(*delimiter, newline).from_reader(&head[..]).into_records();
        lines.flatten().map(|line| score(&line)).max()
    };
    // `max_by_key` returns the last of equal scores, so reverse the list to prefer the comma.
    let delimiter = DELIMITERS.into_iter().rev().max_by_key(best_line).unwrap_or(b',');

    let last_newline = [newline];
    let guarded = TextGuard::new(head.chain(text).chain(&last_newline[..]), delimiter, newline);
    let mut reader = format(delimiter, newline).from_reader(guarded);
    let mut cells = StringRecord::new();
    loop {
        let outcome = reader.read_record(&mut cells).map_err(csv::Error::into_kind);
        let (all, position) = (cells.as_slice(), reader.position());
        let number = match newline {
            b'\n' => position.line().saturating_sub(1 + all.matches('\n').count() as u64),
            _ => position.record(),
        };
        let is_misread = encoding.is_some() && all.contains(char::REPLACEMENT_CHARACTER);
        match outcome {
            Ok(false) => return Ok(()),
            Ok(true) if !is_misread => {}
            Err(csv::ErrorKind::Io(error)) => return Err(from_guard(error)),
            _ => return Err(ReadError::WrongEncoding { line: number }),
        }
        if visit(SourceLine { number, cells: &cells, is_hidden: false })?.is_break() {
            return Ok(());
        }
    }
}

fn format(delimiter: u8, newline: u8) -> csv::ReaderBuilder {
    let mut format = csv::ReaderBuilder::new();
    format
        .has_headers(false)
        .flexible(true)
        .delimiter(delimiter)
        .terminator(Terminator::Any(newline));
    format
}

fn from_guard(error: io::Error) -> ReadError {
    error.downcast().unwrap_or_else(ReadError::Io)
}

fn named_encoding(name: &str) -> Result<&'static Encoding, ReadError> {
    // The web's list of labels knows CP949 only by its other names.
    let label = if name.eq_ignore_ascii_case("cp949") { "windows-949" } else { name };
    Encoding::for_label(label.as_bytes())
        .ok_or_else(|| ReadError::UnknownEncoding { name: name.into() })
}
