//! Ids that Perks assigns: a number in the database and a string in JSON.

use std::fmt;
use std::str::FromStr;

use postgres_types::{FromSql, ToSql};
use serde_with::{DeserializeFromStr, SerializeDisplay};
use utoipa::ToSchema;

use crate::message;
use crate::message::Message;

macro_rules! ids {
    ($number:ty: $($name:ident),*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, ToSql, FromSql)]
        #[derive(SerializeDisplay, DeserializeFromStr, ToSchema)]
        #[postgres(transparent)]
        #[schema(value_type = String, pattern = "^[0-9]{1,18}$")]
        pub struct $name(pub $number);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }

        impl FromStr for $name {
            type Err = Message;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                text.parse().map(Self).map_err(|_| message!("not_an_id", "must be an id that Perks gave out"))
            }
        }
    )*};
}

ids!(i64: BatchId, CampaignId, CheckupId, EndpointId, EntryId, JobId, KeyId, ListId);
// A lot is numbered within its wallet.
ids!(i32: LotId);

/// The narrow key behind a user's text id. It never leaves the product on its own.
pub(crate) type UserKey = i64;

/// Ids that are made of what finds the row, so that its table needs no second index.
macro_rules! numbered_within_a_user {
    ($($name:ident),*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, SerializeDisplay, DeserializeFromStr)]
        pub struct $name {
            pub(crate) user: UserKey,
            pub(crate) number: i32,
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}-{}", self.user, self.number)
            }
        }

        impl ToSchema for $name {}

        impl utoipa::PartialSchema for $name {
            fn schema() -> utoipa::openapi::RefOr<utoipa::openapi::Schema> {
                String::schema()
            }
        }

        impl FromStr for $name {
            type Err = Message;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                let parse = |(user, number): (&str, &str)| {
                    Some(Self { user: user.parse().ok()?, number: number.parse().ok()? })
                };
                text.split_once('-')
                    .and_then(parse)
                    .ok_or(message!("not_an_id", "must be an id that Perks gave out"))
            }
        }
    )*};
}

numbered_within_a_user!(DeferralId, GiftId);
