//! What marketing staff do without an engineer.

mod audiences;
mod codes;
mod commands;
mod offers;
mod repeats;
mod results;
mod revoking;
