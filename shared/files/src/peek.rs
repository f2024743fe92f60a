//! A first look at a file, for somebody who has to say which column is which.

use std::io::{Read, Seek};
use std::ops::ControlFlow::{Break, Continue};

use csv::StringRecord;

use crate::header::ExpectedColumns;
use crate::read::HEADER_WITHIN_LINES;
use crate::{Options, ReadError, Row, source};

const ROWS_SHOWN: usize = 5;

pub struct FirstRows {
    pub headings: Vec<String>,
    pub rows: Vec<Vec<String>>,
    /// For each field, the heading that has its name, if one does.
    pub named: Vec<Option<String>>,
}

/// The header is the line that names the most fields, and of those the first with the most cells.
pub fn first_rows<R: Row>(
    mut file: impl Read + Seek,
    options: &Options,
) -> Result<FirstRows, ReadError> {
    let (wanted, mut lines) = (ExpectedColumns::new(R::FIELDS, options)?, Vec::new());
    let score = |line: &StringRecord| {
        wanted.score(line) << 16 | line.iter().filter(|cell| !cell.trim().is_empty()).count()
    };
    source::read(&mut file, options, score, &mut |line| {
        lines.extend(Some(line.cells.clone()).filter(|cells| !cells.as_slice().trim().is_empty()));
        Ok(if lines.len() < HEADER_WITHIN_LINES as usize + ROWS_SHOWN {
            Continue(())
        } else {
            Break(())
        })
    })?;
    let header = (0..lines.len())
        .rev()
        .max_by_key(|&position| score(&lines[position]))
        .ok_or(ReadError::EmptyFile)?;
    let cells =
        |line: &StringRecord| Vec::from_iter(line.iter().map(|cell| cell.trim().to_owned()));
    let headings = cells(&lines[header]);
    let named =
        R::FIELDS.iter().map(|field| field.heading_in(&lines[header]).map(String::from)).collect();
    Ok(FirstRows {
        rows: lines[header + 1..].iter().take(ROWS_SHOWN).map(cells).collect(),
        headings,
        named,
    })
}
