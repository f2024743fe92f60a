//! Each feature beside its baseline, in one run, on durable commits. See docs/performance.md.
//!
//! `cargo bench` runs them all; `cargo bench -- campaign import` runs those named.

mod books;
mod callers;
mod campaign;
mod checkout;
mod cold_start;
mod coupons;
mod delay;
mod events;
mod gifts;
mod import;
mod interfaces;
mod lab;
mod load;
mod long_reads;
mod marketing;
mod migration;
mod points;
mod search;
mod subscribers;
mod upgrade;

use futures_util::future::LocalBoxFuture;

use self::lab::Lab;

type Benchmark = fn(&Lab) -> LocalBoxFuture<()>;

const BENCHMARKS: &[(&str, Benchmark)] = &[
    ("campaign", |lab| Box::pin(campaign::against_baselines(lab))),
    ("marketing", |lab| Box::pin(marketing::filters_birthdays_and_results(lab))),
    ("twenty", |lab| Box::pin(marketing::twenty_in_a_row(lab))),
    ("subscribers", |lab| Box::pin(subscribers::a_million(lab))),
    ("events", |lab| Box::pin(events::delivering(lab))),
    ("books", |lab| Box::pin(books::over_ten_million_entries(lab))),
    ("search", |lab| Box::pin(search::among_a_million(lab))),
    ("scale", |lab| Box::pin(campaign::at_ten_times_the_size(lab))),
    ("import", |lab| Box::pin(import::against_copy(lab))),
    ("spend", |lab| Box::pin(points::spending(lab))),
    ("checkout", |lab| Box::pin(checkout::after_points_campaigns(lab))),
    ("many-gifts", |lab| Box::pin(gifts::ten_thousand_against_one(lab))),
    ("small-campaign", |lab| Box::pin(campaign::behind_four_large_ones(lab))),
    ("sweep", |lab| Box::pin(points::sweeping(lab))),
    ("points-campaign", |lab| Box::pin(points::granting(lab))),
    ("issue", |lab| Box::pin(coupons::issuing(lab))),
    ("redeem", |lab| Box::pin(coupons::redeeming(lab))),
    ("convert", |lab| Box::pin(migration::converting(lab))),
    ("interfaces", |lab| Box::pin(interfaces::small_and_large(lab))),
    ("long-reads", |lab| Box::pin(long_reads::in_pieces(lab))),
    ("upgrade", |lab| Box::pin(upgrade::under_load(lab))),
    ("cold-start", |_| Box::pin(cold_start::against_node())),
];

// One thread makes the load, as one of `pgbench`'s does.
#[tokio::main(flavor = "current_thread")]
async fn main() {
    let named = std::env::args().skip(1).filter(|arg| !arg.starts_with('-')).map(|name| {
        let known = BENCHMARKS.iter().find(|(known, _)| *known == name);
        *known.unwrap_or_else(|| panic!("no benchmark is called {name}"))
    });
    let (named, lab) = (Vec::from_iter(named), Lab::start().await);
    for (_, run) in if named.is_empty() { BENCHMARKS } else { &named } {
        run(&lab).await;
    }
}
