//! End-to-end tests, on real PostgreSQL. One binary, so there is one link and one server.

mod api;
mod bridge;
mod campaigns;
mod cli;
mod connections;
mod coupons;
mod download;
mod emulator;
mod files;
mod free_time;
mod jobs;
mod lambda;
mod migration;
mod model;
mod points;
mod post_office;
mod process;
mod proxy;
mod sqs;
mod world;
