//! The statement for a period: opening + earned + refunded − spent − expired − taken back = closing.

use std::collections::HashMap;
use std::time::Duration;

use chrono::{DateTime, Datelike, NaiveDate, TimeDelta, Utc};
use chrono_tz::Tz;
use itertools::Itertools;
use postgres_from_row::FromRow;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;
use utoipa::ToSchema;

use super::totals::{self, effects_of};
use super::unbooked::Unbooked;
use crate::clock::Clock;
use crate::db::{Session, sql};
use crate::ids::CampaignId;
use crate::points::{EntryKind, PointsSource};
use crate::settings::Phase;
use crate::time::{FOREVER, Period, Time};
use crate::{Db, Error, Result, message};

/// How long a request goes on totalling a ledger that has never been totalled.
const CATCHING_UP: Duration = Duration::from_secs(12);
/// Before any time that can be stored: 1 January 1800.
const EARLIEST: Time = Time::from_timestamp(-5_364_662_400, 0).unwrap();
const MOMENT: TimeDelta = TimeDelta::microseconds(1);

/// Held points count, and debt is taken off. None of the movements is negated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Movements {
    pub opening: i64,
    pub earned: i64,
    pub refunded: i64,
    pub spent: i64,
    pub expired: i64,
    pub taken_back: i64,
    pub closing: i64,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Statement {
    /// Null if it starts with the ledger.
    pub from: Option<DateTime<Utc>>,
    /// The first instant outside the period, or now if it has not ended.
    pub until: DateTime<Utc>,
    #[serde(flatten)]
    pub total: Movements,
    /// Earned but not yet spendable at its end. These are in none of the other figures.
    pub pending: i64,
    pub by_source: Vec<SourceLine>,
    /// From the first month in which there were any points.
    pub by_month: Vec<MonthLine>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct SourceLine {
    pub source: PointsSource,
    /// Of a campaign.
    pub name: Option<String>,
    #[serde(flatten)]
    pub movements: Movements,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct MonthLine {
    #[schema(example = "2027-03")]
    pub month: String,
    #[serde(flatten)]
    pub movements: Movements,
}

#[derive(FromRow)]
struct Sum {
    /// None for what came before the period.
    month: Option<String>,
    source: PointsSource,
    kind: EntryKind,
    amount: i64,
}

impl Movements {
    fn of<'a>(opening: i64, sums: impl IntoIterator<Item = &'a Sum>) -> Self {
        let mut all = Self { opening, closing: opening, ..Self::default() };
        for &Sum { ref month, kind, amount, .. } in sums {
            all.closing += amount;
            match kind {
                _ if month.is_none() => all.opening += amount,
                EntryKind::Earn => all.earned += amount,
                EntryKind::Refund => all.refunded += amount,
                EntryKind::Use => all.spent -= amount,
                EntryKind::Expired => all.expired -= amount,
                EntryKind::Clawback => all.taken_back -= amount,
            }
        }
        all
    }

    /// In the order of the equation.
    pub fn figures(&self) -> [i64; 7] {
        [
            self.opening,
            self.earned,
            self.refunded,
            self.spent,
            self.expired,
            self.taken_back,
            self.closing,
        ]
    }
}

/// Returns the period's start, and the first instant outside it.
pub fn check(period: Period, zone: Tz) -> Result<(Option<Time>, Time)> {
    let (from, end) = (
        period.from.map(|from| from.start(zone)),
        period.through.map_or(FOREVER, |through| through.end(zone)),
    );
    if from >= Some(end) {
        return Err(Error::invalid(
            "through",
            message!("must_not_be_before_from", "must not be before from"),
        ));
    }
    Ok((from, end))
}

pub async fn read(db: &Db, period: Period) -> Result<Statement> {
    totals::catch_up(db, Some(Instant::now() + CATCHING_UP)).await?;
    let mut tx = db.begin_snapshot();
    let clock: Clock = tx.query(Clock::read()).await?.one()?;
    let (from, end) = check(period, clock.zone())?;
    let sums = sums(&mut tx, &clock, from, end).await?;
    let pending = tx
        .query(sql!(include_str!("pending_at.sql"), end.min(clock.now + MOMENT)))
        .await?
        .value()?;
    let total = Movements::of(0, &sums);
    let day = |time: Time| time.with_timezone(&clock.zone()).date_naive();
    Ok(Statement {
        from,
        until: end.min(clock.now),
        total,
        pending,
        by_source: by_source(&mut tx, &sums).await?,
        by_month: by_month(&sums, total.opening, from.map(day), day((end - MOMENT).min(clock.now))),
    })
}

async fn sums(tx: &mut Session, clock: &Clock, from: Option<Time>, end: Time) -> Result<Vec<Sum>> {
    let unbooked =
        Unbooked::load(tx, clock, end, (0, i64::MAX), clock.settings.phase != Phase::None).await?;
    let text = include_str!("statement.sql")
        .replace("{of_a_split_day}", &effects_of("SELECT * FROM perks.ledger WHERE id BETWEEN first_entry AND last_entry"))
        .replace("{since_the_totals}", &effects_of("SELECT * FROM perks.ledger WHERE id > (SELECT totalled_through FROM perks.books WHERE only_row)"))
        .replace("{unbooked}", &effects_of("SELECT * FROM jsonb_populate_recordset(NULL::perks.ledger, $3)"))
        .replace("{expired_lots}", include_str!("expired_lots.sql"));
    let sums = sql!(
        text,
        end.min(clock.now),
        unbooked.users.clone(),
        unbooked.entries(),
        from.unwrap_or(EARLIEST),
        end,
        clock.zone().name()
    );
    tx.query(sums).await?.all()
}

/// Campaigns come last, in the order of their ids. A source with nothing to show is left out.
async fn by_source(tx: &mut Session, sums: &[Sum]) -> Result<Vec<SourceLine>> {
    let campaign = |source: PointsSource| {
        if let PointsSource::Campaign(id) = source { Some(id.0) } else { None }
    };
    let names = sql!(
        "SELECT id, name FROM perks.campaigns WHERE id = ANY($1)",
        Vec::from_iter(sums.iter().filter_map(|sum| campaign(sum.source)).unique())
    );
    let names: HashMap<CampaignId, String> =
        tx.query(names).await?.0.iter().map(|row| (row.get(0), row.get(1))).collect();
    let lines =
        sums.iter().into_group_map_by(|sum| sum.source).into_iter().map(|(source, sums)| {
            SourceLine {
                source,
                name: campaign(source).and_then(|id| names.get(&CampaignId(id)).cloned()),
                movements: Movements::of(0, sums),
            }
        });
    let lines = lines.filter(|line| line.movements != Movements::default());
    Ok(lines
        .sorted_by_key(|line| {
            (campaign(line.source), line.source != PointsSource::Orders, line.source.kind())
        })
        .collect())
}

fn by_month(
    sums: &[Sum],
    opening: i64,
    first_day: Option<NaiveDate>,
    last_day: NaiveDate,
) -> Vec<MonthLine> {
    let mut months =
        sums.iter().filter_map(|sum| Some((sum.month.as_deref()?, sum))).into_group_map();
    let first_with_points =
        months.keys().min().and_then(|month| format!("{month}-01").parse().ok());
    let has_earlier_points = sums.iter().any(|sum| sum.month.is_none());
    let first = if has_earlier_points { first_day } else { first_with_points };
    let starts = std::iter::successors(first.and_then(|day| day.with_day(1)), |start| {
        Some(*start + chrono::Months::new(1))
    });
    let line = |opening: &mut i64, start: NaiveDate| {
        let month = start.format("%Y-%m").to_string();
        let movements = Movements::of(*opening, months.remove(&*month).unwrap_or_default());
        *opening = movements.closing;
        Some(MonthLine { month, movements })
    };
    starts.take_while(|&start| start <= last_day).scan(opening, line).collect()
}
