//! What can be wrong with a file, or with one of its lines.

use std::{fmt, io};

/// What is wrong with a file as a whole.
#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("the file is empty")]
    Empty,
    #[error(
        "no column is named {column}; add a header line, or name the column with --map {field}=COLUMN"
    )]
    MissingColumn { column: String, field: &'static str },
    #[error("two columns are named {0}; rename one")]
    RepeatedColumn(String),
    #[error(
        "the file has its own column {0}, so it cannot also be given one value without --ignore {0}"
    )]
    ColumnOverridden(&'static str),
    #[error("there is no field {name}; the fields are {known}")]
    UnknownField { name: String, known: String },
    #[error(
        "line {line} is not in the expected encoding; for a file from Korean Excel use --encoding cp949"
    )]
    WrongEncoding { line: u64 },
    #[error("{0} is not a known encoding")]
    UnknownEncoding(String),
    #[error("a quote that opens on line {line} is never closed")]
    OpenQuote { line: u64 },
    #[error(
        "a quote that opens on line {line} runs into a later row; remove the quote, or close it"
    )]
    StrayQuote { line: u64 },
    #[error(
        "line {line} holds a NUL byte, so the file is damaged or is UTF-16; save it again as UTF-8"
    )]
    Nul { line: u64 },
    #[error("line {line} has a cell of over 128 KB, or a quote that is never closed")]
    CellTooLong { line: u64 },
    #[error("line {line} is over 1 MB long")]
    RowTooLong { line: u64 },
    #[error(
        "row {line} is hidden, perhaps by a filter; choose with --hidden-rows include or --hidden-rows skip"
    )]
    HiddenRow { line: u64 },
    #[error("this is an .xls or password-protected workbook; save it as .xlsx without a password")]
    OldWorkbook,
    #[error("several sheets have data ({0}); choose one with --sheet")]
    SeveralSheets(String),
    #[error("this workbook unpacks to far more than any real one; save it as CSV")]
    Inflated,
    #[error("the workbook cannot be read: {0}")]
    Workbook(#[from] calamine::XlsxError),
    #[error(transparent)]
    Io(#[from] io::Error),
}

#[derive(Debug, PartialEq)]
pub struct BadLine {
    pub line: u64,
    pub problem: String,
}

impl fmt::Display for BadLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}: {}", self.line, self.problem)
    }
}
