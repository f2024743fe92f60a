//! `perks offers`.

use anyhow::{Context, Result};
use chrono_tz::Tz;
use futures_util::TryStreamExt;
use perks_core::coupon::approval::BatchStatus;
use perks_core::coupon::offer::{Offer, OfferEdit};
use perks_core::coupon::recall::Recalled;
use perks_core::coupon::redeem::Redeemed;
use perks_core::time::Moment;
use perks_core::values::{Budget, Name, OfferKey};
use perks_core::words::{self, Unit, counted, number};
use serde_json::json;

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
    /// List offers, newest first
    List,
    /// Show one offer
    Show { key: OfferKey },
    /// Create an offer, which the backend claims by its key
    Create {
        key: OfferKey,
        /// The name that those who get it see
        #[arg(long)]
        title: Name,
        #[command(flatten)]
        reward: RewardArgs,
        /// How often one user may get it [default: 1]
        #[arg(long, value_name = "N")]
        per_user_limit: Option<i64>,
        #[command(flatten)]
        limits: Limits,
    },
    /// Change an offer's title, budget or dates
    Edit {
        key: OfferKey,
        #[arg(long)]
        title: Option<Name>,
        #[command(flatten)]
        limits: Limits,
    },
    /// Approve an offer that another key made or last changed
    Approve { key: OfferKey },
    /// Claim it for a user, as the backend would
    Claim {
        key: OfferKey,
        user: String,
        /// Your id for what earned the reward, such as the invited friend; repeating it gives nothing more
        #[arg(long)]
        reference: String,
    },
    /// Show what became of the rewards that it gave
    Results { key: OfferKey },
    /// Stop it for good
    Stop {
        key: OfferKey,
        #[arg(long)]
        reason: String,
        /// Also take back whatever is unused of what it gave
        #[arg(long)]
        take_back: bool,
    },
}

#[derive(clap::Args)]
struct Limits {
    /// The most that it gives in all, in the reward's unit
    #[arg(long, value_name = "N")]
    budget: Option<Budget>,
    #[arg(long, value_name = "DATE")]
    valid_from: Option<Moment>,
    /// The last day
    #[arg(long, value_name = "DATE")]
    valid_until: Option<Moment>,
}

pub async fn run(Args { action, output, consent }: Args) -> Result<()> {
    let client = Client::from_env()?;
    let zone = client.zone().await?;
    let all = async || client.pages::<Offer>(&["admin", "offers"], &[]).try_concat().await;
    let id_of = async |key: OfferKey| {
        let found = all().await?.into_iter().find(|offer| offer.key == key);
        found
            .map(|offer| offer.id.to_string())
            .with_context(|| format!("no offer has the key {key}"))
    };
    let offer: Offer = match action {
        Action::List => return output.print(&all().await?, |offers| list(offers, zone)),
        Action::Results { key } => {
            return results::show(&client, output, "offers", &id_of(key).await?, None).await;
        }
        Action::Claim { key, user, reference } => {
            let path = ["users", &user, "offers", &key.to_string(), "claim"];
            let claimed: Redeemed = client.post(&path, &json!({ "reference": reference })).await?;
            return output.print(&claimed, |claimed| {
                format!("{user} has {} for {reference}.", claimed.reward)
            });
        }
        Action::Show { key } => client.get(&["admin", "offers", &id_of(key).await?]).await?,
        Action::Create {
            key,
            title,
            reward,
            per_user_limit,
            limits: Limits { budget, valid_from, valid_until },
        } => {
            let offer = json!({
                "key": key, "title": title, "reward": reward.reward(), "per_user_limit": per_user_limit,
                "budget": budget, "valid_from": valid_from, "valid_until": valid_until,
            });
            client.post(&["admin", "offers"], &offer).await?
        }
        Action::Edit { key, title, limits: Limits { budget, valid_from, valid_until } } => {
            let edit = OfferEdit {
                title,
                budget: budget.map(Some),
                valid_from: valid_from.map(Some),
                valid_until: valid_until.map(Some),
            };
            client.put(&["admin", "offers", &id_of(key).await?], &edit).await?
        }
        Action::Approve { key } => {
            let id = id_of(key).await?;
            let seen: Offer = client.get(&["admin", "offers", &id]).await?;
            consent.ask(async || Ok(describe(&seen, zone))).await?;
            client
                .post(
                    &["admin", "offers", &id, "approve"],
                    &json!({ "revision": seen.approval.revision }),
                )
                .await?
        }
        Action::Stop { key, reason, take_back } => {
            let id = id_of(key).await?;
            let stop = async |dry_run| {
                let body = json!({ "scope": if take_back { "all" } else { "unused" }, "reason": reason, "dry_run": dry_run });
                client.post::<Recalled>(&["admin", "offers", &id, "revoke"], &body).await
            };
            let question = async || {
                Ok(format!(
                    "This stops the offer for good, and takes back {}.",
                    counted(stop(true).await?.revoked, Unit::Benefit)
                ))
            };
            consent.ask(question).await?;
            progress::follow_job(&client, "Recalling", stop(false).await?.job_id).await?;
            client.get(&["admin", "offers", &id]).await?
        }
    };
    output.print(&offer, |offer| describe(offer, zone))
}

fn list(offers: &[Offer], zone: Tz) -> String {
    let row = |offer: &Offer| {
        let last_day = if offer.stopped {
            "stopped".into()
        } else {
            words::bound(offer.valid_until, zone, true)
        };
        [
            offer.key.to_string(),
            offer.title.to_string(),
            offer.reward.to_string(),
            number(offer.claims.into()),
            last_day,
        ]
    };
    table(["key", "title", "reward", "claims", "last day"], offers.iter().map(row))
}

fn describe(offer: &Offer, zone: Tz) -> String {
    facts([
        ("Offer", format!("{}: {}", offer.key, offer.title)),
        (
            "Status",
            if offer.stopped {
                "stopped".into()
            } else if offer.status == BatchStatus::AwaitingApproval {
                "awaiting approval".into()
            } else {
                String::new()
            },
        ),
        ("Reward", offer.reward.to_string()),
        ("Times for one user", number(offer.per_user_limit)),
        (
            "Budget",
            offer.budget.map_or_default(|budget| counted(budget, offer.reward.unit()).to_string()),
        ),
        ("First day", words::bound(offer.valid_from, zone, false)),
        ("Last day", words::bound(offer.valid_until, zone, true)),
        ("Claims", number(offer.claims.into())),
    ])
}
