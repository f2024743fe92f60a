//! Notices that points will expire and that free time will end: once for each user, date and lead.
//!
//! Only the shortest lead that has been reached is announced, so a daily run that is late makes one
//! notice, and not one for each lead that it missed.

use std::collections::HashSet;

use async_trait::async_trait;
use chrono::{DateTime, NaiveDate, Utc};
use postgres_from_row::FromRow;
use serde::Serialize;
use utoipa::ToSchema;

use crate::clock::Clock;
use crate::db::{Rows, Session, Sql, column, sql};
use crate::event::{self, EventData, EventType};
use crate::ids::{JobId, UserKey};
use crate::job::{Exception, JobKind, Spec, Worker};
use crate::page::{Page, Paging};
use crate::settings::{self, AllSettings};
use crate::user::User;
use crate::values::UserId;
use crate::{Db, Jobs, Result};

/// Some of the user's points will expire.
#[derive(FromRow, Serialize, ToSchema)]
pub struct PointsExpiring {
    /// All that expire on that day.
    amount: i64,
    expires_at: DateTime<Utc>,
    #[from_row(flatten)]
    #[serde(flatten)]
    #[schema(inline)]
    notice: Notice,
}

/// The user's free time will end.
#[derive(FromRow, Serialize, ToSchema)]
pub struct FreeTimeEnding {
    #[from_row(rename = "expires_at")]
    ends_at: DateTime<Utc>,
    /// Whether a subscription will be charged then. If not, their access ends.
    renews: bool,
    #[from_row(flatten)]
    #[serde(flatten)]
    #[schema(inline)]
    notice: Notice,
}

#[derive(FromRow, Serialize, ToSchema)]
struct Notice {
    #[serde(skip)]
    user_key: UserKey,
    /// The last day on which it can be used, in the business time zone.
    last_day: NaiveDate,
    /// The lead from the settings that this notice is for. Less time may be left.
    lead_days: i64,
    /// Of the gift that the most points, or the last free time, came from.
    title: Option<String>,
}

impl EventData for PointsExpiring {
    const TYPE: EventType = EventType::PointsExpiring;
}

impl EventData for FreeTimeEnding {
    const TYPE: EventType = EventType::FreeTimeEnding;
}

#[derive(FromRow)]
pub(crate) struct Notify {
    #[from_row(flatten)]
    settings: AllSettings,
}

impl Notify {
    /// The notices that are owed, to these users or to anybody.
    fn owed(&self, clock: &Clock, users: Option<Vec<UserKey>>) -> Sql {
        let AllSettings { points_notice_days, free_time_notice_days, .. } = self.settings.clone();
        let mut owed = sql!(
            include_str!("owed.sql"),
            clock.now,
            clock.zone().name(),
            points_notice_days,
            free_time_notice_days
        );
        let keys = users.map_or("> 0".into(), |keys| format!("= ANY({})", owed.bind(keys)));
        Sql { text: owed.text.replace("{keys}", &keys).into(), ..owed }
    }
}

#[async_trait]
impl JobKind for Notify {
    const SPEC: Spec = Spec::new("notify", Worker::ExpirySweep, Worker::ExpirySweep);

    type User = User;

    fn payload(_: JobId) -> Sql {
        AllSettings::read()
    }

    async fn targets(&self, _: &mut Session, clock: &Clock) -> Result<Sql> {
        let owed = self.owed(clock, None);
        Ok(owed.inside("SELECT DISTINCT user_key AS key, 2 AS weight, NULL::text AS unknown_id FROM ({}) AS owed"))
    }

    async fn work(
        &self,
        tx: &mut Session,
        clock: &Clock,
        users: Vec<User>,
    ) -> Result<Vec<Exception>> {
        let open = users.iter().filter(|user| !user.closed);
        let owed = self.owed(clock, Some(open.map(|user| user.key).collect()));
        let owed = tx.query(owed.inside(include_str!("with_titles.sql"))).await?;
        let (points, time): (Vec<_>, Vec<_>) =
            owed.0.into_iter().partition(|row| row.get("is_for_points"));
        let (mut points, time) =
            (Rows(points).all::<PointsExpiring>()?, Rows(time).all::<FreeTimeEnding>()?);
        // A user with unconverted rows from the old ledger gets no points notice, since their lots are incomplete.
        let unconverted: HashSet<_> =
            users.iter().filter(|user| user.has_unconverted_rows()).map(|user| user.key).collect();
        points.retain(|event| !unconverted.contains(&event.notice.user_key));
        let made = points.iter().map(|event| (&event.notice, Some(event.amount)));
        let made = Vec::from_iter(made.chain(time.iter().map(|event| (&event.notice, None))));
        tx.defer(sql!(
            "INSERT INTO perks.notices (user_key, day, lead_days, points, made_at)
             SELECT unnest($1::bigint[]), unnest($2::date[]), unnest($3::bigint[]), unnest($4::bigint[]), $5",
            column(&made, |(notice, _)| notice.user_key),
            column(&made, |(notice, _)| notice.last_day),
            column(&made, |(notice, _)| notice.lead_days),
            column(&made, |&(_, points)| points),
            clock.now,
        ));
        tx.defer(event::record(
            clock,
            points.into_iter().map(|event| (event.notice.user_key, event)),
        ));
        tx.defer(event::record(
            clock,
            time.into_iter().map(|event| (event.notice.user_key, event)),
        ));
        Ok(Vec::new())
    }
}

/// Part of the daily run.
pub(crate) async fn start(jobs: &Jobs, clock: &Clock) -> Result<()> {
    let notify = Notify { settings: settings::all(&jobs.db).await? };
    jobs.start_if_any::<Notify>(notify.owed(clock, None)).await
}

/// A notice that was made. Whether it reached the user is up to the host.
#[derive(Debug, FromRow, Serialize, ToSchema)]
pub struct PastNotice {
    pub made_at: DateTime<Utc>,
    /// Null for a notice about free time.
    pub points: Option<i64>,
    #[from_row(rename = "day")]
    pub last_day: NaiveDate,
    pub lead_days: i64,
}

/// Those about the latest day come first.
pub async fn of_user(db: &Db, user: &UserId, paging: &Paging) -> Result<Page<PastNotice>> {
    let (day, is_for_time, lead): (Option<NaiveDate>, bool, i64) =
        paging.after()?.unwrap_or_default();
    let notices = sql!(
        "SELECT * FROM perks.notices
         WHERE user_key = (SELECT key FROM perks.users WHERE id = perks.current_id($1))
             AND (day, points IS NULL, lead_days) < (coalesce($2::date, 'infinity'), $3, $4)
         ORDER BY day DESC, points IS NULL DESC, lead_days DESC LIMIT $5",
        user.clone(),
        day,
        is_for_time,
        lead,
        paging.fetch(),
    );
    let key = |last: &PastNotice| (last.last_day, last.points.is_none(), last.lead_days);
    Ok(paging.page(db.query(notices).await?.all()?, key))
}
