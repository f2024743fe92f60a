//! Batches as they are shown and edited.

use std::borrow::Cow;

use chrono::{DateTime, NaiveDate, Utc};
use itertools::Itertools;
use postgres_from_row::FromRow;
use postgres_types::Json;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::approval::{self, BatchStatus};
use crate::approval::Approval;
use crate::call::Outcome;
use crate::clock::Clock;
use crate::db::LockSpace;
use crate::db::{Session, Sql, sql};
use crate::gift::Reward;
use crate::ids::BatchId;
use crate::message;
use crate::page::{Page, Paging};
use crate::time::{Moment, Time};
use crate::values::{BoundedInt, Name, OfferKey};
use crate::{Call, Db, Error, Result, admin_log, daily_limits};

pub type Cap = BoundedInt<1, 1_000_000_000>;

#[derive(Clone, Debug, FromRow, Serialize, Deserialize, ToSchema)]
pub struct Batch {
    pub id: BatchId,
    /// For staff alone.
    pub name: String,
    /// The only name that those who redeem a code see.
    pub title: Option<String>,
    #[from_row(from = "Json<Reward>")]
    pub reward: Reward,
    /// How many codes it has. Their serials run from 1 to this.
    pub count: i32,
    /// It has one code, for many users.
    pub shared: bool,
    /// How many users can redeem its shared code.
    pub max_redemptions: Option<i32>,
    pub prefix: String,
    /// The random characters in a generated code.
    pub length: i32,
    pub valid_from: Option<DateTime<Utc>>,
    /// The first instant at which its codes no longer work.
    pub valid_until: Option<DateTime<Utc>>,
    pub per_user_limit: i64,
    pub allow_subscribers: bool,
    /// Its codes are refused to those who have ever paid.
    pub only_new_users: bool,
    /// Set if it stands behind an offer.
    #[serde(skip)]
    pub offer_key: Option<OfferKey>,
    #[from_row(rename = "approved_uses", from = "Option<i32>")]
    #[serde(default)]
    pub status: BatchStatus,
    #[from_row(flatten)]
    #[serde(default)]
    pub approval: Approval,
    pub created_at: DateTime<Utc>,
    pub created_by: String,
}

impl Batch {
    pub(crate) fn read(id: BatchId) -> Sql {
        sql!("SELECT * FROM perks.batch_terms WHERE id = $1", id)
    }

    /// How many rewards it can give in all.
    pub fn uses(&self) -> i32 {
        self.max_redemptions.unwrap_or(self.count)
    }

    /// A generated code in groups of four, for print. Any other stays as it was given.
    pub fn grouped(&self, code: &str) -> String {
        let drawn = code.strip_prefix(&self.prefix).map(|rest| rest.trim_start_matches('-'));
        let generated = |drawn: &&str| {
            !self.shared
                && drawn.len() == self.length as usize
                && drawn.bytes().all(|byte| byte.is_ascii_alphanumeric())
        };
        let Some(drawn) = drawn.filter(generated) else { return code.to_owned() };
        let groups = drawn.as_bytes().chunks(4).map(String::from_utf8_lossy);
        Some(Cow::from(&self.prefix))
            .filter(|prefix| !prefix.is_empty())
            .into_iter()
            .chain(groups)
            .join("-")
    }
}

#[derive(Clone, Copy, Debug, FromRow, Serialize, Deserialize, ToSchema)]
pub struct BatchCounts {
    pub issued: i64,
    /// Codes that can still be redeemed.
    pub unused: i64,
    /// Redemptions, the revoked included.
    pub used: i64,
    /// Codes that were stopped before they ran out.
    pub disabled: i64,
    /// Redemptions whose benefit was taken back.
    pub revoked: i64,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct CountedBatch {
    #[serde(flatten)]
    pub batch: Batch,
    pub counts: BatchCounts,
}

/// An absent field is unchanged, and null clears a limit.
#[serde_with::apply(Option<Option> => #[serde(default, with = "serde_with::rust::double_option")])]
#[serde_with::skip_serializing_none]
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct BatchEdit {
    pub name: Option<Name>,
    #[schema(value_type = Option<Name>)]
    pub title: Option<Option<Name>>,
    /// Of a shared code. It cannot go below the redemptions so far.
    pub max_redemptions: Option<Cap>,
    #[schema(value_type = Option<Moment>)]
    pub valid_from: Option<Option<Moment>>,
    #[schema(value_type = Option<Moment>)]
    pub valid_until: Option<Option<Moment>>,
}

#[derive(Debug, FromRow)]
pub struct DayCount {
    pub day: NaiveDate,
    pub redemptions: i64,
}

pub async fn get(db: &Db, id: BatchId) -> Result<Batch> {
    db.query(Batch::read(id)).await?.optional()?.ok_or(Error::NotFound("batch"))
}

pub async fn counted(db: &Db, id: BatchId) -> Result<CountedBatch> {
    let batch = get(db, id).await?;
    let counts = db.scan(sql!(include_str!("counts.sql"), id, 1, i32::MAX)).await?.one()?;
    Ok(CountedBatch { batch, counts })
}

#[derive(Clone, Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct BatchFilter {
    /// Any part of its name, its title or its prefix.
    #[param(value_type = Option<String>, min_length = 1)]
    pub q: Option<Name>,
    /// Only those whose last day has, or has not, passed.
    pub expired: Option<bool>,
    pub awaiting_approval: Option<bool>,
}

/// Newest first, without offers.
pub async fn list(db: &Db, filter: BatchFilter, paging: &Paging) -> Result<Page<Batch>> {
    let batches = sql!(
        "SELECT * FROM perks.batch_terms
        WHERE id < $1 AND offer_key IS NULL
            AND ($2::text IS NULL OR strpos(perks.searchable(concat_ws(' ', name, title, prefix)), perks.searchable($2)) > 0)
            AND ($3::boolean IS NULL OR $3 = ((valid_until <= (SELECT perks.now())) IS true))
            AND ($4::boolean IS NULL OR $4 = (approved_uses IS NOT NULL))
        ORDER BY id DESC LIMIT $5",
        paging.after()?.unwrap_or(i64::MAX),
        filter.q,
        filter.expired,
        filter.awaiting_approval,
        paging.fetch(),
    );
    Ok(paging.page(db.query(batches).await?.all()?, |batch: &Batch| batch.id.0))
}

/// The last 30 days in the business time zone, oldest first.
pub async fn redemptions_by_day(db: &Db) -> Result<Vec<DayCount>> {
    let days = sql!(
        "WITH today AS (SELECT (now AT TIME ZONE time_zone)::date AS today, now, time_zone FROM perks.clock),
         counted AS (
             SELECT (given_at AT TIME ZONE time_zone)::date AS day, count(*) FROM perks.gifts, today
             WHERE batch_id IS NOT NULL AND given_at > now - interval '31 days' GROUP BY 1
         )
         SELECT today - ago AS day, coalesce(count, 0) AS redemptions
         FROM today CROSS JOIN generate_series(0, 29) AS ago LEFT JOIN counted ON day = today - ago
         ORDER BY 1"
    );
    db.begin().query(days).await?.all()
}

pub async fn edit(db: &Db, call: &Call, id: BatchId, edit: BatchEdit) -> Result<Outcome<Batch>> {
    call.once(db.begin(), async |tx| {
        let (stored, clock) = lock(tx, id).await?;
        if stored.offer_key.is_some() {
            return Err(Error::NotFound("batch"));
        }
        change_terms(tx, call, &stored, &edit, &clock)?;

        tx.defer(admin_log::entry(call, "batch.edit", id, &edit));
        if let Some(cap) = edit.max_redemptions {
            set_cap(tx, &stored, cap).await?;
        }
        approval::review(tx, call, id, stored.uses()).await
    })
    .await
}

/// Changes the name, the title and the window of a locked batch.
pub(super) fn change_terms(
    tx: &mut Session,
    call: &Call,
    stored: &Batch,
    edit: &BatchEdit,
    clock: &Clock,
) -> Result<()> {
    let from =
        edit.valid_from.map_or(stored.valid_from, |new| new.map(|from| from.start(clock.zone())));
    let until =
        edit.valid_until.map_or(stored.valid_until, |new| new.map(|until| until.end(clock.zone())));
    check_window(from, until)?;
    hold_off_redemptions(tx, stored.id);
    let has_expired = |until: Option<DateTime<Utc>>| until.is_some_and(|until| until <= clock.now);
    if has_expired(stored.valid_until) && !has_expired(until) {
        tx.defer(daily_limits::charge(call, stored.reward.worth().times(stored.uses().into())));
    }
    tx.defer(sql!(
        "UPDATE perks.batches SET name = coalesce($2, name), title = $3, valid_from = $4, valid_until = $5 WHERE id = $1",
        stored.id,
        edit.name.clone(),
        edit.title.as_ref().map_or(stored.title.clone(), |new| new.as_deref().map(String::from)),
        from,
        until,
    ));
    Ok(())
}

async fn set_cap(tx: &mut Session, batch: &Batch, cap: Cap) -> Result<()> {
    if !batch.shared {
        return Err(Error::invalid(
            "max_redemptions",
            message!("only_for_shared", "applies only to a shared code"),
        ));
    }
    let update = sql!(
        "UPDATE perks.coupons SET max_redemptions = greatest($2, redeemed)
         WHERE batch_id = $1 AND serial = 1 RETURNING redeemed",
        batch.id,
        cap.get() as i32,
    );
    let redeemed: i32 = tx.query(update).await?.value()?;
    if i64::from(redeemed) > cap.get() {
        let problem = message!(
            "below_redemptions",
            "must not be below the {redeemed} redemptions so far",
            redeemed
        );
        return Err(Error::invalid("max_redemptions", problem));
    }
    Ok(())
}

pub(super) fn check_window(from: Option<Time>, until: Option<Time>) -> Result<()> {
    if from.zip(until).is_some_and(|(from, until)| until <= from) {
        return Err(Error::invalid(
            "valid_until",
            message!("must_be_after_valid_from", "must be after valid_from"),
        ));
    }
    Ok(())
}

/// Keeps out others who would change the batch. Its codes go on being redeemed.
pub(super) async fn lock(tx: &mut Session, id: BatchId) -> Result<(Batch, Clock)> {
    tx.defer(sql!("SELECT FROM perks.batches WHERE id = $1 FOR NO KEY UPDATE", id));
    let [batch, clock] = tx.pipeline([Batch::read(id), Clock::read()]).await?;
    Ok((batch.optional()?.ok_or(Error::NotFound("batch"))?, clock.one()?))
}

/// Waits for running redemptions to commit, and blocks new ones until this transaction ends. Raising the version makes
/// any redemption that has already read the old terms start again.
pub(super) fn hold_off_redemptions(tx: &mut Session, id: BatchId) {
    tx.defer(LockSpace::Batch.exclusive(id.0));
    tx.defer(sql!("UPDATE perks.batches SET version = version + 1 WHERE id = $1", id));
}

pub(super) fn grow(id: BatchId, by: i32) -> Sql {
    sql!("UPDATE perks.batches SET count = count + $2 WHERE id = $1", id, by)
}
