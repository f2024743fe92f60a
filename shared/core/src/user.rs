//! A user's row: the lock for their time and points, and the running totals of both.

use postgres_from_row::FromRow;

use crate::Result;
use crate::access::Access;
use crate::db::{Session, Sql, column, sql};
use crate::ids::UserKey;
use crate::points::Purse;
use crate::settings::Clock;
use crate::values::UserId;

#[derive(Clone, Debug, Default, FromRow)]
pub(crate) struct User {
    pub key: UserKey,
    pub closed: bool,
    pub gift_count: i32,
    #[from_row(flatten)]
    pub access: Access,
    #[from_row(flatten)]
    pub purse: Purse,
}

/// Creates those that are new. Sorted, so that two imports of the same users cannot deadlock.
pub(crate) fn create_missing(ids: Vec<UserId>) -> Sql {
    sql!(
        "INSERT INTO perks.users (id, free_from)
         SELECT DISTINCT new.id COLLATE \"C\", 'epoch'::timestamptz FROM unnest($1::text[]) AS new (id)
         WHERE (SELECT true FROM perks.users WHERE users.id = new.id) IS NULL
         ORDER BY 1 ON CONFLICT DO NOTHING",
        ids,
    )
}

pub(crate) fn lock(id: &UserId) -> Sql {
    sql!("SELECT * FROM perks.users WHERE id = $1 FOR NO KEY UPDATE", id.clone())
}

pub(crate) fn lock_key(key: UserKey) -> Sql {
    sql!("SELECT * FROM perks.users WHERE key = $1 FOR NO KEY UPDATE", key)
}

/// Locks a user who must exist, and then reads the clock.
pub(crate) async fn lock_known(tx: &mut Session, id: &UserId) -> Result<(User, Clock)> {
    let [user, clock] = tx.flight([lock(id), Clock::read()]).await?;
    Ok((user.optional()?.ok_or(crate::Error::NotFound("user"))?, clock.one()?))
}

/// Locks those that nobody else holds.
pub(crate) fn lock_available(keys: Vec<UserKey>) -> Sql {
    sql!(
        "SELECT key, closed, gift_count, paid_until, organization, free_from, free_micros,
                debt, lot_count, unconverted_rows, unconverted_sum
         FROM perks.users WHERE key = ANY($1) FOR NO KEY UPDATE SKIP LOCKED",
        keys,
    )
}

/// Stores the columns that Perks owns.
pub(crate) fn save(users: &[User]) -> Sql {
    sql!(
        "UPDATE perks.users
         SET version = version + 1, free_from = new.free_from, free_micros = new.free_micros,
             gift_count = new.gift_count, debt = new.debt, lot_count = new.lot_count,
             unconverted_rows = new.unconverted_rows, unconverted_sum = new.unconverted_sum
         FROM (
             SELECT unnest($1::bigint[]), unnest($2::timestamptz[]), unnest($3::bigint[]), unnest($4::integer[]),
                    unnest($5::bigint[]), unnest($6::integer[]), unnest($7::integer[]), unnest($8::bigint[])
         ) AS new (key, free_from, free_micros, gift_count, debt, lot_count, unconverted_rows, unconverted_sum)
         WHERE users.key = ANY(ARRAY[new.key])",
        column(users, |user| user.key),
        column(users, |user| user.access.free_from),
        column(users, |user| user.access.free_micros),
        column(users, |user| user.gift_count),
        column(users, |user| user.purse.debt),
        column(users, |user| user.purse.lot_count),
        column(users, |user| user.purse.unconverted_rows),
        column(users, |user| user.purse.unconverted_sum),
    )
}
