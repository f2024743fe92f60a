//! The host's billing facts. Only the host's calls write them, and they never erase a gift.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::events::AccessChanged;
use super::log::{self, SubscriptionEvent};
use super::{AccessStatus, Account, AsOf, PaidUntil, after_giving_back};
use crate::birthday::Birthday;
use crate::call::Outcome;
use crate::clock::Clock;
use crate::daily_limits::{self, Worth};
use crate::db::{Changes, Session, column, for_rows, retrying, sql};
use crate::time::{Moment, Time};
use crate::user::{self, Aliases, UserWrite};
use crate::values::{Imported, Name, Piece, UserId};
use crate::{Call, Db, Error, Result, admin_log, event};

/// An absent field is unchanged, and null clears it.
#[serde_with::apply(Option<Option> => #[serde(default, with = "serde_with::rust::double_option", skip_serializing_if = "Option::is_none")])]
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct UserIn {
    /// A time, or `"forever"`. A bare date includes that day.
    #[schema(value_type = Option<String>, example = "2030-03-31")]
    pub paid_until: Option<Option<PaidUntil>>,
    /// The start of the period that `paid_until` ends. Free time that ran inside it is given back.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub paid_from: Option<Moment>,
    #[schema(value_type = Option<bool>)]
    pub organization: Option<Option<bool>>,
    /// A closed user gets no gifts.
    #[schema(value_type = Option<bool>)]
    pub closed: Option<Option<bool>>,
    /// For staff to search by.
    #[schema(value_type = Option<Name>)]
    pub label: Option<Option<Name>>,
    /// For birthday campaigns.
    #[schema(value_type = Option<Birthday>)]
    pub birthday: Option<Option<Birthday>>,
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
    pub birthday: Option<Birthday>,
    /// Without it, the row never overrides what a live call wrote.
    pub as_of: Option<Moment>,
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
        if let Some(birthday) = input.birthday {
            as_of.update(&mut self.birthday, &mut stamps.birthday_as_of, birthday, now);
        }
    }

    /// Gives back the free time that ran between `paid_from` and `paid_until`, and returns it in microseconds. The
    /// period is cut off at the stored `paid_until`, which a newer report may have shortened.
    fn give_back(&mut self, input: &UserIn, clock: &Clock) -> Result<i64> {
        let access = &mut self.user.access;
        let until = input.paid_until.unwrap_or(access.paid_until.map(PaidUntil::stored));
        let Some((until, stands_until)) = until.zip(access.paid_until) else { return Ok(0) };
        let from = until.start(input.paid_from, clock.zone());
        let from = from.map_err(|problem| Error::invalid("paid_from", problem))?;
        Ok(from.map_or(0, |from| {
            access.give_back(from, until.resolve(clock.zone()).min(stands_until))
        }))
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
    given_back_micros: i64,
}

impl Change {
    fn between(
        before: &Account,
        account: Account,
        is_new: bool,
        given_back_micros: i64,
    ) -> Option<Self> {
        let facts_changed = before.facts() != account.facts();
        let differs = facts_changed
            || (&before.label, before.birthday) != (&account.label, account.birthday)
            || before.stamps != account.stamps;
        (is_new || differs || given_back_micros > 0).then_some(Self {
            account,
            is_new,
            facts_changed,
            given_back_micros,
        })
    }
}

/// A live report about one user.
struct BillingUpdate<'a> {
    call: &'a Call,
    input: &'a UserIn,
}

impl UserWrite for BillingUpdate<'_> {
    type State = (Account, Clock);
    type Reply = AccessStatus;

    const CREATES_USER: bool = true;

    async fn read(&self, session: &mut Session, user: &UserId) -> Result<Option<Self::State>> {
        let rows = session.query(Account::read(user)).await?;
        Ok(rows.optional()?.zip(rows.optional()?))
    }

    fn decide(&self, (before, clock): Self::State, changes: &mut Changes) -> Result<AccessStatus> {
        let mut account = before.clone();
        account.apply(self.input, AsOf::of_call(self.input.as_of, &clock)?, &clock);
        let given_back = account.give_back(self.input, &clock)?;
        let status = account.user.access.status(&clock);
        let gives_access = self.input.paid_until.flatten().is_some()
            || self.input.paid_from.is_some()
            || self.input.organization == Some(Some(true));
        changes.write(daily_limits::charge(self.call, Worth::ANY_TIME).filter(|_| gives_access));
        changes.write(admin_log::if_by_staff(self.call, "user.update", &account.id, self.input));
        update(
            changes,
            self.call,
            &clock,
            &Vec::from_iter(Change::between(&before, account, false, given_back)),
        );
        Ok(status)
    }
}

pub async fn put(
    db: &Db,
    call: &Call,
    id: &UserId,
    input: &UserIn,
) -> Result<Outcome<AccessStatus>> {
    let status = user::write(db, call, id, &BillingUpdate { call, input }).await?;
    after_giving_back(db, id, input.paid_from, status).await
}

pub async fn import(db: &Db, call: &Call, piece: Piece<UserRow>) -> Result<Outcome<Imported>> {
    let rows = piece.into_rows()?;
    retrying(|| import_once(db, call, &rows)).await
}

async fn import_once(db: &Db, call: &Call, rows: &[UserRow]) -> Result<Outcome<Imported>> {
    call.once(db.begin(), async |tx| {
        let gives_access =
            rows.iter().any(|row| row.paid_until.is_some() || row.organization == Some(true));
        tx.defer(daily_limits::charge(call, Worth::ANY_TIME).filter(|_| gives_access));
        let aliases = Aliases::among(tx, column(rows, |row| row.user_id.clone())).await?;
        let mut by_user: BTreeMap<&UserId, Vec<(usize, &UserRow)>> = BTreeMap::new();
        for (position, row) in rows.iter().enumerate() {
            by_user.entry(aliases.current(&row.user_id)).or_default().push((position, row));
        }
        let lock = Account::lock(by_user.keys().copied().cloned().collect());
        let [known, clock] = tx.pipeline([lock, Clock::read()]).await?;
        let clock: Clock = clock.one()?;
        let mut known = known.all::<Account>()?.into_iter().peekable();

        let mut changes = Vec::new();
        for (id, rows) in by_user {
            let stored = known.next_if(|account| account.id == *id);
            let is_new = stored.is_none();
            let before = stored.unwrap_or_else(|| Account::blank(id.clone()));
            let mut account = before.clone();
            for (position, row) in rows {
                let input = UserIn {
                    paid_until: row.paid_until.map(Some),
                    paid_from: None,
                    organization: row.organization.map(Some),
                    closed: row.closed.map(Some),
                    label: row.label.clone().map(Some),
                    birthday: row.birthday.map(Some),
                    as_of: row.as_of,
                };
                account.apply(&input, AsOf::of_row(position, row.as_of, &clock)?, &clock);
            }
            changes.extend(Change::between(&before, account, is_new, 0));
        }

        let imported = Imported::of(rows.len(), changes.len());
        store(tx, call, &clock, changes).await?;
        tx.defer(admin_log::entry(call, "import.users", "", &imported));
        Ok(imported)
    })
    .await
}

async fn store(tx: &mut Session, call: &Call, clock: &Clock, changed: Vec<Change>) -> Result<()> {
    let (new, known): (Vec<_>, Vec<_>) = changed.into_iter().partition(|change| change.is_new);
    if !new.is_empty() {
        let insert = sql!(
            include_str!("insert_accounts.sql"),
            column(&new, |change| change.account.id.clone()),
            column(&new, |change| change.account.label.clone()),
            column(&new, |change| change.account.user.access.paid_until),
            column(&new, |change| change.account.user.access.organization),
            column(&new, |change| change.account.user.closed),
            column(&new, |change| change.account.user.access.free_from),
            column(&new, |change| change.account.stamps.paid_until_as_of),
            column(&new, |change| change.account.stamps.organization_as_of),
            column(&new, |change| change.account.stamps.closed_as_of),
            column(&new, |change| change.account.stamps.label_as_of),
            column(&new, |change| change.account.birthday),
            column(&new, |change| change.account.stamps.birthday_as_of),
            call.actor.clone(),
        );
        let created = tx
            .query(insert)
            .await?
            .values()?
            .into_iter()
            .zip(&new)
            .filter(|(_, change)| change.facts_changed);
        tx.defer(event::record(
            clock,
            created.map(|(key, change)| (key, AccessChanged::of(&change.account.user, clock).1)),
        ));
    }
    let mut changes = Changes::default();
    update(&mut changes, call, clock, &known);
    tx.defer(changes.into_statement());
    Ok(())
}

fn update(changes: &mut Changes, call: &Call, clock: &Clock, known: &[Change]) {
    if known.is_empty() {
        return;
    }
    changes.guard(Account::store(&column(known, |change| {
        (&change.account, change.given_back_micros > 0)
    })));

    let shown = known.iter().filter(|change| change.facts_changed);
    let shown: Vec<_> = shown.map(|change| &change.account.user).collect();
    changes.write((!shown.is_empty()).then(|| for_rows!(
        "INSERT INTO perks.billing_changes (user_key, version, at, paid_until, organization, closed, actor)
         SELECT unnest($1::bigint[]), unnest($2::bigint[]), unnest($3::timestamptz[]), unnest($4::timestamptz[]),
             unnest($5::boolean[]), unnest($6::boolean[]), $7::text",
        &shown[..],
        |user| [
            user.key,
            user.version + 1,
            user.access.free_from,
            user.access.paid_until,
            user.access.organization,
            user.closed,
        ],
        call.actor.clone(),
    )));
    let given_back = known.iter().filter(|change| change.given_back_micros > 0).map(|change| {
        let user = &change.account.user;
        (
            user.key,
            user.access.free_from,
            SubscriptionEvent::given_back(change.given_back_micros, &call.actor),
        )
    });
    changes.write(log::store(&Vec::from_iter(given_back)));
    let changed =
        known.iter().filter(|change| change.facts_changed || change.given_back_micros > 0);
    changes.add_events(event::record(
        clock,
        changed.map(|change| AccessChanged::of(&change.account.user, clock)),
    ));
}
