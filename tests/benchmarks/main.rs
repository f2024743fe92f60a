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

use self::lab::Lab;

// One thread makes the load, as one of `pgbench`'s does.
#[tokio::main(flavor = "current_thread")]
async fn main() {
    let named: Vec<_> = std::env::args().skip(1).filter(|arg| !arg.starts_with('-')).collect();
    let wanted = |name: &str| named.is_empty() || named.iter().any(|arg| arg == name);
    let lab = Lab::start().await;
    if wanted("campaign") {
        campaign::against_baselines(&lab).await;
    }
    if wanted("marketing") {
        marketing::filters_birthdays_and_results(&lab).await;
    }
    if wanted("twenty") {
        marketing::twenty_in_a_row(&lab).await;
    }
    if wanted("subscribers") {
        subscribers::a_million(&lab).await;
    }
    if wanted("events") {
        events::delivering(&lab).await;
    }
    if wanted("books") {
        books::over_ten_million_entries(&lab).await;
    }
    if wanted("search") {
        search::among_a_million(&lab).await;
    }
    if wanted("scale") {
        campaign::at_ten_times_the_size(&lab).await;
    }
    if wanted("import") {
        import::against_copy(&lab).await;
    }
    if wanted("spend") {
        points::spending(&lab).await;
    }
    if wanted("checkout") {
        checkout::after_points_campaigns(&lab).await;
    }
    if wanted("many-gifts") {
        gifts::ten_thousand_against_one(&lab).await;
    }
    if wanted("small-campaign") {
        campaign::behind_four_large_ones(&lab).await;
    }
    if wanted("sweep") {
        points::sweeping(&lab).await;
    }
    if wanted("points-campaign") {
        points::granting(&lab).await;
    }
    if wanted("issue") {
        coupons::issuing(&lab).await;
    }
    if wanted("redeem") {
        coupons::redeeming(&lab).await;
    }
    if wanted("convert") {
        migration::converting(&lab).await;
    }
    if wanted("interfaces") {
        interfaces::small_and_large(&lab).await;
    }
    if wanted("long-reads") {
        long_reads::in_pieces(&lab).await;
    }
    if wanted("upgrade") {
        upgrade::under_load(&lab).await;
    }
    if wanted("cold-start") {
        cold_start::against_node().await;
    }
}
