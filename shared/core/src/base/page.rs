//! Keyset paging: a cursor is the sort key of the last row shown.

use postgres_from_row::FromRow;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::db::sql;
use crate::message;
use crate::values::BoundedInt;
use crate::{Db, Error, Result, limits};

const DEFAULT_ROWS: i64 = 100;

#[derive(Clone, Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// The `next_cursor` of the page before.
    pub cursor: Option<String>,
    /// Rows in a page; 100 unless given.
    #[param(value_type = Option<i64>, minimum = 1, maximum = 1000)]
    pub limit: Option<BoundedInt<1, { limits::PAGE_ROWS }>>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Page<T> {
    pub data: Vec<T>,
    /// Null on the last page.
    pub next_cursor: Option<String>,
}

impl Paging {
    pub fn new(cursor: Option<String>, rows: i64) -> Self {
        Self { cursor, limit: rows.clamp(1, limits::PAGE_ROWS).try_into().ok() }
    }

    /// The sort key to continue after.
    pub(crate) fn after<K: DeserializeOwned>(&self) -> Result<Option<K>> {
        self.cursor.as_deref().map(read_cursor).transpose()
    }

    /// How many rows to fetch: one more than is shown tells whether a page follows.
    pub(crate) fn fetch(&self) -> i64 {
        self.limit.map_or(DEFAULT_ROWS, BoundedInt::get) + 1
    }

    /// A page of a table that has an `id`.
    pub(crate) async fn newest_first<T: FromRow>(
        &self,
        db: &Db,
        table: &'static str,
        id: fn(&T) -> i64,
    ) -> Result<Page<T>> {
        let rows = sql!(
            format!("SELECT * FROM perks.{table} WHERE id < $1 ORDER BY id DESC LIMIT $2"),
            self.after()?.unwrap_or(i64::MAX),
            self.fetch(),
        );
        Ok(self.page(db.query(rows).await?.all()?, id))
    }

    pub(crate) fn page<T, K: Serialize>(&self, mut rows: Vec<T>, key: impl Fn(&T) -> K) -> Page<T> {
        let shown = self.fetch() as usize - 1;
        let next_cursor = (rows.len() > shown).then(|| cursor(&key(&rows[shown - 1])));
        rows.truncate(shown);
        Page { data: rows, next_cursor }
    }
}

pub(crate) fn cursor(key: &impl Serialize) -> String {
    hex::encode(serde_json::to_vec(key).expect("sort keys are plain values"))
}

pub(crate) fn read_cursor<K: DeserializeOwned>(cursor: &str) -> Result<K> {
    let key = hex::decode(cursor).ok().and_then(|json| serde_json::from_slice(&json).ok());
    key.ok_or_else(|| {
        Error::invalid(
            "cursor",
            message!("not_a_cursor", "must be the next_cursor of an earlier page"),
        )
    })
}

impl<T> Page<T> {
    pub fn map<U>(self, convert: impl FnMut(T) -> U) -> Page<U> {
        Page { data: self.data.into_iter().map(convert).collect(), next_cursor: self.next_cursor }
    }
}
