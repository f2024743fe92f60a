//! What the tests stand on.

pub mod commands;
pub mod emulator;
pub mod gateway;
mod model;
pub mod player;
mod post_office;
pub mod process;
pub mod proxy;
pub mod secured;
mod wallets;
pub mod world;
