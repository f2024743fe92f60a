//! The calls that move one user's points.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::order::Order;
use super::{EntryKind, LedgerEntry, Memo, Refusal, Usage, Wallet, load, quick_spend, store};
use crate::db::{Session, column, retrying, sql};
use crate::settings::Clock;
use crate::time::{Moment, Time};
use crate::values::{Amount, Note, Reference, UserId};
use crate::{Call, Db, Error, Result, admin_log, user};

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct EarnIn {
    pub amount: Amount,
    /// An order earns once, unless it was clawed back in full.
    pub order_id: Option<Reference>,
    /// Without it, the `default_expiry_days` setting applies. A bare date includes that day.
    pub expires_at: Option<Moment>,
    pub reason: Option<Note>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SpendIn {
    pub amount: Amount,
    /// An order spends once, unless it was refunded in full.
    pub order_id: Reference,
}

/// A refund or a clawback.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ReversalIn {
    pub order_id: Reference,
    /// Without it, all that is left.
    pub amount: Option<Amount>,
    pub reason: Option<Note>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Totals {
    pub balance: i64,
    pub debt: i64,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Spent {
    pub balance: i64,
    pub usages: Vec<Usage>,
}

/// A spend's reply as it is kept for a repeat of the call.
#[derive(Serialize, Deserialize)]
pub(super) struct RecordedSpend {
    #[serde(flatten)]
    pub spent: Spent,
    /// Which of the order's spends it was, from 1. Schema 8 did not record it.
    pub attempt: Option<usize>,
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
    pub totals: Totals,
    pub refunded: i64,
    /// The part that went back to lots that had expired meanwhile, and so left again.
    pub expired: i64,
    /// Likewise, to gifts that had been revoked.
    pub revoked: i64,
}

/// A locked wallet, with what the rules need to know beside it.
pub(super) struct Desk {
    pub tx: Session,
    pub wallet: Wallet,
    order: Order,
    clock: Clock,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum NewUser {
    Create,
    Refuse,
}

impl Desk {
    /// Locks and reads in one flight.
    pub async fn open(
        db: &Db,
        call: &Call,
        id: &UserId,
        order_id: Option<&Reference>,
        new_user: NewUser,
    ) -> Result<Self> {
        let mut tx = db.begin_call(call);
        tx.defer(sql!("SELECT FROM perks.lock_host_user($1)", id.clone()));
        if new_user == NewUser::Create {
            tx.defer(user::create_missing(vec![id.clone()]));
        }
        let [live, of_order] = load::read_one(id, order_id);
        let [user, clock, live, of_order, entries] = tx
            .flight([user::lock(id), Clock::read(), live, of_order, Order::read(id, order_id)])
            .await?;
        let (user, clock) = (user.optional()?.ok_or(Error::NotFound("user"))?, clock.one()?);
        let wallet = load::open_one(&mut tx, &clock, user, [live, of_order]).await?;
        Ok(Self { tx, wallet, order: Order::of(&LedgerEntry::all(&entries)?), clock })
    }

    pub fn totals(&self) -> Totals {
        Totals { balance: self.wallet.balance(), debt: self.wallet.user.purse.debt }
    }

    pub fn earn(&mut self, amount: i64, expires_at: Option<Moment>, memo: Memo) -> Result<()> {
        let stated: Option<Time> = expires_at.map(|expiry| expiry.end(self.clock.zone()));
        if stated.is_some_and(|expiry| expiry <= self.clock.now) {
            return Err(Error::invalid("expires_at", "must be in the future"));
        }
        self.wallet.earn(amount, self.clock.expiry(stated)?, memo)?;
        Ok(())
    }

    /// Stores the wallet, and leaves the commit to the caller.
    pub async fn store(mut self) -> Result<Session> {
        store::save(&mut self.tx, &[self.wallet]).await?;
        Ok(self.tx)
    }
}

/// Two flights: lock and read, then write and commit.
async fn write<T: Serialize>(
    db: &Db,
    call: &Call,
    id: &UserId,
    order_id: Option<&Reference>,
    decide: impl Fn(&mut Desk) -> Result<T>,
) -> Result<T> {
    retrying(|| async {
        let mut desk = Desk::open(db, call, id, order_id, NewUser::Create).await?;
        let reply = decide(&mut desk)?;
        desk.store().await?.finish(reply).await
    })
    .await
}

pub async fn earn(db: &Db, call: &Call, user: &UserId, input: &EarnIn) -> Result<Totals> {
    let order_id = input.order_id.as_ref();
    write(db, call, user, order_id, |desk| {
        if desk.order.earned > desk.order.clawed_back {
            return Err(Refusal::OrderAlreadyEarned.into());
        }
        desk.tx.defer(admin_log::if_by_staff(call, "points.earn", user, input));
        let memo = Memo::of(call, order_id, input.reason.as_ref());
        desk.earn(input.amount.get(), input.expires_at, memo)?;
        Ok(desk.totals())
    })
    .await
}

/// A repeat is not answered as a success once its points have all gone back, since the caller would
/// then hand over goods that nothing pays for.
pub async fn spend(db: &Db, call: &Call, user: &UserId, input: &SpendIn) -> Result<Spent> {
    match spend_once(db, call, user, input).await {
        Err(Error::Replayed(reply)) => {
            let first: RecordedSpend = serde_json::from_str(&reply)?;
            let entries = db.query(Order::read(user, Some(&input.order_id))).await?;
            if !first.stands(&Order::of(&LedgerEntry::all(&entries)?)) {
                return Err(Refusal::SpendRefunded.into());
            }
            Err(Error::Replayed(serde_json::to_string(&first.spent)?))
        }
        outcome => Ok(outcome?.spent),
    }
}

async fn spend_once(db: &Db, call: &Call, user: &UserId, input: &SpendIn) -> Result<RecordedSpend> {
    let decide = |wallet: &mut Wallet, order: &Order| {
        if order.refundable() > 0 {
            return Err(Refusal::OrderAlreadySpent);
        }
        let memo = Memo::of(call, Some(&input.order_id), None);
        let usages = wallet.withdraw(EntryKind::Use, input.amount.get(), memo)?;
        let spent = Spent { balance: wallet.balance(), usages };
        Ok(RecordedSpend { spent, attempt: Some(order.spends + 1) })
    };
    if let Some(spent) = quick_spend::attempt(db, call, user, input, decide).await? {
        return Ok(spent);
    }
    write(db, call, user, Some(&input.order_id), |desk| {
        desk.tx.defer(admin_log::if_by_staff(call, "points.spend", user, input));
        Ok(decide(&mut desk.wallet, &desk.order)?)
    })
    .await
}

pub async fn refund(db: &Db, call: &Call, user: &UserId, input: &ReversalIn) -> Result<Refund> {
    write(db, call, user, Some(&input.order_id), |desk| {
        if desk.order.usages.is_empty() {
            return Err(Error::invalid("order_id", "this user has spent no points on this order"));
        }
        let memo = Memo::of(call, Some(&input.order_id), input.reason.as_ref());
        desk.tx.defer(admin_log::if_by_staff(call, "points.refund", user, input));
        let back = desk.wallet.refund(
            &desk.order,
            input.amount.map(Amount::get),
            memo,
            &desk.clock.settings,
        )?;
        Ok(Refund {
            totals: desk.totals(),
            refunded: back.refunded,
            expired: back.expired,
            revoked: back.revoked,
        })
    })
    .await
}

pub async fn claw_back(db: &Db, call: &Call, user: &UserId, input: &ReversalIn) -> Result<Totals> {
    write(db, call, user, Some(&input.order_id), |desk| {
        if desk.order.earned == 0 {
            return Err(Error::invalid("order_id", "this user has earned no points on this order"));
        }
        let memo = Memo::of(call, Some(&input.order_id), input.reason.as_ref());
        desk.tx.defer(admin_log::if_by_staff(call, "points.clawback", user, input));
        desk.wallet.claw_back(&desk.order, input.amount.map(Amount::get), memo)?;
        Ok(desk.totals())
    })
    .await
}
