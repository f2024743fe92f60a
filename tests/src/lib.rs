//! What the tests and the benchmarks stand on.

pub mod billing;
pub mod commands;
pub mod console;
pub mod coupons;
pub mod emulator;
mod events;
pub mod gateway;
mod gifts;
pub mod loopback;
mod marketing;
mod model;
pub mod old_ledger;
pub mod player;
pub mod process;
pub mod providers;
pub mod proxy;
pub mod queues;
pub mod receiver;
pub mod routes;
pub mod sources;
pub mod tls_postgres;
mod wallets;
pub mod world;
