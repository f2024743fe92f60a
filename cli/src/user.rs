//! `perks user`.

use anyhow::Result;
use futures_util::TryStreamExt;
use perks_core::access::users::Profile;
use perks_core::gift::Gift;
use perks_core::history::Event;
use perks_core::points::reads::Balance;
use perks_core::words::{self, number};
use serde_json::json;

use crate::client::Client;
use crate::output::{Output, facts, table};
use crate::reward::RewardArgs;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show their tier and points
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
}

pub async fn run(Args { action, output }: Args) -> Result<()> {
    let client = Client::from_env()?;
    let zone = client.zone().await?;
    match action {
        Action::Show { id } => {
            let profile: Profile = client.get(&["admin", "users", &id]).await?;
            let points: Balance = client.get(&["admin", "users", &id, "points"]).await?;
            output.print(&json!({ "user": profile, "points": points }), |_| {
                facts([
                    ("User", id.clone()),
                    ("Label", profile.summary.label.clone().unwrap_or_default()),
                    ("Tier", profile.standing.tier.to_string()),
                    ("Access until", words::zoned(profile.standing.access_until, zone)),
                    ("Points", number(points.balance - points.debt)),
                    ("Next expiry", words::zoned(points.next_expiry, zone)),
                ])
            })
        }
        Action::History { id } => {
            let events: Vec<Event> =
                client.pages(&["admin", "users", &id, "history"], &[]).try_concat().await?;
            let row = |event: &Event| {
                let line = words::event(&event.what, zone);
                [words::time(event.at, zone), line.what.into(), line.effect, line.why, line.who]
            };
            output.print(&events, |events| {
                table(
                    [&format!("when ({zone})"), "what", "effect", "why", "who"],
                    events.iter().map(row),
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
    }
}
