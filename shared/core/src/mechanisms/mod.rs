//! What every feature runs on: jobs, events, idempotent calls, keys, the admin log, settings and the clock.

pub mod admin_log;
pub mod approval;
pub mod call;
pub mod clock;
pub mod daily_limits;
pub mod event;
pub(crate) mod indexes;
pub mod job;
pub mod keys;
pub mod schema;
pub mod sessions;
pub mod settings;
pub mod test_clock;
