//! What can be wrong with a file, or with one of its lines.

use std::{fmt, io};

use serde::Serialize;

use perks_core::message::Message;

/// What is wrong with a file as a whole.
#[derive(Debug, Serialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum ReadError {
    #[error("the file is empty")]
    EmptyFile,
    #[error(
        "no column is named {column}; add a header line, or name the column with --map {field}=COLUMN"
    )]
    MissingColumn { column: String, field: &'static str },
    #[error("two columns are named {column}; rename one")]
    RepeatedColumn { column: String },
    #[error(
        "the file has its own column {field}, so it cannot also be given one value without --ignore {field}"
    )]
    ColumnOverridden { field: &'static str },
    #[error("there is no field {name}; the fields are {known}")]
    UnknownField { name: String, known: String },
    #[error(
        "line {line} is not in the expected encoding; for a file from Korean Excel use --encoding cp949"
    )]
    WrongEncoding { line: u64 },
    #[error("{name} is not a known encoding")]
    UnknownEncoding { name: String },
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
    #[error("several sheets have data ({sheets}); choose one with --sheet")]
    SeveralSheets { sheets: String },
    #[error("this workbook unpacks to far more than any real one; save it as CSV")]
    Inflated,
    #[error("the workbook cannot be read: {cause}")]
    BrokenWorkbook { cause: String },
    #[error(transparent)]
    #[serde(skip)]
    Io(#[from] io::Error),
}

impl From<calamine::XlsxError> for ReadError {
    fn from(cause: calamine::XlsxError) -> Self {
        Self::BrokenWorkbook { cause: cause.to_string() }
    }
}

impl From<ReadError> for Message {
    fn from(error: ReadError) -> Self {
        match error {
            // The caller's own reason for stopping comes back this way.
            ReadError::Io(error) => {
                error.downcast().unwrap_or_else(|other| other.to_string().into())
            }
            error => Self::of_variant(&error),
        }
    }
}

#[derive(Debug, PartialEq)]
pub struct BadLine {
    pub line: u64,
    pub problem: Message,
}

impl fmt::Display for BadLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}: {}", self.line, self.problem)
    }
}
