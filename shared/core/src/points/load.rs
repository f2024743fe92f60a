//! Loading the wallets of locked users, one or thousands alike. A wallet with unconverted rows is
//! converted as it loads, so the rules have only lots to deal with.

use super::Wallet;
use super::lot::Lot;
use super::replay::{OldRow, Replay};
use crate::db::{Rows, Session, Sql, column, sql};
use crate::ids::{LotId, UserKey};
use crate::ledger_migration::{Phase, Refusal};
use crate::settings::Clock;
use crate::user::User;
use crate::values::{Reference, UserId};
use crate::{Result, limits};

/// Rows travel in pages, so that a huge wallet is never in memory twice over.
pub(super) const PAGE_ROWS: usize = 20_000;

/// Which lots the work needs.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Lots {
    /// The work is not about points at all.
    Untouched,
    /// It loads those that it needs by number.
    None,
    /// It adds a lot, and so needs the balance of any wallet that could be near the limit.
    NearLimit,
    Expired,
}

/// The wallets of these users, in key order.
pub(crate) async fn open(
    tx: &mut Session,
    clock: &Clock,
    users: Vec<User>,
    lots: Lots,
) -> Result<Vec<Wallet>> {
    if lots == Lots::Untouched {
        return Ok(empty_wallets(users, clock));
    }
    refuse_while_importing(clock)?;
    let mut wallets = open_converted(tx, clock, users).await?;
    let wanted = wallets.iter().filter(|wallet| match lots {
        Lots::NearLimit => {
            i64::from(wallet.user.purse.lot_count) >= limits::BALANCE / limits::AMOUNT
        }
        _ => lots == Lots::Expired,
    });
    let keys = wanted.map(|wallet| wallet.user.key).collect();
    load_live_lots(tx, &mut wallets, keys, lots == Lots::Expired, (0, 0)).await?;
    Ok(wallets)
}

pub(super) async fn open_converted(
    tx: &mut Session,
    clock: &Clock,
    users: Vec<User>,
) -> Result<Vec<Wallet>> {
    let mut wallets = empty_wallets(users, clock);
    let with_lots = wallets.iter().filter(|wallet| wallet.is_legacy() && wallet.stored_lots > 0);
    let keys = with_lots.map(|wallet| wallet.user.key).collect();
    load_live_lots(tx, &mut wallets, keys, false, (0, 0)).await?;
    convert(tx, clock, &mut wallets).await?;
    Ok(wallets)
}

fn empty_wallets(mut users: Vec<User>, clock: &Clock) -> Vec<Wallet> {
    users.sort_unstable_by_key(|user| user.key);
    users.into_iter().map(|user| Wallet::new(user, clock.now)).collect()
}

/// Until the whole history is in, no balance can be trusted.
fn refuse_while_importing(clock: &Clock) -> Result<()> {
    if clock.settings.phase == Phase::Importing {
        Err(Refusal::LedgerImporting.into())
    } else {
        Ok(())
    }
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
            PAGE_ROWS as i64,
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
    refuse_while_importing(clock)?;
    let mut wallets = [Wallet::new(user, clock.now)];
    if let Some(last) = add_page(&mut wallets, &live)? {
        load_live_lots(tx, &mut wallets, vec![last.0], false, last).await?;
    }
    add_page(&mut wallets, &of_order)?;
    convert(tx, clock, &mut wallets).await?;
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
        "SELECT lot.* FROM unnest($1::bigint[], $2::integer[]) AS wanted (key, lot),
         LATERAL (SELECT * FROM perks.dated_lots WHERE user_key = key AND number = wanted.lot OFFSET 0) AS lot",
        column(lots, |lot| lot.0),
        column(lots, |lot| lot.1),
    );
    add_page(wallets, &tx.query(wanted).await?).map(drop)
}

async fn load_live_lots(
    tx: &mut Session,
    wallets: &mut [Wallet],
    mut keys: Vec<UserKey>,
    only_expired: bool,
    after: (UserKey, i32),
) -> Result<()> {
    let expired_by = wallets.first().map(|wallet| wallet.now).filter(|_| only_expired);
    let mut next = Some(after).filter(|_| !keys.is_empty());
    while let Some((key, number)) = next {
        keys.retain(|&other| other >= key);
        let page = sql!(
            "SELECT lots.* FROM unnest($1::bigint[]) AS key, LATERAL (
                 SELECT * FROM perks.dated_lots
                 WHERE user_key = key AND live AND number > CASE WHEN key = $2 THEN $3 ELSE 0 END
                   AND ($4::timestamptz IS NULL OR expires_at <= $4)
                 ORDER BY number
             ) AS lots LIMIT $5",
            keys.clone(),
            key,
            number,
            expired_by,
            PAGE_ROWS as i64,
        );
        next = add_page(wallets, &tx.query(page).await?)?;
    }
    Ok(())
}

/// Adds the lots that are not loaded yet. Returns where the next page starts, if there may be one.
fn add_page(wallets: &mut [Wallet], page: &Rows) -> Result<Option<(UserKey, i32)>> {
    let lots: Vec<Lot> = page.all()?;
    let last = lots.last().map(|lot| (lot.user_key, lot.number));
    for lot in lots {
        let wallet = find(wallets, lot.user_key);
        if let Err(position) = wallet.position(lot.number) {
            wallet.lots.insert(position, lot);
        }
    }
    Ok(last.filter(|_| page.len() == PAGE_ROWS))
}

async fn convert(tx: &mut Session, clock: &Clock, wallets: &mut [Wallet]) -> Result<()> {
    let mut legacy: Vec<_> = wallets
        .iter_mut()
        .filter(|wallet| wallet.is_legacy())
        .map(|wallet| (Replay::of(wallet), wallet))
        .collect();
    let mut keys = column(&legacy, |(_, wallet)| wallet.user.key);
    let (mut current, mut last) = (0, None::<OldRow>);
    while !keys.is_empty() {
        let page = sql!(
            include_str!("unconverted.sql"),
            keys.clone(),
            last.map(|row| row.user_key),
            last.map(|row| row.created_at),
            last.map(|row| row.id),
            PAGE_ROWS as i64,
        );
        let rows: Vec<OldRow> = tx.query(page).await?.all()?;
        for row in &rows {
            while legacy[current].1.user.key != row.user_key {
                current += 1;
            }
            let (replay, wallet) = &mut legacy[current];
            replay.apply(wallet, row, &clock.settings);
        }
        last = rows.get(PAGE_ROWS - 1).copied();
        keys.retain(|&key| last.is_some_and(|row| key >= row.user_key));
    }
    legacy.into_iter().for_each(|(replay, wallet)| replay.finish(wallet));
    Ok(())
}

pub(crate) fn find(wallets: &mut [Wallet], key: UserKey) -> &mut Wallet {
    &mut wallets[wallets.partition_point(|wallet| wallet.user.key < key)]
}
