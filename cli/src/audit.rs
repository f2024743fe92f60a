//! `perks audit`.

use anyhow::{Result, ensure};
use futures_util::TryStreamExt;
use perks_core::Db;
use perks_core::audit::{self, Finding};

use crate::client::Client;
use crate::{printable, progress};

#[derive(clap::Args)]
pub struct Args {
    /// Read this database directly, instead of asking the API
    #[arg(long, value_name = "URL")]
    database_url: Option<String>,
}

pub async fn run(args: Args) -> Result<()> {
    let findings: Vec<Finding> = match args.database_url {
        Some(url) => audit::run(&Db::from_url(&url, 1)?).await?,
        None => {
            let (pages, counter) = (
                Client::from_env()?.pages(&["admin", "audit"], &[]),
                progress::counter("Auditing", "rules"),
            );
            pages.inspect_ok(|page| counter.inc(page.len() as u64)).try_concat().await?
        }
    };
    for Finding { rule, violations, examples } in &findings {
        match violations {
            0 => println!("ok      {rule}"),
            _ => println!(
                "BROKEN  {rule}: {violations} found, such as {}",
                printable(&examples.join("; "))
            ),
        }
    }
    println!("\n{}", verdict(&findings)?);
    Ok(())
}

pub fn verdict(findings: &[Finding]) -> Result<String> {
    let broken = findings.iter().filter(|finding| finding.violations > 0).count();
    ensure!(broken == 0, "{broken} of {} invariants are broken", findings.len());
    Ok(format!("All {} invariants hold.", findings.len()))
}
