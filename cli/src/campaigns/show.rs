//! Campaigns and lists, for a person to read.

use crate::output::{facts, table};
use chrono_tz::Tz;
use perks_core::campaign::lists::List;
use perks_core::campaign::{Campaign, Explanation, Revoked};
use perks_core::describe;
use perks_core::words::{self, counted, measured, number};

fn status(campaign: &Campaign) -> String {
    format!("{}{}", campaign.status, if campaign.paused { " (paused)" } else { "" })
}

pub fn list(campaigns: &[Campaign], zone: Tz) -> String {
    let row = |c: &Campaign| {
        let granted = format!("{} of {}", number(c.granted()), number(c.counts.targets));
        [
            c.id.to_string(),
            c.name.to_string(),
            status(c),
            c.reward.to_string(),
            words::time(c.scheduled_at, zone),
            granted,
        ]
    };
    table(
        ["id", "name", "status", "reward", &format!("start ({zone})"), "granted"],
        campaigns.iter().map(row),
    )
}

pub fn describe(campaign: &Campaign, lists: &[List], zone: Tz) -> String {
    let (id, counts) = (campaign.id, campaign.counts);
    let if_any = |count| if count > 0 { number(count) } else { String::new() };
    let failed = if counts.failed > 0 {
        format!("{}; see `perks export failures {id}`", number(counts.failed))
    } else {
        String::new()
    };
    facts([
        ("Campaign", format!("{id}: {}", campaign.name)),
        ("Title", campaign.title.as_deref().unwrap_or_default().into()),
        ("Status", status(campaign)),
        (
            "Could give",
            campaign
                .could_give
                .map_or_default(|most| counted(most, campaign.reward.unit()).to_string()),
        ),
        ("Approved by", campaign.approval.approved_by.clone().unwrap_or_default()),
        ("Paused because", campaign.pause_reason.clone().unwrap_or_default()),
        ("Reward", campaign.reward.to_string()),
        ("Audience", describe::audience(&campaign.audience, lists, zone).to_string()),
        ("Holdout", campaign.holdout_percent.map_or_default(|percent| format!("{percent}%"))),
        (
            "Budget",
            campaign.budget.map_or_default(|budget| {
                format!(
                    "{} given, of {}",
                    number(campaign.given),
                    counted(budget.get(), campaign.reward.unit())
                )
            }),
        ),
        (
            "Repeat",
            campaign.repeat.map_or_default(|repeat| describe::repeat(repeat, zone).to_string()),
        ),
        (
            if campaign.runs > 0 { "Next or last run" } else { "Start" },
            words::zoned(campaign.scheduled_at, zone),
        ),
        ("Runs", if_any(campaign.runs)),
        ("Paused runs", if_any(campaign.paused_runs)),
        ("Targets", campaign.produced_at.map_or_default(|_| number(counts.targets))),
        ("Granted", if_any(campaign.granted())),
        ("Pending", if_any(counts.pending)),
        ("Failed", failed),
        ("Skipped", if_any(counts.skipped)),
        ("Revoked", if_any(counts.revoked)),
    ])
}

pub fn describe_dry_run(Revoked { campaign, cost, .. }: &Revoked) -> String {
    let (cost, unit) = (cost.unwrap_or_default(), campaign.reward.unit());
    let (unused, used) = (measured(cost.outstanding, unit), measured(cost.used, unit));
    format!(
        "This takes back {unused} from {} grants of {}. Already used: {used}.",
        number(cost.gifts),
        campaign.name
    )
}

pub fn list_table(lists: &[List], zone: Tz) -> String {
    let row = |list: &List| {
        [
            list.id.to_string(),
            list.name.clone(),
            number(list.size),
            words::time(list.created_at, zone),
        ]
    };
    table(["id", "name", "users", &format!("created ({zone})")], lists.iter().map(row))
}

pub fn explain(explanation: &Explanation, zone: Tz) -> String {
    match explanation {
        Explanation::NotATarget { detail, .. } => format!("Not a target: {detail}."),
        Explanation::Target { grant, .. } => facts([
            ("Status", grant.status.to_string()),
            ("Access before", words::zoned(grant.before, zone)),
            ("Access after", words::zoned(grant.after, zone)),
            ("Note", grant.last_failed_message.clone().unwrap_or_default()),
        ]),
    }
}
