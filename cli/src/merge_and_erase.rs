//! `perks user merge` and `perks user erase`. On a terminal, each first shows its dry run.

use anyhow::Result;
use chrono_tz::Tz;
use itertools::Itertools;
use perks_core::erasure::Forfeited;
use perks_core::merge::Merged;
use perks_core::points::WalletTotals;
use perks_core::words::{self, number};
use reqwest::Method;
use serde_json::json;

use crate::client::{self, Client};
use crate::output::{Consent, Output, facts};

pub struct Leaving<'a> {
    pub client: &'a Client,
    pub zone: Tz,
    pub dry_run: bool,
    pub consent: Consent,
    pub output: Output,
}

impl Leaving<'_> {
    pub async fn erase(&self, id: &str) -> Result<()> {
        let erase = async |dry_run: bool| {
            client::send(
                self.client.request(Method::DELETE, &["users", id]).query(&[("dry_run", dry_run)]),
            )
            .await
        };
        self.run(erase, |had: &Forfeited| {
            let title = if had.dry_run {
                "would be erased, and forfeit"
            } else {
                "was erased, and forfeited"
            };
            let rest = [
                ("Paid until", words::zoned(had.paid_until, self.zone)),
                ("Their other ids", had.merged_ids.iter().join(", ")),
            ];
            format!(
                "{} {title}:\n{}",
                had.user_id,
                facts(holdings(had.points, had.free_seconds).into_iter().chain(rest))
            )
        })
        .await
    }

    pub async fn merge(&self, from: &str, into: &str) -> Result<()> {
        let merge = async |dry_run: bool| {
            self.client
                .post(&["users", into, "merge"], &json!({ "from": from, "dry_run": dry_run }))
                .await
        };
        self.run(merge, |Merged { dry_run, user_id, status, points, moved }: &Merged| {
            let (verb, has) = if *dry_run { ("would move", "would then have") } else { ("moved", "now has") };
            let subscriptions = [("Subscriptions", moved.subscriptions.to_string())];
            let moved = facts(holdings(moved.points, moved.free_seconds).into_iter().chain(subscriptions));
            let points = number(points.balance - points.debt);
            format!("This {verb} from {from}:\n{moved}\n\n{user_id} {has} the tier {} and {points} points.", status.tier)
        })
        .await
    }

    async fn run<T: serde::Serialize>(
        &self,
        call: impl AsyncFn(bool) -> Result<T>,
        describe: impl Fn(&T) -> String,
    ) -> Result<()> {
        if !self.dry_run {
            self.consent.ask(async || Ok(describe(&call(true).await?))).await?;
        }
        self.output.print(&call(self.dry_run).await?, describe)
    }
}

fn holdings(points: WalletTotals, free_seconds: i64) -> [(&'static str, String); 5] {
    [
        ("Points", number(points.balance)),
        ("Held", number(points.held)),
        ("Pending", number(points.pending)),
        ("Debt", number(points.debt)),
        (
            "Free time",
            if free_seconds > 0 { words::span(free_seconds).to_string() } else { "none".into() },
        ),
    ]
}
