//! The indexes that only make search quick. They take long to build on a large database, so they are built beside
//! the requests and not in a migration. Without them, search reads whole tables.

use crate::db::{Session, Sql, sql};
use crate::{Db, Result};

pub(crate) async fn build_missing(db: &Db) {
    let orders = build(
        db,
        "ledger_by_order_alone",
        "perks.ledger (hashtext(order_id)) WHERE hashtext(order_id) IS NOT NULL",
    )
    .await;
    for error in [orders, build_for_users(db).await].into_iter().filter_map(Result::err) {
        tracing::warn!(%error, "search will be slower, until a later deployment builds its index");
    }
}

async fn build_for_users(db: &Db) -> Result<()> {
    db.query(Sql::script("CREATE EXTENSION IF NOT EXISTS pg_trgm")).await?;
    let schema =
        sql!("SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'pg_trgm'");
    let schema: String = db.query(schema).await?.value()?;
    // A short pending list keeps both the search that reads it and the write that empties it brief.
    let on = format!(
        "perks.users USING gin (perks.searchable(id || ' ' || coalesce(label, '')) {schema}.gin_trgm_ops) WITH (gin_pending_list_limit = 1024)"
    );
    build(db, "users_by_any_part", &on).await
}

async fn build(db: &Db, name: &str, on: &str) -> Result<()> {
    let mut session = db.session();
    // A build waits for every older transaction, such as a campaign's freeze, and no request waits behind it.
    session.query(Sql::script("SET lock_timeout = '1min'")).await?;
    let built = build_in(&mut session, name, on).await;
    session.query(Sql::script("RESET lock_timeout")).await.and(built)
}

async fn build_in(session: &mut Session, name: &str, on: &str) -> Result<()> {
    let is_valid = sql!(
        "SELECT indisvalid FROM pg_index WHERE indexrelid = to_regclass($1)",
        format!("perks.{name}")
    );
    match session.query(is_valid).await?.optional_value()? {
        Some(true) => return Ok(()),
        // An earlier build was cut off.
        Some(false) => {
            session.query(Sql::script(format!("DROP INDEX CONCURRENTLY perks.{name}"))).await?;
        }
        None => {}
    }
    session.query(Sql::script(format!("CREATE INDEX CONCURRENTLY {name} ON {on}"))).await.map(drop)
}
