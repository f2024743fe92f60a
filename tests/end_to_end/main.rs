//! End-to-end tests, on real PostgreSQL. One binary, so there is one link and one server.

// Tests start in the order of their names, and this is the longest.
mod a_year_of_subscribers;
mod adjustments;
mod api;
mod audit;
mod billing_exports;
mod billing_times;
mod bridge;
mod browser;
mod campaigns;
mod cli;
mod connections;
mod console;
mod contract;
mod coupons;
mod deadlines;
mod docs;
mod doctor;
// Elsewhere the system's trust store cannot be replaced through the environment.
#[cfg(target_os = "linux")]
mod download;
mod events;
mod exports;
mod faults;
mod files;
mod free_time;
mod holds;
mod ids;
mod jobs;
mod lambda;
mod languages;
mod layers;
mod leaving;
mod long_reads;
mod marketing;
mod migration;
mod pending;
mod plans;
mod points;
mod production;
mod properties;
mod reports;
mod restore;
mod retries;
mod schema;
mod sqs;
mod staff;
mod statement;
mod subscriptions;
mod sweep;
mod template;
mod terminal;
mod titles;
mod upgrade;
mod write_path;
