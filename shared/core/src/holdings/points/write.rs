//! The write path that every checkout call and adjustment takes.

use super::load::{self, Loaded};
use super::order::Order;
use super::{Refusal, Usage, old_ledger, store};
use crate::call::Outcome;
use crate::daily_limits::{self, Worth};
use crate::db::{Changes, Session, Sql, column};
use crate::user::{self, UserWrite};
use crate::values::{Reference, UserId};
use crate::{Call, Db, Result, admin_log};
use serde::{Deserialize, Serialize};

use super::checkout::Spent;

/// A call that changes one wallet, with everything but its rule.
pub(super) struct WalletWrite<'a, I> {
    call: &'a Call,
    user: &'a UserId,
    /// What the admin log calls it.
    action: &'static str,
    input: &'a I,
    order_id: Option<&'a Reference>,
    read: fn(&UserId, Option<&Reference>) -> Sql,
    /// The points that the call counts against its API key's daily limit.
    gives: fn(&I, &Order) -> i64,
}

impl<'a, I: Serialize + Sync> WalletWrite<'a, I> {
    pub fn of(
        call: &'a Call,
        user: &'a UserId,
        action: &'static str,
        input: &'a I,
        order_id: Option<&'a Reference>,
    ) -> Self {
        Self { call, user, action, input, order_id, read: load::read, gives: |_, _| 0 }
    }

    /// Also loads the lots that the order touched, even empty ones, which a refund or a clawback needs.
    pub fn with_order_lots(self) -> Self {
        Self { read: load::read_with_order_lots, ..self }
    }

    pub fn giving(self, gives: fn(&I, &Order) -> i64) -> Self {
        Self { gives, ..self }
    }

    pub async fn by_rule<T: Serialize + Send>(
        &self,
        db: &Db,
        rule: impl Fn(&mut Loaded) -> Result<T> + Sync,
    ) -> Result<Outcome<T>> {
        user::write(db, self.call, self.user, &WithRule { write: self, rule }).await
    }

    /// A repeat is not answered as a success once its points have all gone back, since the caller would
    /// then hand over goods that nothing pays for.
    pub async fn spend_by(
        &self,
        db: &Db,
        rule: impl Fn(&mut Loaded) -> Result<Vec<Usage>> + Sync,
    ) -> Result<Outcome<Spent>> {
        let recording = |loaded: &mut Loaded| {
            let spent = Spent { usages: rule(loaded)?, balance: loaded.wallet.balance() };
            Ok(RecordedSpend { spent, attempt: Some(loaded.order.spends + 1) })
        };
        let first = match self.by_rule(db, recording).await? {
            Outcome::Fresh(recorded) => return Ok(Outcome::Fresh(recorded.spent)),
            repeat => repeat.reply()?,
        };
        if !self.look(db).await?.is_some_and(|now| first.stands(&now.order)) {
            return Err(Refusal::SpendRefunded.into());
        }
        Ok(Outcome::Replayed(serde_json::to_string(&first.spent)?))
    }

    /// The wallet and the order as they are now.
    pub async fn look(&self, db: &Db) -> Result<Option<Loaded>> {
        load::snapshot(db, self.user, self.order_id).await
    }
}

struct WithRule<'a, I, R> {
    write: &'a WalletWrite<'a, I>,
    rule: R,
}

impl<I, R, T> UserWrite for WithRule<'_, I, R>
where
    I: Serialize + Sync,
    R: Fn(&mut Loaded) -> Result<T> + Sync,
    T: Serialize + Send,
{
    type State = Loaded;
    type Reply = T;

    const CREATES_USER: bool = true;

    fn earlier_lock(&self, user: &UserId) -> Option<Sql> {
        Some(old_ledger::lock_host_row(user))
    }

    async fn read(&self, session: &mut Session, user: &UserId) -> Result<Option<Loaded>> {
        let rows = session.query((self.write.read)(user, self.write.order_id)).await?;
        load::whole(session, rows, self.write.order_id).await
    }

    fn decide(&self, mut loaded: Loaded, changes: &mut Changes) -> Result<T> {
        let WalletWrite { call, user, action, input, gives, .. } = self.write;
        old_ledger::check_writable(&loaded.clock)?;
        let reply = (self.rule)(&mut loaded)?;
        changes.write(daily_limits::charge(call, Worth::of_points(gives(input, &loaded.order))));
        store::add_whole(changes, loaded);
        changes.write(admin_log::if_by_staff(call, action, user, input));
        Ok(reply)
    }
}

/// A spend's reply as it is kept for a repeat of the call.
#[derive(Serialize, Deserialize)]
struct RecordedSpend {
    #[serde(flatten)]
    spent: Spent,
    /// Which of the order's spends it was, from 1. Schema 8 did not record it.
    attempt: Option<usize>,
}

impl RecordedSpend {
    /// Whether the order is still paid, in whole or in part, by this spend.
    fn stands(&self, order: &Order) -> bool {
        let parts = |usages: &[Usage]| column(usages, |usage| (usage.lot_id, usage.amount));
        let is_latest = match self.attempt {
            Some(attempt) => attempt == order.spends,
            None => parts(&self.spent.usages) == parts(&order.usages),
        };
        is_latest && order.refundable() > 0
    }
}
