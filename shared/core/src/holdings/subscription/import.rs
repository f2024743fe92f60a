//! Loading the subscriptions that exist already.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{ProviderFacts, SubscriptionReport, store};
use crate::access::{AsOf, Biller, Connector, PaidUntil};
use crate::call::Outcome;
use crate::clock::Clock;
use crate::daily_limits::{self, Worth};
use crate::db::{Session, column, retrying};
use crate::time::Moment;
use crate::user::Aliases;
use crate::values::{Imported, Piece, Reference, UserId};
use crate::{Call, Db, Error, Result, admin_log, message};

#[serde_with::skip_serializing_none]
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SubscriptionRow {
    /// For Stripe, the subscription's id. For a store, the original transaction's.
    pub id: Reference,
    pub user_id: UserId,
    #[schema(value_type = String)]
    pub paid_until: PaidUntil,
    pub paid_from: Option<Moment>,
    pub renews: Option<bool>,
    /// `stripe`, `app_store` or `play_store` lets a connector move the charge.
    pub billed_by: Option<Biller>,
    /// A store's charge cannot be moved until this is known, from here or from a webhook.
    pub product_id: Option<Reference>,
    /// Without it, the row never overrides what a live call or a webhook wrote.
    pub as_of: Option<Moment>,
}

impl SubscriptionRow {
    fn report(&self, position: usize, clock: &Clock) -> Result<SubscriptionReport> {
        let paid_from = self.paid_until.start(self.paid_from, clock.zone());
        let is_a_stores = self.connector() == Some(Connector::RevenueCat);
        Ok(SubscriptionReport {
            id: self.id.clone(),
            biller: self.billed_by,
            paid_from: paid_from.map_err(|problem| {
                Error::invalid(format!("rows[{position}].paid_from"), problem)
            })?,
            paid_until: self.paid_until.resolve(clock.zone()),
            renews: self.renews,
            as_of: AsOf::of_row(position, self.as_of, clock)?,
            provider: ProviderFacts {
                is_deferrable: is_a_stores.then_some(self.product_id.is_some()),
                product_id: self.product_id.clone(),
                ..ProviderFacts::default()
            },
        })
    }

    fn connector(&self) -> Option<Connector> {
        self.billed_by?.connector()
    }
}

pub async fn import(
    db: &Db,
    call: &Call,
    piece: Piece<SubscriptionRow>,
) -> Result<Outcome<Imported>> {
    let rows = piece.into_rows()?;
    retrying(|| import_once(db, call, &rows)).await
}

async fn import_once(db: &Db, call: &Call, rows: &[SubscriptionRow]) -> Result<Outcome<Imported>> {
    call.once(db.begin(), async |tx| {
        let aliases = Aliases::among(tx, column(rows, |row| row.user_id.clone())).await?;
        let users = column(rows, |row| aliases.current(&row.user_id).clone());
        let mut subscribers = store::lock(tx, users.clone(), &call.actor).await?;
        check_holders(tx, rows, &users).await?;
        let mut changed = 0;
        for (position, row) in rows.iter().enumerate() {
            let own =
                subscribers.partition_point(|subscriber| subscriber.account.id < users[position]);
            let report = row.report(position, &subscribers[own].clock)?;
            changed += usize::from(subscribers[own].report(&report)?);
        }
        store::all(tx, &subscribers);
        let imported = Imported::of(rows.len(), changed);
        tx.defer(daily_limits::charge(call, Worth::ANY_TIME));
        tx.defer(admin_log::entry(call, "import.subscriptions", "", &imported));
        Ok(imported)
    })
    .await
}

/// A provider's subscription has one user.
async fn check_holders(tx: &mut Session, rows: &[SubscriptionRow], users: &[UserId]) -> Result<()> {
    let of_connectors = || rows.iter().enumerate().filter(|(_, row)| row.connector().is_some());
    let mut holders =
        store::holders(tx, of_connectors().map(|(_, row)| row.id.clone()).collect()).await?;
    for (position, row) in of_connectors() {
        let (id, user) = (
            &*row.id,
            &*holders.entry(row.id.clone()).or_insert_with(|| (users[position].clone(), None)).0,
        );
        if user != &*users[position] {
            let problem = message!(
                "held_by_another",
                "the subscription {id} belongs to the user {user}",
                id,
                user
            );
            return Err(Error::invalid(format!("rows[{position}].id"), problem));
        }
    }
    Ok(())
}
