//! The test clock of `perks dev`, and `perks clock`, which moves it.

use std::sync::Arc;

use anyhow::Context;
use chrono::TimeDelta;
use perks_api::test_clock::ClockMove;
use perks_core::time::{Moment, Time, add_days, add_months};
use perks_core::values::{Days, Months};
use perks_core::{Db, Error, Result, limits, test_clock, words};
use reqwest::Method;
use serde_json::json;
use tokio::sync::mpsc;

use crate::client::{self, Client};
use crate::output::Output;
use crate::workers::LocalDispatch;

/// Returns the route that moves it. Moves are made one at a time, and finish even if their caller leaves.
pub fn start(db: Db, local: Arc<LocalDispatch>) -> axum::Router {
    let (moves, mut asked) = mpsc::channel::<ClockMove>(1);
    let router = perks_api::test_clock::router(db.clone(), moves);
    tokio::spawn(async move {
        while let Some((to, reached)) = asked.recv().await {
            reached.send(advance(&db, &local, to).await).ok();
        }
    });
    router
}

/// Stops at each instant on the way at which something is due, until that is done.
async fn advance(db: &Db, local: &LocalDispatch, to: Time) -> Result<()> {
    let mut now = local.timetable().test_clock_time.unwrap_or(to);
    if !(now..=now + TimeDelta::days(limits::GIFT_DAYS)).contains(&to) {
        return Err(Error::invalid(
            "to",
            format!("must be from the clock's {now} to ten years later"),
        ));
    }
    loop {
        local.until_idle().await;
        let next = local.timetable().next().filter(|&next| next <= to);
        if next.is_none() && now == to {
            return Ok(());
        }
        now = next.unwrap_or(to).max(now);
        test_clock::set(db, now).await?;
        local.timetable().test_clock_time = Some(now);
        local.run_what_is_due();
    }
}

#[derive(clap::Args)]
pub struct Args {
    /// Move the clock to this time; without TO, --days or --months, only show the time
    #[arg(group = "move")]
    to: Option<Moment>,
    /// Move it on by this many days
    #[arg(long, group = "move", value_name = "N")]
    days: Option<Days>,
    /// Move it on by this many months
    #[arg(long, group = "move", value_name = "N")]
    months: Option<Months>,
    #[command(flatten)]
    output: Output,
}

#[derive(serde::Serialize, serde::Deserialize)]
struct Shown {
    now: Time,
}

pub async fn run(Args { to, days, months, output }: Args) -> anyhow::Result<()> {
    let client = Client::from_env()?;
    let zone = client.zone().await?;
    let shown = client::send(client.clock_request(Method::GET)).await;
    let Shown { mut now } =
        shown.context("it needs `perks dev --test-clock TIME` and an owner's key")?;
    let by_days = days.map(|days| add_days(now, days.get(), zone));
    let by_months = months.map(|months| add_months(now, months.get(), zone));
    if let Some(to) = to.map(|to| to.start(zone)).or(by_days).or(by_months) {
        move_to(&client, to).await?;
        now = to;
    }
    output.print(&Shown { now }, |_| format!("It is {}.", words::zoned(now, zone)))
}

pub async fn move_to(client: &Client, to: Time) -> anyhow::Result<()> {
    let request = client.clock_request(Method::POST).timeout(std::time::Duration::from_hours(24));
    client::send::<Shown>(request.json(&json!({ "to": to }))).await.map(drop)
}
