//! `perks campaigns`.

mod plan;
mod show;

use anyhow::Result;
use futures_util::TryStreamExt;
use futures_util::future::try_join_all;
use perks_core::campaign::lists::List;
use perks_core::campaign::{Campaign, Revoked, Start};
use perks_core::ids::ListId;
use perks_core::words::{Unit, counted};
use reqwest::Method;
use serde_json::{Value, json};

use self::plan::{Plan, Schedule};
use self::show::{describe, describe_dry_run, explain, list, list_table};
use crate::client::{Client, in_pieces};
use crate::output::{Consent, Output};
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
    /// List campaigns, newest first
    List,
    /// Show one campaign
    Show {
        id: String,
        /// Show progress until the campaign ends, pauses or has failures to deal with
        #[arg(long)]
        watch: bool,
    },
    /// Count the users who would get the reward, without creating a campaign
    Preview(Plan),
    /// Register a campaign
    Create {
        /// For staff alone
        name: String,
        /// The name that its recipients see
        #[arg(long)]
        title: Option<String>,
        #[command(flatten)]
        plan: Plan,
        #[command(flatten)]
        schedule: Schedule,
        /// The most that it gives in all, in the reward's unit
        #[arg(long, value_name = "N")]
        budget: Option<i64>,
        /// Pause before any grant if the audience is larger
        #[arg(long, value_name = "N")]
        max_targets: Option<i64>,
    },
    /// Register a campaign that is like another
    Copy {
        id: String,
        /// A time in the business time zone, or "now"
        #[arg(long, value_name = "TIME")]
        at: Start,
        #[arg(long)]
        name: Option<String>,
    },
    /// List the runs of a repeating campaign, newest first
    Runs { id: String },
    /// Show a campaign's cost and, if it has a holdout group, its effect on payments
    Results {
        id: String,
        /// Count payments made within this many days after each gift [default: 30]
        #[arg(long)]
        days: Option<u32>,
    },
    /// List the uploaded user lists; `perks export list ID` prints a list's members
    Lists,
    /// Set a campaign's budget; omit BUDGET to remove the limit
    Budget { id: String, budget: Option<i64> },
    /// Set the title that recipients see; omit TITLE to remove it
    Title { id: String, title: Option<String> },
    /// Show one user's grant, or why they have none
    Why { id: String, user: String },
    /// Approve a campaign that another key made or last changed
    Approve { id: String },
    /// Stop granting for now
    Pause { id: String },
    /// Go on after a pause
    Resume { id: String },
    /// Stop for good, keeping what was granted
    Cancel { id: String },
    /// Try the failed grants again
    Retry { id: String },
    /// Give up on the failed grants
    Dismiss { id: String },
    /// Stop, and take back whatever is unused
    Revoke {
        id: String,
        #[arg(long)]
        reason: String,
        /// Take rewards back only from the users on this list; the campaign keeps running
        #[arg(long, value_name = "ID")]
        list: Option<String>,
        /// Count, and change nothing
        #[arg(long)]
        dry_run: bool,
    },
}

pub async fn run(Args { action, output, consent }: Args) -> Result<()> {
    let client = Client::from_env()?;
    let zone = client.zone().await?;
    let act = async |id: &str, action: &str, body| {
        client.post::<Campaign>(&["admin", "campaigns", id, action], &body).await
    };
    let ask = async |id: &str, effect: fn(&Campaign) -> String| {
        let question = async || {
            let campaign = client.get(&["admin", "campaigns", id]).await?;
            Ok(format!(
                "{}\n\n{}",
                describe(&campaign, &lists_of(&client, &campaign).await?, zone),
                effect(&campaign)
            ))
        };
        consent.ask(question).await
    };
    let (campaign, follow) = match action {
        Action::List => {
            let campaigns: Vec<Campaign> =
                client.pages(&["admin", "campaigns"], &[]).try_concat().await?;
            return output.print(&campaigns, |campaigns| list(campaigns, zone));
        }
        Action::Preview(plan) => {
            return output.print(&plan.preview(&client, Start::Now).await?, |preview| {
                plan.describe(preview, zone)
            });
        }
        Action::Runs { id } => {
            let runs: Vec<Campaign> =
                client.pages(&["admin", "campaigns", &id, "runs"], &[]).try_concat().await?;
            return output.print(&runs, |runs| list(runs, zone));
        }
        Action::Results { id, days } => {
            return results::show(&client, output, "campaigns", &id, days).await;
        }
        Action::Lists => {
            let lists: Vec<List> = client.pages(&["admin", "lists"], &[]).try_concat().await?;
            return output.print(&lists, |lists| list_table(lists, zone));
        }
        Action::Why { id, user } => {
            let explanation = client.get(&["admin", "campaigns", &id, "users", &user]).await?;
            return output.print(&explanation, |explanation| explain(explanation, zone));
        }
        Action::Create { name, title, plan, schedule, budget, max_targets } => {
            consent
                .ask(async || Ok(plan.describe(&plan.preview(&client, schedule.at).await?, zone)))
                .await?;
            let mut body = plan.json(schedule.at);
            (body["name"], body["title"]) = (json!(name), json!(title));
            (body["repeat"], body["budget"], body["max_targets"]) =
                (json!(schedule.repeat()), json!(budget), json!(max_targets));
            (client.post(&["admin", "campaigns"], &body).await?, matches!(schedule.at, Start::Now))
        }
        Action::Copy { id, at, name } => {
            ask(&id, |_| {
                "This registers another campaign with the same audience and reward.".into()
            })
            .await?;
            (
                act(&id, "copy", json!({ "scheduled_at": at, "name": name })).await?,
                matches!(at, Start::Now),
            )
        }
        Action::Budget { id, budget } => {
            (client.put(&["admin", "campaigns", &id], &json!({ "budget": budget })).await?, false)
        }
        Action::Show { id, watch } => (client.get(&["admin", "campaigns", &id]).await?, watch),
        Action::Title { id, title } => {
            (client.put(&["admin", "campaigns", &id], &json!({ "title": title })).await?, false)
        }
        Action::Approve { id } => {
            let seen: Campaign = client.get(&["admin", "campaigns", &id]).await?;
            consent
                .ask(async || Ok(describe(&seen, &lists_of(&client, &seen).await?, zone)))
                .await?;
            (act(&id, "approve", json!({ "revision": seen.approval.revision })).await?, false)
        }
        Action::Pause { id } => (act(&id, "pause", json!({})).await?, false),
        Action::Resume { id } => (act(&id, "resume", json!({})).await?, false),
        Action::Cancel { id } => {
            ask(&id, |_| "This stops it for good. What was granted is kept.".into()).await?;
            (act(&id, "cancel", json!({})).await?, false)
        }
        Action::Retry { id } => (act(&id, "retry", json!({})).await?, false),
        Action::Dismiss { id } => {
            ask(&id, |c| {
                format!("{} will never get the reward.", counted(c.counts.failed, Unit::User))
            })
            .await?;
            (act(&id, "dismiss", json!({})).await?, false)
        }
        Action::Revoke { id, reason, list, dry_run: is_dry } => {
            let body = json!({ "reason": reason, "list_id": list });
            if is_dry {
                return output.print(&dry_run(&client, &id, body).await?, describe_dry_run);
            }
            consent
                .ask(async || Ok(describe_dry_run(&dry_run(&client, &id, body.clone()).await?)))
                .await?;
            let revoked: Revoked =
                client.post(&["admin", "campaigns", &id, "revoke"], &body).await?;
            progress::follow_job(&client, "Revoking", revoked.job_id).await?;
            (client.get(&["admin", "campaigns", &id]).await?, true)
        }
    };
    let campaign = if follow { progress::follow(&client, campaign).await? } else { campaign };
    let lists = lists_of(&client, &campaign).await?;
    output.print(&campaign, |campaign| describe(campaign, &lists, zone))
}

async fn lists_of(client: &Client, campaign: &Campaign) -> Result<Vec<List>> {
    let read = async |id: ListId| client.get(&["admin", "lists", &id.to_string()]).await;
    try_join_all(campaign.audience.list_ids().into_iter().map(read)).await
}

/// Counts what a revocation would take back.
async fn dry_run(client: &Client, id: &str, mut body: Value) -> Result<Revoked> {
    body["dry_run"] = json!(true);
    let request = client.request(Method::POST, &["admin", "campaigns", id, "revoke"]);
    in_pieces(request.json(&body), |so_far: &mut Revoked| so_far.next_cursor.take()).await
}
