//! Everything that a ledger migration means for a wallet. The rules of points know only lots, because
//! a wallet's old rows are replayed here as it is loaded.

use super::load::PAGE_ROWS;
use super::replay::{OldRow, Replay};
use super::{Refusal, Wallet, Whole};
use crate::Result;
use crate::clock::Clock;
use crate::db::{Session, Sql, column, sql};
use crate::settings::Phase;
use crate::time::Time;
use crate::values::UserId;

/// Until the whole history is in, no balance can be trusted.
pub(crate) fn check_writable(clock: &Clock) -> Result<(), Refusal> {
    if clock.settings.phase == Phase::Importing { Err(Refusal::LedgerImporting) } else { Ok(()) }
}

/// The expiry of points whose life begins at `start`. While old code also writes, nothing may expire.
pub(crate) fn expiry(
    clock: &Clock,
    start: Time,
    stated: Option<Time>,
) -> Result<Option<Time>, Refusal> {
    if matches!(clock.settings.phase, Phase::Importing | Phase::Converting) {
        return stated.map_or(Ok(None), |_| Err(Refusal::ExpiryNotActive));
    }
    Ok(stated.or_else(|| clock.settings.usual_expiry(start)))
}

/// Lets a bridge lock the host's own row for the user first, as old code does.
pub(crate) fn lock_host_row(user: &UserId) -> Sql {
    sql!("SELECT FROM perks.lock_host_user($1)", user.clone())
}

/// Replays the unconverted rows of wallets that are in key order. It changes nothing that is stored.
pub(super) async fn replay(
    session: &mut Session,
    clock: &Clock,
    wallets: &mut [Wallet<Whole>],
) -> Result<()> {
    let mut legacy: Vec<_> = wallets
        .iter_mut()
        .filter(|wallet| wallet.user.has_unconverted_rows())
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
        let rows: Vec<OldRow> = session.query(page).await?.all()?;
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
