//! Events, their delivery to webhook endpoints, and notices.

mod delivery;
mod endpoints;
mod feed;
mod interfaces;
mod notices;
