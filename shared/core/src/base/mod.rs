//! The database session, errors, ids, values, time and limits.

pub mod birthday;
pub mod db;
pub mod error;
pub mod ids;
pub mod limits;
pub mod long_read;
pub mod message;
pub mod page;
pub mod path_id;
pub(crate) mod role;
pub mod statistics;
pub mod time;
pub mod tls;
pub mod values;
pub mod words;
