//! What a user holds: access, points and gifts, and the one path by which they are written.

pub mod access;
pub(crate) mod free_time;
pub mod gift;
pub mod points;
pub(crate) mod user;
