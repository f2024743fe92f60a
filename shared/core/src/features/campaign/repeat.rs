//! Repeating campaigns. Each time that one is due it makes a run, which is a campaign of its own.

use async_trait::async_trait;
use chrono_tz::Tz;
use postgres_from_row::FromRow;
use postgres_types::Json;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::GrantCampaign;
use crate::db::{Session, Sql, sql};
use crate::ids::{CampaignId, JobId};
use crate::job::Worker::{GrantConsumer, GrantProducer};
use crate::job::{Job, Spec, TimerKind, control};
use crate::time::{Moment, Time, add_days, add_months};
use crate::values::Days;
use crate::{Error, Result, message};

#[serde_with::skip_serializing_none]
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Repeat {
    pub every: Every,
    /// A bare date includes that day; a time is the first instant with no run.
    pub until: Option<Moment>,
    /// A user is left out of the runs that are due less than so many days from one that reached them.
    pub once_per_user_days: Option<Days>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Every {
    Day,
    Week,
    Month,
    Year,
}

impl Repeat {
    /// Checks that `until` is after the next run, and turns a bare date into an instant in the business time zone.
    pub(super) fn checked(self, next_run: Time, zone: Tz) -> Result<Self> {
        let until = self.until.map(|until| until.end(zone));
        if until.is_some_and(|until| until <= next_run) {
            return Err(Error::invalid(
                "repeat.until",
                message!("must_be_after_the_start", "must be after the start"),
            ));
        }
        Ok(Self { until: until.map(Moment::Instant), ..self })
    }

    /// The first run after `after`. Runs are counted from `start`, not from the previous run, so a monthly campaign
    /// runs on 31 January, 28 February and then 31 March.
    fn next_after(self, start: Time, after: Time, zone: Tz) -> Option<Time> {
        let mut runs = (1..).map(|count| match self.every {
            Every::Day => add_days(start, count, zone),
            Every::Week => add_days(start, 7 * count, zone),
            Every::Month => add_months(start, count, zone),
            Every::Year => add_months(start, 12 * count, zone),
        });
        runs.find(|&run| run > after)
            .filter(|&run| self.until.is_none_or(|until| run < until.end(zone)))
    }
}

pub(crate) struct RepeatCampaign;

impl RepeatCampaign {
    pub(super) const SPEC: Spec = Spec::new("repeat", GrantProducer, GrantConsumer);
}

#[async_trait]
impl TimerKind for RepeatCampaign {
    fn spec(&self) -> Spec {
        Self::SPEC
    }

    async fn ring(&self, tx: &mut Session, timer: &Job) -> Result<(Job, Option<Time>)> {
        let job = Job {
            max_targets: timer.max_targets,
            ..control::create::<GrantCampaign>(tx, Some(timer.due_at)).await?
        };
        tx.defer(control::replan(&job));
        tx.defer(sql!(
            "INSERT INTO perks.campaigns (series_id, job_id, name, title, description, audience, reward, holdout_percent, once_per_user_days, created_by)
            SELECT id, $2, name, title, description, audience, reward, holdout_percent, (repeat ->> 'once_per_user_days')::bigint, created_by
            FROM perks.campaigns WHERE job_id = $1",
            timer.id,
            job.id,
        ));
        Ok((job, next_run(tx, timer.id, timer.due_at).await?))
    }
}

/// When the campaign that has this timer runs next.
pub(super) async fn next_run(tx: &mut Session, timer: JobId, after: Time) -> Result<Option<Time>> {
    #[derive(FromRow)]
    struct Series {
        repeat: Json<Repeat>,
        repeat_from: Time,
    }
    let rows = tx.query(sql!("SELECT repeat, repeat_from, clock.* FROM perks.campaigns, perks.clock WHERE job_id = $1", timer)).await?;
    let (series, clock): (Series, crate::clock::Clock) = (rows.one()?, rows.one()?);
    Ok(series.repeat.0.next_after(series.repeat_from, after, clock.zone()))
}

/// The runs whose users this run must leave out, because of `once_per_user_days`.
pub(super) async fn nearby_runs(tx: &mut Session, run: CampaignId) -> Result<Vec<CampaignId>> {
    tx.query(sql!(include_str!("nearby_runs.sql"), run)).await?.values()
}

/// Those of these members whom none of these runs has reached, under any id that was merged into them.
pub(super) fn not_reached_by(runs: Vec<CampaignId>, mut members: Sql) -> Sql {
    if runs.is_empty() {
        return members;
    }
    let runs = members.bind(runs);
    members.inside(&format!(
        "SELECT * FROM ({{}}) AS members WHERE (
            SELECT count(*)
            FROM (SELECT members.key UNION ALL SELECT user_key FROM perks.merges WHERE current_key = members.key) AS family (own_key),
                LATERAL (SELECT campaign_id FROM perks.reached WHERE user_key = own_key OFFSET 0) AS reached
            WHERE campaign_id = ANY({runs})
        ) = 0"
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_keep_the_start_s_day_and_time_of_day() {
        let zone = chrono_tz::America::New_York;
        let time = |text: &str| text.parse::<Moment>().unwrap().start(zone);
        for (every, until, runs) in [
            (
                Every::Month,
                "2027-04-30",
                &["2027-01-31 09:00", "2027-02-28 09:00", "2027-03-31 09:00", "2027-04-30 09:00"][..],
            ),
            (
                Every::Year,
                "2032-03-01",
                &["2028-02-29", "2029-02-28", "2030-02-28", "2031-02-28", "2032-02-29"],
            ),
            (Every::Week, "2027-03-24 09:00", &["2027-03-10 09:00", "2027-03-17 09:00"]),
            // The clocks go forward at 02:00 on 14 March.
            (
                Every::Day,
                "2027-03-15",
                &["2027-03-13 02:30", "2027-03-14 03:30", "2027-03-15 02:30"],
            ),
        ] {
            let (repeat, start) = (
                Repeat { every, until: until.parse().ok(), once_per_user_days: None },
                time(runs[0]),
            );
            let all =
                std::iter::successors(Some(start), |&run| repeat.next_after(start, run, zone));
            assert_eq!(Vec::from_iter(all), Vec::from_iter(runs.iter().map(|run| time(run))));
        }
    }
}
