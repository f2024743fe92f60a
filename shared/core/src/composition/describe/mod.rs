//! Audiences and histories as a person reads them, for the CLI and the console alike.

mod campaign;
mod history;

pub use self::campaign::{audience, detectable, list, repeat};
pub use self::history::{EventLine, cause, entry, event, points_source, source};
