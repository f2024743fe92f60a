//! Counts of points, and amounts of money.

use perks_core::message;
use perks_core::values::Currency;
use regex::regex;

use super::Parsed;
use crate::Amounts;

/// A number as it was written.
#[derive(Default)]
struct Written {
    is_negative: bool,
    whole: String,
    fraction: String,
    /// A currency's sign or code, before or after it.
    symbol: String,
}

impl Written {
    /// `decimals` is how many the unit has, which tells whether `1.234` could be a fraction.
    fn parse(cell: &str, decimals: usize) -> Parsed<Self> {
        if cell.bytes().all(|byte| byte.is_ascii_digit()) {
            return Ok(Self { whole: cell.into(), ..Self::default() });
        }
        let cell = cell.replace('−', "-");
        let cell = regex!(r"^\((.*)\)$").replace(&cell, "-$1");
        let parts = regex!(
            r"(?x)^(?<sign>[+-]?) (?<before>[\p{Sc}A-Z]*) \s? (?<inner>-?) (?:
                (?<whole>[0-9]+ | [1-9][0-9]{0,2}(?:[,\s'’][0-9]{3})+) (?:\.(?<fraction>[0-9]+))?
                | (?<grouped>[0-9]+ | [1-9][0-9]{0,2}(?:[.\s'’][0-9]{3})+) (?:,(?<cents>[0-9]{1,2}))?
            ) \s? (?<after>[\p{Sc}A-Z원円]*)$"
        )
        .captures(&cell)
        .ok_or(message!("must_be_a_number", "must be a number"))?;
        let part = |names: [&str; 2]| -> String {
            names.iter().filter_map(|name| parts.name(name)).map(|found| found.as_str()).collect()
        };
        let (whole, fraction) = (part(["whole", "grouped"]), part(["fraction", "cents"]));
        if decimals != 3 && fraction.len() == 3 && whole.len() <= 3 && whole != "0" {
            return Err(message!(
                "fraction_or_thousands",
                "could be a fraction or thousands; write it without the point"
            ));
        }
        Ok(Self {
            is_negative: part(["sign", "inner"]).contains('-'),
            whole: whole.chars().filter(char::is_ascii_digit).collect(),
            fraction,
            symbol: part(["before", "after"]),
        })
    }

    /// `4800.0` is how a data tool writes a whole number.
    fn has_decimals(&self) -> bool {
        !matches!(self.fraction.as_str(), "" | "0")
    }

    fn is_in_won_or_bare(&self) -> bool {
        matches!(self.symbol.as_str(), "" | "₩" | "￦" | "원")
    }

    fn could_be_in(&self, currency: &Currency) -> bool {
        let code = currency.to_string();
        let usual = iso_currency::Currency::from_code(&code).map(|known| known.symbol().symbol);
        match self.symbol.as_str() {
            "" => true,
            "원" | "￦" => code == "KRW",
            "円" | "￥" => code == "JPY",
            symbol if symbol == code || usual.as_deref() == Some(symbol) => true,
            // Such as US$, or a bare $ where the usual sign is R$.
            symbol => (usual.and_then(|usual| usual.chars().last()))
                .and_then(|sign| symbol.strip_suffix(sign))
                .is_some_and(|country| code.starts_with(country)),
        }
    }

    /// With the point moved so many places to the right.
    fn scaled(&self, places: usize) -> Parsed<i64> {
        let fraction = self.fraction.trim_end_matches('0');
        if fraction.len() > places {
            return Err(if places == 0 {
                message!("must_be_a_whole_number", "must be a whole number")
            } else {
                message!("has_too_many_decimals", "has too many decimals")
            });
        }
        let digits = format!("{}{fraction:0<places$}", self.whole);
        let size: i64 = digits.parse().unwrap_or(i64::MAX);
        Ok(if self.is_negative { -size } else { size })
    }
}

pub fn whole(cell: &str) -> Parsed<i64> {
    cell.parse().or_else(|_| match Written::parse(cell, 0)? {
        written if written.is_in_won_or_bare() => written.scaled(0),
        _ => Err(message!("must_be_a_number", "must be a number")),
    })
}

/// In minor units.
pub fn money(cell: &str, currency: Option<&Currency>, amounts: Option<Amounts>) -> Parsed<i64> {
    let decimals = currency.and_then(Currency::decimals).map(|decimals| decimals as usize);
    let written = Written::parse(cell, decimals.unwrap_or(0))?;
    let places = match (currency, decimals, amounts) {
        (Some(currency), ..) if !written.could_be_in(currency) => {
            let currency = currency.to_string();
            return Err(message!("other_currency", "is not in {currency}", currency));
        }
        (_, _, Some(Amounts::Minor)) | (_, Some(0), _) => 0,
        (_, Some(decimals), Some(Amounts::Major)) => decimals,
        (None, _, None) if !written.has_decimals() && written.is_in_won_or_bare() => 0,
        (None, ..) => {
            return Err(message!(
                "needs_currency",
                "needs its currency; name it, such as --currency USD"
            ));
        }
        (Some(_), None, _) => {
            return Err(message!(
                "unknown_currency",
                "is in an unknown currency; give it in minor units, with --amounts minor"
            ));
        }
        (Some(_), Some(_), None) => {
            return Err(message!(
                "unclear_units",
                "could be in major units or in minor ones, such as cents; choose with --amounts major or --amounts minor"
            ));
        }
    };
    written.scaled(places)
}

/// Whether this amount shows that its file counts in dollars, say, and not in cents.
pub fn shows_major_units(cell: &str, currency: &Currency) -> bool {
    let decimals = currency.decimals().unwrap_or(0) as usize;
    decimals > 0
        && Written::parse(cell, decimals)
            .is_ok_and(|written| written.has_decimals() || !written.symbol.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_read_as_meant_or_refused() {
        for (cell, meant) in [
            ("12,000", Some(12_000)),
            ("12,000.00", Some(12_000)),
            ("1.200.000", Some(1_200_000)),
            ("12 000", Some(12_000)),
            ("12.0", Some(12)),
            ("12,00", Some(12)),
            ("₩12,000", Some(12_000)),
            ("(1,500)", Some(-1_500)),
            ("12.000", None),
            ("14.5", None),
            ("1,2345", None),
            ("$12.00", None),
        ] {
            assert_eq!(whole(cell).ok(), meant, "{cell}");
        }
    }

    #[test]
    fn money_is_read_in_minor_units_or_refused_with_the_option_that_reads_it() {
        let (major, minor) = (Some(Amounts::Major), Some(Amounts::Minor));
        for (cell, currency, amounts, meant) in [
            ("48", "USD", major, Ok(4_800)),
            ("9.9", "USD", major, Ok(990)),
            ("$1,234.56", "USD", major, Ok(123_456)),
            ("1.234,56 €", "EUR", major, Ok(123_456)),
            ("-$9.99", "USD", major, Ok(-999)),
            ("9.990000", "USD", major, Ok(999)),
            ("1.250", "KWD", major, Ok(1_250)),
            ("4800.0", "USD", minor, Ok(4_800)),
            ("19800.00", "KRW", None, Ok(19_800)),
            ("19,800원", "", None, Ok(19_800)),
            ("48.00", "", None, Err("--currency")),
            ("48", "", major, Err("--currency")),
            ("48", "USD", None, Err("--amounts")),
            ("9.99", "USD", minor, Err("whole number")),
            ("9.9999", "USD", major, Err("too many decimals")),
            ("€9.99", "USD", major, Err("is not in USD")),
            ("R$9,99", "USD", major, Err("is not in USD")),
            ("A$9.99", "USD", major, Err("is not in USD")),
            ("US$9.99", "USD", major, Ok(999)),
            ("A$9.99", "AUD", major, Ok(999)),
            ("R$9,99", "BRL", major, Ok(999)),
        ] {
            match (money(cell, currency.parse().ok().as_ref(), amounts), meant) {
                (Err(said), Err(part)) => {
                    assert!(said.to_string().contains(part), "{cell}: {said}");
                }
                (read, meant) => assert_eq!(read.ok(), meant.ok(), "{cell}"),
            }
        }
    }
}
