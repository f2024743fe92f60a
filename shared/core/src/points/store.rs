//! Storing wallets, one or thousands alike.

use itertools::Itertools;
use postgres_types::Json;

use super::Wallet;
use super::load::PAGE_ROWS;
use super::lot::Lot;
use crate::db::{Session, Sql, column, sql};
use crate::{Result, user};

/// Stores the users' rows and whatever changed in their wallets. Small writes wait for the commit.
pub(crate) async fn save(tx: &mut Session, wallets: &[Wallet]) -> Result<()> {
    tx.defer(user::save(&column(wallets, |wallet| wallet.user.clone())));
    let new = wallets
        .iter()
        .flat_map(|wallet| wallet.lots.iter().filter(|lot| lot.number > wallet.stored_lots));
    save_in_pages(tx, new.collect(), insert_lots).await?;
    save_in_pages(tx, wallets.iter().flat_map(changed_lots).collect(), update_lots).await?;

    let entries =
        wallets.iter().flat_map(|wallet| wallet.entries.iter().map(move |entry| (wallet, entry)));
    let entries = entries.collect_vec();
    if !entries.is_empty() {
        tx.defer(sql!(
            "INSERT INTO perks.ledger
                 (user_key, created_at, kind, amount, waived, moves, order_id, gift_number, actor, reason)
             SELECT unnest($1::bigint[]), unnest($2::timestamptz[]), unnest($3::perks.entry_kind[]),
                    unnest($4::bigint[]), unnest($5::bigint[]), unnest($6::jsonb[]), unnest($7::text[]),
                    unnest($8::integer[]), unnest($9::text[]), unnest($10::text[])",
            column(&entries, |(wallet, _)| wallet.user.key),
            column(&entries, |(wallet, _)| wallet.now),
            column(&entries, |(_, entry)| entry.kind),
            column(&entries, |(_, entry)| entry.amount),
            column(&entries, |(_, entry)| entry.waived),
            column(&entries, |(_, entry)| Json(entry.moves.clone())),
            column(&entries, |(_, entry)| entry.memo.order_id.clone()),
            column(&entries, |(_, entry)| entry.memo.gift_number),
            column(&entries, |(_, entry)| entry.memo.actor.clone()),
            column(&entries, |(_, entry)| entry.memo.reason.clone()),
        ));
    }
    Ok(())
}

pub(super) fn changed_lots(wallet: &Wallet) -> impl Iterator<Item = &Lot> {
    wallet
        .changed
        .iter()
        .flat_map(|&number| wallet.position(number))
        .map(|position| &wallet.lots[position])
}

async fn save_in_pages(
    tx: &mut Session,
    lots: Vec<&Lot>,
    statement: fn(&[&Lot]) -> Sql,
) -> Result<()> {
    for page in lots.chunks(PAGE_ROWS) {
        tx.defer(statement(page));
        if page.len() == PAGE_ROWS {
            tx.flight([]).await?;
        }
    }
    Ok(())
}

fn insert_lots(lots: &[&Lot]) -> Sql {
    sql!(
        "INSERT INTO perks.lots (
             user_key, number, original, remaining, expired, live, created_at, expires_at,
             converted, legacy_entry_id, old_debits
         )
         SELECT unnest($1::bigint[]), unnest($2::integer[]), unnest($3::bigint[]), unnest($4::bigint[]),
                unnest($5::bigint[]), unnest($6::boolean[]), unnest($7::timestamptz[]), unnest($8::timestamptz[]),
                unnest($9::boolean[]), unnest($10::bigint[]), unnest($11::bigint[])",
        column(lots, |lot| lot.user_key),
        column(lots, |lot| lot.number),
        column(lots, |lot| lot.original),
        column(lots, |lot| lot.remaining),
        column(lots, |lot| lot.expired),
        column(lots, |lot| lot.remaining > 0),
        column(lots, |lot| lot.created_at),
        column(lots, |lot| lot.expires_at.filter(|_| !lot.converted)),
        column(lots, |lot| lot.converted),
        column(lots, |lot| lot.legacy_entry_id),
        column(lots, |lot| lot.old_debits),
    )
}

fn update_lots(lots: &[&Lot]) -> Sql {
    sql!(
        "UPDATE perks.lots
         SET remaining = new.remaining, live = new.remaining > 0, expired = new.expired, revoked = new.revoked,
             old_debits = new.old_debits
         FROM (
             SELECT unnest($1::bigint[]), unnest($2::integer[]), unnest($3::bigint[]),
                    unnest($4::bigint[]), unnest($5::boolean[]), unnest($6::bigint[])
         ) AS new (user_key, number, remaining, expired, revoked, old_debits)
         WHERE lots.user_key = ANY(ARRAY[new.user_key]) AND lots.number = new.number",
        column(lots, |lot| lot.user_key),
        column(lots, |lot| lot.number),
        column(lots, |lot| lot.remaining),
        column(lots, |lot| lot.expired),
        column(lots, |lot| lot.revoked),
        column(lots, |lot| lot.old_debits),
    )
}
