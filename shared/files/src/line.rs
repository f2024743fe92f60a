//! One line below the header, read a field at a time.

use std::str::FromStr;

use chrono_tz::Tz;
use csv::StringRecord;
use perks_core::access::{PaidUntil, check_as_of};
use perks_core::birthday::Birthday;
use perks_core::message;
use perks_core::message::Message;
use perks_core::time::{Moment, Time};
use perks_core::values::Currency;
use serde::de::DeserializeOwned;

use crate::Options;
use crate::cells::{self, Parsed, times};
use crate::header::{Header, HeadingZone};

const SHOWN_CHARS: usize = 40;
const FLAG_WORDS: &[&str] = &["true", "false"];

pub struct Line<'a> {
    pub(crate) header: &'a Header,
    pub(crate) cells: &'a StringRecord,
    pub(crate) options: &'a Options,
}

/// Why a line cannot be read.
pub struct Problem {
    pub(crate) text: Message,
    /// Set if translating the cell would mend it.
    pub(crate) word: Option<Box<Word>>,
}

/// A cell that is not one of the words that its field takes.
#[derive(Debug, PartialEq)]
pub struct Word {
    pub field: &'static str,
    pub cell: String,
    pub choices: &'static [&'static str],
}

impl From<Message> for Problem {
    fn from(text: Message) -> Self {
        Self { text, word: None }
    }
}

pub(crate) fn about_cell(field: &str, cell: &str, problem: Message) -> Message {
    let shown: String = cell.chars().take(SHOWN_CHARS).collect();
    let cell = if shown.is_empty() { field.to_owned() } else { format!("{field} {shown:?}") };
    message!("bad_cell", "{cell}: {problem}", cell, problem)
}

pub(crate) type Read<T> = Result<T, Problem>;

impl Line<'_> {
    fn written(&self, field: &str) -> &str {
        self.header.cell(self.cells, field)
    }

    fn translated(&self, field: &str) -> Option<&str> {
        let mut translations = self.options.values.iter();
        translations
            .rfind(|one| one.applies_to(field, self.written(field)))
            .map(|one| one.value.as_str())
    }

    pub(crate) fn is_skipped(&self) -> bool {
        let mut translations = self.options.values.iter();
        translations.any(|one| one.skips() && one.applies_to(&one.field, self.written(&one.field)))
    }

    /// None if it is empty, or stands for nothing.
    pub(crate) fn cell(&self, field: &str) -> Option<&str> {
        match self.translated(field) {
            Some(value) => Some(value).filter(|value| !value.is_empty()),
            None => Some(self.written(field)).filter(|cell| !cells::is_missing(cell)),
        }
    }

    fn complain(&self, field: &str, problem: Message) -> Message {
        about_cell(field, self.translated(field).unwrap_or(self.written(field)), problem)
    }

    fn unknown_word(
        &self,
        field: &'static str,
        choices: &'static [&str],
        problem: Message,
    ) -> Problem {
        let word = Word { field, cell: self.written(field).into(), choices };
        Problem { text: self.complain(field, problem), word: Some(Box::new(word)) }
    }

    pub(crate) fn optional<T>(
        &self,
        field: &str,
        parse: impl Fn(&str) -> Parsed<T>,
    ) -> Read<Option<T>> {
        Ok(self
            .cell(field)
            .map(parse)
            .transpose()
            .map_err(|problem| self.complain(field, problem))?)
    }

    pub(crate) fn required<T>(
        &self,
        field: &'static str,
        read: impl Fn(&Self, &'static str) -> Read<Option<T>>,
    ) -> Read<T> {
        read(self, field)?
            .ok_or_else(|| self.unknown_word(field, &[], message!("is_required", "is required")))
    }

    pub(crate) fn id<T: FromStr<Err: Into<Message>>>(
        &self,
        field: &'static str,
    ) -> Read<Option<T>> {
        if self.translated(field).is_none() && cells::is_total(self.written(field)) {
            return Err(self.unknown_word(
                field,
                &[],
                message!("totals_line", "looks like a line of totals, not an id"),
            ));
        }
        self.optional(field, cells::id)
    }

    pub(crate) fn word<T: DeserializeOwned>(
        &self,
        field: &'static str,
        choices: &'static [&str],
    ) -> Read<Option<T>> {
        self.one_of(field, choices, cells::word)
    }

    pub(crate) fn flag(&self, field: &'static str) -> Read<Option<bool>> {
        self.one_of(field, FLAG_WORDS, cells::flag)
    }

    /// A flag that many systems keep as the time at which it was set, with a placeholder until then.
    pub(crate) fn happened(&self, field: &'static str) -> Read<Option<bool>> {
        let is_real = |time: Moment| (1971..9000).contains(&time.year());
        self.one_of(field, FLAG_WORDS, |cell| {
            cells::flag(cell).or_else(|| self.parse_time(cell, None).ok().map(is_real))
        })
    }

    pub(crate) fn one_of<T>(
        &self,
        field: &'static str,
        choices: &'static [&str],
        parse: impl Fn(&str) -> Option<T>,
    ) -> Read<Option<T>> {
        let unknown = || {
            let words = choices.join(", ");
            self.unknown_word(
                field,
                choices,
                message!("must_be_one_of", "must be one of {words}", words),
            )
        };
        self.cell(field).map(|cell| parse(cell).ok_or_else(unknown)).transpose()
    }

    pub(crate) fn currency(&self) -> Read<Option<Currency>> {
        Ok(self.optional("currency", cells::text)?.or_else(|| self.options.currency.clone()))
    }

    /// A time at which something happened. A bare date is the start of that day.
    pub(crate) fn time(&self, field: &str) -> Read<Option<Moment>> {
        self.optional(field, |cell| self.placed(field, cell, Moment::start)?.checked())
    }

    pub(crate) fn paid_until(&self) -> Read<Option<PaidUntil>> {
        self.optional("paid_until", |cell| {
            if ["forever", "infinity"].iter().any(|word| cell.eq_ignore_ascii_case(word)) {
                return Ok(PaidUntil::Forever);
            }
            self.placed("paid_until", cell, Moment::end)?.try_into()
        })
    }

    pub(crate) fn birthday(&self) -> Read<Option<Birthday>> {
        self.optional("birthday", |cell| times::birthday(cell, self.options.date_format.as_deref()))
    }

    pub(crate) fn as_of(&self) -> Read<Option<Moment>> {
        let as_of = self.time("as_of")?;
        // The business time zone is not known here, so a time that needs it gets the earliest.
        if let Some((time, now)) = as_of.zip(self.options.now) {
            let earliest = time.start(Tz::Pacific__Kiritimati);
            check_as_of(earliest, now).map_err(|problem| self.complain("as_of", problem))?;
        }
        Ok(as_of)
    }

    /// An instant, if the file's own zone is known.
    fn placed(&self, field: &str, cell: &str, place: fn(Moment, Tz) -> Time) -> Parsed<Moment> {
        let zone = match (self.header.zone(field), self.options.time_zone) {
            (HeadingZone::Stated(zone), _) => Some(zone),
            (HeadingZone::Unclear, None) => return Err(times::UNCLEAR_ZONE),
            (_, zone) => zone,
        };
        let moment = self.parse_time(cell, zone)?;
        let zone = zone.filter(|_| moment.checked().is_ok());
        Ok(zone.map_or(moment, |zone| Moment::Instant(place(moment, zone))))
    }

    fn parse_time(&self, cell: &str, zone: Option<Tz>) -> Parsed<Moment> {
        times::time(cell, self.options.date_format.as_deref(), zone)
    }
}
