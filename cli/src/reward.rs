//! A reward, as the flags that several commands share.

use perks_core::gift::Reward;
use perks_core::values::{Amount, Days, Months};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("reward").required(true))]
pub struct RewardArgs {
    /// Give this many free days
    #[arg(long, group = "reward")]
    days: Option<Days>,
    /// Give this many free months
    #[arg(long, group = "reward")]
    months: Option<Months>,
    /// Give this many points
    #[arg(long, group = "reward")]
    points: Option<Amount>,
    /// The points expire after this many days
    #[arg(long, value_name = "DAYS", conflicts_with_all = ["days", "months"])]
    expires_in_days: Option<Days>,
}

impl RewardArgs {
    pub fn reward(&self) -> Reward {
        let days = self.days.map(|days| Reward::Days { days });
        let months = self.months.map(|months| Reward::Months { months });
        let points = self
            .points
            .map(|points| Reward::Points { points, expires_in_days: self.expires_in_days });
        days.or(months).or(points).expect("the group requires one")
    }
}
