//! `perks keys`.

use anyhow::{Context, Result};
use futures_util::TryStreamExt;
use perks_core::daily_limits::DailyLimits;
use perks_core::keys::{Key, KeyEdit, KeyIn, NewKey, Role};
use perks_core::values::{Budget, Name};
use perks_core::words::number;
use serde_json::json;

use crate::client::Client;
use crate::output::{Consent, Output, table};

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
    /// List keys, newest first
    List,
    /// Make a key, and print its secret this once
    Create {
        name: Name,
        /// service, viewer, support, operator or owner
        #[arg(long, value_parser = role)]
        role: Role,
        #[command(flatten)]
        limits: Limits,
    },
    /// Change a key's role
    Role {
        name: String,
        #[arg(value_parser = role)]
        role: Role,
    },
    /// Replace both of a key's daily limits; a limit that you leave out is removed
    Limit {
        name: String,
        #[command(flatten)]
        limits: Limits,
    },
    /// Stop a key for good
    Revoke { name: String },
}

#[derive(clap::Args)]
struct Limits {
    /// The most points that it may give in a day
    #[arg(long, value_name = "N")]
    points_per_day: Option<Budget>,
    /// The most free days that it may give in a day
    #[arg(long, value_name = "N")]
    days_per_day: Option<Budget>,
}

impl From<Limits> for DailyLimits {
    fn from(Limits { points_per_day, days_per_day }: Limits) -> Self {
        Self { points_per_day, days_per_day }
    }
}

fn role(name: &str) -> serde_json::Result<Role> {
    serde_json::from_value(json!(name))
}

pub async fn run(Args { action, output, consent }: Args) -> Result<()> {
    let client = Client::from_env()?;
    let all = async || client.pages::<Key>(&["admin", "keys"], &[]).try_concat().await;
    let id_of = async |name: &str| {
        let found = all().await?.into_iter().find(|key| key.name == name);
        found.map(|key| key.id.to_string()).with_context(|| format!("no key is named {name}"))
    };
    let edit = async |name: &str, edit: KeyEdit| {
        client.put(&["admin", "keys", &id_of(name).await?], &edit).await
    };
    let key: Key = match action {
        Action::List => return output.print(&all().await?, |keys| list(keys)),
        Action::Create { name, role, limits } => {
            let new: NewKey = client
                .post(&["admin", "keys"], &KeyIn { name, role, limits: Some(limits.into()) })
                .await?;
            return output.print(&new, |new| new.key.clone());
        }
        Action::Role { name, role } => {
            edit(&name, KeyEdit { role: Some(role), limits: None }).await?
        }
        Action::Limit { name, limits } => {
            edit(&name, KeyEdit { role: None, limits: Some(Some(limits.into())) }).await?
        }
        Action::Revoke { name } => {
            consent.ask(async || Ok(format!("The key {name} will stop working for good."))).await?;
            client.post(&["admin", "keys", &id_of(&name).await?, "revoke"], &json!({})).await?
        }
    };
    output.print(&key, |key| list(std::slice::from_ref(key)))
}

fn list(keys: &[Key]) -> String {
    let limit = |limit: Option<Budget>| limit.map_or_default(|limit| number(limit.get()));
    let row = |key: &Key| {
        let role = if key.revoked_at.is_some() { "revoked".into() } else { key.role.to_string() };
        [key.name.clone(), role, limit(key.limits.points_per_day), limit(key.limits.days_per_day)]
    };
    table(["name", "role", "points a day", "days a day"], keys.iter().map(row))
}
