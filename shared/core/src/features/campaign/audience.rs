//! Who a campaign is for: a base, narrowed by filters.

use chrono::TimeDelta;
use chrono_tz::Tz;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use utoipa::openapi::{RefOr, Schema};
use utoipa::{PartialSchema, ToSchema};

use super::{BirthdayFilter, Filters, lists};
use crate::db::{Session, Sql, sql};
use crate::ids::ListId;
use crate::time::{Moment, Time, add_days};
use crate::values::{AmountOrZero, Currency, Days, Name};
use crate::{Db, Error, Result, message};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Fields", into = "Fields")]
pub struct Audience {
    pub base: Base,
    pub filters: Filters,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Base {
    /// Every user who is not closed.
    Everyone,
    Paid {
        window: Window,
        min_total: Option<AmountOrZero>,
        currency: Option<Currency>,
    },
    List(ListId),
    View(Name),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Window {
    Between(Moment, Moment),
    LastDays(Days),
}

/// One base, which is `everyone`, `paid_from` with `paid_through`, `paid_within_days`, `list_id` or `view`,
/// and any of the filters `paying`, `except_list_id` and `birthday`.
#[serde_with::skip_serializing_none]
#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Fields {
    /// Every user who is not closed.
    everyone: Option<bool>,
    /// Those with a `PAID` payment in a window.
    paid_from: Option<Moment>,
    /// A bare date includes that day; a time is the first instant outside the window.
    paid_through: Option<Moment>,
    /// Those with a `PAID` payment in so many days before the campaign or the run is due.
    paid_within_days: Option<Days>,
    /// The least that they paid in the window, in minor units such as cents.
    min_total: Option<AmountOrZero>,
    /// Only payments in this currency count towards `min_total`. It is required if the window
    /// has payments in several.
    currency: Option<Currency>,
    /// Those on an uploaded list.
    list_id: Option<ListId>,
    /// Those in a view in the schema `perks_audience`, which has a `user_id` column.
    view: Option<Name>,
    /// Only those who are, or are not, covered by a paid period, a subscription that renews, or an organization.
    paying: Option<bool>,
    /// Leave out those on this list.
    except_list_id: Option<ListId>,
    /// Only those whose birthday is on the day, or in the month, when the campaign or the run is due.
    birthday: Option<BirthdayFilter>,
}

impl PartialSchema for Audience {
    fn schema() -> RefOr<Schema> {
        Fields::schema()
    }
}

impl ToSchema for Audience {
    fn schemas(schemas: &mut Vec<(String, RefOr<Schema>)>) {
        Fields::schemas(schemas);
    }
}

impl TryFrom<Fields> for Audience {
    type Error = &'static str;

    fn try_from(fields: Fields) -> Result<Self, Self::Error> {
        const ONE_BASE: &str = "must have one of everyone, paid_from with paid_through, paid_within_days, list_id and view";
        let Fields { min_total, currency, paying, except_list_id, birthday, .. } = fields;
        if currency.is_some() && min_total.is_none() {
            return Err("currency says which payments min_total counts, so it needs min_total");
        }
        let window = match (fields.paid_from, fields.paid_through, fields.paid_within_days) {
            (Some(from), Some(through), None) => Some(Window::Between(from, through)),
            (None, None, Some(days)) => Some(Window::LastDays(days)),
            (None, None, None) if min_total.is_none() => None,
            _ => return Err(ONE_BASE),
        };
        let bases = [
            (fields.everyone == Some(true)).then_some(Base::Everyone),
            window.map(|window| Base::Paid { window, min_total, currency }),
            fields.list_id.map(Base::List),
            fields.view.map(Base::View),
        ];
        let base = bases.into_iter().flatten().exactly_one().or(Err(ONE_BASE))?;
        Ok(Self { base, filters: Filters { paying, except_list_id, birthday } })
    }
}

impl From<Audience> for Fields {
    fn from(
        Audience { base, filters: Filters { paying, except_list_id, birthday } }: Audience,
    ) -> Self {
        let filters = Self { paying, except_list_id, birthday, ..Self::default() };
        match base {
            Base::Everyone => Self { everyone: Some(true), ..filters },
            Base::Paid { window: Window::Between(from, through), min_total, currency } => Self {
                paid_from: Some(from),
                paid_through: Some(through),
                min_total,
                currency,
                ..filters
            },
            Base::Paid { window: Window::LastDays(days), min_total, currency } => {
                Self { paid_within_days: Some(days), min_total, currency, ..filters }
            }
            Base::List(id) => Self { list_id: Some(id), ..filters },
            Base::View(view) => Self { view: Some(view), ..filters },
        }
    }
}

/// The scheduled time against which birthdays and payment windows are evaluated. A run that starts late still uses its
/// scheduled time, so it picks that day's birthdays.
#[derive(Clone, Copy)]
pub(super) struct Due {
    pub at: Time,
    pub zone: Tz,
}

impl Due {
    pub fn day(self) -> chrono::NaiveDate {
        self.at.with_timezone(&self.zone).date_naive()
    }
}

impl Window {
    /// Its first instant, and the first one after it.
    pub(super) fn bounds(self, Due { at, zone }: Due) -> (Time, Time) {
        match self {
            Self::Between(from, through) => (from.start(zone), through.end(zone)),
            Self::LastDays(days) => {
                (add_days(at, -days.get(), zone), at + TimeDelta::microseconds(1))
            }
        }
    }
}

const VIEWS: &str =
    "SELECT relname::text FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid
    WHERE relnamespace = 'perks_audience'::regnamespace AND relkind IN ('v', 'm', 'r', 'p')
        AND attname = 'user_id' AND has_table_privilege(pg_class.oid, 'SELECT')
    ORDER BY 1";

/// The views that an audience can name.
pub async fn views(db: &Db) -> Result<Vec<String>> {
    db.query(sql!(VIEWS)).await?.values()
}

pub(super) async fn is_readable(tx: &mut Session, view: &Name) -> Result<bool> {
    Ok(tx.query(sql!(VIEWS)).await?.values::<Name>()?.contains(view))
}

const ANY_WITHOUT_CURRENCY: &str = "SELECT EXISTS (
    SELECT FROM perks.payments
    WHERE status = 'PAID' AND paid_at >= $1 AND paid_at < $2 AND amount > 0 AND currency IS NULL
)";

impl Audience {
    pub fn list_ids(&self) -> Vec<ListId> {
        let base = if let Base::List(id) = self.base { Some(id) } else { None };
        base.into_iter().chain(self.filters.except_list_id).collect()
    }

    /// Checks the audience and fixes its times, so that it means the same whenever it is read.
    pub(super) async fn checked(mut self, tx: &mut Session, due: Due) -> Result<Self> {
        match &mut self.base {
            Base::Paid { window: window @ Window::Between(..), .. } => {
                let (from, until) = window.bounds(due);
                if until <= from {
                    let problem = message!("must_be_after_paid_from", "must be after paid_from");
                    return Err(Error::invalid("audience.paid_through", problem));
                }
                *window = Window::Between(Moment::Instant(from), Moment::Instant(until));
            }
            Base::List(id) => lists::check_is_sealed(tx, *id, "audience.list_id").await?,
            Base::View(view) if !is_readable(tx, view).await? => {
                let problem = message!(
                    "not_a_view",
                    "must name a readable view in perks_audience with a user_id column"
                );
                return Err(Error::invalid("audience.view", problem));
            }
            _ => {}
        }
        if let Some(id) = self.filters.except_list_id {
            lists::check_is_sealed(tx, id, "audience.except_list_id").await?;
        }
        self.check_currency(tx, due).await?;
        Ok(self)
    }

    /// Refuses a `min_total` that would add up amounts in different currencies.
    pub(super) async fn check_currency(&self, tx: &mut Session, due: Due) -> Result<()> {
        let Base::Paid { window, min_total: Some(_), currency: None } = self.base else {
            return Ok(());
        };
        let (from, until) = window.bounds(due);
        let paid_in = tx.query(sql!(include_str!("currencies.sql"), from, until)).await?;
        if paid_in.len() == 1 && tx.query(sql!(ANY_WITHOUT_CURRENCY, from, until)).await?.value()? {
            let problem = message!(
                "currency_missing",
                "is required, because only some of these payments name theirs"
            );
            return Err(Error::invalid("audience.currency", problem));
        }
        if paid_in.len() > 1 {
            let paid_in = paid_in.values::<Currency>()?.iter().join(", ");
            let problem = message!(
                "currencies_mixed",
                "is required, because min_total cannot add up {paid_in}",
                paid_in
            );
            return Err(Error::invalid("audience.currency", problem));
        }
        Ok(())
    }

    /// A query with one row for each member: the user's `key`, or `unknown_id` for an id that Perks does not know.
    pub(super) fn members(&self, tx: &mut Session, due: Due) -> Sql {
        self.narrowed(tx, self.base.members(due), due)
    }

    /// Those of these members of the base who pass the filters.
    pub(super) fn narrowed(&self, tx: &mut Session, mut members: Sql, due: Due) -> Sql {
        let conditions = self.filters.conditions(tx, &mut members, due.day());
        let all_hold = conditions.into_iter().map(|(_, condition)| condition).join(" AND ");
        match self.base {
            _ if all_hold.is_empty() => members,
            Base::Everyone => members.inside(&format!("SELECT key, unknown_id FROM ({{}}) AS users WHERE {all_hold}")),
            _ => members.inside(&format!(
                "SELECT key, unknown_id FROM ({{}}) AS members LEFT JOIN perks.access_ends AS users USING (key) WHERE {all_hold}"
            )),
        }
    }
}

impl Base {
    fn members(&self, due: Due) -> Sql {
        match self {
            Self::Everyone => sql!(
                "SELECT key, NULL::text AS unknown_id, id, is_paying, birthday FROM perks.access_ends WHERE NOT closed"
            ),
            Self::Paid { window, min_total, currency } => {
                let (from, until) = window.bounds(due);
                sql!(
                    "SELECT user_key AS key, NULL::text AS unknown_id FROM perks.payments
                    WHERE status = 'PAID' AND paid_at >= $1 AND paid_at < $2
                    GROUP BY user_key
                    HAVING $3::bigint IS NULL
                        OR coalesce(sum(amount) FILTER (WHERE $4::text IS NULL OR currency = $4), 0) >= $3",
                    from,
                    until,
                    min_total.map(AmountOrZero::get),
                    currency.clone(),
                )
            }
            Self::List(id) => list_members(*id),
            Self::View(view) => view_ids(view).inside(AS_MEMBERS),
        }
    }
}

/// Turns a query for ids into one for members. Two ids that lead to one user are one member.
pub(super) const AS_MEMBERS: &str = "
    SELECT key, CASE WHEN key IS NULL THEN user_id END AS unknown_id
    FROM (SELECT DISTINCT coalesce(current_id, user_id) AS user_id FROM ({}) AS named LEFT JOIN perks.merges ON merged_id = user_id) AS ids
    LEFT JOIN perks.users ON users.id = ids.user_id";

pub(super) fn list_members(id: ListId) -> Sql {
    sql!("SELECT user_id FROM perks.list_members WHERE list_id = $1", id).inside(AS_MEMBERS)
}

/// An id too long to be anybody's is cut to a length that can still be reported as unknown.
pub(super) fn view_ids(view: &str) -> Sql {
    sql!(format!(
        r#"SELECT DISTINCT left(user_id::text, 200) COLLATE "C" AS user_id
        FROM perks_audience."{}" WHERE user_id IS NOT NULL"#,
        view.replace('"', r#""""#),
    ))
}
