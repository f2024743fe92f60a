//! What a gift changed: its recipients' later payments, against those of the users who were held out.

use chrono::{DateTime, TimeDelta, Utc};
use itertools::Itertools;
use postgres_from_row::FromRow;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::db::{Session, sql};
use crate::ids::CampaignId;
use crate::message::Message;
use crate::statistics::{self, Comparison, Sample};
use crate::time::Time;
use crate::values::Currency;
use crate::words::{average_money, decimal};
use crate::{Result, message};

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Lift {
    /// Payments count for so many days from each user's gift.
    pub days: i64,
    /// When those days will have passed for the last user.
    pub complete_at: DateTime<Utc>,
    pub is_complete: bool,
    pub treated_users: i64,
    pub holdout_users: i64,
    /// The share of users who paid.
    pub paid_rate: Comparison,
    /// In minor units of `currency`, counting those who paid nothing.
    pub revenue_per_user: Comparison,
    /// The one that most users paid in; null for payments that name none.
    pub currency: Option<Currency>,
    pub other_currencies: Vec<Revenue>,
    /// What the figures say, in English.
    pub summary: String,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Revenue {
    pub currency: Option<Currency>,
    pub revenue_per_user: Comparison,
}

impl Lift {
    /// One about paying, and one about revenue if there was any.
    pub fn sentences(&self) -> Vec<Message> {
        let has_revenue = self.revenue_per_user.treated + self.revenue_per_user.holdout > 0.0;
        let may_change =
            !self.is_complete && (self.paid_rate.is_clear() || self.revenue_per_user.is_clear());
        let caution =
            may_change.then_some(message!("may_still_change", "These figures may still change."));
        [Some(self.about_paying()), has_revenue.then(|| self.about_revenue()), caution]
            .into_iter()
            .flatten()
            .collect()
    }

    fn about_paying(&self) -> Message {
        let rate = self.paid_rate;
        let [treated, holdout] =
            [rate.treated, rate.holdout].map(|share| decimal(100.0 * share, 1));
        let shares = message!(
            "shares_who_paid",
            "{treated}% of those who got it paid, against {holdout}% of those who did not",
            treated,
            holdout
        );
        match rate.is_clear() {
            false if !self.is_complete => message!(
                "too_early",
                "It is too early to tell whether the gift makes more users pay: {shares}.",
                shares
            ),
            false => message!(
                "no_clear_effect",
                "The gift made no clear difference to how many users pay: {shares}, which could be chance.",
                shares
            ),
            true if rate.difference > 0.0 => {
                message!("more_paid", "The gift made more users pay: {shares}.", shares)
            }
            true => message!("fewer_paid", "The gift made fewer users pay: {shares}.", shares),
        }
    }

    fn about_revenue(&self) -> Message {
        let revenue = self.revenue_per_user;
        let ends = [revenue.low.abs(), revenue.high.abs()]
            .map(|end| average_money(end, self.currency.as_ref()));
        let [low, high] = ends;
        match revenue.is_clear() {
            false if !self.is_complete => message!(
                "too_early_for_revenue",
                "It is too early to tell whether it changes revenue."
            ),
            false => message!(
                "revenue_unclear",
                "Revenue for each user may be anything from {low} lower to {high} higher.",
                low,
                high
            ),
            true if revenue.difference > 0.0 => message!(
                "revenue_rose",
                "Revenue for each user rose by between {low} and {high}.",
                low,
                high
            ),
            true => message!(
                "revenue_fell",
                "Revenue for each user fell by between {high} and {low}.",
                low,
                high
            ),
        }
    }
}

/// Those who got the gift, and those who were held out.
type Pair = [Sample; 2];

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Groups {
    everyone: Pair,
    /// These do not count their `users`.
    by_currency: Vec<(Option<Currency>, Pair)>,
    latest: Option<Time>,
}

#[derive(FromRow)]
struct Counted {
    is_held_out: bool,
    /// Set in the row of a whole group.
    latest: Option<Time>,
    currency: Option<Currency>,
    #[from_row(flatten)]
    sample: Sample,
}

impl Groups {
    pub async fn add(
        &mut self,
        tx: &mut Session,
        campaigns: Vec<CampaignId>,
        (first, last): (i64, i64),
        days: i64,
    ) -> Result<()> {
        for row in tx
            .query(sql!(include_str!("groups.sql"), first, last, campaigns, days))
            .await?
            .all::<Counted>()?
        {
            self.latest = self.latest.max(row.latest);
            let pair =
                if row.latest.is_some() { &mut self.everyone } else { self.paid_in(row.currency) };
            let group = &mut pair[usize::from(row.is_held_out)];
            *group = *group + row.sample;
        }
        Ok(())
    }

    fn paid_in(&mut self, currency: Option<Currency>) -> &mut Pair {
        match self.by_currency.iter().position(|(known, _)| *known == currency) {
            Some(position) => &mut self.by_currency[position].1,
            None => &mut self.by_currency.push_mut((currency, Pair::default())).1,
        }
    }

    pub fn lift(self, days: i64, now: Time) -> Option<Lift> {
        let [treated, holdout] = self.everyone;
        let complete_at = self
            .latest
            .filter(|_| treated.users.min(holdout.users) >= 2.0)?
            .checked_add_signed(TimeDelta::days(days))?;
        let revenue = |(currency, [of_treated, of_holdout]): (_, Pair)| Revenue {
            currency,
            revenue_per_user: statistics::revenues(
                Sample { users: treated.users, ..of_treated },
                Sample { users: holdout.users, ..of_holdout },
            ),
        };
        let most_used_first = self
            .by_currency
            .into_iter()
            .sorted_by_key(|(_, [treated, holdout])| -(treated.payers + holdout.payers) as i64);
        let mut revenues = most_used_first.map(revenue);
        let Revenue { currency, revenue_per_user } =
            revenues.next().unwrap_or_else(|| revenue(Default::default()));
        let lift = Lift {
            days,
            complete_at,
            is_complete: complete_at <= now,
            treated_users: treated.users as i64,
            holdout_users: holdout.users as i64,
            paid_rate: statistics::paid_rates(treated, holdout),
            revenue_per_user,
            currency,
            other_currencies: revenues.collect(),
            summary: String::new(),
        };
        Some(Lift { summary: lift.sentences().iter().join(" "), ..lift })
    }
}
