//! Spending and refunding, and what every call of a checkout has in common.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::load::{self, Loaded};
use super::order::Order;
use super::{
    EntryDetails, EntryKind, PointsHeld, Refusal, Usage, Wallet, Whole, old_ledger, store,
};
use crate::call::Outcome;
use crate::daily_limits::{self, Worth};
use crate::db::{Changes, Session, Sql, column};
use crate::user::{self, UserWrite};
use crate::values::{Amount, Note, Reference, UserId};
use crate::{Call, Db, Error, Result, admin_log};

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SpendIn {
    pub amount: Amount,
    /// An order spends once, unless it was refunded in full.
    pub order_id: Reference,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = ReversalIn)]
pub struct RefundIn {
    pub order_id: Reference,
    /// Without it, all that is left.
    pub amount: Option<Amount>,
    pub reason: Option<Note>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Spent {
    pub balance: i64,
    pub usages: Vec<Usage>,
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

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Refund {
    #[serde(flatten)]
    pub totals: PointsHeld,
    pub refunded: i64,
    /// The part that went back to lots that had expired meanwhile, and so left again.
    pub expired: i64,
    /// Likewise, to gifts that had been revoked.
    pub revoked: i64,
}

pub async fn spend(db: &Db, call: &Call, user: &UserId, input: &SpendIn) -> Result<Outcome<Spent>> {
    let spend = Checkout::of(call, user, "points.spend", input, Some(&input.order_id));
    spend
        .spend_by(db, |Loaded { wallet, order, .. }| {
            check_unpaid(wallet, order, &input.order_id)?;
            Ok(wallet.withdraw(
                EntryKind::Use,
                input.amount.get(),
                EntryDetails::of(call, Some(&input.order_id), None),
            )?)
        })
        .await
}

/// An order is paid with points once, by a spend or by a hold.
pub(super) fn check_unpaid(
    wallet: &Wallet<Whole>,
    order: &Order,
    order_id: &Reference,
) -> Result<(), Refusal> {
    match wallet.hold_of(order_id) {
        Some(_) => Err(Refusal::OrderIsHeld),
        None if order.refundable() > 0 => Err(Refusal::OrderAlreadySpent),
        None => Ok(()),
    }
}

pub async fn refund(
    db: &Db,
    call: &Call,
    user: &UserId,
    input: &RefundIn,
) -> Result<Outcome<Refund>> {
    let refund = Checkout::of(call, user, "points.refund", input, Some(&input.order_id))
        .with_order_lots()
        .giving(|input, order| input.amount.map_or(order.refundable(), Amount::get));
    refund
        .by_rule(db, |Loaded { wallet, order, clock }| {
            if order.usages.is_empty() {
                return Err(Error::invalid(
                    "order_id",
                    "this user has spent no points on this order",
                ));
            }
            let back = wallet.refund(
                order,
                input.amount.map(Amount::get),
                EntryDetails::of(call, Some(&input.order_id), input.reason.as_ref()),
                &clock.settings,
            )?;
            Ok(Refund {
                totals: wallet.totals(),
                refunded: back.refunded,
                expired: back.expired,
                revoked: back.revoked,
            })
        })
        .await
}

/// What the calls have in common, which is everything but their rule.
pub(super) struct Checkout<'a, I> {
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

impl<'a, I: Serialize + Sync> Checkout<'a, I> {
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
        user::write(db, self.call, self.user, &(self, rule)).await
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
        let mut snapshot = db.begin_snapshot();
        let rows = snapshot.query(load::read(self.user, self.order_id)).await?;
        load::whole(&mut snapshot, rows, self.order_id).await
    }
}

impl<I, R, T> UserWrite for (&Checkout<'_, I>, R)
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
        let rows = session.query((self.0.read)(user, self.0.order_id)).await?;
        load::whole(session, rows, self.0.order_id).await
    }

    fn decide(&self, mut loaded: Loaded, changes: &mut Changes) -> Result<T> {
        let (Checkout { call, user, action, input, gives, .. }, rule) = self;
        old_ledger::check_writable(&loaded.clock)?;
        let reply = rule(&mut loaded)?;
        changes.write(daily_limits::charge(call, Worth::of_points(gives(input, &loaded.order))));
        store::add_whole(changes, loaded);
        changes.write(admin_log::if_by_staff(call, action, user, input));
        Ok(reply)
    }
}
