//! The function's database, as its environment describes it.

use perks_core::Db;

use crate::{Error, required};

/// An instance serves one event at a time, so it needs one connection.
pub async fn database() -> Result<Db, Error> {
    Ok(Db::from_url(&required("PERKS_DATABASE_URL")?, 1)?)
}
