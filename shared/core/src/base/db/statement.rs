//! A statement with its parameters, and the rows that it returned.

use std::borrow::Cow;

use postgres_from_row::FromRow;
use postgres_types::{FromSqlOwned, ToSql};
use tokio_postgres::Row;

use super::Records;
use crate::{Error, Result};

pub(crate) struct Sql {
    pub text: Cow<'static, str>,
    pub params: Vec<Box<dyn ToSql + Send + Sync>>,
    /// A script is sent as text: it takes no parameters and may hold several statements.
    pub is_script: bool,
    /// Whether it stores an event while a webhook endpoint exists. The commit then wakes the event relay.
    pub wakes_relay: bool,
}

impl Sql {
    pub fn script(text: impl Into<Cow<'static, str>>) -> Self {
        Self { text: text.into(), params: Vec::new(), is_script: true, wakes_relay: false }
    }

    /// Adds a parameter, and returns what an outer query calls it.
    pub fn bind(&mut self, value: impl ToSql + Send + Sync + 'static) -> String {
        self.params.push(Box::new(value));
        format!("${}", self.params.len())
    }

    /// Puts this query inside another, at `{}`.
    pub fn inside(self, outer: &str) -> Self {
        Self { text: outer.replacen("{}", &self.text, 1).into(), ..self }
    }
}

macro_rules! sql {
    ($text:expr $(, $param:expr)* $(,)?) => {
        $crate::db::Sql { text: $text.into(), params: vec![$(Box::new($param)),*], is_script: false, wakes_relay: false }
    };
}
pub(crate) use sql;

/// One field of every row, as an array parameter for `unnest`. That costs a quarter as much in a
/// select list as in `FROM`, where each array is first copied into a table of its own.
pub(crate) fn column<'a, R, T>(rows: &'a [R], field: impl Fn(&'a R) -> T) -> Vec<T> {
    rows.iter().map(field).collect()
}

/// A statement that unnests its first parameters, which are these fields of the rows. For one row it is
/// sent with plain values in place of arrays, since PostgreSQL then starts it much sooner.
macro_rules! for_rows {
    ($text:expr, $rows:expr, |$row:ident| [$($field:expr),+ $(,)?] $(, $param:expr)* $(,)?) => {{
        static FOR_ONE_ROW: std::sync::LazyLock<String> = std::sync::LazyLock::new(|| $crate::db::without_arrays($text));
        match $rows {
            [$row] => $crate::db::sql!(FOR_ONE_ROW.as_str(), $($field,)+ $($param,)*),
            rows => $crate::db::sql!($text, $($crate::db::column(rows, |$row| $field),)+ $($param,)*),
        }
    }};
}
pub(crate) use for_rows;

/// `unnest($1::bigint[])` becomes `($1::bigint)`, and `ANY(ARRAY[new.key])` becomes `(new.key)`.
pub(crate) fn without_arrays(text: &str) -> String {
    text.replace("unnest(", "(").replace("[])", ")").replace("ANY(ARRAY[", "(").replace("])", ")")
}

#[derive(Default)]
pub(crate) struct Rows(pub Vec<Row>);

impl Rows {
    /// The array of records in one column of the first row.
    pub fn records<T: FromSqlOwned>(&self, column: &str) -> Result<Vec<T>> {
        let records = self.0.first().map(|row| row.try_get::<_, Records<T>>(column)).transpose()?;
        Ok(records.map_or_default(|records| records.0))
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn all<T: FromRow>(&self) -> Result<Vec<T>> {
        Ok(self.0.iter().map(T::try_from_row).collect::<Result<_, _>>()?)
    }

    pub fn optional<T: FromRow>(&self) -> Result<Option<T>> {
        Ok(self.0.first().map(T::try_from_row).transpose()?)
    }

    pub fn one<T: FromRow>(&self) -> Result<T> {
        self.optional()?.ok_or_else(no_row)
    }

    /// The first column of every row.
    pub fn values<T: FromSqlOwned>(&self) -> Result<Vec<T>> {
        Ok(self.0.iter().map(|row| row.try_get(0)).collect::<Result<_, _>>()?)
    }

    pub fn optional_value<T: FromSqlOwned>(&self) -> Result<Option<T>> {
        Ok(self.0.first().map(|row| row.try_get(0)).transpose()?)
    }

    pub fn value<T: FromSqlOwned>(&self) -> Result<T> {
        self.optional_value()?.ok_or_else(no_row)
    }
}

fn no_row() -> Error {
    Error::Internal("a query that always returns a row returned none".into())
}
