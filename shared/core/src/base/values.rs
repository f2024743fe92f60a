//! Text and numbers that are checked as they are read, so the rules never see a bad one.

use std::borrow::Cow;
use std::fmt;
use std::ops::Deref;
use std::str::FromStr;

use postgres_types::{FromSql, ToSql};
use serde::de::{self, Deserializer, Visitor};
use serde::{Deserialize, Serialize};
use serde_with::{DeserializeFromStr, SerializeDisplay};
use utoipa::openapi::{KnownFormat, ObjectBuilder, RefOr, Schema, SchemaFormat, Type};
use utoipa::{PartialSchema, ToSchema};

use crate::limits;
use crate::message;
use crate::message::Message;

macro_rules! text {
    ($(#[$doc:meta])* $name:ident, $max_bytes:expr, $allowed:expr) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, ToSql, FromSql)]
        #[derive(Serialize, Deserialize, ToSchema)]
        #[postgres(transparent)]
        #[serde(try_from = "String")]
        #[schema(min_length = 1)]
        pub struct $name(String);

        impl TryFrom<String> for $name {
            type Error = Message;

            fn try_from(text: String) -> Result<Self, Message> {
                check_text(&text, $max_bytes, $allowed).map(|()| Self(text))
            }
        }

        impl FromStr for $name {
            type Err = Message;

            fn from_str(text: &str) -> Result<Self, Message> {
                text.to_owned().try_into()
            }
        }

        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

text!(
    /// The host's id for a user: 1 to 128 bytes without control characters, kept exactly.
    UserId,
    limits::ID_BYTES,
    &[]
);
text!(
    /// The host's id for a payment or an order: 1 to 128 bytes without control characters.
    Reference,
    limits::ID_BYTES,
    &[]
);
text!(
    /// One line of up to 300 bytes.
    Name,
    limits::NAME_BYTES,
    &[]
);
text!(
    /// Free text of up to 4,000 bytes.
    Note,
    limits::NOTE_BYTES,
    &['\n', '\r', '\t']
);

fn check_text(text: &str, max_bytes: usize, allowed_controls: &[char]) -> Result<(), Message> {
    if text.is_empty() {
        Err(message!("must_not_be_empty", "must not be empty"))
    } else if text.len() > max_bytes {
        Err(too_long(max_bytes))
    } else if text.chars().any(|c| c.is_control() && !allowed_controls.contains(&c)) {
        Err(message!("control_characters", "must not contain control characters"))
    } else {
        Ok(())
    }
}

pub(crate) fn too_long(most: usize) -> Message {
    message!("too_long", "must be at most {most} bytes", most)
}

/// What the backend calls an offer: up to 64 letters from A to Z, digits, hyphens and underscores.
#[derive(Clone, Debug, PartialEq, ToSql, FromSql, SerializeDisplay, DeserializeFromStr, ToSchema)]
#[postgres(transparent)]
#[schema(pattern = "^[A-Za-z0-9_-]{1,64}$", example = "invited-a-friend")]
pub struct OfferKey(String);

impl FromStr for OfferKey {
    type Err = Message;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_plain =
            text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
        let key = (is_plain && (1..=64).contains(&text.len())).then(|| Self(text.to_owned()));
        key.ok_or(message!(
            "not_an_offer_key",
            "must be up to 64 letters from A to Z, digits, hyphens and underscores"
        ))
    }
}

impl fmt::Display for OfferKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// An ISO 4217 code, such as `USD`. It is read in either case and kept in capitals.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, ToSql, FromSql)]
#[derive(SerializeDisplay, DeserializeFromStr, ToSchema)]
#[postgres(transparent)]
#[schema(pattern = "^[A-Za-z]{3}$", example = "USD")]
pub struct Currency(String);

impl Currency {
    /// How many decimals its minor unit stands for: 2 for USD, 0 for KRW. None if it is unknown.
    pub fn decimals(&self) -> Option<u32> {
        iso_currency::Currency::from_code(&self.0)?.exponent().map(u32::from)
    }
}

impl FromStr for Currency {
    type Err = Message;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_code = text.len() == 3 && text.bytes().all(|byte| byte.is_ascii_alphabetic());
        let code = is_code.then(|| Self(text.to_ascii_uppercase()));
        code.ok_or(message!("not_a_currency", "must be a three-letter currency code, such as USD"))
    }
}

impl fmt::Display for Currency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A whole number from `MIN` to `MAX`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct BoundedInt<const MIN: i64, const MAX: i64>(i64);

pub type Amount = BoundedInt<1, { limits::AMOUNT }>;
pub type AmountOrZero = BoundedInt<0, { limits::AMOUNT }>;
pub type SignedAmount = BoundedInt<{ -limits::AMOUNT }, { limits::AMOUNT }>;
/// In a reward's unit.
pub type Budget = BoundedInt<1, { limits::BALANCE }>;
pub type Days = BoundedInt<1, { limits::GIFT_DAYS }>;
pub type GraceHours = BoundedInt<0, { limits::GRACE_HOURS }>;
/// A larger holdout would measure no better than its mirror image.
pub type HoldoutPercent = BoundedInt<1, 50>;
pub type HoldMinutes = BoundedInt<1, { limits::HOLD_MINUTES }>;
pub type LeadDays = BoundedInt<1, 365>;
pub type Months = BoundedInt<1, { limits::GIFT_MONTHS }>;

impl<const MIN: i64, const MAX: i64> BoundedInt<MIN, MAX> {
    pub fn get(self) -> i64 {
        self.0
    }

    fn rule() -> Message {
        let (least, most) = (MIN, MAX);
        message!("out_of_range", "must be a whole number from {least} to {most}", least, most)
    }
}

impl<const MIN: i64, const MAX: i64> ToSchema for BoundedInt<MIN, MAX> {
    fn name() -> Cow<'static, str> {
        format!("From{MIN}To{MAX}").replace('-', "Minus").into()
    }
}

impl<const MIN: i64, const MAX: i64> PartialSchema for BoundedInt<MIN, MAX> {
    fn schema() -> RefOr<Schema> {
        let whole = ObjectBuilder::new().schema_type(Type::Integer);
        let format = SchemaFormat::KnownFormat(KnownFormat::Int64);
        whole.format(Some(format)).minimum(Some(MIN)).maximum(Some(MAX)).into()
    }
}

impl<const MIN: i64, const MAX: i64> TryFrom<i64> for BoundedInt<MIN, MAX> {
    type Error = Message;

    fn try_from(number: i64) -> Result<Self, Message> {
        if (MIN..=MAX).contains(&number) { Ok(Self(number)) } else { Err(Self::rule()) }
    }
}

/// What is stored was checked before it was written.
impl<const MIN: i64, const MAX: i64> FromSql<'_> for BoundedInt<MIN, MAX> {
    fn from_sql(kind: &postgres_types::Type, raw: &[u8]) -> crate::db::record::Decoded<Self> {
        i64::from_sql(kind, raw).map(Self)
    }

    postgres_types::accepts!(INT8);
}

impl<const MIN: i64, const MAX: i64> FromStr for BoundedInt<MIN, MAX> {
    type Err = Message;

    fn from_str(text: &str) -> Result<Self, Message> {
        text.parse::<i64>().map_err(|_| Self::rule())?.try_into()
    }
}

impl<const MIN: i64, const MAX: i64> fmt::Display for BoundedInt<MIN, MAX> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl<'de, const MIN: i64, const MAX: i64> Deserialize<'de> for BoundedInt<MIN, MAX> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_i64(WholeVisitor)
    }
}

struct WholeVisitor<const MIN: i64, const MAX: i64>;

impl<const MIN: i64, const MAX: i64> Visitor<'_> for WholeVisitor<MIN, MAX> {
    type Value = BoundedInt<MIN, MAX>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a whole number from {MIN} to {MAX}")
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<Self::Value, E> {
        number.try_into().map_err(E::custom)
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Self::Value, E> {
        self.visit_i64(number.try_into().unwrap_or(i64::MAX))
    }
}

/// The rows of one import request.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Piece<T> {
    /// Up to 10,000.
    pub rows: Vec<T>,
}

impl<T> Piece<T> {
    pub(crate) fn into_rows(self) -> crate::Result<Vec<T>> {
        if self.rows.len() > limits::PIECE_ROWS {
            let problem = format!("must have at most {} rows", limits::PIECE_ROWS);
            return Err(crate::Error::invalid("rows", problem));
        }
        Ok(self.rows)
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Imported {
    /// Rows that were new or changed something.
    pub changed: usize,
    /// Rows that were already there, or older than what is stored.
    pub unchanged: usize,
}

impl Imported {
    pub(crate) fn of(rows: usize, changed: usize) -> Self {
        Self { changed, unchanged: rows - changed }
    }
}

impl std::ops::Add for Imported {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { changed: self.changed + other.changed, unchanged: self.unchanged + other.unchanged }
    }
}

/// Why something was given or taken back. It is shown in the user's history.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Reason {
    pub reason: Note,
}
