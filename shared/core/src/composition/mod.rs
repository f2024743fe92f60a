//! What needs every feature: the list of job kinds, a user's history, the audit, erasure and merging.

pub mod audit;
pub mod describe;
pub mod erasure;
pub mod event_types;
pub mod history;
mod jobs;
pub mod log_subjects;
pub mod merge;
pub mod search;
