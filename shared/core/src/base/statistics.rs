//! Comparing those who got a gift with those who were held out.

use postgres_from_row::FromRow;
use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, Normal, StudentsT};
use utoipa::ToSchema;

/// The upper end of a two-sided interval of 95%.
const UPPER_QUANTILE: f64 = 0.975;
/// The chance of noticing an effect that is called detectable.
const POWER: f64 = 0.8;
/// With fewer payers than this, a group's own spread of revenue says too little.
const ENOUGH_PAYERS: f64 = 30.0;
/// The cap on degrees of freedom. More hardly narrows the interval, and with millions the search for the t quantile
/// does not end.
const MOST_FREEDOM: f64 = 1_000.0;

/// Two averages, and a 95% interval for their difference.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
pub struct Comparison {
    pub treated: f64,
    pub holdout: f64,
    pub difference: f64,
    pub low: f64,
    pub high: f64,
}

impl Comparison {
    /// Whether the interval leaves out zero.
    pub fn is_clear(&self) -> bool {
        self.low > 0.0 || self.high < 0.0
    }
}

/// What a group's users paid, each one's payments taken together.
#[derive(Clone, Copy, Debug, Default, FromRow, Serialize, Deserialize)]
pub(crate) struct Sample {
    pub users: f64,
    pub payers: f64,
    pub sum: f64,
    pub sum_of_squares: f64,
}

impl std::ops::Add for Sample {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            users: self.users + other.users,
            payers: self.payers + other.payers,
            sum: self.sum + other.sum,
            sum_of_squares: self.sum_of_squares + other.sum_of_squares,
        }
    }
}

impl Sample {
    /// The share who paid, and how far below and above it Wilson's interval reaches.
    fn paid_rate(self) -> (f64, f64, f64) {
        let (rate, z) = (self.payers / self.users, Normal::standard().inverse_cdf(UPPER_QUANTILE));
        let weight = z * z / self.users;
        let middle = (rate + weight / 2.0) / (1.0 + weight);
        let reach = (weight * rate * (1.0 - rate) + weight * weight / 4.0).sqrt() / (1.0 + weight);
        (rate, rate - middle + reach, middle + reach - rate)
    }

    fn variance(self) -> f64 {
        ((self.sum_of_squares - self.sum * self.sum / self.users) / (self.users - 1.0)).max(0.0)
    }
}

/// Newcombe's interval, which holds for small groups and for shares near zero.
pub(crate) fn paid_rates(treated: Sample, holdout: Sample) -> Comparison {
    let ((treated, treated_below, treated_above), (holdout, holdout_below, holdout_above)) =
        (treated.paid_rate(), holdout.paid_rate());
    let difference = treated - holdout;
    let (low, high) = (
        difference - treated_below.hypot(holdout_above),
        difference + treated_above.hypot(holdout_below),
    );
    Comparison { treated, holdout, difference, low, high }
}

/// Welch's interval. Each group has at least two users.
pub(crate) fn revenues(treated: Sample, holdout: Sample) -> Comparison {
    // A small holdout in which nobody happened to pay much would otherwise look certain.
    let least_variance = |group: Sample| {
        if group.payers < ENOUGH_PAYERS { (treated + holdout).variance() } else { 0.0 }
    };
    let [of_treated, of_holdout] =
        [treated, holdout].map(|group| group.variance().max(least_variance(group)) / group.users);
    let variance = of_treated + of_holdout;
    let freedom = variance.powi(2)
        / (of_treated.powi(2) / (treated.users - 1.0) + of_holdout.powi(2) / (holdout.users - 1.0));
    let reach = StudentsT::new(0.0, 1.0, freedom.round().min(MOST_FREEDOM))
        .map_or(0.0, |t| t.inverse_cdf(UPPER_QUANTILE) * variance.sqrt());
    let (treated, holdout) = (treated.sum / treated.users, holdout.sum / holdout.users);
    let difference = treated - holdout;
    Comparison { treated, holdout, difference, low: difference - reach, high: difference + reach }
}

/// The smallest difference in the share who pay that groups of these sizes would show, if about half pay. Any
/// other share is easier.
pub(crate) fn detectable_difference(treated: i64, holdout: i64) -> Option<f64> {
    let z = Normal::standard().inverse_cdf(UPPER_QUANTILE) + Normal::standard().inverse_cdf(POWER);
    (treated.min(holdout) > 0)
        .then(|| (z * 0.5 * (1.0 / treated as f64 + 1.0 / holdout as f64).sqrt()).min(1.0))
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    fn of(amounts: impl IntoIterator<Item = f64>) -> Sample {
        let one = |sum: f64| Sample {
            users: 1.0,
            payers: f64::from(sum > 0.0),
            sum,
            sum_of_squares: sum * sum,
        };
        amounts.into_iter().map(one).fold(Sample::default(), |all, one| all + one)
    }

    /// The examples in Newcombe, Statistics in Medicine 17 (1998), table II, method 10.
    #[test]
    fn the_interval_for_shares_is_the_published_one() {
        let sample = |payers, users| Sample { users, payers, ..Sample::default() };
        for (treated, holdout, interval) in [
            (sample(56.0, 70.0), sample(48.0, 80.0), "0.0524 0.3339"),
            (sample(9.0, 10.0), sample(3.0, 10.0), "0.1705 0.8090"),
            (sample(0.0, 10.0), sample(0.0, 20.0), "-0.1611 0.2775"),
        ] {
            let Comparison { low, high, .. } = paid_rates(treated, holdout);
            assert_eq!(format!("{low:.4} {high:.4}"), interval);
        }
    }

    #[test]
    fn about_one_interval_in_twenty_misses_when_nothing_differs() {
        let mut random = StdRng::seed_from_u64(1);
        let mut group = |users| {
            of((0..users).map(|_| {
                if random.random_bool(0.1) { (4.0 * random.random::<f64>()).exp() } else { 0.0 }
            }))
        };
        // A tiny holdout errs on the side of caution.
        for (holdout, fewest) in [(20, 0), (100, 5), (600, 15)] {
            let pairs = Vec::from_iter((0..500).map(|_| (group(600), group(holdout))));
            for compare in [paid_rates, revenues] {
                let missed = pairs
                    .iter()
                    .filter(|&&(treated, holdout)| compare(treated, holdout).is_clear())
                    .count();
                assert!((fewest..=40).contains(&missed), "{missed} of 500 with {holdout} held out");
            }
        }
    }

    #[test]
    fn groups_that_paid_nothing_or_are_huge_have_an_interval_too() {
        let nothing = revenues(of([0.0; 5]), of([0.0; 2]));
        assert_eq!((nothing.low, nothing.high), (0.0, 0.0));
        let half_paid_two = |users: f64| Sample {
            users,
            payers: users / 2.0,
            sum: users,
            sum_of_squares: 2.0 * users,
        };
        let huge = half_paid_two(1e7);
        assert!((2..=1_100).all(|users| revenues(huge, half_paid_two(users.into())).high > 0.0));
        assert_eq!(format!("{:.3}", revenues(huge, huge).high / 2e-7_f64.sqrt()), "1.962");
    }
}
