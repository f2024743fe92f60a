//! `perks subscriptions`.

use anyhow::Result;
use chrono_tz::Tz;
use futures_util::TryStreamExt;
use perks_core::connector::DeferralPreview;
use perks_core::connector::trouble::{BillingTrouble, KeptWebhook, TroubledDeferral};
use perks_core::subscription::{ChargeCounts, Due, Subscription};
use perks_core::time::Moment;
use perks_core::words::{self, number};
use reqwest::Method;
use serde_json::json;

use crate::client::{self, Client};
use crate::output::{Output, facts, table};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the subscriptions that you bill yourself and that are due to be charged
    Due {
        /// A bare date includes that day [default: now]
        #[arg(long, value_name = "TIME")]
        through: Option<Moment>,
    },
    /// Count the charges that the connectors would move if the setting defer_charges were on
    Preview {
        /// As if defer_app_store were on too
        #[arg(long)]
        app_store: bool,
    },
    /// List the deferrals that were refused or are stuck, and the webhooks that could not be understood
    Trouble,
    /// Dismiss the refused deferrals and unreadable webhooks that `trouble` lists
    Dismiss,
}

pub async fn run(Args { action, output }: Args) -> Result<()> {
    let client = Client::from_env()?;
    match action {
        Action::Due { through } => {
            let query = [("through", through.map(|time| time.to_string()))];
            let due: Vec<Due> =
                client.pages(&["subscriptions", "due"], &query).try_concat().await?;
            // In UTC, because a `service` key may not read the business time zone.
            let row = |due: &Due| {
                [
                    due.user_id.to_string(),
                    due.id.to_string(),
                    words::time(due.next_charge_at, Tz::UTC),
                ]
            };
            output.print(&due, |due| {
                table(["user", "subscription", "next charge (UTC)"], due.iter().map(row))
            })
        }
        Action::Preview { app_store } => {
            let request = client.request(Method::GET, &["admin", "deferrals", "preview"]);
            let preview: DeferralPreview =
                client::send(request.query(&[("defer_app_store", app_store.then_some(true))]))
                    .await?;
            output.print(&preview, |preview| {
                format!(
                    "{}\n{} of those charges would move at the next daily run.",
                    charge_counts(&preview.charges),
                    number(preview.at_once)
                )
            })
        }
        Action::Trouble => trouble(&client, output).await,
        Action::Dismiss => {
            let dismissed: BillingTrouble =
                client.post(&["admin", "billing", "dismiss"], &json!({})).await?;
            output.print(&dismissed, |dismissed| {
                facts([
                    ("Refusals dismissed", number(dismissed.refused_deferrals)),
                    ("Webhooks dismissed", number(dismissed.kept_webhooks)),
                ])
            })
        }
    }
}

async fn trouble(client: &Client, output: Output) -> Result<()> {
    let zone = client.zone().await?;
    let deferrals: Vec<TroubledDeferral> =
        client.pages(&["admin", "billing", "deferrals"], &[]).try_concat().await?;
    let webhooks: Vec<KeptWebhook> =
        client.pages(&["admin", "billing", "webhooks"], &[]).try_concat().await?;
    let of_deferrals = deferrals.iter().map(|TroubledDeferral { user_id, deferral }| {
        let what = format!("{} deferral {} of {user_id}", deferral.status, deferral.id);
        [words::time(deferral.created_at, zone), what, deferral.detail.clone().unwrap_or_default()]
    });
    let of_webhooks = webhooks.iter().map(|kept| {
        [
            words::time(kept.received_at, zone),
            format!("{} webhook {}", kept.connector, kept.id),
            kept.problem.clone(),
        ]
    });
    output.print(&json!({ "deferrals": deferrals, "webhooks": webhooks }), |_| {
        table([&format!("since ({zone})"), "what", "why"], of_deferrals.chain(of_webhooks))
    })
}

pub fn charge_counts(charge_counts: &ChargeCounts) -> String {
    let reasons = charge_counts
        .waiting
        .iter()
        .map(|waiting| format!("\n  {}, because {}", number(waiting.users), waiting.reason));
    let counts = format!(
        "Charges that would move: {}. Gifts that would wait: {}.",
        number(charge_counts.charges_to_move),
        number(charge_counts.gifts_waiting)
    );
    counts + &String::from_iter(reasons)
}

pub fn of_user(subscriptions: &[Subscription], zone: Tz) -> String {
    let row = |own: &Subscription| {
        let deferral = own.deferrals.last().map(|last| {
            format!("to {} ({})", words::time(last.cut_at.unwrap_or(last.to), zone), last.status)
        });
        let paid_until = words::time(own.paid_until.time(zone), zone);
        [
            own.id.to_string(),
            own.biller.to_string(),
            paid_until,
            words::time(own.next_charge_at, zone),
            deferral.unwrap_or_default(),
        ]
    };
    table(
        ["subscription", "billed by", "paid until", "next charge", "last deferral"],
        subscriptions.iter().map(row),
    )
}
