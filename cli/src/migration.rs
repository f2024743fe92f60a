//! `perks migration`: each step shows its progress and says what to do next.

use anyhow::Result;
use futures_util::TryStreamExt;
use perks_core::ledger_migration::{Status, TroubledWallet};
use perks_core::words::number;
use serde_json::json;

use crate::client::Client;
use crate::output::{Consent, Output, facts, table};
use crate::progress;

const PATH: [&str; 2] = ["admin", "ledger-migration"];

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    step: Step,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    consent: Consent,
}

#[derive(clap::Subcommand)]
enum Step {
    /// Show the phase and what to do next
    Status {
        /// Follow the work until it ends
        #[arg(long)]
        watch: bool,
    },
    /// Begin importing, as an owner; point writes are refused until `convert`
    Begin,
    /// Call it off while nothing is converted, as an owner; imported rows are discarded
    Abort,
    /// Check the import against the old ledger's own totals, then convert every wallet
    Convert {
        #[arg(long)]
        rows: i64,
        #[arg(long, allow_negative_numbers = true)]
        sum: i64,
        /// The highest id that was counted, if old code is still writing
        #[arg(long, value_name = "ID")]
        through_id: Option<String>,
    },
    /// Pause the background work
    Pause,
    /// Resume, retrying failed wallets and converting rows that have arrived since
    Resume,
    /// Check every wallet's lots against its ledger
    Reconcile,
    /// List the wallets that failed, are mismatched or are in debt
    Wallets,
    /// Turn expiry on, for good
    Activate {
        /// When converted points expire, at least 30 days ahead; without it they never do
        #[arg(long, value_name = "DATE")]
        legacy_expires_at: Option<String>,
    },
}

impl Step {
    fn warning(&self) -> Option<&'static str> {
        match self {
            Self::Begin => Some("Every point write will be refused until `convert` or `abort`."),
            Self::Abort => Some("Every row that was imported will be discarded."),
            Self::Convert { .. } => {
                Some("Once a wallet is converted, the migration cannot be called off.")
            }
            Self::Activate { .. } => Some("This turns expiry on, and cannot be undone."),
            _ => None,
        }
    }
}

pub async fn run(Args { step, output, consent }: Args) -> Result<()> {
    let client = Client::from_env()?;
    let take =
        async |step: &str, body| client.post::<Status>(&[PATH[0], PATH[1], step], &body).await;
    if let Some(warning) = step.warning() {
        consent.ask(async || Ok(warning.into())).await?;
    }
    let follow = !matches!(step, Step::Status { watch: false } | Step::Pause);
    let mut status = match step {
        Step::Wallets => return list_wallets(&client, output).await,
        Step::Status { .. } => client.get(&PATH).await?,
        Step::Begin => take("begin", json!({})).await?,
        Step::Abort => take("abort", json!({})).await?,
        Step::Convert { rows, sum, through_id } => {
            take("convert", json!({ "rows": rows, "sum": sum, "through_id": through_id })).await?
        }
        Step::Pause => take("pause", json!({})).await?,
        Step::Resume => take("resume", json!({})).await?,
        Step::Reconcile => take("reconcile", json!({})).await?,
        Step::Activate { legacy_expires_at } => {
            take("activate", json!({ "legacy_expires_at": legacy_expires_at })).await?
        }
    };

    let mut outcome = Ok(());
    if let Some(job) = status.open_job().filter(|_| follow) {
        let label = if job.kind.0 == "convert" { "Converting" } else { "Reconciling" };
        outcome = progress::follow_job(&client, label, Some(job.id)).await;
        status = client.get(&PATH).await?;
    }
    output.print(&status, describe)?;
    outcome.map_err(|error| error.context("see `perks migration wallets`"))
}

fn describe(status: &Status) -> String {
    let summary = facts([
        ("Phase", status.phase.to_string()),
        ("Legacy wallets", number(status.legacy_wallets)),
        ("Converted", number(status.converted_wallets)),
        ("In debt", number(status.negative_wallets)),
        ("Mismatches", status.mismatches.map_or("not reconciled".into(), number)),
    ]);
    format!("{summary}\n\n{}", status.advice())
}

async fn list_wallets(client: &Client, output: Output) -> Result<()> {
    let wallets: Vec<TroubledWallet> =
        client.pages(&[PATH[0], PATH[1], "wallets"], &[]).try_concat().await?;
    output.print(&wallets, |wallets| {
        let row = |wallet: &TroubledWallet| {
            [wallet.user_id.to_string(), wallet.trouble.to_string(), wallet.detail.to_string()]
        };
        table(["user", "trouble", "detail"], wallets.iter().map(row))
    })
}
