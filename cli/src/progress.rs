//! Progress bars. They draw on standard error, and only on a terminal.

use std::time::Duration;

use anyhow::{Result, bail};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use perks_core::campaign::{Campaign, Status};
use perks_core::ids::JobId;
use perks_core::job::JobReport;

use crate::client::Client;

const POLL: Duration = Duration::from_millis(200);

pub fn bar(label: &'static str, length: u64) -> ProgressBar {
    let style =
        ProgressStyle::with_template("{msg:10} {wide_bar:.cyan/dim} {percent:>3}%  {elapsed}");
    ProgressBar::new(length)
        .with_style(style.expect("a valid template").progress_chars("━╸─"))
        .with_message(label)
        .with_finish(ProgressFinish::AndClear)
}

/// For work whose length is not known.
pub fn counter(label: &'static str, unit: &str) -> ProgressBar {
    let style =
        ProgressStyle::with_template(&format!("{{msg:10}} {{human_pos}} {unit}  {{elapsed}}"));
    bar(label, 0).with_style(style.expect("a valid template"))
}

/// Follows a campaign until it ends or needs somebody.
pub async fn follow(client: &Client, mut campaign: Campaign) -> Result<Campaign> {
    let bar = bar("Granting", 1);
    // A repeating campaign may never end, so it is followed through its first run, or the one in hand.
    let is_between_runs = |campaign: &Campaign| {
        campaign.repeat.is_some()
            && campaign.status == Status::Reserved
            && campaign.produced_at.is_some()
            && (campaign.counts.pending == 0 || campaign.paused_runs > 0)
    };
    while campaign.is_moving() && !is_between_runs(&campaign) {
        let counts = campaign.counts;
        let (label, left) = match campaign.status {
            Status::Produced => ("Granting", counts.pending),
            Status::Revoking => ("Revoking", counts.completed),
            _ => ("Starting", 1),
        };
        let length = counts.targets.max(1);
        bar.set_message(label);
        bar.set_length(length as u64);
        bar.set_position((length - left) as u64);
        tokio::time::sleep(POLL).await;
        campaign = client.get(&["admin", "campaigns", &campaign.id.to_string()]).await?;
    }
    Ok(campaign)
}

/// Follows a job, if there is one, until it has been through all its users.
pub async fn follow_job(client: &Client, label: &'static str, job: Option<JobId>) -> Result<()> {
    let Some(id) = job.map(|id| id.to_string()) else { return Ok(()) };
    let bar = bar(label, 1);
    loop {
        let job: JobReport = client.get(&["admin", "jobs", &id]).await?;
        match job.targets {
            _ if job.paused => {
                bail!("job {id} is paused. {}", job.pause_reason.unwrap_or_default())
            }
            Some(_) if job.pending == 0 && job.failed > 0 => {
                bail!("job {id} failed for {} users", job.failed)
            }
            _ if job.ended_at.is_some() => return Ok(()),
            Some(targets) => {
                bar.set_length(targets as u64);
                bar.set_position((targets - job.pending) as u64);
            }
            None => {}
        }
        tokio::time::sleep(POLL).await;
    }
}
