//! The entries that wallets would book if they were written now.

use postgres_types::Json;
use serde_json::{Value, json};

use crate::Result;
use crate::clock::Clock;
use crate::db::{Session, sql};
use crate::ids::UserKey;
use crate::points::{Move, Wallet, Whole, load};
use crate::time::Time;

/// Wallets are loaded so many at a time.
const WALLETS: usize = 5_000;

/// Of the users who have more to book than plain expiries, which SQL can find by itself.
#[derive(Default)]
pub(super) struct Unbooked {
    pub users: Vec<UserKey>,
    entries: Vec<Value>,
}

impl Unbooked {
    /// For the users in this range of keys with a hold or pending points that were due by then.
    /// `with_old_rows` adds those whose old rows may have used points that seem to have expired.
    pub async fn load(
        tx: &mut Session,
        clock: &Clock,
        due_by: Time,
        keys: (i64, i64),
        with_old_rows: bool,
    ) -> Result<Self> {
        let due =
            sql!(include_str!("due.sql"), due_by.min(clock.now), keys.0, keys.1, with_old_rows);
        let mut unbooked = Self { users: tx.query(due).await?.values()?, ..Self::default() };
        for keys in unbooked.users.chunks(WALLETS) {
            let users = tx
                .query(sql!(
                    "SELECT * FROM perks.accounts WHERE key = ANY($1) ORDER BY key",
                    keys.to_vec()
                ))
                .await?;
            for mut wallet in load::all_whole(tx, clock, users.all()?).await? {
                wallet.expire();
                unbooked.entries.extend(as_rows(&wallet));
            }
        }
        Ok(unbooked)
    }

    /// For `jsonb_populate_recordset`.
    pub fn entries(&self) -> Json<Vec<Value>> {
        Json(self.entries.clone())
    }
}

/// As rows of `perks.ledger`. A move names its lot's source if that lot is not stored.
fn as_rows(wallet: &Wallet<Whole>) -> impl Iterator<Item = Value> {
    let with_source = |moved: &Move| Move {
        source: wallet.position(moved.lot.0).ok().and_then(|at| wallet.lots[at].source),
        ..*moved
    };
    wallet.entries.iter().map(move |entry| {
        json!({
            "user_key": wallet.user.key, "created_at": entry.at, "kind": entry.kind, "amount": entry.amount,
            "order_id": entry.details.order_id, "moves": Vec::from_iter(entry.moves.iter().map(with_source)),
        })
    })
}
