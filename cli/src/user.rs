//! `perks user`.

use anyhow::Result;
use futures_util::TryStreamExt;
use perks_core::access::users::Profile;
use perks_core::describe;
use perks_core::gift::Gift;
use perks_core::history::Event;
use perks_core::points::adjustment::Adjusted;
use perks_core::points::reads::Balance;
use perks_core::subscription::Subscription;
use perks_core::time::Moment;
use perks_core::words::{self, number};
use serde_json::json;

use crate::client::Client;
use crate::merge_and_erase::Leaving;
use crate::output::{Consent, Output, facts, table};
use crate::reward::RewardArgs;
use crate::subscriptions;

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
    /// Show their tier, points and subscriptions
    Show { id: String },
    /// List everything that has happened to them, newest first
    History { id: String },
    /// Give a support gift
    Give {
        id: String,
        #[command(flatten)]
        reward: RewardArgs,
        #[arg(long)]
        reason: String,
    },
    /// Correct their points, up or down
    Adjust {
        id: String,
        #[arg(allow_negative_numbers = true)]
        points: i64,
        /// The last day of points that are added
        #[arg(long, value_name = "DATE")]
        expires_at: Option<Moment>,
        #[arg(long)]
        reason: String,
    },
    /// Undo an adjustment, leaving their other points and expiry dates as they were
    RevokeAdjustment {
        id: String,
        /// The id that `adjust` printed, which is that of its ledger entry
        adjustment: String,
        #[arg(long)]
        reason: String,
    },
    /// Move everything that they hold to another user; their id then leads to that user
    Merge {
        id: String,
        #[arg(long, value_name = "ID")]
        into: String,
        /// Show what would move, and change nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Erase a user for good: they forfeit their points and free time, and their id and text about them are removed
    Erase {
        id: String,
        /// Show what they would forfeit, and change nothing
        #[arg(long)]
        dry_run: bool,
    },
}

pub async fn run(Args { action, output, consent }: Args) -> Result<()> {
    let client = Client::from_env()?;
    let zone = client.zone().await?;
    let merge_and_erase = |dry_run| Leaving { client: &client, zone, dry_run, consent, output };
    match action {
        Action::Merge { id, into, dry_run } => merge_and_erase(dry_run).merge(&id, &into).await,
        Action::Erase { id, dry_run } => merge_and_erase(dry_run).erase(&id).await,
        Action::Show { id } => {
            let profile: Profile = client.get(&["admin", "users", &id]).await?;
            let points: Balance = client.get(&["admin", "users", &id, "points"]).await?;
            let own: Vec<Subscription> =
                client.pages(&["admin", "users", &id, "subscriptions"], &[]).try_concat().await?;
            output.print(
                &json!({ "user": profile, "points": points, "subscriptions": own }),
                |_| {
                    let facts = facts([
                        ("User", profile.summary.user_id.to_string()),
                        ("Label", profile.summary.label.clone().unwrap_or_default()),
                        ("Birthday", profile.birthday.map_or_default(|day| day.to_string())),
                        ("Tier", profile.status.tier.to_string()),
                        ("Access until", words::zoned(profile.status.access_until, zone)),
                        ("Next charge", words::zoned(profile.status.next_charge_at, zone)),
                        (
                            "Free time waits because",
                            profile.free_time_waits.map_or_default(|wait| wait.to_string()),
                        ),
                        ("Points", number(points.balance - points.debt)),
                        ("Held", if points.held > 0 { number(points.held) } else { String::new() }),
                        (
                            "Pending",
                            if points.pending > 0 { number(points.pending) } else { String::new() },
                        ),
                        ("Next expiry", words::zoned(points.next_expiry, zone)),
                    ]);
                    if own.is_empty() {
                        facts
                    } else {
                        format!("{facts}\n\n{}", subscriptions::of_user(&own, zone))
                    }
                },
            )
        }
        Action::History { id } => {
            let events: Vec<Event> =
                client.pages(&["admin", "users", &id, "history"], &[]).try_concat().await?;
            let row = |event: &Event| {
                let line = describe::event(&event.what, zone);
                [
                    words::time(event.at, zone),
                    line.what.to_string(),
                    line.effect.to_string(),
                    line.why,
                    line.who,
                ]
            };
            output.print(&events, |events| {
                table(
                    [&format!("when ({zone})"), "what", "effect", "why", "who"],
                    events.iter().filter(|event| !event.repeats_a_gift()).map(row),
                )
            })
        }
        Action::Give { id, reward, reason } => {
            let gift: Gift = client
                .post(
                    &["admin", "users", &id, "gifts"],
                    &json!({ "reward": reward.reward(), "reason": reason }),
                )
                .await?;
            output
                .print(&gift, |gift| format!("Gave {} to {id}, as gift {}.", gift.reward, gift.id))
        }
        Action::Adjust { id, points, expires_at, reason } => {
            let body = json!({ "amount": points, "expires_at": expires_at, "reason": reason });
            output.print(
                &client.post(&["admin", "users", &id, "points", "adjust"], &body).await?,
                describe,
            )
        }
        Action::RevokeAdjustment { id, adjustment, reason } => {
            consent
                .ask(async || Ok(format!("Adjustment {adjustment} will be revoked for good.")))
                .await?;
            let path = ["admin", "users", &id, "points", "adjustments", &adjustment, "revoke"];
            output.print(&client.post(&path, &json!({ "reason": reason })).await?, describe)
        }
    }
}

fn describe(Adjusted { id, amount, totals }: &Adjusted) -> String {
    facts([
        ("Ledger entry", id.to_string()),
        ("Change", number(*amount)),
        ("Points", number(totals.balance - totals.debt)),
    ])
}
