//! Loading and storing the wallets of locked users, one or thousands alike.

use itertools::Itertools;
use postgres_types::Json;

use super::Wallet;
use super::lot::Lot;
use crate::Result;
use crate::db::{Rows, Session, Sql, column, sql};
use crate::ids::{LotId, UserKey};
use crate::settings::Clock;
use crate::user::{self, User};
use crate::values::{Reference, UserId};

/// Lots travel in pages, so that a huge wallet is never in memory twice over.
const PAGE_LOTS: usize = 20_000;

/// Which lots the work needs.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Lots {
    /// The work is not about points at all.
    Untouched,
    /// It adds lots, or loads those that it needs by number.
    None,
    Expired,
}

/// The wallets of these users, in key order.
pub(crate) async fn open(
    tx: &mut Session,
    clock: &Clock,
    mut users: Vec<User>,
    lots: Lots,
) -> Result<Vec<Wallet>> {
    users.sort_unstable_by_key(|user| user.key);
    let mut wallets: Vec<_> = users.into_iter().map(|user| Wallet::new(user, clock.now)).collect();
    if lots == Lots::Expired {
        load_live_lots(tx, &mut wallets, true, (0, 0)).await?;
    }
    Ok(wallets)
}

/// A user's first page of live lots, and those that an order has touched. It goes in the flight
/// that locks the user, and its rows to [`open_one`].
pub(super) fn read_one(user: &UserId, order: Option<&Reference>) -> [Sql; 2] {
    [
        sql!(
            "SELECT * FROM perks.dated_lots
             WHERE user_key = (SELECT key FROM perks.users WHERE id = $1) AND live
             ORDER BY number LIMIT $2",
            user.clone(),
            PAGE_LOTS as i64,
        ),
        sql!(include_str!("order_lots.sql"), user.clone(), order.cloned()),
    ]
}

pub(super) async fn open_one(
    tx: &mut Session,
    clock: &Clock,
    user: User,
    [live, of_order]: [Rows; 2],
) -> Result<Wallet> {
    let mut wallets = [Wallet::new(user, clock.now)];
    if let Some(last) = add_page(&mut wallets, &live)? {
        load_live_lots(tx, &mut wallets, false, last).await?;
    }
    add_lots(&mut wallets, &of_order)?;
    let [wallet] = wallets;
    Ok(wallet)
}

/// Loads these lots too, live or not.
pub(crate) async fn load_lots(
    tx: &mut Session,
    wallets: &mut [Wallet],
    lots: &[(UserKey, LotId)],
) -> Result<()> {
    if lots.is_empty() {
        return Ok(());
    }
    let wanted = sql!(
        "SELECT * FROM unnest($1::bigint[], $2::integer[]) AS wanted (user_key, number)
         JOIN perks.dated_lots USING (user_key, number)",
        column(lots, |lot| lot.0),
        column(lots, |lot| lot.1),
    );
    add_lots(wallets, &tx.query(wanted).await?)
}

async fn load_live_lots(
    tx: &mut Session,
    wallets: &mut [Wallet],
    only_expired: bool,
    after: (UserKey, i32),
) -> Result<()> {
    let expired_by = wallets.first().map(|wallet| wallet.now).filter(|_| only_expired);
    let mut next = Some(after);
    while let Some((key, number)) = next {
        let keys: Vec<_> =
            wallets.iter().map(|wallet| wallet.user.key).filter(|&other| other >= key).collect();
        let page = sql!(
            "SELECT lots.* FROM unnest($1::bigint[]) AS key, LATERAL (
                 SELECT * FROM perks.dated_lots
                 WHERE user_key = key AND live AND number > CASE WHEN key = $2 THEN $3 ELSE 0 END
                   AND ($4::timestamptz IS NULL OR expires_at <= $4)
                 ORDER BY number
             ) AS lots LIMIT $5",
            keys,
            key,
            number,
            expired_by,
            PAGE_LOTS as i64,
        );
        next = add_page(wallets, &tx.query(page).await?)?;
    }
    Ok(())
}

/// Returns where the next page starts, if there may be one.
fn add_page(wallets: &mut [Wallet], page: &Rows) -> Result<Option<(UserKey, i32)>> {
    add_lots(wallets, page)?;
    let last = page.0.last().filter(|_| page.len() == PAGE_LOTS);
    Ok(last.map(|lot| (lot.get("user_key"), lot.get("number"))))
}

fn add_lots(wallets: &mut [Wallet], rows: &Rows) -> Result<()> {
    for lot in rows.all::<Lot>()? {
        let wallet = find(wallets, lot.user_key);
        if let Err(position) = wallet.position(lot.number) {
            wallet.lots.insert(position, lot);
        }
    }
    Ok(())
}

pub(crate) fn find(wallets: &mut [Wallet], key: UserKey) -> &mut Wallet {
    &mut wallets[wallets.partition_point(|wallet| wallet.user.key < key)]
}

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
             SELECT * FROM unnest(
                 $1::bigint[], $2::timestamptz[], $3::perks.entry_kind[], $4::bigint[], $5::bigint[],
                 $6::jsonb[], $7::text[], $8::integer[], $9::text[], $10::text[]
             )",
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
    for page in lots.chunks(PAGE_LOTS) {
        tx.defer(statement(page));
        if page.len() == PAGE_LOTS {
            tx.flight([]).await?;
        }
    }
    Ok(())
}

fn insert_lots(lots: &[&Lot]) -> Sql {
    sql!(
        "INSERT INTO perks.lots (user_key, number, original, remaining, expired, live, created_at, expires_at)
         SELECT * FROM unnest(
             $1::bigint[], $2::integer[], $3::bigint[], $4::bigint[], $5::bigint[], $6::boolean[],
             $7::timestamptz[], $8::timestamptz[]
         )",
        column(lots, |lot| lot.user_key),
        column(lots, |lot| lot.number),
        column(lots, |lot| lot.original),
        column(lots, |lot| lot.remaining),
        column(lots, |lot| lot.expired),
        column(lots, |lot| lot.remaining > 0),
        column(lots, |lot| lot.created_at),
        column(lots, |lot| lot.expires_at),
    )
}

fn update_lots(lots: &[&Lot]) -> Sql {
    sql!(
        "UPDATE perks.lots
         SET remaining = new.remaining, live = new.remaining > 0, expired = new.expired, revoked = new.revoked
         FROM unnest($1::bigint[], $2::integer[], $3::bigint[], $4::bigint[], $5::boolean[])
             AS new (user_key, number, remaining, expired, revoked)
         WHERE lots.user_key = new.user_key AND lots.number = new.number",
        column(lots, |lot| lot.user_key),
        column(lots, |lot| lot.number),
        column(lots, |lot| lot.remaining),
        column(lots, |lot| lot.expired),
        column(lots, |lot| lot.revoked),
    )
}
