//! The calls that move one user's points.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::order::Order;
use super::{EntryKind, LedgerEntry, Memo, Refusal, Usage, Wallet, load, quick_spend, store};
use crate::db::{Session, retrying, sql};
use crate::settings::Clock;
use crate::time::{Moment, Time};
use crate::values::{Amount, Note, Reference, SignedAmount, UserId};
use crate::{Call, Db, Error, Result, admin_log, user};

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct EarnIn {
    pub amount: Amount,
    /// An order earns once.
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
#[serde(deny_unknown_fields)]
pub struct AdjustmentIn {
    /// Up or down, but not below a balance of zero.
    pub amount: SignedAmount,
    pub reason: Note,
    /// Of points that are added.
    pub expires_at: Option<Moment>,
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
struct Desk {
    tx: Session,
    wallet: Wallet,
    order: Order,
    clock: Clock,
}

impl Desk {
    fn totals(&self) -> Totals {
        Totals { balance: self.wallet.balance(), debt: self.wallet.user.purse.debt }
    }

    fn earn(&mut self, amount: i64, expires_at: Option<Moment>, memo: Memo) -> Result<Totals> {
        let stated: Option<Time> = expires_at.map(|expiry| expiry.end(self.clock.zone()));
        if stated.is_some_and(|expiry| expiry <= self.clock.now) {
            return Err(Error::invalid("expires_at", "must be in the future"));
        }
        self.wallet.earn(amount, self.clock.expiry(stated)?, memo)?;
        Ok(self.totals())
    }
}

#[derive(Clone, Copy, PartialEq)]
enum NewUser {
    Create,
    Refuse,
}

/// Two flights: lock and read, then write and commit.
async fn write<T: Serialize>(
    db: &Db,
    call: &Call,
    id: &UserId,
    order_id: Option<&Reference>,
    new_user: NewUser,
    decide: impl Fn(&mut Desk) -> Result<T>,
) -> Result<T> {
    retrying(|| async {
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

        let mut desk = Desk { tx, wallet, order: Order::of(&LedgerEntry::all(&entries)?), clock };
        let reply = decide(&mut desk)?;
        store::save(&mut desk.tx, &[desk.wallet]).await?;
        desk.tx.finish(reply).await
    })
    .await
}

pub async fn earn(db: &Db, call: &Call, user: &UserId, input: &EarnIn) -> Result<Totals> {
    let order_id = input.order_id.as_ref();
    write(db, call, user, order_id, NewUser::Create, |desk| {
        if desk.order.earned > 0 {
            return Err(Refusal::OrderAlreadyEarned.into());
        }
        desk.earn(
            input.amount.get(),
            input.expires_at,
            Memo::of(call, order_id, input.reason.as_ref()),
        )
    })
    .await
}

pub async fn spend(db: &Db, call: &Call, user: &UserId, input: &SpendIn) -> Result<Spent> {
    let decide = |wallet: &mut Wallet| -> Result<Spent, Refusal> {
        let memo = Memo::of(call, Some(&input.order_id), None);
        let usages = wallet.withdraw(EntryKind::Use, input.amount.get(), memo)?;
        Ok(Spent { balance: wallet.balance(), usages })
    };
    if let Some(spent) = quick_spend::attempt(db, call, user, &input.order_id, decide).await? {
        return Ok(spent);
    }
    write(db, call, user, Some(&input.order_id), NewUser::Create, |desk| {
        if desk.order.refundable() > 0 {
            return Err(Refusal::OrderAlreadySpent.into());
        }
        Ok(decide(&mut desk.wallet)?)
    })
    .await
}

pub async fn refund(db: &Db, call: &Call, user: &UserId, input: &ReversalIn) -> Result<Refund> {
    write(db, call, user, Some(&input.order_id), NewUser::Create, |desk| {
        if desk.order.usages.is_empty() {
            return Err(Error::invalid("order_id", "this user has spent no points on this order"));
        }
        let memo = Memo::of(call, Some(&input.order_id), input.reason.as_ref());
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
    write(db, call, user, Some(&input.order_id), NewUser::Create, |desk| {
        if desk.order.earned == 0 {
            return Err(Error::invalid("order_id", "this user has earned no points on this order"));
        }
        let memo = Memo::of(call, Some(&input.order_id), input.reason.as_ref());
        desk.wallet.claw_back(&desk.order, input.amount.map(Amount::get), memo)?;
        Ok(desk.totals())
    })
    .await
}

/// A correction by staff, for a user whom Perks knows.
pub async fn adjust(db: &Db, call: &Call, user: &UserId, input: &AdjustmentIn) -> Result<Totals> {
    write(db, call, user, None, NewUser::Refuse, |desk| {
        desk.tx.defer(admin_log::entry(call, "points.adjust", user, input));
        let memo = Memo::of(call, None, Some(&input.reason));
        match input.amount.get() {
            0 => Err(Error::invalid("amount", "must not be zero")),
            up @ 1.. => desk.earn(up, input.expires_at, memo),
            _ if input.expires_at.is_some() => {
                Err(Error::invalid("expires_at", "applies only to points that are added"))
            }
            down => {
                desk.wallet.withdraw(EntryKind::Clawback, -down, memo)?;
                Ok(desk.totals())
            }
        }
    })
    .await
}
