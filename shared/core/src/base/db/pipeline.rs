//! Sending several statements without waiting for the reply to any.

use std::task::Poll;

use deadpool_postgres::Object;
use futures_util::future::{join_all, try_join_all};
use futures_util::{FutureExt, poll};
use postgres_types::ToSql;
use tokio_postgres::Statement;

use super::{Rows, Sql};
use crate::Result;

/// The replies, or the first failure. The outer error is that a statement could not be prepared, and
/// then none has run.
pub async fn pipeline(client: &Object, statements: &[Sql]) -> Result<Result<Vec<Rows>>> {
    // All are prepared before any is sent, or a cached statement would overtake a new one.
    let prepared =
        try_join_all(statements.iter().map(|statement| prepare(client, statement))).await?;

    let mut sent = Vec::with_capacity(statements.len());
    for (statement, prepared) in statements.iter().zip(&prepared) {
        let mut reply = run(client, statement, prepared.as_ref()).boxed();
        // The first poll sends it. One that cannot even be encoded must not be followed by COMMIT.
        if let Poll::Ready(early) = poll!(&mut reply) {
            let failed = early.is_err();
            sent.push(std::future::ready(early).boxed());
            if failed {
                break;
            }
        } else {
            sent.push(reply);
        }
    }
    Ok(join_all(sent).await.into_iter().collect())
}

async fn prepare(client: &Object, statement: &Sql) -> Result<Option<Statement>> {
    if statement.is_script {
        return Ok(None);
    }
    Ok(Some(client.prepare_cached(&statement.text).await?))
}

async fn run(client: &Object, statement: &Sql, prepared: Option<&Statement>) -> Result<Rows> {
    let Some(prepared) = prepared else {
        client.batch_execute(&statement.text).await?;
        return Ok(Rows::default());
    };
    let params: Vec<_> = statement.params.iter().map(|p| &**p as &(dyn ToSql + Sync)).collect();
    Ok(Rows(client.query(prepared, &params).await?))
}
