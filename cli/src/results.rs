//! The results of a campaign, a batch or an offer.

use anyhow::Result;
use perks_core::results::{Lift, Results};
use perks_core::statistics::Comparison;
use perks_core::words::{average_money, decimal, measured, number};
use reqwest::Method;

use crate::client::{Client, in_pieces};
use crate::output::{Output, facts, table};

/// `kind` is the part of the path that follows `/v1/admin`.
pub async fn show(
    client: &Client,
    output: Output,
    kind: &str,
    id: &str,
    days: Option<u32>,
) -> Result<()> {
    let request =
        client.request(Method::GET, &["admin", kind, id, "results"]).query(&[("days", days)]);
    output.print(
        &in_pieces(request, |so_far: &mut Results| so_far.next_cursor.take()).await?,
        describe,
    )
}

fn describe(results: &Results) -> String {
    let (cost, amount) =
        (results.cost.unwrap_or_default(), |amount| measured(amount, results.unit).to_string());
    let cost = facts([
        ("Gifts", number(cost.gifts)),
        ("Given", amount(cost.given)),
        ("Used", amount(cost.used)),
        ("Still unused", amount(cost.outstanding)),
        ("Expired", amount(cost.expired)),
        ("Taken back", amount(cost.taken_back)),
    ]);
    results
        .lift
        .as_ref()
        .map_or(cost.clone(), |lift| format!("{cost}\n\n{}\n\n{}", comparisons(lift), lift.summary))
}

fn comparisons(lift: &Lift) -> String {
    let row = |name: &str,
               Comparison { treated, holdout, difference, low, high },
               shown: &dyn Fn(f64) -> String| {
        [
            name.into(),
            shown(treated),
            shown(holdout),
            shown(difference),
            format!("{} to {}", shown(low), shown(high)),
        ]
    };
    let others =
        lift.other_currencies.iter().map(|other| (other.revenue_per_user, &other.currency));
    let revenues = [(lift.revenue_per_user, &lift.currency)].into_iter().chain(others);
    let revenues = revenues.map(|(revenue, currency)| {
        row("Revenue for each user", revenue, &|amount| average_money(amount, currency.as_ref()))
    });
    let paid = row("Paid", lift.paid_rate, &|share| format!("{}%", decimal(100.0 * share, 1)));
    table(
        [&format!("in {} days", lift.days), "got it", "held out", "difference", "95% interval"],
        [paid].into_iter().chain(revenues),
    )
}
