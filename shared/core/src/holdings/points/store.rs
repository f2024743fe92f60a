//! Storing wallets, one or thousands alike.

use postgres_types::Json;

use super::entry::Entry;
use super::load::Loaded;
use super::lot::Lot;
use super::set_aside::{Hold, Pending};
use super::{Partial, Wallet, events};
use crate::clock::Clock;
use crate::db::{Changes, Sql, for_rows};
use crate::ids::UserKey;
use crate::user;

pub(crate) fn wallets(wallets: &[Wallet<Partial>], clock: &Clock) -> Changes {
    let mut changes = Changes::default();
    add(&mut changes, wallets, clock);
    changes
}

/// Adds the users' rows, and whatever changed in their wallets.
pub(crate) fn add(changes: &mut Changes, wallets: &[Wallet<Partial>], clock: &Clock) {
    if !wallets.is_empty() {
        changes.guard(user::store(&wallets.iter().map(|wallet| &wallet.user).collect::<Vec<_>>()));
        add_contents(changes, wallets, clock);
    }
}

/// The same for a whole wallet, which is read without its user's free time.
pub(super) fn add_whole(changes: &mut Changes, Loaded { wallet, clock, .. }: Loaded) {
    changes.guard(user::store_points(&wallet.user));
    add_contents(changes, &[wallet], &clock);
}

fn add_contents<L>(changes: &mut Changes, wallets: &[Wallet<L>], clock: &Clock) {
    let (mut new, mut changed, mut entries) = (Vec::new(), Vec::new(), Vec::new());
    for wallet in wallets {
        new.extend(wallet.lots.iter().filter(|lot| lot.number > wallet.stored_lots));
        let positions = wallet.changed.iter().flat_map(|&number| wallet.position(number));
        changed.extend(positions.map(|position| &wallet.lots[position]));
        entries.extend(
            wallet.entries.iter().map(|entry| NewEntry { user_key: wallet.user.key, entry }),
        );
    }
    changes.write((!new.is_empty()).then(|| insert_lots(&new)));
    changes.write((!changed.is_empty()).then(|| update_lots(&changed)));
    changes.write((!entries.is_empty()).then(|| insert_entries(&entries)));
    let holds = wallets.iter().flat_map(|wallet| &wallet.holds);
    let (new, stored): (Vec<_>, Vec<_>) = holds.partition(|hold| hold.id.is_none());
    let ended = Vec::from_iter(stored.into_iter().filter(|hold| !hold.is_open()));
    changes.write((!new.is_empty()).then(|| insert_holds(&new, clock)));
    changes.write((!ended.is_empty()).then(|| end_holds(&ended)));

    let pending = wallets.iter().flat_map(|wallet| &wallet.pending);
    let (new, stored): (Vec<_>, Vec<_>) = pending.partition(|row| row.id.is_none());
    let ended = Vec::from_iter(stored.into_iter().filter(|row| !row.is_open()));
    changes.write((!new.is_empty()).then(|| insert_pending(&new, clock)));
    changes.write((!ended.is_empty()).then(|| end_pending(&ended)));
    events::of(wallets, clock).into_iter().for_each(|events| changes.add_events(events));
}

struct NewEntry<'a> {
    user_key: UserKey,
    entry: &'a Entry,
}

fn insert_entries(entries: &[NewEntry]) -> Sql {
    for_rows!(
        "INSERT INTO perks.ledger
             (id, user_key, created_at, kind, amount, waived, moves, order_id, gift_number, actor, reason, line_id, stated_source)
         OVERRIDING SYSTEM VALUE
         SELECT coalesce(id, nextval('perks.ledger_id_seq')),
             user_key, created_at, kind, amount, waived, moves, order_id, gift_number, actor, reason, line_id, stated_source
         FROM (
             SELECT unnest($1::bigint[]), unnest($2::bigint[]), unnest($3::timestamptz[]),
                 unnest($4::perks.entry_kind[]), unnest($5::bigint[]), unnest($6::bigint[]), unnest($7::jsonb[]),
                 unnest($8::text[]), unnest($9::integer[]), unnest($10::text[]), unnest($11::text[]),
                 unnest($12::text[]), unnest($13::text[])
         ) AS new (id, user_key, created_at, kind, amount, waived, moves, order_id, gift_number, actor, reason, line_id, stated_source)",
        entries,
        |new| [
            new.entry.details.id,
            new.user_key,
            new.entry.at,
            new.entry.kind,
            new.entry.amount,
            new.entry.waived,
            Json(new.entry.moves.clone()),
            new.entry.details.order_id.clone(),
            new.entry.details.gift_number,
            new.entry.details.actor.clone(),
            new.entry.details.reason.clone(),
 new.entry.details.line_id.clone(),
 new.entry.details.source.map(|source| source.kind()),
        ],
    )
}

fn insert_lots(lots: &[&Lot]) -> Sql {
    for_rows!(
        "INSERT INTO perks.lots (
             user_key, number, original, remaining, expired, live, created_at, expires_at,
             converted, legacy_entry_id, old_debits, revoked, source
         )
         SELECT unnest($1::bigint[]), unnest($2::integer[]), unnest($3::bigint[]), unnest($4::bigint[]),
                unnest($5::bigint[]), unnest($6::boolean[]), unnest($7::timestamptz[]), unnest($8::timestamptz[]),
                unnest($9::boolean[]), unnest($10::bigint[]), unnest($11::bigint[]), unnest($12::boolean[]), unnest($13::text[])",
        lots,
        |lot| [
            lot.user_key,
            lot.number,
            lot.original,
            lot.remaining,
            lot.expired,
            lot.remaining > 0,
            lot.created_at,
            lot.expires_at.filter(|_| !lot.converted),
            lot.converted,
lot.legacy_entry_id, lot.old_debits, lot.revoked, lot.source.map(|source| source.to_string()),
        ],
    )
}

fn update_lots(lots: &[&Lot]) -> Sql {
    for_rows!(
        "UPDATE perks.lots
         SET remaining = new.remaining, live = new.remaining > 0, expired = new.expired, revoked = new.revoked,
             old_debits = new.old_debits
         FROM (
             SELECT unnest($1::bigint[]), unnest($2::integer[]), unnest($3::bigint[]),
                    unnest($4::bigint[]), unnest($5::boolean[]), unnest($6::bigint[])
         ) AS new (user_key, number, remaining, expired, revoked, old_debits)
         WHERE lots.user_key = ANY(ARRAY[new.user_key]) AND lots.number = new.number",
        lots,
        |lot| [
            lot.user_key,
            lot.number,
            lot.remaining,
            lot.expired,
            lot.revoked,
            lot.old_debits,
        ],
    )
}

fn insert_holds(holds: &[&Hold], clock: &Clock) -> Sql {
    for_rows!(
        "INSERT INTO perks.holds (user_key, order_id, amount, expires_at, parts, actor, captured, created_at)
         SELECT unnest($1::bigint[]), unnest($2::text[]), unnest($3::bigint[]), unnest($4::timestamptz[]),
             unnest($5::jsonb[]), unnest($6::text[]), 0, $7::timestamptz",
        holds,
        |hold| [hold.user_key, hold.order_id.clone(), hold.amount, hold.expires_at, hold.parts.clone(), hold.actor.clone()],
        clock.now,
    )
}

fn end_holds(holds: &[&Hold]) -> Sql {
    for_rows!(
        "UPDATE perks.holds SET ended_at = new.ended_at, captured = new.captured
         FROM (SELECT unnest($1::bigint[]), unnest($2::bigint[]), unnest($3::timestamptz[]), unnest($4::bigint[]))
             AS new (user_key, id, ended_at, captured)
         WHERE holds.user_key = ANY(ARRAY[new.user_key]) AND holds.id = new.id",
        holds,
        |hold| [hold.user_key, hold.id, hold.ended_at, hold.captured],
    )
}

fn insert_pending(rows: &[&Pending], clock: &Clock) -> Sql {
    for_rows!(
        "INSERT INTO perks.pending_points
             (user_key, order_id, line_id, amount, available_at, expires_at, is_expiry_stated, ended_at, actor, reason, created_at)
         SELECT unnest($1::bigint[]), unnest($2::text[]), unnest($3::text[]), unnest($4::bigint[]), unnest($5::timestamptz[]),
             unnest($6::timestamptz[]), unnest($7::boolean[]), unnest($8::timestamptz[]), unnest($9::text[]), unnest($10::text[]),
             $11::timestamptz",
        rows,
        |row| [
            row.user_key,
            row.order_id.clone(),
            row.line_id.clone(),
            row.amount,
            row.available_at,
            row.expires_at,
            row.is_expiry_stated,
            row.ended_at,
            row.actor.clone(),
            row.reason.clone(),
        ],
        clock.now,
    )
}

fn end_pending(rows: &[&Pending]) -> Sql {
    for_rows!(
        "UPDATE perks.pending_points SET ended_at = new.ended_at
         FROM (SELECT unnest($1::bigint[]), unnest($2::bigint[]), unnest($3::timestamptz[])) AS new (user_key, id, ended_at)
         WHERE pending_points.user_key = ANY(ARRAY[new.user_key]) AND pending_points.id = new.id",
        rows,
        |row| [row.user_key, row.id, row.ended_at],
    )
}
