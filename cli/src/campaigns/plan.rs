//! A campaign's plan as flags, and its preview.

use anyhow::Result;
use chrono_tz::Tz;
use perks_core::campaign::{Preview, Start};
use perks_core::describe;
use perks_core::gift::Reward;
use perks_core::ids::BatchId;
use perks_core::time::Moment;
use perks_core::words::{self, Unit, counted, number};
use reqwest::Method;
use serde_json::{Value, json};

use crate::client::{Client, in_pieces};
use crate::output::facts;
use crate::progress;
use crate::reward::RewardArgs;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("audience").required(true))]
pub struct Plan {
    /// For every user who is not closed
    #[arg(long, group = "audience")]
    everyone: bool,
    /// For those who paid in so many days before it runs
    #[arg(long, value_name = "N", group = "audience")]
    paid_within_days: Option<i64>,
    /// For those who paid from this day
    #[arg(long, value_name = "DATE", group = "audience", requires = "paid_through")]
    paid_from: Option<Moment>,
    /// ... through this one
    #[arg(long, value_name = "DATE")]
    paid_through: Option<Moment>,
    /// ... at least this much in all, in minor units such as cents
    #[arg(long, value_name = "AMOUNT")]
    min_total: Option<i64>,
    /// ... counting only payments in this currency
    #[arg(long, value_name = "CODE", requires = "min_total")]
    currency: Option<String>,
    /// For a list from `perks import list`
    #[arg(long, value_name = "ID", group = "audience")]
    list: Option<String>,
    /// For a view in perks_audience
    #[arg(long, value_name = "NAME", group = "audience")]
    view: Option<String>,
    /// Only those who are paying now, or only those who are not
    #[arg(long, value_name = "true|false")]
    paying: Option<bool>,
    /// Leave out those on this list
    #[arg(long, value_name = "ID")]
    except_list: Option<String>,
    /// Only those whose birthday is on the day, or in the month, that it runs
    #[arg(long, value_parser = ["today", "this_month"])]
    birthday: Option<String>,
    #[command(flatten)]
    reward: RewardArgs,
    /// Give each user a new code of this batch, which only they can redeem
    #[arg(long, value_name = "ID", group = "reward", conflicts_with = "expires_in_days")]
    code_from_batch: Option<BatchId>,
    /// Give nothing to this share of the audience, so that the effect can be measured
    #[arg(long, value_name = "N")]
    holdout_percent: Option<i64>,
}

#[derive(clap::Args)]
pub struct Schedule {
    /// A time in the business time zone, or "now"
    #[arg(long, value_name = "TIME")]
    pub at: Start,
    /// Run again and again from that time on
    #[arg(long, value_parser = ["day", "week", "month", "year"])]
    every: Option<String>,
    /// ... through this day
    #[arg(long, value_name = "DATE", requires = "every")]
    until: Option<Moment>,
    /// ... giving to one user at most once in so many days
    #[arg(long, value_name = "N", requires = "every")]
    once_per_user_days: Option<i64>,
}

impl Schedule {
    pub fn repeat(&self) -> Option<Value> {
        let repeat = |every| json!({ "every": every, "until": self.until, "once_per_user_days": self.once_per_user_days });
        self.every.as_ref().map(repeat)
    }
}

impl Plan {
    fn reward(&self) -> Reward {
        self.code_from_batch.map_or_else(
            || self.reward.reward(),
            |code_from_batch| Reward::Code { code_from_batch },
        )
    }

    pub fn json(&self, at: Start) -> Value {
        let audience = json!({
            "everyone": self.everyone, "paid_within_days": self.paid_within_days,
            "paid_from": self.paid_from, "paid_through": self.paid_through, "min_total": self.min_total,
            "currency": self.currency, "list_id": self.list, "view": self.view,
            "paying": self.paying, "except_list_id": self.except_list, "birthday": self.birthday,
        });
        json!({ "audience": audience, "reward": self.reward(), "scheduled_at": at, "holdout_percent": self.holdout_percent })
    }

    pub async fn preview(&self, client: &Client, at: Start) -> Result<Preview> {
        let counter = progress::counter("Counting", "users");
        let request = client.request(Method::POST, &["admin", "campaigns", "preview"]);
        in_pieces(request.json(&self.json(at)), |so_far: &mut Preview| {
            counter.set_position(so_far.targets as u64);
            so_far.next_cursor.take()
        })
        .await
    }

    pub fn describe(&self, preview: &Preview, zone: Tz) -> String {
        let reward = self.reward();
        let holdout = preview.held_out.zip(preview.detectable_effect).map(|(count, effect)| {
            format!("About {}. {}", counted(count, Unit::User), describe::detectable(effect))
        });
        let similar = preview.similar_campaigns.iter().map(|other| {
            (
                "Same audience and reward as",
                format!("{}: {} ({})", other.id, other.name, words::time(other.scheduled_at, zone)),
            )
        });
        let counts = [
            ("Would give", format!("{reward} to {}", counted(preview.recipients(), Unit::User))),
            ("In all", reward.times(preview.recipients()).to_string()),
            (
                "Expiry",
                if preview.points_never_expire {
                    "These points will never expire.".into()
                } else {
                    String::new()
                },
            ),
            ("Paying now", number(preview.paying_now)),
            ("Unknown ids", number(preview.unknown)),
            ("Closed", number(preview.closed)),
            ("Holdout", holdout.unwrap_or_default()),
        ];
        let facts = facts(counts.into_iter().chain(similar));
        match preview.charges.charges_to_move + preview.charges.gifts_waiting {
            0 => facts,
            _ => format!("{facts}\n{}", crate::subscriptions::charge_counts(&preview.charges)),
        }
    }
}
