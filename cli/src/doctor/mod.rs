//! `perks doctor`: the checks that are made from outside, and then those that the stack makes of itself.

mod routes;

use std::time::Duration;

use anyhow::{Result, ensure};
use itertools::Itertools;
use perks_core::checkup::{CheckResult, CheckStatus, Checkup, CheckupIn, CheckupStarted};

use crate::client::Client;
use crate::output::Output;
use crate::progress;

#[derive(clap::Args)]
#[command(after_help = "It needs an owner's key in PERKS_KEY.")]
pub struct Args {
    /// Leave out the schedules, which take two to four minutes to fire
    #[arg(long)]
    skip_schedules: bool,
    /// The public HTTPS address that the courier is to call [default: this stack's /health]
    #[arg(long, value_name = "URL")]
    courier_url: Option<String>,
    #[command(flatten)]
    output: Output,
}

pub async fn run(args: Args) -> Result<()> {
    let client = Client::from_env()?;
    let mut checks = routes::check(&client).await;
    // Without the admin API, every later check would fail for that one reason.
    if checks.iter().any(|check| check.name == routes::ADMIN && check.status == CheckStatus::Passed)
    {
        let url = args.courier_url.unwrap_or_else(|| client.address_of("/health"));
        let checkup = CheckupIn { url: Some(url), skip_schedules: args.skip_schedules };
        checks.extend(from_inside(&client, &checkup).await?);
    }
    let checkup = Checkup { checks };
    args.output.print(&checkup, |checkup| report(&checkup.checks))?;
    let failed = count(&checkup.checks, CheckStatus::Failed);
    ensure!(failed == 0, "{failed} of {} checks failed", checkup.checks.len());
    Ok(())
}

async fn from_inside(client: &Client, checkup: &CheckupIn) -> Result<Vec<CheckResult>> {
    let CheckupStarted { id } = client.post(&["admin", "checkups"], checkup).await?;
    let bar = progress::bar("Checking", 1);
    loop {
        let Checkup { checks } = client.get(&["admin", "checkups", &id.to_string()]).await?;
        let waiting = count(&checks, CheckStatus::Waiting);
        if waiting == 0 {
            return Ok(checks);
        }
        bar.set_length(checks.len() as u64);
        bar.set_position((checks.len() - waiting) as u64);
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}

fn count(checks: &[CheckResult], status: CheckStatus) -> usize {
    checks.iter().filter(|check| check.status == status).count()
}

fn report(checks: &[CheckResult]) -> String {
    let line = |check: &CheckResult| {
        let label = match check.status {
            CheckStatus::Passed => "ok",
            CheckStatus::Failed => "FAILED",
            CheckStatus::Skipped | CheckStatus::Waiting => "skipped",
        };
        let detail = check.detail.iter().map(|detail| format!(" ({detail})")).join("");
        let mend = check.mend.iter().map(|mend| format!("\n         Mend: {mend}")).join("");
        format!("{label:8} {}{detail}{mend}", check.claim)
    };
    let [passed, failed, skipped] =
        [CheckStatus::Passed, CheckStatus::Failed, CheckStatus::Skipped]
            .map(|status| count(checks, status));
    format!(
        "{}\n\n{passed} passed, {failed} failed, {skipped} skipped.",
        checks.iter().map(line).join("\n")
    )
}
