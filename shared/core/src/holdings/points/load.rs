//! Loading wallets: one whole, or many with only the lots that a job needs.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;

use super::lot::Lot;
use super::order::{Order, OrderEntry};
use super::set_aside::{Hold, Pending};
use super::{LedgerEntry, Partial, Wallet, Whole, entries, old_ledger};
use crate::clock::Clock;
use crate::db::{Rows, Session, Sql, column, sql};
use crate::ids::{LotId, UserKey};
use crate::time::Time;
use crate::user::{PointsColumns, User};
use crate::values::{Reference, UserId};
use crate::{Db, Result};

/// Rows travel in pages, so that a huge wallet is never in memory twice over.
pub(super) const PAGE_ROWS: usize = 20_000;

/// One user's whole wallet, with what the rules need to know beside it.
pub(super) struct Loaded {
    pub wallet: Wallet<Whole>,
    pub order: Order,
    pub clock: Clock,
}

/// The statement whose row [`whole`] takes.
pub(super) fn read(user: &UserId, order: Option<&Reference>) -> Sql {
    sql!(include_str!("wallet.sql"), user.clone(), order.cloned())
}

/// The same, for undoing the order: its lots may be empty now.
pub(super) fn read_with_order_lots(user: &UserId, order: Option<&Reference>) -> Sql {
    read(user, order).inside(include_str!("order_lots.sql"))
}

pub(super) async fn whole(
    session: &mut Session,
    rows: Rows,
    order_id: Option<&Reference>,
) -> Result<Option<Loaded>> {
    let Some(row) = rows.0.first() else { return Ok(None) };
    let clock: Clock = rows.one()?;
    let user = rows.one::<PointsColumns>()?.into();
    let mut wallet = Wallet::whole(user, clock.now, rows.records("live_lots")?);
    (wallet.holds, wallet.pending) = (rows.records("holds")?, rows.records("pending")?);
    if row.columns().iter().any(|column| column.name() == "order_lots") {
        wallet.load(rows.records("order_lots")?);
    }
    let mut entries: Vec<OrderEntry> = rows.records("order_entries")?;
    if let Some(order_id) = order_id.filter(|_| row.get("has_merged")) {
        entries.extend(inherited_order(session, &mut wallet, order_id).await?);
    }
    bring_up_to_date(session, &clock, std::slice::from_mut(&mut wallet), order_id).await?;
    entries.extend(wallet.new_entries_of(order_id).map(OrderEntry::from));
    Ok(Some(Loaded { wallet, order: Order::of(entries), clock }))
}

/// For a read, which takes no lock and stores nothing.
pub(super) async fn snapshot(
    db: &Db,
    user: &UserId,
    order_id: Option<&Reference>,
) -> Result<Option<Loaded>> {
    let mut snapshot = db.begin_snapshot();
    let rows = snapshot.query(read(user, order_id)).await?;
    whole(&mut snapshot, rows, order_id).await
}

/// An order's entries under the users who were merged into this one, with the lots that they have become.
pub(super) async fn inherited_entries(
    session: &mut Session,
    survivor: UserKey,
    order_id: &Reference,
) -> Result<Vec<LedgerEntry>> {
    let merged =
        sql!("SELECT user_key, lot_offset FROM perks.merges WHERE current_key = $1", survivor);
    let mut all = Vec::new();
    for merge in session.query(merged).await?.0 {
        let entries = entries!(
            "WHERE user_key = $1 AND order_id = $2",
            merge.get::<_, UserKey>(0),
            order_id.clone()
        );
        let mut entries = LedgerEntry::all(&session.query(entries).await?)?;
        entries
            .iter_mut()
            .flat_map(|entry| &mut entry.moves)
            .for_each(|moved| moved.lot.0 += merge.get::<_, i32>(1));
        all.extend(entries);
    }
    Ok(all)
}

async fn inherited_order(
    session: &mut Session,
    wallet: &mut Wallet<Whole>,
    order_id: &Reference,
) -> Result<Vec<OrderEntry>> {
    let entries = inherited_entries(session, wallet.user.key, order_id).await?;
    if !entries.is_empty() {
        let lots = sql!(
            "SELECT *, NULL AS known_source FROM perks.dated_lots WHERE user_key = $1 AND (number = ANY($2) OR legacy_entry_id = ANY($3))",
            wallet.user.key,
            Vec::from_iter(entries.iter().flat_map(|entry| &entry.moves).map(|moved| moved.lot)),
            column(&entries, |entry| entry.id),
        );
        wallet.load(session.query(lots).await?.all()?);
    }
    Ok(column(&entries, OrderEntry::from))
}

/// Replays old rows, and does what the clock has brought about. It first loads the lots that a hold may go
/// back into: those of holds that have run out, and of this order's.
async fn bring_up_to_date(
    session: &mut Session,
    clock: &Clock,
    wallets: &mut [Wallet<Whole>],
    order_id: Option<&Reference>,
) -> Result<()> {
    let mut missing = Vec::new();
    for wallet in wallets.iter_mut() {
        wallet.holds.sort_unstable_by_key(|hold| hold.id);
        wallet.pending.sort_unstable_by_key(|row| row.id);
        let ending = wallet
            .holds
            .iter()
            .filter(|hold| hold.expires_at <= clock.now || Some(&hold.order_id) == order_id);
        let lots = ending.flat_map(|hold| &hold.parts.0).map(|part| part.lot);
        missing.extend(
            lots.filter(|lot| wallet.position(lot.0).is_err()).map(|lot| (wallet.user.key, lot)),
        );
    }
    chosen_lots(session, wallets, &missing).await?;
    old_ledger::replay(session, clock, wallets).await?;
    wallets.iter_mut().for_each(Wallet::catch_up);
    Ok(())
}

/// One locked user's wallet with every lot that it has ever had, each with its source.
pub(crate) async fn with_every_lot(
    session: &mut Session,
    clock: &Clock,
    user: User,
) -> Result<Wallet<Whole>> {
    old_ledger::check_writable(clock)?;
    let lots = sql!(
        "SELECT *, (SELECT source FROM perks.sourced_lots WHERE user_key = $1 AND number = lots.number) AS known_source
         FROM perks.dated_lots AS lots WHERE user_key = $1",
        user.key,
    );
    let lots = HashMap::from([(user.key, session.query(lots).await?.all()?)]);
    Ok(assemble(session, clock, vec![user], lots).await?.remove(0))
}

/// What partly loaded wallets are wanted for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    /// Such a wallet does not know its balance.
    FreeTimeOnly,
    /// Adding a lot, or changing those that the caller goes on to load with [`chosen_lots`].
    Points,
    Expiring,
}

/// The wallets of these users, in key order.
pub(crate) async fn partial(
    session: &mut Session,
    clock: &Clock,
    mut users: Vec<User>,
    purpose: Purpose,
) -> Result<Vec<Wallet<Partial>>> {
    users.sort_unstable_by_key(|user| user.key);
    if purpose == Purpose::FreeTimeOnly {
        return Ok(users.into_iter().map(|user| Wallet::partial(user, clock.now, 0)).collect());
    }
    old_ledger::check_writable(clock)?;
    let (balances, due) = balances(session, &users, clock.now).await?;
    let needs_whole = users
        .extract_if(.., |user| user.has_unconverted_rows() || due.contains(&user.key))
        .collect();
    let open = |user: User| {
        let balance = balances.get(&user.key).copied().unwrap_or(0);
        Wallet::partial(user, clock.now, balance)
    };
    let mut wallets = Vec::from_iter(users.into_iter().map(open));
    if purpose == Purpose::Expiring {
        let keys = column(&wallets, |wallet| wallet.user.key);
        for (key, lots) in live_lots(session, keys, Some(clock.now)).await? {
            Wallet::find(&mut wallets, key).load(lots);
        }
    }
    let loaded_whole =
        all_whole(session, clock, needs_whole).await?.into_iter().map(Wallet::into_partial);
    Ok(wallets.into_iter().merge_by(loaded_whole, |a, b| a.user.key < b.user.key).collect())
}

/// Their balances, and which of them have a hold that has run out, or pending points whose time has come.
async fn balances(
    session: &mut Session,
    users: &[User],
    now: Time,
) -> Result<(HashMap<UserKey, i64>, HashSet<UserKey>)> {
    let balances = sql!(
        "SELECT user_key, sum(remaining)::bigint FROM perks.dated_lots
         WHERE user_key = ANY($1) AND live AND (expires_at <= $2) IS NOT true GROUP BY user_key",
        Vec::from_iter(users.iter().filter(|user| user.lot_count > 0).map(|user| user.key)),
        now,
    );
    let due = sql!(
        "SELECT user_key FROM perks.holds WHERE user_key = ANY($1) AND ended_at IS NULL AND expires_at <= $2
         UNION SELECT user_key FROM perks.pending_points WHERE user_key = ANY($1) AND ended_at IS NULL AND available_at <= $2",
        column(users, |user| user.key),
        now,
    );
    let [balances, due] = session.pipeline([balances, due]).await?;
    Ok((
        balances.0.iter().map(|row| (row.get(0), row.get(1))).collect(),
        due.values()?.into_iter().collect(),
    ))
}

/// For users who are in key order.
pub(crate) async fn all_whole(
    session: &mut Session,
    clock: &Clock,
    users: Vec<User>,
) -> Result<Vec<Wallet<Whole>>> {
    let with_lots = users.iter().filter(|user| user.lot_count > 0).map(|user| user.key).collect();
    let lots = live_lots(session, with_lots, None).await?;
    assemble(session, clock, users, lots).await
}

async fn assemble(
    session: &mut Session,
    clock: &Clock,
    users: Vec<User>,
    mut lots: HashMap<UserKey, Vec<Lot>>,
) -> Result<Vec<Wallet<Whole>>> {
    if users.is_empty() {
        return Ok(Vec::new());
    }
    let open = ["holds", "pending_points"].map(|table| {
        sql!(
            format!("SELECT * FROM perks.{table} WHERE user_key = ANY($1) AND ended_at IS NULL"),
            column(&users, |user| user.key)
        )
    });
    let [holds, pending] = session.pipeline(open).await?;
    let wallet = |user: User| {
        let lots = lots.remove(&user.key).unwrap_or_default();
        Wallet::whole(user, clock.now, lots)
    };
    let mut wallets = Vec::from_iter(users.into_iter().map(wallet));
    holds
        .all::<Hold>()?
        .into_iter()
        .for_each(|hold| Wallet::find(&mut wallets, hold.user_key).holds.push(hold));
    pending
        .all::<Pending>()?
        .into_iter()
        .for_each(|row| Wallet::find(&mut wallets, row.user_key).pending.push(row));
    bring_up_to_date(session, clock, &mut wallets, None).await?;
    Ok(wallets)
}

/// Loads these lots too, live or not.
pub(crate) async fn chosen_lots<L>(
    session: &mut Session,
    wallets: &mut [Wallet<L>],
    lots: &[(UserKey, LotId)],
) -> Result<()> {
    if lots.is_empty() {
        return Ok(());
    }
    let wanted = sql!(
        "SELECT lot.*, NULL AS known_source FROM unnest($1::bigint[], $2::integer[]) AS wanted (key, lot),
         LATERAL (SELECT * FROM perks.dated_lots WHERE user_key = key AND number = wanted.lot OFFSET 0) AS lot",
        column(lots, |lot| lot.0),
        column(lots, |lot| lot.1),
    );
    let lots: Vec<Lot> = session.query(wanted).await?.all()?;
    for (key, lots) in lots.into_iter().into_group_map_by(|lot| lot.user_key) {
        Wallet::find(wallets, key).load(lots);
    }
    Ok(())
}

/// The live lots of users who are in key order, or only those that have expired by some time.
async fn live_lots(
    session: &mut Session,
    mut keys: Vec<UserKey>,
    expired_by: Option<Time>,
) -> Result<HashMap<UserKey, Vec<Lot>>> {
    let (mut lots, mut after) = (Vec::<Lot>::new(), (0, 0));
    while !keys.is_empty() {
        let page = sql!(
            "SELECT lots.*, NULL AS known_source FROM unnest($1::bigint[]) AS key, LATERAL (
                 SELECT * FROM perks.dated_lots
                 WHERE user_key = key AND live AND number > CASE WHEN key = $2 THEN $3 ELSE 0 END
                     AND ($4::timestamptz IS NULL OR expires_at <= $4)
                 ORDER BY number
             ) AS lots LIMIT $5",
            keys.clone(),
            after.0,
            after.1,
            expired_by,
            PAGE_ROWS as i64,
        );
        let page: Vec<Lot> = session.query(page).await?.all()?;
        after =
            page.get(PAGE_ROWS - 1).map_or((UserKey::MAX, 0), |last| (last.user_key, last.number));
        keys.retain(|&key| key >= after.0);
        lots.extend(page);
    }
    Ok(lots.into_iter().into_group_map_by(|lot| lot.user_key))
}
