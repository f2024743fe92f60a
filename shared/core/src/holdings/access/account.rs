//! A user's row as billing's calls read and store it.

use postgres_from_row::FromRow;

use crate::birthday::Birthday;
use crate::db::{Sql, for_rows, sql};
use crate::ids::UserKey;
use crate::job::Lockable;
use crate::time::Time;
use crate::user::User;
use crate::values::{Name, UserId};

/// A row of `perks.billing_accounts`.
#[derive(Clone, FromRow)]
pub(crate) struct Account {
    pub id: UserId,
    pub label: Option<Name>,
    pub birthday: Option<Birthday>,
    #[from_row(flatten)]
    pub user: User,
    #[from_row(flatten)]
    pub stamps: Stamps,
}

#[derive(Clone, Default, PartialEq, FromRow)]
pub(crate) struct Stamps {
    pub paid_until_as_of: Option<Time>,
    pub organization_as_of: Option<Time>,
    pub closed_as_of: Option<Time>,
    pub label_as_of: Option<Time>,
    pub birthday_as_of: Option<Time>,
}

impl Account {
    pub fn blank(id: UserId) -> Self {
        Self { id, label: None, birthday: None, user: User::default(), stamps: Stamps::default() }
    }

    /// With the clock.
    pub fn read(id: &UserId) -> Sql {
        sql!(
            "SELECT * FROM perks.billing_accounts, perks.clock WHERE id = perks.current_id($1)",
            id.clone()
        )
    }

    /// In the order of their ids.
    pub fn lock(ids: Vec<UserId>) -> Sql {
        sql!(
            "SELECT * FROM perks.billing_accounts WHERE id = ANY($1) ORDER BY id FOR NO KEY UPDATE",
            ids
        )
    }

    /// A guard that stores accounts, each with whether free time was given back to it. The database
    /// then works out again which of that time came from coupons.
    pub fn store(accounts: &[(&Self, bool)]) -> Sql {
        for_rows!(include_str!("update_accounts.sql"), accounts, |new| [
            new.0.user.key,
            new.0.user.version,
            new.0.label.clone(),
            new.0.user.access.paid_until,
            new.0.user.access.organization,
            new.0.user.closed,
            new.0.stamps.paid_until_as_of,
            new.0.stamps.organization_as_of,
            new.0.stamps.closed_as_of,
            new.0.stamps.label_as_of,
            new.0.user.access.free_from,
            new.0.user.access.free_micros,
            new.0.user.access.coupon_spans.as_stored(),
            new.1,
            new.0.user.access.deferred.as_stored(),
            new.0.user.access.free_ran.as_stored(),
            new.0.user.access.free_ended_at,
            new.0.user.access.subscribed_until,
            new.0.user.access.renewal.charge_at,
            new.0.user.access.renewal.charged_by,
            new.0.user.access.renewal.charge_obstacle,
            new.0.birthday,
            new.0.stamps.birthday_as_of,
        ])
    }
}

impl Lockable for Account {
    fn lock_available(keys: Vec<UserKey>) -> Sql {
        sql!(
            "SELECT * FROM perks.billing_accounts WHERE key = ANY($1) FOR NO KEY UPDATE SKIP LOCKED",
            keys
        )
    }
}
