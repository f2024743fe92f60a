//! The detail of an entry in the admin log, as names and values.

use perks_core::admin_log::LogEntry;
use perks_core::campaign::{Audience, lists};
use perks_core::gift::Reward;
use perks_core::ids::ListId;
use perks_core::message::Message;
use perks_core::time::Moment;
use perks_core::{Result, describe, words};
use serde::Deserialize;
use serde_json::Value;

use crate::failure::capitalized;
use crate::text;
use crate::visit::Visit;

/// The entry's sentence or its time says these already, or they tell a reader nothing.
const HIDDEN_FIELDS: [&str; 9] = [
    "id",
    "created_at",
    "created_by",
    "revoked_at",
    "approval",
    "dry_run",
    "length",
    "shared",
    "offer_key",
];
/// These hold one of the API's own words.
const WORDS: [&str; 6] = ["role", "status", "scope", "every", "billed_by", "scheduled_at"];

pub async fn describe(v: &Visit, entry: &LogEntry) -> Result<String> {
    // In a change, null and false say that something was removed or turned off.
    let is_change = [".edit", ".update", ".lookup"].iter().any(|end| entry.action.ends_with(end));
    let mut said = Vec::new();
    for (name, value) in leaves("", &entry.detail) {
        let is_blank = matches!(value, Value::Null | Value::Bool(false)) || *value == "";
        if HIDDEN_FIELDS.contains(&&*name)
            || name.ends_with("_id") && *value == *entry.subject
            || value.is_null()
                && ["as_of", "currency", "paid_from", "billed_by", "renews"].contains(&&*name)
            || !is_change && (is_blank || name == "name" || *value == "ACTIVE")
        {
            continue;
        }
        let field = match (&*entry.action, &*name) {
            ("payment.update", "amount") => "minor_units",
            ("user.merge", "from") => "merged_user",
            (_, name) => name,
        };
        let label =
            v.t(Message::new(format!("field_{field}"), capitalized(&field.replace('_', " "))));
        let shown = match (&*name, Audience::deserialize(value), ListId::deserialize(value)) {
            ("audience", Ok(audience), _) => v.t(describe::audience(
                &audience,
                &super::lists::named_in(v, &audience).await?,
                v.zone,
            )),
            ("list_id", _, Ok(id)) => v.t(describe::list(&lists::get(v.db(), id).await?, v.zone)),
            _ => shown(v, &name, value),
        };
        said.push(format!("{label}: {shown}"));
    }
    Ok(said.join(" · "))
}

fn leaves<'a>(prefix: &str, detail: &'a Value) -> Vec<(String, &'a Value)> {
    let leaves_of = |(name, value): (&String, &'a Value)| match &**name {
        "approval_over" if value.is_object() => leaves("approval_over_", value),
        name if value.is_object() && !["reward", "audience", "approval"].contains(&name) => {
            leaves("", value)
        }
        _ => vec![(format!("{prefix}{name}"), value)],
    };
    detail.as_object().into_iter().flatten().flat_map(leaves_of).collect()
}

fn shown(v: &Visit, name: &str, value: &Value) -> String {
    match value {
        Value::Null => v.t(text::NONE),
        Value::Bool(is_so) => v.t(if *is_so { text::YES } else { text::NO }),
        Value::Number(number) => number.as_i64().map_or_else(|| number.to_string(), words::number),
        Value::String(words) => match words.parse::<Moment>() {
            Ok(moment) if name == "valid_until" => words::bound(moment.end(v.zone), v.zone, true),
            Ok(moment) if words.contains('T') => v.time(moment.start(v.zone)),
            _ if WORDS.contains(&name) => v.t(text::value(words)),
            _ => words.clone(),
        },
        Value::Array(items) => {
            Vec::from_iter(items.iter().map(|item| shown(v, name, item))).join(", ")
        }
        Value::Object(_) => {
            Reward::deserialize(value).map_or_else(|_| value.to_string(), |reward| v.t(reward))
        }
    }
}
