//! Codes: how they are drawn, and how what a user types is matched to one.

use std::fmt;
use std::str::FromStr;

use rand::TryRng;
use rand::rngs::SysRng;
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;
use utoipa::ToSchema;

use crate::message;
use crate::message::Message;
use crate::values::too_long;
use crate::{Error, Result, limits};

/// Without 0, 1, I, L and O, which are misread, and U, which makes words.
const ALPHABET: &[u8; 30] = b"23456789ABCDEFGHJKMNPQRSTVWXYZ";

/// A code as printed or typed. Case, spaces, hyphens and full-width forms do not matter.
#[derive(Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "String")]
#[schema(min_length = 1)]
pub struct Code(String);

impl TryFrom<String> for Code {
    type Error = Message;

    fn try_from(text: String) -> Result<Self, Message> {
        if text.len() > limits::CODE_BYTES {
            return Err(too_long(limits::CODE_BYTES));
        }
        let code = Self(text.trim().to_owned());
        if code.0.chars().any(char::is_control) {
            Err(message!("control_characters", "must not contain control characters"))
        } else if code.spelling().is_empty() {
            Err(message!("must_not_be_empty", "must not be empty"))
        } else {
            Ok(code)
        }
    }
}

impl FromStr for Code {
    type Err = Message;

    fn from_str(text: &str) -> Result<Self, Message> {
        text.to_owned().try_into()
    }
}

/// A code is worth money, so it stays out of logs.
impl fmt::Debug for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Code(..)")
    }
}

impl Code {
    pub fn printed(&self) -> &str {
        &self.0
    }

    /// What identifies a code.
    pub(super) fn spelling(&self) -> String {
        spelling(&self.0)
    }

    /// What finds it, even when look-alikes were mistyped.
    pub(super) fn folded(&self) -> String {
        fold(&self.spelling())
    }

    /// Of the codes that fold as this one does, the exact spelling, or else the only one.
    pub(super) fn pick<T>(&self, mut alike: Vec<T>, spelling_of: impl Fn(&T) -> &str) -> Option<T> {
        let spelling = self.spelling();
        let exact = alike.iter().position(|code| spelling_of(code) == spelling);
        exact.or((alike.len() == 1).then_some(0)).map(|position| alike.swap_remove(position))
    }
}

pub(super) fn spelling(text: &str) -> String {
    let is_separator = |c: &char| {
        c.is_whitespace()
            || matches!(c, '-' | '\u{2010}'..='\u{2015}' | '−' | '\u{ad}' | '\u{200b}' | '\u{feff}')
    };
    text.nfkc().filter(|c| !is_separator(c)).flat_map(char::to_uppercase).collect()
}

pub(super) fn fold(spelling: &str) -> String {
    spelling.replace('O', "0").replace(['I', 'L'], "1")
}

/// How many codes with this many random characters can be out before a guess has a fair chance.
pub(super) fn safe_count(length: i32) -> i64 {
    (ALPHABET.len() as i64).saturating_pow(length as u32) / limits::GUESSES_PER_HIT
}

/// From the operating system's generator.
pub(super) fn draw(count: usize, length: usize) -> Result<Vec<String>> {
    // Bytes past the last whole run of the alphabet would favour its first letters.
    let fair = |byte: &u8| usize::from(*byte) < 256 / ALPHABET.len() * ALPHABET.len();
    let (mut letters, mut noise) = (Vec::new(), [0; 4096]);
    while letters.len() < count * length {
        SysRng.try_fill_bytes(&mut noise).map_err(|error| Error::Internal(error.to_string()))?;
        letters.extend(
            noise.into_iter().filter(fair).map(|byte| ALPHABET[usize::from(byte) % ALPHABET.len()]),
        );
    }
    Ok(letters
        .chunks(length)
        .take(count)
        .map(|code| String::from_utf8_lossy(code).into_owned())
        .collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_typed_folds_to_what_was_printed() {
        let folded = |text: &str| text.parse::<Code>().unwrap().folded();
        for typed in
            [" fall 7k3m9qx2 ", "ＦＡＬＬ－７Ｋ３Ｍ９ＱＸ２", "FA11–7K3M 9QX2", "faIl7k3m9qx2\n"]
        {
            assert_eq!(folded(typed), folded("FALL-7K3M9QX2"), "{typed}");
        }
    }

    #[test]
    fn letters_are_drawn_evenly() {
        let letters = draw(300_000, 10).unwrap().concat();
        for letter in ALPHABET {
            assert!((97_500..102_500).contains(&letters.matches(char::from(*letter)).count()));
        }
    }
}
