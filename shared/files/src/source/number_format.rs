//! What a cell's number format adds to the meaning of its value.

use calamine::Style;
use chrono::{NaiveDateTime, NaiveTime};
use regex::regex;

/// Excel keeps 15 digits of a number and turns the rest to zeros.
const EXACT_BELOW: f64 = 1e15;

#[derive(Debug, PartialEq)]
pub enum NumberFormat {
    General,
    /// Such as `0000-0000`, which shows a number as a code.
    Digits(Vec<Place>),
    /// Such as `#,##0.00`, which says that 48 is not a count of cents.
    WithDecimals,
    /// It shows the hours, so midnight is an instant and not a whole day.
    WithTime,
}

#[derive(Debug, PartialEq)]
pub enum Place {
    /// `0`: a digit, or a zero once the digits have run out.
    Padded,
    /// `#`: a digit, or nothing.
    Unpadded,
    Text(char),
}

impl NumberFormat {
    pub fn of(style: &Style) -> Self {
        style
            .number_format
            .as_ref()
            .map_or(Self::General, |format| Self::parse(&format.format_code))
    }

    fn parse(code: &str) -> Self {
        let for_positives = code.split(';').next().unwrap_or_default();
        let (mut symbols, mut shown) = (String::new(), Vec::new());
        // Quoted or escaped text; a colour, a locale or padding; or a symbol.
        for part in regex!(r#""([^"]*)"|\\(.)|\[[^\]]*\]|[_*].|(.)"#).captures_iter(for_positives) {
            if let Some(text) = part.get(1).or(part.get(2)) {
                shown.extend(text.as_str().chars().map(Place::Text));
            } else if let Some(symbol) =
                part.get(3).and_then(|symbol| symbol.as_str().chars().next())
            {
                symbols.push(symbol);
                shown.push(match symbol {
                    '0' => Place::Padded,
                    '#' => Place::Unpadded,
                    other => Place::Text(other),
                });
            }
        }
        let has_prefix =
            matches!(shown.first(), Some(Place::Text(first)) if first.is_ascii_alphanumeric());
        let is_a_code = has_prefix || regex!("0[0#]|[0#]-[0#]").is_match(&symbols);
        if symbols.contains(['h', 'H']) {
            Self::WithTime
        } else if symbols.contains(".00") {
            Self::WithDecimals
        } else if is_a_code && regex!("^[- ]*[0#][-0# ]*$").is_match(&symbols) {
            Self::Digits(shown)
        } else {
            Self::General
        }
    }

    pub fn number(&self, number: f64) -> String {
        match self {
            _ if number.abs() >= EXACT_BELOW => format!("{number:E}").replace('E', "E+"),
            // A formula's result may be off in its sixteenth digit, which Excel never shows.
            _ if number.fract() != 0.0 => {
                format!("{number:.14e}").parse().unwrap_or(number).to_string()
            }
            Self::Digits(shown) if number >= 0.0 => fill(shown, number),
            Self::WithDecimals => format!("{number:.2}"),
            _ => number.to_string(),
        }
    }

    pub fn time(&self, time: NaiveDateTime) -> String {
        let is_a_day = time.time() == NaiveTime::MIN && *self != Self::WithTime;
        if is_a_day { time.date().to_string() } else { time.to_string() }
    }
}

/// The first place takes any digits that the others have no room for.
fn fill(shown: &[Place], number: f64) -> String {
    let first = shown.iter().position(|place| !matches!(place, Place::Text(_)));
    let (mut digits, mut backwards) = (number.to_string(), Vec::new());
    for (position, place) in shown.iter().enumerate().rev() {
        backwards.extend(match place {
            Place::Padded => digits.pop().or(Some('0')),
            Place::Unpadded => digits.pop(),
            Place::Text(text) => Some(*text),
        });
        if Some(position) == first {
            backwards.extend(digits.chars().rev());
        }
    }
    backwards.iter().rev().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_reads_as_its_format_means_it() {
        for (code, number, text) in [
            ("0000000000", 4_211_873.0, "0004211873"),
            (r"000\-0000", 42.0, "000-0042"),
            (r#""CP"000"#, 12_345.0, "CP12345"),
            ("0##-####-####", 1_012_345_678.0, "010-1234-5678"),
            (r##""0"#"##, 1_012_345_678.0, "01012345678"),
            (r#""CP"0"#, 12.0, "CP12"),
            ("###0", 12.0, "12"),
            ("#,##0", 12_000.0, "12000"),
            (r#"#,##0"원";[Red]\-#,##0"#, 9_900.0, "9900"),
            ("[$$-409]#,##0.00", 48.0, "48.00"),
            ("General", 0.1 + 0.2, "0.3"),
        ] {
            assert_eq!(NumberFormat::parse(code).number(number), text, "{code}");
        }
    }
}
