//! `perks import`: the whole file is checked before any of it is sent.

mod options;
mod spool;

use std::cell::Cell;
use std::fs::File;
use std::io::{Seek, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use perks_core::access::billing::UserRow;
use perks_core::access::payments::PaymentRow;
use perks_core::campaign::lists::{List, MemberRow};
use perks_core::coupon::import::{CodeRow, CodesImported, Collision};
use perks_core::ledger_migration::import::LedgerRow;
use perks_core::subscription::SubscriptionRow;
use perks_core::values::{Imported, Piece};
use perks_core::words::{Unit, counted, number};
use perks_files::{Row, UnknownWord};
use serde_json::json;

use self::options::FileOptions;
pub use self::spool::Spool;
use crate::client::Client;
use crate::{printable, progress};

#[derive(Clone, Copy, clap::ValueEnum)]
enum Kind {
    /// Columns: user_id; optional: paid_until, organization, closed, label, birthday, as_of
    Users,
    /// id, user_id, paid_at, status, and any of amount, currency, as_of
    Payments,
    /// id, user_id, paid_until, renews, and any of paid_from, billed_by, product_id, as_of
    Subscriptions,
    /// id, user_id, amount (signed), created_at, and any of kind, order_id
    Ledger,
    /// user_id; prints the id of the list last
    List,
    /// code, status (UNUSED, USED or DISABLED), and any of used, disabled; needs --batch
    Codes,
}

#[derive(clap::Args)]
pub struct Args {
    kind: Kind,
    file: PathBuf,
    /// The coupon batch that codes go into
    #[arg(long, value_name = "ID", required_if_eq("kind", "codes"))]
    batch: Option<String>,
    #[command(flatten)]
    options: FileOptions,
    /// Print the rows as they were understood, as JSON lines, and load nothing
    #[arg(long)]
    dry_run: bool,
}

pub async fn run(args: Args) -> Result<()> {
    let client = if args.dry_run { None } else { Some(Client::from_env()?) };
    let spool = match args.kind {
        Kind::Users => check(&args, |row: &UserRow| &row.user_id)?,
        Kind::Payments => check(&args, |row: &PaymentRow| &row.id)?,
        Kind::Subscriptions => check(&args, |row: &SubscriptionRow| &row.user_id)?,
        Kind::Ledger => check(&args, |row: &LedgerRow| &row.user_id)?,
        Kind::List => check(&args, |row: &MemberRow| &row.user_id)?,
        // All in one lane, so that serials follow the file.
        Kind::Codes => check(&args, |_: &CodeRow| "")?,
    };
    let Some(client) = client else { return Ok(()) };
    let imported = match args.kind {
        Kind::Users => spool.send(&client, &["admin", "imports", "users"]).await?,
        Kind::Payments => spool.send(&client, &["admin", "imports", "payments"]).await?,
        Kind::Subscriptions => spool.send(&client, &["admin", "imports", "subscriptions"]).await?,
        Kind::Ledger => spool.send(&client, &["admin", "imports", "ledger"]).await?,
        Kind::List => return upload_list(&client, &args, spool).await,
        Kind::Codes => {
            upload_codes(&client, args.batch.as_deref().unwrap_or_default(), spool).await?
        }
    };
    let Imported { changed, unchanged } = imported;
    let (changed, unchanged) = (changed as i64, unchanged as i64);
    let rows = counted(changed + unchanged, Unit::Row);
    println!("{rows}: {} stored, {} unchanged.", number(changed), number(unchanged));
    Ok(())
}

/// Names every bad line, and returns the rows only if there is none.
fn check<R: Row>(args: &Args, id: impl Fn(&R) -> &str) -> Result<Spool> {
    let name = args.file.display();
    let file = open(args).with_context(|| format!("cannot read {name}"))?;
    let bar = progress::bar("Checking", file.metadata()?.len());
    let options = args.options.clone().into();
    let mut spool = Spool::new()?;
    let summary = perks_files::read(bar.wrap_read(file), &options, |line| match line {
        Ok(row) if args.dry_run => {
            writeln!(std::io::stdout(), "{}", printable(&json!(row).to_string()))
        }
        Ok(row) => spool.push(id(&row), &row),
        Err(bad) => bar.suspend(|| writeln!(std::io::stderr(), "{}", printable(&bad.to_string()))),
    })
    .with_context(|| format!("nothing was loaded from {name}"))?;
    drop(bar);

    summary.left_out().iter().for_each(|note| eprintln!("{note}"));
    if summary.bad_rows > 0 {
        suggest_translations(&summary.unknown_words);
        bail!("nothing was loaded: {} of the lines in {name} cannot be read", summary.bad_rows);
    }
    ensure!(summary.good_rows > 0, "{name} has no rows below its header");
    if !summary.ignored_columns.is_empty() {
        eprintln!("Columns not used: {}", printable(&summary.ignored_columns.join(", ")));
    }
    Ok(spool)
}

fn suggest_translations(words: &[UnknownWord]) {
    if !words.is_empty() {
        eprintln!(
            "\nEach of these options leaves some of those rows out. To keep them, write a value in place of `skip`."
        );
    }
    for word in words {
        let (option, rows) = (printable(&word.skipping()), counted(word.rows, Unit::Row));
        let choices = Some(word.choices()).filter(|choices| !choices.is_empty());
        let choices = choices.map_or_default(|choices| format!("; the values are {choices}"));
        eprintln!("  --value {}  ({rows}{choices})", shlex::try_quote(&option).unwrap_or_default());
    }
}

/// A pipe is copied first, since a workbook is read from its end.
fn open(args: &Args) -> std::io::Result<File> {
    let mut file = File::open(&args.file)?;
    if file.metadata()?.is_file() {
        return Ok(file);
    }
    let mut copy = tempfile::tempfile()?;
    std::io::copy(&mut file, &mut copy)?;
    copy.rewind()?;
    Ok(copy)
}

/// The same ids under the same name are the same list, so an upload that was cut off goes on.
async fn upload_list(client: &Client, args: &Args, spool: Spool) -> Result<()> {
    let name = args.file.file_name().unwrap_or_default().to_string_lossy();
    let key = format!("list-{}", spool.fingerprint(&name));
    let created: List =
        client.post_once(&["admin", "lists"], &key, &json!({ "name": name })).await?;
    let id = created.id.to_string();

    let mut list: List = client.get(&["admin", "lists", &id]).await?;
    if !list.sealed {
        spool.send(client, &["admin", "lists", &id, "members"]).await?;
        list = client.post(&["admin", "lists", &id, "seal"], &json!({})).await?;
    }
    eprintln!("A list of {}, with the id:", counted(list.size, Unit::User));
    println!("{id}");
    Ok(())
}

/// Every code that does not collide is loaded, and every one that does is named.
async fn upload_codes(client: &Client, batch: &str, spool: Spool) -> Result<Imported> {
    let collided = Cell::new(0);
    let report = |piece: &[u8], reply: CodesImported| {
        let sent: Piece<CodeRow> = serde_json::from_slice(piece)?;
        for Collision { row, batch_id, serial } in &reply.collisions {
            let code = sent
                .rows
                .get(*row)
                .context("the reply names a row that was not sent")?
                .code
                .printed();
            let code = printable(code);
            println!("{code} collides with serial {serial} of batch {batch_id}");
        }
        collided.set(collided.get() + reply.collisions.len());
        Ok(reply.imported)
    };
    let imported =
        spool.send_and_read(client, &["admin", "coupon-batches", batch, "import"], report).await?;
    let loaded = imported.changed + imported.unchanged;
    ensure!(
        collided.get() == 0,
        "{} codes collide and were not loaded; the other {loaded} were",
        collided.get()
    );
    Ok(imported)
}
