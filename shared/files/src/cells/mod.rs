//! Values as people and spreadsheets write them. What could mean two things is refused.

pub mod numbers;
pub mod times;

use std::str::FromStr;

use perks_core::message;
use perks_core::message::Message;
use regex::regex;

pub type Parsed<T> = Result<T, Message>;

/// How databases and programs export a value that is not there.
pub fn is_missing(cell: &str) -> bool {
    matches!(cell, "" | "\\N" | "NaN" | "NaT" | "None" | "undefined" | "(null)")
        || cell.eq_ignore_ascii_case("null")
        || cell.starts_with("0000-00-00")
}

/// A line that a database client prints around its rows, or that is left of pasting from a chat.
pub fn is_decoration(line: &str) -> bool {
    regex!(
        r"(?x)^(?: \(?[0-9,]+\ rows?(?:\ (?:affected|selected\.|in\ set.*))?\)? | \([0-9,]+개\ 행\)
            | [+:]?-{3}[-+:\s]* | ```.* )$"
    )
    .is_match(line)
}

/// What a spreadsheet's line of totals has where the id should be.
pub fn is_total(cell: &str) -> bool {
    cell.starts_with(|first: char| "GSTgst".contains(first) || !first.is_ascii())
        && regex!(r"(?i)^(?:(?:grand |sub-?)?totals?|합 ?계|총 ?계|소 ?계|총합계?)(?: ?[:(].*| [0-9].*)?$|^총 ?[0-9,]+ ?[건명]$")
            .is_match(cell)
}

pub fn text<T: FromStr<Err: Into<Message>>>(cell: &str) -> Parsed<T> {
    cell.parse().map_err(Into::into)
}

pub fn id<T: FromStr<Err: Into<Message>>>(cell: &str) -> Parsed<T> {
    // The apostrophe is how an export keeps an id from running as a formula.
    if let Some(id) = cell.strip_prefix('\'').filter(|id| crate::write::looks_like_a_formula(id)) {
        return text(id);
    }
    if !cell.contains(['.', '+', '=', '#']) {
        return text(cell);
    }
    if regex!(r"^[0-9]([.,][0-9]+)?[eE]\+[0-9]+$").is_match(cell) {
        return Err(message!(
            "rounded_id",
            "a spreadsheet has rounded this id; format the column as text and export it again"
        ));
    }
    if regex!(r"^#(N/A|[A-Z/0]+[!?]|#+)$").is_match(cell) {
        return Err(message!("spreadsheet_error", "is a spreadsheet error, not an id"));
    }
    // `="00123"` is how a CSV file keeps Excel from dropping zeros; `123.0` is a number's export.
    text(&regex!(r#"^="(.*)"$|^([0-9]+)\.0+$"#).replace(cell, "$1$2"))
}

pub fn flag(cell: &str) -> Option<bool> {
    match cell.to_lowercase().as_str() {
        "true" | "t" | "yes" | "y" | "1" | "1.0" | "예" => Some(true),
        "false" | "f" | "no" | "n" | "0" | "0.0" | "아니오" | "아니요" => Some(false),
        _ => None,
    }
}

/// One of a few words, in any case.
pub fn word<T: serde::de::DeserializeOwned>(cell: &str) -> Option<T> {
    let upper = cell.to_uppercase().replace("CANCELED", "CANCELLED");
    T::deserialize(serde::de::value::StrDeserializer::<serde::de::value::Error>::new(&upper)).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_are_kept_exactly_unless_a_spreadsheet_spoiled_them() {
        for (cell, meant) in [
            ("00123", Some("00123")),
            ("a.b+c@example.com", Some("a.b+c@example.com")),
            ("12e45", Some("12e45")),
            ("=\"00123\"", Some("00123")),
            ("9.00720E+15", None),
            ("#N/A", None),
        ] {
            assert_eq!(id::<String>(cell).ok().as_deref(), meant, "{cell}");
        }
    }
}
