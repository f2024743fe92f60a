//! Checks every invariant, including the references that have no foreign key.
//!
//! Each check is one statement, and so one snapshot: the audit is safe on a live database.

use postgres_from_row::FromRow;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::db::sql;
use crate::page::{self, Page, Paging};
use crate::{Db, Result};

/// Each check starts with `-- check: ` and its rule, and returns a description of each violation.
const CHECKS: &[&str] = &[
    include_str!("access.sql"),
    include_str!("campaigns.sql"),
    include_str!("points.sql"),
    include_str!("coupons.sql"),
];

#[derive(Debug, FromRow, Serialize, Deserialize, ToSchema)]
pub struct Finding {
    pub rule: String,
    pub violations: i64,
    /// Up to five.
    pub examples: Vec<String>,
}

fn checks() -> impl Iterator<Item = (&'static str, &'static str)> {
    CHECKS
        .iter()
        .flat_map(|file| file.split("-- check: "))
        .filter_map(|check| check.split_once('\n'))
}

/// One check at a time, as a page, so that no request outlasts the gateway's 30 seconds.
pub async fn next(db: &Db, paging: &Paging) -> Result<Page<Finding>> {
    let number: usize = paging.after()?.unwrap_or(0);
    let mut rest = checks().skip(number);
    let Some((rule, query)) = rest.next() else {
        return Ok(Page { data: Vec::new(), next_cursor: None });
    };
    let next_cursor = rest.next().map(|_| page::cursor(&(number + 1)));
    Ok(Page { data: vec![check(db, rule, query).await?], next_cursor })
}

async fn check(db: &Db, rule: &'static str, query: &'static str) -> Result<Finding> {
    let summary = sql!(query.trim().trim_end_matches(';'), rule).inside(
        "WITH found (example) AS ({})
         SELECT $1::text AS rule, (SELECT count(*) FROM found) AS violations,
                ARRAY(SELECT example::text FROM found LIMIT 5) AS examples",
    );
    db.scan(summary).await?.one()
}

/// Every check, passed or not.
pub async fn run(db: &Db) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for (rule, query) in checks() {
        findings.push(check(db, rule, query).await?);
    }
    Ok(findings)
}
