//! Ids that Perks assigns: a number in the database and a string in JSON.

use postgres_types::{FromSql, ToSql};
use serde_with::{DeserializeFromStr, SerializeDisplay};
use utoipa::ToSchema;

macro_rules! ids {
    ($number:ty: $($name:ident),*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, ToSql, FromSql)]
        #[derive(SerializeDisplay, DeserializeFromStr, ToSchema)]
        #[postgres(transparent)]
        #[schema(value_type = String, pattern = "^[0-9]{1,18}$")]
        pub struct $name(pub $number);

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.0.fmt(f)
            }
        }

        impl std::str::FromStr for $name {
            type Err = &'static str;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                text.parse().map(Self).map_err(|_| "must be an id that Perks gave out")
            }
        }
    )*};
}

ids!(i64: BatchId, CampaignId, EntryId, JobId, KeyId, ListId);
// A lot is numbered within its wallet.
ids!(i32: LotId);

/// The narrow key behind a user's text id. It never leaves the product on its own.
pub(crate) type UserKey = i64;
