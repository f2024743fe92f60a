//! What a cell's number format adds to the meaning of its value.

use calamine::Style;
use chrono::{NaiveDateTime, NaiveTime};

/// Excel keeps 15 digits of a number and turns the rest to zeros.
const EXACT_BELOW: f64 = 1e15;

#[derive(Debug, PartialEq)]
pub enum NumberFormat {
    General,
    /// Such as `0000-0000`, which shows a number as a code. Each `None` is the place of a digit.
    Digits(Vec<Option<char>>),
    /// Such as `#,##0.00`, which says that 48 is not a count of cents.
    WithDecimals,
    /// It shows the hours, so midnight is an instant and not a whole day.
    WithTime,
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
        for part in pattern!(r#""([^"]*)"|\\(.)|\[[^\]]*\]|[_*].|(.)"#).captures_iter(for_positives)
        {
            if let Some(text) = part.get(1).or(part.get(2)) {
                shown.extend(text.as_str().chars().map(Some));
            } else if let Some(symbol) =
                part.get(3).and_then(|symbol| symbol.as_str().chars().next())
            {
                symbols.push(symbol);
                shown.push(Some(symbol).filter(|&symbol| symbol != '0'));
            }
        }
        if symbols.contains(['h', 'H']) {
            Self::WithTime
        } else if symbols.contains(".00") {
            Self::WithDecimals
        } else if symbols.contains("00") && symbols.chars().all(|symbol| "0- ".contains(symbol)) {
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
fn fill(shown: &[Option<char>], number: f64) -> String {
    let places = shown.iter().filter(|place| place.is_none()).count();
    let digits = format!("{number:0places$}");
    let (mut rest, mut width) = (digits.as_str(), digits.len() + 1 - places);
    shown.iter().fold(String::new(), |mut text, place| {
        match place {
            Some(literal) => text.push(*literal),
            None => {
                text += &rest[..width];
                (rest, width) = (&rest[width..], 1);
            }
        }
        text
    })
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
            ("#,##0", 12_000.0, "12000"),
            (r#"#,##0"원";[Red]\-#,##0"#, 9_900.0, "9900"),
            ("[$$-409]#,##0.00", 48.0, "48.00"),
            ("General", 0.1 + 0.2, "0.3"),
        ] {
            assert_eq!(NumberFormat::parse(code).number(number), text, "{code}");
        }
    }
}
