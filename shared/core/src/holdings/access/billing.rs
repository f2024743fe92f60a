//! The host's billing facts. Only the host's calls write them, and they never erase a gift.

use std::collections::BTreeMap;

use postgres_from_row::FromRow;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::as_of::AsOf;
use super::{AccessStatus, PaidUntil};
use crate::call::Outcome;
use crate::db::{Changes, Session, Sql, column, retrying, sql};
use crate::settings::Clock;
use crate::time::{Moment, Time};
use crate::user::{self, User, UserWrite};
use crate::values::{Imported, Name, Piece, UserId};
use crate::{Call, Db, Result, admin_log};

/// An absent field is unchanged, and null clears it.
#[serde_with::apply(Option<Option> => #[serde(default, with = "serde_with::rust::double_option", skip_serializing_if = "Option::is_none")])]
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct UserIn {
    /// A time, or `"forever"`. A bare date includes that day.
    #[schema(value_type = Option<String>, example = "2030-03-31")]
    pub paid_until: Option<Option<PaidUntil>>,
    #[schema(value_type = Option<bool>)]
    pub organization: Option<Option<bool>>,
    /// A closed user gets no gifts.
    #[schema(value_type = Option<bool>)]
    pub closed: Option<Option<bool>>,
    /// For staff to search by.
    #[schema(value_type = Option<Name>)]
    pub label: Option<Option<Name>>,
    /// When these facts were true. At most a day ahead. A field that was last set from a later
    /// time is left alone, and of two reports with the same time the longer access stands.
    pub as_of: Option<Moment>,
}

/// A row of an import. A field that is absent is unchanged.
#[serde_with::skip_serializing_none]
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct UserRow {
    pub user_id: UserId,
    #[schema(value_type = Option<String>)]
    pub paid_until: Option<PaidUntil>,
    pub organization: Option<bool>,
    pub closed: Option<bool>,
    pub label: Option<Name>,
    /// Without it, the row never overrides what a live call wrote.
    pub as_of: Option<Moment>,
}

#[derive(Clone, Default, PartialEq, FromRow)]
struct Stamps {
    paid_until_as_of: Option<Time>,
    organization_as_of: Option<Time>,
    closed_as_of: Option<Time>,
    label_as_of: Option<Time>,
}

#[derive(Clone, FromRow)]
struct Account {
    id: UserId,
    label: Option<Name>,
    #[from_row(flatten)]
    user: User,
    #[from_row(flatten)]
    stamps: Stamps,
}

impl Account {
    fn apply(&mut self, input: &UserIn, as_of: AsOf, clock: &Clock) {
        let (user, stamps, now) = (&mut self.user, &mut self.stamps, clock.now);
        user.access.settle(now);
        if let Some(until) = input.paid_until {
            let until = until.map(|until| until.resolve(clock.zone()));
            as_of.update(&mut user.access.paid_until, &mut stamps.paid_until_as_of, until, now);
        }
        if let Some(member) = input.organization.map(Option::unwrap_or_default) {
            as_of.update(
                &mut user.access.organization,
                &mut stamps.organization_as_of,
                member,
                now,
            );
        }
        if let Some(closed) = input.closed.map(Option::unwrap_or_default) {
            as_of.update(&mut user.closed, &mut stamps.closed_as_of, closed, now);
        }
        if let Some(label) = input.label.clone() {
            as_of.update(&mut self.label, &mut stamps.label_as_of, label, now);
        }
    }

    /// What the user's history shows of a billing change.
    fn facts(&self) -> (Option<Time>, bool, bool) {
        (self.user.access.paid_until, self.user.access.organization, self.user.closed)
    }
}

/// An account as it now is, beside what has to be stored for it.
struct Change {
    account: Account,
    is_new: bool,
    facts_changed: bool,
}

impl Change {
    fn between(before: &Account, account: Account, is_new: bool) -> Option<Self> {
        let facts_changed = before.facts() != account.facts();
        let differs =
            facts_changed || before.label != account.label || before.stamps != account.stamps;
        (is_new || differs).then_some(Self { account, is_new, facts_changed })
    }
}

/// A live report about one user.
struct Report<'a> {
    call: &'a Call,
    input: &'a UserIn,
}

impl UserWrite for Report<'_> {
    type State = (Account, Clock);
    type Reply = AccessStatus;

    const CREATES_USER: bool = true;

    async fn read(&self, session: &mut Session, user: &UserId) -> Result<Option<Self::State>> {
        let read =
            sql!("SELECT * FROM perks.billing_accounts, perks.clock WHERE id = $1", user.clone());
        let rows = session.query(read).await?;
        Ok(rows.optional()?.zip(rows.optional()?))
    }

    fn decide(&self, (before, clock): Self::State, changes: &mut Changes) -> Result<AccessStatus> {
        let mut account = before.clone();
        account.apply(self.input, AsOf::of_call(self.input.as_of, &clock)?, &clock);
        let status = account.user.access.status(clock.now);
        changes.write(admin_log::if_by_staff(self.call, "user.update", &account.id, self.input));
        update(changes, self.call, &Vec::from_iter(Change::between(&before, account, false)));
        Ok(status)
    }
}

pub async fn put(
    db: &Db,
    call: &Call,
    id: &UserId,
    input: &UserIn,
) -> Result<Outcome<AccessStatus>> {
    user::write(db, call, id, &Report { call, input }).await
}

pub async fn import(db: &Db, call: &Call, piece: Piece<UserRow>) -> Result<Outcome<Imported>> {
    let rows = piece.into_rows()?;
    retrying(|| import_once(db, call, &rows)).await
}

async fn import_once(db: &Db, call: &Call, rows: &[UserRow]) -> Result<Outcome<Imported>> {
    let mut by_user: BTreeMap<&UserId, Vec<(usize, &UserRow)>> = BTreeMap::new();
    for (position, row) in rows.iter().enumerate() {
        by_user.entry(&row.user_id).or_default().push((position, row));
    }
    call.once(db.begin(), async |tx| {
        let lock = sql!(
            "SELECT * FROM perks.billing_accounts WHERE id = ANY($1) ORDER BY id FOR NO KEY UPDATE",
            by_user.keys().copied().cloned().collect::<Vec<_>>(),
        );
        let [known, clock] = tx.pipeline([lock, Clock::read()]).await?;
        let clock: Clock = clock.one()?;
        let mut known = known.all::<Account>()?.into_iter().peekable();

        let mut changes = Vec::new();
        for (id, rows) in by_user {
            let stored = known.next_if(|account| account.id == *id);
            let is_new = stored.is_none();
            let blank = || Account {
                id: id.clone(),
                label: None,
                user: User::default(),
                stamps: Stamps::default(),
            };
            let before = stored.unwrap_or_else(blank);
            let mut account = before.clone();
            for (position, row) in rows {
                let input = UserIn {
                    paid_until: row.paid_until.map(Some),
                    organization: row.organization.map(Some),
                    closed: row.closed.map(Some),
                    label: row.label.clone().map(Some),
                    as_of: row.as_of,
                };
                account.apply(&input, AsOf::of_row(position, row.as_of, &clock)?, &clock);
            }
            changes.extend(Change::between(&before, account, is_new));
        }

        let imported = Imported::of(rows.len(), changes.len());
        store(tx, call, changes);
        tx.defer(admin_log::entry(call, "import.users", "", &imported));
        Ok(imported)
    })
    .await
}

fn store(tx: &mut Session, call: &Call, changed: Vec<Change>) {
    let (new, known): (Vec<_>, Vec<_>) = changed.into_iter().partition(|change| change.is_new);
    if !new.is_empty() {
        let mut insert = with_facts(include_str!("insert_accounts.sql"), &new);
        insert.bind(call.actor.clone());
        tx.defer(insert);
    }
    let mut changes = Changes::default();
    update(&mut changes, call, &known);
    tx.defer(changes.into_statement());
}

fn update(changes: &mut Changes, call: &Call, known: &[Change]) {
    if known.is_empty() {
        return;
    }
    let mut update = with_facts(include_str!("update_accounts.sql"), known);
    update.bind(column(known, |change| change.account.user.version));
    update.bind(column(known, |change| change.account.user.access.free_micros));
    update.bind(column(known, |change| change.account.user.access.coupon_spans.as_stored()));
    changes.guard(update);

    let shown = known.iter().filter(|change| change.facts_changed);
    let shown: Vec<_> = shown.map(|change| &change.account.user).collect();
    changes.write((!shown.is_empty()).then(|| sql!(
        "INSERT INTO perks.billing_changes (user_key, version, at, paid_until, organization, closed, actor)
         SELECT unnest($1::bigint[]), unnest($2::bigint[]), unnest($3::timestamptz[]), unnest($4::timestamptz[]),
             unnest($5::boolean[]), unnest($6::boolean[]), $7::text",
        column(&shown, |user| user.key),
        column(&shown, |user| user.version + 1),
        column(&shown, |user| user.access.free_from),
        column(&shown, |user| user.access.paid_until),
        column(&shown, |user| user.access.organization),
        column(&shown, |user| user.closed),
        call.actor.clone(),
    )));
}

/// The parameters that an insert and an update share.
fn with_facts(text: &'static str, changed: &[Change]) -> Sql {
    sql!(
        text,
        column(changed, |change| change.account.id.clone()),
        column(changed, |change| change.account.label.clone()),
        column(changed, |change| change.account.user.access.paid_until),
        column(changed, |change| change.account.user.access.organization),
        column(changed, |change| change.account.user.closed),
        column(changed, |change| change.account.user.access.free_from),
        column(changed, |change| change.account.stamps.paid_until_as_of),
        column(changed, |change| change.account.stamps.organization_as_of),
        column(changed, |change| change.account.stamps.closed_as_of),
        column(changed, |change| change.account.stamps.label_as_of),
    )
}
