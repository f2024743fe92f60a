//! `perks export`: any number of rows, streamed through the API into one file.

use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::pin::pin;

use anyhow::{Context, Result};
use futures_util::{Stream, TryStreamExt, stream};
use perks_core::admin_log::LogEntry;
use perks_core::campaign::lists::Member;
use perks_core::campaign::{Grant, GrantStatus};
use perks_core::coupon::batch::Batch;
use perks_core::coupon::codes::Coupon;
use perks_core::points::LedgerEntry;
use perks_core::points::expiring::Expiring;
use perks_core::words::{Unit, counted};
use perks_files::{Export, Format, StatementRow, Writer};
use serde_json::{Value, json};

use crate::client::Client;
use crate::statement::PeriodArgs;
use crate::{printable, progress};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    what: What,
    /// A .csv or .xlsx file; without it, CSV on standard output
    #[arg(long, short, global = true, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(clap::Subcommand)]
enum What {
    /// A campaign's grants
    Grants {
        campaign: String,
        /// pending, completed, failed, skipped or revoked
        #[arg(long)]
        status: Option<GrantStatus>,
    },
    /// A campaign's failed grants, with their reasons
    Failures { campaign: String },
    /// A batch's codes, for the printer
    Codes { batch: String },
    /// The users on an uploaded list
    List { id: String },
    /// Everyone's ledger entries
    Ledger(PeriodArgs),
    /// The statement of points: its total, its months and its sources
    Statement(PeriodArgs),
    /// The admin log, oldest first
    Log(PeriodArgs),
    /// The users whose points expire soon
    Expiring {
        #[arg(long, default_value_t = 30)]
        days: u32,
    },
}

pub async fn run(Args { what, output }: Args) -> Result<()> {
    let (client, output) = (&Client::from_env()?, output.as_deref());
    let grants = |campaign: &str, status: Option<GrantStatus>| {
        client.pages::<Grant>(
            &["admin", "campaigns", campaign, "grants"],
            &[("status", status.map(|status| status.to_string()))],
        )
    };
    match what {
        What::Grants { campaign, status } => {
            export(client, &format!("grants-{campaign}"), grants(&campaign, status), output).await
        }
        What::Failures { campaign } => {
            export(
                client,
                &format!("failures-{campaign}"),
                grants(&campaign, Some(GrantStatus::Failed)),
                output,
            )
            .await
        }
        What::Codes { batch: id } => {
            let batch: &Batch = &client.get(&["admin", "coupon-batches", &id]).await?;
            let pages = client.pages::<Coupon>(&["admin", "coupon-batches", &id, "codes"], &[]);
            let pages =
                pages.map_ok(|page| page.into_iter().map(|coupon| (batch, coupon)).collect());
            export(client, &format!("codes-{id}"), pages, output).await
        }
        What::List { id } => {
            export(
                client,
                &format!("list-{id}"),
                client.pages::<Member>(&["admin", "lists", &id, "members"], &[]),
                output,
            )
            .await
        }
        What::Ledger(period) => {
            let pages =
                client.pages::<LedgerEntry>(&["admin", "points", "ledger"], &period.query());
            export(client, "ledger", pages, output).await
        }
        What::Statement(period) => {
            let rows = StatementRow::all(period.statement(client).await?, client.zone().await?);
            export(client, "statement", stream::iter([Ok(rows)]), output).await
        }
        What::Log(period) => {
            export(
                client,
                "log",
                client.pages::<LogEntry>(&["admin", "log", "period"], &period.query()),
                output,
            )
            .await
        }
        What::Expiring { days } => {
            let pages = client.pages::<Expiring>(
                &["admin", "points", "expiring"],
                &[("days", Some(days.to_string()))],
            );
            export(client, "expiring", pages, output).await
        }
    }
}

/// A file appears only once it is whole.
async fn export<T: Export>(
    client: &Client,
    what: &str,
    pages: impl Stream<Item = Result<Vec<T>>>,
    path: Option<&Path>,
) -> Result<()> {
    client.post::<Value>(&["admin", "exports"], &json!({ "what": what })).await?;
    let Some(path) = path else {
        return print(client, pages).await;
    };

    let is_workbook =
        path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("xlsx"));
    let folder =
        std::path::absolute(path)?.parent().context("the output must be a file")?.to_owned();
    let file = tempfile::NamedTempFile::new_in(folder)
        .with_context(|| format!("cannot write {}", path.display()))?;
    let rows = write(
        client,
        pages,
        file.as_file(),
        if is_workbook { Format::Xlsx } else { Format::CsvForExcel },
    )
    .await?;
    file.persist(path)?;
    eprintln!("Wrote {} to {}.", counted(rows as i64, Unit::Row), path.display());
    Ok(())
}

async fn print<T: Export>(
    client: &Client,
    pages: impl Stream<Item = Result<Vec<T>>>,
) -> Result<()> {
    if !std::io::stdout().is_terminal() {
        return write(client, pages, std::io::stdout(), Format::Csv).await.map(drop);
    }
    let mut csv = Vec::new();
    write(client, pages, &mut csv, Format::Csv).await?;
    Ok(write!(std::io::stdout(), "{}", printable(&String::from_utf8_lossy(&csv)))?)
}

async fn write<T: Export>(
    client: &Client,
    pages: impl Stream<Item = Result<Vec<T>>>,
    out: impl Write + Send,
    format: Format,
) -> Result<u64> {
    let (zone, mut pages, counter) =
        (client.zone().await?, pin!(pages), progress::counter("Exporting", "rows"));
    // The first page comes before the header, so that a refusal leaves no output at all.
    let mut next = pages.try_next().await?;
    let mut writer = Writer::new(out, format, T::HEADER)?;
    while let Some(page) = next {
        counter.inc(page.len() as u64);
        page.into_iter().try_for_each(|row| writer.row(&row.cells(zone)))?;
        next = pages.try_next().await?;
    }
    writer.finish()?;
    Ok(counter.position())
}
