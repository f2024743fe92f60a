//! `perks coupons`.

use anyhow::Result;
use chrono_tz::Tz;
use futures_util::TryStreamExt;
use perks_core::coupon::approval::BatchStatus;
use perks_core::coupon::batch::{Batch, BatchEdit, Cap, CountedBatch};
use perks_core::coupon::codes::CouponDetail;
use perks_core::coupon::recall::Recalled;
use perks_core::limits::CODES_PER_REQUEST;
use perks_core::time::Moment;
use perks_core::values::Name;
use perks_core::words::{self, Unit, counted, number};
use serde_json::{Value, json};

use crate::client::Client;
use crate::output::{Consent, Output, facts, table};
use crate::reward::RewardArgs;
use crate::{progress, results};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    consent: Consent,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List batches, newest first
    List,
    /// Show one batch and its counts
    Show { id: String },
    /// Show what became of the rewards that its codes gave
    Results { id: String },
    /// Create a batch; `perks export codes` then lists it
    Issue(Issue),
    /// Change a batch's title, its last day, or the cap of its shared code
    #[command(group = clap::ArgGroup::new("change").required(true).multiple(true))]
    Edit {
        id: String,
        /// The name that those who redeem a code see
        #[arg(long, group = "change")]
        title: Option<Name>,
        #[arg(long, value_name = "DATE", group = "change")]
        valid_until: Option<Moment>,
        #[arg(long, value_name = "N", group = "change")]
        max_redemptions: Option<Cap>,
    },
    /// Approve a batch that another key made or last changed
    Approve { id: String },
    /// Show one code, with who used it and when
    Lookup { code: String },
    /// Stop one code, and take back what it gave
    Revoke {
        code: String,
        #[arg(long)]
        reason: String,
    },
    /// Stop a batch, or a range of its serials
    Recall {
        id: String,
        /// `unused` stops unused codes; `all` also takes back the rewards of used codes
        #[arg(long, value_parser = ["unused", "all"])]
        scope: String,
        #[arg(long)]
        reason: String,
        #[arg(long, value_name = "FROM-TO", value_parser = serials)]
        serials: Option<Value>,
        /// Count, and change nothing
        #[arg(long)]
        dry_run: bool,
    },
}

#[derive(clap::Args)]
struct Issue {
    /// For staff alone
    name: String,
    /// The name that those who redeem a code see
    #[arg(long)]
    title: Option<String>,
    #[command(flatten)]
    reward: RewardArgs,
    /// How many single-use codes; 0 for a batch to import into, or for a campaign to give from
    #[arg(long, required_unless_present = "code", value_parser = clap::value_parser!(i64).range(0..=100_000_000))]
    count: Option<i64>,
    #[arg(long)]
    prefix: Option<String>,
    /// Random characters in each code
    #[arg(long)]
    length: Option<i64>,
    /// One shared code instead
    #[arg(long, requires = "max_redemptions")]
    code: Option<String>,
    #[arg(long, value_name = "N")]
    max_redemptions: Option<i64>,
    #[arg(long, value_name = "DATE")]
    valid_from: Option<Moment>,
    /// The last day
    #[arg(long, value_name = "DATE")]
    valid_until: Option<Moment>,
    /// [default: 1]
    #[arg(long, value_name = "N")]
    per_user_limit: Option<i64>,
    /// Queue free time for those who are paying, instead of refusing them
    #[arg(long)]
    allow_subscribers: bool,
    /// Refuse those who have ever paid
    #[arg(long)]
    only_new_users: bool,
}

fn serials(text: &str) -> Result<Value, &'static str> {
    let range = |(from, to): (&str, &str)| {
        Some(json!({ "from": from.parse::<u32>().ok()?, "to": to.parse::<u32>().ok()? }))
    };
    text.split_once('-').and_then(range).ok_or("must be a range such as 101-200")
}

pub async fn run(Args { action, output, consent }: Args) -> Result<()> {
    let client = Client::from_env()?;
    let zone = client.zone().await?;
    let show_batch = async |id: &str| {
        output.print(&client.get(&["admin", "coupon-batches", id]).await?, |batch| {
            describe(batch, zone)
        })
    };
    let show_code = async |action: &str, body| {
        output.print(&client.post(&["admin", "coupons", action], &body).await?, |found| {
            describe_code(found, zone)
        })
    };
    match action {
        Action::List => {
            let batches: Vec<Batch> =
                client.pages(&["admin", "coupon-batches"], &[]).try_concat().await?;
            let row = |b: &Batch| {
                [
                    b.id.to_string(),
                    b.name.clone(),
                    b.reward.to_string(),
                    number(b.count.into()),
                    words::bound(b.valid_until, zone, true),
                ]
            };
            output.print(&batches, |batches| {
                table(["id", "name", "reward", "codes", "last day"], batches.iter().map(row))
            })
        }
        Action::Show { id } => show_batch(&id).await,
        Action::Results { id } => results::show(&client, output, "coupon-batches", &id, None).await,
        Action::Issue(issue) => show_batch(&create(&client, issue).await?).await,
        Action::Edit { id, title, valid_until, max_redemptions } => {
            let (title, valid_until) = (title.map(Some), valid_until.map(Some));
            let edit = BatchEdit { title, valid_until, max_redemptions, ..BatchEdit::default() };
            client.put::<Batch>(&["admin", "coupon-batches", &id], &edit).await?;
            show_batch(&id).await
        }
        Action::Approve { id } => {
            let seen: CountedBatch = client.get(&["admin", "coupon-batches", &id]).await?;
            consent.ask(async || Ok(describe(&seen, zone))).await?;
            client
                .post::<Batch>(
                    &["admin", "coupon-batches", &id, "approve"],
                    &json!({ "revision": seen.batch.approval.revision }),
                )
                .await?;
            show_batch(&id).await
        }
        Action::Lookup { code } => show_code("lookup", json!({ "code": code })).await,
        Action::Revoke { code, reason } => {
            let question = async || {
                let found =
                    client.post(&["admin", "coupons", "lookup"], &json!({ "code": code })).await?;
                Ok(describe_code(&found, zone)
                    + "\n\nThis stops the code, and takes back what it gave.")
            };
            consent.ask(question).await?;
            show_code("revoke", json!({ "code": code, "reason": reason })).await
        }
        Action::Recall { id, scope, reason, serials, dry_run } => {
            let recall = async |dry_run| {
                let body = json!({ "scope": scope, "reason": reason, "serials": serials, "dry_run": dry_run });
                client.post::<Recalled>(&["admin", "coupon-batches", &id, "revoke"], &body).await
            };
            if !dry_run {
                consent.ask(async || Ok(describe_recall(&recall(true).await?))).await?;
            }
            let recalled = recall(dry_run).await?;
            progress::follow_job(&client, "Recalling", recalled.job_id).await?;
            output.print(&recalled, describe_recall)
        }
    }
}

/// More codes than one request holds are added to the batch in further ones. Returns its id.
async fn create(client: &Client, issue: Issue) -> Result<String> {
    let wanted = issue.count.unwrap_or(0);
    // The server chooses a length for the first request alone, which the later ones could outgrow.
    let length = issue.length.or((wanted > CODES_PER_REQUEST).then_some(9));
    let first = json!({
        "name": issue.name, "reward": issue.reward.reward(), "count": issue.count.map(|count| count.min(CODES_PER_REQUEST)),
        "prefix": issue.prefix, "length": length, "code": issue.code, "max_redemptions": issue.max_redemptions,
        "valid_from": issue.valid_from, "valid_until": issue.valid_until, "per_user_limit": issue.per_user_limit,
        "allow_subscribers": issue.allow_subscribers, "only_new_users": issue.only_new_users, "title": issue.title,
    });
    let bar = progress::bar("Issuing", wanted as u64);
    let mut batch: Batch = client.post(&["admin", "coupon-batches"], &first).await?;
    let id = batch.id.to_string();
    while i64::from(batch.count) < wanted {
        bar.set_position(batch.count as u64);
        let more = json!({ "count": (wanted - i64::from(batch.count)).min(CODES_PER_REQUEST) });
        let added = client.post(&["admin", "coupon-batches", &id, "codes"], &more).await;
        batch = added.map_err(|error| {
            error.context(format!("batch {id} was left with {} codes", batch.count))
        })?;
    }
    Ok(id)
}

fn describe(CountedBatch { batch, counts }: &CountedBatch, zone: Tz) -> String {
    let of_single_use = |count| if batch.shared { String::new() } else { number(count) };
    facts([
        ("Batch", format!("{}: {}", batch.id, batch.name)),
        (
            "Status",
            if batch.status == BatchStatus::AwaitingApproval {
                "awaiting approval".into()
            } else {
                String::new()
            },
        ),
        ("Title", batch.title.clone().unwrap_or_default()),
        ("Reward", batch.reward.to_string()),
        ("Cap", batch.max_redemptions.map_or_default(|cap| number(cap.into()))),
        (
            "For",
            if batch.only_new_users { "those who have never paid".into() } else { String::new() },
        ),
        ("First day", words::bound(batch.valid_from, zone, false)),
        ("Last day", words::bound(batch.valid_until, zone, true)),
        ("Issued", of_single_use(counts.issued)),
        ("Unused", of_single_use(counts.unused)),
        ("Used", number(counts.used)),
        ("Disabled", number(counts.disabled)),
        ("Revoked", number(counts.revoked)),
    ])
}

fn describe_recall(recalled: &Recalled) -> String {
    let (codes, benefits) =
        (counted(recalled.disabled, Unit::Code), counted(recalled.revoked, Unit::Benefit));
    match recalled.dry_run {
        true => format!("This would stop {codes} and take back {benefits}."),
        false => format!("Stopped {codes} and took back {benefits}."),
    }
}

fn describe_code(found: &CouponDetail, zone: Tz) -> String {
    facts([
        ("Status", found.coupon.status.to_string()),
        ("Batch", format!("{}: {}", found.batch.id, found.batch.name)),
        ("Serial", found.coupon.serial.to_string()),
        ("Reward", found.batch.reward.to_string()),
        ("Redeemed", format!("{} of {}", found.coupon.redeemed, found.coupon.max_redemptions)),
        ("By", found.user_id.clone().unwrap_or_default()),
        ("At", words::zoned(found.redeemed_at, zone)),
        ("Recalled because", found.recalls.last().map_or_default(|recall| recall.reason.clone())),
    ])
}
