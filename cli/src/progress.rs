//! Progress bars. They draw on standard error, and only on a terminal.

use std::time::Duration;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use perks_core::campaign::{Campaign, Status};

use crate::client::Client;

pub const POLL: Duration = Duration::from_millis(200);

pub fn bar(label: &'static str, length: u64) -> ProgressBar {
    let style =
        ProgressStyle::with_template("{msg:10} {wide_bar:.cyan/dim} {percent:>3}%  {elapsed}");
    ProgressBar::new(length)
        .with_style(style.expect("a valid template").progress_chars("━╸─"))
        .with_message(label)
        .with_finish(ProgressFinish::AndClear)
}

/// Follows a campaign until it ends or needs somebody.
pub async fn follow(client: &Client, mut campaign: Campaign) -> Result<Campaign> {
    let bar = bar("Granting", 1);
    loop {
        let counts = campaign.counts;
        let (label, left) = match campaign.status {
            _ if campaign.paused => return Ok(campaign),
            Status::Reserved | Status::Producing => ("Starting", 1),
            Status::Produced if counts.pending > 0 || counts.failed == 0 => {
                ("Granting", counts.pending)
            }
            Status::Revoking if campaign.failed_revocations == 0 => ("Revoking", counts.completed),
            _ => return Ok(campaign),
        };
        let length = counts.targets.max(1);
        bar.set_message(label);
        bar.set_length(length as u64);
        bar.set_position((length - left) as u64);
        tokio::time::sleep(POLL).await;
        campaign = client.get(&["admin", "campaigns", &campaign.id.to_string()]).await?;
    }
}
