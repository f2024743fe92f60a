//! The installation's settings.

use chrono::{Datelike, NaiveDate, TimeDelta};
use chrono_tz::Tz;
use itertools::Itertools;
use postgres_from_row::FromRow;
use postgres_types::{FromSql, ToSql, Type};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::approval::ApprovalOver;
use crate::call::Outcome;
use crate::db::{Sql, sql};
use crate::time::{Moment, Time, add_days};
use crate::values::{Amount, AmountOrZero, Days, GraceHours, LeadDays};
use crate::{Call, Db, Error, Result, admin_log, limits, message};

/// The settings that the rules need, which are read with the clock.
#[derive(Clone, Copy, Debug, FromRow, Serialize, ToSchema)]
#[schema(as = RuleSettings)]
pub struct Settings {
    /// The business time zone. The deployment sets it.
    #[from_row(from = "Zone")]
    #[schema(value_type = String, example = "Asia/Seoul")]
    pub time_zone: Tz,
    /// The `max_targets` of a campaign that names none.
    pub default_max_targets: Option<i64>,
    /// How long points last when no expiry is named. Null: for ever.
    pub default_expiry_days: Option<i64>,
    /// Such points then last to the end of that day, month or year.
    pub round_expiry_to: Rounding,
    /// How long a subscriber stays `premium` after all access has ended, while no renewal is reported.
    pub renewal_grace_hours: i64,
    /// Whether the connectors move charges. It starts off in a database that was upgraded.
    pub defer_charges: bool,
    /// Whether they move App Store charges too. Apple e-mails the customer, and it cannot be undone.
    pub defer_app_store: bool,
    /// Whether the courier has this provider's key. The deployment sets it.
    pub has_stripe_key: bool,
    pub has_revenuecat_key: bool,
    /// Whether there is any webhook endpoint.
    #[serde(skip)]
    pub has_endpoints: bool,
    /// These belong to the ledger migration, and are shown with it.
    #[serde(skip)]
    pub phase: Phase,
    #[serde(skip)]
    pub activated_at: Option<Time>,
    #[serde(skip)]
    pub legacy_expires_at: Option<Time>,
}

#[derive(Clone, Debug, FromRow, Serialize, ToSchema)]
#[schema(as = Settings)]
pub struct AllSettings {
    #[from_row(flatten)]
    #[serde(flatten)]
    pub rules: Settings,
    /// How many days before points expire a `points.expiring` event is made.
    pub points_notice_days: Vec<i64>,
    /// The same for `free_time.ending`.
    pub free_time_notice_days: Vec<i64>,
    #[from_row(flatten)]
    pub approval_over: ApprovalOver,
}

impl AllSettings {
    pub(crate) fn read() -> Sql {
        sql!("SELECT * FROM perks.settings WHERE only_row")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ToSql, FromSql)]
#[derive(Serialize, Deserialize, ToSchema)]
#[postgres(name = "expiry_rounding", rename_all = "snake_case", allow_mismatch)]
#[serde(rename_all = "snake_case")]
pub enum Rounding {
    None,
    Day,
    Month,
    Year,
}

impl Settings {
    /// The default expiry of points that become spendable at `start`: `default_expiry_days` later, rounded up as
    /// `round_expiry_to` says. None if there is no default.
    pub(crate) fn usual_expiry(&self, start: Time) -> Option<Time> {
        let expiry = add_days(start, self.default_expiry_days?, self.time_zone);
        let last_day =
            (expiry - TimeDelta::microseconds(1)).with_timezone(&self.time_zone).date_naive();
        let next = match self.round_expiry_to {
            Rounding::None => return Some(expiry),
            Rounding::Day => last_day.succ_opt()?,
            Rounding::Month => last_day.with_day(1)? + chrono::Months::new(1),
            Rounding::Year => NaiveDate::from_ymd_opt(last_day.year() + 1, 1, 1)?,
        };
        Some(Moment::Day(next).start(self.time_zone))
    }
}

/// Where the move from an old ledger stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ToSql, FromSql)]
#[derive(Serialize, Deserialize, ToSchema, strum::Display)]
#[postgres(name = "migration_phase", rename_all = "snake_case", allow_mismatch)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Phase {
    /// No migration; expiry is on.
    None,
    /// The history is coming in, and point writes are refused.
    Importing,
    /// Old and new code both write; new lots get no expiry.
    Converting,
    /// Done; expiry is on.
    Active,
}

#[serde_with::apply(Option<Option> => #[serde(default, with = "serde_with::rust::double_option")])]
#[serde_with::skip_serializing_none]
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SettingsIn {
    #[schema(value_type = Option<Amount>)]
    pub default_max_targets: Option<Option<Amount>>,
    /// Applies to points added from now on.
    #[schema(value_type = Option<Days>)]
    pub default_expiry_days: Option<Option<Days>>,
    pub renewal_grace_hours: Option<GraceHours>,
    pub round_expiry_to: Option<Rounding>,
    /// Replaces both thresholds. It applies to what is made or changed from now on.
    #[schema(value_type = Option<ApprovalOver>)]
    pub approval_over: Option<Option<ApprovalOver>>,
    /// `GET /v1/admin/deferrals/preview` shows how many charges turning it on would move.
    pub defer_charges: Option<bool>,
    pub defer_app_store: Option<bool>,
    /// Up to five. An empty list turns those notices off.
    pub points_notice_days: Option<Vec<LeadDays>>,
    pub free_time_notice_days: Option<Vec<LeadDays>>,
}

pub async fn get(db: &Db) -> Result<Settings> {
    Ok(all(db).await?.rules)
}

pub async fn all(db: &Db) -> Result<AllSettings> {
    db.query(AllSettings::read()).await?.one()
}

pub async fn update(db: &Db, call: &Call, input: SettingsIn) -> Result<Outcome<AllSettings>> {
    call.once(db.begin(), async |tx| {
        let update = sql!(
            "UPDATE perks.settings
             SET default_max_targets = CASE WHEN $1 THEN $2 ELSE default_max_targets END,
                 default_expiry_days = CASE WHEN $3 THEN $4 ELSE default_expiry_days END,
                 renewal_grace_hours = coalesce($5, renewal_grace_hours),
                 defer_charges = coalesce($6, defer_charges), defer_app_store = coalesce($7, defer_app_store),
                 points_notice_days = coalesce($8, points_notice_days),
                 free_time_notice_days = coalesce($9, free_time_notice_days),
                 round_expiry_to = coalesce($10, round_expiry_to),
                 approval_over_points = CASE WHEN $11 THEN $12 ELSE approval_over_points END,
                 approval_over_days = CASE WHEN $11 THEN $13 ELSE approval_over_days END
             RETURNING *",
            input.default_max_targets.is_some(),
            input.default_max_targets.flatten().map(Amount::get),
            input.default_expiry_days.is_some(),
            input.default_expiry_days.flatten().map(Days::get),
            input.renewal_grace_hours.map(GraceHours::get),
            input.defer_charges,
            input.defer_app_store,
            leads("points_notice_days", input.points_notice_days.as_deref())?,
            leads("free_time_notice_days", input.free_time_notice_days.as_deref())?,
            input.round_expiry_to,
            input.approval_over.is_some(),
            input.approval_over.flatten().and_then(|over| over.points).map(AmountOrZero::get),
            input.approval_over.flatten().and_then(|over| over.days).map(AmountOrZero::get),
        );
        let settings = tx.query(update).await?.one()?;
        tx.defer(admin_log::entry(call, "settings.update", "", &input));
        Ok(settings)
    })
    .await
}

/// Each once, the longest first.
fn leads(field: &str, given: Option<&[LeadDays]>) -> Result<Option<Vec<i64>>> {
    let most = limits::NOTICE_LEADS;
    if given.is_some_and(|leads| leads.len() > most) {
        return Err(Error::invalid(
            field,
            message!("too_many_leads", "must have at most {most} numbers", most),
        ));
    }
    Ok(given.map(|leads| leads.iter().map(|days| days.get()).sorted().rev().dedup().collect()))
}

/// Only the courier can read the providers' keys, so the rest of Perks is told which it has.
pub async fn record_provider_keys(db: &Db, stripe: bool, revenuecat: bool) -> Result<()> {
    let record = "UPDATE perks.settings SET has_stripe_key = $1, has_revenuecat_key = $2";
    db.query(sql!(record, stripe, revenuecat)).await.map(drop)
}

struct Zone(Tz);

impl From<Zone> for Tz {
    fn from(zone: Zone) -> Self {
        zone.0
    }
}

impl FromSql<'_> for Zone {
    fn from_sql(ty: &Type, raw: &[u8]) -> Result<Self, Box<dyn std::error::Error + Sync + Send>> {
        Ok(Self(<&str>::from_sql(ty, raw)?.parse()?))
    }

    postgres_types::accepts!(TEXT);
}
