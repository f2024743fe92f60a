//! What a person can say about a file, when the file does not say it itself.

use std::str::FromStr;

use chrono_tz::Tz;
use perks_core::message;
use perks_core::message::Message;
use perks_core::time::Time;
use perks_core::values::Currency;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// A field, and the column that holds it.
    pub map: Vec<(String, String)>,
    /// A field, and its value for every row.
    pub set: Vec<(String, String)>,
    /// Fields whose columns are not read.
    pub ignore: Vec<String>,
    pub values: Vec<Translation>,
    pub encoding: Option<String>,
    /// A strftime pattern.
    pub date_format: Option<String>,
    /// Of times that name none, under a heading that names none. Without it, the business time zone.
    pub time_zone: Option<Tz>,
    /// Of payments that name none.
    pub currency: Option<Currency>,
    pub amounts: Option<Amounts>,
    pub sheet: Option<String>,
    pub hidden_rows: Option<HiddenRows>,
    /// The present, so that an `as_of` in the future is refused before anything is loaded.
    pub now: Option<Time>,
}

/// Whether 48 beside USD is 48 dollars or 48 cents.
#[derive(Clone, Copy, Debug, PartialEq, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Amounts {
    Major,
    Minor,
}

#[derive(Clone, Copy, Debug, PartialEq, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum HiddenRows {
    Include,
    Skip,
}

/// `FIELD:CELL=VALUE`: reads one cell of a field as another value. The value `skip` leaves the row out.
#[derive(Clone, Debug)]
pub struct Translation {
    pub(crate) field: String,
    /// In lower case.
    pub(crate) cell: String,
    pub(crate) value: String,
}

impl Translation {
    pub(crate) fn applies_to(&self, field: &str, cell: &str) -> bool {
        self.field == field && cell.chars().flat_map(char::to_lowercase).eq(self.cell.chars())
    }

    pub(crate) fn skips(&self) -> bool {
        self.value.eq_ignore_ascii_case("skip")
    }
}

impl FromStr for Translation {
    type Err = Message;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parts =
            text.split_once(':').and_then(|(field, rest)| Some((field, rest.rsplit_once('=')?)));
        let (field, (cell, value)) =
            parts.ok_or(message!("bad_translation", "must be written as field:cell=value"))?;
        let cell = cell.trim().chars().flat_map(char::to_lowercase).collect();
        Ok(Self { field: field.trim().into(), cell, value: value.trim().into() })
    }
}
