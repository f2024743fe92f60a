//! The indexes on tables that may already be large. A migration would stop every write to such a table while it built
//! one, so they are built concurrently, after the migrations and before the new functions start.

use crate::db::{LockSpace, Session, Sql, sql};
use crate::{Db, Error, Result};

/// Without this index, a search for part of a user's id or label reads every user.
pub(crate) const FOR_USER_SEARCH: &str = "users_by_any_part";

/// The name of each index, its kind, and what it is on.
const REQUIRED: [(&str, &str, &str); 9] = [
    // Finds the few currencies that there are without reading every payment.
    (
        "paid_by_currency",
        "INDEX",
        "perks.payments (currency, paid_at) WHERE status = 'PAID' AND currency IS NOT NULL",
    ),
    // Finds a user's redemptions from one batch, however many other gifts they have.
    (
        "redemptions_by_user",
        "INDEX",
        "perks.gifts (perks.batch_and_user(batch_id, user_key)) WHERE coalesce(batch_id, 0) > 0",
    ),
    (
        "one_redemption_per_reference",
        "UNIQUE INDEX",
        "perks.gifts (batch_id, serial, user_key, coalesce(reference_hash, '')) WHERE batch_id IS NOT NULL",
    ),
    // Finds the points that have expired and are not yet booked. Converted lots share one date, which is in the
    // settings. It is on an expression, so that no statement about one user can be answered with it.
    (
        "lots_by_expiry",
        "INDEX",
        "perks.lots ((CASE WHEN converted THEN '-infinity' ELSE expires_at END))
         WHERE live AND (converted OR expires_at IS NOT NULL)",
    ),
    ("users_by_birthday", "INDEX", "perks.users (birthday) WHERE birthday IS NOT NULL"),
    (
        "ledger_by_order_alone",
        "INDEX",
        "perks.ledger (hashtext(order_id)) WHERE hashtext(order_id) IS NOT NULL",
    ),
    // An erasure finds a user's id with these three.
    ("claims_by_reference", "INDEX", "perks.gifts (reference) WHERE reference IS NOT NULL"),
    (
        "admin_log_by_subject",
        "INDEX",
        "perks.admin_log ((coalesce(detail ->> 'user_id', subject)))",
    ),
    (
        "replies_by_user",
        "INDEX",
        "perks.idempotency USING gin (perks.users_in_reply(reply) jsonb_path_ops) WHERE reply LIKE '%\"user_id\"%'",
    ),
];

pub(crate) async fn build_missing(db: &Db) -> Result<()> {
    let mut session = db.session();
    // Waiting for this lock would deadlock, because a build waits for every statement that began before it.
    if !session.query(LockSpace::Indexes.try_for_the_session()).await?.value::<bool>()? {
        return Err(Error::Contended("another deployment is building the indexes".into()));
    }
    // A build may wait for a campaign's freeze, and no request waits behind it.
    session.query(Sql::script("SET lock_timeout = '1min'")).await?;
    let built = build_all(&mut session).await;
    let restored =
        session.query(Sql::script("RESET lock_timeout; SELECT pg_advisory_unlock_all()"));
    built.and(restored.await.map(drop))
}

async fn build_all(session: &mut Session) -> Result<()> {
    for (name, kind, on) in REQUIRED {
        build(session, name, kind, on).await?;
    }
    // An offer can be claimed once for each reference, which this index of schema 8 would refuse.
    let replaced = "one_redemption_per_user";
    if session.query(is_valid(replaced)).await?.optional_value::<bool>()?.is_some() {
        remove(session, replaced).await?;
    }
    if let Err(error) = build_for_user_search(session).await {
        tracing::warn!(%error, "search will be slower, until a later deployment builds its index");
    }
    Ok(())
}

async fn build_for_user_search(session: &mut Session) -> Result<()> {
    session.query(Sql::script("CREATE EXTENSION IF NOT EXISTS pg_trgm")).await?;
    let schema =
        sql!("SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'pg_trgm'");
    let schema: String = session.query(schema).await?.value()?;
    // A short pending list keeps both the search that reads it and the write that empties it brief.
    let on = format!(
        "perks.users USING gin (perks.searchable(id || ' ' || coalesce(label, '')) {schema}.gin_trgm_ops)
         WITH (gin_pending_list_limit = 1024)"
    );
    build(session, FOR_USER_SEARCH, "INDEX", &on).await
}

/// No row if there is no such index, and false if its build was cut off.
pub(crate) fn is_valid(name: &str) -> Sql {
    sql!(
        "SELECT indisvalid FROM pg_index WHERE indexrelid = to_regclass($1)",
        format!("perks.{name}")
    )
}

async fn build(session: &mut Session, name: &str, kind: &str, on: &str) -> Result<()> {
    match session.query(is_valid(name)).await?.optional_value()? {
        Some(true) => return Ok(()),
        Some(false) => remove(session, name).await?,
        None => {}
    }
    session.query(Sql::script(format!("CREATE {kind} CONCURRENTLY {name} ON {on}"))).await.map(drop)
}

async fn remove(session: &mut Session, name: &str) -> Result<()> {
    session.query(Sql::script(format!("DROP INDEX CONCURRENTLY perks.{name}"))).await.map(drop)
}
